"""3DSIC slices as images, each with the ground tracks of least-energy 3D routes across it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from daastar.data.build.sampling import MAX_MISSES, Counts, fingerprint, split_generator
from daastar.data.formats.store import Block
from daastar.data.problems import SPLITS, Layout, Split
from daastar.data.walks import trace, unpad
from daastar.errors import InputError
from daastar.search.paths import pad_paths
from daastar.world import DEFAULT_BETA, World, city, energy, slice_image

SIZE, MIN_SIZE, MAX_SIZE = 100, 8, 1024
LAYERS = 50
ROUTES, MAX_ROUTES = 8, 1000
LEAST_SHARE = 0.02  # of a slice that must be blocked, and that must be free
LEAST_SPAN = 0.25  # of a side, between a route's ends
TRIES = 4  # pairs of ends drawn for each route

Crop = Callable[[Split, int, np.random.Generator], np.ndarray]  # (split, size, rng) -> occupancy


@dataclass(frozen=True)
class Slicing:
    sizes: tuple[int, ...] = ()  # cells along a side, taken in turn; by default 100, or what fits
    altitudes: Sequence[int] | None = None  # the lowest and highest; by default the lower 70% of the layers
    beta: tuple[float, ...] = DEFAULT_BETA
    routes: int = ROUTES  # on each slice
    seed: int = 0

    def __post_init__(self) -> None:
        if odd := [size for size in self.sizes if not MIN_SIZE <= size <= MAX_SIZE]:
            raise InputError(f"the size must be from {MIN_SIZE} to {MAX_SIZE} cells, not {odd[0]}")
        if not 1 <= self.routes <= MAX_ROUTES:
            raise InputError(f"a slice can have from 1 to {MAX_ROUTES} routes, not {self.routes}")

    def altitudes_in(self, layers: int) -> range:
        low, high = self.altitudes or (0, 7 * layers // 10)
        if not 0 <= low <= high < layers:
            raise InputError(f"the altitudes must rise within layers 0 to {layers - 1}, not {low} to {high}")
        return range(low, high + 1)


def of_cities(counts: Counts, slicing: Slicing, layers: int | None = None) -> Iterator[Block]:
    """Each slice is of a city of its own."""

    def crop(split: Split, size: int, rng: np.random.Generator) -> np.ndarray:
        return city((layers or LAYERS, size, size), rng).occupancy

    return _blocks("generated-slices", crop, slicing.sizes or (SIZE,), counts, slicing)


def of_world(world: World, family: str, counts: Counts, slicing: Slicing) -> Iterator[Block]:
    """Random square crops. Each split has a strip of the world to itself."""
    _, height, width = world.shape
    used = [split for split in SPLITS if counts[split]]
    fits = min(height, width, max(height, width) // len(used))
    sizes = slicing.sizes or (max(min(SIZE, fits), MIN_SIZE),)
    if max(sizes) > fits:
        raise InputError(
            f"a {height} x {width} world has no room for {len(used)} separate splits of {max(sizes)} cells a "
            "side; lower --size, or leave a split out, as with --val 0"
        )
    # Beyond the width of one crop, the strips share the world as the splits share the slices.
    shares = np.cumsum([0, *(counts[split] for split in used)]) / sum(counts.values())
    spare = max(height, width) - len(used) * max(sizes)
    borders = (np.arange(len(shares)) * max(sizes) + np.rint(shares * spare)).astype(int)
    strips = dict(
        zip(used, np.split(world.occupancy, borders[1:-1], 1 if height > width else 2), strict=True)
    )

    def crop(split: Split, size: int, rng: np.random.Generator) -> np.ndarray:
        row, col = rng.integers(np.subtract(strips[split].shape[1:], size - 1))
        return strips[split][:, row : row + size, col : col + size]

    return _blocks(family, crop, sizes, counts, slicing)


def _blocks(
    family: str, crop: Crop, sizes: Sequence[int], counts: Counts, slicing: Slicing
) -> Iterator[Block]:
    """No image occurs in two splits, as it could where a world repeats itself."""
    owners: dict[bytes, Split] = {}

    def draw(split: Split, size: int, rng: np.random.Generator) -> tuple[np.ndarray, list[np.ndarray]]:
        for _ in range(MAX_MISSES):
            occupancy = crop(split, size, rng)
            altitude = rng.choice(slicing.altitudes_in(len(occupancy)))
            if LEAST_SHARE <= occupancy[altitude].mean() <= 1 - LEAST_SHARE:
                image = slice_image(occupancy, altitude, slicing.beta)
                if owners.setdefault(fingerprint(image[..., 0]), split) == split and (
                    tracks := _tracks(np.ascontiguousarray(occupancy), altitude, slicing.routes, rng)
                ):
                    return image, tracks
        raise InputError(
            f"the {split} part of the world yields no slice of its own with both obstacles and a route; "
            "try other --altitudes, or a --window on the built-up part"
        )

    for split in reversed(SPLITS):
        rng = split_generator(slicing.seed, split)
        for number in range(counts[split]):
            size = sizes[number % len(sizes)]
            image, tracks = draw(split, size, rng)
            columns = {"image": image.transpose(2, 0, 1)[None], "tasks": np.array([len(tracks)])}
            layout = Layout((3, size, size), (size, size), neighbors=4)
            yield Block(split, family, layout, columns | unpad(pad_paths(tracks)))


def _tracks(occupancy: np.ndarray, altitude: int, count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Up to `count` ground tracks of routes between free cells at `altitude`."""
    free = np.argwhere(~occupancy[altitude])
    tracks: list[np.ndarray] = []
    for start, goal in free[rng.integers(len(free), size=(TRIES * count, 2))]:
        if len(tracks) < count and np.abs(start - goal).sum() >= LEAST_SPAN * occupancy.shape[1]:
            plan = energy.route(occupancy, (altitude, *start), (altitude, *goal))
            if plan.found:
                tracks.append(trace(plan.cells[:, 1:], neighbors=4))
    return tracks
