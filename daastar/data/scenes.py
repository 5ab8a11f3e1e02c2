"""Splits of a set whose images come from videos of scenes, as in the Stanford Drone Dataset."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from daastar.data.problems import Split

VALIDATION_SHARE = 0.12

Video = tuple[str, int]  # (scene, number)


def videos_in_split(videos: Sequence[Video], split: Split, holdout: str | None) -> np.ndarray:
    """Which samples belong to `split`, given each one's video.

    The test videos are each scene's video 0 or, with `holdout`, all of that scene. Validation takes
    whole videos from the rest, so that choosing a checkpoint never looks at the test set.
    """
    sizes = Counter(videos)
    test = {video for video in sizes if (video[1] == 0 if holdout is None else video[0] == holdout)}
    rest = {video: size for video, size in sizes.items() if video not in test}
    val = _validation_videos(rest)
    chosen = {"train": rest.keys() - val, "val": val, "test": test}[split]
    return np.array([video in chosen for video in videos], bool)


def _validation_videos(sizes: dict[Video, int]) -> set[Video]:
    """From each scene the last video that fits the share, if the scene has another one to train on."""
    room = VALIDATION_SHARE * sum(sizes.values())
    spare = {scene for scene, count in Counter(scene for scene, _ in sizes).items() if count > 1}
    chosen = set()
    for video in sorted(sizes, key=lambda video: (-video[1], video[0])):
        if video[0] in spare and sizes[video] <= room:
            chosen.add(video)
            spare.remove(video[0])
            room -= sizes[video]
    if not chosen and len(sizes) > 1:
        chosen.add(min(sorted(sizes), key=sizes.__getitem__))
    return chosen
