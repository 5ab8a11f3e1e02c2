"""A flight as a MAVLink mission for a multirotor: take-off, waypoints and landing.

The formats are QGroundControl's (docs.qgroundcontrol.com, "Plan File Format") and the plain text that
ArduPilot's tools use (mavlink.io/en/file_formats). Both functions take (n, 3) longitude, latitude and
altitude, from the ground to the ground.
"""

import json
from typing import NamedTuple

import numpy as np

from daastar.geo.routes import rounded

NAV_WAYPOINT, NAV_LAND, NAV_TAKEOFF = 16, 21, 22  # MAV_CMD
FRAME_GLOBAL, FRAME_RELATIVE = 0, 3  # MAV_FRAME: altitudes above sea level, and above home
AUTOPILOT_GENERIC, QUADROTOR = 0, 2  # MAV_AUTOPILOT and MAV_TYPE
MODE_RELATIVE = 1  # QGroundControl's altitude mode
CRUISE_SPEED, HOVER_SPEED = 15, 5  # m/s; the format needs them, and they command nothing
HOLD = 1  # seconds at each waypoint; with none, an autopilot cuts the corner and leaves the checked legs
NEAR_ZERO = 0.02  # metres; ArduPilot takes a waypoint's altitude of 0 cm for "keep the current one"


class Item(NamedTuple):
    command: int
    hold: int
    latitude: float
    longitude: float
    height: float  # metres above the take-off point


def plan_text(route: np.ndarray) -> str:
    """QGroundControl's `.plan`."""
    longitude, latitude, altitude = rounded(route)[0]
    items = [
        {
            "type": "SimpleItem",
            "command": item.command,
            "frame": FRAME_RELATIVE,
            "params": [item.hold, 0, 0, None, item.latitude, item.longitude, item.height],  # None: any yaw
            "autoContinue": True,
            "doJumpId": number,
            "Altitude": item.height,
            "AltitudeMode": MODE_RELATIVE,
            "AMSLAltAboveTerrain": None,
        }
        for number, item in enumerate(_items(route), start=1)
    ]
    mission = {
        "version": 2,
        "firmwareType": AUTOPILOT_GENERIC,
        "vehicleType": QUADROTOR,
        "globalPlanAltitudeMode": MODE_RELATIVE,
        "cruiseSpeed": CRUISE_SPEED,
        "hoverSpeed": HOVER_SPEED,
        "plannedHomePosition": [latitude, longitude, altitude],
        "items": items,
    }
    plan = {
        "fileType": "Plan",
        "version": 1,
        "groundStation": "daastar",
        "mission": mission,
        "geoFence": {"version": 2, "circles": [], "polygons": []},
        "rallyPoints": {"version": 2, "points": []},
    }
    return json.dumps(plan, indent=1) + "\n"


def waypoints_text(route: np.ndarray) -> str:
    """ArduPilot's `.waypoints`, whose item 0 is the home position and is not flown."""
    longitude, latitude, altitude = rounded(route)[0]
    lines = ["QGC WPL 110"]
    for number, item in enumerate([Item(NAV_WAYPOINT, 0, latitude, longitude, altitude), *_items(route)]):
        is_current, frame = (0, FRAME_RELATIVE) if number else (1, FRAME_GLOBAL)
        place = f"{item.latitude:.8f}", f"{item.longitude:.8f}", f"{item.height:.3f}"
        lines.append(
            "\t".join(map(str, (number, is_current, frame, item.command, item.hold, 0, 0, 0, *place, 1)))
        )
    return "\n".join(lines) + "\n"


def _items(route: np.ndarray) -> list[Item]:
    _, top, *others, end = ((lat, lon, height) for lon, lat, height in rounded(route - (0, 0, route[0, 2])))
    waypoints = [
        Item(NAV_WAYPOINT, HOLD, latitude, longitude, NEAR_ZERO if abs(height) < NEAR_ZERO else height)
        for latitude, longitude, height in others
    ]
    return [Item(NAV_TAKEOFF, 0, *top), *waypoints, Item(NAV_LAND, 0, *end)]


MISSION_FORMATS = {".plan": plan_text, ".waypoints": waypoints_text}
