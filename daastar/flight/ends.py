"""A flight's start and goal: where they lie, and whether its vertical legs there keep the limits."""

import math
from typing import Any

import numpy as np

from daastar import geo
from daastar.errors import InputError
from daastar.flight.area import Obstacles
from daastar.flight.columns import leg_distances, unpack
from daastar.flight.ground import Ground
from daastar.flight.limits import TOUCH, Airspace
from daastar.world.surfaces import MODEL_NOISE

ROUNDING = 0.01  # metres by which a file or an autopilot may move a point
GIVE_TERRAIN = "give the bare earth with --terrain"


def locate_end(name: str, point: Any, crs: object, ground: Ground) -> np.ndarray:
    """Convert a user's point from `crs` to the ground's CRS, and check that it lies on the ground."""
    try:
        place = np.array(point, float)
    except (TypeError, ValueError):
        place = np.empty(0)
    if place.shape != (2,) or not np.isfinite(place).all():
        raise InputError(f"{name} must be the two numbers of a place on the ground, not {point!r:.80}")
    low, high = shown = np.reshape(ground.bounds, (2, 2))
    if crs is not None:
        if not ground.crs:
            raise InputError(
                "the ground has no coordinate system: name one, or give points in its own metres"
            )
        crs = geo.check_crs(crs)
        place, shown = geo.transform(place, crs, ground.crs), geo.transform(shown, ground.crs, crs)
    if not ((low <= place) & (place <= high)).all():
        (west, south), (east, north) = shown
        x, y = ("longitudes", "latitudes") if crs == geo.LONLAT else ("x", "y")
        spans = f"{x} {west:.8g} to {east:.8g} and {y} {south:.8g} to {north:.8g}"
        raise InputError(f"{describe_end(name, point)} is off the ground that the files share: {spans}")
    return place


def describe_end(name: str, point: Any) -> str:
    """An end as the user gave it, for messages."""
    return f"{name} ({float(point[0]):.10g}, {float(point[1]):.10g})"


def check_end(name: str, point: np.ndarray, airspace: Airspace) -> None:
    """Raise an `InputError` with the cause, unless a flight can rise straight up from (x, y) in metres."""
    area, limits = airspace.area, airspace.limits
    if not airspace.is_inside(point, ROUNDING):
        raise InputError(f"{name} is within the radius, {limits.radius:g} m, of the edge of the known ground")
    if not math.isfinite(altitude := float(area.earth_at(point))):
        raise InputError(f"{name} lies where {area.name} has no data")
    foot = np.array([[*point, altitude]])
    for obstacles in area.obstacles:
        if cause := _find_beside(foot, obstacles, airspace):
            raise InputError(f"{name} {cause}")
    # Bare earth may rise beside the leg. On a surface model, what rises may be a wall.
    rising = area.earth.values >= (np.inf if area.is_bare else altitude + MODEL_NOISE)
    if cause := _find_beside(foot, Obstacles(area.name, area.earth, rising), airspace):
        raise InputError(
            f"{name} {cause}" + ("" if area.is_bare else f"; if that is a slope, {GIVE_TERRAIN}")
        )
    rise = 0.0 if area.is_bare else altitude - area.earth.values.min()
    if rise + max(limits.radius, limits.min_height) >= limits.max_height:
        raise InputError(
            f"{name} is {rise:.1f} m above the lowest point of {area.name}, from which the greatest height "
            f"counts while the terrain is unknown; {GIVE_TERRAIN}"
        )


def _find_beside(foot: np.ndarray, obstacles: Obstacles, airspace: Airspace) -> str | None:
    """Say what stands too near a vertical leg. Columns are nearest at its `foot`, which is (1, 3)."""
    (values, grid), radius = airspace.area.in_metres(obstacles.tops), airspace.limits.radius
    (x, y, _), reach = foot[0], radius + ROUNDING
    row, col, height, width = window = grid.window_over((x - reach, y - reach, x + reach, y + reach))
    near = np.s_[:, row : row + height, col : col + width]
    tops = np.where(obstacles.standing[near], values[near], -np.inf)
    endless = "a keep-out zone" if obstacles.keep_out else "a place of unknown height"
    for kind, chosen in (endless, tops == np.inf), ("an obstacle", tops < np.inf):
        columns = geo.Raster(np.where(chosen, tops, -np.inf), grid.window(*window))
        if (distance := leg_distances(*unpack(columns), foot, foot, reach)[0]) < TOUCH:
            return f"lies in {kind} of {obstacles.name}"
        if distance < reach:
            return f"is only {distance:.2f} m from {kind} of {obstacles.name}, with a radius of {radius:g} m"
    return None
