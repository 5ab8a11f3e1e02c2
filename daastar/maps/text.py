"""Text files of bounded size."""

from pathlib import Path

from daastar.errors import InputError


def read_text(path: str | Path, max_bytes: int = 2**29) -> str:
    if Path(path).stat().st_size > max_bytes:
        raise InputError(f"{path} is over the limit of {max_bytes:,} bytes")
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8")
    return text
