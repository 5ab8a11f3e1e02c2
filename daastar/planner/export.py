"""A planner's encoder as an ONNX model, for any batch and map size."""

import copy
import warnings
from importlib.util import find_spec
from pathlib import Path

import torch

from daastar.errors import InputError
from daastar.files import atomic_write
from daastar.planner import onnx
from daastar.planner.model import Planner


def export_onnx(planner: Planner, file: str | Path) -> None:
    """The model maps `image` (N, C, H, W) uint8, and `start` and `goal` (N, 2) int64, to `cost` (N, h, w)."""
    if not find_spec("onnxscript"):
        raise InputError(onnx.NEEDS_EXTRA)
    # Odd and unequal sizes, so that the trace assumes nothing of them.
    image = torch.zeros(3, planner.channels, 69 * planner.stride, 83 * planner.stride, dtype=torch.uint8)
    start, goal = torch.zeros(3, 2, dtype=torch.long), torch.ones(3, 2, dtype=torch.long)
    free = torch.export.Dim.DYNAMIC
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            copy.deepcopy(planner.encoder).cpu().eval(),
            (image, start, goal),
            input_names=onnx.INPUTS,
            output_names=["cost"],
            dynamic_shapes=({0: free, 2: free, 3: free}, {0: free}, {0: free}),
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:  # These hold stack traces, with the paths of the exporting machine.
        del node.metadata_props[:]
    model.metadata_props.add(key=onnx.KEY, value=onnx.metadata(planner))
    with atomic_write(file) as scratch:
        scratch.write_bytes(model.SerializeToString())
