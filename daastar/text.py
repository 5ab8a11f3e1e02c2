"""Users' text files, which are UTF-8 and of bounded size."""

import os
from pathlib import Path

from daastar.errors import InputError

MAX_TEXT_BYTES = 512 << 20


def read_text(path: str | Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """Read UTF-8 text whatever the locale, without a byte-order mark and with plain newlines."""
    check_file_size(path, max_bytes)
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8")
    return text


def check_file_size(path: str | Path, max_bytes: int) -> None:
    if Path(path).stat().st_size > max_bytes:
        raise InputError(f"{path} is over the limit of {max_bytes >> 20:,} MB")


def is_file(path: str | Path) -> bool:
    """Like `Path.is_file`, but False for a name that is too long, where that raises."""
    return os.path.isfile(path)  # noqa: PTH113
