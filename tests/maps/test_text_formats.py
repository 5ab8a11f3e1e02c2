import io
import math

import numpy as np
import pytest
from PIL import Image

from daastar import InputError, load_map
from daastar.maps.movingai import read_scenarios
from tests.inputs.samples import MAP, ROS, SCENARIOS, VOXEL_SCENARIOS, VOXELS

LEVELS = np.array([[254, 205, 0], [255, 230, 120]], np.uint8)


@pytest.fixture
def write(tmp_path):
    Image.fromarray(LEVELS).save(tmp_path / "map.pgm")
    Image.fromarray(255 - LEVELS).save(tmp_path / "negated.png")

    def write(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def test_each_format_gives_its_cells(write, tmp_path):
    assert load_map(write("a.map", MAP)).grid.tolist() == [[1, 0, 0, 1], [1, 1, 0, 1]]
    voxels = load_map(write("a.3dmap", VOXELS)).grid
    assert (voxels.shape, np.argwhere(~voxels).tolist()) == ((2, 3, 4), [[0, 2, 0], [1, 0, 3]])
    assert load_map(write("map.yaml", ROS)).grid.tolist() == [[1, 0, 0], [1, 1, 0]]

    flat = read_scenarios(write("a.scen", SCENARIOS.replace("\t0\t0\t", "\t3\t0\t")))
    assert (flat.map_path, flat.shape) == (tmp_path / "my town.map", (2, 4))
    assert (flat.starts.tolist(), flat.goals.tolist(), flat.lengths.tolist()) == ([[0, 3]], [[1, 1]], [2])
    deep = read_scenarios(write("a.3dscen", VOXEL_SCENARIOS))
    assert (deep.starts.tolist(), deep.goals.tolist(), deep.lengths.tolist()) == (
        [[0, 1, 0]],
        [[1, 2, 3]],
        [3.5],
    )


@pytest.mark.parametrize(
    ("edits", "free"),
    [
        ({"negate: 0": "negate: 1", "map.pgm": "negated.png"}, [[1, 0, 0], [1, 1, 0]]),
        ({"negate: 0": "negate: True", "map.pgm": "negated.png"}, [[1, 0, 0], [1, 1, 0]]),
        ({"0.196": "0.25"}, [[1, 0, 0], [1, 1, 0]]),  # Nav2's default, which would free the unknown grey
        ({"0.196": "5e-2"}, [[1, 0, 0], [1, 0, 0]]),
        ({"0.196": "0.6"}, [[1, 0, 0], [1, 1, 1]]),
        ({"negate: 0": "mode: raw"}, [[0, 0, 1], [0, 0, 0]]),
    ],
)
def test_ros_settings(write, edits, free):
    text = ROS
    for old, new in edits.items():
        text = text.replace(old, new)
    assert load_map(write("map.yaml", text)).grid.tolist() == free


def test_unknown_cells_open_only_on_request(write):
    assert load_map(write("map.yaml", ROS), allow_unknown=True).grid.tolist() == [[1, 1, 0], [1, 1, 1]]


@pytest.mark.parametrize(
    ("yaw", "metres"), [(0, [[-0.75, 2.25], [0.25, 2.75]]), (math.pi / 2, [[-1.25, 2.25], [-1.75, 3.25]])]
)
def test_metres_have_y_up_from_the_origin(write, yaw, metres):
    ros = load_map(write("map.yaml", ROS.replace("0.0]", f"{yaw}]"))).ros
    np.testing.assert_allclose(ros.to_metres([(1, 0), (0, 2)]), metres)
    assert [ros.to_cell(point) for point in metres] == [(1, 0), (0, 2)]
    with pytest.raises(InputError, match=r"outside the map, which measures 1\.5 x 1 m"):
        ros.to_cell((-1.01, 1.99))


def npy(array, **options):
    np.save(file := io.BytesIO(), array, **options)
    return file.getvalue()


def test_npy_is_a_grid_of_costs(write):
    assert load_map(write("a.npy", npy(np.asfortranarray([[1, 0], [2.5, 3]])))).grid.tolist() == [
        [1, 0],
        [2.5, 3],
    ]


BAD_FILES = [
    ("a.map", "", "not a Moving AI map"),
    ("a.map", MAP[:-3], "2 rows of 4 cells"),
    ("a.map", MAP.replace("4", "four"), "positive whole numbers"),
    ("a.map", MAP.replace("4", "9999999999"), "over the limit"),
    ("a.map", MAP.encode("utf-16"), "save it as UTF-8"),
    ("a.3dmap", "", "empty"),
    ("a.3dmap", "voxel 9000 9000 9000", "over the limit"),
    ("a.3dmap", VOXELS + "4 0 0", "`4 0 0` is outside"),
    ("a.3dmap", VOXELS + "-1 0 0", "whole numbers from 0"),
    ("a.3dmap", VOXELS + "1 0", "found `1 0`"),
    ("a.scen", "version 1", "no scenario"),
    ("a.scen", SCENARIOS + "0 a.map 4 2 0 0 1", "expected the numbers"),
    ("a.scen", SCENARIOS + "0 b.map 4 2 0 0 1 1 2", "several maps"),
    ("a.scen", SCENARIOS + "0 maps/my town.map 8 8 0 0 1 1 2", "of 4 x 2 and .* of 8 x 8"),
    ("a.3dscen", VOXEL_SCENARIOS.replace("a.3dmap", "0 0 0 1 1 1 2 1"), "must name its map"),
    ("a.yaml", ROS + "negate: 1", "line 7.*`negate` is given twice"),
    ("a.yaml", "- a list", "holds no settings"),
    ("a.yaml", "resolution: 1", "needs `image`"),
    ("a.yaml", "image: [", "not valid YAML"),
    ("a.yaml", "[" * 5000, "not valid YAML"),
    ("a.yaml", "!!python/object/apply:os.abort []", "only plain values"),
    ("a.yaml", ROS.replace("0.5", "0"), "resolution must be a number"),
    ("a.yaml", ROS.replace("0.5", "0,5"), "resolution must be a number.*`0,5`"),
    ("a.yaml", ROS.replace("2.0", "nan"), "origin must be a number"),
    ("a.yaml", ROS.replace("2.0, 0.0", "2,0, 0,0"), r"origin must be \[x, y, yaw\]"),
    ("a.yaml", ROS.replace("negate: 0", "negate: maybe"), "negate must be"),
    ("a.yaml", ROS.replace("map.pgm", "gone.pgm"), "gone.pgm, which does not exist"),
    ("a.npy", b"", "not a .npy"),
    ("a.npy", npy(np.ones((9, 9)))[:-8], "cut short"),
    ("a.npy", npy(np.ones((9, 9))).replace(b"(9, 9), }        ", b"(99999, 99999), }"), "cut short"),
    ("a.npy", npy(np.array([[{}]]), allow_pickle=True), "not a .npy array of numbers"),
    ("a.npy", npy(np.array([[0, -1]])), r"read as a grid: the cost of cell \(0, 1\) is -1"),
    ("a.npy", npy(np.ones(3)), "2D or 3D"),
    ("a.npz", b"PK", "not an image"),
]


@pytest.mark.parametrize(("name", "content", "message"), BAD_FILES, ids=[case[2] for case in BAD_FILES])
def test_a_bad_file_gets_one_line_that_names_it(write, name, content, message):
    with pytest.raises(InputError, match=message) as error:
        (read_scenarios if name.endswith("scen") else load_map)(write(name, content))
    assert name in str(error.value)
    assert "\n" not in str(error.value)
