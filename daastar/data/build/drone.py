"""The Stanford Drone Dataset as one store, which serves the intra split and every inter fold."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from daastar.data.build.tables import read_points
from daastar.data.formats.sdd import cut_videos
from daastar.data.formats.store import BY_VIDEO, Block
from daastar.data.npz import NpyRows, member_names
from daastar.data.scenes import Video
from daastar.data.tracks import Cropping, sample_columns
from daastar.errors import InputError


def sdd(source: Path, tracks: Path | None = None) -> Iterator[Block]:
    """`source` is the raw layout, as a folder or zip. `tracks` takes the place of its annotations."""
    cut = list(cut_videos(source, _read_tracks(tracks) if tracks else None))
    scenes = tuple(sorted({scene for (scene, _), _ in cut}))
    for (scene, number), samples in cut:
        origin = {"scene": np.full(len(samples), scenes.index(scene)), "video": np.full(len(samples), number)}
        yield Block(BY_VIDEO, "sdd-rebuilt", Cropping().layout, sample_columns(samples) | origin, scenes)


def _read_tracks(path: Path) -> dict[Video, list[np.ndarray]]:
    """An `.npz` of (n, points, 2) arrays named `<scene>_<video>`, or a CSV table."""
    tracks: dict[Video, list[np.ndarray]] = defaultdict(list)
    if path.suffix.lower() == ".npz":
        for name in member_names(path):
            tracks[_video(path, name)] += list(NpyRows(path, name).expect(None, None, 2).load().astype(float))
    else:
        for (scene, video, _), points in read_points(path, "scene", "video", "track").items():
            tracks[_video(path, f"{scene}_{video}")].append(points)
    return tracks


def _video(path: Path, name: str) -> Video:
    if not (match := re.fullmatch(r"(.+)_(?:video)?(\d{1,9})", name)):
        raise InputError(f"{path}: {name!r} does not name a scene and a video's number, as bookstore_0 does")
    return match[1], int(match[2])
