"""A flight through voxels without its needless waypoints, and as a smooth curve."""

from functools import partial

import numpy as np

from daastar.search.exact import find_path
from daastar.search.grid import Grid
from daastar.search.plan import turning_points
from daastar.search.shortcuts import shortcut
from daastar.search.sight import CELL, POINT, Point
from daastar.search.waypoints import leg_costs, smooth

MOST_CORNERS = 400  # that one leg may skip


def taut(
    free: np.ndarray, cells: np.ndarray, level: float, vertical: float, body: Point = POINT
) -> tuple[np.ndarray, float]:
    """Find the cheapest way along `cells` that skips some by straight legs on which `body` has room.

    Returns:
        The kept cells, and their cost at `level` for a cell of level distance and `vertical` for a layer.
    """
    energies = partial(_energies, level=level, vertical=vertical)
    kept = shortcut(
        turning_points(cells) if len(cells) > MOST_CORNERS else cells,
        lambda here, there: np.where(
            leg_costs(Grid(free), here, there, body) < np.inf, energies(there - here), np.inf
        ),
        reach=min(len(cells), MOST_CORNERS),
    )
    return kept, float(energies(np.diff(kept, axis=0)).sum())


def smoothed_flight(free: np.ndarray, flown: np.ndarray, level: float, vertical: float) -> np.ndarray:
    """Pull (n, 3) flown points taut and round the corners, all half a cell from every building.

    A UAV may fly nearer than that, so the route goes through the centres of the voxels that it was in.
    """
    start, *via = np.floor(flown + 0.5).astype(np.int64)
    cells = find_path(free, start, via[-1] if via else start, via=via).cells
    return smooth(Grid(free), [turning_points(taut(free, _without_loops(cells), level, vertical, CELL)[0])])


def _without_loops(cells: np.ndarray) -> np.ndarray:
    last_visit = {tuple(cell): n for n, cell in enumerate(cells.tolist())}
    kept = [last_visit[tuple(cells[0].tolist())]]
    while kept[-1] < len(cells) - 1:
        kept.append(last_visit[tuple(cells[kept[-1] + 1].tolist())])
    return cells[kept]


def _energies(offsets: np.ndarray, level: float, vertical: float) -> np.ndarray:
    return level * np.hypot(offsets[:, 1], offsets[:, 2]) + vertical * abs(offsets[:, 0])
