"""What the processes of a DDP run need of each other. With one process, none of it does anything."""

import os
import time
from threading import Thread
from typing import TypeVar

import pytorch_lightning as pl
import torch

from daastar.errors import CRASHED

Value = TypeVar("Value")

LAUNCHER = "DAASTAR_LAUNCHER_PID"


def gathered(trainer: pl.Trainer, own: Value) -> list[Value]:
    """Each process's value, in order of rank. Every process must call this."""
    values = [own] * trainer.world_size
    if trainer.world_size > 1:
        torch.distributed.all_gather_object(values, own)
    return values


def share_buffers(module: pl.LightningModule) -> None:
    """Copy the first process's batch-norm statistics to all. DDP does so before a step, not after it."""
    if module.trainer.world_size > 1:
        for buffer in module.buffers():
            torch.distributed.broadcast(buffer, 0)


def torchrun_settings() -> dict[str, int]:
    """The Trainer's settings that match the processes that torchrun has started, if it has."""
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        return {}
    devices = int(os.environ["LOCAL_WORLD_SIZE"])
    return {"devices": devices, "num_nodes": int(os.environ["WORLD_SIZE"]) // devices}


def end_with_launcher(trainer: pl.Trainer) -> None:
    """End the processes that Lightning starts when their parent dies. They would hold their GPUs for long."""

    def watch(launcher: int) -> None:
        while os.getppid() == launcher:
            time.sleep(0.2)
        os._exit(CRASHED)

    if trainer.world_size > 1 and os.name == "posix":
        if trainer.local_rank == 0:
            os.environ[LAUNCHER] = str(os.getpid())
        elif launcher := os.environ.pop(LAUNCHER, None):
            Thread(target=watch, args=(int(launcher),), daemon=True).start()
