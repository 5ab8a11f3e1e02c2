"""A run's settings by dotted name, from a YAML file or the command line. `daastar.settings` types them."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from daastar.errors import InputError
from daastar.yaml_files import flattened, parse_yaml, read_yaml


def read_config(file: Path, sections: Collection[str]) -> dict[str, Any]:
    """A config file's settings, such as {"agent.gamma": 0.9}. They may stand in sections or be dotted."""
    settings = flattened(read_yaml(file), sections)
    check_names(settings, sections, file)
    return settings


def check_names(settings: Collection[str], sections: Collection[str], file: object) -> None:
    """Refuse the names that a parser would take as orders: to append, or to read another file."""
    for name in settings:
        if name in sections:
            raise InputError(f"{file}: {name} is a section, so it must hold lines of `name: value`")
        if not re.fullmatch(r"\w+(\.\w+)*", name):
            raise InputError(f"{file}: {name!r} is not a setting's name")


def parse_overrides(words: Sequence[str], sections: Collection[str]) -> dict[str, Any]:
    """The settings in `--section.name VALUE` and `--section.name=VALUE`. Each value is YAML."""
    overrides, remaining = {}, iter(words)
    for word in remaining:
        name, joined, text = word.removeprefix("--").partition("=")
        if not word.startswith(tuple(f"--{section}." for section in sections)):
            raise InputError(f"{word} is neither an option nor a dotted setting (see --help)")
        if not (text := text if joined else next(remaining, "")):
            raise InputError(f"--{name} needs a value")
        overrides[name] = parse_yaml(text, f"--{name}")
    return overrides
