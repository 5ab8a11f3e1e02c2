"""A picture of a flight over real ground: its track from above, and its height profile."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import LightSource, ListedColormap
from matplotlib.figure import Figure
from PIL import Image

from daastar.flight.area import Area
from daastar.flight.limits import Limits
from daastar.flight.route import Flight, Profile
from daastar.viz.plan import GOAL, PATH, START, WALL

PIXELS = 900  # along the longer side of the view from above
MIN_MARGIN = 40.0  # metres around the track
EARTH, BAND, KEEP_OUT = "#c9bfa8", "#56b4e9", "#d7191c"


def draw_overflight(flight: Flight) -> Image.Image:
    """Draw a flight of `plan_flight`. Of one that was not found, the ground and the two ends are shown."""
    assert flight.airspace is not None
    area = flight.airspace.area
    track = (flight.points[:, :2] if flight.ends is None else flight.ends) * area.scale
    figure = Figure((9, 9.5 if flight.found else 7), dpi=110, layout="constrained")
    if flight.found:
        above, side = figure.subplots(2, height_ratios=(2.6, 1))
        above.plot(*(track - track[0]).T, ".-", color=_color(PATH), linewidth=2)
        _draw_profile(side, flight.profile(), flight.airspace.limits, area.is_bare)
    else:
        above = figure.subplots()
    _draw_ground(above, area, track)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")


def _draw_ground(axes: Axes, area: Area, track: np.ndarray) -> None:
    """A shaded relief, in which obstacles are darker the taller they are."""
    sides = np.ptp(track, axis=0)
    margins = np.maximum(max(MIN_MARGIN, 0.1 * sides.max()), (sides[::-1] * (1.3, 0.5) - sides) / 2)
    (west, south), (east, north) = corners = np.clip(
        [track.min(axis=0) - margins, track.max(axis=0) + margins], *area.corners
    )
    pixel = max(east - west, north - south) / PIXELS
    xs = np.linspace(west, east, 2 * math.ceil((east - west) / pixel) + 1)[1::2]
    ys = np.linspace(north, south, 2 * math.ceil((north - south) / pixel) + 1)[1::2]
    points = np.stack(np.meshgrid(xs, ys), axis=-1)
    earth, top = area.earth_at(points), area.top_at(points)
    known = np.isfinite(top) & np.isfinite(earth)
    earth, top = (np.where(known, values, earth[known].min(initial=1e4)) for values in (earth, top))

    extent = tuple((corners - track[0]).T.ravel())
    colors = ListedColormap(np.linspace((0.72, 0.82, 0.68), (0.98, 0.93, 0.8), 256))
    relief = axes.imshow(earth, cmap=colors, extent=extent)
    shadow = 0.5 * (1 - LightSource().hillshade(top, dx=pixel, dy=pixel)) ** 2
    darkness = np.where(top > earth, 0.3 + 0.6 * (top - earth) / max((top - earth).max(), 1), shadow * 0.5)
    for color, alpha in (
        (_color(WALL), darkness),
        ("black", ~known),
        (KEEP_OUT, 0.45 * area.kept_out_at(points)),
    ):
        axes.imshow(
            np.zeros_like(top), cmap=ListedColormap([color]), alpha=alpha.astype(float), extent=extent
        )
    for point, rgb, name in (track[0], START, "start"), (track[-1], GOAL, "goal"):
        axes.plot(
            *(point - track[0]), "o", color=_color(rgb), markeredgecolor="white", markersize=10, label=name
        )
    axes.set(xlabel="metres east of the start", ylabel="metres north of the start")
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    axes.figure.colorbar(relief, ax=axes, shrink=0.6, label=f"{'terrain' if area.is_bare else 'surface'} (m)")


def _draw_profile(axes: Axes, profile: Profile, limits: Limits, is_bare: bool) -> None:
    distance, altitude, terrain, top = profile
    bottom, roof = terrain.min() - 5, altitude.max() + 0.3 * (altitude.max() - terrain.min())
    if is_bare:
        band = terrain + limits.min_height, terrain + limits.max_height
        label = f"{limits.min_height:g} to {limits.max_height:g} m above the terrain"
        axes.fill_between(distance, *band, color=BAND, alpha=0.2, linewidth=0, label=label)
        axes.fill_between(distance, terrain, top, color=_color(WALL), linewidth=0, label="obstacles")
    axes.fill_between(
        distance, bottom, terrain, color=EARTH, linewidth=0, label="terrain" if is_bare else "surface"
    )
    whole = [0, *distance, distance[-1]], [terrain[0], *altitude, terrain[-1]]
    axes.plot(*whole, color=_color(PATH), linewidth=2, label="route")
    axes.set(xlabel="metres along the track", ylabel="altitude (m)", ylim=(bottom, roof))
    axes.margins(x=0.01)
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, frameon=False)


def _color(rgb: tuple[int, int, int]) -> str:
    return "#{:02x}{:02x}{:02x}".format(*rgb)
