"""Finding the shipped files, and writing outputs: never over an input, and never half of one."""

import glob
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from daastar.errors import InputError, full_disk_errno
from daastar.text import is_file

# What commands read when they are given a dataset's folder or a run's
DATA_FILES = re.compile(
    r".*\.(np[yz]|h5|hdf5|safetensors|ckpt)|reference\.jpg|annotations\.txt", re.IGNORECASE
)


def file_or_shipped(name: str | Path, folder: str, suffix: str) -> Path:
    """`name` if it is a file, or else the file of that bare name that ships in `folder`."""
    if is_file(name):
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


def check_outputs(outputs: Iterable[str | Path | None], inputs: Iterable[str | Path | None]) -> None:
    """Refuse outputs that would destroy an input or each other. A command calls this before its work.

    Args:
        outputs: The files that the command will write. None stands for an option that was not given.
        inputs: What it reads. A folder stands for the files below it that match `DATA_FILES`.
            None, and names of nothing on disk, are passed over.

    Raises:
        InputError: An output is an input by any path or link, repeats another output, is a folder,
            or lies below a file.
    """
    planned: dict[object, Path] = {}
    for path in map(Path, filter(None, outputs)):
        if path.is_dir():
            raise InputError(f"{path} is a folder: choose a name for a file")
        if blocking := [parent for parent in path.parents if parent.is_file()]:
            raise InputError(f"{path} cannot be written, since {blocking[0]} is a file and no folder")
        if path.is_char_device():  # A terminal or /dev/null has nothing to lose.
            continue
        if (identity := _identity(path)) in planned:
            raise InputError(f"{path} is also another output, {planned[identity]}: choose another name")
        planned[identity] = path
    if all(isinstance(identity, Path) for identity in planned):  # None of them exists yet.
        return
    for file in (file for name in filter(None, inputs) for file in _files_read(name)):
        if output := planned.get(_identity(file)):
            alias = "" if output == file else f", {file}"
            raise InputError(f"{output} is an input of this command{alias}: choose another name")


def _identity(path: Path) -> object:
    """What all the names of one file share, hard links included."""
    # A path through a folder that is yet to be made leads somewhere only once it is resolved.
    if not path.exists() and not (path := Path(os.path.realpath(path))).exists():
        return path
    status = path.stat()
    return status.st_dev, status.st_ino


def _files_read(name: str | Path) -> Iterator[Path]:
    if is_file(name := os.path.expanduser(name)):  # noqa: PTH111  # Path's raises for an unknown user.
        yield Path(name)
    seen = set()  # Links to folders can form a circle.
    for folder, below, files in os.walk(name, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            below.clear()
        seen.add(real)
        yield from (Path(folder, file) for file in files if DATA_FILES.fullmatch(file))


@contextmanager
def atomic_write(path: str | Path) -> Iterator[Path]:
    """Write a file or a folder so that it appears whole or not at all.

    A symbolic link stays, and its target is replaced. A replaced file keeps its mode. A FIFO, a device
    or an open descriptor such as /dev/stdout is sent the finished content.

    Yields:
        A scratch path to write to, whose name ends in `.partial`. Its content goes to `path`
        once the block has succeeded.
    """
    path = Path(path)
    streamed = path.exists() and (_descriptor(path) is not None or not (path.is_file() or path.is_dir()))
    try:
        with (_sending if streamed else _replacing)(path) as scratch:
            yield scratch
    except Exception as error:
        if number := full_disk_errno(error):  # A failed write names no file.
            raise OSError(number, os.strerror(number), str(path)) from error
        raise


@contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    remove_abandoned(path)
    # The last suffix keeps readers that scan a folder away from what a killed process left behind.
    # Machines that share the folder can share a process id too, hence the random part.
    scratch = path.with_name(f".{path.name}.{os.getpid()}-{os.urandom(4).hex()}.partial")
    try:
        if path.is_file():
            scratch.touch(0o600)  # The file may be private, and then so is its draft.
        yield scratch
        if path.is_file():
            shutil.copymode(path, scratch)
        scratch.replace(path)
    finally:
        _remove(scratch)


@contextmanager
def _sending(path: Path) -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        yield (scratch := Path(folder, f"{path.name}.partial"))
        sys.stdout.flush()
        # Opened anew by name, a descriptor that leads to a file would overwrite what has been printed.
        descriptor = _descriptor(path)
        target = path if descriptor is None else os.dup(descriptor)
        with open(target, "wb") as stream, scratch.open("rb") as content:  # noqa: PTH123
            shutil.copyfileobj(content, stream)


def _descriptor(path: Path) -> int | None:
    """The open file descriptor that an existing path leads to, such as 1 for /dev/stdout."""
    if path.name.isdecimal() and path.parent.resolve() == Path("/dev/fd").resolve():
        return int(path.name)
    return _descriptor(path.parent / path.readlink()) if path.is_symlink() else None


def write_text(path: str | Path, text: str) -> None:
    """Write UTF-8 text by `atomic_write`."""
    with atomic_write(path) as scratch:
        # Under LC_ALL=C, the bytes of a file name that is not UTF-8 arrive as surrogates.
        scratch.write_text(text, encoding="utf-8", errors="surrogateescape")


def remove_abandoned(path: Path) -> None:
    """Delete the scratch copies of `path` that killed processes left, and spare those of running ones."""
    for scratch in path.parent.glob(f".{glob.escape(path.name)}.*.partial"):
        writer = scratch.suffixes[-2][1:].partition("-")[0]
        if not (writer.isdecimal() and _is_another_process(int(writer))):
            _remove(scratch)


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
