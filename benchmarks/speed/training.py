"""Training and evaluation, beside the Neural A* authors' LightningModule and planner."""

import statistics
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pytorch_lightning as pl
import torch

from benchmarks.speed import inputs, neural_astar
from benchmarks.speed.inputs import DATA, FAMILY, PUBLISHED_WEIGHTS
from benchmarks.speed.neural_astar import NAME, if_present
from benchmarks.speed.timing import Row, command, program, race, timed
from daastar.data import open_split
from daastar.evaluation import evaluate
from daastar.search.paths import path_masks
from daastar.training import PlannerModule, ProblemData
from daastar.training.run import silence_lightning

QUIET = dict.fromkeys(
    ("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False
)
SAME_NETWORK = "the peer's network and loss"
# Each with the settings of the module, and the precision.
RECIPES = {
    SAME_NETWORK: ({"method": "neural-astar", "encoder": "cnn", "optimizer": "rmsprop"}, 32),
    "`daa/mpd`": ({"method": "daa-mix"}, 32),
    "`mpd`, in bfloat16": ({"widths": [48, 64, 64], "passes": 3}, "bf16-mixed"),
}


class StepClock(pl.Callback):
    def __init__(self) -> None:
        self.ends: list[float] = []

    def on_train_batch_end(self, *_) -> None:
        self.ends.append(time.perf_counter())


def step_seconds(module: pl.LightningModule, steps: int, precision: object = 32, **data: object) -> float:
    """The median step but the first, with the fetching of its batch."""
    trainer = pl.Trainer(
        max_steps=1 + steps,
        precision=precision,
        limit_val_batches=0,
        callbacks=(clock := StepClock()),
        **QUIET,
    )
    trainer.fit(module, **data)
    return statistics.median(torch.tensor(clock.ends, dtype=torch.float64).diff().tolist())


def their_batches(store: Path, size: int) -> torch.utils.data.DataLoader:
    """Their loader cannot read a store, so they get their batches ready-made."""
    batches = []
    for _, problems in zip(range(4), open_split(store, "train")[0].batches(size), strict=False):
        reference = torch.from_numpy(path_masks(problems.reference, problems.layout.grid_shape)).float()
        batches.append(
            (*neural_astar.planes(problems.passable, problems.start, problems.goal), reference[:, None])
        )
    return torch.utils.data.DataLoader(batches, batch_size=None)


def steps(scratch: Path) -> Iterator[Row]:
    command(
        "data", "build", "tmpd", "--source", DATA / "mpd", "--seed", inputs.SEED, "--out", scratch / "tmpd.h5"
    )()
    for name, path, size in ("64 of MPD, 32²", FAMILY, 64), ("16 of TMPD, 64²", scratch / "tmpd.h5", 16):
        peers = {}
        if neural_astar.SOURCE:
            loader = neural_astar.loader(path, "train", size) if path == FAMILY else their_batches(path, size)
            peers[NAME] = step_seconds(neural_astar.trainee(), 3, train_dataloaders=loader)
        for recipe, (settings, precision) in RECIPES.items():
            data = ProblemData(str(path), batch_size=size, fresh_goals="method" not in settings)
            seconds = step_seconds(
                PlannerModule(**settings), 3 if "encoder" in settings else 40, precision, datamodule=data
            )
            yield Row(f"a training step: {recipe}", "Lightning", name, seconds, peers)


def validation() -> Iterator[Row]:
    trainer, data = pl.Trainer(**QUIET), ProblemData(str(FAMILY))
    ours = partial(trainer.validate, PlannerModule(**RECIPES[SAME_NETWORK][0]), data, verbose=False)
    seconds, peers = race(ours, {}, per=len(open_split(FAMILY, "val")[0]), rounds=1)[0], {}
    if neural_astar.SOURCE:
        loader = neural_astar.loader(FAMILY, "valid", 100)
        peers[NAME] = timed(trainer.validate, neural_astar.trainee(), loader) / len(loader.dataset)
    yield Row("validating a problem: the peer's network", "Lightning", "MPD, 32²", seconds, peers)


def commands(scratch: Path) -> Iterator[Row]:
    options = (
        f"--data.path={FAMILY}",
        "--trainer.max_epochs=1",
        f"--trainer.default_root_dir={scratch / 'ours'}",
    )
    theirs = if_present({NAME: program("train_neural_astar", FAMILY, 64, scratch / "theirs")})
    times = race(command("train", "--config=daa/mpd", *options), theirs, rounds=1, warm_up=False)
    yield Row("an epoch of `daa/mpd`, with validation", "command", "800 maps of 32²", *times)

    whole = {
        name: timed(job)
        for name, job in if_present(
            {NAME: program("evaluate_neural_astar", FAMILY, PUBLISHED_WEIGHTS)}
        ).items()
    }
    within = {
        name: timed(job)
        for name, job in if_present({NAME: partial(neural_astar.evaluate, FAMILY, PUBLISHED_WEIGHTS)}).items()
    }
    for name, checkpoint in ("`mpd`", "mpd"), ("the published weights", PUBLISHED_WEIGHTS):
        job, ours = f"a table with {name}", command("eval", "--data", FAMILY, "--checkpoint", checkpoint)
        seconds = race(
            lambda c=checkpoint: evaluate(open_split(FAMILY, "test"), [c]),
            {},
            rounds=1,
            warm_up=checkpoint == "mpd",
        )[0]
        yield Row(job, "Python", "1,500 problems", seconds, within)
        yield Row(job, "command", "1,500 problems", timed(ours), whole)
    everything = command("eval", "--data", DATA / "mpd", "--checkpoint", "mpd")
    eightfold = {f"{name}, as 8 x one file": 8 * seconds for name, seconds in within.items()}
    yield Row("a table with `mpd`", "command", "12,000 problems", timed(everything), eightfold)


def rows(scratch: Path) -> Iterator[Row]:
    silence_lightning()
    yield from steps(scratch)
    yield from validation()
    yield from commands(scratch)
