"""Weight files: a planner's tensors beside a versioned description. Opening one runs none of its code."""

import zipfile
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from daastar.errors import InputError
from daastar.planner import published
from daastar.tensor_files import read_tensors, write_tensors
from daastar.versions import check_version

FORMAT_VERSION = 2
KEY = "daastar"  # of the description, in a .safetensors file's metadata and in a Lightning checkpoint
MAX_ZIP_RATIO = 4  # torch compresses nothing, and weights hardly shrink


def describe(settings: dict[str, Any], about: dict[str, Any]) -> dict[str, Any]:
    """A planner's description: the `settings` that build it, and what is known `about` its training."""
    return {"format_version": FORMAT_VERSION, "settings": settings, "about": about}


def write(file: str | Path, description: dict[str, Any], tensors: dict[str, Tensor]) -> None:
    """Write a `.safetensors` file that `read` opens."""
    plain = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    write_tensors(file, KEY, description, plain, "torch")


def read(file: Path) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """Read a planner's description and tensors: from our weights, a checkpoint, or published weights."""
    try:
        if file.suffix.lower() == ".safetensors":
            description, tensors = read_tensors(file, KEY, FORMAT_VERSION, "torch")
        else:
            description, tensors = _read_torch(file)
        return upgraded(description), tensors
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(
            f"{file} is truncated or holds no planner; pass a run's model.safetensors"
        ) from error


def upgraded(description: dict[str, Any]) -> dict[str, Any]:
    """A description in the newest form. Version 1 kept the costs among the encoder's settings."""
    if str(description["format_version"]) != "1":
        return description
    settings = dict(description["settings"])
    method, encoder = settings.setdefault("method", "daa-mix"), dict(settings["encoder"])
    costs = {name: encoder.pop(name) for name in ("cost", "scale", "learn_scale") if name in encoder}
    search = {
        "kind": "daa-mix" if method == "daa-dense" else method,
        "fixed": settings.pop("fixed", None) or {},
    }
    return describe(settings | {"search": search, "costs": costs, "encoder": encoder}, description["about"])


def load_torch_file(file: str | Path) -> Any:
    """`torch.load` for tensors and plain data only. Any other file raises InputError."""
    try:
        _check_unpacked_size(file)
        return torch.load(file, map_location="cpu", weights_only=True)
    except InputError:
        raise
    except Exception as error:  # A damaged pickle can raise nearly anything.
        raise InputError(
            f"{file} is truncated, is no checkpoint, or holds pickled objects, which are never loaded"
        ) from error


def _check_unpacked_size(file: str | Path) -> None:
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            unpacked = sum(entry.file_size for entry in archive.infolist())
        if unpacked > MAX_ZIP_RATIO * Path(file).stat().st_size:
            raise InputError(
                f"{file}: its parts declare {unpacked:,} bytes, which is more than the file holds"
            )


def _read_torch(file: Path) -> tuple[dict[str, Any], dict[str, Tensor]]:
    content = load_torch_file(file)
    if content.get(KEY):
        check_version(file, content[KEY]["format_version"], FORMAT_VERSION)
        return content[KEY], {name.removeprefix("planner."): x for name, x in content["state_dict"].items()}
    convert = published.neural_astar if "state_dict" in content else published.transpath
    settings, tensors = convert(content)
    return describe(settings, {"name": f"{settings['method']} (published)"}), tensors
