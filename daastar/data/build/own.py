"""Datasets from a user's own maps, demonstrations and tracks."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from daastar.data.arrays import mask_image
from daastar.data.build.sampling import BLOCK_CELLS, fingerprint
from daastar.data.build.tables import read_points
from daastar.data.formats.store import Block
from daastar.data.labels import largest_region, policy_columns
from daastar.data.problems import Layout, Split
from daastar.data.tracks import Cropping, check_on_image, sample_columns
from daastar.data.walks import trace, unpad
from daastar.errors import InputError
from daastar.maps.images import read_image_map, read_rgb
from daastar.maps.movingai import read_map
from daastar.search.paths import pad_paths
from daastar.text import is_file

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".pgm", ".pbm", ".ppm", ".tif", ".tiff", ".webp")
MAX_SIDE = 4096  # pixels


@dataclass(frozen=True)
class Shares:
    """How much goes to validation and to test. Equal things always land in the same split."""

    val: float = 0.1
    test: float = 0.1
    seed: int = 0

    def __post_init__(self) -> None:
        if not (self.val >= 0 and self.test >= 0 and self.val + self.test <= 1):
            raise InputError("the shares of validation and test must be from 0 to 1, and 1 at most together")

    def assign(self, fingerprints: Iterable[bytes], what: str) -> dict[bytes, Split]:
        order = sorted(set(fingerprints), key=lambda key: hashlib.sha256(b"%d" % self.seed + key).digest())
        val, test = (max(round(share * len(order)), share > 0) for share in (self.val, self.test))
        if val + test + (self.val + self.test < 1) > len(order):
            raise InputError(
                f"{len(order)} distinct {what} cannot fill the splits; add more, or pass --val 0 --test 0"
            )
        return {
            key: "test" if n < test else "val" if n < test + val else "train" for n, key in enumerate(order)
        }


def maps(
    folder: Path, shares: Shares, goals: int = 4, neighbors: int = 8, corner_cutting: bool = False
) -> Iterator[Block]:
    """Map images and Moving AI maps of any sizes, each labelled with shortest paths to `goals` goals."""
    files = [
        file
        for file in sorted(folder.rglob("*"))
        if file.suffix.lower() in (*IMAGE_SUFFIXES, ".map") and not file.name.startswith(".")
    ]
    if not files:
        raise InputError(f"{folder} is not a folder with map images or .map files in it")
    keys = [fingerprint(_read_mask(file)) for file in files]
    splits, rng = shares.assign(keys, "maps"), np.random.default_rng(shares.seed)
    for file, key in zip(files, keys, strict=True):
        grid = _read_mask(file)
        layout = Layout((1, grid.shape[0], grid.shape[1]), grid.shape, neighbors, corner_cutting)
        at_once, with_region = 1 + BLOCK_CELLS // grid.size, np.stack([grid, largest_region(grid)])[:, None]
        for done in range(0, goals, at_once):
            grids, regions = with_region.repeat(min(at_once, goals - done), axis=1)
            columns = policy_columns(grids, layout, rng, regions)
            yield Block(splits[key], folder.resolve().name, layout, columns)


def demonstrations(
    table: Path,
    folder: Path,
    shares: Shares,
    cell: int = 1,
    walls: bool = False,
    neighbors: int = 8,
    corner_cutting: bool = False,
) -> Iterator[Block]:
    """Images with paths given by their waypoints, on a grid of `cell` pixels. Split by image.

    With `walls` the images are maps whose dark pixels are blocked; otherwise they are passable everywhere.
    """
    if walls and cell != 1:
        raise InputError("a map with walls has one cell for each pixel; leave out --cell, or scale the maps")
    drawn: dict[Path, dict[str, np.ndarray]] = defaultdict(dict)
    for (name, label), points in read_points(table, "image", "path").items():
        file = folder / name.replace("\\", "/")
        if not is_file(file):
            raise InputError(f"{table} names the image {name}, which is not in {folder}; see --images")
        drawn[file][label] = points
    read = _read_mask if walls else _read_photo
    keys = {file: fingerprint(read(file)) for file in drawn}
    splits = shares.assign(keys.values(), "images")
    for file, lines in drawn.items():
        pixels = read(file)
        image = mask_image(pixels[None]) if walls else _padded(pixels, cell).transpose(2, 0, 1)[None]
        grid = (image.shape[2] // cell, image.shape[3] // cell)
        layout = Layout(image.shape[1:], grid, neighbors, corner_cutting)
        paths = []
        for label, points in lines.items():
            name = f"{table}: path {label} on {file.name}"
            check_on_image(points, pixels, name)
            paths.append(
                trace(np.minimum(points[:, ::-1] // cell, np.array(grid) - 1).astype(int), neighbors)
            )
            if len(paths[-1]) < 2:
                raise InputError(f"{name} ends in the cell where it starts; cut a round trip into two paths")
            if walls:
                _check_clear(paths[-1], pixels, corner_cutting, name)
        columns = {"image": image, "tasks": np.array([len(paths)]), **unpad(pad_paths(paths))}
        yield Block(splits[keys[file]], table.stem, layout, columns)


def tracks(table: Path, image: Path, shares: Shares, cropping: Cropping) -> Iterator[Block]:
    """Tracks on one large image, cropped as in the Stanford Drone Dataset. Split by track."""
    pixels, samples = read_rgb(image), {}
    for (label,), points in read_points(table, "track").items():
        check_on_image(points, pixels, f"{table}: track {label}")
        for sample in cropping.samples(pixels, [points]):
            samples[sample[0].tobytes() + sample[1].tobytes()] = sample
    if not samples:
        raise InputError(
            f"no track in {table} heads somewhere over {cropping.min_extent} pixels; see --min-extent"
        )
    for key, split in shares.assign(samples, "usable tracks").items():
        yield Block(split, table.stem, cropping.layout, sample_columns([samples[key]]))


def _read_mask(file: Path) -> np.ndarray:
    grid = _within_limit(read_map(file) if file.suffix.lower() == ".map" else read_image_map(file), file)
    if largest_region(grid).sum() < 2:
        raise InputError(
            f"{file} has no two free cells side by side; light pixels are free and dark ones blocked"
        )
    return grid


def _read_photo(file: Path) -> np.ndarray:
    return _within_limit(read_rgb(file), file)


def _within_limit(image: np.ndarray, file: Path) -> np.ndarray:
    if max(image.shape) > MAX_SIDE:
        raise InputError(
            f"{file} is {image.shape[0]} x {image.shape[1]}, over the limit of {MAX_SIDE:,} pixels a side"
        )
    return image


def _padded(image: np.ndarray, cell: int) -> np.ndarray:
    """Extended to whole cells."""
    if cell > max(image.shape[:2]):
        raise InputError(
            f"a cell of {cell} pixels is larger than an image of {image.shape[0]} x {image.shape[1]}"
        )
    return np.pad(image, [(0, -image.shape[0] % cell), (0, -image.shape[1] % cell), (0, 0)], mode="edge")


def _check_clear(path: np.ndarray, passable: np.ndarray, corner_cutting: bool, name: str) -> None:
    rows, cols = path.T
    if not (free := passable[rows, cols]).all():
        row, col = path[free.argmin()]
        raise InputError(f"{name} crosses a wall at row {row}, col {col}; add a waypoint that avoids it")
    if (
        not corner_cutting
        and not (free := passable[rows[1:], cols[:-1]] & passable[rows[:-1], cols[1:]]).all()
    ):
        row, col = path[free.argmin()]
        raise InputError(
            f"{name} cuts a corner at row {row}, col {col}; add a waypoint, or pass --corner-cutting"
        )
