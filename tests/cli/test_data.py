import cv2
import numpy as np
import pytest

from daastar.cli import main
from daastar.data import SPLITS, open_split
from daastar.data.build.mazes import draw_maze
from tests import layouts
from tests.data.checks import (
    assert_no_image_is_shared,
    assert_same,
    assert_well_formed,
    cells_of,
    everything,
    whole_split,
)

ALL_TO_TRAINING = "--val 0 --test 0"
TABLE = "image,path,x,y\nyard.png,a,1.5,2\nyard.png,a,5,2\nyard.png,a,7,4\nyard.png,b,0,9\nyard.png,b,0,7\n"


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cv2.imwrite("yard.png", np.full((10, 15, 3), (200, 210, 220), np.uint8))
    (tmp_path / "paths.csv").write_text(TABLE)


def data(line):
    return main(["data", *line.split()])


def test_build_then_info_with_a_contact_sheet(capsys):
    assert data("build mazes --out set.h5 --size 16 --train 1200 --val 2 --test 0") == 0
    capsys.readouterr()
    assert data("info set.h5 --sheet sheet.png") == 0
    assert "generated-mazes 16x16 mask 16x16 8, corners cut 1,200 12 0" in " ".join(
        capsys.readouterr().out.split()
    )
    colours = {tuple(pixel) for pixel in cv2.imread("sheet.png").reshape(-1, 3)[::7].tolist()}
    assert {(0, 0, 0), (255, 255, 255), (50, 50, 230)} <= colours
    assert data("info set.h5 --sheet sheet.png") == 2


@pytest.mark.parametrize(
    ("recipe", "sizes"),
    [
        ("tmpd --source . --out set.h5", [3, 6, 30]),
        ("aug-tmpd --source . --out set.h5", [3, 1, 2]),
        ("terrain --size warcraft --out set", [12, 4, 8]),
    ],
)
def test_the_counts_reach_each_recipe(recipe, sizes, tmp_path):
    layouts.write_mpd(tmp_path)
    assert data(f"build {recipe} --train 3 --val 1 --test 2") == 0
    assert [len(whole_split(recipe.split()[-1], split)) for split in SPLITS] == sizes


def test_info_lists_the_scenes(tmp_path, capsys):
    layouts.write_sdd_raw(tmp_path)
    assert (
        data("build sdd --source sdd-raw --out sdd.h5")
        == data("info sdd.h5 --holdout quad --sheet s.jpg")
        == 0
    )
    assert capsys.readouterr().out.count("scenes: bookstore, gates, quad") == 2


@pytest.mark.parametrize("moves", ["", "--neighbors 4", "--corner-cutting"])
def test_own_maps_of_any_sizes_and_their_copies_stay_in_one_split(moves, tmp_path):
    (tmp_path / "plans/more").mkdir(parents=True)
    rng = np.random.default_rng(0)
    for number in range(6):
        pixels = draw_maze(40, rng)[: 20 + number % 2 * 13, :37] * np.uint8(255)
        cv2.imwrite(f"plans/{number}.png", pixels)
        cv2.imwrite(f"plans/more/{number} turned.BMP", np.rot90(pixels))
    (tmp_path / "plans/thin.map").write_text("type octile\nheight 1\nwidth 9\nmap\n.......@.\n")
    assert data(f"build maps --source plans --out set.h5 --val 0.3 --test 0.3 --goals 2 {moves}") == 0
    sets = [one for split in SPLITS for one in open_split("set.h5", split)]
    assert {one.layout.grid_shape for one in sets} == {(20, 37), (33, 37), (37, 20), (37, 33), (1, 9)}
    assert sum(len(one.goal) for one in sets) == 2 * 13
    for one in sets:
        assert one.layout.moves == {
            "neighbors": 4 if "4" in moves else 8,
            "corner_cutting": "corner" in moves,
        }
        assert_well_formed(everything(one))
    assert_no_image_is_shared("set.h5")


def test_demonstrations_become_paths_of_cells():
    assert data(f"build paths --source paths.csv --out fine.h5 {ALL_TO_TRAINING}") == 0
    problems = whole_split("fine.h5", "train")
    assert [path.tolist() for path in cells_of(problems)] == [
        [[2, 1], [2, 2], [2, 3], [2, 4], [2, 5], [3, 6], [4, 7]],
        [[9, 0], [8, 0], [7, 0]],
    ]
    assert problems.passable is None and problems.image[0, :, 0, 0].tolist() == [220, 210, 200]
    assert (
        data(f"build paths --source paths.csv --out coarse.h5 --cell 4 --neighbors 4 {ALL_TO_TRAINING}") == 0
    )
    problems = whole_split("coarse.h5", "train")
    assert (problems.layout.image_shape, problems.layout.grid_shape) == ((3, 12, 16), (3, 4))
    assert cells_of(problems)[0].tolist() == [[0, 0], [0, 1], [1, 1]]


@pytest.mark.parametrize(
    "table",
    [
        "\ufeff" + TABLE.replace("\n", " \r\n\r\n"),
        "My paths\n,,,\n" + TABLE.replace(",", "; "),
        "sep=;\n" + TABLE.replace(",", ";").replace("1.5", "1,5"),
        TABLE.replace("x,y", "Col,Row").replace(",", "\t"),
        "frame,y,x,path,image\n10,4,7,a,yard.png\n1,9,0,b,yard.png\n9,2,5,a,yard.png\n"
        '2,7,0,b,yard.png\n0,2,1.5,a,"yard.png"',
    ],
)
def test_a_table_as_people_save_it(table, tmp_path):
    (tmp_path / "saved.csv").write_bytes(table.encode())
    for name in ("paths", "saved"):
        assert data(f"build paths --source {name}.csv --out {name}.h5 {ALL_TO_TRAINING}") == 0
    assert_same(whole_split("saved.h5", "train"), whole_split("paths.h5", "train"))


def test_demonstrations_are_split_by_image(tmp_path):
    (tmp_path / "photos").mkdir()
    for number in range(8):
        cv2.imwrite(f"photos/{number}.png", np.full((10, 15, 3), number // 2, np.uint8))
    rows = [line.replace("yard", str(number)) for number in range(8) for line in TABLE.splitlines()[1:]]
    (tmp_path / "paths.csv").write_text("\n".join(["image,path,x,y", *rows]))
    assert data("build paths --source paths.csv --images photos --out set.h5") == 0
    assert [len(whole_split("set.h5", split)) for split in SPLITS] == [8, 4, 4]
    assert_no_image_is_shared("set.h5")


def test_demonstrations_on_a_map_with_walls(capsys):
    command, pixels = (
        f"build paths --source paths.csv --walls --out set.h5 {ALL_TO_TRAINING}",
        np.full((10, 15), 255, np.uint8),
    )
    for wall, cause in (
        ((2, 3), "crosses a wall at row 2, col 3"),
        ((2, 6), "cuts a corner at row 2, col 5"),
    ):
        pixels[:], pixels[wall] = 255, 0
        cv2.imwrite("yard.png", pixels)
        assert data(command) == 2 and cause in capsys.readouterr().err
    assert data(f"{command} --corner-cutting") == 0
    assert (whole_split("set.h5", "train").passable == (pixels > 0)).all()


def test_paths_on_a_single_image_are_split_by_path(tmp_path):
    ends = [((0, y), (14, y))[:: 1 if copy else -1] for y in range(10) for copy in (0, 1)]  # There and back.
    rows = [f"yard.png,{n},{x},{y}" for n, pair in enumerate(ends) for x, y in pair]
    (tmp_path / "paths.csv").write_text("\n".join(["image,path,x,y", *rows]))
    assert data("build paths --source paths.csv --out set.h5") == 0
    rows = [set(whole_split("set.h5", split).start[:, 0]) for split in SPLITS]
    assert list(map(len, rows)) == [8, 1, 1] and len(set.union(*rows)) == 10


@pytest.mark.parametrize(
    "recipe", ["maps --source .", "paths --source paths.csv", "paths --source paths.csv --walls"]
)
def test_a_map_too_large_to_train_on_is_refused(recipe, capsys):
    cv2.imwrite("yard.png", np.full((2100, 2100), 255, np.uint8))
    assert data(f"build {recipe} --out set.h5 {ALL_TO_TRAINING}") == 2
    assert "yard.png has 2,100 x 2,100 cells, over training's limit" in capsys.readouterr().err


@pytest.mark.parametrize("wall", [(160, 160, 160), (0, 255, 0)])
def test_maps_are_read_as_plan_reads_them(wall):
    pixels = np.full((10, 15, 3), 255, np.uint8)
    pixels[0], pixels[1:, 7] = 0, wall
    cv2.imwrite("yard.png", pixels)
    assert data(f"build maps --source . --out set.h5 {ALL_TO_TRAINING}") == 0
    assert (whole_split("set.h5", "train").passable == (pixels == 255).all(axis=2)).all()


@pytest.mark.parametrize(
    ("line", "table", "cause"),
    [
        ("build mazes --out set.npz", "", "must end in .h5"),
        ("build mazes --out set.h5 --size 3", "", "from 12 to 1024"),
        ("build mazes --out set.h5 --train -1", "", "0 or more"),
        ("build mazes --out set.h5 --train 0 --val 0 --test 0", "", "nothing to build"),
        ("build terrain --size pokemon --out set --train 99999999", "", "at most"),
        ("build tmpd --source absent --out set.h5", "", "absent does not exist"),
        ("build tmpd --source . --out set.h5", "", "no MPD files"),
        ("build csm --source . --out set.h5", "", "street maps"),
        ("build sdd --source . --out set.h5", "", "annotations.txt"),
        ("build maps --source . --out set.h5", "", "1 distinct maps cannot fill"),
        ("build maps --source . --out set.h5 --val 20", "", "from 0 to 1"),
        ("build maps --source paths.csv --out set.h5", "", "not a folder with map images"),
        ("paths", TABLE + "Total,,13.5,24", "line 7 is a row of totals"),
        ("paths", TABLE + "yard.png,TOTAL,13.5,4", "line 7 is a row of totals"),
        ("paths", TABLE + "Summe,2,13.5,24", "line 7 names the image Summe"),
        ("paths", TABLE + "yard.png,Summe,13.5,4", "line 7: path Summe"),
        ("paths", TABLE.replace("1.5", '"1,5"'), "line 2: x is '1,5'"),
        ("paths", TABLE.replace("1.5", "1,5"), "line 2 has more values"),
        ("paths", TABLE.replace(",", ";").replace("1.5", "1,500"), "line 2: x is '1,500'"),
        ("paths", TABLE.replace(",", ";").replace("7;4", "7,5;4"), "such as 1234,5"),
        (
            "paths",
            'image,path,x,y,note\nyard.png,a,1,2\nyard.png,a,5,2,"5\nyard.png,a,7,4',
            "line 3 opens a quote",
        ),
        ("paths", TABLE.replace("7,4", "7,"), "line 4 has no value for y"),
        ("paths", TABLE.replace("7,4", "7,14"), "off the image, which is 15 wide and 10 high"),
        ("paths", TABLE.replace("7,4", "1,2"), "round trip"),
        ("paths", TABLE.replace("yard", "park"), "park.png, which is not in"),
        ("paths", TABLE.replace("x,y", "east,north"), "needs a header"),
        ("info absent.h5", "", "absent.h5 does not exist"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(line, table, cause, tmp_path, capsys):
    (tmp_path / "paths.csv").write_text(table)
    assert (
        data(f"build paths --source paths.csv --out set.h5 {ALL_TO_TRAINING}" if line == "paths" else line)
        == 2
    )
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message
    assert sorted(file.name for file in tmp_path.iterdir()) == ["paths.csv", "yard.png"]
