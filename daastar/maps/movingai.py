"""The Moving AI Lab's benchmark formats: maps and scenarios, in 2D and 3D. Its x is our column."""

import math
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np

from daastar.errors import InputError
from daastar.maps.text import read_text
from daastar.search.grid import check_size

TOLERANCE = 1e-5


class Scenarios(NamedTuple):
    map_path: Path  # beside the scenario file
    starts: np.ndarray  # (N, ndim), as (row, col) or (z, row, col)
    goals: np.ndarray
    lengths: np.ndarray  # (N,): the published optimal lengths
    shape: tuple[int, ...] | None = None  # of the map, where the file gives it

    def matches(self, costs: list[float]) -> int:
        """How many of `costs` equal the published lengths."""
        return int(np.count_nonzero(np.abs(costs - self.lengths) <= TOLERANCE))


def read_map(path: str | Path) -> np.ndarray:
    """A `.map` file as (H, W) bool, True where free."""
    words = read_text(path).split()
    header, rows = dict(zip(map(str.lower, words[:6:2]), words[1:6:2], strict=False)), words[7:]
    if "".join(words[6:7]).lower() != "map" or not {"height", "width"} <= header.keys():
        raise InputError(
            f"{path} is not a Moving AI map: it must begin with type, height, width and map lines"
        )
    height, width = _read_shape(path, [header["height"], header["width"]])
    if len(rows) != height or any(len(row) != width for row in rows):
        raise InputError(f"{path} does not hold the {height} rows of {width} cells that its header declares")
    tiles = np.frombuffer("".join(rows).encode("ascii", "replace"), np.uint8).reshape(height, width)
    return (tiles == ord(".")) | (tiles == ord("G")) | (tiles == ord("S"))


def read_voxel_map(path: str | Path) -> np.ndarray:
    """A `.3dmap` file as (Z, H, W) bool, True where free."""
    first, *lines = _read_lines(path)
    keyword, *sides = first.split()
    if keyword.lower() != "voxel" or len(sides) != 3:
        raise InputError(f"{path} is not a Moving AI voxel map: it must begin with `voxel X Y Z`")
    free = np.ones(_read_shape(path, sides[::-1]), bool)
    blocked = _read_cells(path, _read_table(path, lines, "x y z"))
    if (outside := (blocked >= free.shape).any(axis=1)).any():
        raise InputError(f"{path}: voxel `{lines[outside.argmax()]}` is outside `{first}`")
    free[tuple(blocked.T)] = False
    return free


def read_scenarios(path: str | Path) -> Scenarios:
    """A `.scen` or `.3dscen` file."""
    lines = _read_lines(path)
    if lines[0].lower().startswith("version"):
        del lines[0]
    if len(lines) < 1 + (voxels := Path(path).suffix.lower() == ".3dscen"):
        raise InputError(f"{path} holds no scenario")
    if voxels:
        table = _read_table(path, lines[1:], "x y z x y z length ratio")
        starts, goals = _read_cells(path, table[:, :3]), _read_cells(path, table[:, 3:6])
        return Scenarios(_beside(path, lines[0]), starts, goals, table[:, 6])
    fields = [line.split() for line in lines]
    table = _read_table(path, [" ".join(line[2:][-7:]) for line in fields], "width height x y x y length")
    names = sorted({" ".join(line[1:-7]) for line in fields})
    if len(names) > 1:
        raise InputError(f"{path} names several maps ({names[0]}, {names[1]}): give each its own file")
    shape, starts, goals = (_read_cells(path, table[:, i : i + 2]) for i in (0, 2, 4))
    return Scenarios(_beside(path, names[0]), starts, goals, table[:, 6], tuple(shape[0].tolist()))


def _read_lines(path: str | Path) -> list[str]:
    lines = [line for line in map(str.strip, read_text(path).splitlines()) if line]
    if not lines:
        raise InputError(f"{path} is empty")
    return lines


def _read_shape(path: str | Path, sides: list[str]) -> tuple[int, ...]:
    shape = tuple(int(side) if side.isdecimal() and len(side) < 20 else 0 for side in sides)
    if not all(shape):
        raise InputError(f"{path}: the map's sides must be positive whole numbers, not {' and '.join(sides)}")
    check_size(shape, str(path))
    return shape


def _read_table(path: str | Path, lines: list[str], columns: str) -> np.ndarray:
    width = len(columns.split())
    table = np.empty((len(lines), width))
    for row, line in zip(table, lines, strict=True):
        try:
            numbers = list(map(float, line.split()))
        except ValueError:
            numbers = []
        if len(numbers) != width or not math.isfinite(sum(numbers)):
            raise InputError(f"{path}: expected the numbers `{columns}`, but found `{line[:80]}`")
        row[:] = numbers
    return table


def _read_cells(path: str | Path, points: np.ndarray) -> np.ndarray:
    """From (x, y) or (x, y, z) to our order."""
    cells = points.clip(0, 2**31).astype(np.int64)
    if (wrong := (cells != points).any(axis=1)).any():
        raise InputError(
            f"{path}: {points[wrong.argmax()].tolist()} is not a cell: it needs whole numbers from 0"
        )
    return cells[:, ::-1].copy()


def _beside(path: str | Path, name: str) -> Path:
    return Path(path).parent / PureWindowsPath(name).name  # which splits at either kind of slash
