"""The Moving AI Lab's benchmark formats: maps and scenarios, in 2D and 3D. Its x is our column."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np

from daastar.errors import InputError
from daastar.search.grid import check_size
from daastar.text import read_text

TOLERANCE = 1e-5  # The published lengths print more digits than they were computed with.
LINES_AT_ONCE = 2**16  # A voxel map can have tens of millions.


class Scenarios(NamedTuple):
    """The problems of one scenario file."""

    map_path: Path  # beside the scenario file
    starts: np.ndarray  # (N, ndim), as (row, col) or (z, row, col)
    goals: np.ndarray
    lengths: np.ndarray  # (N,): the published optimal lengths
    tolerances: np.ndarray  # (N,): half of the last digit that each was printed with
    shape: tuple[int, ...] | None = None  # of the map, where the file gives it

    def matches(self, costs: list[float]) -> int:
        """Count the `costs` that equal the published lengths, to the digits printed."""
        return int(np.count_nonzero(np.abs(costs - self.lengths) <= self.tolerances))


def read_map(path: str | Path) -> np.ndarray:
    """Read a `.map` file as (H, W) bool, True where free."""
    words = read_text(path).split(maxsplit=7)
    header = dict(zip(map(str.lower, words[:6:2]), words[1:6:2], strict=False))
    if "".join(words[6:7]).lower() != "map" or not {"height", "width"} <= header.keys():
        raise InputError(
            f"{path} is not a Moving AI map: it must begin with type, height, width and map lines"
        )
    height, width = _read_shape(path, [header["height"], header["width"]])
    rows = "".join(words[7:]).split(maxsplit=height)
    if len(rows) != height or any(len(row) != width for row in rows):
        raise InputError(f"{path} does not hold the {height} rows of {width} cells that its header declares")
    tiles = np.frombuffer("".join(rows).encode("ascii", "replace"), np.uint8).reshape(height, width)
    return (tiles == ord(".")) | (tiles == ord("G")) | (tiles == ord("S"))


def read_voxel_map(path: str | Path) -> np.ndarray:
    """Read a `.3dmap` file as (Z, H, W) bool, True where free."""
    first, lines = _read_lines(path)
    keyword, *sides = first.split(maxsplit=4)
    if keyword.lower() != "voxel" or len(sides) != 3:
        raise InputError(f"{path} is not a Moving AI voxel map: it must begin with `voxel X Y Z`")
    free = np.ones(_read_shape(path, sides[::-1]), bool)
    while some := list(islice(lines, LINES_AT_ONCE)):
        blocked = _read_cells(path, _read_table(path, some, "x y z"))
        if (outside := (blocked >= free.shape).any(axis=1)).any():
            raise InputError(f"{path}: voxel `{some[outside.argmax()]}` is outside `{first}`")
        free[tuple(blocked.T)] = False
    return free


def read_scenarios(path: str | Path) -> Scenarios:
    """Read a `.scen` or `.3dscen` file."""
    first, rest = _read_lines(path)
    lines = list(rest if first.lower().startswith("version") else chain([first], rest))
    if len(lines) < 1 + (voxels := Path(path).suffix.lower() == ".3dscen"):
        raise InputError(f"{path} holds no scenario")
    if voxels:
        if _as_numbers(lines[:1], 8) is not None:
            raise InputError(f"{path} must name its map on the line above the scenarios")
        table = _read_table(path, lines[1:], "x y z x y z length ratio")
        starts, goals = _read_cells(path, table[:, :3]), _read_cells(path, table[:, 3:6])
        tolerances = _tolerances([line.split()[6] for line in lines[1:]])
        return Scenarios(_beside(path, lines[0]), starts, goals, table[:, 6], tolerances)
    fields = [line.split() for line in lines]
    numbers = [" ".join(line[2:][-7:] or line) for line in fields]
    table = _read_table(path, numbers, "width height x y x y length")
    maps = sorted({(" ".join(line[1:-7]), *line[-7:-5]) for line in fields})
    if len(maps) > 1:
        two = " and ".join("{} of {} x {}".format(*one) for one in maps[:2])
        raise InputError(f"{path} names several maps ({two}): give each its own file")
    shape, starts, goals = (_read_cells(path, table[:, i : i + 2]) for i in (0, 2, 4))
    tolerances = _tolerances([line[-1] for line in fields])
    return Scenarios(
        _beside(path, maps[0][0]), starts, goals, table[:, 6], tolerances, tuple(shape[0].tolist())
    )


def _tolerances(lengths: list[str]) -> np.ndarray:
    places = np.array([_decimal_places(length) for length in lengths])
    # Among lengths with decimals, a whole one has only lost its zeros.
    places[places <= 0] = min(places[places > 0], default=0)
    return np.maximum(0.5 * 0.1**places + 1e-9, TOLERANCE)


def _decimal_places(number: str) -> float:
    digits, _, exponent = number.lower().partition("e")
    return len(digits.partition(".")[2]) - float(exponent or 0)


def _read_lines(path: str | Path) -> tuple[str, Iterator[str]]:
    """The first line that is not blank, and the others."""
    lines = (line[0].rstrip() for line in re.finditer(r"\S.*", read_text(path)))
    if not (first := next(lines, "")):
        raise InputError(f"{path} is empty")
    return first, lines


def _read_shape(path: str | Path, sides: list[str]) -> tuple[int, ...]:
    shape = tuple(int(side) if side.isdecimal() and len(side) < 20 else 0 for side in sides)
    if not all(shape):
        raise InputError(f"{path}: the map's sides must be positive whole numbers, not {' and '.join(sides)}")
    check_size(shape, str(path))
    return shape


def _read_table(path: str | Path, lines: list[str], columns: str) -> np.ndarray:
    width = len(columns.split())
    if (table := _as_numbers(lines, width)) is None:
        wrong = next(line for line in lines if _as_numbers([line], width) is None)
        raise InputError(f"{path}: expected the numbers `{columns}`, but found `{wrong:.80}`")
    return table


def _as_numbers(lines: Iterable[str], width: int) -> np.ndarray | None:
    try:
        table = np.loadtxt(lines, ndmin=2, comments=None)
    except ValueError:
        return None
    return table if table.shape[1] == width and np.isfinite(table).all() else None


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
