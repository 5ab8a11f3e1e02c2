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
RING = (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1)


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
    if not counts[cut + 1 : darkest // 2 + 1].any():
        return levels <= cut
    return (levels <= cut) | _blurred_edges(levels, cut, darkest)


def _floor_tone(counts: np.ndarray) -> int:
    darkest = np.flatnonzero(counts)[0]
    lightest = 255 - np.argmax(counts[::-1].cumsum() > LIGHT_OUTLIERS * counts.sum())
    if lightest - darkest < LEAST_CONTRAST:  # Those few are all the floor there is.
        lightest = np.flatnonzero(counts)[-1]
    low = lightest - int(FAINTEST_WALL * (lightest - darkest))
    return int(low + counts[low : lightest + 1].argmax())


def _blurred_edges(darkness: np.ndarray, cut: int, darkest: int) -> np.ndarray:
    """Mark the faint pixels that are floor on which a blur has spilt the edge of one thick wall.

    From such a pixel the wall darkens in two steps. It touches no faint wall, and closes no gap.
    """
    dark = darkness > darkest // 2
    faint, beside_dark, around = (darkness > cut) & ~dark, _grown(dark), _neighbors(dark)
    on_a_ramp = np.zeros_like(dark)
    for is_dark, near, far in zip(around, _neighbors(darkness), _neighbors(darkness, 2), strict=True):
        on_a_ramp |= is_dark & (near < far) & (far > int(SOLID * darkest))
    # the connectivity number of Yokoi et al. 1975
    walls_met = sum((~around[k] & (around[k - 7] | around[k - 6])).view(np.uint8) for k in (0, 2, 4, 6))
    in_a_gap = ~_grown(~beside_dark)
    return faint & on_a_ramp & (walls_met == 1) & ~(in_a_gap | _grown(faint & ~beside_dark))


def _neighbors(pixels: np.ndarray, away: int = 1) -> list[np.ndarray]:
    """What each pixel sees `away` pixels off in each of the eight directions, clockwise."""
    padded, (height, width) = np.pad(pixels, away, "edge"), pixels.shape
    return [padded[row : row + height, col : col + width] for row, col in (away * np.add(RING, 1)).tolist()]


def _grown(mask: np.ndarray) -> np.ndarray:
    grown = mask.copy()
    for neighbor in _neighbors(mask):
        grown |= neighbor
    return grown
