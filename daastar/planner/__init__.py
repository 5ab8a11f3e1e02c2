"""Learned planners and their methods, without Lightning."""

from daastar.exports import lazy_exports

__all__, __getattr__ = lazy_exports(
    __name__,
    {
        "base": "LearnedPlanner load_planner",
        "export": "export_onnx",
        "losses": "GuidanceLoss NegativeLogLikelihood Step",
        "methods": "METHODS AngularSearch Method SoftSearch",
        "model": "Planner PlannerOutput",
        "onnx": "OnnxPlanner",
        "routes": "route_costs",
        "soft_routes": "CostField",
    },
)
