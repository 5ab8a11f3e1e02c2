"""What a run saves as it goes. No interruption leaves half of a file."""

import math
import signal
import time
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
import torch
from pytorch_lightning.callbacks import ModelCheckpoint
from pytorch_lightning.plugins import TorchCheckpointIO

from daastar.errors import InputError
from daastar.files import atomic_write
from daastar.planner import weights
from daastar.training.folder import LAST, WEIGHTS
from daastar.training.processes import gathered

SAVE_SECONDS = 60.0  # between checkpoints within an epoch


class BestWeights(pl.Callback):
    """Keeps the planner with the best validation score in `file`, by default RUN/model.safetensors.

    The score to beat is read from that file, so a resumed run never replaces better weights.
    A new run refuses a file that exists already, unless `exist_ok`.
    """

    def __init__(self, file: str | Path | None = None, exist_ok: bool = False) -> None:
        self.file, self.exist_ok = file, exist_ok
        self.validated_step: int | None = None

    def path(self, trainer: pl.Trainer) -> Path:
        return Path(self.file or Path(trainer.default_root_dir, WEIGHTS))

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


class Resumable(ModelCheckpoint):
    """Saves RUN/last.ckpt after each epoch and each minute. Resumed, a run equals an unbroken one."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, Path(LAST).stem, save_on_train_epoch_end=True, enable_version_counter=False)
        self.file, self.saved_at = folder / LAST, time.monotonic()
        self.random_states: list[torch.Tensor] = []  # of each process; for dropout and random walks

    def on_train_start(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        if len(self.random_states) == trainer.world_size:
            torch.set_rng_state(self.random_states[trainer.global_rank])
        loop = trainer.fit_loop
        if loop.restarted_on_epoch_end and trainer.is_last_batch:
            # Under `max_steps` Lightning would go on with the ended epoch, and validate at other steps.
            loop._restarting = loop.epoch_loop.restarting = False
            loop.reset()

    def on_train_batch_end(
        self, trainer: pl.Trainer, module: pl.LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        # Resumed from such a batch, Lightning would skip a validation or lose the gradients so far.
        counted = batch_idx if trainer.check_val_every_n_epoch else trainer.fit_loop.total_batch_idx
        validates = trainer.val_check_batch and (counted + 1) % trainer.val_check_batch == 0
        if trainer.is_last_batch or validates or (batch_idx + 1) % trainer.accumulate_grad_batches:
            return
        if trainer.strategy.broadcast(time.monotonic() - self.saved_at >= SAVE_SECONDS):
            trainer.save_checkpoint(self.file, weights_only=False)

    def on_save_checkpoint(
        self, trainer: pl.Trainer, module: pl.LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        checkpoint["random_states"] = gathered(trainer, torch.get_rng_state())
        self.saved_at = time.monotonic()

    def on_load_checkpoint(
        self, trainer: pl.Trainer, module: pl.LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        self.random_states = checkpoint.get("random_states", [])


class Lockstep(pl.Callback):
    """Keeps the processes of a DDP run from waiting for each other in vain."""

    def on_fit_start(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        if len(set(gathered(trainer, trainer.ckpt_path is None))) > 1:
            raise InputError(f"only some nodes can resume {trainer.default_root_dir}; all must share it")

    def on_train_start(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        if trainer.world_size > 1:  # Lightning's handler broadcasts, whatever the others are waiting for.
            signal.signal(signal.SIGTERM, signal.SIG_DFL)

    on_validation_start = on_train_start


class WholeCheckpoints(TorchCheckpointIO):
    """Replaces a checkpoint in one step, and loads nothing but tensors and plain data."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        with atomic_write(path) as scratch:
            torch.save(checkpoint, scratch)

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        checkpoint = weights.load_torch_file(path)
        if not isinstance(checkpoint, dict) or weights.KEY not in checkpoint:
            raise InputError(f"{path} is not the last.ckpt of a daastar run, so it cannot be resumed")
        return checkpoint
