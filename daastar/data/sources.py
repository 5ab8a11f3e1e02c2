"""Opening whatever a user points at."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from operator import call
from pathlib import Path
from typing import NamedTuple

from daastar.data.formats import aug_tmpd, games, mpd, sdd, store
from daastar.data.problems import SPLITS, ProblemSet, Split
from daastar.data.sets import MissingSplit
from daastar.errors import InputError
from daastar.search.compiled import map_threaded


class Format(NamedTuple):
    name: str
    read: Callable[[Path, Split, str | None], list[ProblemSet]]
    scenes: Callable[[Path], list[str]] = lambda path: []


RAW_SDD = Format("Stanford Drone Dataset, raw", sdd.read_raw, sdd.raw_scenes)
STORE = Format("daastar store", store.read, store.scenes)
FILES = {".h5": STORE, ".hdf5": STORE, ".npz": Format("MPD, TMPD or CSM", mpd.read)}
FOLDERS = {  # by a file that gives each away
    "{split}.npz": Format("game maps (Archetti et al.)", games.read),
    "{split}_maps.npy": Format("game maps (Vlastelica et al.)", games.read_corner_to_corner),
    "{split}/maps.npy": Format("Aug-TMPD", aug_tmpd.read),
    f"*/video*/{sdd.SAMPLES}": Format(
        "Stanford Drone Dataset, processed", sdd.read_processed, sdd.processed_scenes
    ),
    f"*/video*/{sdd.IMAGE}": RAW_SDD,
    f"annotations/*/video*/{sdd.IMAGE}": RAW_SDD,
}


def open_split(path: str | Path, split: Split, *, holdout: str | None = None) -> list[ProblemSet]:
    """One set for each family and layout in a split of a dataset.

    `path` is any published layout as it was downloaded, a store, or a folder of MPD files and stores.
    `holdout` is for sets of scenes: None tests on each scene's first video, and a name on that whole scene.
    """
    if split not in SPLITS:
        raise InputError(f"the split must be one of {', '.join(SPLITS)}, not {split!r}")
    if holdout is not None and holdout not in (scenes := folds(path)):
        known = f"its scenes are {', '.join(scenes)}" if scenes else "it has no scenes"
        raise InputError(f"{path} has no scene {holdout!r} to hold out; {known}")
    parts = identify(path)
    opened = map_threaded(call, [partial(kind.read, part, split, holdout) for part, kind in parts])
    found = [(part, one) for (part, _), sets in zip(parts, opened, strict=True) for one in sets if len(one)]
    if not found:
        raise MissingSplit(f"{path} has no {split} problems; `daastar data info` shows what it holds")
    uses = Counter((one.family, one.layout) for _, one in found)
    for part, one in found:
        if uses[one.family, one.layout] > 1:  # Two files from one recipe must not merge in a table.
            one.family = part.name
    return [one for _, one in found]


def folds(path: str | Path) -> list[str]:
    """The scenes that `open_split` can hold out; none if the dataset is not made of scenes."""
    return sorted({scene for part, kind in identify(path) for scene in kind.scenes(part)})


def identify(path: str | Path) -> list[tuple[Path, Format]]:
    """The datasets at `path`, each with its format."""
    path = Path(path).expanduser()
    if not path.exists():
        raise InputError(
            f"{path} does not exist; `daastar data download` and `daastar data build` make datasets"
        )
    if path.is_dir():
        for pattern, kind in FOLDERS.items():
            if any(any(path.glob(pattern.format(split=split))) for split in SPLITS):
                return [(path, kind)]
        files = [file for file in sorted(path.iterdir()) if file.is_file() and not file.name.startswith(".")]
        if found := [(file, FILES[file.suffix.lower()]) for file in files if file.suffix.lower() in FILES]:
            return found
        if (path / "maps.npy").exists():
            raise InputError(
                f"{path} is one split of Aug-TMPD; give the folder that holds train, val and test"
            )
        raise InputError(
            f"{path} holds no dataset of a known layout (see docs/data.md); "
            "for map images, run `daastar data build maps`"
        )
    if path.suffix.lower() == ".npy" or path.name in (f"{split}.npz" for split in SPLITS):
        raise InputError(f"{path} is at most one part of a dataset; give the dataset's folder")
    if path.suffix.lower() not in (known := {**FILES, ".zip": RAW_SDD}):
        raise InputError(f"{path} is not a dataset: give a folder, or a file that ends in {', '.join(known)}")
    return [(path, known[path.suffix.lower()])]
