"""Opening a dataset in any known format."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from operator import call
from pathlib import Path
from typing import NamedTuple

from isal import isal_zlib

from daastar.data.arrays import BLOCK_BYTES
from daastar.data.formats import aug_tmpd, games, mpd, sdd, store
from daastar.data.problems import SPLITS, ProblemSet, Split
from daastar.data.sets import MissingSplit
from daastar.data.unpacked import dataset_folder
from daastar.errors import InputError
from daastar.search.compiled import map_threaded


class Format(NamedTuple):
    """A way of storing a dataset."""

    name: str
    read: Callable[[Path, Split, str | None], list[ProblemSet]]
    scenes: Callable[[Path], list[str]] = lambda path: []
    files: tuple[str, ...] = ()  # if it is a folder, patterns for the files that are read from it


RAW_FILES = tuple(
    f"{root}*/video*/{name}" for root in ("", "annotations/") for name in (sdd.IMAGE, sdd.ANNOTATIONS)
)
RAW_SDD = Format("Stanford Drone Dataset, raw", sdd.read_raw, sdd.raw_scenes, RAW_FILES)
PROCESSED_SDD = Format(
    "Stanford Drone Dataset, processed",
    sdd.read_processed,
    sdd.processed_scenes,
    (f"*/video*/{sdd.SAMPLES}",),
)
STORE = Format("daastar store", store.read, store.scenes)
FILES = {".h5": STORE, ".hdf5": STORE, ".npz": Format("MPD, TMPD or CSM", mpd.read)}
FOLDERS = {  # by a file that identifies each
    "{split}.npz": Format("game maps (Archetti et al.)", games.read, files=("{split}.npz",)),
    "{split}_maps*.npy": Format(
        "game maps (Vlastelica et al.)", games.read_corner_to_corner, files=("{split}_*.npy",)
    ),
    "{split}/maps.npy": Format("Aug-TMPD", aug_tmpd.read, files=("{split}/*.npy",)),
    f"*/video*/{sdd.SAMPLES}": PROCESSED_SDD,
    f"*/video*/{sdd.IMAGE}": RAW_SDD,
    f"annotations/*/video*/{sdd.IMAGE}": RAW_SDD,
}


def open_split(path: str | Path, split: Split, *, holdout: str | None = None) -> list[ProblemSet]:
    """Open one split of a dataset.

    Args:
        path: Any published layout as it was downloaded, a store, or a folder of MPD files and stores.
        split: "train", "val" or "test".
        holdout: For sets of scenes. None tests on each scene's first video, and a name on that whole scene.

    Returns:
        One set of problems for each family and layout.

    Raises:
        InputError: There is no such dataset, split or scene, or a file is damaged.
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
        if found := _datasets_in(dataset_folder(path, _datasets_in)):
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


def dataset_files(path: str | Path) -> list[Path]:
    """The files that hold the dataset at `path`."""
    files = (_matches(part, kind.files) if part.is_dir() else [part] for part, kind in identify(path))
    return sorted(file for own in files for file in own if file.is_file())


def fingerprint(path: str | Path) -> str:
    """A CRC-32 of the dataset's files. It changes with their content, and not with their place."""
    checksum = 0
    for file in dataset_files(path):
        with file.open("rb") as content:
            while block := content.read(BLOCK_BYTES):
                checksum = isal_zlib.crc32(block, checksum)
    return f"{checksum:08x}"


def _datasets_in(folder: Path) -> list[tuple[Path, Format]]:
    for pattern, kind in FOLDERS.items():
        if any(_matches(folder, [pattern])):
            return [(folder, kind)]
    files = sorted(file for file in folder.glob("[!.]*") if file.suffix.lower() in FILES and file.is_file())
    return [(file, FILES[file.suffix.lower()]) for file in files]


def _matches(folder: Path, patterns: Iterable[str]) -> Iterator[Path]:
    for pattern in {pattern.format(split=split) for pattern in patterns for split in SPLITS}:
        yield from (file for file in folder.glob(pattern) if not file.name.startswith("."))
