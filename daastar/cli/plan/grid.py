"""`daastar plan`: find a path on a map file."""

import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import numpy as np

from daastar.cli import DONE, NO_PATH
from daastar.errors import InputError
from daastar.files import write_text
from daastar.maps.files import MapFile, load_map
from daastar.maps.images import colored_share, read_rgb
from daastar.maps.movingai import Scenarios, read_scenarios
from daastar.maps.reports import plan_record, scenarios_csv, waypoints_csv
from daastar.search.exact import PreparedMap
from daastar.search.grid import size_text
from daastar.search.plan import Plan
from daastar.viz import plan as drawing

STDOUT = Path("-")
SCENARIO_SUFFIXES = (".scen", ".3dscen")
MOST_WAYPOINTS_SHOWN = 40
PHOTO_COLORS = 0.25  # An image with this share of coloured pixels is a photo,
INKS, INKED = 8, 0.75  # unless so few colours fill so much of it, as in a drawn map.


SHARED_OPTIONS = "metres", "radius", "checkpoint", "json", "csv", "plot"


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("map").add_argument
    add("--allow-unknown", action="store_true", help="ROS: let the path cross unknown cells")
    add("--threshold", type=float, metavar="GREY", help="images: greys above this, from 0 to 255, are free")
    add(
        "--scenarios", type=Path, metavar="FILE", help="solve every problem of a .scen or .3dscen file on MAP"
    )
    add("--index", type=int, metavar="N", help="solve only scenario N, counted from 0")

    add = parser.add_argument_group("search").add_argument
    add("--neighbors", type=int, metavar="N", help="4 or 8 in 2D, 6 or 26 in 3D (default: all)")
    add("--corner-cutting", action="store_true", help="let a diagonal move pass a blocked cell")
    add("--bound", type=float, metavar="W", help="accept a path of up to W times the least cost")
    add("--any-angle", action="store_true", help="search for lines of any slope (Theta*)")
    add(
        "--quality",
        type=float,
        metavar="Q",
        help="of a learned path, from 0 (least search) to 1; default 0.5",
    )
    add("--prune", action="store_true", help="keep only the waypoints that straight lines need")
    add("--smooth", action="store_true", help="give close waypoints on a smooth curve")

    add("--animation", type=Path, metavar="FILE", help="the search, as a .gif or .webp")


def run(args: Namespace, planner: Any) -> int:
    if len(args.maps) != 1:
        raise InputError("a path is planned on one map")
    args.map, args.planner, args.radius = args.maps[0], planner, args.radius or 0
    if args.map.suffix.lower() in SCENARIO_SUFFIXES and not args.scenarios:
        args.scenarios, args.map = args.map, None
    if problem := _conflict(args):
        raise InputError(problem)
    scenarios = read_scenarios(args.scenarios) if args.scenarios else None
    if scenarios and not args.map:
        args.map = scenarios.map_path
        if not args.map.is_file():
            raise InputError(
                f"{args.scenarios} needs the map {args.map}: or run `daastar plan MAP --scenarios FILE`"
            )
    source = load_map(args.map, threshold=args.threshold, allow_unknown=args.allow_unknown)
    _check_outputs(args, [args.map, args.scenarios, source.image_path, args.checkpoint])
    if args.metres:
        if not source.ros:
            raise InputError(f"--metres needs a ROS map.yaml, and {args.map} is not one")
        args.radius /= source.ros.resolution
    if not scenarios:
        return _plan_one(args, source, _cell("start", args, source), _cell("goal", args, source))
    if scenarios.shape not in (None, source.grid.shape):
        raise InputError(
            f"{args.scenarios} is not for {args.map}, whose size is {size_text(source.grid.shape)}"
        )
    if args.index is None:
        return _plan_scenarios(args, source, scenarios)
    if not 0 <= args.index < len(scenarios.starts):
        raise InputError(
            f"{args.scenarios} has the scenarios 0 to {len(scenarios.starts) - 1}, not {args.index}"
        )
    return _plan_one(args, source, tuple(scenarios.starts[args.index]), tuple(scenarios.goals[args.index]))


def _conflict(args: Namespace) -> str | None:
    if args.quality is not None and not args.checkpoint:
        return "--quality is a learned planner's setting: name a --checkpoint, or use --bound"
    if args.scenarios:
        if args.start or args.goal:
            return "give either scenarios, or --start and --goal"
        if args.index is None and (args.plot or args.animation or args.checkpoint):
            return "--plot, --animation and --checkpoint take one scenario: choose it with --index"
    elif not (args.start and args.goal):
        return "give --start and --goal, or scenarios"
    elif args.index is not None:
        return "--index needs scenarios"
    if args.checkpoint and (args.neighbors or args.any_angle):
        return "a checkpoint has its own moves, so --neighbors and --any-angle do not apply"
    return None


def _check_outputs(args: Namespace, inputs: list[Any]) -> None:
    taken = [Path(path).resolve() for path in inputs if path]
    for path in filter(None, (args.json, args.csv, args.plot, args.animation)):
        if path.resolve() in taken or path.is_dir():
            raise InputError(f"{path} is a folder, an input or another output: choose another name")
        taken.append(path.resolve())
    for path, formats in ((args.plot, drawing.PICTURE_FORMATS), (args.animation, drawing.ANIMATION_FORMATS)):
        if path:
            drawing.choose_format(path, formats)


def _cell(name: str, args: Namespace, source: MapFile) -> tuple[int, ...]:
    numbers = getattr(args, name)
    if source.ros and args.metres:
        if len(numbers) != 2:
            raise InputError(f"with --metres, --{name} takes X Y")
        cell = source.ros.to_cell(numbers)
        if not source.grid[cell]:
            cause = "occupied" if args.allow_unknown else "occupied, or unknown without --allow-unknown"
            raise InputError(f"{args.map}: {name} {cell} is blocked: the point {tuple(numbers)} m is {cause}")
        return cell
    if not all(number.is_integer() for number in numbers):
        raise InputError(f"--{name} takes whole numbers of cells; for X Y on a ROS map, add --metres")
    return tuple(map(int, numbers))


def _plan_one(args: Namespace, source: MapFile, start: tuple[int, ...], goal: tuple[int, ...]) -> int:
    try:
        plan, scene = (_plan_learned if args.checkpoint else _plan_exactly)(args, source, start, goal)
    except InputError as error:
        raise InputError(f"{args.map}: {error}{_hint(args, source, error)}") from None
    record = plan_record(plan, scene.waypoints, source.ros)
    if plan.found:
        length = f"{record['length_m']:.3f} m" if source.ros else f"{record['length']:.3f}"
        summary = f"{len(plan.cells)} cells, cost {plan.cost:.6g}, length {length}, {plan.expanded} expanded"
        points = record.get("waypoints_m", record["waypoints"])
        if len(points) <= MOST_WAYPOINTS_SHOWN:
            summary += f"\nwaypoints{' (x, y)' if source.ros else ''}: " + " ".join(
                str(tuple(p)) for p in points
            )
    else:
        summary = f"no path: {plan.expanded} expanded"
    _report(args, summary, record, waypoints_csv(record, len(start)))
    if args.plot:
        drawing.save_picture(scene.draw(), args.plot)
    if args.animation:
        drawing.save_animation(scene, args.animation)
    return DONE if plan.found else NO_PATH


def _hint(args: Namespace, source: MapFile, error: InputError) -> str:
    """The likely cause, where the map, a start or a goal is refused."""
    if source.image_path and "trained on binary maps" in str(error):
        return "; to read a photo as a light floor with dark walls, add --threshold 127"
    if source.ros and not args.metres and str(error).startswith(("start", "goal")):
        return "; for X Y in metres, add --metres"
    if args.map.suffix.lower() == ".npy" and "blocked" in str(error):
        return "; a .npy is read as a grid, so invert an occupancy first"
    return ""


def _plan_exactly(
    args: Namespace, source: MapFile, start: tuple[int, ...], goal: tuple[int, ...]
) -> tuple[Plan, drawing.Scene]:
    prepared = PreparedMap(source.grid, args.neighbors, args.corner_cutting, radius=args.radius)
    plan = prepared.find_path(start, goal, **_search_options(args), trace=bool(args.animation))
    return plan, drawing.Scene(source.grid, start, goal, _waypoints(args, prepared, plan), plan.closed)


def _plan_learned(
    args: Namespace, source: MapFile, start: tuple[int, ...], goal: tuple[int, ...]
) -> tuple[Plan, drawing.Scene]:
    planner = args.planner
    options = {"corner_cutting": args.corner_cutting, "bound": args.bound, "trace": True}
    if args.quality is not None:
        options["quality"] = args.quality
    rgb = read_rgb(source.image_path) if source.image_path and not source.ros else None
    if source.grid.shape[2:] == (3,) and source.grid.dtype == np.uint8:
        rgb = source.grid
    # The planner is handed whichever the file holds, and says so if it expects the other.
    if rgb is not None and args.threshold is None and _is_photo(rgb, expected=planner.channels == 3):
        if args.radius or args.prune or args.smooth:
            raise InputError(
                "--radius, --prune and --smooth need a map of obstacles, and this is a colour image"
            )
        plan = planner.plan(rgb, start, goal, **options)
        return plan, drawing.Scene(source.grid, start, goal, plan.waypoints, plan.closed, rgb, planner.stride)
    prepared = PreparedMap(source.grid, radius=args.radius)
    start, goal = prepared.check_point("start", start), prepared.check_point("goal", goal)
    grid = np.where(prepared.free, source.grid, np.zeros_like(source.grid))
    plan = planner.plan(grid, start, goal, **options)
    return plan, drawing.Scene(source.grid, start, goal, _waypoints(args, prepared, plan), plan.closed)


def _is_photo(rgb: np.ndarray, expected: bool) -> bool:
    if expected:
        return colored_share(rgb, tolerance=0) > 0
    coarse = np.ravel_multi_index(tuple(rgb.T // 8), (32, 32, 32))  # JPEG blurs the lowest bits.
    inked = np.sort(np.bincount(coarse.ravel()))[-INKS:].sum() / coarse.size
    return colored_share(rgb) > PHOTO_COLORS and inked < INKED


def _plan_scenarios(args: Namespace, source: MapFile, scenarios: Scenarios) -> int:
    prepared = PreparedMap(source.grid, args.neighbors, args.corner_cutting, radius=args.radius)
    try:
        plans = prepared.find_paths(scenarios.starts, scenarios.goals, **_search_options(args))
    except InputError as error:
        raise InputError(f"{args.scenarios}: {error}") from None
    found = sum(plan.found for plan in plans)
    matches = scenarios.matches([plan.cost for plan in plans])
    summary = f"{found} of {len(plans)} scenarios solved, {matches} at the published length"
    records = [
        {"start": start.tolist(), "goal": goal.tolist(), "published": float(published)}
        | plan_record(plan, _waypoints(args, prepared, plan))
        for plan, start, goal, published in zip(
            plans, scenarios.starts, scenarios.goals, scenarios.lengths, strict=True
        )
        if args.json or args.csv
    ]
    _report(args, summary, {"plans": records}, scenarios_csv(records) if records else "")
    return DONE if found == len(plans) else NO_PATH


def _search_options(args: Namespace) -> dict[str, Any]:
    return {"bound": 1 if args.bound is None else args.bound, "any_angle": args.any_angle}


def _waypoints(args: Namespace, prepared: PreparedMap, plan: Plan) -> np.ndarray:
    return prepared.smooth(plan) if args.smooth else prepared.prune(plan) if args.prune else plan.waypoints


def _report(args: Namespace, summary: str, record: dict[str, Any], table: str) -> None:
    for path, text in ((args.json, json.dumps(record) + "\n"), (args.csv, table)):
        if path == STDOUT:
            sys.stdout.write(text)
        elif path:
            write_text(path, text)
    print(summary, file=sys.stderr if STDOUT in (args.json, args.csv) else sys.stdout)
