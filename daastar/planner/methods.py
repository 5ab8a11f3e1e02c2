"""A method is its search, its costs and its loss."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from torch import Tensor

from daastar.encoders import Costs
from daastar.errors import InputError
from daastar.planner.losses import GuidanceLoss, NegativeLogLikelihood, Step
from daastar.search.angular import Weights
from daastar.search.soft_layer import TurnsName

MethodName = Literal[
    "daa-soft", "daa-dense", "daa-mix", "daa-min", "daa-max", "neural-astar", "random-walk", "transpath"
]


@dataclass(frozen=True)
class AngularSearch:
    """DAA*'s search (Xu 2025), or TransPath's focal search (Kirilenko et al. 2023).

    Args:
        kind: A method of `daastar.AngularAStar`, or "transpath".
        weights: First values for any of lam, kappa and alpha. One that starts at 0 or 1 stays there.
        fixed: Any of those three that are not to be learned, whatever the kind.
    """

    kind: str = field(default="daa-mix", metadata={"option": False})
    weights: dict[str, float] | None = None
    fixed: dict[str, float] = field(default_factory=dict, metadata={"option": False})

    def __post_init__(self) -> None:
        if not all(name in Weights._fields and 0 <= x <= 1 for name, x in (self.weights or {}).items()):
            raise InputError(f"weights takes lam, kappa and alpha, each in [0, 1]; got {self.weights}")


@dataclass(frozen=True)
class SoftSearch:
    """The sum over all walks, with DAA*'s angle term.

    Args:
        turns: The learned turn costs: "free" for each size of turn, "linear" in the angle as in DAA*, or
            "none".
        route: "cheapest" suits references that are optimal, and "likeliest" people's tracks. With "auto",
            validation chooses.
    """

    turns: TurnsName = "free"
    route: Literal["auto", "cheapest", "likeliest"] = "auto"


@dataclass(frozen=True)
class Method:
    """How a planner learns and plans. `METHODS` has the built-in ones; `dataclasses.replace` makes variants.

    Args:
        name: Its row in a table.
        search: What follows the costs.
        costs: How the encoder's scores become costs.
        loss: From a `Step` to the number that training minimises.
    """

    name: str
    search: AngularSearch | SoftSearch
    costs: Costs
    loss: Callable[[Step], Tensor]

    def __post_init__(self) -> None:
        if self.is_focal and isinstance(self.loss, GuidanceLoss) and self.loss.path_weight:
            raise InputError(
                "transpath's search has no gradient: set path_weight to 0, probability_weight to 1"
            )

    @property
    def is_focal(self) -> bool:
        return isinstance(self.search, AngularSearch) and self.search.kind == "transpath"


METHODS = {
    method.name: method
    for method in (
        Method("daa-soft", SoftSearch(), Costs("exp", 1.0, learn_scale=False), NegativeLogLikelihood()),
        Method(  # Chosen by the ablation in docs/training/recipe.md
            "daa-dense",
            AngularSearch(weights={"lam": 0.55, "kappa": 0.03, "alpha": 0.25}),
            Costs("surprise", 0.7),
            GuidanceLoss(likelihood_weight=1.0),
        ),
        *(
            Method(name, AngularSearch(name), Costs(), GuidanceLoss(path_weight=1.0))
            for name in ("daa-mix", "daa-min", "daa-max", "neural-astar", "random-walk")
        ),
        Method("transpath", AngularSearch("transpath"), Costs(), GuidanceLoss(probability_weight=1.0)),
    )
}


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"unknown method {name!r}; choose from {', '.join(METHODS)}")
    return METHODS[name]
