"""Tables of points, as CSV: one row for each point of a path or track, in order."""

import csv
import math
import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from daastar.errors import InputError

AXES = (("x", "y"), ("col", "row"))
DELIMITERS = ",;\t"


def read_points(path: Path, *keys: str) -> dict[tuple[str, ...], np.ndarray]:
    """The (n, 2) points (x, y) of each distinct value of the columns `keys`.

    Rows keep their order, unless there is a column `frame` to sort them by.
    """
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines(keepends=True)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from None
    points: dict[tuple[str, ...], list[list[float]]] = defaultdict(list)
    try:
        first, delimiter, header, axes = _find_header(path, lines, keys)
        numbers = [*axes, *(["frame"] if "frame" in header else [])]
        rows = csv.reader(lines[first:], delimiter=delimiter, skipinitialspace=True)
        for cells in filter(lambda cells: "".join(cells).strip(), rows):
            where, row = (
                f"{path}, line {first + rows.line_num}",
                dict(zip(header, map(str.strip, cells), strict=False)),
            )
            if "".join(cells[len(header) :]).strip():
                raise InputError(f"{where} has more values than the header has names")
            if missing := [name for name in (*keys, *numbers) if not row.get(name)]:
                raise InputError(f"{where} has no value for {missing[0]}")
            points[tuple(row[key] for key in keys)].append(
                [_number(row[name], name, where) for name in numbers]
            )
    except csv.Error as error:
        raise InputError(f"{path} is not a CSV table: {error}") from None
    if not points:
        raise InputError(f"{path} has no rows below its header")
    return {key: np.array(sorted(rows, key=lambda row: row[2:]))[:, :2] for key, rows in points.items()}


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
                    if twice := [name for name in (*keys, *axes) if header.count(name) > 1]:
                        raise InputError(f"{path} has two columns named {twice[0]}")
                    return number, delimiter, header, axes
    raise InputError(f"{path} needs a header that names the columns {', '.join(keys)}, and x, y or row, col")


def _number(text: str, column: str, where: str) -> float:
    if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text) and math.isfinite(float(text)):
        return float(text)
    raise InputError(f"{where}: {column} is {text[:40]!r}; write a plain number, such as 1234.5")
