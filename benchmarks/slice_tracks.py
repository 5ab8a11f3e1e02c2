"""Fly a planner's ground tracks over 3DSIC slices, beside those of exact planners. Needs DAASTAR_SHARED.

python benchmarks/slice_tracks.py --planner slices
"""

import argparse
import os
import time
from functools import partial
from pathlib import Path

import numpy as np

import daastar
from daastar.data.walks import trace
from daastar.world import city, energy, load_world, slice_image

BILBAO = Path(os.environ["DAASTAR_SHARED"], "data/city/bilbao_buildings.tif")
WALL_COST = 20  # of the hand-set cost map; the best of 5, 10, 20, 40, 80 and 160 on other generated cities


def flights(draw_world, count: int, rng):
    """(occupancy, start, goal, least energy), with both ends on one layer and half a side apart."""
    while count:
        occupancy, z = draw_world(), rng.integers(5, 31)
        if 0.1 <= occupancy[z].mean() <= 0.9:
            free = np.argwhere(~occupancy[z])
            start, goal = ((z, *cell) for cell in free[rng.integers(len(free), size=2)])
            least = energy.route(occupancy, start, goal).cost
            if np.abs(np.subtract(start, goal)).sum() >= occupancy.shape[1] / 2 and least < np.inf:
                count -= 1
                yield occupancy, start, goal, least


def energy_over(track, occupancy, z) -> float:
    """The least energy of a flight that keeps over a ground track; inf if there is none."""
    if not len(track):
        return np.inf
    return energy.route(occupancy[:, None, *track.T], (z, 0, 0), (z, 0, len(track) - 1)).cost


def hand_set(image, start, goal, wall_cost=WALL_COST):
    return daastar.find_path(1 + wall_cost * (1 - image[..., 2] / 255) ** 2, start, goal, 4).cells


def fly_tracks(name: str, count: int, seed: int, generated_only: bool) -> None:
    planner, bilbao = daastar.Planner.load(name), load_world(BILBAO, layers=50).occupancy
    methods = {
        "straight line": lambda image, *ends: trace(np.array(ends), 4),
        "exact, on the current layer": lambda image, *ends: (
            daastar.find_path(image[..., 1] > 0, *ends, 4).cells
        ),
        "exact, on hand-set costs": hand_set,
        "learned": lambda image, *ends: planner.plan(image, *ends).cells,
    }

    def generated(side, rng):
        return city((50, side, side), rng).occupancy

    def real(side, rng):
        row, col = rng.integers(bilbao.shape[1] - side + 1, size=2)
        return np.ascontiguousarray(bilbao[:, row : row + side, col : col + side])

    print("| Slices | Track | Can be flown | Least energy | Within 10% | Mean excess | ms |")
    places = [
        ("generated", generated, 100),
        ("Bilbao", real, 100),
        ("Bilbao", real, 48),
        ("Bilbao", real, 200),
    ]
    for place, draw, side in places[: 1 if generated_only else None]:
        rng, excess, seconds = np.random.default_rng([seed, side]), [], []
        for occupancy, start, goal, least in flights(partial(draw, side, rng), count, rng):
            image = slice_image(occupancy, start[0])
            for plan in methods.values():
                began = time.process_time()
                track = plan(image, start[1:], goal[1:])
                seconds.append(time.process_time() - began)
                excess.append(energy_over(track, occupancy, start[0]) / least - 1)
        by_method = (np.reshape(values, (count, -1)).T for values in (excess, seconds))
        for method, over, taken in zip(methods, *by_method, strict=True):
            shares = (
                (over < np.inf).mean(),
                (over == 0).mean(),
                (over <= 0.1).mean(),
                over[over < np.inf].mean(),
            )
            cells = " | ".join(f"{100 * share:.1f}" for share in shares)
            print(f"| {place}, {side}² | {method} | {cells} | {np.median(taken) * 1e3:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--planner", default="slices", metavar="NAME_OR_FILE")
    parser.add_argument("--flights", type=int, default=500, help="for each row")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--generated-only", action="store_true", help="leave out Bilbao, as when tuning")
    args = parser.parse_args()
    fly_tracks(args.planner, args.flights, args.seed, args.generated_only)


if __name__ == "__main__":
    main()
