"""Finding the shipped files, and writing files so that an interruption never leaves half of one."""

import glob
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from daastar.errors import InputError


def file_or_shipped(name: str | Path, folder: str, suffix: str) -> Path:
    """`name` if it is a file, or else the file of that bare name that ships in `folder`."""
    if Path(name).is_file():
        return Path(name)
    package = Path(__file__).parent
    # A wheel has the folder inside the package, and a checkout has it beside.
    home = package / folder if (package / folder).is_dir() else package.parent / folder
    shipped = {file.relative_to(home).with_suffix("").as_posix(): file for file in home.rglob(f"*{suffix}")}
    if str(name) not in shipped:
        beside = [known for known in shipped if Path(known).parent == Path(name).parent]
        listed = ", ".join(sorted(beside or (known for known in shipped if "/" not in known)))
        raise InputError(f"{name} is neither a file nor one of the shipped {folder}: {listed}")
    return shipped[str(name)]


@contextmanager
def written_whole(path: str | Path) -> Iterator[Path]:
    """Yield a scratch file's path, and move that file to `path` once the block has succeeded."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    for abandoned in path.parent.glob(f".{glob.escape(path.name)}.*.partial"):
        abandoned.unlink(missing_ok=True)
    # The last suffix keeps readers that scan a folder away from what a killed process left behind.
    scratch = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: str | Path, text: str) -> None:
    with written_whole(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
