import json

import numpy as np
import pytest
from rasterio.features import rasterize
from rasterio.transform import from_origin
from rasterio.warp import transform

from daastar import InputError
from daastar.world import load_world


def square(x, y, side):
    return [[x, y], [x + side, y], [x + side, y + side], [x, y + side], [x, y]]


def building(*rings, kind="Polygon", **tags):
    geometry = {"type": kind, "coordinates": list(rings) or [square(1000, 1000, 4)]}
    return {"type": "Feature", "properties": tags, "geometry": geometry}


@pytest.fixture
def load(tmp_path):
    def load(*features, crs=None, **options):
        text = json.dumps({"type": "FeatureCollection", "features": features, "crs": crs}, indent=1)
        (tmp_path / "town.geojson").write_text(text, encoding="utf-8-sig", newline="\r\n")
        return load_world(tmp_path / "town.geojson", **options)

    return load


def test_holes_and_parts_with_north_up(load):
    court, shed = [square(1000, 1000, 3), square(1001, 1001, 1)], [square(1004, 1002, 1)]
    tops = load(building(court, shed, kind="MultiPolygon", height=7)).occupancy.sum(axis=0)
    assert tops[10:-10, 10:-10].tolist() == [[7, 7, 7, 0, 7], [7, 0, 7, 0, 0], [7, 7, 7, 0, 0]]
    assert tops.sum() == 9 * 7


def test_a_building_in_a_court_survives_in_either_order(load):
    court = building(square(1000, 1000, 5), square(1001, 1001, 3), height=9)
    kiosk = building(square(1002, 1002, 1), height=3)
    for features in (court, kiosk), (kiosk, court):
        assert load(*features).occupancy.sum(axis=0)[12, 10:15].tolist() == [9, 0, 3, 0, 9]


@pytest.mark.parametrize("seed", range(10))
def test_every_cell_that_a_footprint_touches_is_blocked(load, seed):
    rng = np.random.default_rng(seed)
    angles = np.sort(rng.uniform(0, 2 * np.pi, 9))
    ring = 1000 + rng.uniform(1, 15, (9, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
    feature = building([*ring.tolist(), ring[0].tolist()], height=1)
    ground = load(feature).occupancy[0]
    place = from_origin(ring[:, 0].min() - 10, ring[:, 1].max() + 10, 1, 1)
    assert np.array_equal(
        ground, rasterize([feature["geometry"]], ground.shape, transform=place, all_touched=True)
    )
    assert np.array_equal(load(feature, window=(15, 14, 6, 7)).occupancy[0], ground[15:21, 14:21])


@pytest.mark.parametrize(("longitude", "latitude"), [(-73.9, 40.7), (25, 60), (179.9998, -17)])
def test_degrees_and_declared_systems_come_to_metres(load, longitude, latitude):
    local = f"+proj=aeqd +lon_0={longitude} +lat_0={latitude} +datum=WGS84"
    corners = np.array([(0, 0), (39.5, 0), (39.5, 19.5), (0, 19.5)]).T
    systems = {"EPSG:4326": None} | ({"EPSG:3857": "urn:ogc:def:crs:EPSG::3857"} if longitude < 179 else {})
    for system, name in systems.items():
        ring = [[x, y, 35.0] for x, y in zip(*transform(local, system, *corners), strict=True)]
        crs = name and {"type": "name", "properties": {"name": name}}
        ground = load(building(ring, height=5), crs=crs).occupancy[0]
        assert (ground.any(axis=1).sum(), ground.any(axis=0).sum()) == (20, 40)


@pytest.mark.parametrize(
    "tags",
    [
        *({"height": text} for text in (12, "12", "12 m", " 11.5M ", "11,5", "12 metres", "39 ft", "39'")),
        {"height": "39'4\""},
        {"HEIGHT": 12},
        {"height_ft": 39},
        {"height_ft": "39'4"},
        {"height": None, "building:height": "12"},
    ],
)
def test_heights_as_people_write_them(load, tags):
    assert load(building(**tags)).occupancy.sum(axis=0).max() == 12


@pytest.mark.parametrize("height", [None, "", "tall", "1,200", "12;15", "3 storeys", -1, 0, True, [12]])
def test_a_building_with_no_height_is_reported_and_blocked(load, height):
    with pytest.warns(UserWarning, match=r"1 of its features \(Hall\) have no height"):
        world = load(building(name="Hall", height=height), building(square(1010, 1000, 4), height=60))
    assert world.occupancy.sum(axis=0)[10, [10, 20]].tolist() == [61, 60]


def test_a_system_is_read_in_any_case_and_one_without_a_code_is_refused(load):
    far_north = building(square(0, 8_399_738, 39), height=5)  # where Web Mercator's metres are half as long
    assert load(far_north, crs="epsg:3857").occupancy[0].sum() == 20 * 20
    assert load(far_north, crs="ESRI:102100").occupancy[0].sum() == 20 * 20
    with pytest.raises(InputError, match="no EPSG code"):
        load(far_north, crs="our site's grid")


def test_footprints_keep_their_place(load):
    world = load(building(square(-73.9, 40.7, 0.0002), height=5), cell_size=0.5)
    blocked = world.grid.to_points(np.argwhere(world.occupancy[0]), "EPSG:4326")
    assert blocked.mean(axis=0) == pytest.approx((-73.8999, 40.7001), abs=3e-6)
    assert load(building(height=5)).crs is None


@pytest.mark.filterwarnings("ignore:.*for each storey")
@pytest.mark.parametrize(
    ("tags", "layers"),
    [
        ({"building:levels": 3, "roof:height": 7}, range(16)),
        ({"building:levels": "3", "roof:levels": "2"}, range(15)),
        ({"building_levels": 3, "ROOF_HEIGHT": "7 m"}, range(16)),
        ({"height": 10, "roof:height": 7}, range(10)),
        ({"height": 10, "building:min_level": 2}, range(6, 10)),
        ({"height": 10, "min_height": 4, "building:min_level": 2}, range(4, 10)),
        ({"location": "underground"}, []),
        ({"building:levels": 2, "is_underground": True}, []),
        ({"height": 4, "location": "roof", "is_underground": False}, range(4)),
    ],
)
def test_roofs_lower_storeys_and_cellars(load, tags, layers):
    assert np.flatnonzero(load(building(**tags)).occupancy[:, 11, 11]).tolist() == list(layers)


def test_bare_heights_over_ground_in_feet_need_their_unit(load):
    def tallest(height, **options):
        house = building(square(1_000_000, 200_000, 30), height=height)
        return load(house, crs="EPSG:2263", **options).occupancy.sum(axis=0).max()

    with pytest.raises(InputError, match=r"US survey foot.*height_scale"):
        tallest(39)
    assert tallest(39, height_scale=0.3048) == tallest("39 ft") == tallest(12, height_scale=1) == 12


def test_storeys_and_shapes_without_area_are_reported(load):
    with pytest.warns(UserWarning) as caught:
        world = load(building(**{"building:levels": "4"}), building(1, 2, kind="Point", height=9))
    assert "3 m for each storey" in str(caught[0].message) and "(number 2) have no polygon" in str(
        caught[1].message
    )
    assert world.occupancy.sum() == 16 * 15


def test_a_bridge_has_air_below_it(load):
    world = load(building(height=9, min_height="5 m"), layer_height=2, cell_size=2)
    assert np.flatnonzero(world.occupancy[:, 5, 5]).tolist() == [2, 3, 4] and world.cell_size == (2, 2, 2)


@pytest.mark.parametrize(
    ("features", "cause"),
    [
        ([], "no Polygon"),
        ([building([[1], [2]], height=3)], "not GeoJSON"),
        ([7], "not GeoJSON"),
        ([building(square(np.nan, 0, 1), height=3)], "not a finite number"),
        ([building(square(35.6, 139.7, 0.001), height=3)], "longitude first"),
        ([building(square(0, 0, 20), height=3)], "over the limit"),
    ],
)
def test_wrong_footprints_are_named(load, features, cause):
    with pytest.raises(InputError, match=f"town.geojson: .*{cause}"):
        load(*features)


def test_queens(shared):
    world = load_world(shared / "data/city/queens_footprints.geojson")
    assert set(np.unique(world.occupancy.sum(axis=0))) == {0, 4, 5, 6, 7, 9, 10, 12}
