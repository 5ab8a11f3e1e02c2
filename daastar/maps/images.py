"""Maps drawn as images: light pixels are free, dark ones blocked."""

import math
import struct
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from daastar.errors import InputError
from daastar.search.grid import MAX_SIDE

FORMATS = ("PNG", "JPEG", "PPM", "BMP", "TIFF", "GIF", "WEBP")  # not EPS, which is a program
MAX_PIXELS = 2**26  # 8,192²
ROS_UNKNOWN = 205
LEAST_CONTRAST = 16  # between walls and floor; less is the noise on a blank image


def read_image(path: str | Path, max_pixels: int = MAX_PIXELS) -> Image.Image:
    """In the file's own mode, the way up that a viewer shows it."""
    with Path(path).open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            image = Image.open(file, formats=FORMATS)
            if image.width * image.height <= max_pixels and max(image.size) <= MAX_SIDE:
                image.load()
                # Once it has turned the pixels, Pillow writes the other tags anew, and odd ones make it fail.
                with suppress(TypeError, AttributeError, struct.error):
                    ImageOps.exif_transpose(image, in_place=True)
                return image
        except Image.DecompressionBombError:
            pass
        except Exception:  # A damaged image can raise nearly anything.
            raise InputError(f"{path} is not an image ({', '.join(FORMATS)}), or is cut short") from None
    raise InputError(f"{path} is over the limit of {max_pixels:,} pixels and {MAX_SIDE:,} to a side")


def read_rgba(path: str | Path, max_pixels: int = MAX_PIXELS) -> np.ndarray:
    """(H, W, 4) uint8."""
    return as_rgba(read_image(path, max_pixels))


def as_rgba(image: Image.Image) -> np.ndarray:
    if image.mode[0] not in "IF":
        return np.array(image.convert("RGBA"))
    # Pillow would clip deep greys instead of scaling them.
    levels = np.nan_to_num(np.asarray(image, np.float32), posinf=0).clip(min=0)
    white = next((white for white in (1, 255, 65535) if levels.max() <= white), levels.max())
    pixels = np.array(Image.fromarray((levels * (255 / white)).round().astype(np.uint8)).convert("RGBA"))
    if "transparency" in image.info:
        pixels[levels == image.info["transparency"], 3] = 0
    return pixels


def read_rgb(path: str | Path) -> np.ndarray:
    """(H, W, 3) uint8, with anything transparent laid over white."""
    return np.array(_laid_over(Image.fromarray(read_rgba(path)), "white"))


def read_image_map(path: str | Path, threshold: float | None = None) -> np.ndarray:
    """(H, W) bool, True where free: where the grey level, from 0 to 255, is above `threshold`.

    By default that is halfway from the darkest pixel to the lightest, and ROS's unknown grey is blocked.
    """
    grey = _as_grey(read_image(path))
    if threshold is None:
        threshold = math.floor(_choose_threshold(np.array(grey.histogram())))  # Whole greys compare quicker.
    return np.asarray(grey) > threshold


def _as_grey(image: Image.Image) -> Image.Image:
    if image.mode in ("1", "L", "RGB") and not image.has_transparency_data:
        return image.convert("L")
    image = Image.fromarray(as_rgba(image))
    grey = _laid_over(image, "white").convert("L")
    if np.ptp(grey.getextrema()) < LEAST_CONTRAST and image.getchannel("A").getbbox():
        return _laid_over(image, "black").convert("L")  # Only the floor is painted.
    return grey


def _laid_over(image: Image.Image, color: str) -> Image.Image:
    if image.getchannel("A").getextrema()[0] == 255:
        return image.convert("RGB")
    return Image.alpha_composite(Image.new("RGBA", image.size, color), image).convert("RGB")


def _choose_threshold(counts: np.ndarray) -> float:
    darkest, lightest = np.flatnonzero(counts)[[0, -1]]
    if lightest - darkest < LEAST_CONTRAST and (darkest, lightest) != (0, 1):
        return 127.5
    if lightest >= 250 and 2 * counts[ROS_UNKNOWN] > counts[128:240].sum():
        return (ROS_UNKNOWN + lightest) / 2
    return (darkest + lightest) / 2


def colored_share(rgb: np.ndarray, tolerance: int = LEAST_CONTRAST) -> float:
    """The share of pixels whose channels differ by more than `tolerance`."""
    return float((np.ptp(rgb, axis=2) > tolerance).mean())
