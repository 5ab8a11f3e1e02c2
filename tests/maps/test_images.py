import numpy as np
import pytest
from PIL import Image, ImageFilter

from daastar import InputError, load_map
from daastar.maps.images import read_image_map, read_rgb

FREE = np.kron(np.random.default_rng(0).random((5, 7)) > 0.4, np.ones((6, 6), bool))


def painted(floor, wall, dtype=np.uint8):
    where = FREE[..., None] if np.ndim(floor) else FREE
    return Image.fromarray(np.where(where, floor, wall).astype(dtype))


SAVED = {
    "grey.png": painted(255, 0),
    "rgb.png": painted(255, 0).convert("RGB"),
    "rgba.png": painted(255, 0).convert("RGBA"),
    "grey-alpha.png": painted(255, 0).convert("LA"),
    "palette.png": painted(255, 0).convert("RGB").quantize(2),
    "1-bit.png": painted(255, 0).convert("1"),
    "16-bit.png": painted(65535, 300, np.uint16),
    "16-bit-of-255.png": painted(255, 0, np.uint16),
    "16-bit.pgm": painted(65535, 0, np.uint16),
    "0-and-1.png": painted(1, 0),
    "float.tif": painted(1.0, 0.0, np.float32),
    "lossy.jpg": painted(255, 0),
    "cmyk.jpg": painted(255, 0).convert("CMYK"),
    "anti-aliased.png": painted(255, 0).filter(ImageFilter.SMOOTH),
    "grey-walls.png": painted(255, 170),
    "dim.png": painted(110, 20),
    "red-walls.bmp": painted([255, 255, 255], [220, 30, 30]),
    "clear-floor.png": painted([0, 0, 0, 0], [0, 0, 0, 255]),
    "clear-walls.png": painted([255, 255, 255, 255], [255, 255, 255, 0]),
    "palette.gif": painted(255, 0),
    "地図 é.PNG": painted(255, 0),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_map(tmp_path, name):
    SAVED[name].save(tmp_path / name)
    assert (load_map(tmp_path / name).grid == FREE).all()


def test_a_photo_is_read_the_way_up_that_it_is_shown(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    painted(255, 0).rotate(90, expand=True).save(tmp_path / "map.jpg", exif=exif)
    assert (read_image_map(tmp_path / "map.jpg") == FREE).all()


def test_a_photo_with_a_tag_of_the_wrong_type_is_read(tmp_path):
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "maker"
    as_a_number = exif.tobytes().replace(b"\x01\x0f\x00\x02", b"\x01\x1a\x00\x02")
    painted(255, 0).rotate(90, expand=True).save(tmp_path / "map.jpg", exif=as_a_number)
    assert (read_image_map(tmp_path / "map.jpg") == FREE).all()


def test_unknown_is_blocked_in_a_ros_image_without_its_yaml(tmp_path):
    Image.fromarray(np.array([[254, 205, 0]], np.uint8)).save(tmp_path / "map.pgm")
    assert read_image_map(tmp_path / "map.pgm").tolist() == [[True, False, False]]
    assert read_image_map(tmp_path / "map.pgm", threshold=100).tolist() == [[True, True, False]]


@pytest.mark.parametrize(("level", "free"), [(255, True), (0, False)])
def test_a_blank_image(tmp_path, level, free):
    Image.new("L", (3, 3), level).save(tmp_path / "map.png")
    assert (read_image_map(tmp_path / "map.png") == free).all()


def test_rgb_keeps_its_channel_order(tmp_path):
    Image.new("RGB", (2, 1), (10, 20, 30)).save(tmp_path / "map.png")
    assert read_rgb(tmp_path / "map.png").tolist() == [[[10, 20, 30]] * 2]


@pytest.mark.parametrize("name", ["map.png", "map.jpg", "map.pgm", "map.tif"])
@pytest.mark.parametrize("share", [0, 0.1, 0.7])
def test_a_truncated_image_is_refused(tmp_path, name, share):
    painted(255, 0).save(path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=f"{name} is not an image"):
        load_map(path)


def test_a_map_of_4096_pixels_a_side(tmp_path):
    Image.new("1", (4096, 4096), 1).save(tmp_path / "map.png")
    assert load_map(tmp_path / "map.png").grid.sum() == 4096**2
