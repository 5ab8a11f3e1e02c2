"""Learning curves of agents."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from daastar.files import atomic_write

SMOOTHING, SHARE = 20, 25  # A point is the mean over this many episodes, or over this part of a long run.

Log = Mapping[str, np.ndarray]


def draw_curves(
    runs: Mapping[str, Sequence[Log]], measures: Sequence[str], path: Path, by: str = "episodes"
) -> None:
    """Draw learning curves, and save the picture.

    Args:
        runs: For each name, the logs of its runs, as columns with a row for each episode. They share a
            colour.
        measures: The columns to draw, each in its own panel.
        path: The picture's file.
        by: The column along the x axis, or "episodes".
    """
    figure = Figure(figsize=(4 * len(measures) + 2 * (len(runs) > 1), 3.4), layout="constrained")
    for axes, measure in zip(figure.subplots(1, len(measures), squeeze=False)[0], measures, strict=True):
        axes.set(xlabel=f"training {by.removeprefix('env_')}", title=measure)
        axes.locator_params(axis="x", nbins=5)
        for number, (name, logs) in enumerate(runs.items()):
            for log in logs:
                sums, counts = np.cumsum([0, *log[measure]]), np.arange(1, len(log[measure]) + 1)
                spans = np.minimum(counts, max(SMOOTHING, len(counts) // SHARE))
                label = name.replace("$", r"\$") if log is logs[0] and measure == measures[0] else None
                style = {
                    "color": f"C{number % 10}",
                    "linestyle": ("-", "--", ":")[number // 10 % 3],
                    "linewidth": 1,
                }
                axes.plot(
                    log.get(by, counts), (sums[counts] - sums[counts - spans]) / spans, label=label, **style
                )
    if len(runs) > 1:
        figure.legend(loc="outside right upper", fontsize="x-small")
    with atomic_write(path) as scratch:
        figure.savefig(scratch, format="png", dpi=110)
