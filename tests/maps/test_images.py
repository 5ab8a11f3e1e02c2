import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter

from daastar import InputError, find_path, geo, load_map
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
    "16-bit.tif": painted(65535, 0, np.uint16),
    "yellow-walls.png": painted([255, 255, 255], [255, 255, 0]),
    "cream-floor.png": painted([255, 250, 205], [0, 0, 128]),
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


def framed(side=100):
    pixels = np.full((side, side, 3), 255, np.uint8)
    pixels[[0, -1]] = pixels[:, [0, -1]] = 0
    return pixels


def is_crossed(path):
    grid = load_map(path).grid
    return find_path(grid, (len(grid) // 2, 4), (len(grid) // 2, len(grid) - 5)).found


@pytest.mark.parametrize("color", [160, 200, (0, 255, 0), (255, 165, 0), (255, 255, 0)])
@pytest.mark.parametrize(("name", "width"), [("a.png", 1), ("a.png", 4), ("a.jpg", 4)])
def test_what_differs_from_the_floor_is_a_wall(tmp_path, color, name, width):
    pixels = framed()
    pixels[1:-1, 50 : 50 + width] = color
    Image.fromarray(pixels).save(tmp_path / name)
    assert not is_crossed(tmp_path / name)


@pytest.mark.parametrize("how", ["BOX", "BILINEAR", "LANCZOS"])
@pytest.mark.parametrize("ends", [(100, 100), (101, 101), (70, 130), (30, 171), (95, 104)])
def test_a_thin_wall_survives_scaling(tmp_path, how, ends):
    image = Image.fromarray(framed(200))
    ImageDraw.Draw(image).line([(ends[0], 0), (ends[1], 199)], "black")
    image.resize((100, 100), Image.Resampling[how]).save(tmp_path / "half.png")
    assert not is_crossed(tmp_path / "half.png")


@pytest.mark.parametrize("paper", [(238, 232, 215), (215, 215, 215)])
def test_a_door_on_noisy_paper_is_open(tmp_path, paper):
    floor = framed()[..., 0] > 0
    floor[:48, 50:53] = floor[51:, 50:53] = False
    noise = np.random.default_rng(0).normal(0, 4, (100, 100, 1))
    Image.fromarray((np.where(floor[..., None], paper, 25) + noise).astype(np.uint8)).save(tmp_path / "a.jpg")
    grid = load_map(tmp_path / "a.jpg").grid
    assert is_crossed(tmp_path / "a.jpg") and grid[floor].mean() > 0.995 and not grid[~floor].any()


@pytest.mark.parametrize(("name", "unknown"), [("a.pgm", 204), ("a.png", 205), ("a.jpg", 205)])
def test_unknown_is_blocked_however_the_ros_image_was_saved(tmp_path, shared, name, unknown):
    levels = np.array(Image.open(shared / "data/ros/map.pgm"))
    Image.fromarray(np.where(levels == 205, unknown, levels).astype(np.uint8)).save(tmp_path / name)
    grid = load_map(tmp_path / name).grid
    assert grid[levels != 254].mean() < 2e-4  # JPEG leaves a few specks beside the walls.
    assert not grid[levels == 0].any() and grid[levels == 254].mean() > 0.99


@pytest.mark.parametrize(("name", "free"), [("map", 7939), ("warehouse", 1422292), ("Monza_map", 3968721)])
def test_the_published_ros_maps_read_alike_without_their_yaml(shared, name, free):
    source = load_map(shared / f"data/ros/{name}.yaml")
    bare = load_map(source.image_path).grid
    assert source.grid.sum() == free and (bare != source.grid).mean() < 1e-3


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
def test_the_mpd_maps_read_back(tmp_path, shared, name):
    for file in sorted(shared.glob("data/mpd/*.npz")):
        for free in np.load(file)["arr_8"][:20] > 0:
            Image.fromarray(free).convert("L").save(tmp_path / name)
            assert (load_map(tmp_path / name).grid == free).all()


PLACE = geo.GeoGrid("EPSG:25830", 500_000, 4_790_000, 2.5, 2.5, *FREE.shape)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int8", "int16", "int32", "uint16"])
def test_heights_or_costs_are_no_picture(tmp_path, dtype):
    geo.write_geotiff(tmp_path / "a.tif", (9 * FREE).astype(dtype), PLACE)
    for read in (load_map, read_image_map, read_rgb):
        with pytest.raises(InputError, match=r"a\.tif holds heights or costs"):
            read(tmp_path / "a.tif")


@pytest.mark.parametrize("unknown", [204, 205])
def test_unknown_is_blocked_under_nav2s_threshold(tmp_path, unknown):
    Image.fromarray(np.array([[254, unknown, 0]], np.uint8)).save(tmp_path / "a.pgm")
    (tmp_path / "a.yaml").write_text("image: a.pgm\nresolution: 1\norigin: [0, 0, 0]\nfree_thresh: 0.25\n")
    assert load_map(tmp_path / "a.yaml").grid.tolist() == [[True, False, False]]


def test_a_float_tiff_or_an_esri_grid_is_no_picture_but_a_georeferenced_mask_is(tmp_path):
    painted(1.0, 0.0, np.float32).save(tmp_path / "a.tif")
    (tmp_path / "a.asc").write_text("ncols 2\nnrows 1\nxllcorner 0\nyllcorner 0\ncellsize 1\n1 2\n")
    for name in ("a.tif", "a.asc"):
        with pytest.raises(InputError, match="--costs"):
            load_map(tmp_path / name)
    assert load_map(tmp_path / "a.asc", costs=True).grid.tolist() == [[1, 2]]
    geo.write_geotiff(tmp_path / "mask.tif", FREE.astype(np.uint8), PLACE)
    assert (load_map(tmp_path / "mask.tif").grid == FREE).all()


def test_a_raster_of_costs(tmp_path):
    cost = np.where(FREE, np.random.default_rng(0).uniform(1, 9, FREE.shape), np.nan).astype(np.float32)
    geo.write_geotiff(tmp_path / "a.tif", cost, PLACE)
    assert (load_map(tmp_path / "a.tif", costs=True).grid == np.where(FREE, cost, np.inf)).all()
    cost[3, 4] = 0
    geo.write_geotiff(tmp_path / "a.tif", cost, PLACE)
    with pytest.raises(InputError, match=r"a\.tif: the cost of cell \(3, 4\) is 0"):
        load_map(tmp_path / "a.tif", costs=True)
