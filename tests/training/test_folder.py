import json
import shutil
from pathlib import Path

import pytest
import torch

from daastar import Planner
from daastar.cli import main
from daastar.training import PlannerModule
from tests import layouts

STORED = Path(__file__).parents[1] / "stored/training_run_v1"  # stopped after 8 of its 16 steps
COMMAND = "train", "--config=run/config.yaml"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    layouts.write_mpd(tmp_path)
    return shutil.copytree(STORED, tmp_path / "run")


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


@pytest.mark.filterwarnings("error")
def test_a_run_of_version_1_resumes(run, monkeypatch):
    stored, steps = torch.load(run / "last.ckpt"), []

    def witness(module, *_):
        if not steps:
            torch.testing.assert_close(module.state_dict(), stored["state_dict"])
            state = module.trainer.optimizers[0].state_dict()["state"]
            torch.testing.assert_close(state, stored["optimizer_states"][0]["state"])
        steps.append(module.global_step)

    monkeypatch.setattr(PlannerModule, "on_train_batch_start", witness)
    assert main(COMMAND) == 0
    assert steps == list(range(8, 16)) and summary(run)["resumed"]
    before, after = (Planner.load(folder / "model.safetensors").about for folder in (STORED, run))
    assert after["validation"]["score"] >= before["validation"]["score"]


def test_a_command_with_a_checkpoint_resumes_and_then_changes_nothing(run, monkeypatch):
    def interrupt(module, *_):
        if module.global_step == 13:
            raise SystemExit

    other = run.with_name("other")
    command = [*COMMAND, "--ckpt_path=run/last.ckpt", "--trainer.default_root_dir=other", "--model.aim=null"]
    with monkeypatch.context() as patch:
        patch.setattr(PlannerModule, "on_train_batch_start", interrupt)
        assert main(command) == 130
    assert main(command) == 0
    first = summary(other)
    assert main(command) == main([*command, "--ckpt_path=last"]) == 0
    assert summary(other) == first and first["steps"] == 16
    assert main([*command, f"--ckpt_path={STORED / 'last.ckpt'}"]) == 2
