"""A 3D picture of a flight. Columns of voxels are painted from the back to the front."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from daastar.viz.plan import CLOSED, GOAL, PATH, START, save_picture

WIDTH, BORDER, OVERSAMPLING = 900, 20, 2  # pixels
MOST_COLUMNS = 160  # along a side; a larger world is thinned
TURN, TILT = math.radians(25), math.radians(55)  # of the camera: about the vertical, and above the ground
GROUND, LOW, HIGH = (236, 238, 240), (205, 210, 218), (105, 120, 145)
SHADES = 0.62, 0.8, 1.0  # of a column's right side, its front and its top


def draw_flight(
    occupancy: np.ndarray,
    cell_size: Sequence[float],
    routes: Sequence[np.ndarray],
    goal: Sequence[int],
    path: Path,
    with_plan: bool = False,
) -> None:
    """Draw routes through a 3D world, and save the picture.

    Args:
        occupancy: (Z, H, W), True where blocked.
        cell_size: The metres of a voxel along (z, row, col).
        routes: (n, 3) positions in cells, drawn in front of everything. The last stands out.
        goal: (z, row, col).
        path: The picture's file.
        with_plan: Add a view from above, which shows the way between tall buildings.
    """
    right, toward = (
        np.array([0, -math.sin(TURN), math.cos(TURN)]),
        np.array([0, math.cos(TURN), math.sin(TURN)]),
    )
    camera = (np.array([right, toward * math.sin(TILT) - (math.cos(TILT), 0, 0)]) * cell_size).T
    box = np.argwhere(np.ones((2, 2, 2))) * occupancy.shape @ camera
    camera *= (zoom := OVERSAMPLING * (WIDTH - 2 * BORDER) / np.ptp(box, axis=0).max())
    origin = OVERSAMPLING * BORDER - box.min(axis=0) * zoom
    image = Image.new(
        "RGB", (np.ptp(box, axis=0) * zoom + 2 * OVERSAMPLING * BORDER).astype(int).tolist(), "white"
    )
    pen = ImageDraw.Draw(image)

    def place(points: object) -> np.ndarray:
        return np.asarray(points) @ camera + origin

    square = np.array([(0, 0, 0), (0, 0, 1), (0, 1, 1), (0, 1, 0)])
    pen.polygon(place(square * occupancy.shape).ravel().tolist(), GROUND)
    step = -(-max(occupancy.shape[1:]) // MOST_COLUMNS)
    edges = np.diff(occupancy[:, ::step, ::step].transpose(1, 2, 0), axis=2, prepend=False, append=False)
    (rows, cols, bottoms), (*_, tops) = np.argwhere(edges).reshape(-1, 2, 3).transpose(1, 2, 0)
    lows, sizes = np.column_stack([bottoms, rows * step, cols * step]), np.full((len(rows), 3), step)
    sizes[:, 0] = tops - bottoms
    faces = np.array(
        [square[:, (1, 2, 0)] + (0, 0, 1), square[:, (1, 0, 2)] + (0, 1, 0), square + np.array([1, 0, 0])]
    )
    outlines = place(lows[:, None, None] + sizes[:, None, None] * faces).reshape(-1, 3, 8)
    tones = LOW + np.outer(tops / len(occupancy), np.subtract(HIGH, LOW))
    colours = (tones[:, None] * np.array(SHADES)[:, None]).astype(int)
    for outline, colour in zip(
        outlines.reshape(-1, 8).tolist(), colours.reshape(-1, 3).tolist(), strict=True
    ):
        pen.polygon(outline, tuple(colour))

    _draw_routes(pen, place, routes, goal)
    if with_plan:
        plan = _from_above(occupancy, cell_size, routes, goal, image.height)
        image = image.crop((0, 0, image.width + plan.width, image.height))
        image.paste(plan, (image.width - plan.width, 0))
    save_picture(image.reduce(OVERSAMPLING), path)


def _from_above(
    occupancy: np.ndarray,
    cell_size: Sequence[float],
    routes: Sequence[np.ndarray],
    goal: Sequence[int],
    side: int,
) -> Image.Image:
    """Draw the view from above, in the middle of a white square."""
    roofs = 1 - occupancy[::-1].argmax(axis=0)[..., None] / len(occupancy)
    tones = np.where(occupancy[..., None].any(axis=0), LOW + roofs * np.subtract(HIGH, LOW), GROUND)
    metres = np.multiply(occupancy.shape, cell_size)[:0:-1]
    size = np.ceil(metres / metres.max() * 0.9 * side).astype(int)
    corner, image = (side - size) // 2, Image.new("RGB", (side, side), "white")
    ground = Image.fromarray(tones.astype(np.uint8)).resize(size.tolist(), Image.Resampling.NEAREST)
    image.paste(ground, corner.tolist())
    zoom = size / occupancy.shape[:0:-1]
    _draw_routes(
        ImageDraw.Draw(image), lambda points: np.asarray(points)[..., :0:-1] * zoom + corner, routes, goal
    )
    return image


def _draw_routes(
    pen: ImageDraw.ImageDraw,
    place: Callable[[object], np.ndarray],
    routes: Sequence[np.ndarray],
    goal: Sequence[int],
) -> None:
    for route in routes:
        pen.line(
            place(route + 0.5).ravel().tolist(),
            PATH if route is routes[-1] else CLOSED,
            3 * OVERSAMPLING,
            "curve",
        )
    for end, colour in ((routes[-1][0], START), (goal, GOAL)):
        centre = np.add(end, 0.5)
        pen.line(place([centre * (0, 1, 1), centre]).ravel().tolist(), colour, OVERSAMPLING)
        pen.circle(place(centre).tolist(), 7 * OVERSAMPLING, colour, "white")
