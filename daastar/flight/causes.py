"""Why there is no route."""

import math
from dataclasses import replace

import numpy as np

from daastar.flight.lattice import COARSE, FlightLattice, first_reach
from daastar.flight.limits import HIGHEST, Airspace


def find_cause(airspace: Airspace, ends: np.ndarray) -> str:
    """Lift one limit after another until a lattice joins the `ends`, and name the limit that did it."""
    area, limits = airspace.area, airspace.limits

    def joins(max_height: float, keep_out: bool = True) -> bool:
        obstacles = [each for each in area.obstacles if keep_out or not each.keep_out]
        eased = Airspace(replace(area, obstacles=obstacles), replace(limits, max_height=max_height))
        reaches = first_reach(ends), math.inf
        return any(FlightLattice.over(eased, ends, reach, COARSE).is_connected() for reach in reaches)

    if joins(HIGHEST):
        too_low, enough = math.floor(limits.max_height), int(HIGHEST)
        while enough > too_low + 1:
            height = min(2 * too_low + 1, (too_low + enough) // 2)
            too_low, enough = (too_low, height) if joins(height) else (height, enough)
        over = "the terrain" if area.is_bare else "the surface's lowest point, since no terrain is given"
        return f"every way rises more than {limits.max_height:g} m above {over}; {enough} m would do"
    zones = [each.name for each in area.obstacles if each.keep_out]
    if zones and joins(HIGHEST, keep_out=False):
        return f"the keep-out zones of {', '.join(zones)} cut the goal off, with the radius around them"
    return "places of unknown height cut the goal off, with the radius around them"
