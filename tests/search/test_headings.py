"""The search over (cell, heading), against SciPy's Dijkstra."""

import numpy as np
import pytest

from daastar import InputError
from daastar.search.headings import heading_search
from daastar.search.paths import path_lengths
from tests.search.dijkstra import random_mask
from tests.search.heading_graph import least_cost, move_costs, path_cost, turn_table


@pytest.mark.parametrize("seed", range(24))
def test_a_batch_has_the_least_energy_under_any_turn_costs(seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(3, 15, 2))
    free = np.array([random_mask(rng, shape) for _ in range(6)])
    free[:, 0, 0] = free[:, -1, 1] = True
    start, goal = np.array([rng.choice(np.argwhere(mask), 2, replace=False) for mask in free]).swapaxes(0, 1)
    spread = rng.choice([0.1, 2, 20])
    cost = np.exp(rng.uniform(-spread, spread, (6, 8, *shape) if seed % 2 else free.shape)).astype(np.float32)
    turn = rng.choice([0.1, 3, 1e4]) * rng.random(5)
    moves = {
        "diagonal": rng.choice([1, 2**0.5]),
        "neighbors": 8 if seed % 3 else 4,
        "corner_cutting": seed > 15,
    }
    paths, closed = heading_search(cost, start, goal, free, turn, **moves)
    for n, count in enumerate(path_lengths(paths)):
        graph, cells = (move_costs(free[n], cost[n], **moves), turn_table(turn)), paths[n, :count]
        least = least_cost(*graph, [start[n], goal[n]])
        assert (path_cost(*graph, cells) if count else np.inf) == pytest.approx(least, rel=1e-11)
        assert not (closed[n] & ~free[n]).any()
        if count:
            assert (cells[[0, -1]] == [start[n], goal[n]]).all() and closed[n][*cells.T].all()


def test_a_batch_may_start_on_its_goal_or_have_no_path():
    free, ends = np.array([[[True, False, True]]] * 2), np.array([[0, 0], [0, 2]])
    found = heading_search(np.ones((2, 1, 3), np.float32), ends, ends[[0, 0]], free, None)
    assert found.paths.tolist() == [[[0, 0]], [[-1, -1]]]


@pytest.mark.parametrize(("cost", "turn"), [(np.nan, 0), (-1, 0), (np.inf, 0), (1, -1), (1, np.nan)])
def test_a_batch_refuses_bad_costs(cost, turn):
    ends = np.zeros((1, 2), int)
    with pytest.raises(InputError, match="cost"):
        heading_search(np.full((1, 2, 2), cost), ends, ends, np.ones((1, 2, 2), bool), [turn] * 5)
