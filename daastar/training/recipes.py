"""Each method's settings, and which settings are sound. `PlannerModule` describes them."""

import math
from collections.abc import Mapping
from typing import Any

from daastar.errors import InputError
from daastar.search.angular import Weights

LOSS_WEIGHTS = "likelihood_weight", "path_weight", "probability_weight", "cost_weight"
AIMS = "SPR", "PSIM", "CD", "Ep", "Hist"

# The DAA* paper's loss, on a network and a schedule that suit a CPU
SEARCH_LOSS: dict[str, Any] = {
    "encoder": "compact",
    "cost": "sigmoid",
    "path_weight": 1.0,
    "likelihood_weight": 0.0,
    "optimizer": "adamw",
    "lr": 3e-3,
}
# Chosen by the ablation in docs/training/recipe.md
DENSE: dict[str, Any] = {
    "encoder": "stacked",
    "cost": "surprise",
    "scale": 0.7,
    "weights": {"lam": 0.55, "kappa": 0.03, "alpha": 0.25},
    "path_weight": 0.0,
    "likelihood_weight": 1.0,
    "optimizer": "muon",
    "lr": 1e-2,
    "search_lr": 1e-3,
}


def completed(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings, with the method's own value in place of each None."""
    recipe = DENSE if settings["method"] == "daa-dense" else SEARCH_LOSS
    filled = {name: recipe.get(name) if value is None else value for name, value in settings.items()}
    if "weights" in recipe:
        filled["weights"] = recipe["weights"] | filled["weights"]
    return filled


def check(settings: Mapping[Any, Any]) -> None:
    losses = [settings[name] for name in LOSS_WEIGHTS]
    if min(losses) < 0 or not sum(losses) > 0:
        raise InputError(f"{', '.join(LOSS_WEIGHTS)} must be at least 0, and not all 0")
    if settings["method"] == "transpath" and settings["path_weight"]:
        raise InputError("transpath's search has no gradient: set path_weight to 0, probability_weight to 1")
    if not (0 < settings["search_share"] <= 1 and settings["lr"] > 0 and settings["select"]):
        raise InputError(
            "search_share must lie in (0, 1], lr must be above 0, and select must name a measure"
        )
    if not all(name in Weights._fields and 0 <= x <= 1 for name, x in (settings["weights"] or {}).items()):
        raise InputError(f"weights takes lam, kappa and alpha, each in [0, 1]; got {settings['weights']}")
    if not all(name in AIMS and math.isfinite(x) for name, x in (settings["aim"] or {}).items()):
        raise InputError(f"aim takes a figure for any of {', '.join(AIMS)}; got {settings['aim']}")
