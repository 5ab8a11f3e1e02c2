"""A few problems of a table: the map, each learned cost, and each search against the reference."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from daastar.data.problems import Problems, ProblemSet
from daastar.evaluation import Candidate, learned_costs, solve
from daastar.files import atomic_write
from daastar.planner.soft_routes import SoftRoutes
from daastar.search.paths import PAD
from daastar.viz.sheet import as_rgb

EXAMPLES = 6
PATH, REFERENCE, WALL = "#d55e00", "#0072b2", "#333333"
CLOSED, CORRIDOR = (0.95, 0.8, 0.2, 0.55), (0.95, 0.6, 0.85, 0.85)

Colour = tuple[float, float, float, float]


def draw_comparison(sets: Sequence[ProblemSet], candidates: Sequence[Candidate], file: Path) -> None:
    """One column for each problem. They are spaced evenly through the data, not chosen by their results."""
    learned = {candidate.name: candidate for candidate in reversed(candidates) if candidate.planner}
    shown = [
        *[candidate for candidate in candidates if not candidate.planner][:1],
        *reversed(learned.values()),
    ]
    examples = _examples(sets)
    rows = 1 + len(shown) + len(learned)
    figure = Figure(figsize=(1.7 * len(examples) + 1, 1.7 * rows + 0.6), layout="constrained")
    grid = figure.subplots(rows, len(examples), squeeze=False, subplot_kw={"xticks": [], "yticks": []})
    shades: dict[str, Colour] = {}  # for the legend
    for (family, problem), column in zip(examples, grid.T, strict=True):
        column[0].set_title(family, fontsize=9, parse_math=False)
        panels, labels = iter(column), ["map"]
        _draw_map(next(panels), problem)
        for candidate in shown:
            cost = learned_costs(problem, candidate) if candidate.planner else None
            if cost is not None:
                cost_picture = _draw_cost(next(panels), problem, cost)
                labels.append("learned cost")
            routes = candidate.planner and candidate.planner.search_settings()
            searched = solve(problem, candidate, cost)
            if cost is not None and isinstance(routes, SoftRoutes):
                task = cost, problem.start, problem.goal, problem.free
                shading = routes.corridors(*task, **problem.layout.moves).clip(0, 1) ** 0.5
                colour = shades["corridor"] = CORRIDOR
            else:
                shading = searched.closed
                colour = shades["closed"] = CLOSED
            _draw_search(next(panels), problem, searched.paths[0], shading[0], colour)
            labels.append(candidate.name)
    for panel, label in zip(grid[:, 0], labels, strict=True):
        panel.set_ylabel(label, fontsize=9, parse_math=False)
    for label, row in zip(labels, grid, strict=True):
        if label == "learned cost":
            bar = figure.colorbar(cost_picture, ax=row.tolist(), pad=0.01, aspect=12)
            bar.set_ticks(list(cost_picture.get_clim()), labels=["cheap", "dear"], fontsize=8)
    _draw_legend(figure, shades)
    with atomic_write(file) as scratch:
        figure.savefig(scratch, format=file.suffix[1:], dpi=100)


def _draw_legend(figure: Figure, shades: dict[str, Colour]) -> None:
    keys: list[Artist] = [
        Line2D([], [], color=REFERENCE, label="reference"),
        Line2D([], [], color=PATH, label="planned"),
    ]
    keys += [
        Line2D([], [], color="black", marker=mark, ls="", label=end)
        for mark, end in (("o", "start"), ("*", "goal"))
    ]
    keys += [Patch(color=colour, label=label) for label, colour in shades.items()]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)


def _examples(sets: Sequence[ProblemSet]) -> list[tuple[str, Problems]]:
    firsts = np.cumsum([0, *map(len, sets)])
    places = np.unique(((np.arange(EXAMPLES) + 0.5) / EXAMPLES * firsts[-1]).astype(int))
    owners = np.searchsorted(firsts, places, side="right") - 1
    return [
        (sets[owner].family, sets[owner].take(np.array([place - firsts[owner]])))
        for owner, place in zip(owners, places, strict=True)
    ]


def _draw_map(panel: Axes, problem: Problems) -> None:
    height, width = problem.layout.grid_shape
    picture, extent = problem.image[0].transpose(1, 2, 0), (-0.5, width - 0.5, height - 0.5, -0.5)
    if not problem.layout.binary:
        picture = as_rgb(picture)
    panel.imshow(picture, cmap="gray", vmin=-64, vmax=255, extent=extent, interpolation="nearest")
    _draw_path(panel, problem.reference[0], REFERENCE)
    for point, mark in ((problem.start[0], "o"), (problem.goal[0], "*")):
        panel.plot(
            *point[::-1], marker=mark, color="black", mec="white", mew=0.4, ms=7, zorder=3, clip_on=False
        )


def _draw_cost(panel: Axes, problem: Problems, cost: np.ndarray) -> AxesImage:
    """Costs by move are averaged. Each panel spans its own range."""
    panel.set_facecolor(WALL)
    by_cell = cost.reshape(-1, *problem.layout.grid_shape).mean(axis=0)
    return panel.imshow(np.ma.masked_where(~problem.free[0], by_cell), interpolation="nearest")


def _draw_search(
    panel: Axes, problem: Problems, path: np.ndarray, shading: np.ndarray, colour: Colour
) -> None:
    """`shading` is how strongly each cell takes the colour, from 0 to 1."""
    _draw_map(panel, problem)
    tint = np.tile(colour, (*shading.shape, 1))
    tint[..., 3] *= shading
    panel.imshow(tint, interpolation="nearest")
    _draw_path(panel, path, PATH)


def _draw_path(panel: Axes, path: np.ndarray, colour: str) -> None:
    rows, cols = path[path[:, 0] != PAD].T
    panel.plot(cols, rows, color=colour, linewidth=1.5)
