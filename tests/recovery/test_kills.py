"""Each command that writes for long is killed several times, and must end as if it never was."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

from daastar.cli import main
from daastar.files import atomic_write, write_text
from tests import layouts
from tests.data.test_download import serving
from tests.recovery.forks import in_worker
from tests.recovery.kills import campaign, expect_as_csm

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")

SMALL = "--model.widths=[4]", "--model.passes=1", "--data.batch_size=3", "--trainer.enable_progress_bar=false"
AGENT = {"training.max_steps": 40, "training.warmup": 10, "training.envs": 4, "training.evaluate_every": 20}
AGENT |= {"agent.hidden": [8], "agent.batch": 8}
AGENT |= {"env.world": "forest", "env.shape": [5, 6, 6], "env.worlds": 1, "env.max_steps": 3}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return layouts.write_mpd(tmp_path_factory.mktemp("mpd"))


def killed(command, root, stride):
    whole, states, ended = in_worker(campaign, command, root, stride)
    assert len(states) >= 2 and not any(name.endswith(".partial") for name in whole)
    assert all(sum(content is None for content in state.values()) <= 2 for state in states)
    return whole, states, ended


@pytest.mark.parametrize(
    "settings",
    [
        "--config=mpd --trainer.max_epochs=4",
        "--config=daa/mpd --model.method=random-walk --trainer.max_steps=14",
    ],
)
def test_training(data, tmp_path, settings):
    command = ["train", f"--data.path={data}", "--trainer.check_val_every_n_epoch=2", *SMALL]
    whole, states, ended = killed([*command, *settings.split()], tmp_path, 7)
    steps = [content[0] for state in states for name, content in state.items() if name.endswith("last.ckpt")]
    assert steps == sorted(steps) and len(set(steps)) > 1
    np.testing.assert_equal(ended, whole)


def test_a_table(data, tmp_path):
    command = [
        "table",
        "mpd",
        f"--data={data}",
        "--methods=daa-mix",
        "--seeds",
        "0",
        "1",
        "--json=table.json",
    ]
    whole, _, ended = killed([*command, *SMALL, "--trainer.max_epochs=1"], tmp_path, 16)
    np.testing.assert_equal(ended, whole)


@pytest.mark.parametrize("recipe", ["mazes --out=own.h5", "terrain --size=warcraft --out=own"])
def test_a_build(tmp_path, recipe):
    command = ["data", "build", *recipe.split(), "--train=3", "--val=1", "--test=1"]
    whole, states, ended = killed(command, tmp_path, 1)
    assert any(name.endswith(".partial") for state in states for name in state)
    np.testing.assert_equal(ended, whole)


def test_a_download(data, tmp_path):
    in_worker(expect_as_csm, content := data.read_bytes())
    with serving(content) as (url, _):
        whole, states, ended = killed(["data", "download", "csm", "--mirror", url], tmp_path, 1)
    assert any(name.endswith(".partial") for state in states for name in state)
    np.testing.assert_equal(ended, whole)


def test_a_study_of_agents_keeps_its_episodes(tmp_path):
    """A resumed run begins the episodes under way anew, so it differs from an unbroken one."""
    study = {"shared": AGENT | {"config": "urban_dqn"}, "rows": {"dqn": {}}, "seeds": [0, 1]}
    (tmp_path / "study.yaml").write_text(json.dumps(study))
    whole, states, ended = killed(["rl", "study", f"--config={tmp_path}/study.yaml", "--out=."], tmp_path, 40)
    assert ended.keys() == whole.keys()
    logs = [(name, text) for state in states for name, text in state.items() if name.endswith("episodes.csv")]
    assert any(text.count("\n") > 1 for _, text in logs)
    assert all(ended[name].startswith(text) for name, text in logs)


def test_a_finished_agents_folder_is_tidied(tmp_path):
    """As after a kill between the summary and the clearing up."""
    (tmp_path / "study.yaml").write_text(json.dumps({"rows": {"dqn": AGENT | {"config": "urban_dqn"}}}))
    command = ["rl", "study", f"--config={tmp_path}/study.yaml", f"--out={tmp_path}"]
    assert main(command) == 0
    left = [
        tmp_path / "dqn/seed0" / name for name in ("last.safetensors", f".last.safetensors.{2**30}.partial")
    ]
    for file in left:
        file.touch()
    assert main(command) == 0 and not any(file.exists() for file in left)


def test_a_running_writer_keeps_its_scratch_file_and_a_dead_one_does_not(tmp_path):
    file = tmp_path / "table.json"
    with atomic_write(file) as own:
        own.touch()
    with subprocess.Popen(
        [sys.executable, "-c", "import sys; sys.stdin.read()"], stdin=subprocess.PIPE
    ) as other:
        scratch = own.with_name(own.name.replace(f".{os.getpid()}-", f".{other.pid}-"))
        scratch.touch()
        write_text(file, "first")
        assert scratch.exists()
    write_text(file, "second")
    assert list(tmp_path.iterdir()) == [file]
