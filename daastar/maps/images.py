"""Maps drawn as images."""

from pathlib import Path

import cv2
import numpy as np

from daastar.errors import InputError


def read_rgb(path: str | Path) -> np.ndarray:
    """(H, W, 3) uint8."""
    image = (
        cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR_RGB) if Path(path).stat().st_size else None
    )
    if image is None:
        raise InputError(f"{path} is not an image, or is cut short")
    return image


def read_image_map(path: str | Path) -> np.ndarray:
    """(H, W) bool, True where free: light pixels are free and dark ones blocked."""
    return cv2.cvtColor(read_rgb(path), cv2.COLOR_RGB2GRAY) > 127
