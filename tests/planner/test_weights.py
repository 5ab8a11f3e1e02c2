import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
import safetensors.torch
import torch

from daastar import InputError, OnnxPlanner, Planner
from daastar.data import open_split
from daastar.encoders import Costs, EncoderSettings
from daastar.evaluation import evaluate
from daastar.planner import METHODS, weights
from tests.inputs.samples import STORED

PROBLEM = np.ones((9, 12), bool), (0, 0), (8, 5)


def test_a_saved_planner_comes_back_whole(tmp_path):
    planner = Planner(
        replace(METHODS["daa-min"], costs=Costs(scale=3)), EncoderSettings(widths=[8, 12]), neighbors=4
    )
    planner.layer.logits["lam"].data += 1
    planner.save(tmp_path / "ü.safetensors")
    state = torch.get_rng_state()
    loaded = Planner.load(tmp_path / "ü.safetensors")
    assert torch.equal(state, torch.get_rng_state())
    assert (
        loaded.description() == planner.description()
        and loaded.search_settings() == planner.search_settings()
    )
    np.testing.assert_array_equal(loaded.cost_map(*PROBLEM), planner.cost_map(*PROBLEM))


def test_a_shipped_planner_plans_without_lightning():
    code = """import sys, daastar
assert daastar.Planner.load("mpd").plan([[1, 0, 1], [1, 1, 1]], (0, 0), (0, 2)).cost == 4
assert "pytorch_lightning" not in sys.modules"""
    subprocess.run([sys.executable, "-c", code], check=True)


class Trap:
    def __init__(self, file):
        self.file = file

    def __reduce__(self):
        return Path.touch, (self.file,)


def altered(file, change):
    description, tensors = weights.read(file)
    change(description, tensors)
    weights.write(file, description, tensors)


def encoder_set(**changes):
    return lambda file: altered(file, lambda about, _: about["settings"]["encoder"].update(changes))


DAMAGE = {
    "truncated": lambda file: file.write_bytes(file.read_bytes()[:-100]),
    "empty": lambda file: file.write_bytes(b""),
    "missing": Path.unlink,
    "pickled": lambda file: file.write_bytes(pickle.dumps(Trap(file.with_name("ran")), protocol=2)),
    "pickled by torch": lambda file: torch.save({"state_dict": Trap(file.with_name("ran"))}, file),
    "another model": lambda file: torch.save({"state_dict": {"fc.weight": torch.ones(2)}}, file),
    "a tensor": lambda file: torch.save(torch.ones(2), file),
    "foreign safetensors": lambda file: safetensors.torch.save_file({"a": torch.ones(1)}, file),
    "newer": lambda file: altered(file, lambda about, _: about.update(format_version=3)),
    "diverged": lambda file: altered(file, lambda _, tensors: tensors["encoder.signed_scale"].fill_(np.nan)),
    "an import path": encoder_set(name="os.system"),
    "a remote backbone": encoder_set(name="unet", backbone="hf-hub:someone/model"),
    "huge": encoder_set(widths=[2**20] * 4),
    "a number beyond any float": lambda file: altered(
        file, lambda about, _: about["settings"]["costs"].update(scale=10**400)
    ),
}


@pytest.mark.parametrize("suffix", [".safetensors", ".ckpt"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_bad_file_gets_one_line_that_names_it(tmp_path, damage, suffix):
    file = tmp_path / "bad.safetensors"
    Planner(encoder=EncoderSettings(widths=[4])).save(file)
    DAMAGE[damage](file)
    if file.exists():
        file.rename(file.with_suffix(suffix))
    with pytest.raises(InputError, match=rf"bad\{suffix}") as caught:
        Planner.load(file.with_suffix(suffix))
    assert "\n" not in str(caught.value) and not (tmp_path / "ran").exists()


def test_an_onnx_file_cannot_take_its_weights_from_other_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = onnx.load(STORED / "planner_v1.onnx")
    onnx.save(model, "linking.onnx", save_as_external_data=True, location="other", size_threshold=200)
    with pytest.raises(InputError, match=r"linking\.onnx"):
        OnnxPlanner.load("linking.onnx")


def test_the_published_neural_astar_scores_its_figures(shared):
    sets = open_split(shared / "data/mpd/mazes_032_moore_c8.npz", "test")
    (row,) = evaluate(sets, [shared / "data/weights/neural_astar_mazes.ckpt"], baselines=[]).rows
    assert [row.mean[name] for name in ("SPR", "PSIM", "Ep")] == pytest.approx([80.67, 44.75, 44.51], abs=0.3)


def test_the_published_transpath_closes_its_counts(shared):
    (tasks,) = open_split(shared / "data/aug_tmpd", "test")
    tasks = tasks.take(np.arange(9))
    planner = Planner.load(shared / "data/weights/transpath_focal.pth")
    plans = planner.plan_batch(tasks.passable, tasks.start, tasks.goal, corner_cutting=True)
    assert [plan.expanded for plan in plans] == [100, 51, 77, 88, 44, 68, 97, 54, 76]
