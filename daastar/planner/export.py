"""A planner's encoder as an ONNX model, for any batch and map size."""

import copy
import warnings
from importlib.util import find_spec
from pathlib import Path

import torch
from torch import Tensor, nn

from daastar.errors import InputError
from daastar.files import atomic_write
from daastar.planner import onnx
from daastar.planner.model import Planner


class _Outputs(nn.Module):
    def __init__(self, planner: Planner) -> None:
        super().__init__()
        self.encoder, self.has_table = copy.deepcopy(planner.encoder).cpu(), planner.site_shape is not None
        self.elsewhere = planner.leaves_table_out

    def forward(self, image: Tensor, start: Tensor, goal: Tensor) -> dict[str, Tensor]:
        cost = self.encoder(image, start, goal, elsewhere=self.elsewhere)
        outputs = {"cost": cost} if cost.ndim == 3 else {"cost": cost.mean(dim=1), onnx.BY_MOVE: cost}
        if self.has_table:
            outputs[onnx.ELSEWHERE] = self.encoder(image, start, goal, elsewhere=True)
        return outputs


def export_onnx(planner: Planner, file: str | Path) -> None:
    """Write a planner, with any encoder, as a file that `OnnxPlanner` and `daastar plan` open without torch.

    The model maps `image` (N, C, H, W), and `start` and `goal` (N, 2) int64, to `cost` (N, h, w) float32.
    Images are uint8, or float32 if the planner standardises them. Costs by move come as `move_costs` too.
    """
    if not find_spec("onnxscript"):
        raise InputError(onnx.NEEDS_EXTRA)
    outputs, dtype = _Outputs(planner).eval(), torch.uint8 if planner.kind.eight_bit else torch.float32
    # Odd and unequal sizes, so that the trace assumes nothing. A user's network may need multiples, though.
    sides = (69, 83) if planner.encoder_settings else (64, 96)
    image = torch.zeros(3, planner.channels, *(side * planner.stride for side in sides), dtype=dtype)
    inputs = image, torch.zeros(3, 2, dtype=torch.long), torch.ones(3, 2, dtype=torch.long)
    free = torch.export.Dim.DYNAMIC if planner.encoder_settings else torch.export.Dim.AUTO
    with warnings.catch_warnings(action="ignore", category=FutureWarning), torch.no_grad():
        program = torch.onnx.export(
            outputs,
            inputs,
            input_names=onnx.INPUTS,
            output_names=list(outputs(*inputs)),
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
        if not planner.encoder_settings:  # torch can turn a user's network into a model that does not run.
            try:
                onnx.OnnxPlanner(scratch)
            except InputError as error:
                raise InputError(
                    f"this encoder does not export: {error.__cause__ or error!s:.300}"
                ) from error
