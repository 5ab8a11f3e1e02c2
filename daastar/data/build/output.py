"""Writing a dataset whole or not at all, and never over another."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from daastar.data.formats import store
from daastar.data.problems import Split
from daastar.data.sources import FILES, STORE
from daastar.errors import InputError
from daastar.files import atomic_write


def save_store(out: Path, blocks: Iterable[store.Block]) -> None:
    if FILES.get(out.suffix.lower()) is not STORE:
        raise InputError(f"{out} must end in .h5")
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


@contextmanager
def _new(out: Path) -> Iterator[Path]:
    refuse_existing(out)
    with atomic_write(out) as scratch:
        yield scratch
        refuse_existing(out)  # Another build may have finished meanwhile.
