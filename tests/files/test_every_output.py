"""No output option of any command replaces one of its inputs."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from daastar.cli import COMMANDS, main
from tests import layouts

STORED = Path(__file__).parents[1] / "stored"
DATA = "data/mazes_032_moore_c8.npz"
TABLES = "--markdown=x.md --csv=x.csv --json=x.json --latex=x.tex"
ROUTES = "--json=x.json --csv=x.csv --geojson=x.geojson --gpx=x.gpx --plot=x.png"
SCENE = "--world world.npy --training.max_steps 1"
# A command: its inputs, and its outputs. After a colon stands a file that it writes into a folder.
CASES = {
    "plan map.png --start 0 0 --goal 3 3": (
        "map.png",
        "--json=x.json --csv=x.csv --plot=x.png --animation=x.gif",
    ),
    "plan map.png --start 0 0 --goal 3 3 --checkpoint own.safetensors": ("own.safetensors", "--json=x.json"),
    "plan ros.yaml --start 0 0 --goal 3 3": ("ros.yaml map.png", "--csv=x.csv"),
    "plan surface.tif --terrain terrain.tif --lonlat --start 0 0 --goal 1 1": (
        "surface.tif terrain.tif",
        f"{ROUTES} --mission=x.plan",
    ),
    "plan ros.yaml --checkpoint site.safetensors --pixels --start 0 0 --goal 3 3": (
        "ros.yaml map.png site.safetensors",
        f"{ROUTES} --cost-map=x.tif --corridor=x.npy",
    ),
    "eval --data data --checkpoint own.safetensors": (f"{DATA} own.safetensors", f"{TABLES} --plot=x.png"),
    "table table.yaml --data data --checkpoint own.safetensors": (
        f"{DATA} table.yaml planner.yaml own.safetensors",
        f"{TABLES} --out=x:a/seed0/summary.json",
    ),
    "train --config planner.yaml --data.path data": (
        f"{DATA} planner.yaml",
        "--trainer.default_root_dir=x:config.yaml",
    ),
    "export --checkpoint own.safetensors": ("own.safetensors", "--out=x.onnx"),
    "data info data": (DATA, "--sheet=x.png --plot=x.png"),
    "data build tmpd --source data": (DATA, "--out=x.h5"),
    f"rl train --config agent.yaml {SCENE}": (
        "agent.yaml world.npy",
        "--out=x:config.yaml --out=x:route.csv",
    ),
    f"rl study --config study.yaml {SCENE}": (
        "study.yaml agent.yaml world.npy",
        "--out=x:table.md --out=x:curves.png",
    ),
    "rl eval --checkpoint agent --world world.npy": (
        "agent/model.safetensors agent/config.yaml world.npy",
        "--json=x.json --export=x:flight.png",
    ),
}
INPUT_OPTIONS = {
    "--above-ground",
    "--checkpoint",
    "--config",
    "--data",
    "--data.path",
    "--keep-out",
    "--scenarios",
    "--terrain",
    "--world",
}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    layouts.write_mpd(folder / "data")
    Image.new("L", (8, 8), 255).save(folder / "map.png")
    np.save(folder / "world.npy", np.zeros((5, 6, 6), bool))
    shutil.copy(STORED / "planner_v1.safetensors", folder / "own.safetensors")
    shutil.copy(STORED / "planner_site_v2.safetensors", folder / "site.safetensors")
    shutil.copytree(STORED / "rl_run_v1", folder / "agent")
    texts = {
        "ros.yaml": "{image: map.png, resolution: 1, origin: [0, 0, 0], negate: 0, "
        "occupied_thresh: 0.65, free_thresh: 0.2}",
        "planner.yaml": "{model.widths: [4], trainer.max_steps: 1}",
        "table.yaml": "{config: planner.yaml, methods: {a: {}}}",
        "agent.yaml": "{agent.hidden: [4]}",
        "study.yaml": "{rows: {a: {config: agent.yaml}}}",
        "surface.tif": "never read",
        "terrain.tif": "never read",
    }
    for name, text in texts.items():
        (folder / name).write_text(text)
    return folder


@pytest.mark.parametrize("command", CASES)
def test_an_output_that_leads_to_an_input_is_refused(command, inputs, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "copy"))
    sources, outputs = (text.split() for text in CASES[command])
    for source, output in ((source, output) for source in sources for output in outputs):
        option, _, inner = output.partition(":")
        link, before = Path(option.partition("=")[2], inner), Path(source).read_bytes()
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(Path(source).absolute())
        assert main([*command.split(), option]) == 2, (source, output)
        (line,) = capsys.readouterr().err.splitlines()
        assert re.match(rf"daastar: {link} (is an input|exists already|was not written by this run)", line)
        assert Path(source).read_bytes() == before
        link.unlink()


@pytest.mark.parametrize(
    "command",
    [
        *(name for name in COMMANDS if name not in ("data", "rl")),
        "data info",
        "rl train",
        "rl eval",
        "rl study",
    ],
)
def test_every_option_that_takes_a_file_is_listed_here(command, capsys):
    with pytest.raises(SystemExit):
        main([*command.split(), "--help"])
    options = set(re.findall(r"(--[\w-]+) (?:NAME_OR_)?(?:FILE|FOLDER|RUN)", capsys.readouterr().out))
    listed = " ".join(outputs for case, (_, outputs) in CASES.items() if case.startswith(command))
    assert options and options - INPUT_OPTIONS <= set(re.findall(r"(--[\w-]+)=", listed))
