"""A run's folder: which files are the run's own, and whether a command describes the run that is there.

A run writes its config first and its summary last. So the config's heading tells a run's folder from any
other, and the summary tells a finished run from one that can be resumed.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from daastar.errors import InputError
from daastar.files import check_outputs, remove_abandoned, write_text
from daastar.text import read_text
from daastar.versions import check_version

CONFIG, WEIGHTS, SUMMARY = "config.yaml", "model.safetensors", "summary.json"
LOCK = ".lock"
EXPORTING = ".exporting"  # exists from the first export until the summary

FORMAT_VERSION = 2
HEADING = re.compile(r"# daastar run, version (\d+); data: (\S+)")
HEADING_V1 = re.compile(r"# pytorch_lightning==\S+|# world: (\S+)")


class Heading(NamedTuple):
    """What the first line of a run's config says."""

    version: int
    fingerprint: str | None  # Version 1 has none for a planner's data.


class RunData(NamedTuple):
    """What a run learns from: a dataset or a world."""

    name: str  # for messages, such as "the data in maps.h5"
    fingerprint: str  # changes with the content
    settings: tuple[str, ...] = ()  # those that may change if the fingerprint does not, such as its path


@dataclass(frozen=True)
class RunFolder:
    """The folder of one training run.

    Args:
        path: The folder, which need not exist yet.
        state: The name of the file that the run resumes from.
        logs: The names of further files that it writes as it goes.
        exports: The names of those that it writes at its end.
    """

    path: Path
    state: str
    logs: tuple[str, ...] = ()
    exports: tuple[str, ...] = ()

    def __truediv__(self, name: str) -> Path:
        return self.path / name

    @property
    def files(self) -> list[Path]:
        """All that the run may write."""
        return [self / name for name in (CONFIG, self.state, WEIGHTS, SUMMARY, *self.logs, *self.exports)]

    @property
    def has_results(self) -> bool:
        return any((self / name).exists() for name in (self.state, WEIGHTS, SUMMARY))

    @property
    def finished(self) -> bool:
        return (self / SUMMARY).exists()

    def check(self, inputs: Iterable[str | Path | None] = ()) -> None:
        """Raise InputError if the run would replace one of `inputs`, or a file that no run wrote."""
        check_outputs(self.files, inputs)
        refuse_foreign(self._foreign_files())

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Keep other processes from training here, and clear away what killed ones left half written."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self / LOCK).acquire(timeout=0)  # The system frees it if this process is killed.
        except Timeout:
            raise InputError(f"another process is training into {self.path}; choose a new folder") from None
        with lock:
            for file in self.files:
                remove_abandoned(file)
            yield

    def changes(
        self, settings: Mapping[str, Any], data: RunData, read: Callable[[Path], Mapping[str, Any]]
    ) -> list[str]:
        """How a command differs from the run whose results lie here.

        Args:
            settings: The command's, by dotted name.
            data: The command's.
            read: Gives the same settings from a stored config.

        Returns:
            `data.name` if the data differs, and the names of the settings that do.
        """
        if not self.has_results:
            return []
        try:
            stored = read(self / CONFIG)
        except InputError:
            return [CONFIG]
        # A setting that the stored run lacks is newer than it.
        changed = [name for name, value in settings.items() if stored.get(name, value) != value]
        if (fingerprint := self.fingerprint()) == data.fingerprint:
            return [name for name in changed if name not in data.settings]
        return [data.name, *changed] if fingerprint else changed

    def another_run(self, changes: list[str], advice: str) -> InputError:
        """The error for a command that would train over these results."""
        return InputError(f"{self.path} holds another run (it differs in {', '.join(changes[:3])}); {advice}")

    def fingerprint(self) -> str | None:
        """Of the data that the stored run learned from, if that is known."""
        heading = self._heading()
        return heading.fingerprint if heading else None

    def begin(self, config: str, data: RunData) -> None:
        """Mark the folder as holding an unfinished run of this config, which is YAML text."""
        if any((self / name).exists() for name in self.exports):
            (self / EXPORTING).touch()  # `check` found them to be the run's, which they stay.
        (self / SUMMARY).unlink(missing_ok=True)
        heading = f"# daastar run, version {FORMAT_VERSION}; data: {data.fingerprint}\n"
        write_text(self / CONFIG, heading + config)

    def finish(
        self, summary: Mapping[str, Any], resumed: bool, export: Callable[[], None] | None = None
    ) -> None:
        """Let `export` write the run's `exports`, and then mark the run as finished."""
        self.check()  # The run may have taken days.
        if export:
            (self / EXPORTING).touch()
            export()
        write_text(self / SUMMARY, json.dumps({**summary, "resumed": resumed}, indent=1) + "\n")
        (self / EXPORTING).unlink(missing_ok=True)

    def summary(self) -> dict[str, Any]:
        return json.loads(read_text(self / SUMMARY))

    def _heading(self) -> Heading | None:
        if not (self / CONFIG).is_file():
            return None
        with (self / CONFIG).open("rb") as file:
            line = file.readline(200).decode("utf-8-sig", "replace").strip()
        if match := HEADING.fullmatch(line):
            check_version(self / CONFIG, match[1], FORMAT_VERSION)
            return Heading(int(match[1]), match[2])
        match = HEADING_V1.fullmatch(line)
        return Heading(1, match[1]) if match else None

    def _foreign_files(self) -> list[Path]:
        present = [file for file in self.files if file.exists()]
        heading = self._heading()
        # A run's config with neither a lock nor a result beside it is someone's copy.
        if not (heading and (self.has_results or (self / LOCK).exists())):
            return present
        if self.finished:
            with suppress(ValueError, TypeError, RecursionError):
                if "resumed" in self.summary():
                    return []
            return [self / SUMMARY]
        if (self / EXPORTING).exists() or (heading.version == 1 and self.has_results):  # 1 left no mark.
            return []
        return [file for file in present if file.name in self.exports]


def refuse_foreign(files: Iterable[Path]) -> None:
    """Raise InputError for the first of these files, which a run would replace although it is not its own."""
    for file in files:
        raise InputError(
            f"{file} was not written by this run, and would be lost; move it, or choose another folder"
        )
