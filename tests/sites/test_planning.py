"""From a generated park to routes and maps, each checked against the input by the formats' own libraries."""

import json
from contextlib import chdir
from pathlib import Path

import gpxpy
import numpy as np
import pyproj
import pytest
import rasterio
import shapely
import yaml
from PIL import Image

from daastar import InputError, geo, load_map
from daastar.cli import main
from daastar.sites import Site, SitePlanner, build_site, generate_park, score_site, train_site
from daastar.sites.scores import _least, mean_gap
from tests.sites.grounds import UTM, box, picture, polygon, tracks

PARK = geo.GeoGrid(UTM, 500_000.0, 4_790_000.0, 0.5, 0.5, 240, 320)
TO_DEGREES = pyproj.Transformer.from_crs(UTM, 4326, always_xy=True)
FLOWERS = box(21, 101, 59, 139)  # a keep-out zone, in pixels
POND, PAVING, LAWN, NO_DATA = (160, 120), (243, 120), (285, 120), (302, 232)
WEST, EAST = (4.25, 190.5), (315.5, 40.75)


def metres(pixels):
    return np.multiply(pixels, (0.5, -0.5)) + np.array([500_000, 4_790_000])


def degrees(pixels):
    return np.transpose(TO_DEGREES.transform(*metres(pixels).T))


def run(line):
    return main(line.split())


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The three commands' folder, for the park as a GeoTIFF with a second layer, a zone and a hole."""
    with chdir(folder := tmp_path_factory.mktemp("park")):
        pixels, walks = generate_park(60)
        slope = np.zeros(PARK.shape, np.float32)
        slope[230:235, 300:305] = np.nan
        geo.write_geotiff("park.tif", pixels.transpose(2, 0, 1), PARK)
        geo.write_geotiff("slope.tif", slope, PARK)
        polygon("flowers.geojson", degrees(FLOWERS).tolist())
        rows = [f"{n},{lon},{lat}" for n, walk in enumerate(walks) for lon, lat in degrees(walk)]
        Path("walks.csv").write_text("\n".join(["track,lon,lat", *rows]))
        sources = "--source walks.csv --image park.tif slope.tif --keep-out flowers.geojson"
        assert run(f"data build tracks {sources} --cell 5 --test 0.2 --out park.h5") == 0
        assert run("train --data.path park.h5 --trainer.default_root_dir run") == 0
    return folder


@pytest.fixture
def plan(trained):
    for name in ("park.tif", "slope.tif", "park.h5", "run"):
        Path(name).symlink_to(trained / name)

    def command(options, layers="park.tif slope.tif", checkpoint="run/model.safetensors"):
        return run(f"plan {layers} --checkpoint {checkpoint} {options}")

    return command


def ends(unit="pixels", convert=np.asarray, start=WEST, goal=EAST):
    return "--{} --start {!r} {!r} --goal {!r} {!r}".format(unit, *convert([start, goal]).ravel().tolist())


def record(file="route.json"):
    return json.loads(Path(file).read_text())


def test_held_out_trips_are_predicted_far_better_than_by_the_baselines(plan, capsys):
    assert (
        run("eval --data park.h5 --checkpoint run/model.safetensors --json t.json --csv t.csv --plot t.png")
        == 0
    )
    straight, uniform, turns, learned = record("t.json")["rows"]
    assert learned["gap"] < 0.4 * straight["gap"] and learned["gap_ratio"] == learned["gap"] / straight["gap"]
    assert learned["loss_per_move"] < 0.8 * min(turns["loss_per_move"], uniform["loss_per_move"])
    assert "Gap (m)" in capsys.readouterr().out and Path("t.csv").read_text().startswith("method,gap_m,")
    assert Image.open("t.png").width > 1000
    scores = score_site(Site.open("park.h5"), {"alone": "run/model.safetensors"}, elsewhere=True)
    assert learned["gap"] != scores.rows[-1].gap < 0.8 * straight["gap"]


def test_a_route_is_the_same_in_every_unit_and_format(plan):
    assert plan(f"{ends()} --json route.json --csv r.csv --geojson r.geojson --gpx r.gpx --plot r.png") == 0
    pixels = np.array(record()["waypoints_px"])
    assert pixels[[0, -1]].tolist() == [list(WEST), list(EAST)]
    assert record()["length_m"] == pytest.approx(shapely.LineString(pixels).length / 2)
    np.testing.assert_allclose(record()["waypoints_m"], metres(pixels), rtol=0, atol=1e-5)
    np.testing.assert_allclose(np.loadtxt("r.csv", delimiter=",", skiprows=1), pixels)
    in_gpx = [(p.longitude, p.latitude) for p in gpxpy.parse(Path("r.gpx").read_text()).routes[0].points]
    in_geojson = record("r.geojson")["features"][0]["geometry"]["coordinates"]
    for points in (record()["waypoints_lonlat"], in_gpx, in_geojson):
        np.testing.assert_allclose(points, degrees(pixels), rtol=0, atol=1e-8)
    for unit, convert in (("metres", metres), ("lonlat", degrees)):
        assert plan(f"{ends(unit, convert)} --json other.json", "slope.tif park.tif") == 0
        np.testing.assert_allclose(record("other.json")["waypoints_px"], pixels, atol=1e-4)


def test_maps_line_up_with_the_input(plan):
    for suffix in ("tif", "npy", "png"):
        assert plan(f"{ends()} --cost-map cost.{suffix} --corridor way.{suffix} --json route.json") == 0
    with rasterio.open("cost.tif") as out, rasterio.open("park.tif") as given:
        assert (out.crs, out.transform, out.shape) == (given.crs, given.transform, given.shape)
        pond, paving, lawn, *blocked = np.ravel(
            list(out.sample(metres([POND, PAVING, LAWN, NO_DATA, *FLOWERS])))
        )
        cost = out.read(1)
    assert paving < min(lawn, pond) and np.isnan(blocked).all()
    assert np.isnan(cost).sum() == 40 * 40 + 10 * 10
    np.testing.assert_array_equal(np.load("cost.npy"), np.nan_to_num(cost, nan=np.inf))
    drawn = Image.open("cost.png")
    assert (np.array(drawn)[..., 3] == 0).tolist() == np.isnan(cost).tolist()
    assert np.corrcoef(np.array(drawn.convert("L"))[~np.isnan(cost)], cost[~np.isnan(cost)])[0, 1] > 0.98
    with rasterio.open("way.tif") as out:
        along = np.ravel(list(out.sample(record()["waypoints_m"])))
        assert np.median(along) > 0.3 and next(out.sample([metres(POND)]))[0] < 0.01
        np.testing.assert_array_equal(np.load("way.npy"), out.read(1))


def test_the_table_learns_what_no_layer_shows():
    blank = np.zeros((120, 160))
    planner = train_site(build_site(blank, tracks(), cell=8))
    whole, alone = (
        SitePlanner(planner, blank, elsewhere=x).route((4, 52), (156, 52)).points() for x in (False, True)
    )
    assert whole[:, 1].max() == pytest.approx(52 + 12, abs=5)  # Every track bows by 12 pixels.
    assert alone[:, 1].max() == pytest.approx(52)


def test_a_ros_map_holds_the_costs_at_their_places(plan):
    assert plan("--cost-map cost.yaml") == plan("--cost-map cost.npy") == 0
    settings, cost = yaml.safe_load(Path("cost.yaml").read_text()), np.load("cost.npy")
    assert (settings["mode"], settings["resolution"], settings["origin"]) == (
        "raw",
        0.5,
        [500_000, 4_789_880, 0],
    )
    levels, free = np.array(Image.open(settings["image"])), np.isfinite(cost)
    assert (levels[~free] == 100).all() and (levels[free].min(), levels[free].max()) == (0, 90)
    assert np.corrcoef(levels[free], cost[free])[0, 1] > 0.999
    opened = load_map("cost.yaml")
    assert (opened.grid == free).all() and opened.ros.to_cell(metres((160.5, 120.5))) == (120, 160)


def test_no_route_touches_a_zone_or_no_data(plan):
    fence = box(200.5, 0, 201, 180)
    zone = polygon("fence.geojson", degrees(fence).tolist())
    park = SitePlanner("run/model.safetensors", ["park.tif", "slope.tif"], keep_out=zone)
    forbidden = shapely.union_all(
        [shapely.Polygon(corners) for corners in (fence, FLOWERS, box(300, 230, 305, 235))]
    )
    points = np.random.default_rng(0).uniform(0, (320, 240), (300, 2))
    points = points[park.ground.passable[*(points[:, ::-1] // 10).astype(int).T]]
    for start, goal in zip(points[::2], points[1::2], strict=False):
        route = park.route(start, goal, "px").points("px")
        np.testing.assert_allclose(route[[0, -1]], [start, goal])
        assert not shapely.LineString(route).intersects(forbidden)


def test_a_closed_fence_means_no_path(plan):
    polygon("fence.geojson", degrees(box(200.5, -5, 201, 250)).tolist())
    outputs = "--json route.json --geojson r.geojson --corridor c.npy --plot p.png"
    assert plan(f"{ends()} --keep-out fence.geojson {outputs}") == 1
    assert record()["found"] is False and record()["waypoints_m"] == record("r.geojson")["features"] == []


def test_other_ground_is_refused_unless_elsewhere(plan, capsys):
    values, grid = geo.read_raster("park.tif")
    geo.write_geotiff("mirrored.tif", values[..., ::-1], grid)
    geo.write_geotiff("part.tif", values[:, 20:220, 40:], grid.window(20, 40, 200, 280))
    for first, cause in (("mirrored.tif", "shows something else"), ("part.tif", "280 x 200 pixels")):
        assert plan("--cost-map cost.npy", f"{first} slope.tif") == 2
        assert cause in (message := capsys.readouterr().err) and "--elsewhere" in message
    assert plan("--cost-map cost.npy --elsewhere", "mirrored.tif slope.tif") == 0
    cost = np.load("cost.npy")[:, ::-1].T
    assert cost[PAVING] < min(cost[LAWN], cost[POND]) and np.isfinite(cost[FLOWERS[0]])
    assert SitePlanner("run/model.safetensors", ["part.tif", "slope.tif"], elsewhere=True).frame.shape == (
        20,
        28,
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--start 4 190 --goal 315 40", "name their unit with --pixels or --metres or --lonlat"),
        (
            ends("lonlat", lambda points: degrees(points)[:, ::-1]),
            "longitude and latitude seem to be swapped",
        ),
        (ends(goal=(321, 5)), "the goal (321, 5) is off the map, which has x from 0 to 320"),
        (ends(start=(40, 120)), "the start (40, 120) is blocked"),
        ("--pixels --start 1 2 3 --goal 4 5", "two numbers"),
        ("--json route.json", "give --start and --goal"),
        (f"{ends()} --radius 2", "--radius does not apply"),
        (f"{ends()} --corridor way.yaml", "must end in"),
        (f"{ends()} --cost-map slope.tif", "is an input"),
        (f"{ends()} --cost-map a.yaml --csv a.pgm", "also another output"),
    ],
)
def test_a_bad_request_gets_one_line(options, cause, plan, capsys):
    before = set(Path().iterdir())
    assert plan(options) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message and set(Path().iterdir()) == before


def test_a_picture_from_python_to_the_command_and_to_onnx(capsys):
    site = build_site(picture(), tracks(), cell=10)
    (planner := train_site(site, patience=1)).save("mine.safetensors")
    expected = SitePlanner(planner, picture()).route((5.5, 20), (150, 20.25)).points()
    Image.fromarray(picture()).save("site.jpg", quality=85)
    assert run("export --checkpoint mine.safetensors --out mine.onnx") == 0
    line = "--pixels --start 5.5 20 --goal 150 20.25 --json route.json"
    for checkpoint in ("mine.safetensors", "mine.onnx"):
        assert run(f"plan site.png --checkpoint {checkpoint} {line}") == 0
        np.testing.assert_allclose(record()["waypoints_px"], expected, atol=1e-5)
        assert set(record()) == {"found", "length_px", "waypoints_px"}
    alone = [SitePlanner(one, picture(1)[:70], elsewhere=True).cost_map() for one in (planner, "mine.onnx")]
    np.testing.assert_allclose(*alone, rtol=1e-4)
    line = f"plan site.jpg --checkpoint mine.safetensors {line}"
    assert run(f"{line} --cost-map c.yaml --resolution 0.05") == 0
    assert load_map("c.yaml").ros.resolution == 0.05
    for options, cause in (("--cost-map d.yaml", "--resolution"), ("--gpx r.gpx", "no coordinate system")):
        assert run(f"{line} {options}") == 2 and cause in capsys.readouterr().err
    with pytest.raises(InputError, match="--elsewhere"):
        SitePlanner(planner, picture(1))
    with pytest.raises(InputError, match="has 1 bands"):
        SitePlanner(planner, picture()[..., 0])


def test_the_gap_is_in_the_sites_unit_and_the_best_cost_is_found():
    frame = build_site("site.tif", tracks(), crs="pixels", cell=20).ground.frame
    line = np.array([(2.0, 1.0), (2.0, 9.0)])
    assert mean_gap([line], [line + np.array([1.5, 0])], frame) == pytest.approx(30)
    for best in (0.1, 1.3, 2.9):
        assert _least(lambda x, best=best: 5 + abs(x - best), 0, 3) == pytest.approx(5, abs=0.03)
