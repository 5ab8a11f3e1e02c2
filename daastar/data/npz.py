"""NumPy's `.npy` and `.npz` files, read by rows."""

import math
import struct
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
from isal import isal_zlib

from daastar.data.arrays import MAX_DEFLATE_RATIO, BadContent, Rows, check_entry, check_numeric, reading
from daastar.maps.npy import read_header


class NpyRows(Rows):
    """A `.npy` file, or the array `member` of an `.npz` file."""

    def __init__(self, path: Path, member: str | None = None) -> None:
        self.path, self._member = path.absolute(), member
        with reading(path), self._open() as file:
            shape, self._fortran, dtype = read_header(file)
            self._header_bytes = file.tell()
            first, size, stored = _locate(path, member) if member else (0, path.stat().st_size, True)
            super().__init__(self.path, member or "the array", shape, dtype, size - self._header_bytes)
        self._offset = first + self._header_bytes
        self.seekable = stored and not self._fortran

    def __getitem__(self, indices: np.ndarray) -> np.ndarray:
        rows = np.empty((len(indices), *self.shape[1:]), self.dtype)
        with self.path.open("rb", buffering=0) as file:
            for position, index in enumerate(indices.tolist()):
                file.seek(self._offset + index * self.row_bytes)
                if file.readinto(rows[position : position + 1].data) != self.row_bytes:
                    raise EOFError("it ends early")
        return rows

    def blocks(self, size: int) -> Iterator[np.ndarray]:
        with reading(self.path), self._open() as file:
            file.read(self._header_bytes)
            if self._fortran:  # Its rows are interleaved, so it can only be read whole.
                self._check_fits(total := len(self) * self.row_bytes)
                whole = np.frombuffer(file.read(total), self.dtype).reshape(self.shape, order="F")
                yield from (whole[first : first + size].copy() for first in range(0, len(self), size))
                return
            for first in range(0, len(self), size):
                count = min(size, len(self) - first)
                yield np.frombuffer(file.read(count * self.row_bytes), self.dtype).reshape(
                    count, *self.shape[1:]
                )

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        if self._member is None:
            with self.path.open("rb") as file:
                yield file
            return
        with zipfile.ZipFile(self.path) as archive, _open_member(archive, self._member) as member:
            yield member


def member_names(path: Path) -> list[str]:
    """The names of an `.npz` file's arrays."""
    with reading(path), zipfile.ZipFile(path) as archive:
        return [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]


def read_small_npz(path: Path, *names: str) -> list[np.ndarray]:
    """Whole arrays, for a format of thousands of small files."""
    arrays = []
    with reading(path), zipfile.ZipFile(path) as archive:
        for name in names:
            with _open_member(archive, name) as file:
                shape, fortran, dtype = read_header(file)
                check_numeric(name, shape, dtype)
                check_entry(name, shape, dtype)
                flat = np.frombuffer(file.read(math.prod(shape) * dtype.itemsize), dtype)
                arrays.append(flat.reshape(shape, order="F" if fortran else "C"))
    return arrays


def _open_member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    if f"{name}.npy" not in archive.namelist():
        raise BadContent(f"it has no array named {name}, which this format needs")
    check_deflated(entry := archive.getinfo(f"{name}.npy"))
    member = archive.open(entry)
    member._decompressor = isal_zlib.decompressobj(-15)  # type: ignore[attr-defined]  # in place of zlib's
    return member


def check_deflated(entry: zipfile.ZipInfo) -> None:
    """Other methods can expand without bound in one read."""
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise BadContent(f"{entry.filename} is not compressed by deflate, zip's usual method; zip it again")


def _locate(path: Path, member: str) -> tuple[int, int, bool]:
    """Where a zip member's bytes begin, how many there can be, and whether they are uncompressed."""
    with path.open("rb") as file:
        entry = zipfile.ZipFile(file).getinfo(f"{member}.npy")
        file.seek(entry.header_offset + 26)  # The local header ends with the lengths of two variable fields.
        first = sum(struct.unpack("<HH", file.read(4))) + file.tell()
    stored = entry.compress_type == zipfile.ZIP_STORED
    return first, min(entry.file_size, path.stat().st_size * (1 if stored else MAX_DEFLATE_RATIO)), stored
