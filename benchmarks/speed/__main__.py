"""Time every feature through every interface, each beside a peer or a stated baseline.

    python -m benchmarks.speed [PART ...] [--peer PATH/TO/neural-astar/src] [--p2t PATH/TO/P2T] [--seed N]

It needs the `bench` extra, DAASTAR_SHARED and Linux. The seed draws the maps and the queries.
"""

import argparse
import multiprocessing
import os
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.timing import HEADER, Row

PARTS = "startup", "search", "soft", "scaling", "exact", "learned", "data", "training", "worlds", "flying"
WANTED_RATIO = 2


def run_part(name: str) -> list[Row]:
    part, rows = import_module(f"benchmarks.speed.{name}"), []
    print(f"\n## {name}\n\n{getattr(part, 'HEADER', HEADER)}", flush=True)
    warnings.simplefilter("ignore")
    with TemporaryDirectory() as scratch, redirect_stdout(None):  # Some peers print as they work.
        for row in part.rows(Path(scratch)):
            print(row, file=sys.__stdout__, flush=True)
            rows.append(row)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"from {', '.join(PARTS)} (default: all)")
    parser.add_argument("--peer", type=Path, help="the src folder of omron-sinicx/neural-astar")
    parser.add_argument("--p2t", type=Path, help="a checkout of nachiket92/P2T")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"no part is named {unknown.pop()}")
    # The environment carries these to the parts, and to the programs that they start.
    os.environ |= {
        "BENCHMARK_SEED": str(args.seed),
        "BENCHMARK_PEER": str(args.peer.resolve() if args.peer else ""),
        "BENCHMARK_P2T": str(args.p2t.resolve() if args.p2t else ""),
    }
    rows = []
    for name in (
        args.parts or PARTS
    ):  # Each in a process of its own, which no earlier part has filled or tuned.
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as fresh:
            rows += fresh.submit(run_part, name).result()
    compared = sorted((row for row in rows if isinstance(row, Row) and row.peers), key=lambda row: row.ratio)
    gaps = [row for row in compared if round(row.ratio, 1) < WANTED_RATIO]
    print(f"\n## Under {WANTED_RATIO}x: {len(gaps)} of {len(compared)}\n\n{HEADER}", *gaps, sep="\n")


if __name__ == "__main__":
    main()
