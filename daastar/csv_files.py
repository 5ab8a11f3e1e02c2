"""Writing CSV in which text stays text."""

import csv
import io
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

from daastar.files import write_text

FORMULA_STARTS = "=", "+", "-", "@"


def csv_text(header: Iterable[str], rows: Iterable[Iterable[Any]], digits: int | None = None) -> str:
    """A table as CSV, with a newline after each row.

    Args:
        header: The columns' names.
        rows: Numbers, text, or None for an empty cell. Text that a spreadsheet would run as a formula
            gets an apostrophe in front, so pass negative numbers as numbers.
        digits: The significant digits of each number; by default, all.
    """

    def cell(value: Any) -> Any:
        if isinstance(value, str):
            text = value.replace("\r\n", "\n").replace("\r", "\n")  # The writer quotes no bare CR.
            return f"'{text}" if text.lstrip().startswith(FORMULA_STARTS) else text
        return value if value is None or digits is None else f"{value:.{digits}g}"

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(cell, row) for row in chain([header], rows))
    return text.getvalue()


def write_csv(
    file: str | Path, header: Iterable[str], rows: Iterable[Iterable[Any]], digits: int | None = None
) -> None:
    """Write `csv_text` to a file, whole or not at all."""
    write_text(file, csv_text(header, rows, digits))
