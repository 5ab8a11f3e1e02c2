"""Finding a dataset in the folders that unpacking its download put around it."""

from collections.abc import Callable
from pathlib import Path

from daastar.errors import InputError

MAX_DEPTH = 2


def dataset_folder(folder: Path, holds_dataset: Callable[[Path], object]) -> Path:
    """`folder` itself, unless only a folder one or two levels below it holds a dataset.

    Raises:
        InputError: Several equally deep folders hold one.
    """
    level = [folder]
    for depth in range(MAX_DEPTH + 1):
        if depth:
            level = sorted(
                below for above in level for below in above.glob("[!.]*/") if below.name != "__MACOSX"
            )
        if len(found := list(filter(holds_dataset, level))) > 1:
            raise InputError(f"{folder} holds several datasets; give one of {', '.join(map(str, found))}")
        if found:
            return found[0]
    return folder
