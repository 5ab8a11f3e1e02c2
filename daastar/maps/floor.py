"""Telling a picture's floor from its walls."""

import numpy as np
from PIL import Image, ImageChops

LEAST_CONTRAST = 16  # between walls and floor; less is the noise on a blank image
# How far a wall is from the floor at least, as a share of the way to the darkest tone. JPEG's ringing stays
# under this, and the unknown grey of a ROS map is over it.
FAINTEST_WALL = 0.18
SOLID = 0.9  # the same share, inside a thick wall
LIGHT_OUTLIERS = 1e-4  # the share of pixels that may be far lighter than the floor
INK_SHARE = 0.02  # A tone that fills this much of a picture is meant, and no noise.
ROWS, COLS = np.transpose([(-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1)])  # clockwise


def find_floor(image: Image.Image) -> np.ndarray:
    """Mark the floor of a grey or RGB picture, as (H, W) bool.

    The floor's colour is the commonest of the lightest ones. A pixel that is clearly darker in any channel is
    a wall, be it grey, coloured, or a thin line that scaling has thinned further.
    """
    grey = image.convert("L")
    greys = np.array(grey.histogram())
    tone = _floor_tone(greys)
    if image.mode == "L":
        darkness = grey.point([max(tone - level, 0) for level in range(256)])
    else:
        where = grey.point([255 * (level == tone) for level in range(256)])
        color = np.reshape(image.histogram(where), (3, 256)).argmax(axis=1)
        red, green, blue = image.point((color[:, None] - np.arange(256)).clip(min=0).ravel().tolist()).split()
        darkness = ImageChops.lighter(ImageChops.lighter(red, green), blue)
    counts = np.array(darkness.histogram())
    darkest = int(np.flatnonzero(counts)[-1])
    if darkest < LEAST_CONTRAST:  # blank, or a mask of 0 and 1
        return np.asarray(grey) > (0 if greys[1] and not greys[2:].any() else 127)

    cut = int(FAINTEST_WALL * darkest)
    if len(inks := np.flatnonzero(counts[cut + 1 :] > INK_SHARE * counts.sum())):
        cut = min(cut, (cut + 1 + int(inks[0])) // 2)  # The noise on a faint wall must not open it.
    levels = np.asarray(darkness)
    floor = levels <= cut
    if counts[cut + 1 : darkest // 2 + 1].any():
        dark = levels > darkest // 2
        fringe = np.divmod(np.flatnonzero(_grown(np.pad(dark, 1)) & ~(dark | floor)), grey.width)
        patches = np.lib.stride_tricks.sliding_window_view(np.pad(levels, 2, "edge"), (5, 5))[fringe]
        floor[fringe] = _is_blur(np.moveaxis(patches, 0, -1).copy(), cut, darkest)
    return floor


def _floor_tone(counts: np.ndarray) -> int:
    darkest = np.flatnonzero(counts)[0]
    lightest = 255 - np.argmax(counts[::-1].cumsum() > LIGHT_OUTLIERS * counts.sum())
    if lightest - darkest < LEAST_CONTRAST:  # Those few are all the floor there is.
        lightest = np.flatnonzero(counts)[-1]
    low = lightest - int(FAINTEST_WALL * (lightest - darkest))
    return int(low + counts[low : lightest + 1].argmax())


def _is_blur(patches: np.ndarray, cut: int, darkest: int) -> np.ndarray:
    """Whether the faint pixel amid each of (5, 5, n) patches is floor, on which a blur has spilt a wall.

    From such a pixel one thick wall darkens in two steps. It touches no faint wall, and closes no gap.
    """
    near, far = patches[2 + ROWS, 2 + COLS], patches[2 + 2 * ROWS, 2 + 2 * COLS]
    around, beside_dark = near > darkest // 2, _grown(patches > darkest // 2)
    on_a_ramp = (around & (near < far) & (far > int(SOLID * darkest))).any(axis=0)
    # the connectivity number of Yokoi et al. 1975
    walls_met = (~around & (np.roll(around, -1, 0) | np.roll(around, -2, 0)))[::2].sum(axis=0)
    by_a_faint_wall = ((patches[1:-1, 1:-1] > cut) & ~beside_dark).any(axis=(0, 1))
    in_a_gap = beside_dark.all(axis=(0, 1))
    return on_a_ramp & (walls_met == 1) & ~(by_a_faint_wall | in_a_gap)


def _grown(mask: np.ndarray) -> np.ndarray:
    """Whether each inner pixel, along the first two axes, is marked or has a neighbour that is."""
    rows = mask[:-2] | mask[1:-1] | mask[2:]
    return rows[:, :-2] | rows[:, 1:-1] | rows[:, 2:]
