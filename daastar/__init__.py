"""Learned and exact path planning on image maps.

Names load on first use, so that importing the package costs neither torch nor Lightning.
"""

from typing import TYPE_CHECKING

from daastar.exports import lazy_exports

if TYPE_CHECKING:
    from daastar.errors import InputError as InputError
    from daastar.evaluation import evaluate as evaluate
    from daastar.flight import plan_flight as plan_flight
    from daastar.maps.files import load_map as load_map
    from daastar.planner.export import export_onnx as export_onnx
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

__all__, __getattr__ = lazy_exports(
    __name__,
    {
        "errors": "InputError",
        "evaluation": "evaluate",
        "flight": "plan_flight",
        "maps.files": "load_map",
        "planner.export": "export_onnx",
        "planner.model": "Planner",
        "planner.onnx": "OnnxPlanner",
        "search.exact": "PreparedMap find_path find_paths",
        "search.layer": "AngularAStar angular_astar",
        "search.plan": "Plan",
        "search.soft_layer": "expected_visits path_nll",
        "world.compression": "compress",
        "world.files": "load_world",
    },
)


def __dir__() -> list[str]:
    return __all__
