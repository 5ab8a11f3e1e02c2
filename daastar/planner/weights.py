"""Weight files: a planner's tensors beside a versioned description. Opening one runs none of its code."""

import json
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from daastar.errors import InputError
from daastar.files import written_whole
from daastar.planner import published

FORMAT_VERSION = 1
KEY = "daastar"  # of the description, in a .safetensors file's metadata and in a Lightning checkpoint


def describe(settings: dict[str, Any], about: dict[str, Any]) -> dict[str, Any]:
    return {"format_version": FORMAT_VERSION, "settings": settings, "about": about}


def write(file: str | Path, description: dict[str, Any], tensors: dict[str, Tensor]) -> None:
    plain = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    with written_whole(file) as scratch:
        scratch.write_bytes(safetensors.torch.save(plain, {KEY: json.dumps(description)}))


def read(file: Path) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """The description and the tensors of any kind of file that holds a planner."""
    try:
        description, tensors = (_read_safetensors if file.suffix == ".safetensors" else _read_torch)(file)
        version = description["format_version"]
    except InputError:
        raise
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(
            f"{file} is truncated or holds no planner; pass a run's model.safetensors"
        ) from error
    if version != FORMAT_VERSION:
        raise InputError(f"{file} has format version {version}, and this release reads 1; upgrade daastar")
    return description, tensors


def load_torch_file(file: str | Path) -> Any:
    try:
        return torch.load(file, map_location="cpu", weights_only=True)
    except Exception as error:  # A damaged pickle can raise nearly anything.
        raise InputError(
            f"{file} is truncated, is no checkpoint, or holds pickled objects, which are never loaded"
        ) from error


def _read_safetensors(file: Path) -> tuple[dict[str, Any], dict[str, Tensor]]:
    with safetensors.safe_open(file, "pt") as opened:
        return json.loads(opened.metadata()[KEY]), safetensors.torch.load_file(file)


def _read_torch(file: Path) -> tuple[dict[str, Any], dict[str, Tensor]]:
    content = load_torch_file(file)
    if content.get(KEY):
        return content[KEY], {name.removeprefix("planner."): x for name, x in content["state_dict"].items()}
    convert = published.neural_astar if "state_dict" in content else published.transpath
    settings, tensors = convert(content)
    return describe(settings, {"name": f"{settings['method']} (published)"}), tensors
