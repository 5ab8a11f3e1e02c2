"""Search on grids: exact, classical and differentiable. Only the differentiable layers load torch."""

from daastar.exports import lazy_exports

__all__, __getattr__ = lazy_exports(
    __name__,
    {
        "angular": "Weights angular_search",
        "baselines": "focal_search search_baseline",
        "curves": "round_corners",
        "exact": "PreparedMap find_path find_paths",
        "fields": "cost_to_go_batch",
        "grid": "MoveCosts PointError",
        "headings": "heading_search",
        "layer": "AngularAStar SearchOutput angular_astar",
        "paths": "Searched",
        "plan": "Plan",
        "regions": "largest_region",
        "shortcuts": "shortcut",
        "soft": "WalkSums",
        "soft_layer": "SoftAStar expected_visits path_nll",
    },
)
