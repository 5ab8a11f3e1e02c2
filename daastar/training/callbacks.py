"""What a run saves as it goes. No interruption leaves half of a file."""

import math
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
import torch
from pytorch_lightning.plugins import TorchCheckpointIO

from daastar.errors import InputError
from daastar.files import written_whole
from daastar.planner import weights


class BestWeights(pl.Callback):
    """Keeps the planner with the best validation score in `file`, by default RUN/model.safetensors.

    The score to beat is read from that file, so a resumed run never replaces better weights.
    A new run refuses a file that exists already, unless `exist_ok`.
    """

    def __init__(self, file: str | Path | None = None, exist_ok: bool = False) -> None:
        self.file, self.exist_ok = file, exist_ok
        self.validated_step: int | None = None

    def path(self, trainer: pl.Trainer) -> Path:
        return Path(self.file or Path(trainer.default_root_dir, "model.safetensors"))

    def best(self, trainer: pl.Trainer) -> dict[str, Any]:
        """The step and the validation figures of the weights kept so far."""
        file = self.path(trainer)
        return weights.read(file)[0]["about"].get("validation", {}) if file.exists() else {}

    def on_fit_start(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        if self.path(trainer).exists() and not (trainer.ckpt_path or self.exist_ok):
            raise InputError(
                f"{self.path(trainer)} is an earlier run's; resume that run, or use another folder"
            )

    def on_validation_end(self, trainer: pl.Trainer, module: Any) -> None:
        if trainer.sanity_checking:
            return
        self.validated_step = trainer.global_step
        logged = trainer.callback_metrics.items()
        figures = {
            name.removeprefix("val/"): float(value) for name, value in logged if name.startswith("val/")
        }
        if trainer.is_global_zero and figures["score"] > self.best(trainer).get("score", -math.inf):
            module.planner.about["validation"] = figures | {"step": trainer.global_step}
            module.planner.save(self.path(trainer))


class WholeCheckpoints(TorchCheckpointIO):
    """Replaces a checkpoint in one step, and loads nothing but tensors and plain data."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        with written_whole(path) as scratch:
            torch.save(checkpoint, scratch)

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        checkpoint = weights.load_torch_file(path)
        if not isinstance(checkpoint, dict) or weights.KEY not in checkpoint:
            raise InputError(f"{path} is not the last.ckpt of a daastar run, so it cannot be resumed")
        return checkpoint
