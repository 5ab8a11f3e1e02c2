"""Pictures of a site: its trips, its costs and planned routes, over its first layer."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.typing import ColorType

from daastar.data import Split
from daastar.files import atomic_write
from daastar.sites.build import Site
from daastar.sites.ground import Ground
from daastar.sites.layers import Layer
from daastar.sites.planning import Route, SitePlanner
from daastar.viz.sheet import as_rgb

SPLIT_COLOURS = {"train": "#ffb000", "val": "#56b4e9", "test": "#ff4fa3"}
TRIP, ROUTE, BLOCKED = "#56b4e9", "#e4003a", to_rgba("#7a00c2", 0.6)
MOST_TRIPS, MOST_ROUTES = 500, 12  # More would hide the ground.
PANEL_INCHES = 5.0


def draw_trips(site: Site, file: Path) -> None:
    """The site with the trips of each split."""
    picture = _Picture(site.ground, site.image, panels=1, inches=1.6 * PANEL_INCHES)
    for split, trips in site.splits.items():
        shown = trips.trips(_spread(len(trips), MOST_TRIPS))
        picture.lines(0, shown, SPLIT_COLOURS[split], f"{split}: {len(trips):,} trips", 0.7)
    picture.save(file)


def draw_scores(site: Site, split: Split, planner: SitePlanner, file: Path) -> None:
    """The training trips, the learned costs, and some trips of `split` beside their planned routes."""
    picture, trips = _Picture(site.ground, site.image, panels=3), site.split(split)
    if training := site.splits.get("train"):
        shown = training.trips(_spread(len(training), MOST_TRIPS))
        picture.lines(0, shown, SPLIT_COLOURS["train"], "training trips", 0.5)
    picture.costs(1, planner.field.cost)
    shown = trips.trips(_spread(len(trips), MOST_ROUTES))  # evenly through the data, whatever their scores
    picture.lines(2, shown, TRIP, f"{split} trips", 1.5)
    picture.routes(2, [planner.field.route(trip[0], trip[-1]) for trip in shown])
    picture.save(file)


def draw_route(planner: SitePlanner, route: Route, file: Path) -> None:
    """A route over the ground with its corridor, and over the costs."""
    picture = _Picture(planner.ground, planner.image, panels=2)
    if route.found:
        picture.shade(
            0, planner.field.corridor(route.cells[0], route.cells[-1]).clip(0, 1) ** 0.5, TRIP, "corridor"
        )
    picture.costs(1, planner.field.cost)
    for panel in (0, 1):
        picture.routes(panel, [route.cells])
    picture.save(file)


def _spread(count: int, most: int) -> np.ndarray:
    return np.unique(np.linspace(0, count - 1, most, dtype=int))


def _backdrop(layer: Layer, image: np.ndarray) -> np.ndarray:
    """The first layer: a photo in its own colours, and anything else stretched."""
    values = image[..., : layer.channels]
    if layer.classes:
        return as_rgb(np.nan_to_num(values).argmax(axis=2)[..., None])
    is_photo = layer.bands >= 3 and np.nanmin(values) >= 0 and 1 < np.nanmax(values) < 256
    return as_rgb(np.nan_to_num(values).astype(np.uint8) if is_photo else values)


class _Picture:
    """Panels that each show the ground, with axes in the site's own coordinates, and one legend."""

    def __init__(self, ground: Ground, image: np.ndarray, panels: int, inches: float = PANEL_INCHES) -> None:
        self.frame, self.unit = ground.frame, ground.frame.point_unit
        self.passable, self.keys = ground.passable, dict[str, Artist]()
        height, width = self.frame.cell_size * self.frame.shape
        across, down = inches * np.maximum(np.array([width, height]) / max(width, height), 0.5)
        self.figure = Figure(figsize=(max(across * panels + 1.5, 7), down + 0.9), layout="constrained")
        self.panels: Sequence[Axes] = self.figure.subplots(1, panels, squeeze=False, sharey=True)[0]
        (left, top), (right, bottom) = self._points(np.array([(0, 0), self.frame.shape]) - 0.5)
        self.place = {
            "extent": (left, right, bottom, top),
            "aspect": abs(height / (top - bottom) / width * (right - left)),
        }
        shown = _backdrop(ground.layers[0], image)
        names = (
            ("longitude", "latitude") if self.unit == "lonlat" else (f"x ({self.unit})", f"y ({self.unit})")
        )
        self.panels[0].set_ylabel(names[1])
        for number, panel in enumerate(self.panels):
            panel.imshow(shown, **self.place)
            panel.set(xlabel=names[0], autoscale_on=False)
            panel.ticklabel_format(style="plain", useOffset=False)
            panel.locator_params(nbins=4)
            if not self.passable.all():
                self.shade(number, ~self.passable, BLOCKED, "keep-out or no data")

    def shade(self, panel: int, strength: np.ndarray, colour: ColorType, label: str) -> None:
        pixels: np.ndarray = np.tile(to_rgba(colour), (*strength.shape, 1))
        pixels[..., 3] *= strength
        self.panels[panel].imshow(pixels, interpolation="nearest", **self.place)
        self.keys[label] = Patch(color=colour, label=label)

    def costs(self, panel: int, cost: np.ndarray) -> None:
        shown = np.ma.masked_where(~self.passable, cost)
        drawn = self.panels[panel].imshow(shown, vmax=np.quantile(shown.compressed(), 0.98), **self.place)
        self.figure.colorbar(drawn, label="cost of crossing a cell", shrink=0.7, extend="max")

    def lines(self, panel: int, lines: Sequence[np.ndarray], colour: str, label: str, width: float) -> None:
        alpha = float(np.clip(60 / max(len(lines), 1), 0.35, 1))
        points = [self._points(line) for line in lines if len(line)]
        self.panels[panel].add_collection(
            LineCollection(points, colors=colour, linewidths=width, alpha=alpha)
        )
        self.keys[label] = Line2D([], [], color=colour, label=label)

    def routes(self, panel: int, routes: Sequence[np.ndarray]) -> None:
        self.lines(panel, routes, ROUTE, "planned", 1.5)
        for index, mark, label in ((0, "o", "start"), (-1, "*", "goal")):
            ends = np.reshape([route[index] for route in routes if len(route)], (-1, 2))
            style: dict[str, Any] = {"color": "black", "mec": "white", "mew": 0.5, "label": label}
            (self.keys[label],) = self.panels[panel].plot(*self._points(ends).T, mark, ms=7, **style)

    def save(self, file: Path) -> None:
        keys = list(self.keys.values())
        self.figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
        with atomic_write(file) as scratch:
            self.figure.savefig(scratch, format=file.suffix[1:].lower(), dpi=110)

    def _points(self, cells: np.ndarray) -> np.ndarray:
        return self.frame.to_points(cells, self.unit)
