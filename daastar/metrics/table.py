"""Scores gathered into rows: a mean over problems, then a mean and a spread over each method's seeds."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from daastar.metrics.measures import Scores

Means = dict[str, float]  # a measure's name -> its mean; NaN where no problem counts


STANDARD = "SPR", "PSIM", "ASIM", "CD", "Ep", "Hist", "Area", "Unsolved"
OCCASIONAL = "Cost", "Optimal", "Ep-authors"
RESERVED = {"method", "seeds", "std", "family", *STANDARD, *OCCASIONAL}  # no name for a user's metric


class Row(dict[str, Any]):
    """One method's results: "method", each measure's mean, the number of "seeds", and "std".

    "std" holds each measure's sample standard deviation over the seeds, and is empty for one seed.
    """

    def __init__(self, method: str, seeds: int, mean: Means, spread: Means) -> None:
        super().__init__({"method": method, **mean, "seeds": seeds, "std": spread})
        self.method, self.seeds, self.mean, self.spread = method, seeds, mean, spread

    def __reduce__(self) -> tuple:
        return Row, (self.method, self.seeds, self.mean, self.spread)


@dataclass(frozen=True)
class Table:
    """The rows over all problems, and those of each family. As text it is a Markdown table."""

    problems: int
    rows: list[Row]
    families: dict[str, list[Row]]
    paper: Mapping[str, Means] = field(
        default_factory=dict
    )  # by method: published figures to show beside ours

    def __str__(self) -> str:
        from daastar.metrics.formats import as_markdown  # That module needs this one.

        return as_markdown(self)


def tabulate(methods: Sequence[str], scores: Mapping[str, Sequence[Scores]], pooled: bool = True) -> Table:
    """Build the table from each family's scores, which come in the order of `methods`.

    A name that repeats in `methods` stands for seeds of one method. The overall rows weigh all problems
    alike if `pooled`, and else all families.
    """
    means = {family: [_means(own) for own in runs] for family, runs in scores.items()}
    by_run = zip(*(scores if pooled else means).values(), strict=True)
    overall = [_means(join_scores(parts)) for parts in by_run]
    problems = sum(len(runs[0]["SPR"]) for runs in scores.values())
    return Table(
        problems, _rows(methods, overall), {family: _rows(methods, own) for family, own in means.items()}
    )


def join_scores(parts: Sequence[Mapping]) -> Scores:
    """The measures that all parts have, over all their problems."""
    shared = (name for name in parts[0] if all(name in part for part in parts))
    return {name: np.hstack([part[name] for part in parts]) for name in shared}


def _means(scores: Scores) -> Means:
    counted = {name: values[~np.isnan(values)] for name, values in scores.items()}
    return {name: float(values.mean()) if len(values) else np.nan for name, values in counted.items()}


def _rows(methods: Sequence[str], means: Sequence[Means]) -> list[Row]:
    seeds = defaultdict(list)
    for method, own in zip(methods, means, strict=True):
        seeds[method].append(own)
    rows = []
    for method, runs in seeds.items():
        joined = join_scores(runs)
        spread = {name: float(values.std(ddof=1)) for name, values in joined.items() if len(runs) > 1}
        rows.append(Row(method, len(runs), _means(joined), spread))
    return rows
