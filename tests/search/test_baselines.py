import numpy as np
import pytest

from daastar import InputError
from daastar.search.baselines import BASELINES, focal_search, optimal_costs, search_baseline
from daastar.search.fields import cost_to_go_batch
from daastar.search.paths import PAD, path_lengths, path_masks
from tests.search.dijkstra import costs_to_go, random_cell, random_mask, walk

RULES = [{"neighbors": count, "corner_cutting": cut} for count in (4, 8) for cut in (False, True)]
STRETCH = {"astar": 1, "dijkstra": 1, "weighted-astar": 2, "theta-star": 1.5}


def random_problems(count=12, shape=(11, 17)):
    rng = np.random.default_rng(0)
    maps = np.stack([random_mask(rng, shape, walls=0.5) for _ in range(count)])
    return maps, *(np.array([random_cell(rng, free) for free in maps]) for _ in range(2))


def check(searched, maps, starts, goals, rule, stretch):
    for path, closed, free, start, goal in zip(*searched, maps, starts, goals, strict=True):
        best, path = costs_to_go(free, start, **rule), path[path[:, 0] != PAD]
        if best[tuple(goal)] == np.inf:
            assert len(path) == 0
            assert (closed == (best < np.inf)).all()
        else:
            assert walk(free, path, start, goal, **rule) <= stretch * best[tuple(goal)] + 1e-9
            assert closed[tuple(start)] and closed[tuple(goal)] and free[closed].all()


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("name", BASELINES)
def test_baselines_obey_the_moves_and_their_bounds(name, rule):
    problems = random_problems()
    check(search_baseline(name, *problems, **rule), *problems, rule, STRETCH[name])


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("bound", [1, 1.3, 100])
def test_focal_search_obeys_the_moves(rule, bound):
    problems = random_problems()
    probability = np.random.default_rng(1).random(problems[0].shape, np.float32)
    check(focal_search(probability, *problems, **rule, bound=bound), *problems, rule, bound)


def test_focal_search_follows_a_sure_prediction():
    maps, starts, goals = np.ones((1, 5, 5), bool), np.array([[0, 0]]), np.array([[0, 4]])
    detour = np.ones((1, 5, 5), np.float32)
    detour[0, :4, 1:4] = 0
    searched = focal_search(detour, maps, starts, goals, neighbors=4, corner_cutting=False)
    assert (searched.closed == detour).all()
    assert (path_masks(searched.paths, (5, 5)) == detour).all()


@pytest.mark.parametrize("rule", RULES)
def test_fields_and_optimal_costs_with_unit_steps(rule):
    maps, starts, goals = random_problems(4)
    costs = np.where(maps, np.random.default_rng(2).uniform(0.8, 9.2, maps.shape), np.inf).astype(np.float32)
    fields = [
        costs_to_go(cost, goal, **rule, unit_steps=True) for cost, goal in zip(costs, goals, strict=True)
    ]
    np.testing.assert_allclose(cost_to_go_batch(costs, goals, **rule, unit_steps=True), fields)
    with_ends = [
        field[*start] + cost[*start] for field, cost, start in zip(fields, costs, starts, strict=True)
    ]
    np.testing.assert_allclose(optimal_costs(costs, starts, goals, **rule), with_ends)


@pytest.mark.parametrize(("row", "total"), [([255, 255, 255], 765), ([1, 0, 1], 2), ([0, 0, 0], 0)])
def test_true_costs_are_never_read_as_a_mask(row, total):
    ends = np.array([[0, 0]]), np.array([[0, 2]])
    assert optimal_costs(np.array([[row]]), *ends, **RULES[0]) == pytest.approx([total])


def test_bad_batches_are_named():
    maps, starts, goals = random_problems()
    with pytest.raises(InputError, match="choose from astar"):
        search_baseline("a*", maps, starts, goals, **RULES[0])
    goals[3] = 11, 0
    with pytest.raises(InputError, match=r"problem 3: goal \(11, 0\) is outside the 11 x 17 map"):
        search_baseline("astar", maps, starts, goals, **RULES[0])


@pytest.mark.parametrize(("name", "spr", "psim"), [("astar", 98.7, 35.2), ("theta-star", 98.7, 38.0)])
def test_the_papers_rows_on_mpd(shared, name, spr, psim):
    from daastar.data import open_split

    shortest, similarity = [], []
    for family in open_split(shared / "data/mpd", "test"):
        problems = family.take(np.arange(len(family)))
        paths, _ = search_baseline(name, problems.passable, problems.start, problems.goal, **RULES[-1])
        differing = (path_masks(paths, (32, 32)) ^ path_masks(problems.reference, (32, 32))).sum(axis=(1, 2))
        shortest.append(path_lengths(paths) <= path_lengths(problems.reference))
        similarity.append(1 - np.minimum(differing / (2 * path_lengths(problems.reference)), 1))
    assert 100 * np.mean(shortest) == pytest.approx(spr, abs=1)
    assert 100 * np.mean(similarity) == pytest.approx(psim, abs=1)
