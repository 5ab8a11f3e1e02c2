"""Opening whatever a user points at."""

from pathlib import Path

from daastar.data.formats import mpd, store
from daastar.data.problems import ProblemSet, Split
from daastar.errors import InputError


def open_split(path: str | Path, split: Split, *, holdout: str | None = None) -> list[ProblemSet]:
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path} does not exist; see `daastar data --help`")
    files = sorted([*path.glob("*.npz"), *path.glob("*.h5")]) if path.is_dir() else [path]
    return [
        found
        for file in files
        for found in (store if file.suffix == ".h5" else mpd).read(file, split, holdout)
    ]


def folds(path: str | Path) -> list[str]:
    return store.scenes(Path(path))
