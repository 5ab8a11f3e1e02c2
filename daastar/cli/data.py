"""`daastar data`: download, build or inspect a dataset."""

import argparse
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import DownloadColumn, Progress, TaskID
from rich.table import Table
from rich.text import Text

from daastar.cli import DONE, Parser
from daastar.data import SPLITS, ProblemSet, Split, download, folds, open_split
from daastar.data.build import benchmarks, drone, mazes, own, slices, terrain
from daastar.data.build.output import refuse_existing, save_npz_folder, save_store
from daastar.data.formats.store import Block
from daastar.data.sets import MissingSplit
from daastar.data.sources import identify
from daastar.data.tracks import Cropping
from daastar.errors import InputError
from daastar.viz.sheet import write_sheet
from daastar.world import BETAS, check_beta, load_world

Args = argparse.Namespace

SCALES = {
    "layer_height": "of the source's layers (default: 1)",
    "cell_size": "of the source's cells (default: its own, or 1)",
    "height_scale": "in one unit of a raster's values",
}


def main(argv: list[str]) -> int:
    parser = Parser(prog="daastar data", description="Download, build or inspect a dataset.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    command = _command(
        commands, "download", "fetch a published dataset, or say where to get it", run=_download
    )
    command.add_argument("name", choices=[*download.DIRECT, *download.BY_HAND])
    command.add_argument("--out", type=_path, metavar="FOLDER", help="default: datasets/NAME")
    command.add_argument(
        "--mirror", default=download.HOME, metavar="URL", help="another copy of the data folder"
    )

    _add_recipes(_command(commands, "build", "make a dataset", run=_build))

    command = _command(commands, "info", "show what a dataset holds", run=_info)
    command.add_argument("path", type=_path, metavar="FILE_OR_FOLDER")
    command.add_argument("--holdout", metavar="SCENE", help="show the fold that tests on this scene")
    command.add_argument("--sheet", type=_path, metavar="FILE.png", help="write a contact sheet")

    args = parser.parse_args(argv or ["--help"])
    args.run(args)
    return DONE


def _add_recipes(parser: Parser) -> None:
    recipes = parser.add_subparsers(required=True, metavar="RECIPE")

    def recipe(
        name: str, job: str, blocks: Callable[[Args], Iterator[Block]] | None, source: str = ""
    ) -> Parser:
        command = _command(recipes, name, job, blocks=blocks)
        if source:
            command.add_argument("--source", type=_existing, required=True, help=source)
        command.add_argument("--out", type=_path, required=True, metavar="FILE.h5" if blocks else "FOLDER")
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
        "--tracks", type=_existing, help="an .npz or CSV of tracks, to use for the annotations"
    )

    command = recipe(
        "maps",
        "your map images, labelled by shortest paths",
        lambda a: own.maps(a.source, _shares(a), a.goals, a.neighbors, a.corner_cutting),
        "a folder of images, in which light is free, or of .map files",
    )
    command.add_argument(
        "--goals", type=_at_least(1), default=4, help="goals on each map (default: %(default)s)"
    )
    _add_moves(command)
    _add_shares(command, "maps")

    command = recipe(
        "paths",
        "your images with demonstrated paths",
        lambda a: own.demonstrations(
            a.source, a.images or a.source.parent, _shares(a), a.cell, a.walls, a.neighbors, a.corner_cutting
        ),
        "a CSV of waypoints, with the columns image, path, x and y",
    )
    command.add_argument("--images", type=_existing, metavar="FOLDER", help="default: the table's folder")
    command.add_argument(
        "--cell", type=_at_least(1), default=1, help="pixels along a cell (default: %(default)s)"
    )
    command.add_argument(
        "--walls", action="store_true", help="the images are maps whose dark pixels are blocked"
    )
    _add_moves(command)
    _add_shares(command, "images")

    command = recipe(
        "tracks",
        "your tracks on one large image, a crop for each",
        lambda a: own.tracks(a.source, a.image, _shares(a), Cropping(a.size, a.margin, a.min_extent)),
        "a CSV with the columns track, x and y",
    )
    command.add_argument("--image", type=_existing, required=True, help="the image that the tracks lie on")
    for option, default, meaning in (
        ("--size", Cropping.size, "cells along a crop's side"),
        ("--margin", Cropping.margin, "pixels around a track"),
        ("--min-extent", Cropping.min_extent, "pixels that a track must span"),
    ):
        command.add_argument(
            option, type=_at_least(0), default=default, help=f"{meaning} (default: {default})"
        )
    _add_shares(command, "tracks")


def _add_slices(command: Parser) -> None:
    command.add_argument(
        "--source",
        type=_existing,
        metavar="WORLD",
        help="a GeoTIFF or PNG of heights, GeoJSON, YAML boxes, a .3dmap, or a .npy occupancy in which 1 is "
        "blocked (default: generated cities)",
    )
    command.add_argument(
        "--window", type=int, nargs=4, metavar=("ROW", "COL", "HEIGHT", "WIDTH"), help="a part of the source"
    )
    command.add_argument("--layers", type=_at_least(1), help="default: 50, or enough for the source")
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
        "--routes", type=_at_least(1), default=slices.ROUTES, help="on each slice (default: %(default)s)"
    )
    _add_counts(command, "slices", 4000, 100, 200)


def _slices(args: Args) -> Iterator[Block]:
    words: Any = " ".join(args.beta).replace(",", " ").split()
    beta = check_beta(BETAS.get(" ".join(words), words))
    slicing = slices.Slicing(tuple(args.size or ()), args.altitudes, beta, args.routes, args.seed)
    frame = {option: getattr(args, option) for option in ("window", *SCALES)}
    if args.source:
        world = load_world(args.source, layers=args.layers, **frame)
        return slices.of_world(world, args.source.stem, _counts(args), slicing)
    if given := [option for option, value in frame.items() if value is not None]:
        raise InputError(f"--{given[0].replace('_', '-')} describes a --source, and there is none")
    return slices.of_cities(_counts(args), slicing, args.layers)


def _command(commands: Any, name: str, job: str, **defaults: Any) -> Parser:
    command = commands.add_parser(name, help=job, description=job)
    command.set_defaults(**defaults)
    return command


def _add_counts(command: Parser, what: str, *defaults: int | None) -> None:
    for split, default in zip(SPLITS, defaults, strict=True):
        shown = default or "as published"
        command.add_argument(
            f"--{split}", type=_at_least(0), default=default, metavar="N", help=f"{what} (default: {shown})"
        )
    command.add_argument("--seed", type=_at_least(0), default=0)


def _add_shares(command: Parser, what: str) -> None:
    for split, default in (("val", own.Shares.val), ("test", own.Shares.test)):
        command.add_argument(
            f"--{split}",
            type=float,
            default=default,
            metavar="SHARE",
            help=f"of the {what} (default: {default})",
        )
    command.add_argument("--seed", type=_at_least(0), default=0)


def _add_moves(command: Parser) -> None:
    command.add_argument("--neighbors", type=int, choices=(4, 8), default=8)
    command.add_argument("--corner-cutting", action="store_true", help="let a diagonal move graze a wall")


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _existing(text: str) -> Path:
    if not _path(text).exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return _path(text)


def _at_least(least: int) -> Callable[[str], int]:
    def count(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"must be {least} or more, not {text}")
        return int(text)

    return count


def _counts(args: Args) -> dict[Split, int]:
    given = {split: getattr(args, split) for split in SPLITS}
    counts = {split: terrain.GAMES[args.size].counts[split] if n is None else n for split, n in given.items()}
    if not any(counts.values()):
        raise InputError("--train, --val and --test are all 0, which leaves nothing to build")
    return counts


def _shares(args: Args) -> own.Shares:
    return own.Shares(args.val, args.test, args.seed)


def _download(args: Args) -> None:
    folder = args.out or Path("datasets", args.name)
    bars: dict[str, TaskID] = {}
    with Progress(*Progress.get_default_columns(), DownloadColumn(), transient=True) as progress:

        def report(name: str, done: int, total: int | None) -> None:
            if name not in bars:
                bars[name] = progress.add_task(name)
            progress.update(bars[name], completed=done, total=total)

        files = list(download.download(args.name, folder, args.mirror, report))
    print(f"{folder} holds {args.name}: {len(files)} checked, of which {len(bars)} fetched now")


def _build(args: Args) -> None:
    with Console(stderr=True).status(Text(f"building {args.out}")):
        if args.blocks:
            save_store(args.out, args.blocks(args))
        else:
            save_npz_folder(args.out, terrain.terrain(terrain.GAMES[args.size], _counts(args), args.seed))
    print(f"wrote {args.out}")
    _print_contents(args.out, None)


def _info(args: Args) -> None:
    if args.sheet:
        refuse_existing(args.sheet)
    sets = _print_contents(args.path, args.holdout)
    if args.sheet:
        write_sheet(sets, args.sheet)
        print(f"wrote {args.sheet}")


def _print_contents(path: Path, holdout: str | None) -> list[ProblemSet]:
    """Print a table of the splits, and return the sets of the last one."""
    splits: dict[Split, list[ProblemSet]] = {}
    for split in SPLITS:
        with suppress(MissingSplit):
            splits[split] = open_split(path, split, holdout=holdout)
    if not splits:
        raise InputError(f"{path} holds no problems")
    sizes = {(one.family, one.layout, split): len(one) for split, sets in splits.items() for one in sets}
    table = Table("family", "image", "grid", "moves", *SPLITS, box=None)
    for family, layout in dict.fromkeys(key[:2] for key in sizes):
        channels, height, width = layout.image_shape
        table.add_row(
            Text(family),
            f"{height}x{width} {'mask' if channels == 1 else 'RGB'}",
            "x".join(map(str, layout.grid_shape)),
            f"{layout.neighbors}{', corners cut' if layout.corner_cutting else ''}",
            *(f"{sizes.get((family, layout, split), 0):,}" for split in SPLITS),
        )
    print("format:", "; ".join(dict.fromkeys(kind.name for _, kind in identify(path))))
    if scenes := folds(path):
        print("scenes:", ", ".join(scenes))
    Console().print(table)
    return list(splits.values())[-1]
