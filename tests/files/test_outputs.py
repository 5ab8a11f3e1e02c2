"""The guard of outputs, whole-or-nothing writes, and CSV."""

import csv
import io
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from daastar.csv_files import csv_text
from daastar.errors import InputError
from daastar.files import atomic_write, check_outputs, write_text
from daastar.metrics import formats
from daastar.metrics.table import tabulate


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data/deep").mkdir(parents=True)
    for name in ("map.png", "data/deep/train.npz", "data/table.json", "outside.npz"):
        Path(name).write_text("mine")


@pytest.mark.parametrize(
    "name", ["map.png", "data/../map.png", "new/../map.png", "soft", "hard", "here/map.png"]
)
def test_an_input_is_refused_by_any_name(name):
    Path("soft").symlink_to("map.png")
    Path("hard").hardlink_to("map.png")
    Path("here").symlink_to(".")
    with pytest.raises(InputError, match=f"{name} is an input"):
        check_outputs([None, "other.json", name], [None, "mpd", Path("map.png").absolute()])


@pytest.mark.parametrize("name", ["data/deep/train.npz", "outside.npz"])
def test_a_folder_stands_for_its_dataset_files(name):
    Path("data/val.npz").symlink_to("../outside.npz")
    with pytest.raises(InputError, match="is an input"):
        check_outputs([name], ["data"])
    check_outputs(["data/table.json", "data/new.h5", os.devnull, os.devnull], ["data", "x" * 5000])


@pytest.mark.parametrize(
    ("outputs", "cause"),
    [(["a", "data/../a"], "another output"), (["data"], "is a folder"), (["map.png/a"], "is a file")],
)
def test_outputs_that_cannot_all_be_written(outputs, cause):
    with pytest.raises(InputError, match=cause):
        check_outputs(outputs, [])


@pytest.mark.parametrize("target", ["map.png", "not/yet"])
def test_a_link_is_written_through(target):
    Path("link").symlink_to(target)
    write_text("link", "new")
    assert Path("link").is_symlink() and Path(target).read_text() == "new"


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_the_mode_stays(mode):
    Path("map.png").chmod(mode)
    with atomic_write("map.png") as scratch:
        scratch.write_text("new")
        assert not scratch.stat().st_mode & 0o077
    assert stat.S_IMODE(Path("map.png").stat().st_mode) == mode


def test_a_fifo_is_written_through():
    os.mkfifo("pipe")
    with ThreadPoolExecutor() as pool:
        received = pool.submit(Path("pipe").read_text)
        write_text("pipe", "new")
    assert received.result() == "new" and Path("pipe").is_fifo()


def test_standard_output_keeps_its_order_when_it_is_a_file():
    program = "from daastar.files import write_text; print(1); write_text('/dev/stdout', '2\\n'); print(3)"
    with Path("log").open("w") as log:
        subprocess.run([sys.executable, "-c", program], stdout=log, check=True)
    assert Path("log").read_text() == "1\n2\n3\n"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_names_the_file():
    with pytest.raises(OSError, match=r"No space left on device: 'map\.png'"), atomic_write("map.png"):
        Path("/dev/full").write_text("x")
    assert Path("map.png").read_text() == "mine" and not list(Path().glob(".*"))


def test_text_in_csv_stays_text():
    text = csv_text(["=a", "b"], [[" -1+2", -1.5], ['x,"y"\r=z', None], ["@", np.float32(0.25)]])
    rows = list(csv.reader(io.StringIO(text, newline="")))
    assert rows == [["'=a", "b"], ["' -1+2", "-1.5"], ['x,"y"\n=z', ""], ["'@", "0.25"]]
    assert csv_text("ab", np.array([[3.0, 1 / 3]]), digits=3) == "a,b\n3,0.333\n"


def test_the_name_of_a_users_measure_stays_text(capsys):
    name = "=[/b]|a_b"
    table = tabulate(["astar"], {"mazes": [{"SPR": np.ones(2), name: np.full(2, 3.0)}]})
    formats.show(table)
    assert name in capsys.readouterr().out and f"'{name}," in formats.as_csv(table)
    assert r"=\[/b\]\|a\_b" in formats.as_markdown(table) and r"a\_b" in formats.as_latex(table)
