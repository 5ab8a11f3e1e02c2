"""Resident memory while a large Aug-TMPD is read in random batches, as a store and in the published layout.

python -m benchmarks.data_memory [--tasks 512000] [--dtype float32] [--scratch FOLDER]

The set is 1,000 rebuilt tasks, repeated. Each layout is read by a fresh process, whose peak resident
memory, mapped pages included, is reported. At float32 the published layout needs 34 GB of scratch space.
"""

import argparse
import multiprocessing
import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.speed.timing import megabytes
from daastar import cli
from daastar.data import open_split
from daastar.data.build.benchmarks import aug_tmpd
from daastar.data.build.output import save_store
from daastar.search.paths import path_masks

DISTINCT, BATCH = 1000, 64


def write_published(store: Path, folder: Path, repeats: int, dtype: str) -> None:
    problems = open_split(store, "train")[0].take(np.arange(DISTINCT))
    arrays = {
        "maps": ~problems.passable,
        "starts": path_masks(problems.start[:, None], (64, 64)),
        "goals": path_masks(problems.goal[:, None], (64, 64)),
        "focal": problems.probability,
    }
    (folder / "train").mkdir(parents=True)
    for name, array in arrays.items():
        header = {
            "descr": np.dtype(dtype).str,
            "fortran_order": False,
            "shape": (repeats * DISTINCT, 1, 64, 64),
        }
        with (folder / "train" / f"{name}.npy").open("wb") as file:
            np.lib.format.write_array_header_1_0(file, header)
            file.writelines([array.astype(dtype).tobytes()] * repeats)


def read(path: Path, batches: int) -> str:
    began = time.perf_counter()
    (problems,) = open_split(path, "train")
    opened, rng = time.perf_counter(), np.random.default_rng(0)
    for _ in range(batches):
        problems.take(rng.integers(len(problems), size=BATCH), rng)
    each = (time.perf_counter() - opened) / batches
    times = f"opened in {opened - began:.1f} s, {each * 1e3:.1f} ms a batch"
    return f"{len(problems):,} tasks, {times}, peak {megabytes():.0f} MB"


def train(path: Path, steps: int) -> str:
    options = f"--data.path={path}", f"--trainer.default_root_dir={path.parent / 'run'}"
    status = cli.main(["train", "--config=aug-tmpd", *options, f"--trainer.max_steps={steps}"])
    return f"`daastar train` for {steps} steps ended with {status}, peak {megabytes():.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--tasks", type=int, default=512_000)
    parser.add_argument("--batches", type=int, default=1000)
    parser.add_argument("--dtype", choices=("float32", "float16"), default="float32")
    parser.add_argument("--layout", choices=("store", "published"), nargs="+", default=["store", "published"])
    parser.add_argument("--train", type=int, metavar="STEPS", help="also train on the store")
    parser.add_argument("--scratch")
    args = parser.parse_args()
    source, repeats = Path(os.environ["DAASTAR_SHARED"], "data/mpd"), args.tasks // DISTINCT
    blocks = list(aug_tmpd(source, {"train": DISTINCT, "val": 0, "test": 0}))
    validation = list(aug_tmpd(source, {"train": 0, "val": 100, "test": 0}))
    for layout in args.layout:
        with TemporaryDirectory(dir=args.scratch) as scratch:
            path = store = Path(scratch, "aug-tmpd.h5")
            save_store(store, blocks * (repeats if layout == "store" else 1) + validation)
            if layout == "published":
                write_published(store, path := Path(scratch, "aug-tmpd"), repeats, args.dtype)
            with multiprocessing.get_context("spawn").Pool(1) as fresh:
                print(f"{layout}: {fresh.apply(read, (path, args.batches))}", flush=True)
            if args.train and layout == "store":
                with multiprocessing.get_context("spawn").Pool(1) as fresh:
                    print(f"{layout}: {fresh.apply(train, (path, args.train))}", flush=True)


if __name__ == "__main__":
    main()
