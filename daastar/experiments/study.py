"""A study: a comparison whose rows are each trained with several seeds, on several parts of the data."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import ClassVar, Self, TypeVar

from daastar.errors import InputError
from daastar.files import file_or_shipped
from daastar.settings import typed
from daastar.yaml_files import read_yaml

MAX_RUNS = 10_000

Part = TypeVar("Part")


@dataclass(frozen=True, kw_only=True)
class BaseStudy:
    """What the files of `daastar table` and of `daastar rl study` share. Subclasses add their own keys."""

    SHIPPED: ClassVar[str]  # the folder of the shipped studies

    seeds: tuple[int, ...] = (0,)

    @classmethod
    def file(cls, name: str | Path) -> Path:
        """The file that a path or a shipped name stands for."""
        return file_or_shipped(name, cls.SHIPPED, ".yaml")

    @classmethod
    def load(cls, name: str | Path) -> Self:
        """Read a YAML file, or a shipped study by name."""
        file = cls.file(name)
        return typed(cls, read_yaml(file), str(file))

    def combinations(
        self, rows: Collection[str], parts: Sequence[Part], only: Sequence[str] = ()
    ) -> list[tuple[int, Part, str]]:
        """The seed, part and row of each run, or of the rows in `only`. The first seed's runs come first."""
        if unknown := [name for name in only if name not in rows]:
            raise InputError(f"there is no row {unknown[0]!r}, only {'; '.join(rows)}")
        if unsafe := [name for name in rows if not re.fullmatch(r"\w[\w ,.+-]*", name)]:
            raise InputError(f"{unsafe[0]!r} names a folder, so it may hold only letters, digits and ,.+-_")
        seeds, chosen = dict.fromkeys(self.seeds), dict.fromkeys(only or rows)
        if not 0 < len(seeds) * len(parts) * len(chosen) <= MAX_RUNS:
            raise InputError(f"a study needs a row and a seed, and may have up to {MAX_RUNS:,} runs")
        return list(product(seeds, parts, chosen))
