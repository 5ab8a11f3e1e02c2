"""A contact sheet of a dataset: each problem's image, with its reference path and ends."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from torchvision.utils import make_grid

from daastar.data import Problems, ProblemSet
from daastar.errors import InputError
from daastar.files import written_whole
from daastar.search.paths import PAD

TILE, COLUMNS, MAX_ROWS = 192, 6, 16
PATH, START, GOAL, BACKDROP = (230, 50, 50), (40, 190, 70), (50, 110, 255), 128


def write_sheet(sets: Sequence[ProblemSet], out: Path) -> None:
    """Problems spread evenly over each set, which gets one row or more."""
    if out.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise InputError(f"{out} must end in .png or .jpg")
    each = COLUMNS * max(1, 3 // len(sets))
    tiles = [
        _tile(one.take(np.array([index])))
        for one in sets[:MAX_ROWS]
        for index in np.unique(np.linspace(0, len(one) - 1, each, dtype=int))
    ]
    sheet = make_grid(
        torch.from_numpy(np.stack(tiles)).permute(0, 3, 1, 2), COLUMNS, padding=4, pad_value=BACKDROP
    )
    with written_whole(out) as scratch:
        cv2.imencode(out.suffix, sheet.flip(0).permute(1, 2, 0).numpy())[1].tofile(scratch)


def _tile(problem: Problems) -> np.ndarray:
    pixels = problem.image[0].transpose(1, 2, 0)
    scale = TILE / max(pixels.shape[:2])
    height, width = (max(1, round(side * scale)) for side in pixels.shape[:2])
    resized = cv2.resize(
        pixels, (width, height), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_NEAREST
    )
    tile = np.full((TILE, TILE, 3), BACKDROP, np.uint8)
    tile[:height, :width] = resized.reshape(height, width, -1)
    cells = problem.reference[0][problem.reference[0, :, 0] != PAD]
    points = ((cells + 0.5) * (height, width) / problem.layout.grid_shape)[:, ::-1].astype(
        np.int32, order="C"
    )
    cv2.polylines(tile, [points], False, PATH, 2, cv2.LINE_AA)
    for point, colour in ((points[0], START), (points[-1], GOAL)):
        cv2.circle(tile, point.tolist(), 4, colour, cv2.FILLED, cv2.LINE_AA)
    return tile
