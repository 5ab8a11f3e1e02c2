"""What a validation measures, and the one score that picks a run's best weights."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from daastar.data.paths import unpadded
from daastar.data.problems import Problems
from daastar.errors import InputError
from daastar.evaluation import Candidate, score_batch, uniform_search
from daastar.metrics.measures import Scores, effort_saved, route_gap, similarity
from daastar.planner.methods import SoftSearch
from daastar.planner.model import Planner
from daastar.planner.soft_routes import SoftRoutes
from daastar.search.paths import path_lengths

Measure = Literal["NLL", "SPR", "PSIM", "Ep", "Ep-authors", "Hist"]
Means = dict[str, float]

AIMS = "SPR", "PSIM", "CD", "Ep", "Hist"
ROUTES = "cheapest", "likeliest"
NEAR_LEAST = 1.02  # A reference counts as optimal if its energy is within this factor of the least.


@dataclass(frozen=True)
class Selection:
    """What validation is for.

    Args:
        select: The best weights have the best mean of each validation problem's harmonic mean of these
            measures. Hist counts as 100 - Hist. NLL, the loss of "daa-soft" for each move, stands alone.
        aim: Wanted validation figures, such as {SPR: 95, Ep: 40}. `daastar train` ends by tuning the scale,
            lam, kappa and alpha to them.
    """

    select: Sequence[Measure] = ("SPR", "PSIM")
    aim: dict[str, float] | None = None

    def __post_init__(self) -> None:
        if not self.select or ("NLL" in self.select and len(self.select) > 1):
            raise InputError("select must name a measure, and NLL stands alone")
        if not all(name in AIMS and math.isfinite(x) for name, x in (self.aim or {}).items()):
            raise InputError(f"aim takes a figure for any of {', '.join(AIMS)}; got {self.aim}")

    def figures(self, scores: Scores) -> Means:
        """The means that are logged, with the `score`."""
        if "NLL" in self.select:
            score = -scores["NLL"]
        else:
            values = np.array(
                [100 - scores[name] if name == "Hist" else scores[name] for name in self.select]
            )
            with np.errstate(divide="ignore"):
                score = len(values) / (1 / values).sum(axis=0)
        logged = {name: scores[name] for name in (("NLL", "Gap", "PSIM", "CD") if "NLL" in scores else AIMS)}
        return {name: float(np.nanmean(values)) for name, values in ({"score": score} | logged).items()}


def validate(planner: Planner, problems: Problems, selection: Selection) -> dict[str, Means]:
    """One batch's figures for each kind of route that the planner might take. Only `daa-soft` has several."""
    search, routes = planner.method.search, planner.search_settings()
    if not (isinstance(search, SoftSearch) and isinstance(routes, SoftRoutes)):
        candidate = Candidate("the planner", planner)
        return {"": selection.figures(*score_batch(problems, [candidate], "Ep-authors" in selection.select))}
    cost = planner.costs(problems.image, problems.start, problems.goal, problems.image_index)
    sums = routes.sums(cost, problems.free, **problems.layout.moves)
    moves = np.maximum(path_lengths(problems.reference) - 1, 1)
    nll, figures = sums.likelihood(problems.reference, gradient=False).nll / moves, {}
    for kind in ROUTES if search.route == "auto" else [search.route]:
        task = cost, problems.start, problems.goal, problems.free
        found = replace(routes, likeliest=kind == "likeliest").search(*task, **problems.layout.moves)
        pairs = zip(unpadded(found.paths), unpadded(problems.reference), strict=True)
        scores = similarity(found, problems.reference) | {"NLL": nll}
        if {"Ep", "Ep-authors"} & set(selection.select):
            scores["Ep"] = scores["Ep-authors"] = effort_saved(found, uniform_search(problems))
        scores["Gap"] = np.array([route_gap(path, reference, spacing=0.5) for path, reference in pairs])
        figures[kind] = selection.figures(scores)
        if kind == "cheapest":
            optimal = sums.energy(problems.reference) <= NEAR_LEAST * sums.energy(found.paths)
            figures[kind]["near_least"] = float(optimal.mean())
    return figures


def best_route(figures: dict[str, Means]) -> str:
    """The cheapest if most references are all but optimal under the learned costs; else the closer one.

    Among many optimal paths the likeliest route is the closer too, though it need not be one of them.
    """
    if figures.get("cheapest", {}).get("near_least", 0) > 0.5:
        return "cheapest"
    return min(figures, key=lambda kind: figures[kind].get("Gap", 0))
