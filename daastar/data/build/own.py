"""Datasets from a user's own maps and demonstrated paths."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from daastar.data.arrays import mask_image
from daastar.data.build.sampling import BLOCK_CELLS, fingerprint
from daastar.data.build.tables import Polyline, read_polylines
from daastar.data.formats.store import Block, check_trainable
from daastar.data.labels import policy_columns
from daastar.data.paths import first_fault
from daastar.data.problems import Layout, Split
from daastar.data.tracks import check_on_image
from daastar.data.walks import trace, unpad
from daastar.errors import InputError
from daastar.maps.images import read_image_map, read_rgb
from daastar.maps.movingai import read_map
from daastar.search.paths import pad_paths
from daastar.search.regions import largest_region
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

    @property
    def splits_wanted(self) -> int:
        return (self.val > 0) + (self.test > 0) + (self.val + self.test < 1)

    def assign(self, fingerprints: Iterable[bytes], what: str) -> dict[bytes, Split]:
        """Each distinct fingerprint's split, whatever their order. `what` names the things, for an error."""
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
    """Images with paths given by their waypoints, on a grid of `cell` pixels.

    The split is by image, or by path if there is one image. With `walls` the images are maps, read as
    `daastar plan` reads them; otherwise they are passable everywhere.
    """
    if walls and cell != 1:
        raise InputError("a map with walls has one cell for each pixel; leave out --cell, or scale the maps")
    drawn: dict[Path, dict[str, Polyline]] = defaultdict(dict)
    for (name, label), line in read_polylines(table, "image", "path").items():
        file = folder / name.replace("\\", "/")
        if not is_file(file):
            raise InputError(f"{line.where} names the image {name}, which is not in {folder}; see --images")
        drawn[file][label] = line
    read = _read_mask if walls else _read_photo
    keys = {file: fingerprint(read(file)) for file in drawn}
    by_image = shares.assign(keys.values(), "images") if len(drawn) > 1 else {}
    for file, lines in drawn.items():
        pixels = read(file)
        image = mask_image(pixels[None]) if walls else _padded(pixels, cell).transpose(2, 0, 1)[None]
        layout = Layout(
            image.shape[1:], (image.shape[2] // cell, image.shape[3] // cell), neighbors, corner_cutting
        )
        check_trainable(layout.grid_shape, file)
        paths = [
            _traced(line.points, pixels, layout, f"{line.where}: path {label} on {file.name}")
            for label, line in lines.items()
        ]
        splits = [by_image[keys[file]]] * len(paths) if by_image else _split_paths(paths, shares)
        for split in dict.fromkeys(splits):
            own = [path for path, its in zip(paths, splits, strict=True) if its == split]
            columns = {"image": image, "tasks": np.array([len(own)]), **unpad(pad_paths(own))}
            yield Block(split, table.stem, layout, columns)


def _traced(points: np.ndarray, pixels: np.ndarray, layout: Layout, name: str) -> np.ndarray:
    """The cells along (x, y) waypoints."""
    check_on_image(points, pixels, name)
    corners = np.minimum(points[:, ::-1] // layout.stride, np.subtract(layout.grid_shape, 1))
    path = trace(corners.astype(int), layout.neighbors)
    if len(path) < 2:
        raise InputError(f"{name} ends in the cell where it starts; cut a round trip into two paths")
    if layout.binary and (fault := first_fault(path, pixels, layout.corner_cutting)):
        raise InputError(f"{name} {fault}; add a waypoint that avoids it, or see --corner-cutting")
    return path


def _split_paths(paths: list[np.ndarray], shares: Shares) -> list[Split]:
    """A path and its reverse count as equal."""
    keys = [min(path.tobytes(), path[::-1].tobytes()) for path in paths]
    splits = shares.assign(keys, "paths on one image")
    return [splits[key] for key in keys]


def _read_mask(file: Path) -> np.ndarray:
    grid = _within_limit(read_map(file) if file.suffix.lower() == ".map" else read_image_map(file), file)
    check_trainable(grid.shape, file)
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
