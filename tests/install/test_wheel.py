"""Builds the sdist, and from it the wheel, and uses that in an environment away from the checkout."""

import json
import os
import site
import subprocess
import sys
import sysconfig
import tarfile
import venv
from pathlib import Path
from zipfile import ZipFile

import numpy as np

from tests import layouts

ROOT = Path(__file__).parents[2]


def run(folder, *command):
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def sources(*patterns):
    return {file.relative_to(ROOT).as_posix() for pattern in patterns for file in ROOT.glob(pattern)}


def check_contents(sdist, wheel):
    with tarfile.open(sdist) as archive:
        packed = {name.partition("/")[2] for name in archive.getnames()}
    assert sources("LICENSE", "docs/**/*.md", "tests/**/*.py") <= packed
    assert {name for name in packed if name.startswith(("datasets/", "runs/"))} == {"datasets/README.md"}
    with ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    shipped = sources("configs/**/*.yaml", "checkpoints/*.safetensors", "checkpoints/README.md")
    assert packed == sources("daastar/**/*.py") | {f"daastar/{name}" for name in {*shipped, "py.typed"}}


def install(wheel, home):
    """Gives the folder of programs. The dependencies are this environment's, as torch is large."""
    venv.create(home, symlinks=os.name == "posix")
    paths = sysconfig.get_paths("venv", {"base": home, "platbase": home})
    run(home, sys.executable, "-m", "pip", "--python", home, "install", "--no-deps", "--no-index", wheel)
    # Python reads no .pth file in a folder that is added so, and thus misses the editable install.
    Path(paths["purelib"], "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    return Path(paths["scripts"])


# One test, so that parallel workers do not each build and compile.
def test_the_installed_wheel_trains_scores_plans_and_flies(tmp_path):
    run(tmp_path, sys.executable, "-m", "build", "--no-isolation", "--outdir", ".", ROOT)
    (sdist,), (wheel,) = tmp_path.glob("*.tar.gz"), tmp_path.glob("*.whl")
    check_contents(sdist, wheel)
    programs = install(wheel, tmp_path / "env")
    imported = run(tmp_path, programs / "python", "-c", "import daastar; print(daastar.__file__)")
    assert Path(imported.strip()).is_relative_to(tmp_path / "env")

    def daastar(line):
        run(tmp_path, programs / "daastar", *line.split())

    def result(line):
        daastar(f"{line} --json result.json")
        return json.loads((tmp_path / "result.json").read_text())

    layouts.write_mpd(tmp_path / "data")
    brief = "--trainer.max_steps 1 --data.fresh_goals false --model.aim null"
    daastar(f"train --config mpd-quick --data.path data {brief}")
    table = result("eval --data data --checkpoint runs/mpd-quick/model.safetensors --baselines")
    assert [(row["method"], row["Unsolved"]) for row in table["rows"]] == [("daa-dense", 0)]
    np.save(tmp_path / "map.npy", [[1, 0, 1], [1, 1, 1]])
    assert result("plan map.npy --start 0 0 --goal 0 2 --checkpoint mpd")["cost"] == 4
    assert result("rl eval --checkpoint urban --world forest --episodes 1")["success"] == 100
