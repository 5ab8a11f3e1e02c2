"""`daastar data build tracks`: a site from its layers and the tracks across it."""

import argparse
from typing import Any

from daastar.cli.data.arguments import add_command, add_shares, any_path, existing_path
from daastar.data.build.output import check_store_name
from daastar.errors import InputError

CROP_OPTIONS = "--size", "--margin", "--min-extent"


def add_recipe(recipes: Any) -> None:
    command = add_command(
        recipes, "tracks", "your site: its picture or layers, and the tracks across it", build=_build
    )
    add = command.add_argument
    files: dict[str, Any] = {"type": existing_path, "nargs": "+", "action": "extend", "metavar": "FILE"}
    add("--source", **files, required=True, help="tracks as CSV, GPX or GeoJSON lines, or folders of them")
    add("--out", type=any_path, required=True, metavar="FILE.h5")
    add(
        "--image",
        **files,
        help="pictures, GeoTIFFs or .npy arrays; the site is the ground that the first shows",
    )
    add("--classes", **files, help="layers whose values or colours are categories, such as land use")
    add("--keep-out", **files, help="zones that no route may touch: GeoJSON polygons, or masks")
    add(
        "--cell",
        type=float,
        metavar="SIDE",
        help="of a cell, in pixels, or in metres on a georeferenced site (default: 1/64 of its length)",
    )
    add(
        "--crs",
        help="of tracks that do not name theirs, such as EPSG:4326, or `pixels` (default: the map's own)",
    )
    add(
        "--columns",
        type=_column,
        nargs="+",
        action="extend",
        default=[],
        metavar="ROLE=NAME",
        help="a CSV's own names for track, time, and x and y or lon and lat",
    )
    pace = "in seconds or the table's unit (default: by each track's pace)"
    add("--gap", type=float, metavar="TIME", help=f"cut where no point comes for this long, {pace}")
    add("--stop", type=float, metavar="TIME", help="cut where a track rests for this long, likewise")
    add(
        "--split-by",
        choices=("track", "trip"),
        default="track",
        help="what stays within one split (default: track)",
    )
    add_shares(command, "tracks")
    add(*CROP_OPTIONS, dest="crop", nargs="*", help=argparse.SUPPRESS)


def _column(text: str) -> tuple[str, str]:
    role, _, name = text.partition("=")
    if not name:
        raise argparse.ArgumentTypeError(f"write a column as ROLE=NAME, such as track=id, not as {text}")
    return role, name


def _build(args: argparse.Namespace) -> None:
    from daastar.sites import build_site  # The other commands must not wait for it.

    if args.crop is not None:
        raise InputError(
            f"a site is one whole map, with no {', '.join(CROP_OPTIONS)}; set its scale with --cell"
        )
    check_store_name(args.out)
    names = "classes", "keep_out", "cell", "crs", "gap", "stop", "split_by", "val", "test", "seed"
    options = {name: getattr(args, name) for name in names}
    build_site(args.image, args.source, columns=dict(args.columns), **options).save(args.out)
