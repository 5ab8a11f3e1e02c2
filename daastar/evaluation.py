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


class Candidate(NamedTuple):
    """A planner in a table. Candidates of one name are seeds of one method."""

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
    candidates = [*map(Candidate, baselines), *load_candidates(checkpoints, qualities=qualities)]
    return tabulate([candidate.name for candidate in candidates], score(sets, candidates))


def load_candidates(
    checkpoints: Sequence[str | Path], taken: Sequence[str] = (), qualities: Sequence[float] = (AS_TRAINED,)
) -> list[Candidate]:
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
    return at_qualities(list(map(Candidate, names, planners)), qualities)


def at_qualities(candidates: Sequence[Candidate], qualities: Sequence[float]) -> list[Candidate]:
    """Each learned candidate once for each quality, under a name that says which."""
    return [
        Candidate(name if quality == AS_TRAINED else f"{name}, quality {quality:g}", planner, quality)
        for name, planner, _ in candidates
        for quality in dict.fromkeys(map(check_quality, qualities))
    ]


def score(
    sets: Sequence[ProblemSet], candidates: Sequence[Candidate], authors_ep: bool = False
) -> dict[str, list[Scores]]:
    """For each family, each candidate's scores on every problem."""
    batches = defaultdict(list)
    for problem_set in sets:
        size = int(np.clip(PIXELS_PER_BATCH // np.prod(problem_set.layout.image_shape), 1, 512))
        for problems in problem_set.batches(size):
            batches[problem_set.family].append(score_batch(problems, candidates, authors_ep))
    return {
        family: [join_scores(own) for own in zip(*parts, strict=True)] for family, parts in batches.items()
    }


def score_batch(
    problems: Problems, candidates: Sequence[Candidate], authors_ep: bool = False
) -> list[Scores]:
    learned = {candidate.planner: candidate for candidate in candidates if candidate.planner}
    costs: dict = {planner: learned_costs(problems, candidate) for planner, candidate in learned.items()}
    results = [solve(problems, candidate, costs.get(candidate.planner)) for candidate in candidates]
    scores = area_similarity(
        [result.paths for result in results], problems.reference, problems.layout.grid_shape
    )
    baseline = cache(partial(uniform_search, problems))  # Seeds of one method share theirs.
    for candidate, result, own in zip(candidates, results, scores, strict=True):
        own |= similarity(result, problems.reference) | {"Ep": effort_saved(result, baseline(Weights()))}
        if authors_ep and candidate.planner:
            weights = AUTHORS_BASELINES.get(getattr(candidate.planner, "method", ""), Weights())
            own["Ep-authors"] = effort_saved(result, baseline(weights))
    if problems.true_cost is not None:
        optimal = optimal_costs(problems.true_cost, problems.start, problems.goal, **problems.layout.moves)
        for result, own in zip(results, scores, strict=True):
            own |= optimality(result, problems.true_cost, optimal)
    return scores


def solve(problems: Problems, candidate: Candidate, cost: np.ndarray | None) -> Searched:
    """`cost` is the candidate's `learned_costs`, or None for a classical planner."""
    ends, moves = (problems.start, problems.goal), problems.layout.moves
    if candidate.planner is None or cost is None:
        return search_baseline(candidate.name, problems.free, *ends, **moves)
    return candidate.planner.search(cost, *ends, problems.free, **moves, quality=candidate.quality)


def learned_costs(problems: Problems, candidate: Candidate) -> np.ndarray:
    planner, layout = candidate.planner, problems.layout
    assert planner is not None
    if (planner.channels, planner.stride) != (layout.channels, layout.stride):
        raise InputError(f"{candidate.name}: {planner.expectation()}, but the data has {layout.kind}")
    return planner.costs(problems.image, problems.start, problems.goal)


def uniform_search(problems: Problems, weights: Weights = Weights()) -> Searched:  # noqa: B008
    """With the default weights, this is the plain A* against which Ep is measured."""
    ones = np.ones(problems.free.shape, np.float32)
    return angular_search(
        ones, problems.start, problems.goal, problems.free, weights, **problems.layout.moves
    )
