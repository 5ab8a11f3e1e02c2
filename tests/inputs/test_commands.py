"""Commands that are run twice, or on a server."""

import json
import os
import subprocess
import sys

import torch
from PIL import Image

from daastar import Planner
from daastar.cli import main
from daastar.encoders import EncoderSettings
from tests import layouts


def test_a_planner_that_draws_at_random_gets_the_same_table_twice(tmp_path):
    Planner("random-walk", EncoderSettings(widths=[4])).save(file := tmp_path / "walk.safetensors")
    data, tables = layouts.write_mpd(tmp_path, size=16), []
    for state in range(2):
        torch.manual_seed(state)
        assert main(["eval", f"--data={data}", f"--checkpoint={file}", f"--json={tmp_path / 'a.json'}"]) == 0
        rows = json.loads((tmp_path / "a.json").read_text())["rows"]
        tables.append([[row[name] for name in ("method", "SPR", "PSIM", "Ep")] for row in rows])
    assert tables[0] == tables[1]


def test_pictures_are_written_with_no_display_even_if_a_window_is_configured(tmp_path):
    code = """import numpy as np, pathlib
from daastar.cli import main
from daastar.viz.curves import draw_curves
assert main("plan map.png --start 0 0 --goal 0 2 --plot path.png".split()) == 0
log = dict.fromkeys(["env_steps", "steps", "return"], np.arange(1.0, 9))
draw_curves({"run": [log]}, ["return"], pathlib.Path("curves.png"))"""
    Image.new("L", (3, 2), 255).save(tmp_path / "map.png")
    server = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, env=server | {"MPLBACKEND": "TkAgg"}, check=True
    )
    assert all(len(Image.open(tmp_path / name).getcolors(10**6)) > 2 for name in ("path.png", "curves.png"))
