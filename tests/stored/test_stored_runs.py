"""A finished run whose config has the heading of version 2. It was trained on project/pillar.npy."""

import shutil

from daastar.rl import runs
from daastar.rl.config import Config
from daastar.rl.storage import SavedAgent
from tests.inputs.samples import STORED


def test_a_finished_run_is_known_and_finds_its_world(tmp_path):
    run = shutil.copytree(STORED / "rl_run_v2", tmp_path / "run")
    world = str(run / "pillar.npy")
    assert SavedAgent.load(run).config.env.world == world
    summary = runs.train(Config.load(run / "config.yaml", {"env.world": world}), run)
    assert summary["total"]["env_steps"] == 100
    assert (run / "summary.json").read_bytes() == (STORED / "rl_run_v2/summary.json").read_bytes()
