"""The store of version 2, and a site's planner. Like the other files here, they are never rebuilt."""

import numpy as np
import pytest

from daastar.data import open_split
from daastar.sites import Site, SitePlanner
from daastar.sites.ground import Ground
from tests.data.checks import cells_of, everything
from tests.inputs.samples import STORED


def test_a_store_of_arrays():
    (mine,) = open_split(STORED / "store_v2.h5", "test")
    layout, problems = mine.layout, everything(mine)
    assert (layout.image_shape, layout.dtype, layout.diagonal, layout.binary) == (
        (2, 4, 6),
        "int16",
        1,
        False,
    )
    assert problems.image[:, 1, 0, 0].tolist() == [24, 24, 120]
    assert problems.passable[0].tolist() == [[True, True, False], [True, True, True]]
    assert problems.true_cost[2, 0].tolist() == [1.5, 1.5, 0.5]
    assert cells_of(problems)[0].tolist() == [[0, 0], [1, 1], [1, 2]]


def test_a_store_of_a_site():
    (trips,) = open_split(STORED / "store_v2.h5", "train")
    ground, image = Ground.described(trips.site, "the store"), everything(trips).image[0]
    assert list(map(str, ground.layers)) == ["height.tif (1 band)", "array (2 classes)"]
    assert ground.frame.to_points([0, 0], "m").tolist() == [500_005, 4_789_995]
    assert np.argwhere(~ground.passable).tolist() == [[3, 5]]
    assert image[:, 5, 13].tolist() == [6.5, 0, 1] and np.isnan(image[0, -1, -1])
    assert sorted(ground.frame.to_points(trip, "px").tolist() for trip in trips.trips()) == [
        [[0.5, 0.5], [2.25, 1.5], [5.5, 0.75]],
        [[0.5, 3.5], [0.5, 0.5]],
    ]


def test_a_sites_planner():
    (trips,) = open_split(STORED / "store_v2.h5", "train")
    site = Site(Ground.described(trips.site, "the store"), {"train": trips})
    for elsewhere, total, eastward in ((False, 364.6983, 11.42179), (True, 316.50272, 8.980125)):
        planner = SitePlanner(STORED / "planner_site_v2.safetensors", site, elsewhere=elsewhere)
        assert planner.field.cost[site.ground.passable].sum() == pytest.approx(total, rel=2e-5)
        assert planner.field.by_move[2, 1, 2] == pytest.approx(eastward, rel=2e-5)
    assert planner.field.routes.turn == pytest.approx(
        [4.739188, 0.714494, 5.161853, 8.168292, 7.96948], abs=1e-4
    )
