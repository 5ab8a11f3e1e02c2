"""Writing a dataset whole or not at all, and never over another."""

import glob
import shutil
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from daastar.data.formats import store
from daastar.data.problems import Split
from daastar.data.sources import FILES, STORE
from daastar.errors import InputError
from daastar.files import written_whole


def save_store(out: Path, blocks: Iterable[store.Block]) -> None:
    if FILES.get(out.suffix.lower()) is not STORE:
        raise InputError(f"{out} must end in .h5")
    refuse_existing(out)
    with written_whole(out) as scratch:
        store.write(scratch, blocks)
        refuse_existing(out)  # Another build may have finished meanwhile.


def save_npz_folder(out: Path, splits: Iterable[tuple[Split, dict[str, np.ndarray]]]) -> None:
    refuse_existing(out)
    out.parent.mkdir(parents=True, exist_ok=True)
    for abandoned in out.parent.glob(f".{glob.escape(out.name)}.*.partial"):  # by a killed build
        shutil.rmtree(abandoned, ignore_errors=True)
    with TemporaryDirectory(".partial", f".{out.name}.", out.parent) as scratch:
        (folder := Path(scratch, "set")).mkdir()
        for split, arrays in splits:  # Uncompressed, so that single images can be read.
            np.savez(folder / f"{split}.npz", allow_pickle=False, **arrays)
        folder.rename(out)


def refuse_existing(out: Path) -> None:
    if out.exists():
        raise InputError(f"{out} exists already; delete it, or choose another name")
