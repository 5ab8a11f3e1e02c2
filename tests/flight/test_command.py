import json

import numpy as np
import pytest
from PIL import Image
from pymavlink import mavwp
from pymavlink.dialects.v20 import common as mavlink

from daastar.cli import main


@pytest.fixture
def plan(town, monkeypatch):
    """Plans over a wall of 20 m, from ground at 120 m to ground at 125 m."""
    monkeypatch.chdir(town.folder)
    terrain = np.tile(np.repeat([120, 125], [70, 30]), (60, 1))
    town.raster("terrain.tif", terrain)
    town.raster("surface.tif", terrain + town.wall(20))
    start, goal = (" ".join(map(str, end)) for end in town.lonlat((10, 40), (90, 40)))
    usual = f"--lonlat --start {start} --goal {goal}"
    return lambda words, ends=usual: main(f"plan surface.tif --terrain terrain.tif {ends} {words}".split())


def test_the_files_of_a_flight(plan, town, capsys):
    assert (
        plan("--radius 3 --geojson a.geojson --mission a.plan --gpx a.gpx --csv a.csv --json - --plot a.png")
        == 0
    )
    out, summary = capsys.readouterr()
    assert summary.startswith("3 legs, length 121.2 m")
    ends = town.lonlat((10, 40), (90, 40)).repeat(2, axis=0)
    expected = pytest.approx(np.column_stack([ends, [120, 143.105, 143.105, 125]]), abs=1e-8)
    (feature,) = json.loads((town.folder / "a.geojson").read_text())["features"]
    assert np.array(feature["geometry"]["coordinates"]) == expected
    assert np.array(json.loads(out)["waypoints_lonlat"]) == expected
    assert np.loadtxt("a.csv", delimiter=",", skiprows=1) == expected
    assert Image.open("a.png").width > 600

    document = json.loads((town.folder / "a.plan").read_text())
    assert (document["fileType"], document["version"], document["mission"]["version"]) == ("Plan", 1, 2)
    assert document["mission"]["plannedHomePosition"] == pytest.approx([*ends[0, ::-1], 120])
    items = [(item["command"], item["frame"], item["params"][6]) for item in document["mission"]["items"]]
    commands = mavlink.MAV_CMD_NAV_TAKEOFF, mavlink.MAV_CMD_NAV_WAYPOINT, mavlink.MAV_CMD_NAV_LAND
    frames = [mavlink.MAV_FRAME_GLOBAL_RELATIVE_ALT] * 3
    assert items == list(zip(commands, frames, (23.105, 23.105, 5), strict=True))

    assert plan("--radius 3 --mission a.waypoints") == 0
    loader = mavwp.MAVWPLoader()
    home, *others = map(loader.wp, range(loader.load("a.waypoints")))
    assert (home.frame, home.z) == (mavlink.MAV_FRAME_GLOBAL, 120)
    assert [(item.command, item.frame, item.z) for item in others] == items


def test_ends_in_metres_or_pixels(plan, capsys):
    for ends in "--metres --start 500010.5 4789959.5 --goal 500090.5 4789959.5", "--start 40 10 --goal 40 90":
        assert plan("--json -", ends) == 0
        assert json.loads(capsys.readouterr().out)["waypoints_m"][0] == [500_010.5, 4_789_959.5, 120]


def test_no_route_gives_its_cause_and_no_mission(plan, town, capsys):
    assert plan("--max-height 18 --mission a.plan --json a.json --plot a.png") == 1
    assert "23 m would do" in capsys.readouterr().out
    assert not json.loads((town.folder / "a.json").read_text())["found"]
    assert (town.folder / "a.png").exists() and not (town.folder / "a.plan").exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--mission a.txt", "must end in .plan"),
        ("--geojson terrain.tif", "terrain.tif"),
        ("--smooth", "does not apply to a flight"),
        ("--min-height 70 --max-height 60", "must be at least"),
        ("--keep-out none.geojson", "no file none.geojson"),
        ("--start 43.26 -3", "off the ground"),
        ("--start 1 2 3", "two numbers"),
    ],
)
def test_bad_input_gets_one_line(plan, capsys, words, cause):
    assert plan(words) == 2
    error = capsys.readouterr().err
    assert cause in error and error.count("\n") == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"type": "CityJSON"}', "it is CityJSON"),
        (
            '{"type": "Feature", "crs": "EPSG:2263", "properties": {"height": 39}, "geometry":'
            ' {"type": "Polygon", "coordinates": [[[1e6, 2e5], [1e6, 200030], [1000030, 2e5]]]}}',
            "heights have no unit",
        ),
    ],
)
def test_footprints_that_would_be_misread_are_refused(tmp_path, capsys, text, cause):
    (file := tmp_path / "town.json").write_text(text)
    assert main(["plan", str(file), "--lonlat", "--start", "0", "0", "--goal", "0", "0"]) == 2
    assert cause in capsys.readouterr().err
