"""Whatever a file holds, reading it gives a result or an InputError of one line."""

import copy
import json
import math
import re
import shutil

import h5py
import numpy as np
import onnx
import pytest
import rasterio
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from daastar import InputError, OnnxPlanner, Planner, load_map, load_world
from daastar.data import open_split
from daastar.errors import LONGEST_MESSAGE
from daastar.maps.harvest import harvest_city, read_harvest_map
from daastar.planner import weights
from daastar.rl import storage
from daastar.world.units import to_metres
from tests.inputs.samples import STORED, TEXTS, footprints, read

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::UserWarning")
# Each example writes over the last one's files.
fuzzed = settings(max_examples=60, suppress_health_check=list(HealthCheck))

WORDS = [
    *("", "0", "-1", "0.5", "1,5", "1e-320", "1e308", "1e999", "nan", ".inf", "2147483648", "9" * 5000, "²"),
    *("null", "[]", "{}", "[1, [2]]", "*a", "<<", "? [a]", "!!int x", "!!bool x", "!!timestamp x", "x" * 400),
    *('"', "#", ":", ";", "..", "\t", "\n", "\x1b[0m", "\u2028", r'"a\nb"', r'"\0"', r'"\ud800"'),
]
VALUES = [None, True, 0, -1, 0.5, 10**9, 10**400, math.nan, math.inf, "", "a\nb", [], [[]], [1, 2], {"a": 1}]
PROBLEM = np.ones((5, 6), bool), (0, 0), (4, 5)


def survives(job):
    try:
        job()
    except InputError as error:
        assert len(str(error).splitlines()) == 1 and len(str(error)) <= LONGEST_MESSAGE
        assert "\x1b" not in str(error) and str(error).encode()


def places(tree):
    """Each container with each of its keys."""
    for key in tree if isinstance(tree, dict) else range(len(tree)) if isinstance(tree, list) else ():
        yield tree, key
        yield from places(tree[key])


def with_one_value_changed(tree, random):
    container, key = random.choice(list(places(tree := copy.deepcopy(tree))))
    container[key] = random.choice(VALUES)
    return tree


randoms = st.randoms(use_true_random=True)  # seeded by hypothesis, and even in its choices


@pytest.mark.parametrize("name", TEXTS)
@fuzzed
@given(random=randoms)
def test_text_with_words_replaced(tmp_path, name, random):
    parts = re.split(r"([\w.+-]+)", TEXTS[name][0])
    for _ in range(random.randint(1, 2)):
        parts[random.randrange(1, len(parts), random.choice([1, 2, 2]))] = random.choice(WORDS)
    survives(lambda: read(tmp_path, name, "".join(parts)))


@fuzzed
@given(st.text("0123456789.,'\" mft²٣") | st.floats() | st.integers())
def test_a_height_is_a_length_or_unknown(value):
    assert math.isnan(metres := to_metres(value)) or 0 <= metres < 1e9


@fuzzed
@given(random=randoms)
def test_footprints_with_a_value_changed(tmp_path, random):
    changed = with_one_value_changed(footprints() | {"crs": {"name": "EPSG:3857"}}, random)
    survives(lambda: read(tmp_path, "a.geojson", json.dumps(changed)))


def take_all(path):
    for problem_set in open_split(path, "test"):
        problem_set.take(np.arange(len(problem_set)))


def write_image(file):
    exif = Image.Exif()
    exif[0x0112], exif[0x010F], exif[0x011A] = 6, "maker", 72.0
    Image.fromarray(harvest_city((9, 12)).transpose(1, 2, 0) * np.uint8(255)).save(file, exif=exif)


def write_geotiff(file):
    place = rasterio.Affine(2, 0, 5e5, 0, -2, 4.7e6)
    with rasterio.open(file, "w", "GTiff", 5, 4, 1, "EPSG:25830", place, "int16") as raster:
        raster.write(np.arange(20).reshape(1, 4, 5))


BINARIES = {
    "a.jpg": (write_image, load_map),
    "a.png": (write_image, read_harvest_map),
    "a.tif": (write_geotiff, load_world),
    "a.npy": (lambda file: np.save(file, np.ones((2, 2, 2), bool)), load_world),
    "test.npz": (
        lambda file: shutil.copy(STORED / "terrain_v1/test.npz", file),
        lambda f: take_all(f.parent),
    ),
}


@pytest.mark.parametrize("name", BINARIES)
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")  # from rasterio's log
@fuzzed
@given(random=randoms)
def test_bytes_changed(tmp_path, name, random):
    write, load = BINARIES[name]
    (file := tmp_path / name).unlink(missing_ok=True)
    write(file)
    content = bytearray(file.read_bytes())
    for reach in 100, len(content):
        content[random.randrange(reach)] = random.choice([0, 1, 45, 127, 255])
    file.write_bytes(content)
    survives(lambda: load(file))


@fuzzed
@given(random=randoms)
def test_a_store_with_an_attribute_or_an_array_changed(tmp_path, random):
    path = shutil.copy(STORED / "store_v1.h5", tmp_path)
    with h5py.File(path, "r+") as file:
        names = ["/"]
        file.visit(names.append)
        held = [(file[name].attrs, key) for name in names for key in file[name].attrs]
        container, key = random.choice(held + [(file, name) for name in names[1:]])
        del container[key]
        container[key] = random.choice([0, -1, 10**9, math.nan, math.inf, "a\nb", [], [0, 0], [[1, 2]]])
    survives(lambda: take_all(path))


@fuzzed
@given(random=randoms)
def test_a_planner_with_its_description_changed(tmp_path, random):
    description, tensors = weights.read(STORED / "planner_v1.safetensors")
    weights.write(file := tmp_path / "a.safetensors", with_one_value_changed(description, random), tensors)
    survives(lambda: Planner.load(file).plan(*PROBLEM))


@fuzzed
@given(random=randoms)
def test_an_onnx_planner_with_its_description_changed(tmp_path, random):
    model = onnx.load(STORED / "planner_v1.onnx")
    entry = model.metadata_props[-1]
    entry.value = json.dumps(with_one_value_changed(json.loads(entry.value), random))
    onnx.save(model, tmp_path / "a.onnx")
    survives(lambda: OnnxPlanner.load(tmp_path / "a.onnx").plan(*PROBLEM))


@pytest.mark.parametrize("name", ["flight", "firefighting", "harvest"])
@settings(fuzzed, max_examples=30)
@given(random=randoms)
def test_an_agent_with_its_description_changed(tmp_path, name, random):
    description, arrays = storage.read(STORED / f"agent_{name}_v1.safetensors", storage.AGENT)
    storage.write(file := tmp_path / "a", storage.AGENT, with_one_value_changed(description, random), arrays)

    def load():
        saved = storage.SavedAgent.load(file)
        saved.agent_for(saved.config.flying_env(shield=False))

    survives(load)
