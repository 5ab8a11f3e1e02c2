"""A check of an Esri ASCII grid's text. GDAL reads a word that is no number, or a missing last one, as 0."""

import re
from pathlib import Path

from daastar.errors import InputError
from daastar.text import MAX_TEXT_BYTES, check_file_size

HEADER_LINE = re.compile(r"(ncols|nrows|[xy]llcorner|[xy]llcenter|cellsize|dx|dy|nodata_value)\s")
NO_NUMBER = re.compile(r"[^\d\s.,e+-]\S{0,20}")


def count_values(path: Path) -> int:
    """Count the values under the header, and raise an `InputError` for one that is no number."""
    check_file_size(path, MAX_TEXT_BYTES)
    count = 0
    with path.open(encoding="utf-8", errors="replace") as file:
        for number, line in enumerate(map(str.lower, file), start=1):
            if not count and HEADER_LINE.match(line):
                continue
            if number == 1:
                raise InputError(
                    "an Esri ASCII grid starts with `ncols`, with no byte-order mark or blank before"
                )
            if word := NO_NUMBER.search(line.replace("nan", "0")):
                raise InputError(
                    f"line {number} holds `{word[0]}`; write its NODATA_value for a missing number"
                )
            count += len(line.split())
    return count
