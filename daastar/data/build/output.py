"""Writing a dataset whole or not at all, and never over another."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from daastar.data.formats import store
from daastar.data.problems import ProblemSet, Split
from daastar.data.sources import FILES, STORE
from daastar.errors import InputError
from daastar.files import atomic_write, check_outputs


def save_splits(file: str | Path, **splits: ProblemSet | Sequence[ProblemSet]) -> None:
    """Write problem sets to a new store, which `open_split` and every command can read.

    Args:
        file: Its name ends in `.h5`.
        splits: Any of `train`, `val` and `test`, each from `from_arrays` or `open_split`.

    Raises:
        InputError: If the file exists already, or a map is too large to train on.
    """
    listed: Mapping = {
        name: [sets] if isinstance(sets, ProblemSet) else sets for name, sets in splits.items()
    }
    if not any(len(one) for sets in listed.values() for one in sets):
        raise InputError(f"there is no problem to save in {file}")
    save_store(Path(file), store.blocks_of(listed))


def check_store_name(out: Path) -> None:
    if FILES.get(out.suffix.lower()) is not STORE:
        raise InputError(f"{out} must end in .h5")
    refuse_existing(out)


def save_store(out: Path, blocks: Iterable[store.Block]) -> None:
    check_store_name(out)
    with _new(out) as scratch:
        store.write(scratch, blocks)


def save_npz_folder(out: Path, splits: Iterable[tuple[Split, dict[str, np.ndarray]]]) -> None:
    with _new(out) as scratch:
        scratch.mkdir()
        for split, arrays in splits:  # Uncompressed, so that single images can be read.
            np.savez(scratch / f"{split}.npz", allow_pickle=False, **arrays)


def refuse_existing(out: Path) -> None:
    if out.exists():
        raise InputError(f"{out} exists already; delete it, or choose another name")
    check_outputs([out], [])


@contextmanager
def _new(out: Path) -> Iterator[Path]:
    refuse_existing(out)
    with atomic_write(out) as scratch:
        yield scratch
        refuse_existing(out)  # Another build may have finished meanwhile.
