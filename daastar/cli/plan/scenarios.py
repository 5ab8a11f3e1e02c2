"""`daastar plan` for a Moving AI scenario file."""

import json
import math
import sys
from argparse import Namespace
from typing import Any

import numpy as np

from daastar.cli import DONE, NO_PATH
from daastar.cli.plan.options import report
from daastar.cli.plan.query import Query, check_files, read_source, route_points
from daastar.cli.plan.units import Units
from daastar.errors import InputError
from daastar.maps.files import MapFile
from daastar.maps.movingai import Scenarios, read_scenarios
from daastar.maps.reports import plan_record, scenarios_csv
from daastar.search.compiled import map_threaded
from daastar.search.grid import PointError, size_text
from daastar.search.plan import Plan

MOST_ERRORS_SHOWN = 10


def read(args: Namespace) -> tuple[MapFile, Scenarios]:
    """Read the scenarios and their map. If no map was named, the one that they name becomes `args.map`."""
    scenarios = read_scenarios(args.scenarios)
    if not args.map:
        args.map = scenarios.map_path
        if not args.map.is_file():
            raise InputError(
                f"{args.scenarios} needs the map {args.map}: or run `daastar plan MAP --scenarios FILE`"
            )
    source = read_source(args)
    if scenarios.shape not in (None, source.grid.shape) or scenarios.starts.shape[1] != source.grid.ndim:
        raise InputError(
            f"{args.scenarios} is not for {args.map}, whose size is {size_text(source.grid.shape)}"
        )
    return source, scenarios


def ends(args: Namespace, scenarios: Scenarios) -> list[tuple[int, ...]]:
    """The start and the goal of scenario `--index`."""
    if not 0 <= args.index < len(scenarios.starts):
        raise InputError(
            f"{args.scenarios} has the scenarios 0 to {len(scenarios.starts) - 1}, not {args.index}"
        )
    return [tuple(points[args.index].tolist()) for points in (scenarios.starts, scenarios.goals)]


def solve_all(args: Namespace, source: MapFile, scenarios: Scenarios) -> int:
    """Solve every scenario. One with an end where the robot cannot be is reported, and has no path."""
    query = Query(args, source, Units(args, source), [], check_files(args, source))
    prepared, options = query.prepare(source.grid, landmarks=True), query.search_options()
    starts, goals, errors = scenarios.starts.tolist(), scenarios.goals.tolist(), dict[int, str]()

    def solve(n: int) -> Plan:
        try:
            return prepared.find_path(starts[n], goals[n], **options)
        except PointError as error:
            errors[n] = str(error)
            return Plan(False, np.empty((0, source.grid.ndim), np.int64), math.inf, 0)

    def record(n: int) -> dict[str, Any]:
        problem = {"start": starts[n], "goal": goals[n], "published": float(scenarios.lengths[n])}
        result = plan_record(plans[n], route_points(args, prepared, plans[n]))
        return problem | result | ({"cause": errors[n]} if n in errors else {})

    plans = map_threaded(solve, range(len(starts)))
    records = list(map(record, range(len(plans)))) if args.json or args.csv else []
    for n in sorted(errors)[:MOST_ERRORS_SHOWN]:
        print(f"{args.scenarios}: scenario {n}: {errors[n]}", file=sys.stderr)
    found, matches = sum(plan.found for plan in plans), scenarios.matches([plan.cost for plan in plans])
    summary = f"{found} of {len(plans)} scenarios solved, {matches} at the published length"
    report(
        summary + (f", {len(errors)} with a bad start or goal" if errors else ""),
        (args.json, json.dumps({"plans": records}) + "\n"),
        (args.csv, scenarios_csv(records) if records else ""),
    )
    return DONE if found == len(plans) else NO_PATH
