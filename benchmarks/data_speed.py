"""Time the building, opening and batching of each dataset, and MPD's beside Neural A*'s loader.

python benchmarks/data_speed.py [--peer PATH/TO/neural-astar/src]
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from daastar.data import open_split

BATCH = 64
DATA = Path(os.environ["DAASTAR_SHARED"], "data")
RECIPES = {
    "mazes.h5": ["mazes"],
    "tmpd.h5": ["tmpd", "--source", DATA / "mpd"],
    "csm.h5": ["csm", "--source", DATA / "street"],
    "aug-tmpd.h5": ["aug-tmpd", "--source", DATA / "mpd"],
    "sdd.h5": ["sdd", "--source", DATA / "sdd/annotations.zip", "--tracks", DATA / "sdd/tracks.npz"],
    "terrain-warcraft": ["terrain", "--size", "warcraft"],
    "terrain-pokemon": ["terrain", "--size", "pokemon"],
}


def seconds(job, *args, repeats=1, **options) -> float:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        job(*args, **options)
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def batch_seconds(path: Path) -> float:
    problems, rng = open_split(path, "train")[0], np.random.default_rng(0)
    return seconds(lambda: problems.take(rng.integers(len(problems), size=BATCH), rng), repeats=51)


def compare(peer: Path, file: Path) -> None:
    sys.path.append(str(peer))
    from neural_astar.utils.data import MazeDataset, create_dataloader

    name, loader = str(file), create_dataloader(str(file), "train", BATCH, shuffle=True)
    jobs = {
        "open the training split": (
            seconds(open_split, file, "train", repeats=5),
            seconds(MazeDataset, name, "train", repeats=5),
        ),
        "a training batch": (batch_seconds(file), seconds(lambda: next(iter(loader)), repeats=11)),
        "open and read every test problem": (
            seconds(lambda: list(open_split(file, "test")[0].batches(BATCH)), repeats=5),
            seconds(lambda: list(create_dataloader(name, "test", BATCH, num_starts=15)), repeats=3),
        ),
    }
    for job, (ours, theirs) in jobs.items():
        print(f"{file.stem}, {job}: {ours * 1e3:.2f} ms against {theirs * 1e3:.1f} ms, {theirs / ours:.1f}x")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--peer", type=Path, help="the src folder of omron-sinicx/neural-astar")
    parser.add_argument("--sets", nargs="*", choices=RECIPES, default=list(RECIPES))
    args = parser.parse_args()
    with TemporaryDirectory() as scratch:
        for name in args.sets:
            out = Path(scratch, name)
            command = [sys.executable, "-m", "daastar", "data", "build", *RECIPES[name], "--out", out]
            build = seconds(subprocess.run, command, check=True, capture_output=True)
            size = sum(file.stat().st_size for file in (out.iterdir() if out.is_dir() else [out]))
            print(
                f"{name}: built in {build:.1f} s, {size / 1e6:.0f} MB, training split opened in "
                f"{seconds(open_split, out, 'train', repeats=3):.2f} s, "
                f"{batch_seconds(out) * 1e3:.2f} ms a batch"
            )
    print(
        f"MPD, all eight test splits: opened in {seconds(open_split, DATA / 'mpd', 'test', repeats=3):.2f} s"
    )
    if args.peer:
        compare(args.peer, DATA / "mpd/forest_032_moore_c8.npz")


if __name__ == "__main__":
    main()
