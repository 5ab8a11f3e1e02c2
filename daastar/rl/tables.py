"""Numbers as CSV."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from daastar.files import write_text


def write_csv(file: Path, header: Sequence[str], rows: Iterable[Iterable[Any]], digits: int = 10) -> None:
    lines = (",".join("" if x is None else f"{x:.{digits}g}" for x in row) for row in rows)
    write_text(file, "\n".join([",".join(header), *lines, ""]))
