"""The Stanford Drone Dataset's whole routes, each on its video's whole image. Needs DAASTAR_SHARED.

`build` writes a store that is split by video, as every SDD set is. `score` gives the gap between planned and
walked routes in pixels, beside a straight line's.

    python benchmarks/sdd_routes.py build --out datasets/sdd-routes.h5
    python benchmarks/sdd_routes.py score runs/sdd/model.safetensors
    python benchmarks/sdd_routes.py score --folds runs/tables/sdd-routes-inter
"""

import argparse
import csv
import os
import zipfile
from collections import defaultdict
from functools import cache
from pathlib import Path

import cv2
import numpy as np

import daastar
from daastar.data import SPLITS, Layout
from daastar.data.build.output import save_store
from daastar.data.formats.store import BY_VIDEO, Block
from daastar.data.paths import cells_along
from daastar.data.scenes import videos_in_split
from daastar.data.walks import unpad
from daastar.metrics import route_gap
from daastar.search.paths import pad_paths

CELL, STRIDE = 24, 4  # pixels along a cell's side, in the video and as the network sees it
SPACING = 4  # pixels between the points of a resampled route


@cache
def videos() -> dict[tuple[str, int], tuple[np.ndarray, list[np.ndarray]]]:
    """For each (scene, number): its shrunken image, and its routes as (row, col) in cells."""
    folder, points = Path(os.environ["DAASTAR_SHARED"], "data/sdd"), defaultdict(lambda: defaultdict(list))
    with (folder / "whole_routes.csv").open() as table:
        for row in csv.DictReader(table):
            points[row["scene"], int(row["video"])][row["track"]].append((float(row["y"]), float(row["x"])))
    found = {}
    with zipfile.ZipFile(folder / "annotations.zip") as archive:
        for (scene, number), tracks in sorted(points.items()):
            jpeg = np.frombuffer(archive.read(f"{scene}/video{number}/reference.jpg"), np.uint8)
            image = cv2.imdecode(jpeg, cv2.IMREAD_COLOR)[..., ::-1]
            image = np.pad(image, [(0, -side % CELL) for side in image.shape[:2]] + [(0, 0)], "edge")
            grid = np.array(image.shape[:2]) // CELL
            routes = [np.clip(np.array(track) / CELL - 0.5, -0.49, grid - 0.51) for track in tracks.values()]
            found[scene, number] = (
                cv2.resize(image, grid[::-1] * STRIDE, interpolation=cv2.INTER_AREA),
                routes,
            )
    return found


def build(out: Path) -> None:
    scenes, blocks = tuple(sorted({scene for scene, _ in videos()})), []
    for (scene, number), (image, routes) in videos().items():
        planes, paths = image.transpose(2, 0, 1), [cells_along(route, 8) for route in routes]
        layout = Layout(planes.shape, (image.shape[0] // STRIDE, image.shape[1] // STRIDE))
        columns = {"image": planes[None], "tasks": np.array([len(paths)]), **unpad(pad_paths(paths))}
        columns |= {"scene": np.array([scenes.index(scene)]), "video": np.array([number])}
        blocks.append(Block(BY_VIDEO, "sdd-routes", layout, columns, scenes))
    save_store(out, blocks)


def gaps(file: Path, split: str, holdout: str | None) -> np.ndarray:
    """(routes, 2): the planner's gap and a straight line's, in pixels."""
    planner, found = daastar.Planner.load(file), []
    chosen = videos_in_split(list(videos()), split, holdout)
    for (image, routes), taken in zip(videos().values(), chosen, strict=True):
        field = planner.cost_field(image) if taken else None
        for route in routes if field else ():
            planned = field.route(route[0], route[-1]), route[[0, -1]]
            found.append([CELL * route_gap(one, route, SPACING / CELL) for one in planned])
    return np.array(found)


def score(runs: list[tuple[str, Path, str | None]], split: str, pooled: bool) -> None:
    print("| Run | Routes | Gap, px | Straight line, px | Ratio |")
    results = {name: gaps(file, split, holdout) for name, file, holdout in runs}
    if pooled:
        ratios = [own.mean(axis=0)[0] / own.mean(axis=0)[1] for own in results.values()]
        results[f"all routes (the folds' mean ratio is {np.mean(ratios):.3f})"] = np.vstack(
            list(results.values())
        )
    for name, own in results.items():
        gap, straight = own.mean(axis=0)
        print(f"| {name} | {len(own)} | {gap:.1f} | {straight:.1f} | {gap / straight:.3f} |")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("build").add_argument("--out", type=Path, required=True)
    scoring = commands.add_parser("score")
    scoring.add_argument("checkpoints", type=Path, nargs="*", help="trained with no scene left out")
    scoring.add_argument("--folds", type=Path, help="the runs of a table with each scene left out")
    scoring.add_argument("--split", choices=SPLITS, default="test")
    args = parser.parse_args()
    if args.command == "build":
        build(args.out)
    elif args.folds:
        files = sorted(args.folds.glob("*/*/seed0/model.safetensors"))
        score([(file.parts[-4], file, file.parts[-4]) for file in files], args.split, pooled=True)
    else:
        score([(str(file), file, None) for file in args.checkpoints], args.split, pooled=False)


if __name__ == "__main__":
    main()
