"""Flights over real ground: routes within a height band and a clearance, and the files that drones fly."""

from daastar.flight.ground import Ground
from daastar.flight.planning import plan_flight
from daastar.flight.route import Flight
from daastar.flight.voxel_routes import flight_through

__all__ = ["Flight", "Ground", "flight_through", "plan_flight"]
