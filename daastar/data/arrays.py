"""Arrays on disk, read by rows.

No file stays open and nothing is memory-mapped, so readers survive pickling and forks, and a
process holds only the rows that it asked for.
"""

import math
import struct
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from typing import IO

import numpy as np

from daastar.errors import InputError

BLOCK_BYTES = 4 << 20  # A pass over a file converts this much at a time.
RESIDENT_BYTES = 128 << 20  # Larger arrays stay on disk, if their rows can be read one by one.
MAX_RESIDENT_BYTES = 4 << 30
MAX_ROW_BYTES = 256 << 20
MAX_DEFLATE_RATIO = 1032

Convert = Callable[[np.ndarray], np.ndarray]


class BadContent(Exception):
    """What is wrong with an array, from code that does not know the file's name. See `reading`."""


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever a bad file raises into one line that names it."""
    try:
        yield
    except InputError:
        raise
    except BadContent as error:
        raise InputError(f"{path}: {error}") from None
    except FileNotFoundError:
        raise InputError(f"{path} is missing; download or build the dataset again") from None
    except PermissionError:
        raise
    except (
        OSError, EOFError, KeyError, ValueError, RuntimeError, SyntaxError, TokenError,
        zipfile.BadZipFile, zlib.error,
    ) as error:  # fmt: skip
        cause = " ".join(str(error).split())[:120]
        raise InputError(
            f"{path} is truncated, damaged or of another format ({cause}); download or build it again"
        ) from None


class Rows(ABC):
    """A numeric array in a file."""

    seekable = True  # whether single rows can be read

    def __init__(self, path: Path, name: str, shape: tuple[int, ...], dtype: np.dtype, room: int) -> None:
        """`room` is the most bytes that the file can hold for this array."""
        self.path, self.name, self.shape, self.dtype = path, name, shape, dtype
        _check_numeric(name, shape, dtype)
        self.row_bytes = math.prod(shape[1:]) * dtype.itemsize
        if self.row_bytes * shape[0] > room:
            raise EOFError(f"{name} declares the shape {shape}, which is more than the file holds")
        if self.row_bytes > MAX_ROW_BYTES:
            raise BadContent(
                f"one entry of {name}, {shape[1:]}, is over the limit of {MAX_ROW_BYTES >> 20} MB"
            )
        self.block_rows = max(1, BLOCK_BYTES // self.row_bytes)

    def __len__(self) -> int:
        return self.shape[0]

    @abstractmethod
    def __getitem__(self, indices: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def blocks(self, size: int) -> Iterator[np.ndarray]:
        """Every row in order, `size` at a time."""

    def expect(self, *shape: int | None) -> "Rows":
        """Check the shape, in which None stands for any size."""
        if len(shape) != len(self.shape) or any(
            wanted not in (None, found) for wanted, found in zip(shape, self.shape, strict=True)
        ):
            wanted = ", ".join("any" if size is None else str(size) for size in shape)
            raise InputError(
                f"{self.path}: {self.name} has the shape {self.shape}; this format needs ({wanted})"
            )
        return self

    def load(self, convert: Convert = np.asarray) -> np.ndarray:
        """The whole array, converted block by block."""
        with reading(self.path):
            empty = self._converted_empty(convert)
            self._check_fits(self._bytes_like(empty))
            whole = np.empty((len(self), *empty.shape[1:]), empty.dtype)
            for number, block in enumerate(self.blocks(self.block_rows)):
                whole[number * self.block_rows :][: len(block)] = convert(block)
            return whole

    def column(self, convert: Convert = np.asarray) -> "Column":
        """The converted array: in memory if it is small, and otherwise read on demand."""
        if self.seekable and self._bytes_like(self._converted_empty(convert)) > RESIDENT_BYTES:
            return OnDemand(self, convert)
        return self.load(convert)

    def _check_fits(self, size: int) -> None:
        if size > MAX_RESIDENT_BYTES:
            raise BadContent(
                f"{self.name}, {self.shape}, is over the limit of {MAX_RESIDENT_BYTES >> 30} GB in memory; "
                "split the dataset, or save it uncompressed and in C order"
            )

    def _converted_empty(self, convert: Convert) -> np.ndarray:
        return convert(np.empty((0, *self.shape[1:]), self.dtype))

    def _bytes_like(self, empty: np.ndarray) -> int:
        return len(self) * math.prod(empty.shape[1:]) * empty.itemsize


@dataclass(frozen=True)
class OnDemand:
    """Indexes like the converted array, and reads the file each time."""

    rows: Rows
    convert: Convert

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, indices: np.ndarray) -> np.ndarray:
        with reading(self.rows.path):
            return self.convert(self.rows[indices])

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self), *self[np.arange(0)].shape[1:])


Column = np.ndarray | OnDemand


class NpyRows(Rows):
    """A `.npy` file, or the array `member` of an `.npz` file."""

    def __init__(self, path: Path, member: str | None = None) -> None:
        self.path, self._member = path.absolute(), member
        with reading(path), self._open() as file:
            shape, self._fortran, dtype = _read_header(file)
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
                self._check_fits(len(self) * self.row_bytes)
                whole = np.frombuffer(file.read(), self.dtype).reshape(self.shape, order="F")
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
                shape, fortran, dtype = _read_header(file)
                _check_numeric(name, shape, dtype)
                if math.prod(shape) * dtype.itemsize > MAX_ROW_BYTES:
                    raise BadContent(f"{name}, {shape}, is over the limit of {MAX_ROW_BYTES >> 20} MB")
                flat = np.frombuffer(file.read(math.prod(shape) * dtype.itemsize), dtype)
                arrays.append(flat.reshape(shape, order="F" if fortran else "C"))
    return arrays


def _open_member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    if f"{name}.npy" not in archive.namelist():
        raise BadContent(f"it has no array named {name}, which this format needs")
    return archive.open(f"{name}.npy")


def _read_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    """The shape, whether the order is Fortran's, and the type."""
    npy = np.lib.format
    return (npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0)(file)


def _check_numeric(name: str, shape: tuple[int, ...], dtype: np.dtype) -> None:
    if dtype.hasobject:
        raise BadContent(f"{name} holds pickled objects, which are never loaded; save it as plain numbers")
    if dtype.kind not in "biuf" or not shape or min(shape[1:], default=1) < 1 or shape[0] < 0:
        raise BadContent(f"{name} is not an array of numbers: it is {dtype} of shape {shape}")


def _locate(path: Path, member: str) -> tuple[int, int, bool]:
    """Where a zip member's bytes begin, how many there can be, and whether they are uncompressed."""
    with path.open("rb") as file:
        entry = zipfile.ZipFile(file).getinfo(f"{member}.npy")
        file.seek(entry.header_offset + 26)  # The local header ends with the lengths of two variable fields.
        first = sum(struct.unpack("<HH", file.read(4))) + file.tell()
    stored = entry.compress_type == zipfile.ZIP_STORED
    return first, min(entry.file_size, path.stat().st_size * (1 if stored else MAX_DEFLATE_RATIO)), stored


def marked_cells(marks: np.ndarray) -> np.ndarray:
    """(N, 2): the one non-zero cell of each (..., H, W) map."""
    flat = (marks != 0).reshape(len(marks), math.prod(marks.shape[1:]))
    first = flat.argmax(axis=1)
    if not flat[np.arange(len(flat)), first].all() or np.count_nonzero(flat) != len(flat):
        raise BadContent("each start or goal map must mark exactly one cell")
    return np.stack(np.divmod(first, marks.shape[-1]), axis=1)


def mask_image(passable: np.ndarray) -> np.ndarray:
    """(N, 1, H, W) uint8, in which 255 is free, from maps that are non-zero where free."""
    return (passable != 0).view(np.uint8).reshape(len(passable), 1, *passable.shape[-2:]) * np.uint8(255)
