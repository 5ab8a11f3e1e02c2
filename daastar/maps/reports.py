"""Plans as JSON and CSV."""

import csv
import io
from collections.abc import Iterable
from typing import Any

import numpy as np

from daastar.maps.ros import RosMap
from daastar.search.plan import Plan

AXES = ("z", "row", "col")
DECIMALS = 6


def plan_record(plan: Plan, waypoints: np.ndarray, ros: RosMap | None = None) -> dict[str, Any]:
    """The plan's fields for JSON, which has no inf. `length` is that of the lines through `waypoints`."""
    length = float(np.linalg.norm(np.diff(waypoints, axis=0), axis=1).sum())
    record = {
        "found": bool(plan.found),
        "cost": float(plan.cost) if plan.found else None,
        "expanded": int(plan.expanded),
        "length": length if plan.found else None,
        "waypoints": waypoints.round(DECIMALS).tolist(),
        "cells": plan.cells.tolist(),
    }
    if ros:
        record["length_m"] = length * ros.resolution if plan.found else None
        record["waypoints_m"] = ros.to_metres(waypoints).round(DECIMALS).tolist()
    return record


def waypoints_csv(record: dict[str, Any], ndim: int) -> str:
    """One line for each waypoint: x and y in metres come first, where the map has them."""
    if "waypoints_m" not in record:
        return _csv(AXES[-ndim:], record["waypoints"])
    rows = ([*metres, *cell] for metres, cell in zip(record["waypoints_m"], record["waypoints"], strict=True))
    return _csv(("x", "y", "row", "col"), rows)


def scenarios_csv(records: list[dict[str, Any]]) -> str:
    """One line for each scenario."""
    ends = [f"{end}_{axis}" for end in ("start", "goal") for axis in AXES[-len(records[0]["start"]) :]]
    measures = ("found", "cost", "published", "expanded")
    rows = ([*record["start"], *record["goal"], *map(record.get, measures)] for record in records)
    return _csv((*ends, *measures), rows)


def _csv(header: Iterable[str], rows: Iterable[list[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *rows])
    return text.getvalue()
