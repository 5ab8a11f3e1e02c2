"""Building, opening and batching datasets."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.speed import inputs, neural_astar
from benchmarks.speed.inputs import DATA, FAMILY
from benchmarks.speed.neural_astar import NAME, if_present
from benchmarks.speed.timing import Row, command, program, race, timed
from daastar.data import SPLITS, open_split
from daastar.training import ProblemData
from daastar.world import city

BATCH = 64


def build(scratch: Path, *recipe: object, out: str = "set.h5") -> tuple[float, Path]:
    out = scratch / str(len(list(scratch.iterdir()))) / out
    return timed(command("data", "build", *recipe, "--out", out)), out


def label_the_same_maps(store: Path, fields: int) -> dict[str, float]:
    """The baseline is handed the finished maps, and finds as many `fields` on each as the recipe does."""
    sets = [problems for split in SPLITS for problems in open_split(store, split)]
    maps = np.unique(np.concatenate([batch.passable for own in sets for batch in own.batches(256)]), axis=0)
    np.save(file := store.with_name("maps.npy"), maps)
    return {
        "dijkstra3d and NumPy": timed(program("label_dijkstra3d", file, fields, store.with_name("maps.npz")))
    }


def building(scratch: Path) -> Iterator[Row]:
    (pictures := scratch / "pictures").mkdir()
    for number, free in enumerate(inputs.mpd_maps(200, 256)):
        Image.fromarray(free).save(pictures / f"{number}.png")
    for recipe in ("mazes",), ("slices",), ("aug-tmpd", "--source", DATA / "mpd"):  # Compiles the kernels.
        build(scratch, *recipe, "--train=4", "--val=4", "--test=4")
    for name, fields, *recipe in (
        ("2,200 `mazes` of 32²", 1, "mazes"),
        ("`tmpd`", 1, "tmpd", "--source", DATA / "mpd"),
        ("`csm`", 1, "csm", "--source", DATA / "street"),
        ("`aug-tmpd`", 8, "aug-tmpd", "--source", DATA / "mpd"),
        ("200 own `maps` of 256²", 4, "maps", "--source", pictures),
    ):
        seconds, store = build(scratch, *recipe, f"--seed={inputs.SEED}")
        yield Row("build", "command", name, seconds, label_the_same_maps(store, fields))


def building_images(scratch: Path) -> Iterator[Row]:
    sdd = "sdd", "--source", DATA / "sdd/annotations.zip", "--tracks", DATA / "sdd/tracks.npz"
    seconds, store = build(scratch, *sdd)
    copy = timed(program("read_h5py", store, scratch / "copy.npz"))
    yield Row("build", "command", "`sdd`", seconds, {"NumPy, saving the finished crops": copy})
    info = race(command("data", "info", store), {"h5py, reading it all": program("read_h5py", store)})
    yield Row("`data info`", "command", "`sdd`", *info)

    seconds, folder = build(scratch, "terrain", "--size=warcraft", f"--seed={inputs.SEED}", out="terrain")
    labelling = timed(program("relabel_dijkstra3d", folder, scratch))
    yield Row("build", "command", "`terrain`", seconds, {"dijkstra3d, on the finished images": labelling})

    seconds, _ = build(scratch, "slices", "--train=80", "--val=10", "--test=10", f"--seed={inputs.SEED}")
    np.save(world := scratch / "city.npy", city(seed=inputs.SEED).occupancy)
    routing = timed(program("route_dijkstra3d", world, 800))
    yield Row("build", "command", "100 `slices`", seconds, {"dijkstra3d, their 800 routes": routing})


def loading() -> Iterator[Row]:
    theirs = partial(neural_astar.loader, FAMILY)
    opening = race(
        partial(open_split, FAMILY, "train"), if_present({NAME: partial(theirs, "train", BATCH)}), rounds=9
    )
    yield Row("open the training split", "Python", "an MPD file", *opening)
    each = if_present(
        {NAME: lambda: [neural_astar.loader(file, "train", BATCH) for file in DATA.glob("mpd/*.npz")]}
    )
    yield Row(
        "open the training split",
        "Python",
        "all eight",
        *race(partial(open_split, DATA / "mpd", "train"), each),
    )
    reading = race(
        lambda: list(open_split(FAMILY, "test")[0].batches(BATCH)),
        if_present({NAME: lambda: list(theirs("test", BATCH, 15))}),
    )
    yield Row("open and read every test problem", "Python", "an MPD file", *reading)
    for job, fresh in ("an epoch's batches", False), ("with fresh goals and their labels", True):
        data = ProblemData(str(FAMILY), batch_size=BATCH, fresh_goals=fresh)
        data.setup("fit")
        peers = {NAME: partial(list, theirs("train", BATCH))} if neural_astar.SOURCE else {}
        yield Row(job, "Lightning", "an MPD file", *race(partial(list, data.train_dataloader()), peers))


def rows(scratch: Path) -> Iterator[Row]:
    yield from loading()
    yield from building(scratch)
    yield from building_images(scratch)
