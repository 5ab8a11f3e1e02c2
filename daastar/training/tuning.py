"""Fitting a trained planner's search to the figures that its user wants, on validation problems."""

import math
from collections.abc import Iterable, Mapping

import numpy as np
import torch

from daastar.data.problems import Problems
from daastar.evaluation import uniform_search
from daastar.metrics.measures import Scores, effort_saved, similarity
from daastar.metrics.table import join_scores
from daastar.planner.model import Planner

LOWER_IS_BETTER = "CD", "Hist"
TRIALS = 160
WIDEST, NARROWEST = 1.0, 0.1  # how far the first and the last trials stray from the best so far
STEPS = {"scale": 0.5, "lam": 0.4, "kappa": 1.0, "alpha": 1.5}  # in the logarithm or the logit


def tune_search(planner: Planner, batches: Iterable[Problems], aim: Mapping[str, float]) -> dict[str, float]:
    """Set the cost scale and the learned search weights so that the worst measure beats `aim` by most.

    Margins count in standard deviations over the problems. Returns the means under the chosen values.
    The measures have no gradient, so this is a seeded random search; the encoder runs once.
    """
    scale = planner.encoder.scale.item()
    prepared = [
        (
            batch,
            planner.costs(batch.image, batch.start, batch.goal, batch.image_index) / scale,
            uniform_search(batch),
        )
        for batch in batches
    ]

    def measure(values: dict[str, float]) -> Scores:
        planner.layer.set_weights({name: 1 / (1 + math.exp(-values[name])) for name in planner.layer.logits})
        planner.encoder.signed_scale.data = torch.tensor(math.exp(values["scale"])).to(planner.encoder.scale)
        parts = []
        for batch, cost, baseline in prepared:
            scaled = cost * planner.encoder.scale.item()
            searched = planner.search(scaled, batch.start, batch.goal, batch.free, **batch.layout.moves)
            parts.append(similarity(searched, batch.reference) | {"Ep": effort_saved(searched, baseline)})
        return join_scores(parts)

    rng = np.random.default_rng(0)
    best = {"scale": math.log(scale)} | {name: logit.item() for name, logit in planner.layer.logits.items()}
    best_margin = _least_margin(measure(best), aim)
    for spread in np.geomspace(WIDEST, NARROWEST, TRIALS):
        trial = {name: value + spread * STEPS[name] * rng.standard_normal() for name, value in best.items()}
        if (margin := _least_margin(measure(trial), aim)) > best_margin:
            best, best_margin = trial, margin
    return {name: float(np.nanmean(values)) for name, values in measure(best).items()}


def _least_margin(scores: Scores, aim: Mapping[str, float]) -> float:
    margins = (
        (np.nanmean(scores[name]) - wanted)
        / (np.nanstd(scores[name]) + 1)
        * (-1) ** (name in LOWER_IS_BETTER)
        for name, wanted in aim.items()
    )
    return float(min(margins))
