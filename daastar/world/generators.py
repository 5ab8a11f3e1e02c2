"""Seeded cities and forests.

In both, the top layer and the columns at the first and last corner are free, so a route joins those corners.
"""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from daastar.errors import InputError
from daastar.search.regions import largest_region
from daastar.world.heights import columns_below
from daastar.world.options import check_world_size
from daastar.world.voxels import World, check_whole

Seed = int | Sequence[int] | np.random.Generator

CITY_SHAPE, FOREST_SHAPE = (50, 100, 100), (20, 20, 20)
CITY_CELL = (1.0, 2.5, 2.5)  # metres; the lengths below are in these cells
DENSITIES = (0.1, 0.5)
DISTRICT_CELLS = 100 * 100
STYLES = {"courtyard": 0.34, "solid": 0.24, "open court": 0.16, "slabs": 0.1, "towers": 0.08, "park": 0.08}
NOISE_SIZE = 4099  # a prime number of random values, from which blocks and lots pick theirs


def cruise_altitude(layers: int) -> int:
    """The layer at which the generators' densities hold: 20 of 50, as in the paper."""
    return 2 * layers // 5


def city(
    shape: Sequence[int] = CITY_SHAPE,
    seed: Seed = 0,
    *,
    density: float | None = None,
    overpasses: int | None = None,
    tunnels: int | None = None,
) -> World:
    """Generate a city: turned and bent street grids, with courtyard blocks, slabs, towers, parks and avenues.

    Args:
        shape: (Z, H, W). A larger city has more blocks, not larger ones. Heights grow with Z.
        seed: The same seed gives the same city.
        density: The share of the cruise layer to block, as far as the streets leave room. By default it is
            drawn from 0.1 to 0.5.
        overpasses: How many decks span the streets; by default, 1 to 3 for each 100 x 100 cells.
        tunnels: How many passages pierce the buildings; the same default.

    Returns:
        A world with cells of 1 x 2.5 x 2.5 m.

    Raises:
        InputError: If an argument is wrong, or the world is over the limit.
    """
    (layers, height, width), rng = _check(shape, seed)
    density = rng.uniform(*DENSITIES) if density is None else _check_density(density)
    built, relative_height = _lay_out(height, width, density, rng)
    built &= ~_corner_lanes(built)
    occupancy = columns_below(_roofs(built, relative_height, layers, density, rng), layers)
    area = -(-height * width // DISTRICT_CELLS)
    for name, count, solid in (("overpasses", overpasses, True), ("tunnels", tunnels, False)):
        count = int(rng.integers(area, 3 * area + 1)) if count is None else count
        for _ in range(*check_whole(name, [count], 1, 0, "a whole number from 0")):
            _add_passage(occupancy, solid, rng)
    return World(_clear_top_and_corners(occupancy), CITY_CELL)


def forest(shape: Sequence[int] = FOREST_SHAPE, seed: Seed = 0, *, density: float = 0.12) -> World:
    """Generate a forest: trunks of all heights under round crowns.

    Args:
        shape: (Z, H, W).
        seed: The same seed gives the same forest.
        density: The chance that a ground cell holds a tree.

    Returns:
        A world with cells of 1 m.

    Raises:
        InputError: If an argument is wrong, or the world is over the limit.
    """
    (layers, height, width), rng = _check(shape, seed)
    trees = np.argwhere(rng.random((height, width)) < _check_density(density))
    tops = np.rint(rng.uniform(0.3, 1.0, len(trees)) * (layers - 1)).astype(int)
    occupancy = np.zeros((layers, height, width), bool)
    occupancy[:, *trees.T] = np.arange(layers)[:, None] < tops
    radii, centres = rng.uniform(1.0, 2.4, len(trees)), np.column_stack([tops - 2, trees])
    for offset in np.argwhere(np.ones((5, 5, 5))) - 2:
        leaves = centres[np.linalg.norm(offset) <= radii] + offset
        occupancy[*leaves[((leaves >= 0) & (leaves < occupancy.shape)).all(axis=1)].T] = True
    return World(_clear_top_and_corners(occupancy))


def check_shape(shape: Any) -> tuple[int, ...]:
    """Check and return a generated world's (layers, rows, cols)."""
    sides = check_whole("shape", shape, 3, 1, "(layers, rows, cols) in whole numbers from 1")
    check_world_size(*sides)
    return sides


def _check(shape: Any, seed: Seed) -> tuple[tuple[int, ...], np.random.Generator]:
    sides = check_shape(shape)
    try:
        return sides, np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise InputError(f"seed must be a whole number from 0, not {seed!r:.80}") from None


def _check_density(density: float) -> float:
    if not (isinstance(density, int | float | np.floating) and 0 <= density <= 1):
        raise InputError(f"density must be from 0 to 1, not {density!r:.80}")
    return density


def _clear_top_and_corners(occupancy: np.ndarray) -> np.ndarray:
    occupancy[-1] = occupancy[:, :2, :2] = occupancy[:, -2:, -2:] = False
    return occupancy


def _lay_out(
    height: int, width: int, density: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Where buildings stand, and how tall each is beside the others."""
    district, avenues = _districts(height, width, rng)
    noise = rng.random((8, NOISE_SIZE), np.float32)

    def of_district(low: float, high: float) -> np.ndarray:
        return rng.uniform(low, high, district.max() + 1).astype(np.float32).take(district)

    rows, cols = np.indices((height, width), np.float32)
    angle = of_district(-0.3, np.pi / 2).clip(min=0)  # Some grids follow the axes.
    u, v = rows * np.cos(angle) + cols * np.sin(angle), cols * np.cos(angle) - rows * np.sin(angle)
    u += of_district(0, 99) + of_district(-4, 5).clip(min=0) * np.sin(v / of_district(15, 40))  # bends
    v += of_district(0, 99) + of_district(-0.4, 0.4) * (angle > 0) * u  # Streets need not meet squarely.
    long, short = of_district(28, 56), of_district(20, 40)
    street = of_district(3, 10 - 8 * min(density, 0.7))
    block = (district * 131 + np.floor(u / long) * 37 + np.floor(v / short) * 1009).astype(int)
    kind, size, gap, block_height = noise[:4].take(block % NOISE_SIZE, axis=1)
    along, across = u % long - long / 2, v % short - short / 2  # from the block's centre
    to_end, to_side = (long - street) / 2 - abs(along), (short - street) / 2 - abs(across)
    inset = np.minimum(np.minimum(to_end, to_side), (to_end + to_side - 5 * gap) / 1.4)  # with cut corners
    lot = (block * 17 + np.floor(along / (5 + 7 * size)) * 211 + np.floor(across / 8) * 53).astype(int)
    lot_kind, lot_height = noise[4:6].take(lot % NOISE_SIZE, axis=1)

    ring = inset < 4 + 4 * size + 4 * (lot_kind > 0.7)  # Some lots reach further into the court.
    styles = {
        "courtyard": ring,
        "solid": (lot_kind > 0.06)
        & ~((inset > 3) & (noise[6].take((u // 3 * 61 + v // 3).astype(int) % NOISE_SIZE) < 0.1)),
        "open court": ring & np.where(gap < 0.5, along < to_end, (along < 0) | (across < 0)),  # a U or an L
        "slabs": (along % (10 + 6 * size) < 6) | ((gap < 0.5) & (across < -to_side)),  # rows, or a comb
        "towers": (lot_kind > 0.55) & (inset > 1),
        "park": (lot_kind > 0.93) | (ring & (gap < 2 * density - 0.2)),
    }
    style = np.searchsorted(np.cumsum(list(STYLES.values()))[:-1], kind)
    built = np.choose(style, [styles[name] for name in STYLES]) & (inset > 0) & ~avenues
    towers = (style == list(STYLES).index("towers")) | (lot_height > 0.97)
    unevenness = of_district(0.2, 1.0)
    return built, block_height + unevenness * lot_height + towers * lot_kind + of_district(0, 0.5)


def _districts(height: int, width: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's district, and the avenues: between districts, and straight across them."""
    area = -(-height * width // DISTRICT_CELLS)
    away, count = np.ones((height, width), np.uint8), rng.integers(area, 2 * area + 1)
    away[rng.integers(height, size=count), rng.integers(width, size=count)] = 0
    _, district = cv2.distanceTransformWithLabels(away, cv2.DIST_L2, 5)
    brush = np.ones((rng.integers(4, 8),) * 2, np.uint8)
    avenues = (cv2.morphologyEx(district.astype(np.float32), cv2.MORPH_GRADIENT, brush) > 0).astype(np.uint8)
    for _ in range(rng.integers(area + 1)):
        _draw(avenues, _segment(height, width, 150, rng), rng.integers(4, 11))
    return district - 1, avenues > 0


def _corner_lanes(built: np.ndarray) -> np.ndarray:
    """Lanes from the first and last corner to the nearest street, or a route would begin in a courtyard."""
    lanes = np.zeros(built.shape, np.uint8)
    if not built.all():
        streets = np.argwhere(largest_region(~built))
        for corner, nearest in (((0, 0), np.argmin), (np.subtract(built.shape, 1), np.argmax)):
            _draw(lanes, np.array([corner, streets[nearest(streets[:, 0] + streets[:, 1])]]), 3)
    return lanes > 0


def _roofs(
    built: np.ndarray, relative_height: np.ndarray, layers: int, density: float, rng: np.random.Generator
) -> np.ndarray:
    """How many layers each column blocks, such that `density` of the columns block the cruise layer."""
    if not built.any():
        return np.zeros(built.shape)
    tops = relative_height * rng.uniform(0.15, 0.5) * layers + rng.normal(
        0, rng.uniform(0.1, 0.7), built.shape
    )
    line = np.quantile(tops[built], max(1 - density / built.mean(), 0))
    return np.ceil(tops - line + cruise_altitude(layers)).clip(min(3, layers // 5), layers) * built


def _add_passage(occupancy: np.ndarray, solid: bool, rng: np.random.Generator) -> None:
    """A deck with air below it, or a tunnel with a roof above it. Half lie about the cruise layer."""
    layers, height, width = occupancy.shape
    lowest = (
        cruise_altitude(layers) - rng.integers(4) if rng.random() < 0.5 else rng.integers(layers // 2 + 1)
    )
    lowest, strip = max(lowest, solid), np.zeros((height, width), np.uint8)
    _draw(strip, _segment(height, width, rng.uniform(30, 70), rng), rng.integers(2, 4))
    occupancy[lowest : lowest + rng.integers(2, 4) + (not solid), strip > 0] = solid


def _segment(height: int, width: int, length: float, rng: np.random.Generator) -> np.ndarray:
    """The two ends of a line through a random point."""
    middle, angle = rng.random(2)[::-1] * (height, width), rng.uniform(0, np.pi)
    return middle + np.outer((-0.5, 0.5), (np.sin(angle), np.cos(angle))) * length


def _draw(canvas: np.ndarray, ends: np.ndarray, thickness: int | np.integer) -> None:
    first, last = ends[:, ::-1].astype(int).tolist()
    cv2.line(canvas, first, last, (1,), int(thickness))
