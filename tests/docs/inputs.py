"""Tiny generated stand-ins for the files that the examples name."""

import re
import shutil
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

import numpy as np
import rasterio
from PIL import Image

import daastar
from daastar.cli import main
from daastar.data.build.mazes import draw_maze
from tests import layouts


def provide(example: str) -> None:
    """Make the files that the example reads, unless an earlier one has."""
    read = re.sub(r"--out \S+", "", example)
    for name, make in MAKERS.items():
        if re.search(rf"(?<![\w/.-]){re.escape(name)}(?![\w.-])", read):
            file = Path(name.replace("*", "0"))
            if not file.exists():
                file.parent.mkdir(parents=True, exist_ok=True)
                make(file)
    for module in sorted(Path(__file__).parent.glob("inputs_*.py")):
        import_module(f"tests.docs.{module.stem}").provide(example)


def _room(shape: tuple[int, int]) -> np.ndarray:
    free = np.ones(shape, bool)
    free[: shape[0] // 2, shape[1] // 2] = False
    return free


def _ros_map(file: Path) -> None:
    Image.fromarray(_room((30, 50))).convert("L").save("map.pgm")
    file.write_text("image: map.pgm\nresolution: 0.1\norigin: [-2.5, -1.5, 0]\n")


def _street_map(file: Path, seed: int = 0) -> None:
    free = draw_maze(32, np.random.default_rng(seed)).repeat(8, 0).repeat(8, 1)
    free[:2] = True
    rows = "\n".join(map("".join, np.where(free, ".", "@")))
    file.write_text(f"type octile\nheight 256\nwidth 256\nmap\n{rows}\n")


def _scenarios(file: Path) -> None:
    _street_map(file.with_suffix(""))
    file.write_text(f"version 1\n0 {file.stem} 256 256 0 0 9 0 9\n")


def _streets(folder: Path) -> None:
    folder.mkdir()
    for number in range(3):
        _street_map(folder / f"Berlin_{number}_256.map", number)


def _floorplans(folder: Path) -> None:
    folder.mkdir()
    for number in range(10):
        free = draw_maze(16 + 8 * (number % 2), np.random.default_rng(number))
        Image.fromarray(free).save(folder / f"{number}.png")


def _photo(file: Path, side: int, seed: int = 0) -> None:
    Image.fromarray(np.random.default_rng(seed).integers(256, size=(side, side, 3), dtype=np.uint8)).save(
        file
    )


def _paths(file: Path) -> None:
    Path("photos").mkdir()
    for number in range(10):
        _photo(Path(f"photos/{number}.png"), 64, number)
    file.write_text("image,path,x,y\n" + "".join(f"{n}.png,1,4,4\n{n}.png,1,60,50\n" for n in range(10)))


def _tracks(file: Path) -> None:
    file.write_text("track,x,y\n" + "".join(f"{n},{20 + n},20\n{n},250,280\n" for n in range(10)))


def _fragments(file: Path) -> None:
    track = np.linspace((20, 20), (250, 280), 20)[None]
    np.savez(
        file, **{f"{scene}_{video}": track for scene in layouts.SCENES for video in range(layouts.VIDEOS)}
    )


def _annotations(file: Path) -> None:
    shutil.make_archive(file.stem, "zip", layouts.write_sdd_raw(Path("unzipped")))


def _drone_store(file: Path) -> None:
    assert (
        main(["data", "build", "sdd", f"--source={layouts.write_sdd_raw(Path('raw'))}", f"--out={file}"]) == 0
    )


def _heights(file: Path) -> None:
    heights = np.zeros((640, 400), np.float32)
    heights[(np.indices(heights.shape) % 20 // 5 == 2).all(axis=0)] = 40
    place = {"crs": "EPSG:25830", "transform": rasterio.Affine(2.5, 0, 500_000, 0, -2.5, 4_790_000)}
    with rasterio.open(file, "w", "GTiff", *heights.shape[::-1], 1, dtype="float32", **place) as raster:
        raster.write(heights, 1)


def _harvest_map(file: Path) -> None:
    pixels = np.zeros((16, 16, 3), np.uint8)
    pixels[:2, :2, 2] = pixels[6:9, 6:9, 1] = 255
    Image.fromarray(pixels).save(file)


MAKERS: dict[str, Callable[[Path], object]] = {
    "floor.png": lambda file: Image.fromarray(_room((208, 352))).save(file),
    "map.yaml": _ros_map,
    "city.3dmap": lambda file: file.write_text("voxel 81 91 41\n12 12 7\n"),
    "Berlin_0_256.map.scen": _scenarios,
    "floorplans/": _floorplans,
    "paths.csv": _paths,
    "tracks.csv": _tracks,
    "site.jpg": lambda file: _photo(file, 300),
    "annotations.zip": _annotations,
    "tracks.npz": _fragments,
    "datasets/mpd": layouts.write_mpd,
    "datasets/street": _streets,
    "datasets/sdd.h5": _drone_store,
    "runs/seed*/model.safetensors": lambda file: daastar.Planner().save(file),
    "heights.tif": _heights,
    "bilbao_buildings.tif": _heights,
    "city.npy": lambda file: np.save(file, ~_room((12, 12)) & np.ones((6, 1, 1), bool)),
    "scene.yaml": lambda file: file.write_text("size: [40, 50, 50]\nboxes: [[[0, 10, 20], [25, 30, 30]]]\n"),
    "map.png": _harvest_map,
}
