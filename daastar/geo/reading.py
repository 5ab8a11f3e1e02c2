"""Errors that name the file which was being read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from daastar.errors import InputError
from daastar.text import is_file


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Check that a file exists, and put its name before any `InputError` of the block."""
    if not is_file(path):
        raise InputError(f"there is no file {path}")
    try:
        yield
    except InputError as error:
        raise InputError(str(error) if str(error).startswith(str(path)) else f"{path}: {error}") from None
