"""Maps drawn as images: light pixels are free, dark ones blocked."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from daastar.errors import InputError

FORMATS = ("PNG", "JPEG", "PPM", "BMP", "TIFF", "GIF", "WEBP")  # not EPS, which is a program
MAX_PIXELS = 2**26  # 8,192²
ROS_UNKNOWN = 205
LEAST_CONTRAST = 16  # between walls and floor; less is the noise on a blank image


def read_rgba(path: str | Path) -> np.ndarray:
    """(H, W, 4) uint8, the way up that a viewer shows it."""
    too_large = f"{path} is over the limit of {MAX_PIXELS:,} pixels"
    with Path(path).open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            image: Image.Image = Image.open(file, formats=FORMATS)
            if image.width * image.height <= MAX_PIXELS:
                ImageOps.exif_transpose(image, in_place=True)
                return np.array(_to_eight_bits(image).convert("RGBA"))
        except Image.DecompressionBombError:
            pass
        except (OSError, ValueError, SyntaxError, EOFError):
            raise InputError(f"{path} is not an image ({', '.join(FORMATS)}), or is cut short") from None
    raise InputError(too_large)


def _to_eight_bits(image: Image.Image) -> Image.Image:
    """Pillow would clip deep greys instead of scaling them."""
    if image.mode[0] not in "IF":
        return image
    levels = np.nan_to_num(np.asarray(image, np.float32), posinf=0).clip(min=0)
    white = next((white for white in (1, 255, 65535) if levels.max() <= white), levels.max())
    return Image.fromarray((levels * (255 / white)).round().astype(np.uint8))


def read_rgb(path: str | Path) -> np.ndarray:
    """(H, W, 3) uint8, with anything transparent laid over white."""
    return np.array(_laid_over(Image.fromarray(read_rgba(path)), "white"))


def read_image_map(path: str | Path, threshold: float | None = None) -> np.ndarray:
    """(H, W) bool, True where free: where the grey level, from 0 to 255, is above `threshold`.

    By default that is halfway from the darkest pixel to the lightest, and ROS's unknown grey is blocked.
    """
    image = Image.fromarray(read_rgba(path))
    grey = _laid_over(image, "white").convert("L")
    if np.ptp(grey.getextrema()) < LEAST_CONTRAST and image.getchannel("A").getbbox():
        grey = _laid_over(image, "black").convert("L")  # Only the floor is painted.
    return np.asarray(grey) > (
        _choose_threshold(np.array(grey.histogram())) if threshold is None else threshold
    )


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
