"""A building's vertical extent, from the tags of OpenStreetMap's Simple 3D Buildings and their like."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

from daastar.world.units import FOOT, to_metres

STOREY = 3.0  # metres; a roof of unknown height counts as one more
FROM_STOREYS = f"have no height, and get {STOREY:g} m for each storey and for a roof of unknown height"
UNKNOWN = "have no height that can be read, and are blocked up to the ceiling"

Units = tuple[tuple[str, float | None], ...]  # keys, each with the metres in a bare number; None: the file's


class Keys(NamedTuple):
    """The keys of each quantity, in order of preference. Exporters write the colon of a tag as `_` too."""

    height: Units = (
        ("height", None),
        ("building_height", None),
        ("render_height", None),
        ("height_m", 1.0),
        ("height_ft", FOOT),
    )
    storeys: Units = (("building_levels", STOREY), ("levels", STOREY), ("num_floors", STOREY))
    roof: Units = (("roof_height", None), ("roof_levels", STOREY))
    bottom: Units = (
        ("min_height", None),
        ("building_min_height", None),
        ("render_min_height", None),
        ("building_min_level", STOREY),
        ("min_level", STOREY),
        ("min_floor", STOREY),
    )
    underground: Units = (("location", None), ("is_underground", None))
    name: Units = (("name", None),)


def read_span(tags: dict[str, Any], unit: float) -> tuple[float, float, str]:
    """A building's bottom and top in metres above the ground, and a note for the user or "".

    Args:
        tags: A feature's properties.
        unit: The metres in a bare number, for keys that name no unit.
    """
    keys = keys_among(tuple(tags))
    if keys.underground and any(_says_underground(tags[key]) for key, _ in keys.underground):
        return 0.0, 0.0, ""
    top, note = _first_length(tags, keys.height, unit), ""
    if not top and (storeys := _first_length(tags, keys.storeys, unit)):
        top, note = storeys + (_first_length(tags, keys.roof, unit) or STOREY), FROM_STOREYS
    elif not top:
        top, note = math.inf, UNKNOWN
    bottom = _first_length(tags, keys.bottom, unit) if keys.bottom else 0.0
    return bottom if bottom < top else 0.0, top, note


@lru_cache(maxsize=1024)  # Most features of a file have the same keys.
def keys_among(keys: tuple[str, ...]) -> Keys:
    """The known keys that a feature has, as its file spells them."""
    spelt = {key.strip().lower().replace(":", "_"): key for key in keys}
    return Keys(*(tuple((spelt[key], unit) for key, unit in known if key in spelt) for known in Keys()))


def _says_underground(value: object) -> bool:
    return value is True or (isinstance(value, str) and value.strip().lower() in ("underground", "true"))


def _first_length(tags: dict[str, Any], units: Units, file_unit: float) -> float:
    """The first length that can be read, or 0. Sources write 0 and -1 for an unknown one."""
    for key, unit in units:
        if (length := to_metres(tags[key], unit or file_unit)) > 0:
            return length
    return 0.0
