"""Learned and exact path planning on image maps.

Names load on first use, so that importing the package costs neither torch nor Lightning.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from daastar.memory import collector_paused

if TYPE_CHECKING:
    from daastar.errors import InputError as InputError
    from daastar.maps.files import load_map as load_map
    from daastar.planner.model import Planner as Planner
    from daastar.planner.onnx import OnnxPlanner as OnnxPlanner
    from daastar.search.exact import PreparedMap as PreparedMap
    from daastar.search.exact import find_path as find_path
    from daastar.search.exact import find_paths as find_paths
    from daastar.search.layer import AngularAStar as AngularAStar
    from daastar.search.layer import angular_astar as angular_astar
    from daastar.search.plan import Plan as Plan
    from daastar.search.soft_layer import expected_visits as expected_visits
    from daastar.search.soft_layer import path_nll as path_nll
    from daastar.world.compression import compress as compress
    from daastar.world.files import load_world as load_world

__version__ = "0.1.0"

_HOMES = {
    "InputError": "daastar.errors",
    "Planner": "daastar.planner.model",
    "OnnxPlanner": "daastar.planner.onnx",
    "AngularAStar": "daastar.search.layer",
    "angular_astar": "daastar.search.layer",
    "path_nll": "daastar.search.soft_layer",
    "expected_visits": "daastar.search.soft_layer",
    "find_path": "daastar.search.exact",
    "find_paths": "daastar.search.exact",
    "PreparedMap": "daastar.search.exact",
    "Plan": "daastar.search.plan",
    "load_map": "daastar.maps.files",
    "compress": "daastar.world.compression",
    "load_world": "daastar.world.files",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'daastar' has no attribute {name!r}")
    with collector_paused():
        value = globals()[name] = getattr(import_module(_HOMES[name]), name)
    return value


def __dir__() -> list[str]:
    return __all__
