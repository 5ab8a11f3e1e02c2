"""Each environment is one `Simulation`, which `interfaces` offers singly and as a vector."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from daastar.errors import InputError

if TYPE_CHECKING:
    from daastar.rl.envs.simulation import Simulation

SIMULATIONS = {
    "UrbanGrid-v0": "daastar.rl.envs.urban:UrbanGrid",
    "UrbanFlight-v0": "daastar.rl.envs.urban:UrbanFlight",
    "Firefighting-v0": "daastar.rl.envs.firefighting:Firefighting",
    "DataHarvest-v0": "daastar.rl.envs.harvest:DataHarvest",
}


def simulation_named(name: object) -> "type[Simulation]":
    if str(name) not in SIMULATIONS:
        raise InputError(f"the environment's id must be one of {', '.join(SIMULATIONS)}, not {name!r}")
    return resolve_name(SIMULATIONS[str(name)])
