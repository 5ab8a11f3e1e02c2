"""What a run saves as it goes. No interruption leaves half of a file."""

import math
import signal
import time
import zlib
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
import torch
from pytorch_lightning.callbacks import ModelCheckpoint
from pytorch_lightning.plugins import TorchCheckpointIO

from daastar.data.problems import Problems
from daastar.errors import InputError
from daastar.experiments import WEIGHTS
from daastar.files import atomic_write
from daastar.planner import weights
from daastar.search.paths import PAD
from daastar.training.processes import gathered

LAST = "last.ckpt"
SAVE_SECONDS = 60.0  # between checkpoints within an epoch


class BestWeights(pl.Callback):
    """Saves the planner whenever its validation score is the best so far.

    The score to beat is read from the file, so a resumed run never replaces better weights. A score on
    other validation problems, or by other measures, does not count: fine-tuning delivers its weights.

    Args:
        file: Where to save. By default `model.safetensors` in the Trainer's `default_root_dir`.
        exist_ok: Whether a run that resumes no checkpoint may find the file there already.

    Raises:
        InputError: At the start of a fit, if the file is an earlier run's.
    """

    def __init__(self, file: str | Path | None = None, exist_ok: bool = False) -> None:
        self.file, self.exist_ok = file, exist_ok
        self.validated_step: int | None = None
        self._checksum = 0  # of this process's validation problems

    def path(self, trainer: pl.Trainer) -> Path:
        return Path(self.file or Path(trainer.default_root_dir, WEIGHTS))

    def best(self, trainer: pl.Trainer) -> dict[str, Any]:
        """The step and the validation figures of the weights kept so far."""
        return self._about(trainer).get("validation", {})

    def forget_score(self, trainer: pl.Trainer) -> None:
        """Let the next validated weights replace the kept ones, whatever their score."""
        if self.best(trainer):
            description, tensors = weights.read(self.path(trainer))
            del description["about"]["validation"]
            weights.write(self.path(trainer), description, tensors)

    def on_fit_start(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        if self.path(trainer).exists() and not (trainer.ckpt_path or self.exist_ok):
            raise InputError(
                f"{self.path(trainer)} is an earlier run's; resume that run, or use another folder"
            )

    def on_validation_start(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        self._checksum = 0

    def on_validation_batch_end(
        self,
        trainer: pl.Trainer,
        pl_module: pl.LightningModule,
        outputs: Any,
        batch: Any,
        batch_idx: int,
        dataloader_idx: int = 0,
    ) -> None:
        if batch is not None:
            self._checksum += _checksum(batch)

    def on_validation_end(self, trainer: pl.Trainer, module: Any) -> None:
        if trainer.sanity_checking:
            return
        self.validated_step = trainer.global_step
        scored_on = f"{'+'.join(module.hparams['select'])} {sum(gathered(trainer, self._checksum)):x}"
        logged = trainer.callback_metrics.items()
        figures = {
            name.removeprefix("val/"): float(value) for name, value in logged if name.startswith("val/")
        }
        if trainer.is_global_zero and figures["score"] > self._score_to_beat(trainer, scored_on):
            validation = figures | {"step": trainer.global_step}
            module.planner.about |= {"validation": validation, "scored_on": scored_on}
            module.planner.save(self.path(trainer))

    def _about(self, trainer: pl.Trainer) -> dict[str, Any]:
        file = self.path(trainer)
        return weights.read(file)[0]["about"] if file.exists() else {}

    def _score_to_beat(self, trainer: pl.Trainer, scored_on: str) -> float:
        about = self._about(trainer)
        comparable = about.get("scored_on", scored_on) == scored_on
        return about.get("validation", {}).get("score", -math.inf) if comparable else -math.inf


def _checksum(problems: Problems) -> int:
    """A sum over the problems, so that their order and their batches do not matter."""
    images = [zlib.crc32(image.tobytes()) for image in problems.image]
    if problems.image_index is not None:
        images = [images[index] for index in problems.image_index]
    pairs = zip(problems.reference, images, strict=True)
    return sum(zlib.crc32(path[path != PAD].tobytes(), image) for path, image in pairs)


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
            # The public setter overrides False in just this case. Hence the upper bound in pyproject.toml.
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


class AtomicCheckpointIO(TorchCheckpointIO):
    """Replaces a checkpoint in one step, and loads nothing but tensors and plain data."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        # Given a path, torch would not say that the disk is full.
        with atomic_write(path) as scratch, scratch.open("wb") as file:
            torch.save(checkpoint, file)

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        checkpoint = weights.load_torch_file(path)
        if not isinstance(checkpoint, dict) or weights.KEY not in checkpoint:
            raise InputError(f"{path} is not the last.ckpt of a daastar run, so it cannot be resumed")
        return checkpoint
