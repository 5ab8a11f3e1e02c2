"""The recipes of `daastar data build`, apart from `tracks`."""

from argparse import Namespace as Args
from collections.abc import Callable, Iterator
from typing import Any

from daastar.cli import Parser
from daastar.cli.data.arguments import add_command, add_shares, any_path, at_least, existing_path
from daastar.data import SPLITS, Split
from daastar.data.build import benchmarks, drone, mazes, own, slices, terrain
from daastar.data.build.output import save_npz_folder, save_store
from daastar.data.formats.store import Block
from daastar.errors import InputError
from daastar.world import BETAS, check_beta, load_world

SCALES = {
    "layer_height": "of the source's layers (default: 1)",
    "cell_size": "of the source's cells (default: its own, or 1)",
    "height_scale": "in one unit of a raster's values",
    "base": "the altitude of the source's layer 0 (default: its lowest value)",
}


def add_recipes(recipes: Any) -> None:
    """Give each recipe a subcommand. Its arguments then hold `build`, which writes the dataset."""

    def recipe(
        name: str, job: str, blocks: Callable[[Args], Iterator[Block]] | None, source: str = ""
    ) -> Parser:
        build = (lambda a: save_store(a.out, blocks(a))) if blocks else _build_terrain
        command = add_command(recipes, name, job, build=build)
        if source:
            command.add_argument("--source", type=existing_path, required=True, help=source)
        command.add_argument("--out", type=any_path, required=True, metavar="FILE.h5" if blocks else "FOLDER")
        return command

    command = recipe("mazes", "generated binary maps", lambda a: mazes.mazes(_counts(a), a.size, a.seed))
    command.add_argument("--size", type=int, default=32, help="cells along a side (default: %(default)s)")
    _add_counts(command, "maps", 2000, 100, 100)

    tiles, streets = "the folder of MPD files", "the folder of Moving AI street maps"
    command = recipe(
        "tmpd", "2 x 2 tilings of MPD", lambda a: benchmarks.tmpd(a.source, _counts(a), a.seed), tiles
    )
    _add_counts(command, "maps", 3200, 400, 400)
    command = recipe(
        "csm", "crops of city maps", lambda a: benchmarks.csm(a.source, _counts(a), a.seed), streets
    )
    _add_counts(command, "maps", 3200, 400, 400)
    job = "tilings of MPD with path probability maps"
    command = recipe("aug-tmpd", job, lambda a: benchmarks.aug_tmpd(a.source, _counts(a), a.seed), tiles)
    _add_counts(command, "tasks", 8000, 400, 1000)

    command = recipe("terrain", "generated game maps, in the layout of Warcraft and Pokémon", None)
    command.add_argument("--size", choices=terrain.GAMES, required=True)
    _add_counts(command, "maps", None, None, None)

    _add_slices(
        recipe("slices", "3DSIC slices of cities, with ground tracks of least-energy routes", _slices)
    )

    job, source = "crops of the Stanford Drone Dataset", "the raw layout, as a folder or zip"
    command = recipe("sdd", job, lambda a: drone.sdd(a.source, a.tracks), source)
    command.add_argument(
        "--tracks", type=existing_path, help="an .npz or CSV of tracks, to use for the annotations"
    )

    command = recipe(
        "maps",
        "your map images, labelled by shortest paths",
        lambda a: own.maps(a.source, _shares(a), a.goals, a.neighbors, a.corner_cutting),
        "a folder of .map files, or of pictures whose light floor is free",
    )
    command.add_argument(
        "--goals", type=at_least(1), default=4, help="goals on each map (default: %(default)s)"
    )
    _add_moves(command)
    add_shares(command, "maps")

    command = recipe(
        "paths",
        "your images with demonstrated paths",
        lambda a: own.demonstrations(
            a.source, a.images or a.source.parent, _shares(a), a.cell, a.walls, a.neighbors, a.corner_cutting
        ),
        "a CSV of waypoints, with the columns image, path, x and y",
    )
    command.add_argument("--images", type=existing_path, metavar="FOLDER", help="default: the table's folder")
    command.add_argument(
        "--cell", type=at_least(1), default=1, help="pixels along a cell (default: %(default)s)"
    )
    command.add_argument(
        "--walls", action="store_true", help="the images are maps: their light floor alone is free"
    )
    _add_moves(command)
    add_shares(command, "images, or of the paths on a single one")


def _build_terrain(args: Args) -> None:
    save_npz_folder(args.out, terrain.terrain(terrain.GAMES[args.size], _counts(args), args.seed))


def _add_slices(command: Parser) -> None:
    command.add_argument(
        "--source",
        type=existing_path,
        metavar="WORLD",
        help="a GeoTIFF, .asc or PNG of heights, a LAS or LAZ cloud, GeoJSON, YAML boxes, a .3dmap, or a "
        ".npy occupancy in which 1 is blocked (default: generated cities)",
    )
    command.add_argument(
        "--terrain", type=existing_path, metavar="FILE", help="the bare earth under a surface model"
    )
    command.add_argument(
        "--window", type=int, nargs=4, metavar=("ROW", "COL", "HEIGHT", "WIDTH"), help="a part of the source"
    )
    command.add_argument("--layers", type=at_least(1), help="default: 50, or enough for the source")
    for option, meaning in SCALES.items():
        command.add_argument(f"--{option.replace('_', '-')}", type=float, metavar="METRES", help=meaning)
    command.add_argument(
        "--size", type=int, nargs="+", metavar="CELLS", help=f"along a slice's side (default: {slices.SIZE})"
    )
    command.add_argument(
        "--altitudes",
        type=int,
        nargs=2,
        metavar=("LOW", "HIGH"),
        help="default: the lower 70%% of the layers",
    )
    command.add_argument("--beta", nargs="+", default=["l5"], help="a preset, or weights (default: l5)")
    command.add_argument(
        "--routes", type=at_least(1), default=slices.ROUTES, help="on each slice (default: %(default)s)"
    )
    _add_counts(command, "slices", 4000, 100, 200)


def _slices(args: Args) -> Iterator[Block]:
    words: Any = " ".join(args.beta).replace(",", " ").split()
    beta = check_beta(BETAS.get(" ".join(words), words))
    slicing = slices.Slicing(tuple(args.size or ()), args.altitudes, beta, args.routes, args.seed)
    frame = {option: getattr(args, option) for option in ("window", "terrain", *SCALES)}
    if args.source:
        world = load_world(args.source, layers=args.layers, **frame)
        return slices.of_world(world, args.source.stem, _counts(args), slicing)
    if given := [option for option, value in frame.items() if value is not None]:
        raise InputError(f"--{given[0].replace('_', '-')} describes a --source, and there is none")
    return slices.of_cities(_counts(args), slicing, args.layers)


def _add_counts(command: Parser, what: str, *defaults: int | None) -> None:
    for split, default in zip(SPLITS, defaults, strict=True):
        shown = default or "as published"
        command.add_argument(
            f"--{split}", type=at_least(0), default=default, metavar="N", help=f"{what} (default: {shown})"
        )
    command.add_argument("--seed", type=at_least(0), default=0)


def _add_moves(command: Parser) -> None:
    command.add_argument("--neighbors", type=int, choices=(4, 8), default=8)
    command.add_argument("--corner-cutting", action="store_true", help="let a diagonal move graze a wall")


def _counts(args: Args) -> dict[Split, int]:
    given = {split: getattr(args, split) for split in SPLITS}
    counts = {split: terrain.GAMES[args.size].counts[split] if n is None else n for split, n in given.items()}
    if not any(counts.values()):
        raise InputError("--train, --val and --test are all 0, which leaves nothing to build")
    return counts


def _shares(args: Args) -> own.Shares:
    return own.Shares(args.val, args.test, args.seed)
