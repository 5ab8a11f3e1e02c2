"""Each environment is one `Simulation`, which `interfaces` offers singly and as a vector."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from daastar.errors import InputError
from daastar.exports import lazy_exports

if TYPE_CHECKING:
    from daastar.rl.envs.simulation import Simulation

__all__, __getattr__ = lazy_exports(
    __name__,
    {
        "firefighting": "FireSettings Firefighting",
        "harvest": "DataHarvest",
        "harvest_settings": "HarvestSettings",
        "interfaces": "BatchEnv SingleEnv",
        "mission": "Lessons Mission",
        "simulation": "EnvSettings Simulation",
        "urban": "UrbanFlight UrbanGrid",
        "urban_settings": "UrbanSettings",
    },
)
__all__ += ["SIMULATIONS"]

SIMULATIONS = {
    "UrbanGrid-v0": "daastar.rl.envs.urban:UrbanGrid",
    "UrbanFlight-v0": "daastar.rl.envs.urban:UrbanFlight",
    "Firefighting-v0": "daastar.rl.envs.firefighting:Firefighting",
    "DataHarvest-v0": "daastar.rl.envs.harvest:DataHarvest",
}


def simulation_named(name: object) -> "type[Simulation]":
    """Import the simulation that `SIMULATIONS` lists under this id, or raise `InputError`."""
    if str(name) not in SIMULATIONS:
        raise InputError(f"the environment's id must be one of {', '.join(SIMULATIONS)}, not {name!r}")
    return resolve_name(SIMULATIONS[str(name)])
