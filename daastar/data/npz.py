"""NumPy's `.npy` and `.npz` files, read by rows."""

import io
import math
import re
import struct
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

import numpy as np
from isal import isal_zlib

from daastar.data.arrays import (
    MAX_DEFLATE_RATIO,
    BadContent,
    JoinedRows,
    Rows,
    check_entry,
    check_numeric,
    reading,
)
from daastar.maps.npy import read_header

DEFLATED_CHUNK = 1 << 15  # bytes; they may inflate a thousandfold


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
        with self.path.open("rb") as file, zipfile.ZipFile(file) as archive:
            yield _open_member(file, archive, self._member)


class _Inflater(io.BufferedIOBase):
    """Reads a deflated zip member with ISA-L, which is four times as fast as zipfile's zlib."""

    def __init__(self, file: IO[bytes], entry: zipfile.ZipInfo) -> None:
        file.seek(_data_offset(file, entry))
        self._file, self._entry, self._decompressor = file, entry, isal_zlib.decompressobj(-15)
        self._position = self._crc = 0

    def tell(self) -> int:
        return self._position

    def read(self, size: int | None = -1) -> bytes:
        left = self._entry.file_size - self._position
        parts, wanted = [], left if size is None or size < 0 else min(size, left)
        while wanted:
            deflated = self._decompressor.unconsumed_tail or self._file.read(DEFLATED_CHUNK)
            parts.append(part := self._decompressor.decompress(deflated, wanted))
            if not part and (self._decompressor.eof or not deflated):
                raise EOFError(f"{self._entry.filename} ends early")
            wanted -= len(part)
        content = b"".join(parts)
        self._position, self._crc = self._position + len(content), isal_zlib.crc32(content, self._crc)
        if self._position == self._entry.file_size and self._crc != self._entry.CRC:
            raise zipfile.BadZipFile(f"bad CRC-32 for {self._entry.filename}")
        return content


def npy_or_parts(file: Path) -> Rows:
    """The array in `NAME.npy`, or else in `NAME_part0.npy`, `NAME_part1.npy` and so on, joined in order."""
    matches = (
        re.fullmatch(r".*_part(\d{1,9})", part.stem) for part in file.parent.glob(f"{file.stem}_part*.npy")
    )
    parts = {int(match[1]): file.with_stem(match[0]) for match in matches if match}
    if file.exists() or not parts:
        return NpyRows(file)
    return JoinedRows([NpyRows(parts[number]) for number in sorted(parts)])


def member_names(path: Path) -> list[str]:
    """The names of an `.npz` file's arrays."""
    with reading(path), zipfile.ZipFile(path) as archive:
        return [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]


def read_small_npz(path: Path, *names: str) -> list[np.ndarray]:
    """Read whole arrays from an `.npz` file, for a format of thousands of small files."""
    arrays = []
    with reading(path), path.open("rb") as file, zipfile.ZipFile(file) as archive:
        for name in names:
            member = _open_member(file, archive, name)
            shape, fortran, dtype = read_header(member)
            check_numeric(name, shape, dtype)
            check_entry(name, shape, dtype)
            flat = np.frombuffer(member.read(math.prod(shape) * dtype.itemsize), dtype)
            arrays.append(flat.reshape(shape, order="F" if fortran else "C"))
    return arrays


def _open_member(file: IO[bytes], archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    """The array `name` of the archive in `file`. It can be read until the next one is opened."""
    if f"{name}.npy" not in archive.namelist():
        raise BadContent(f"it has no array named {name}, which this format needs")
    check_deflated(entry := archive.getinfo(f"{name}.npy"))
    member = archive.open(entry)  # This checks its header, and that it needs no password.
    return member if entry.compress_type == zipfile.ZIP_STORED else cast(IO[bytes], _Inflater(file, entry))


def check_deflated(entry: zipfile.ZipInfo) -> None:
    """Refuse compression other than deflate: it can expand without bound in one read."""
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise BadContent(f"{entry.filename} is not compressed by deflate, zip's usual method; zip it again")


def _locate(path: Path, member: str) -> tuple[int, int, bool]:
    """Where a zip member's bytes begin, how many there can be, and whether they are uncompressed."""
    with path.open("rb") as file:
        entry = zipfile.ZipFile(file).getinfo(f"{member}.npy")
        first = _data_offset(file, entry)
    stored = entry.compress_type == zipfile.ZIP_STORED
    return first, min(entry.file_size, path.stat().st_size * (1 if stored else MAX_DEFLATE_RATIO)), stored


def _data_offset(file: IO[bytes], entry: zipfile.ZipInfo) -> int:
    file.seek(entry.header_offset + 26)  # The local header ends with the lengths of two variable fields.
    return sum(struct.unpack("<HH", file.read(4))) + file.tell()
