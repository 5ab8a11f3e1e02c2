"""Plans as JSON and CSV."""

import math
from typing import Any

import numpy as np

from daastar.csv_files import csv_text
from daastar.maps.files import MapFile
from daastar.search.plan import Plan, turning

AXES = ("z", "row", "col")
DECIMALS = 6


def plan_record(plan: Plan, waypoints: np.ndarray, source: MapFile | None = None) -> dict[str, Any]:
    """Gather a plan's fields for JSON, which has no inf. `length` and `turning` are those of `waypoints`."""
    legs = np.diff(waypoints, axis=0)
    record: dict[str, Any] = {
        "found": bool(plan.found),
        "cost": float(plan.cost),
        "expanded": int(plan.expanded),
        "length": float(np.linalg.norm(legs, axis=1).sum()),
        "turning": turning(waypoints),
        "waypoints": waypoints.round(DECIMALS).tolist(),
        "cells": plan.cells.tolist(),
    }
    if waypoints.shape[1] == 2:
        yaws = plan.poses(waypoints)[:, 2] + (source.yaw if source else 0)
        record["yaw"] = [round(math.remainder(yaw, math.tau), DECIMALS) for yaw in yaws.tolist()]
    if source and source.ros:
        record["length_m"] = record["length"] * source.ros.resolution
        record["waypoints_m"] = source.ros.to_metres(waypoints).round(DECIMALS).tolist()
    if source and source.geo:
        from daastar.geo import LONLAT

        record["length_m"] = float(np.linalg.norm(legs * source.geo.pixel_metres(), axis=1).sum())
        record["waypoints_lonlat"] = source.geo.to_points(waypoints, LONLAT).round(DECIMALS + 2).tolist()
        if source.in_metres:
            record["waypoints_m"] = source.geo.to_points(waypoints).round(DECIMALS).tolist()
    if not plan.found:
        record |= dict.fromkeys(record.keys() & {"cost", "length", "turning", "length_m"})
    return record


def waypoints_csv(record: dict[str, Any], ndim: int, lonlat: bool = False) -> str:
    """Write a line for each waypoint: its place in the world if it has one, its cell, and its yaw."""
    header, columns = [*AXES[-ndim:]], [record["waypoints"]]
    if "waypoints_m" in record and not lonlat:
        header, columns = ["x", "y", *header], [record["waypoints_m"], *columns]
    elif "waypoints_lonlat" in record:
        header, columns = ["lon", "lat", *header], [record["waypoints_lonlat"], *columns]
    if "yaw" in record:
        header, columns = [*header, "yaw"], [*columns, [[yaw] for yaw in record["yaw"]]]
    return csv_text(header, ([value for part in row for value in part] for row in zip(*columns, strict=True)))


def scenarios_csv(records: list[dict[str, Any]]) -> str:
    """Write a line for each scenario."""
    ends = [f"{end}_{axis}" for end in ("start", "goal") for axis in AXES[-len(records[0]["start"]) :]]
    measures = ("found", "cost", "published", "expanded")
    rows = ([*record["start"], *record["goal"], *map(record.get, measures)] for record in records)
    return csv_text((*ends, *measures), rows)
