"""A harvesting flight from above. Each step has the colour of the device that it served."""

import colorsys
from itertools import pairwise

import numpy as np
from PIL import Image, ImageDraw

from daastar.maps.harvest import BUILDING, LANDING, NO_FLY
from daastar.viz.plan import LEAST_SIDE, WALL

LEGEND = {
    "landing": (170, 205, 245),
    "no-fly": (248, 205, 200),
    "low building": (205, 208, 212),
    "tall building": (120, 124, 132),
}
FOOTER, FONT_SIZE = 52, 15  # pixels
GOLDEN_TURN = 0.618  # between the hues of successive devices, which keeps any number of them apart


def draw_harvest(
    layers: np.ndarray, devices: np.ndarray, taken: np.ndarray, log: np.ndarray, caption: str
) -> Image.Image:
    """Draw a harvesting flight from above.

    Args:
        layers: (3, H, W): the map's no-fly zones, buildings and landing zones.
        devices: (n, 2) cells.
        taken: (n,): the share of each device's data that was collected, which fills its disc.
        log: (steps + 1, 3): each step's row, column and device, or -1.
        caption: Written below the map.
    """
    pixels = np.full((*layers.shape[1:], 3), 255, np.uint8)
    kinds = layers[NO_FLY], layers[BUILDING], layers[NO_FLY] & layers[BUILDING], layers[LANDING]
    for cells, name in zip(kinds, ("no-fly", "low building", "tall building", "landing"), strict=True):
        pixels[cells] = LEGEND[name]
    zoom = -(-LEAST_SIDE // max(layers.shape[1:]))
    ground, radius = Image.fromarray(pixels.repeat(zoom, 0).repeat(zoom, 1)), min(max(zoom // 2, 6), 12)
    image = Image.new("RGB", (max(ground.width, LEAST_SIDE), ground.height + FOOTER), (240, 240, 240))
    image.paste(ground)
    pen = ImageDraw.Draw(image)
    colours = [_colour(number) for number in range(len(devices))] + [WALL]

    points = (log[:, 1::-1] + 0.5) * zoom
    for (here, there), served in zip(pairwise(points), log[1:, 2], strict=True):
        # Keeping to the right parts the way out from the way back.
        aside = (there - here)[::-1] * (-0.15, 0.15)
        pen.line([*(here + aside), *(there + aside)], colours[served], max(radius // 3, 2))
        pen.circle((there + aside).tolist(), radius / (4 if aside.any() else 2), colours[served])
    for number, centre in enumerate((devices[:, ::-1] + 0.5) * zoom):
        pen.circle(centre.tolist(), radius, "white", colours[number], 2)
        pen.pieslice([*(centre - radius), *(centre + radius)], -90, 360 * taken[number] - 90, colours[number])
        pen.text(centre.tolist(), str(number + 1), "black", anchor="mm", font_size=radius + 2)
    for point, mark in ((points[0], "S"), (points[-1], "E")):
        pen.text(
            point.tolist(),
            mark,
            "black",
            anchor="mm",
            font_size=2 * radius - 2,
            stroke_fill="white",
            stroke_width=2,
        )

    pen.text((8, ground.height + 6), caption, "black", font_size=FONT_SIZE)
    for number, (name, colour) in enumerate(LEGEND.items()):
        left, top = 8 + 140 * number, ground.height + 30
        pen.rectangle([left, top, left + FONT_SIZE, top + FONT_SIZE], colour)
        pen.text((left + 22, top - 1), name, "black", font_size=FONT_SIZE)
    return image


def _colour(number: int) -> tuple[int, ...]:
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(number * GOLDEN_TURN % 1, 0.75, 0.9))
