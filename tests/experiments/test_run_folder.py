"""Which files in a folder are the run's own."""

import shutil

import pytest

from daastar.errors import InputError
from daastar.experiments import RunData, RunFolder
from daastar.yaml_files import read_yaml

DATA = RunData("the data", "0123abcd", ("place",))


def folder_at(path):
    return RunFolder(path, "state", logs=("log.csv",), exports=("route.csv",))


@pytest.fixture
def unfinished(tmp_path):
    with (folder := folder_at(tmp_path / "run")).lock():
        folder.begin("rate: 1\nplace: here\n", DATA)
        (folder / "state").write_text("saved")
    return folder


@pytest.mark.parametrize("name", ["route.csv", "summary.json"])
def test_a_file_put_into_an_unfinished_run_is_kept(unfinished, name):
    (unfinished / name).write_text("{}")
    for act in unfinished.check, lambda: unfinished.finish({}, False, lambda: pytest.fail("it exported")):
        with pytest.raises(InputError, match=f"{name} was not written by this run"):
            act()
    assert (unfinished / name).read_text() == "{}"


def test_a_run_that_was_killed_while_exporting_replaces_its_exports(unfinished):
    def killed():
        (unfinished / "route.csv").write_text("first")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        unfinished.finish({}, False, killed)
    unfinished.check()
    unfinished.finish({"steps": 1}, True, lambda: (unfinished / "route.csv").write_text("second"))
    unfinished.check()
    assert unfinished.summary() == {"steps": 1, "resumed": True}
    assert sorted(file.name for file in unfinished.path.glob(".*")) == [".lock"]


def test_a_copy_of_a_runs_config_is_someones_own(unfinished, tmp_path):
    shutil.copy(unfinished / "config.yaml", tmp_path)
    with pytest.raises(InputError, match=r"config\.yaml was not written"):
        folder_at(tmp_path).check()
    (unfinished / "state").unlink()
    unfinished.check()  # It failed before it saved anything.


@pytest.mark.parametrize(
    ("settings", "fingerprint", "changes"),
    [
        ({"place": "there", "newer": 5}, DATA.fingerprint, []),
        ({"rate": 2}, DATA.fingerprint, ["rate"]),
        ({"place": "here"}, "ffffffff", ["the data"]),
    ],
)
def test_what_makes_another_run(unfinished, settings, fingerprint, changes):
    assert unfinished.changes(settings, DATA._replace(fingerprint=fingerprint), read_yaml) == changes


def test_a_newer_run_asks_for_an_upgrade(unfinished):
    (unfinished / "config.yaml").write_text("# daastar run, version 3; data: 0\n")
    with pytest.raises(InputError, match="upgrade daastar"):
        unfinished.check()
