"""`.safetensors` files: named arrays beside a versioned description in JSON. Opening one runs no code."""

import json
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

from safetensors import SafetensorError, safe_open

from daastar.files import atomic_write
from daastar.versions import parse_description

Library = Literal["numpy", "torch"]  # of the arrays. Torch is imported only if it is named.


def write_tensors(
    file: str | Path, key: str, description: dict[str, Any], arrays: dict[str, Any], library: Library
) -> None:
    """Write the arrays, with the description under `key` in the metadata, whole or not at all."""
    content = import_module(f"safetensors.{library}").save(arrays, {key: json.dumps(description)})
    with atomic_write(file) as scratch:
        scratch.write_bytes(content)


def read_tensors(
    file: Path, key: str, newest: int, library: Library
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Read the description under `key`, and the arrays.

    Raises:
        InputError: The description's `format_version` is over `newest`.
        ValueError: The file is damaged, or has no such description. The caller knows what it should hold.
    """
    try:
        with safe_open(file, library) as opened:
            description = parse_description(opened.metadata()[key], file, newest)
            return description, {name: opened.get_tensor(name) for name in opened.keys()}  # noqa: SIM118
    except (SafetensorError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(error) from error
