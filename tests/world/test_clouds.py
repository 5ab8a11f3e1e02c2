import laspy
import numpy as np
import pyproj
import pytest

from daastar import InputError, geo
from daastar.world import load_world
from daastar.world.clouds import read_cloud


def write_cloud(file, points, classes, crs="EPSG:25830"):
    header = laspy.LasHeader(version="1.4", point_format=6)
    header.offsets, header.scales = points.min(axis=0), np.full(3, 0.001)
    header.add_crs(pyproj.CRS(crs))
    cloud = laspy.LasData(header)
    cloud.x, cloud.y, cloud.z = points.T
    cloud.classification = classes
    cloud.write(file)
    return file


def scanned_house():
    """Ground at 120 m on 20 x 20 m, with a roof at 128 m and a pond that gave no echo."""
    x, y = np.mgrid[0:20:0.25, 0.25:20.1:0.25].reshape(2, -1)
    roof, pond = (x >= 5) & (x < 10) & (y > 10) & (y <= 15), (x >= 12) & (x < 17) & (y > 3) & (y <= 8)
    points = np.column_stack([x + 500_000, y + 4_790_000, np.where(roof, 128, 120)])
    return points[~pond], np.where(roof, 6, 2)[~pond]


@pytest.mark.parametrize("suffix", [".las", ".LAZ"])
def test_a_cloud_is_a_surface_model_without_its_noise(tmp_path, suffix):
    points, classes = scanned_house()
    points[[9, 99], 2], classes[[9, 99]] = (30, 400), (7, 18)
    world = load_world(file := write_cloud(tmp_path / f"a{suffix}", points, classes))
    expected = np.zeros((20, 20))
    expected[5:10, 5:10], expected[13:16, 13:16] = 8, 50  # The pond's rim takes its neighbours' height.
    assert np.array_equal(world.occupancy.sum(axis=0), expected)
    assert world.base == 120 and geo.same_crs(world.crs, "EPSG:25830")
    assert (read_cloud(file).terrain.values == 120).all()


def test_the_unit_of_a_clouds_heights_is_never_guessed(tmp_path):
    points, classes = scanned_house()
    with pytest.raises(InputError, match="height_scale"):
        load_world(write_cloud(tmp_path / "a.las", points, classes, "EPSG:2263"))
    in_feet = write_cloud(tmp_path / "a.las", points, classes, "EPSG:25830+6360")
    assert load_world(in_feet).base == pytest.approx(120 * 0.3048, abs=1e-3)


@pytest.mark.parametrize("suffix", [".las", ".laz"])
def test_a_cloud_that_is_cut_short_is_refused(tmp_path, suffix):
    file = write_cloud(tmp_path / f"a{suffix}", *scanned_house())
    file.write_bytes(file.read_bytes()[:-300])
    with pytest.raises(InputError, match="cut short"):
        load_world(file)


def test_counts_and_offsets_past_the_end_of_a_file_are_refused(tmp_path):
    content = (file := write_cloud(tmp_path / "a.laz", *scanned_house())).read_bytes()
    for position in 103, int.from_bytes(content[96:100], "little") + 5:  # of the records; of the chunk table
        file.write_bytes(content[:position] + b"\x7f" + content[position + 1 :])
        with pytest.raises(InputError, match="damaged"):
            load_world(file)
