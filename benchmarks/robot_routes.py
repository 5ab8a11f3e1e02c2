"""Smoothed routes of a robot in Nav2's warehouse, with and without a margin and turn costs.

    python benchmarks/robot_routes.py [--queries 200] [--seed 0]

It needs DAASTAR_SHARED and SciPy. Clearance is measured here, from the two images, and not by the package.
Times are CPU time. The exit status is 1 if a route comes within the radius of a wall or a keep-out zone.
"""

import argparse
import os
import time
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.spatial import KDTree

from daastar import PreparedMap, load_map
from daastar.maps import load_keep_out
from daastar.search.regions import largest_region

ROS = Path(os.environ["DAASTAR_SHARED"], "data/ros")
RADIUS, MARGIN, TURN_COST = 0.3, 0.5, 0.3  # metres; the last is for each radian
SETTINGS = {
    "neither": (0, 0),
    "margin": (MARGIN, 0),
    "turn costs": (0, TURN_COST),
    "both": (MARGIN, TURN_COST),
}
CORNER = np.radians(20)  # from one point of a curve to the next
HEADER = (
    "| With | Length, m | Turning, rad | Smoothed: length | turning | mean clearance, m | least | breaches "
    "| routes with a corner | Search, ms | slowest | Smoothing, ms |\n|---" + "|--:" * 11 + "|"
)


class Obstacles:
    """The walls, the unknown cells, the keep-out zones and the map's edge, as squares."""

    def __init__(self) -> None:
        walls, zones = (
            np.array(Image.open(ROS / f"warehouse{name}.png").convert("L")) for name in ("", "_keepout")
        )
        self.blocked = np.pad((walls < 250) | (zones == 0), 1, constant_values=True)
        self.outline = np.argwhere(self.blocked & ndimage.binary_dilation(~self.blocked)) - 1
        self.tree = KDTree(self.outline)

    def clearances(self, points: np.ndarray) -> np.ndarray:
        squares = self.outline[self.tree.query(points, 4)[1]]
        gaps = np.linalg.norm((abs(points[:, None] - squares) - 0.5).clip(min=0), axis=2).min(axis=1)
        return gaps * ~self.blocked[*(points.round().astype(int) + 1).T]


def steps_and_turns(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    legs = np.diff(points, axis=0)
    return np.hypot(*legs.T), abs(np.diff(np.unwrap(np.arctan2(*legs.T))))


def measure(prepared: PreparedMap, query: np.ndarray, turn_cost: float, obstacles: Obstacles) -> list[float]:
    began = time.process_time()
    plan = prepared.find_path(*query, turn_cost=turn_cost)
    searched = time.process_time()
    curve = prepared.smooth(plan)
    seconds = searched - began, time.process_time() - searched
    (moves, grid_turns), (steps, turns) = steps_and_turns(plan.cells), steps_and_turns(curve)
    gaps = obstacles.clearances(curve)
    lengths = moves.sum(), steps.sum(), np.average(gaps[1:], weights=steps), gaps.min()
    return [*lengths, grid_turns.sum(), turns.sum(), turns.max(initial=0), *seconds]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--queries", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    source, obstacles = load_map(ROS / "warehouse.yaml"), Obstacles()
    cell = source.resolution
    limits = {"radius": RADIUS / cell, "keep_out": load_keep_out(source, ROS / "warehouse_keepout.yaml")}
    places = np.argwhere(largest_region(PreparedMap(source.grid, **limits).free))
    queries = np.random.default_rng(args.seed).choice(places, (args.queries, 2), replace=False)

    print(HEADER)
    breaches = 0
    for name, (margin, turn_cost) in SETTINGS.items():
        prepared = PreparedMap(source.grid, margin=margin / cell, **limits)
        # The first is run twice: it loads the kernels and indexes the map.
        rows = np.array(
            [measure(prepared, query, turn_cost / cell, obstacles) for query in [queries[0], *queries]]
        )
        length, smoothed, mean_gap, least_gap = cell * rows[1:, :4].T
        grid_turning, turning, sharpest, search, smoothing = rows[1:, 4:].T
        breaches += (breached := (least_gap < RADIUS - 1e-6).sum())
        print(
            f"| {name} | {length.mean():.2f} | {grid_turning.mean():.2f} | {smoothed.mean():.2f} "
            f"| {turning.mean():.2f} | {mean_gap.mean():.2f} | {least_gap.min():.3f} | {breached} "
            f"| {(sharpest > CORNER).sum()} | {1000 * search.mean():.1f} | {1000 * search.max():.0f} "
            f"| {1000 * smoothing.mean():.1f} |"
        )
    raise SystemExit(breaches > 0)


if __name__ == "__main__":
    main()
