"""Two CPU processes, over gloo on the loopback interface."""

import json
import os
import signal
import socket
import sys
from contextlib import suppress
from importlib.machinery import ModuleSpec

import numpy as np
import pytest
import pytorch_lightning as pl
import torch

from daastar import InputError, Planner
from daastar.cli import main
from daastar.data import open_split
from daastar.data.build.mazes import mazes
from daastar.data.build.output import save_store
from daastar.errors import CRASHED
from daastar.evaluation import evaluate
from daastar.training import BestWeights, PlannerModule, ProblemData
from daastar.training.run import finished_run
from tests.recovery import forks
from tests.recovery.kills import contents

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")

METHODS = "daa-dense", "daa-mix"
SMALL = "--model.widths=[4]", "--model.passes=1", "--data.batch_size=2", "--trainer.enable_progress_bar=false"
QUIET = {"accelerator": "cpu", "logger": False, "enable_progress_bar": False, "enable_checkpointing": False}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    file = tmp_path_factory.mktemp("mazes") / "maps.h5"
    save_store(file, mazes({"train": 14, "val": 3, "test": 1}, 16))
    for method in METHODS:  # The forks then find the kernels loaded.
        folder = f"--trainer.default_root_dir={file.parent / method}"
        command = [
            "train",
            f"--data.path={file}",
            f"--model.method={method}",
            "--trainer.max_steps=1",
            folder,
        ]
        assert forks.in_worker(main, [*command, *SMALL]) == 0
    return str(file)


def pair(folder, function, *arguments):
    """Call the function in two processes, as torchrun would. Returns their statuses and outputs."""

    def run(rank):
        os.chdir(folder)
        os.environ.update(TORCHELASTIC_RUN_ID="test", WORLD_SIZE="2", LOCAL_WORLD_SIZE="2")
        os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank))
        torch.distributed.init_process_group("gloo", meeting.as_uri(), world_size=2, rank=rank)
        return function(*arguments)

    folder.mkdir(exist_ok=True)
    meeting, logs = folder.with_suffix(".meeting"), [folder.with_suffix(f".{rank}.log") for rank in (0, 1)]
    meeting.unlink(missing_ok=True)
    pids = [forks.start(run, rank, log=log) for rank, log in enumerate(logs)]
    return list(map(forks.wait, pids)), [log.read_text() for log in logs]


class Witness(pl.Callback):
    def __init__(self):
        self.maps = []

    def on_train_batch_start(self, trainer, module, batch, _):
        self.maps.append([image.tobytes() for image in batch.image])


def fit(path, method):
    """A user's own script, which seeds nothing."""
    torch.seed()
    module, witness = PlannerModule(method, widths=[4, 4]), Witness()
    network = module.planner.encoder.network
    network.spare = torch.nn.Linear(1, 1)  # Like the last stage of a backbone, it gets no gradient.
    trainer = pl.Trainer(devices=2, strategy="ddp", max_epochs=2, callbacks=[witness, BestWeights()], **QUIET)
    trainer.fit(module, ProblemData(path, batch_size=2, symmetries=False))
    del network.spare
    figures = {name: value.item() for name, value in trainer.callback_metrics.items()}
    torch.save([witness.maps, module.planner.state_dict(), figures], f"{trainer.global_rank}.pt")
    if trainer.is_global_zero:
        module.planner.save("last.safetensors")


@pytest.mark.parametrize("method", METHODS)
def test_two_processes_share_the_problems_and_agree_with_one(data, tmp_path, method):
    folder = tmp_path / "run"
    statuses, outputs = forks.in_worker(pair, folder, fit, data, method)
    assert statuses == [0, 0], outputs
    (maps, weights, figures), (other_maps, *others) = (torch.load(folder / f"{rank}.pt") for rank in (0, 1))

    # An epoch's 7 batches take 4 turns, and the eighth batch begins the next epoch.
    dealt = [image for turn in zip(maps, other_maps, strict=True) for batch in turn for image in batch]
    (train,) = open_split(data, "train")
    everything = sorted(image.tobytes() for image in train.take(np.arange(14)).image)
    assert len(set(everything)) == 14 and sorted(dealt[:14]) == sorted(dealt[14:28]) == everything

    torch.testing.assert_close(weights, others[0], rtol=0, atol=0)
    assert len(ProblemData(data, batch_size=2).validation_batches()) % 2  # So the shares are uneven.
    (row,) = evaluate(open_split(data, "val"), [folder / "last.safetensors"], baselines=[]).rows
    for name in ("SPR", "PSIM", "CD", "Ep", "Hist"):
        assert figures[f"val/{name}"] == others[1][f"val/{name}"] == pytest.approx(row.mean[name], rel=1e-5)


def train_until(command, step=None, stop=None):
    def step_or_stop(module, *_):
        if module.global_step == step and module.global_rank == 0:
            os.kill(os.getpid(), stop)

    PlannerModule.on_train_batch_start = step_or_stop
    return main(command)


@pytest.mark.usefixtures("data")
def test_a_run_under_torchrun_resumes_to_the_same_result(tmp_path):
    command = ["train", "--config=demo", *SMALL, "--model.aim={Hist: 0}", "--trainer.max_epochs=4"]
    command += "--trainer.limit_train_batches=2", "--data.max_validation=3"
    command.append(f"--data.generated={tmp_path / 'demo.h5'}")  # Both processes find it missing.
    statuses, outputs = forks.in_worker(pair, tmp_path / "whole", train_until, command)
    assert statuses == [0, 0] and "after 8 steps" in outputs[0] and "finished" not in outputs[1], outputs
    for step, stop in (3, signal.SIGKILL), (5, signal.SIGTERM):
        statuses, outputs = forks.in_worker(pair, tmp_path / "cut", train_until, command, step, stop)
        assert statuses == [-stop, CRASHED], outputs
    assert forks.in_worker(pair, tmp_path / "cut", train_until, command)[0] == [0, 0]
    assert json.loads((tmp_path / "cut/runs/demo/summary.json").read_text())["resumed"]
    np.testing.assert_equal(contents(tmp_path / "cut"), contents(tmp_path / "whole"))


def on_own_disk(command):
    os.chdir(os.environ["RANK"])
    return main(command)


def test_nodes_that_do_not_share_the_folder_are_refused(data, tmp_path):
    command = ["train", f"--data.path={data}", *SMALL, "--trainer.max_epochs=1"]
    for rank in "01":
        (tmp_path / "disks" / rank).mkdir(parents=True)
    assert forks.in_worker(pair, tmp_path / "disks", on_own_disk, command)[0] == [0, 0]
    assert not list((tmp_path / "disks/1").rglob("*.*"))
    (tmp_path / "disks/0/runs/train/summary.json").unlink()
    statuses, outputs = forks.in_worker(pair, tmp_path / "disks", on_own_disk, command)
    assert statuses == [2, 2] and "all must share it" in outputs[0]


def test_launches_that_cannot_work_are_refused(data, tmp_path):
    command = [f"--data.path={data}", f"--trainer.default_root_dir={tmp_path}", *SMALL]
    command += "--trainer.accelerator=cpu", "--trainer.devices=2"
    with pytest.raises(InputError, match="--jobs 1"):
        finished_run(command, alone=True)
    with pytest.raises(InputError, match="strategy ddp"):
        finished_run([*command, "--trainer.strategy=ddp_spawn"])


def launch(folder, command):
    """As `python -m daastar`: Lightning starts the second process by repeating the command."""

    def run():
        with socket.create_server(("127.0.0.1", 0)) as free:
            os.environ["MASTER_PORT"] = str(free.getsockname()[1])
        sys.argv[1:], sys.modules["__main__"].__spec__ = command, ModuleSpec("daastar.__main__", None)
        os.chdir(folder)
        status = main(command)
        with suppress(ChildProcessError):  # Lightning may have seen the second process end already.
            status = status or forks.wait(-1)
        return status

    return forks.wait(forks.start(run, log=folder / "log")), (folder / "log").read_text()


def test_a_table_on_two_devices_is_reported_once(data, tmp_path):
    command = ["table", "mpd", f"--data={data}", "--methods=daa-mix", "--seeds", "0", "1", *SMALL]
    status, output = forks.in_worker(
        launch, tmp_path, [*command, "--trainer.max_epochs=1", "--trainer.devices=2"]
    )
    assert status == 0 and output.count("finished") == 2 and output.count("daa-mix (2 seeds)") == 1, output
    for seed in (0, 1):
        weights = tmp_path / f"runs/tables/mpd/daa-mix/seed{seed}/model.safetensors"
        assert Planner.load(weights).about["validation"]["step"] == 4
