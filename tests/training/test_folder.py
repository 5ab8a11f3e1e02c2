import json
import os
import shutil
from pathlib import Path

import pytest
import pytorch_lightning as pl
import torch

from daastar import InputError, Planner
from daastar.cli import main
from daastar.planner import weights
from daastar.training import BestWeights, PlannerModule, ProblemData, train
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


def small(data="mazes_032_moore_c8.npz", epochs=1):
    sizes = (
        "--model.widths=[4]",
        "--model.passes=1",
        "--data.batch_size=2",
        "--trainer.enable_progress_bar=false",
    )
    return [
        "train",
        f"--data.path={data}",
        "--trainer.default_root_dir=new",
        f"--trainer.max_epochs={epochs}",
        *sizes,
    ]


def contents(folder):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir() if file.is_file()}


def make_unbeatable(file):
    description, tensors = weights.read(Path(file))
    description["about"]["validation"]["score"] = 101
    weights.write(file, description, {name: tensor.clone() for name, tensor in tensors.items()})


def kept_step(folder):
    return Planner.load(f"{folder}/model.safetensors").about["validation"]["step"]


@pytest.mark.parametrize("name", ["config.yaml", "summary.json", "model.safetensors", "last.ckpt"])
def test_someones_own_file_is_kept(run, name, capsys):
    Path("new").mkdir()
    Path("new", name).write_text("{}")
    assert main(small()) == 2 and f"new/{name} was not written by this run" in capsys.readouterr().err
    with pytest.raises(InputError, match=name):
        train(small()[1:])
    assert contents("new") == {name: b"{}"}


def test_replaced_data_is_named_and_moved_data_is_the_same(run, capsys):
    assert main(small()) == 0
    finished = contents("new")
    shutil.copy("mazes_032_moore_c8.npz", "moved.npz")
    layouts.write_mpd(Path(), seed=1)
    assert main(small("moved.npz")) == 0
    capsys.readouterr()
    for more, cause in (
        ([], "differs in the data in mazes"),
        (["--ckpt_path=last"], "nothing would be learned"),
    ):
        assert main([*small(), *more]) == 2
        out, err = capsys.readouterr()
        assert cause in err and "finished" not in out
    assert contents("new") == finished


@pytest.mark.parametrize("change", ["other data", "replaced data", "other measures", "no validation", None])
def test_fine_tuning_delivers_its_weights(run, change):
    assert main(small()) == 0
    make_unbeatable("new/model.safetensors")
    more = {"other measures": ["--model.select=[Ep]"], "no validation": ["--trainer.limit_val_batches=0"]}
    if change in ("other data", "replaced data"):
        more[change] = [
            f"--data.path={layouts.write_mpd(Path('other' if 'other' in change else ''), seed=1)}"
        ]
    assert main([*small(epochs=2), "--ckpt_path=last", *more.get(change, [])]) == 0
    kept, last = (Planner.load(f"new/{name}").state_dict() for name in ("model.safetensors", "last.ckpt"))
    assert all(torch.equal(kept[name], last[name]) for name in kept) == bool(change)


@pytest.mark.parametrize("replaced", [False, True])
def test_fine_tuning_a_run_of_version_1_delivers_its_weights(run, replaced):
    make_unbeatable(run / "model.safetensors")
    data = layouts.write_mpd(Path(), seed=int(replaced))
    os.utime(data, (0, (run / "model.safetensors").stat().st_mtime + (1 if replaced else -1)))
    assert main([*COMMAND, "--ckpt_path=last", "--model.aim=null"]) == 0
    assert (kept_step(run) > 8) == replaced


@pytest.mark.parametrize("seed", [0, 1])
def test_fine_tuning_in_python_delivers_its_weights(run, seed):
    def fit(epochs, seed, batch_size, checkpoint=None):
        quiet = {"logger": False, "enable_progress_bar": False, "enable_checkpointing": False}
        trainer = pl.Trainer(max_steps=4 * epochs, callbacks=BestWeights("new/model.safetensors"), **quiet)
        data = ProblemData(str(layouts.write_mpd(Path(), seed=seed)), batch_size)
        trainer.fit(PlannerModule(widths=[4], passes=1), data, ckpt_path=checkpoint)
        trainer.save_checkpoint("own.ckpt")

    fit(1, 0, batch_size=2)
    make_unbeatable("new/model.safetensors")
    fit(2, seed, batch_size=4, checkpoint="own.ckpt")
    assert (kept_step("new") > 4) == bool(seed)


def test_a_run_resumed_after_an_epoch_validates_at_the_same_steps(run, monkeypatch):
    """Guards the one place where `Resumable` reaches into Lightning's loop."""

    def interrupt(module, *_):
        if module.global_step == 4:
            raise SystemExit

    steps, command = [], [*small(epochs=-1), "--trainer.max_steps=16", "--trainer.check_val_every_n_epoch=2"]
    monkeypatch.setattr(PlannerModule, "on_validation_end", lambda module: steps.append(module.global_step))
    with monkeypatch.context() as patch:
        patch.setattr(PlannerModule, "on_train_batch_start", interrupt)
        assert main(command) == 130
    assert main(command) == 0 and steps == [8, 16]
