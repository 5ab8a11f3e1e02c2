"""`daastar export`."""

import logging
from pathlib import Path

from daastar.cli import DONE, Parser
from daastar.files import check_outputs, file_or_shipped
from daastar.planner.export import export_onnx
from daastar.planner.model import Planner


def main(argv: list[str]) -> int:
    parser = Parser(prog="daastar export", description="Write a planner as ONNX, to plan without torch.")
    parser.add_argument("--checkpoint", required=True, metavar="NAME_OR_FILE")
    parser.add_argument("--out", required=True, type=Path, metavar="FILE.onnx")
    options = parser.parse_args(argv)
    if options.out.suffix != ".onnx":
        parser.error(f"--out {options.out} must end in .onnx")
    check_outputs([options.out], [file_or_shipped(options.checkpoint, "checkpoints", ".safetensors")])
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    export_onnx(Planner.load(options.checkpoint), options.out)
    print(f"Wrote {options.out}")
    return DONE
