"""Changes to a training batch that leave its reference paths right."""

from dataclasses import replace

import numpy as np
import torch

from daastar.data.problems import Problems
from daastar.search.paths import PAD

MAPS = "image", "passable", "true_cost", "probability", "visits"  # The other arrays list cells.


def reflected(problems: Problems, flip_rows: bool, flip_cols: bool, transpose: bool) -> Problems:
    """One of the eight flips and rotations of the whole batch."""
    layout, changed = problems.layout, {}
    flips = np.array([flip_rows, flip_cols], bool)
    for name, array in problems.arrays().items():
        if name == "image_index":
            changed[name] = array
        elif name in MAPS:
            array = np.flip(array, tuple(np.flatnonzero(flips) - 2))
            changed[name] = np.ascontiguousarray(array.swapaxes(-1, -2) if transpose else array)
        else:
            last = np.array(layout.grid_shape, array.dtype) - 1
            array = np.where(flips & (array != PAD), last - array, array)
            changed[name] = np.ascontiguousarray(array[..., ::-1] if transpose else array)
    if transpose:
        channels, height, width = layout.image_shape
        layout = replace(layout, image_shape=(channels, width, height), grid_shape=layout.grid_shape[::-1])
    return Problems(layout, **changed)


def recoloured(problems: Problems, strength: float, rng: np.random.Generator) -> Problems:
    """Scale the brightness, contrast and saturation of RGB images, each by a factor within 1 ± `strength`."""
    from torchvision.transforms.v2 import functional as F  # It takes a second to import.

    image = torch.tensor(problems.image)
    for adjust in (F.adjust_brightness, F.adjust_contrast, F.adjust_saturation):
        image = adjust(image, rng.uniform(1 - strength, 1 + strength))
    return replace(problems, image=image.numpy())
