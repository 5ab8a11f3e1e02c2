"""Time training and evaluation on MPD, through Lightning and through the command line.

python benchmarks/training.py
"""

import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import pytorch_lightning as pl

from daastar.data.datamodule import TrainingBatches
from daastar.memory import reuse_freed_memory
from daastar.search import layer
from daastar.training.config import configs_first
from daastar.training.run import Run, silence_lightning

DATA = Path(os.environ["DAASTAR_SHARED"], "data")
WARM_UP, STEPS = 20, 200
seconds = Counter()


def clock(owner: object, name: str, account: str) -> None:
    function = getattr(owner, name)

    def clocked(*args, **kwargs):
        began = time.perf_counter()
        result = function(*args, **kwargs)
        seconds[account] += time.perf_counter() - began
        return result

    setattr(owner, name, clocked)


class AfterWarmUp(pl.Callback):
    def on_train_batch_end(self, trainer, *_) -> None:
        if trainer.global_step == WARM_UP:
            seconds.clear()
            self.began = time.perf_counter()
        elif trainer.global_step > WARM_UP:
            seconds["all"] = time.perf_counter() - self.began


def time_training(config: str, folder: Path, *more: str) -> None:
    """A config as it ships, with its progress bar, logs and checkpoints, and without validation."""
    arguments = [f"--config={config}", f"--data.path={DATA / 'mpd'}", f"--trainer.default_root_dir={folder}"]
    run = Run(configs_first([*arguments, *more, f"--trainer.max_steps={WARM_UP + STEPS}"]))
    run.trainer.callbacks.append(AfterWarmUp())
    run.trainer.fit(run.model, run.datamodule)
    shares = ", ".join(f"{name} {seconds[name] / seconds['all']:.1%}" for name in ("data", "search"))
    rate = STEPS * run.datamodule.batch_size / seconds["all"]
    print(config, *more, f"trains on {rate:.0f} problems/s; {shares} of a step")


def time_table(label: str, *checkpoints: object) -> None:
    command = [sys.executable, "-m", "daastar", "eval", "--data", DATA / "mpd"]
    began = time.perf_counter()
    subprocess.run(
        [*command, *(f"--checkpoint={name}" for name in checkpoints)], check=True, capture_output=True
    )
    print(f"the table of 12,000 problems, {label}: {time.perf_counter() - began:.1f} s")


if __name__ == "__main__":
    reuse_freed_memory()
    silence_lightning()
    clock(TrainingBatches, "__getitem__", "data")
    clock(layer, "angular_astar", "search")
    clock(layer, "_search_backward", "search")
    with tempfile.TemporaryDirectory() as scratch:
        time_training("mpd", Path(scratch, "dense"), "--trainer.precision=bf16-mixed")
        time_training("daa/mpd", Path(scratch, "search"))
    time_table("four classical planners")
    time_table("with the shipped planner", "mpd")
    time_table("with the published Neural A*", DATA / "weights/neural_astar_mazes.ckpt")
