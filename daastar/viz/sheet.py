"""A contact sheet of a dataset: each problem's image, with its reference path and ends."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from daastar.data import Problems, ProblemSet
from daastar.search.paths import PAD
from daastar.viz.plan import save_picture

TILE, GAP, COLUMNS, MAX_ROWS = 192, 4, 6, 16
PATH, START, GOAL, BACKDROP = (230, 50, 50), (40, 190, 70), (50, 110, 255), "grey"


def write_sheet(sets: Sequence[ProblemSet], out: Path) -> None:
    """Problems spread evenly over each set, which gets one row or more."""
    each = COLUMNS * max(1, 3 // len(sets))
    tiles = [
        _tile(one.take(np.array([index])))
        for one in sets[:MAX_ROWS]
        for index in np.unique(np.linspace(0, len(one) - 1, each, dtype=int))
    ]
    pitch, rows = TILE + GAP, -(-len(tiles) // COLUMNS)
    sheet = Image.new("RGB", (GAP + pitch * min(len(tiles), COLUMNS), GAP + pitch * rows), BACKDROP)
    for number, tile in enumerate(tiles):
        sheet.paste(tile, (GAP + pitch * (number % COLUMNS), GAP + pitch * (number // COLUMNS)))
    save_picture(sheet, out)


def as_rgb(image: np.ndarray) -> np.ndarray:
    """(H, W, C) numbers as (H, W, 3) uint8: three channels as colours, or else the first as grey."""
    shown = image[..., :3] if image.shape[2] >= 3 else image[..., :1]
    if shown.dtype != np.uint8:
        values = np.ma.masked_invalid(shown.astype(float))
        low, high = values.min(axis=(0, 1)), values.max(axis=(0, 1))
        shown = (255 * (values - low) / (high - low)).filled(0).astype(np.uint8)
    return np.broadcast_to(shown, (*shown.shape[:2], 3))


def _tile(problem: Problems) -> Image.Image:
    image = Image.fromarray(as_rgb(problem.image[0].transpose(1, 2, 0)))
    size = [max(1, round(side * TILE / max(image.size))) for side in image.size]
    tile = image.resize(size, Image.Resampling.BOX)
    cells = problem.reference[0][problem.reference[0, :, 0] != PAD]
    points, pen = ((cells + 0.5) / problem.layout.grid_shape)[:, ::-1] * size, ImageDraw.Draw(tile)
    pen.line(points.ravel().tolist(), PATH, 2, "curve")
    for point, colour in ((points[0], START), (points[-1], GOAL)):
        pen.circle(point.tolist(), 4, colour)
    return tile
