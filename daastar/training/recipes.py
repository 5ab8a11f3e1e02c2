"""A recipe is all that decides how a planner is trained. The data chooses one, and flat options change it."""

import copy
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, get_type_hints

from torch import nn

from daastar.encoders import Costs, EncoderSettings
from daastar.errors import InputError
from daastar.planner.losses import GuidanceLoss, NegativeLogLikelihood
from daastar.planner.methods import METHODS, AngularSearch, Method, SoftSearch, method_named
from daastar.training.optimizers import OptimizerSettings
from daastar.training.validation import Selection

PARTS = (
    *(SoftSearch, AngularSearch, Costs, NegativeLogLikelihood, GuidanceLoss),
    *(EncoderSettings, OptimizerSettings, Selection),
)
# An option belongs to the part that has a field of its name. A part's own `name` goes by the part's.
NAMED = {EncoderSettings: "encoder", OptimizerSettings: "optimizer"}
NOT_SOFT = "aim", "weights", "likelihood_weight", "path_weight", "probability_weight", "cost_weight"
ONLY_SOFT = "turns", "route", "trim", "tolerance", "by_move", "symmetric"
# Recorded tracks scatter, and a site has too few of them to let validation choose the route. Its prior was
# chosen for costs that grow as the scores do.
SITE_METHOD = replace(
    METHODS["daa-soft"],
    search=SoftSearch(route="likeliest"),
    costs=Costs("surprise", 1.0, learn_scale=False),
    loss=NegativeLogLikelihood(tolerance=0.1),
)


@dataclass(frozen=True)
class Recipe:
    method: Method
    encoder: EncoderSettings | nn.Module
    optimizer: OptimizerSettings
    selection: Selection

    def __post_init__(self) -> None:
        if "NLL" in self.selection.select and not isinstance(self.method.search, SoftSearch):
            raise InputError(f"NLL is the loss of daa-soft, so {self.method.name} cannot select by it")

    @staticmethod
    def of(method: Method, site: bool = False) -> "Recipe":
        """The usual companions of a method."""
        if isinstance(method.search, SoftSearch) and site:
            optimizer = OptimizerSettings("adamw", 2e-2, search_lr=8e-2, patience=24)
            method = SITE_METHOD if method == METHODS["daa-soft"] else method
            return Recipe(method, EncoderSettings("site", passes=1), optimizer, Selection(("NLL",)))
        if isinstance(method.search, SoftSearch):
            optimizer = OptimizerSettings("muon", 1e-2, search_lr=5e-2, patience=40)
            return Recipe(method, EncoderSettings("context", passes=1), optimizer, Selection(("NLL",)))
        if method.name == "daa-dense":
            return Recipe(
                method, EncoderSettings("stacked"), OptimizerSettings("muon", 1e-2, 1e-3), Selection()
            )
        return Recipe(method, EncoderSettings("compact"), OptimizerSettings(), Selection())

    def changed(self, options: Mapping[str, Any]) -> "Recipe":
        """With these flat options. `weights` adds to the method's own."""
        method, options = self.method, dict(options)
        if isinstance(method.search, SoftSearch) and (foreign := [x for x in NOT_SOFT if x in options]):
            raise InputError(f"{foreign[0]} is no setting of daa-soft; leave it out, or set it to null")
        if isinstance(method.search, AngularSearch) and "weights" in options:
            options["weights"] = (method.search.weights or {}) | options["weights"]

        def change(part: Any) -> Any:
            return (
                replace(part, **own)
                if (own := {f: options[x] for x, f in _options(part) if x in options})
                else part
            )

        method = replace(
            method, search=change(method.search), costs=change(method.costs), loss=change(method.loss)
        )
        return Recipe(method, change(self.encoder), change(self.optimizer), change(self.selection))

    def options(self) -> dict[str, Any]:
        """Every flat option's value, and None for those that do not apply."""
        method = self.method
        parts = method.search, method.costs, method.loss, self.encoder, self.optimizer, self.selection
        own = {option: getattr(part, field) for part in parts for option, field in _options(part)}
        return copy.deepcopy(dict.fromkeys(OPTIONS) | own | {"select": list(self.selection.select)})


def default_method(options: Mapping[str, Any], own_encoder: bool, shortest_paths: bool) -> Method:
    """`daa-dense` on binary maps labelled by shortest paths, and else `daa-soft`; or an option's method."""
    soft = own_encoder or not shortest_paths or any(name in options for name in ONLY_SOFT)
    return method_named("daa-soft" if soft and not any(name in options for name in NOT_SOFT) else "daa-dense")


def option_help() -> dict[str, tuple[Any, str]]:
    """Each flat option's type, and its description from its part's docstring."""
    from docstring_parser import parse

    described: dict[str, tuple[Any, str]] = {}
    for part in PARTS:
        words = {
            line.arg_name: " ".join(str(line.description).split())
            for line in parse(part.__doc__ or "").params
        }
        described |= {option: (get_type_hints(part)[field], words[field]) for option, field in _options(part)}
    return described


def _options(part: Any) -> Iterator[tuple[str, str]]:
    """(option, field) for a part or its class. A user's own encoder or loss has none."""
    kind = part if isinstance(part, type) else type(part)
    if is_dataclass(kind) and kind in PARTS:
        for field in fields(kind):
            if field.metadata.get("option", True):
                yield NAMED[kind] if field.name == "name" else field.name, field.name


OPTIONS = [option for part in PARTS for option, _ in _options(part)]
