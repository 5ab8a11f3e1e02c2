"""`.npy` files, whose headers are checked before anything is allocated."""

import io
import struct
from pathlib import Path
from tokenize import TokenError
from typing import IO, NamedTuple

import numpy as np

MAX_HEADER_BYTES = 10_000  # NumPy's own limit, which it applies only once it has read them


class Header(NamedTuple):
    shape: tuple[int, ...]
    fortran: bool  # whether the order is Fortran's
    dtype: np.dtype


def read_header(file: IO[bytes]) -> Header:
    """Leaves the file at the first value. Raises ValueError if it has no header."""
    npy = np.lib.format
    old = npy.read_magic(file) == (1, 0)
    length, parse = ("<H", npy.read_array_header_1_0) if old else ("<I", npy.read_array_header_2_0)
    prefix = file.read(struct.calcsize(length))
    try:
        text = file.read(min(*struct.unpack(length, prefix), MAX_HEADER_BYTES))
        return Header(*parse(io.BytesIO(prefix + text)))
    except (struct.error, SyntaxError, TokenError, TypeError, IndexError, RecursionError, MemoryError):
        raise ValueError("its header cannot be read") from None


def open_npy(path: str | Path) -> np.ndarray | None:
    """Mapped, and not yet read. None if the file is cut short, or is no array of numbers."""
    try:
        with Path(path).open("rb") as file, np.errstate(over="ignore"):
            shape, fortran, dtype = read_header(file)
            if dtype.kind in "biuf":
                return np.memmap(file, dtype, "r", file.tell(), shape, "F" if fortran else "C")
    except (ValueError, OverflowError, TypeError):
        pass
    return None
