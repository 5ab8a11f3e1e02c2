"""Training configs: finding them, keeping code out of them, and telling whether two are the same run."""

import re
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from daastar.errors import InputError
from daastar.files import file_or_shipped
from daastar.yaml_files import flattened, read_yaml

SECTIONS = "model", "data", "trainer"
# Lightning imports and calls whatever these name.
TAKES_OBJECTS = re.compile(r"trainer\.(accelerator|callbacks|logger|plugins|profiler|strategy)")
# Settings that do not change what a run learns.
INCIDENTAL = {"ckpt_path", "data.num_workers", "trainer.default_root_dir", "trainer.enable_progress_bar"}


def configs_first(arguments: Sequence[str]) -> list[str]:
    """Find shipped configs by name, and let the other options override them wherever they stand."""
    parser = ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("-c", "--config", action="append", default=[])
    known, others = parser.parse_known_args(arguments)
    files = [file_or_shipped(name, "configs", ".yaml") for name in known.config]
    for file in files:
        refuse_code(read_yaml(file), file)
    return [*(f"--config={file}" for file in files), *others]


def refuse_code(config: dict[str, Any], file: Path) -> None:
    """A file may hold plain settings only: no class to import, and no further file to read."""
    for name, value in flattened(config, SECTIONS).items():
        if not re.fullmatch(r"\w+(\.\w+)*", name):
            raise InputError(f"{file}: {name!r} is not a setting's name")
        plain = not isinstance(value, dict | list) and re.fullmatch(r"\w+", str(value))
        if name in (*SECTIONS, "config") or (TAKES_OBJECTS.match(name) and not plain):
            raise InputError(f"{file}: {name} could make a file run code; give it on the command line")


def run_settings(config: dict[str, Any]) -> dict[str, Any]:
    """What decides a run's result, by dotted name."""
    flat = flattened(config, SECTIONS)
    if flat.get("data.path"):
        flat["data.path"] = str(Path(flat["data.path"]).resolve())
    return {name: value for name, value in flat.items() if name not in INCIDENTAL}
