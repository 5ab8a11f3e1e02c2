"""Planning a flight: search a lattice, straighten the route, and check it."""

import math
from collections.abc import Sequence

import numpy as np

from daastar import geo
from daastar.flight.causes import find_cause
from daastar.flight.ends import check_end, describe_end, locate_end
from daastar.flight.ground import Ground, Layer
from daastar.flight.lattice import COARSE, FINE, FlightLattice, first_reach
from daastar.flight.limits import MARGIN, MAX_HEIGHT, RADIUS, Airspace, Limits
from daastar.flight.route import CORNER_COST, Flight, energy_of, split_long_legs
from daastar.geo.routes import rounded
from daastar.search.shortcuts import shortcut
from daastar.world.energy import LEVEL, VERTICAL


def plan_flight(
    ground: Ground | Layer | Sequence[Layer],
    start: Sequence[float],
    goal: Sequence[float],
    *,
    radius: float = RADIUS,
    min_height: float | None = None,
    max_height: float = MAX_HEIGHT,
    crs: object = geo.LONLAT,
) -> Flight:
    """Plan a flight that rises from `start`, keeps within the limits, and comes down on `goal`.

    It is the least-energy route on a lattice, reduced to few straight legs, and checked on the rasters
    themselves. On the two vertical legs, the least height and the clearance from the ground do not apply.

    Args:
        ground: A `Ground`, or the surface to make one from.
        start: (longitude, latitude) in degrees, or (x, y) in `crs`.
        goal: Likewise.
        radius: The clearance in metres, in every direction, from the ground, obstacles and keep-out zones.
        min_height: Metres above the terrain; by default 10, or half of `max_height` if that is less.
        max_height: Metres above the terrain.
        crs: Of `start` and `goal`. None stands for the ground's own coordinates.

    Returns:
        The flight. If there is none, its `found` is False and its `cause` names the limit that is in the way.

    Raises:
        InputError: If an argument or a file is wrong, or the start or the goal breaks a limit.
    """
    limits = Limits.checked(radius, min_height, max_height)
    ground = ground if isinstance(ground, Ground) else Ground(ground)
    named = {"start": start, "goal": goal}
    places = np.array([locate_end(name, point, crs, ground) for name, point in named.items()])
    area = ground.area(places)
    airspace, ends = Airspace(area, limits), places * area.scale
    for (name, point), end in zip(named.items(), ends, strict=True):
        check_end(describe_end(name, point), end, airspace)

    points = _search(airspace, ends)
    if points is None:
        return Flight(np.empty((0, 3)), ground.crs, area.scale, find_cause(airspace, ends), airspace, places)
    flight = Flight(points / (*area.scale, 1), ground.crs, area.scale, airspace=airspace)
    written = geo.transform(rounded(flight.lonlat), geo.LONLAT, flight.crs) if flight.crs else flight.points
    airspace.verify(written[1:-1] * (*area.scale, 1))
    return flight


def _search(airspace: Airspace, ends: np.ndarray) -> np.ndarray | None:
    """The (n, 3) points of the best route, from the ground to the ground; None if there is none.

    The first lattice is coarse and lies around the straight line. It is refined, and then widened, until it
    joins the ends. It is widened too if a route that leaves it could take less energy.
    """
    for reach, nodes in (first_reach(ends), COARSE), (first_reach(ends), FINE), (math.inf, FINE):
        if (lattice := FlightLattice.over(airspace, ends, reach, nodes)).is_connected():
            break
    else:
        return None
    routes = [_fly(lattice, airspace, ends)]
    if (needed := _widest_detour(routes[0], airspace.limits)) > reach:
        wider = FlightLattice.over(airspace, ends, needed, nodes)
        routes += [_fly(wider, airspace, ends)] if wider.is_connected() else []
    return min(routes, key=_energy)


def _fly(lattice: FlightLattice, airspace: Airspace, ends: np.ndarray) -> np.ndarray:
    """The lattice's best route, with few legs in place of its many moves, and with the two vertical legs."""

    def leg_costs(here: np.ndarray, there: np.ndarray) -> np.ndarray:
        return np.where(airspace.is_clear(here, there, MARGIN), energy_of(there - here), np.inf)

    cruise = lattice.route()
    cruise[[0, -1], :2] = ends
    for reach in 8, 64:  # The longer reach is affordable once most points are gone.
        cruise = shortcut(cruise, leg_costs, CORNER_COST, reach)
    start, goal = np.column_stack([ends, airspace.area.earth_at(ends)])
    return np.vstack([start, split_long_legs(cruise), goal])


def _widest_detour(route: np.ndarray, limits: Limits) -> float:
    """How many metres from the straight line a route can get, on no more energy than `route` takes."""
    *line, rise = route[-1] - route[0]
    least_vertical = abs(rise) + 2 * max(limits.radius, limits.min_height)
    longest = (_energy(route) - VERTICAL * least_vertical) / LEVEL
    return math.sqrt(max(longest**2 - math.hypot(*line) ** 2, 0)) / 2


def _energy(route: np.ndarray) -> float:
    return float(energy_of(np.diff(route, axis=0)).sum())
