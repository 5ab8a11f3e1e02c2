"""The Stanford Drone Dataset (Robicquet et al. 2016): raw, and as processed by Yonetani et al. 2021."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from daastar.data.arrays import MAX_RESIDENT_BYTES, BadContent, finite, marked_cells, reading
from daastar.data.formats.games import rgb_images
from daastar.data.npz import check_deflated, read_small_npz
from daastar.data.problems import Layout, ProblemSet, Split
from daastar.data.scenes import Video, videos_in_split
from daastar.data.sets import PathSet
from daastar.data.tracks import Cropping, Sample, check_on_image, sample_columns
from daastar.data.unpacked import dataset_folder
from daastar.data.walks import order_masks, unpad
from daastar.errors import InputError
from daastar.maps.images import read_rgb
from daastar.text import read_text

MAX_FRAMES = 300
OVERHANG = 0.1  # of the image's side: how far off it the centre of a box at its edge may lie
IMAGE, ANNOTATIONS, SAMPLES = "reference.jpg", "annotations.txt", "*.npz"


def video_files(folder: Path, pattern: str) -> list[tuple[Video, Path]]:
    """The files `<scene>/video<k>/<pattern>`, which the raw download keeps under `annotations`."""
    roots = (folder, folder / "annotations")
    return sorted(
        ((file.parts[-3], int(match[1])), file)
        for root in roots
        for file in root.glob(f"*/video*/{pattern}")
        if (match := re.fullmatch(r"video(\d{1,9})", file.parent.name)) and not file.name.startswith(".")
    )


def _scenes(folder: Path, pattern: str) -> list[str]:
    return sorted({scene for (scene, _), _ in video_files(folder, pattern)})


def read_processed(folder: Path, split: Split, holdout: str | None = None) -> list[ProblemSet]:
    """Read the samples of Yonetani et al., one small `.npz` file each."""
    found = video_files(folder, SAMPLES)
    wanted = videos_in_split([video for video, _ in found], split, holdout)
    samples = [_read_sample(file) for (_, file), keep in zip(found, wanted, strict=True) if keep]
    if not samples:
        return []
    if len({sample[0].shape for sample in samples}) > 1:
        raise InputError(f"{folder}: its samples differ in size")
    image, masks, start, goal = map(np.concatenate, zip(*samples, strict=True))
    paths = unpad(order_masks(masks, start, goal))
    if broken := np.count_nonzero(paths["lengths"] == 0):
        warnings.warn(f"{folder}: left out {broken} samples whose track does not join its ends", stacklevel=2)
    layout = Layout(image.shape[1:], masks.shape[1:], neighbors=4)
    return [PathSet(folder, "sdd", layout, image, np.ones(len(image), int), paths["lengths"], paths["cells"])]


def _read_sample(file: Path) -> tuple[np.ndarray, ...]:
    with reading(file):
        image, track, start, goal = read_small_npz(file, "image", "traj_image", "start_image", "goal_image")
        if (
            track.ndim != 2
            or image.shape != (*track.shape, 3)
            or not track.shape == start.shape == goal.shape
        ):
            raise BadContent(
                "a sample needs an (H, W, 3) image, and (H, W) marks of its track, start and goal"
            )
        return (
            rgb_images(image[None]),
            finite(track[None]) != 0,
            marked_cells(start[None]),
            marked_cells(goal[None]),
        )


def processed_scenes(folder: Path) -> list[str]:
    return _scenes(folder, SAMPLES)


def read_raw(source: Path, split: Split, holdout: str | None = None) -> list[ProblemSet]:
    """Read the raw download, cropping every track anew. `daastar data build sdd` does that once."""
    cut = list(cut_videos(source))
    columns = sample_columns([sample for _, samples in cut for sample in samples])
    image, tasks, lengths, cells = (columns[name] for name in ("image", "tasks", "lengths", "cells"))
    whole = PathSet(source, "sdd-rebuilt", Cropping().layout, image, tasks, lengths, cells)
    return whole.on_images(
        videos_in_split([video for video, samples in cut for _ in samples], split, holdout)
    )


def raw_scenes(source: Path) -> list[str]:
    with _unpacked(source) as folder:
        return _scenes(folder, ANNOTATIONS)


def cut_videos(
    source: Path, tracks: dict[Video, list[np.ndarray]] | None = None
) -> Iterator[tuple[Video, list[Sample]]]:
    """The samples of each video that has any, from the raw annotations or from the given tracks."""
    empty = True
    with _unpacked(source) as folder:
        annotations = {} if tracks is not None else dict(video_files(folder, ANNOTATIONS))
        images = dict(video_files(folder, IMAGE))
        for video in sorted(annotations if tracks is None else tracks):
            name = f"{video[0]}/video{video[1]}"
            if video not in images:
                raise InputError(f"{source} lacks {name}/{IMAGE}, the image that those tracks lie on")
            image = read_rgb(images[video])
            lines = tracks[video] if tracks else _read_annotations(annotations[video])
            lines = [_kept_on_image(line, image, f"a track of {name}") for line in lines]
            if samples := Cropping().samples(image, lines):
                empty = False
                yield video, samples
    if empty:
        raise InputError(f"{source} has no <scene>/video<k>/{ANNOTATIONS} with a track long enough to use")


def _kept_on_image(points: np.ndarray, image: np.ndarray, name: str) -> np.ndarray:
    """Move (x, y) points that lie just off the image onto its edge, and refuse those that lie far off."""
    size = np.array(image.shape[1::-1])
    clipped = points.clip(0, size)
    points = np.where(abs(points - clipped) <= OVERHANG * size, clipped, points)
    check_on_image(points, image, name)
    return points


def _read_annotations(file: Path) -> list[np.ndarray]:
    """The (x, y) box centres of each stretch of consecutive frames in which a track is not lost."""
    if not (text := read_text(file).strip()):
        return []
    with reading(file):
        rows = finite(np.loadtxt(text.split("\n"), usecols=range(7), ndmin=2))
    rows = rows[rows[:, 6] == 0]
    rows = rows[np.lexsort((rows[:, 5], rows[:, 0]))]
    breaks = np.flatnonzero((np.diff(rows[:, 0]) != 0) | (np.diff(rows[:, 5]) != 1)) + 1
    stretches = np.split((rows[:, 1:3] + rows[:, 3:5]) / 2, breaks)
    return [stretch[:MAX_FRAMES] for stretch in stretches if len(stretch)]


def _has_videos(folder: Path) -> bool:
    return bool(video_files(folder, IMAGE) or video_files(folder, ANNOTATIONS))


@contextmanager
def _unpacked(source: Path) -> Iterator[Path]:
    """The raw layout as a folder."""
    if source.is_dir():
        yield dataset_folder(source, _has_videos)
        return
    with TemporaryDirectory() as folder:
        with reading(source), zipfile.ZipFile(source) as archive:
            members = [entry for entry in archive.infolist() if entry.filename.endswith((IMAGE, ANNOTATIONS))]
            if sum(entry.file_size for entry in members) > MAX_RESIDENT_BYTES:
                raise BadContent(
                    f"unpacked, it is over the limit of {MAX_RESIDENT_BYTES >> 30} GB; unzip it first"
                )
            for entry in members:
                check_deflated(entry)
                archive.extract(entry, folder)
        try:
            yield dataset_folder(Path(folder), _has_videos)
        except InputError as error:  # The user knows the files as parts of the zip.
            raise InputError(str(error).replace(folder, str(source))) from None
