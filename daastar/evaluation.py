"""Planners x datasets -> scored problems."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import daastar
from daastar.data.problems import Problems, ProblemSet
from daastar.errors import InputError
from daastar.metrics.measures import Scores, area_similarity, effort_saved, optimality, similarity
from daastar.metrics.table import Table, join_scores, tabulate
from daastar.planner.base import LearnedPlanner
from daastar.planner.quality import AS_TRAINED, check_quality
from daastar.search.angular import Weights, angular_search
from daastar.search.baselines import BASELINES, optimal_costs, search_baseline
from daastar.search.paths import Searched

PIXELS_PER_BATCH = 2**22

# The DAA* authors' code measures Ep against an A* that keeps the method's angle term on.
AUTHORS_BASELINES = {
    "daa-min": Weights(kappa=0.5, alpha=1),
    "daa-max": Weights(kappa=0.5, alpha=0),
    "daa-mix": Weights(kappa=0.5, alpha=0.5),
}


class Entrant(NamedTuple):
    """A planner in a table. Entrants of one name are seeds of one method."""

    name: str
    planner: LearnedPlanner | None = None  # None for the classical planner of that name
    quality: float = AS_TRAINED


def evaluate(
    sets: Sequence[ProblemSet],
    checkpoints: Sequence[str | Path] = (),
    baselines: Sequence[str] = tuple(BASELINES),
    qualities: Sequence[float] = (AS_TRAINED,),
) -> Table:
    """The table of `daastar eval`."""
    entrants = [*map(Entrant, baselines), *load_entrants(checkpoints, qualities=qualities)]
    return tabulate([entrant.name for entrant in entrants], score(sets, entrants))


def load_entrants(
    checkpoints: Sequence[str | Path], taken: Sequence[str] = (), qualities: Sequence[float] = (AS_TRAINED,)
) -> list[Entrant]:
    """Name each checkpoint's rows. Runs that differ in the seed alone share them; no others do."""
    planners = [daastar.Planner.load(checkpoint) for checkpoint in checkpoints]
    rows: dict[tuple[str, str], str] = {}  # (name, recipe) -> its first checkpoint
    keys, seen = [], set()
    for checkpoint, planner in zip(checkpoints, planners, strict=True):
        name, recipe, seed = (str(planner.about.get(key)) for key in ("name", "recipe", "seed"))
        if "recipe" not in planner.about or (name, recipe, seed) in seen:
            recipe = str(checkpoint)
        seen.add((name, recipe, seed))
        keys.append((name, recipe))
        rows.setdefault(keys[-1], str(checkpoint))
    uses = Counter([*BASELINES, *taken, *(name for name, _ in rows)])
    names = (name if uses[name] == 1 else f"{name} ({rows[name, recipe]})" for name, recipe in keys)
    return at_qualities(list(map(Entrant, names, planners)), qualities)


def at_qualities(entrants: Sequence[Entrant], qualities: Sequence[float]) -> list[Entrant]:
    """Each learned entrant once for each quality, under a name that says which."""
    return [
        Entrant(name if quality == AS_TRAINED else f"{name}, quality {quality:g}", planner, quality)
        for name, planner, _ in entrants
        for quality in dict.fromkeys(map(check_quality, qualities))
    ]


def score(
    sets: Sequence[ProblemSet], entrants: Sequence[Entrant], authors_ep: bool = False
) -> dict[str, list[Scores]]:
    """For each family, each entrant's scores on every problem."""
    batches = defaultdict(list)
    for problem_set in sets:
        size = int(np.clip(PIXELS_PER_BATCH // np.prod(problem_set.layout.image_shape), 1, 512))
        for problems in problem_set.batches(size):
            batches[problem_set.family].append(score_batch(problems, entrants, authors_ep))
    return {
        family: [join_scores(own) for own in zip(*parts, strict=True)] for family, parts in batches.items()
    }


def score_batch(problems: Problems, entrants: Sequence[Entrant], authors_ep: bool = False) -> list[Scores]:
    learned = {entrant.planner: entrant for entrant in entrants if entrant.planner}
    costs: dict = {planner: learned_costs(problems, entrant) for planner, entrant in learned.items()}
    results = [solve(problems, entrant, costs.get(entrant.planner)) for entrant in entrants]
    scores = area_similarity(
        [result.paths for result in results], problems.reference, problems.layout.grid_shape
    )
    baseline = cache(partial(uniform_search, problems))  # Seeds of one method share theirs.
    for entrant, result, own in zip(entrants, results, scores, strict=True):
        own |= similarity(result, problems.reference) | {"Ep": effort_saved(result, baseline(Weights()))}
        if authors_ep and entrant.planner:
            weights = AUTHORS_BASELINES.get(getattr(entrant.planner, "method", ""), Weights())
            own["Ep-authors"] = effort_saved(result, baseline(weights))
    if problems.true_cost is not None:
        optimal = optimal_costs(problems.true_cost, problems.start, problems.goal, **problems.layout.moves)
        for result, own in zip(results, scores, strict=True):
            own |= optimality(result, problems.true_cost, optimal)
    return scores


def solve(problems: Problems, entrant: Entrant, cost: np.ndarray | None) -> Searched:
    """`cost` is the entrant's `learned_costs`, or None for a classical planner."""
    ends, moves = (problems.start, problems.goal), problems.layout.moves
    if entrant.planner is None or cost is None:
        return search_baseline(entrant.name, problems.free, *ends, **moves)
    return entrant.planner.search(cost, *ends, problems.free, **moves, quality=entrant.quality)


def learned_costs(problems: Problems, entrant: Entrant) -> np.ndarray:
    planner, layout = entrant.planner, problems.layout
    assert planner is not None
    if (planner.channels, planner.stride) != (layout.channels, layout.stride):
        raise InputError(f"{entrant.name}: {planner.expectation()}, but the data has {layout.picture_text}")
    return planner.costs(problems.image, problems.start, problems.goal)


def uniform_search(problems: Problems, weights: Weights = Weights()) -> Searched:  # noqa: B008
    """With the default weights, this is the plain A* against which Ep is measured."""
    ones = np.ones(problems.free.shape, np.float32)
    return angular_search(
        ones, problems.start, problems.goal, problems.free, weights, **problems.layout.moves
    )
