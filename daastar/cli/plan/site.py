"""`daastar plan` with a planner that was trained on a site."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from daastar.cli import DONE, NO_PATH
from daastar.cli.plan import options
from daastar.errors import InputError
from daastar.files import check_outputs
from daastar.viz.plan import PICTURE_FORMATS, choose_format

if TYPE_CHECKING:
    from daastar.planner.base import LearnedPlanner
    from daastar.sites.frame import SiteFrame, Unit

UNITS: dict[str, "Unit"] = {"pixels": "px", "metres": "m", "lonlat": "lonlat"}
ROUTE_OUTPUTS = "json", "csv", "geojson", "gpx", "plot"
SHARED_OPTIONS = (*UNITS, *ROUTE_OUTPUTS, "checkpoint", "keep_out")


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("a site, with a checkpoint that was trained on one").add_argument
    add("--elsewhere", action="store_true", help="plan on other ground, by the network alone")
    add("--cost-map", type=Path, metavar="FILE", help="the costs, as .tif, .npy, .png or a ROS map's .yaml")
    add("--corridor", type=Path, metavar="FILE", help="where else a walker might go, as .tif, .npy or .png")
    add("--resolution", type=float, metavar="METRES", help="in a pixel of a picture that has no georeference")


def run(args: Namespace, planner: "LearnedPlanner") -> int:
    from daastar.sites import SitePlanner, exports  # The other modes must not wait for these.

    _check_request(args)
    site = SitePlanner(
        planner, args.maps, keep_out=args.keep_out, elsewhere=args.elsewhere, resolution=args.resolution
    )
    as_ros = args.cost_map and len(exports.map_files(args.cost_map, ros=True)) > 1
    if as_ros:
        exports.ros_pixel(site)  # Without a scale, fail before anything is written.
    route = None
    if args.start:
        unit = _unit(args, site.frame)
        route = site.route(args.start, args.goal, unit)
        texts = {
            "json": exports.route_json,
            "csv": lambda route: exports.route_csv(route, unit),
            "geojson": exports.route_geojson,
            "gpx": exports.route_gpx,
        }
        found = f"{len(route.cells)} waypoints, length {route.length:,.6g} {site.frame.unit}"
        options.report(
            found if route.found else "no path: keep-out zones or no-data part the start from the goal",
            *[(file, text(route)) for name, text in texts.items() if (file := getattr(args, name))],
        )
        if args.corridor:
            exports.save_map(args.corridor, site.corridor(args.start, args.goal, unit), site.grid)
        if args.plot:
            from daastar.viz.site import draw_route  # Matplotlib is slow to import.

            draw_route(site, route, args.plot)
    if as_ros:
        exports.save_ros_map(args.cost_map, site)
    elif args.cost_map:
        exports.save_map(args.cost_map, site.cost_map(), site.grid)
    return NO_PATH if route and not route.found else DONE


def _check_request(args: Namespace) -> None:
    from daastar.sites.exports import map_files
    from daastar.sites.layers import files_behind

    outputs = [getattr(args, name) for name in ROUTE_OUTPUTS]
    costs_alone = args.cost_map and not any([args.start, args.goal, args.corridor, *outputs])
    if not (costs_alone or (args.start and args.goal)):
        raise InputError("give --start and --goal, or ask for the --cost-map alone")
    if args.plot:
        choose_format(args.plot, PICTURE_FORMATS)
    for file, ros in ((args.cost_map, True), (args.corridor, False)):
        outputs += map_files(file, ros) if file else []
    check_outputs(outputs, [args.checkpoint, *files_behind([*args.maps, *args.keep_out])])


def _unit(args: Namespace, frame: "SiteFrame") -> "Unit":
    """It must be named: on other maps two bare numbers are a row and a column, the other way round."""
    for option, unit in UNITS.items():
        if getattr(args, option):
            return unit
    known = " or ".join(f"--{option}" for option, unit in UNITS.items() if unit in frame.units)
    raise InputError(f"on a site, --start and --goal are X Y: name their unit with {known}")
