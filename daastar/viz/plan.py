"""A picture of one plan, and an animation of its search. Pillow loads far quicker than matplotlib."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from daastar.errors import InputError
from daastar.files import atomic_write
from daastar.search.grid import read_grid

PICTURE_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".webp": "WEBP", ".pdf": "PDF"}
ANIMATION_FORMATS = {".gif": "GIF", ".webp": "WEBP"}

WALL, CLOSED, PATH, START, GOAL = (40, 44, 52), (86, 180, 233), (213, 94, 0), (0, 158, 115), (204, 60, 160)
KEEP_OUT = (230, 30, 30)
LEAST_SIDE, LARGEST_FRAME = 640, 1024  # pixels
FRAMES, FRAME_MS, LAST_FRAME_MS = 40, 60, 2000


@dataclass(frozen=True)
class Scene:
    """Points are (row, col) or (z, row, col); a 3D scene is shown from above."""

    grid: np.ndarray
    start: tuple[int, ...]
    goal: tuple[int, ...]
    waypoints: np.ndarray
    closed: np.ndarray | None = None  # in order
    photo: np.ndarray | None = None  # (H, W, 3) uint8, to show in place of the grid
    stride: int = 1  # the photo's pixels to a cell
    via: Sequence[tuple[int, ...]] = ()
    zones: np.ndarray | None = None  # of the grid's shape: True where the robot must keep out

    @cached_property
    def background(self) -> np.ndarray:
        pixels = shade(self.grid) if self.photo is None else self.photo
        if self.zones is None:
            return pixels
        return self._tinted(pixels, self.zones.max(axis=0) if self.zones.ndim == 3 else self.zones, KEEP_OUT)

    def draw(self, share: float = 1) -> Image.Image:
        """Draw `share` of the closed cells, and the path once that is all of them."""
        pixels = self.background
        if self.closed is not None:
            marked = np.zeros([-(-side // self.stride) for side in pixels.shape[:2]], bool)
            marked[tuple(self.closed[: round(share * len(self.closed)), -2:].T)] = True
            pixels = self._tinted(pixels, marked, CLOSED)
        zoom = -(-LEAST_SIDE // max(pixels.shape[:2]))
        image = Image.fromarray(pixels).resize(
            (zoom * pixels.shape[1], zoom * len(pixels)), Image.Resampling.NEAREST
        )
        pen, width = ImageDraw.Draw(image), max(3, max(image.size) // 250)

        def place(point: tuple[int, ...]) -> tuple[float, float]:
            return (point[-1] + 0.5) * zoom * self.stride, (point[-2] + 0.5) * zoom * self.stride

        if share == 1:
            pen.line([place(point) for point in self.waypoints], PATH, width, joint="curve")
        for point, color in (*((point, PATH) for point in self.via), (self.start, START), (self.goal, GOAL)):
            pen.circle(place(point), 2.5 * width, color, "white")
        return image

    def _tinted(self, pixels: np.ndarray, cells: np.ndarray, color: tuple[int, int, int]) -> np.ndarray:
        marked = cells.repeat(self.stride, 0).repeat(self.stride, 1)[: len(pixels), : pixels.shape[1]]
        pixels = pixels.copy()
        pixels[marked] = pixels[marked] // 2 + np.array(color, np.uint8) // 2
        return pixels


def shade(grid: np.ndarray) -> np.ndarray:
    """Draw a grid as an RGB background: dear cells are darker, and in 3D so are tall obstacles."""
    free, cost, cheapest, *_ = read_grid(grid)
    if free.ndim == 3:
        tops = np.where(free.all(axis=0), -len(free) / 2, len(free) - free[::-1].argmin(axis=0))
        darkness = (tops / len(free) + 0.5) / 1.5
    elif cost is not None:
        logs = np.log(np.where(free, cost, cheapest), dtype=float) - np.log(cheapest)
        darkness = np.where(free, 0.6 * logs / max(logs.max(), 1e-12), 1)
    else:
        darkness = ~free
    return np.linspace((255, 255, 255), WALL, 256).astype(np.uint8)[(255 * darkness).astype(np.uint8)]


def choose_format(path: Path, formats: dict[str, str]) -> str:
    """Give Pillow's name of the format that the suffix asks for, provided that it is one of `formats`."""
    if path.suffix.lower() not in formats:
        raise InputError(f"cannot draw into {path}: its name must end in {' or '.join(formats)}")
    return formats[path.suffix.lower()]


def save_picture(image: Image.Image, path: Path) -> None:
    with atomic_write(path) as scratch:
        image.save(scratch, choose_format(path, PICTURE_FORMATS))


def save_animation(scene: Scene, path: Path) -> None:
    frames = []
    for share in np.linspace(0, 1, FRAMES):
        frames.append(scene.draw(share))
        frames[-1].thumbnail((LARGEST_FRAME, LARGEST_FRAME))
    with atomic_write(path) as scratch:
        frames[0].save(
            scratch,
            choose_format(path, ANIMATION_FORMATS),
            save_all=True,
            append_images=frames[1:],
            duration=[FRAME_MS] * (FRAMES - 1) + [LAST_FRAME_MS],
            loop=0,
        )
