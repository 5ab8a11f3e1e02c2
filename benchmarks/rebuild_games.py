"""Rebuild Warcraft or Pokémon from the games' own tiles and maps, in the layout of Vlastelica et al. 2020.

These are not the published arrays: the tiles' costs are assigned from the published values. A problem is a
random square crop of one of its split's maps, crossed from the top left to the bottom right by the cheapest
path. Needs DAASTAR_SHARED.

    python benchmarks/rebuild_games.py warcraft --out datasets/warcraft
    python benchmarks/rebuild_games.py warcraft --side 30 --splits test --out datasets/warcraft-30
"""

import argparse
import os
from pathlib import Path

import numpy as np

from daastar.data.labels import shortest_paths
from daastar.search.paths import path_masks

SPLITS = "train", "val", "test"
GAMES = {"warcraft": (12, (10_000, 1_000, 1_000)), "pokemon": (20, (3_000, 500, 500))}  # side, and crops
MOST_OF_ONE_COST = 0.6  # of a crop's cells


def crops(maps: list[np.ndarray], costs: np.ndarray, side: int, count: int, rng) -> np.ndarray:
    """(count, side, side) tile numbers."""
    maps, kept = [tiles for tiles in maps if min(tiles.shape) >= side], []
    while len(kept) < count:
        tiles = maps[rng.integers(len(maps))]
        row, col = rng.integers(np.subtract(tiles.shape, side - 1))
        crop = tiles[row : row + side, col : col + side]
        if np.unique(costs[crop], return_counts=True)[1].max() <= MOST_OF_ONE_COST * crop.size:
            kept.append(crop)
    return np.array(kept)


def write_split(game: dict, split: str, side: int, count: int, out: Path) -> None:
    maps = [tiles for name, tiles in game.items() if name.startswith(split)]
    tiles = crops(maps, game["costs"], side, count, np.random.default_rng([SPLITS.index(split), side]))
    costs, start = game["costs"][tiles], np.zeros((count, 2), int)
    paths, _ = shortest_paths(costs, start, start + side - 1, unit_steps=True)
    pixels = side * game["tiles"].shape[1]
    np.save(out / f"{split}_maps.npy", game["tiles"][tiles].swapaxes(2, 3).reshape(count, pixels, pixels, 3))
    np.save(out / f"{split}_vertex_weights.npy", costs)
    np.save(out / f"{split}_shortest_paths.npy", path_masks(paths, (side, side)).astype(np.uint8))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("game", choices=GAMES)
    parser.add_argument("--out", type=Path, required=True, metavar="NEW_FOLDER")
    parser.add_argument("--side", type=int, help="cells along a crop's side")
    parser.add_argument("--splits", nargs="+", choices=SPLITS, default=SPLITS)
    args = parser.parse_args()
    game = dict(np.load(Path(os.environ["DAASTAR_SHARED"], f"data/games/{args.game}.npz")))
    side, counts = GAMES[args.game]
    args.out.mkdir(parents=True)
    for split in args.splits:
        write_split(game, split, args.side or side, counts[SPLITS.index(split)], args.out)


if __name__ == "__main__":
    main()
