"""The Neural A* and TransPath authors' weights, as settings and tensors of our planner."""

import re
from typing import Any

import torch
from torch import Tensor

Converted = tuple[dict[str, Any], dict[str, Tensor]]

_RESIDUAL = {"norm1": "0", "conv1": "2", "norm2": "3", "conv2": "6"}
_TRANSFORMER_BLOCK = {
    "norm3": "2.0",
    "ff.net.0.0": "2.1",
    "ff.net.2": "2.3",
    **{f"norm{n + 1}": f"{n}.norm" for n in range(2)},
    **{
        f"attn{n + 1}.{theirs}": f"{n}.{ours}"
        for n in range(2)
        for theirs, ours in {"to_q": "query", "to_k": "key", "to_v": "value", "to_out.0": "out"}.items()
    },
}
_TRANSPATH = {
    "encoder.layers.0": "stem",
    **{
        f"encoder.layers.{n + 1}.0.{theirs}": f"down.{n}.0.{ours}"
        for n in range(3)
        for theirs, ours in _RESIDUAL.items()
    },
    **{f"encoder.layers.{n + 1}.1.conv": f"down.{n}.2" for n in range(3)},
    "pos.linear": "middle.0",
    "transformer.norm": "middle.1.0",
    "transformer.proj_in": "middle.1.1",
    **{
        f"transformer.transformer_blocks.{n}.{theirs}": f"middle.1.2.{n}.{ours}"
        for n in range(4)
        for theirs, ours in _TRANSFORMER_BLOCK.items()
    },
    "transformer.proj_out": "middle.1.3",
    "decoder_pos.linear": "middle.2",
    **{
        f"decoder.layers.{n}.0.{theirs}": f"up.{n}.0.{ours}"
        for n in range(3)
        for theirs, ours in _RESIDUAL.items()
    },
    **{f"decoder.layers.{n}.1.conv": f"up.{n}.2" for n in range(3)},
    "decoder.norm": "head.0",
    "decoder.conv_out": "head.2",
}


def neural_astar(checkpoint: dict[str, Any]) -> Converted:
    tensors = {}
    for name, tensor in checkpoint["state_dict"].items():
        if match := re.fullmatch(r"planner\.encoder\.model\.(\d+)\.(\w+)", name):
            layer = int(match[1])
            tensors[f"body.{layer}.{match[2]}" if layer < 12 else f"head.{layer - 12}.{match[2]}"] = tensor
    return _planner("neural-astar", "cnn", 1.0, tensors)


def transpath(state: dict[str, Tensor]) -> Converted:
    # The position grids are constants, which our network computes for any map size.
    parts = {name: name.rsplit(".", 1) for name in state if not name.endswith(".grid")}
    tensors = {f"{_TRANSPATH[layer]}.{kind}": state[name] for name, (layer, kind) in parts.items()}
    return _planner("transpath", "transpath", 10.0, tensors)


def _planner(method: str, encoder: str, scale: float, network: dict[str, Tensor]) -> Converted:
    if not network:
        raise KeyError("no encoder weights")
    tensors = {f"encoder.network.{name}": tensor for name, tensor in network.items()}
    costs = {"scale": scale, "learn_scale": False}
    settings = {"method": method, "search": {"kind": method}, "costs": costs, "encoder": {"name": encoder}}
    return settings, tensors | {"encoder.signed_scale": torch.tensor(scale)}
