import json

import cv2
import pytest
import torch

from daastar import Planner
from daastar.cli import main
from daastar.data import open_split
from daastar.encoders import EncoderSettings
from daastar.evaluation import uniform_search
from tests import layouts


def saved(file, seed, method="daa-mix", recipe="r", **shape):
    torch.manual_seed(seed)
    planner = Planner(method, EncoderSettings(widths=[4, 4]), **shape)
    planner.about |= {"recipe": recipe, "seed": seed}
    planner.save(file)
    return str(file)


def table(tmp_path, *arguments, command="eval"):
    assert main([command, *map(str, arguments), "--json", str(tmp_path / "table.json")]) == 0
    return json.loads((tmp_path / "table.json").read_text())


def rows(content):
    return {row["method"]: row for row in content["rows"]}


def test_seeds_share_a_row_and_recipes_do_not(tmp_path, capsys):
    (tmp_path / "data").mkdir()
    files = [saved(tmp_path / f"{seed}.safetensors", seed, "random-walk") for seed in range(2)]
    files += [saved(tmp_path / f"{recipe}.safetensors", 0, recipe=recipe) for recipe in "ab"]
    outputs = [f"--{name}={tmp_path / 'out' / name}" for name in ("markdown", "csv", "latex")]
    arguments = "--data", layouts.write_mpd(tmp_path / "data"), "--checkpoint", *files
    content = table(tmp_path, *arguments, *outputs, "--plot", tmp_path / "picture.png")
    classical = dict.fromkeys(["astar", "weighted-astar", "theta-star", "dijkstra"], 1)
    learned = {"random-walk": 2, f"daa-mix ({files[2]})": 1, f"daa-mix ({files[3]})": 1}
    assert {name: row["seeds"] for name, row in rows(content).items()} == classical | learned
    psim = f"{rows(content)['astar']['PSIM']:.2f}"
    assert all(psim in text for text in (capsys.readouterr().out, (tmp_path / "out/latex").read_text()))
    assert cv2.imread(str(tmp_path / "picture.png")).std() > 20
    assert table(tmp_path, *arguments) == content


def test_each_quality_gets_a_row(tmp_path):
    arguments = "--data", layouts.write_mpd(tmp_path), "--checkpoint", "mpd", "--baselines"
    content = rows(table(tmp_path, *arguments, "--quality", 0, 0.5, 1, "--plot", tmp_path / "picture.png"))
    assert list(content) == ["daa-dense, quality 0", "daa-dense", "daa-dense, quality 1"]
    assert content["daa-dense, quality 0"]["Hist"] < content["daa-dense, quality 1"]["Hist"]


def test_a_planner_for_other_data_says_what_it_expects(tmp_path, capsys):
    file = saved(tmp_path / "rgb.safetensors", 0, channels=3)
    assert main(["eval", "--data", str(layouts.write_mpd(tmp_path)), "--checkpoint", file]) == 2
    assert "trained on RGB images" in capsys.readouterr().err


def test_true_costs_add_their_columns(tmp_path):
    astar = rows(table(tmp_path, "--data", layouts.write_pokemon(tmp_path)))["astar"]
    assert astar["Cost"] > 1 and astar["Optimal"] < 100


def test_the_classical_rows_on_mpd_are_the_papers(shared, tmp_path):
    content = table(tmp_path, "--data", shared / "data/mpd")
    assert content["problems"] == 12_000 and len(content["families"]) == 8
    for name, paper in {"astar": (98.7, 35.2), "theta-star": (98.7, 38.0)}.items():
        assert (rows(content)[name]["SPR"], rows(content)[name]["PSIM"]) == pytest.approx(paper, abs=1)


def test_plain_astar_closes_its_count_on_the_mazes(shared):
    (mazes,) = open_split(shared / "data/mpd/mazes_032_moore_c8.npz", "test")
    assert uniform_search(next(mazes.batches(1500))).closed.sum() / 1500 == pytest.approx(141.2, abs=0.05)


BRIEF = "--trainer.max_steps=1", "--data.batch_size=2", "--model.widths=[4,4]", "--data.max_validation=2"


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("tmpd", layouts.write_mpd),
        ("csm", layouts.write_mpd),
        ("warcraft", layouts.write_warcraft_vlastelica),
        ("pokemon", layouts.write_pokemon),
        ("sdd-intra", layouts.write_sdd_raw),
        ("aug-tmpd", layouts.write_aug_tmpd),
    ],
)
def test_shipped_tables_have_the_papers_rows(tmp_path, name, write):
    (tmp_path / "data").mkdir()
    content = table(
        tmp_path,
        name,
        "--data",
        write(tmp_path / "data"),
        "--out",
        tmp_path / "runs",
        *BRIEF,
        command="table",
    )
    assert set(content["paper"]) - set(rows(content)) <= {"transpath (published)"} and len(rows(content)) >= 8


def test_folds_each_get_a_model(tmp_path):
    (tmp_path / "data").mkdir()
    data = layouts.write_sdd_processed(tmp_path / "data")
    content = table(
        tmp_path,
        "sdd-inter",
        "--data",
        data,
        "--out",
        tmp_path / "runs",
        "--methods",
        "daa-mix",
        *BRIEF,
        command="table",
    )
    scenes = {file.parents[2].name for file in (tmp_path / "runs").rglob("model.safetensors")}
    assert set(content["families"]) == scenes and len(scenes) > 1
    by_fold = [fold[-1]["PSIM"] for fold in content["families"].values()]
    assert rows(content)["daa-mix"]["PSIM"] == pytest.approx(sum(by_fold) / len(by_fold))


def test_a_table_skips_finished_runs(tmp_path):
    (tmp_path / "data").mkdir()
    arguments = "mpd", "--data", layouts.write_mpd(tmp_path / "data"), "--out", tmp_path / "runs", *BRIEF
    arguments += "--methods", "daa-max", "--parts", "families"
    table(tmp_path, *arguments, "--seeds", 0, 1, "--jobs", 2, command="table")
    written = {file: file.stat().st_mtime_ns for file in (tmp_path / "runs").rglob("*.safetensors")}
    row = rows(table(tmp_path, *arguments, command="table"))["daa-max"]
    assert row["seeds"] == 3 and row["Ep-authors"] is not None
    assert written and all(file.stat().st_mtime_ns == time for file, time in written.items())
