"""Finding the shipped files, and writing files so that an interruption never leaves half of one."""

import glob
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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
def atomic_write(path: str | Path) -> Iterator[Path]:
    """Yield a path for a scratch file or folder, and move that to `path` once the block has succeeded."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    remove_abandoned(path)
    # The last suffix keeps readers that scan a folder away from what a killed process left behind.
    # Machines that share the folder can share a process id too, hence the random part.
    scratch = path.with_name(f".{path.name}.{os.getpid()}-{os.urandom(4).hex()}.partial")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        _remove(scratch)


def write_text(path: str | Path, text: str) -> None:
    with atomic_write(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def remove_abandoned(path: Path) -> None:
    """Delete the scratch copies of `path` that killed processes left, and spare those of running ones."""
    for scratch in path.parent.glob(f".{glob.escape(path.name)}.*.partial"):
        writer = scratch.suffixes[-2][1:].partition("-")[0]
        if not (writer.isdecimal() and _is_another_process(int(writer))):
            _remove(scratch)


@contextmanager
def lock_folder(folder: Path) -> Iterator[None]:
    """Keep other processes from training into the folder. The system frees the lock if this one is killed."""
    from filelock import FileLock, Timeout  # It is slow to import, and `daastar plan` has no use for it.

    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / ".lock", timeout=0):
            yield
    except Timeout:
        raise InputError(f"another process is training into {folder}; choose a new folder") from None


def _is_another_process(pid: int) -> bool:
    if os.name != "posix":  # On Windows `kill` is never a probe, and an open file cannot be deleted.
        return False
    with suppress(ProcessLookupError, OverflowError):
        with suppress(PermissionError):  # It is another user's.
            os.kill(pid, 0)
        return pid != os.getpid()
    return False


def _remove(scratch: Path) -> None:
    if scratch.is_dir():
        shutil.rmtree(scratch, ignore_errors=True)
    with suppress(OSError):
        scratch.unlink()
