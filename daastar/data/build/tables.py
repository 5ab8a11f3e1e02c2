"""Tables of points, as CSV: one row for each point of a path or track, in order."""

import csv
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from daastar.errors import InputError
from daastar.text import read_text

AXES = (("x", "y"), ("col", "row"))
DELIMITERS = ",;\t"
END = "\0"  # a last line that no text holds, to show whether a quote has swallowed the rest
NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?")
DECIMAL_COMMA = re.compile(r"[-+]?(?![1-9]\d{0,2},\d{3}$)\d+,\d+")  # 1,200 could be a thousand or so


def read_points(path: Path, *keys: str) -> dict[tuple[str, ...], np.ndarray]:
    """The (n, 2) points (x, y) of each distinct value of the columns `keys`.

    Rows keep their order, unless there is a column `frame` to sort them by.
    """
    lines = [f"{line}\n" for line in read_text(path).split("\n")]
    try:
        first, delimiter, header, axes = _find_header(path, lines, keys)
        numbers = [*axes, *(["frame"] if "frame" in header else [])]
        rows = list(_read_rows(path, lines, first, delimiter, header, [*keys, *numbers]))
    except csv.Error as error:
        raise InputError(f"{path} is not a CSV table: {error}") from None
    if not rows:
        raise InputError(f"{path} has no rows below its header")
    commas = delimiter != "," and any(DECIMAL_COMMA.match(x) for _, row in rows for x in row[len(keys) :])
    points: dict[tuple[str, ...], list[list[float]]] = defaultdict(list)
    for line, row in rows:
        values = zip(numbers, row[len(keys) :], strict=True)
        points[row[: len(keys)]].append([_number(x, commas, f"{path}, line {line}: {n}") for n, x in values])
    return {key: np.array(sorted(own, key=lambda row: row[2:]))[:, :2] for key, own in points.items()}


def _read_rows(
    path: Path, lines: list[str], first: int, delimiter: str, header: list[str], wanted: list[str]
) -> Iterator[tuple[int, tuple[str, ...]]]:
    """Each row's line, and its text in the `wanted` columns."""
    rows, line = csv.reader([*lines[first:], END], delimiter=delimiter, skipinitialspace=True), first
    for cells in rows:
        where, line = f"{path}, line {line + 1}", first + rows.line_num
        if cells == [END] or not "".join(cells).strip():
            continue
        if cells[-1].endswith(END):
            raise InputError(f"{where} opens a quote that is never closed")
        if "".join(cells[len(header) :]).strip():
            raise InputError(f"{where} has more values than the header has names")
        row = dict(zip(header, map(str.strip, cells), strict=False))
        if missing := [name for name in wanted if not row.get(name)]:
            raise InputError(f"{where} has no value for {missing[0]}")
        yield line, tuple(row[name] for name in wanted)


def _find_header(
    path: Path, lines: list[str], keys: tuple[str, ...]
) -> tuple[int, str, list[str], tuple[str, str]]:
    """The first line that names the columns; spreadsheets put titles above it."""
    for number, line in enumerate(lines[:50], start=1):
        for delimiter in DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            header = [cell.strip().lower() for cell in cells]
            for axes in AXES:
                if {*keys, *axes} <= set(header):
                    if twice := [name for name in (*keys, *axes, "frame") if header.count(name) > 1]:
                        raise InputError(f"{path} has two columns named {twice[0]}")
                    return number, delimiter, header, axes
    raise InputError(f"{path} needs a header that names the columns {', '.join(keys)}, and x, y or row, col")


def _number(text: str, decimal_comma: bool, name: str) -> float:
    plain = text.translate(str.maketrans(",.", ".,")) if decimal_comma else text
    if NUMBER.fullmatch(plain) and math.isfinite(float(plain)):
        return float(plain)
    example = "1234,5, as the table's others are" if decimal_comma else "1234.5"
    raise InputError(f"{name} is {text[:40]!r}; write a plain number, such as {example}")
