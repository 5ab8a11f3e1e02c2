import itertools
import math

import numpy as np
import pytest
import torch
from scipy import sparse
from scipy.sparse.linalg import spsolve

from daastar import InputError, expected_visits, find_path, path_nll

MOVES = [(-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1)]
EIGHTHS = torch.tensor([[min((a - b) % 8, (b - a) % 8) for b in range(8)] for a in range(8)])


def doubles(values):
    return torch.tensor(np.array(values), dtype=torch.float64, requires_grad=True)


def dense_nll(cost, path, free, turn, diagonal, neighbors, corner_cutting):
    """One linear solve over every (cell, heading). `cost` is (8, H, W)."""
    height, width = free.shape
    goal, lengths = tuple(path[-1]), [1, diagonal] * 4
    leaving = torch.zeros(height * width, 8, height * width, 8, dtype=torch.float64)
    for (row, col), m in itertools.product(np.argwhere(free).tolist(), range(0, 8, 8 // neighbors)):
        to = row + MOVES[m][0], col + MOVES[m][1]
        inside = 0 <= to[0] < height and 0 <= to[1] < width and (row, col) != goal
        if inside and free[to] and (corner_cutting or (free[row, to[1]] and free[to[0], col])):
            leaving[row * width + col, m, to[0] * width + to[1], m] = 1
    entered = torch.exp(-torch.tensor(lengths, dtype=torch.float64) * cost.flatten(1).T)
    leaving = (leaving * entered).flatten(2)
    system = torch.einsum("hm,cms->chs", torch.exp(-turn)[EIGHTHS], leaving).flatten(0, 1)
    ends = torch.zeros(height * width, 8, dtype=torch.float64)
    ends[goal[0] * width + goal[1]] = 1
    values = torch.linalg.solve(torch.eye(len(system)) - system, ends.flatten())
    moves = [MOVES.index(tuple(step)) for step in np.diff(path, axis=0).tolist()]
    energy = sum(lengths[m] * cost[m, *cell] for m, cell in zip(moves, path[1:], strict=True))
    energy = energy + sum(turn[EIGHTHS[a, b]] for a, b in itertools.pairwise(moves))
    return energy + (leaving[path[0][0] * width + path[0][1]] @ values).sum().log()


def test_worked_values():
    cost = doubles(np.ones((1, 1, 3)))
    (loss := path_nll(cost, [[(0, 0), (0, 1), (0, 2)]], tolerance=1e-9)).backward()
    assert loss.item() == pytest.approx(-math.log(1 - math.exp(-2)), abs=1e-8)
    assert cost.grad.flatten().tolist() == pytest.approx([-0.156518, -0.156518, 0], abs=1e-6)
    for path, expected in (
        ([(0, 0), (1, 1), (2, 2)], (0.086607, 0.078033, -0.117191)),
        ([(0, 0), (0, 1), (1, 2), (2, 2)], (3.843967, -1.336181, 1.882809)),
    ):
        cost, turn = doubles(np.full((1, 3, 3), 3)), doubles(range(5))
        (loss := path_nll(cost, [path], turn=turn, tolerance=1e-9)).backward()
        assert [loss.item(), cost.grad[0, 1, 1], turn.grad[1]] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("seed", range(24))
def test_loss_and_gradients_match_a_dense_solve(seed):
    rng = np.random.default_rng(seed)
    shape, by_move = tuple(rng.integers(3, 7, 2)), seed % 2
    rules = {"neighbors": 4 if seed % 3 == 0 else 8, "corner_cutting": seed % 5 == 0}
    while True:
        free = rng.random(shape) > 0.2
        ends = rng.permutation(np.argwhere(free))[:2]
        if len(path := find_path(free * rng.uniform(1, 9, shape), *ends, **rules).cells) > 2:
            break
    # Cheap, with turns that keep Z finite; at the edge of that bound; and with turns that are all but
    # forbidden
    low, turns = [(0.05, rng.uniform(2.1, 4, 5)), (1.7, np.zeros(5)), (1, rng.uniform(0, 60, 5))][seed // 8]
    cost, turn = doubles(rng.uniform(low, low + 3, (8, *shape) if by_move else shape)), doubles(turns)
    diagonal = rng.choice([1, 2**0.5])
    ours = path_nll(cost[None], [path], free[None], turn, diagonal, **rules, tolerance=1e-9)[0]
    exact = dense_nll(cost.expand(8, *shape), path, free, turn, diagonal, **rules)
    assert ours.dtype == torch.float64
    assert ours.item() == pytest.approx(exact.item(), abs=1e-7)
    for own, wanted in zip(*(torch.autograd.grad(x, [cost, turn]) for x in (ours, exact)), strict=True):
        assert (own - wanted).abs().max() < 1e-6


@pytest.mark.parametrize("tolerance", [0.1, 1e-3])
@pytest.mark.parametrize("low", [0.02, 2.2])
def test_z_is_within_the_tolerance(tolerance, low):
    cost = torch.tensor(np.random.default_rng(0).uniform(low, 2.4 * low, (4, 40, 40)))
    paths, turn = [[(20 - n, 20) for n in range(12)]] * 4, torch.tensor([0, 0.6, 3.3, 4.1, 6.5]) + 0.8
    rough, exact = (path_nll(cost, paths, turn=turn, tolerance=t) for t in (tolerance, 1e-12))
    assert (rough - exact).abs().max() < tolerance


@pytest.mark.parametrize("cost", [0.75, 3.0, 100.0])
def test_a_corridor_of_2000_cells_matches_its_closed_form(cost):
    """Walks on a half line: the values follow a recurrence, which logarithms solve."""
    costs, count = doubles(np.full((1, 1, 2000), cost)), 2000
    (loss := path_nll(costs, [[(0, col) for col in range(count)]], tolerance=1e-9)).backward()
    same = doubles(cost)
    weight, advance, exact = torch.exp(-same), 0, 0
    for _ in range(count - 1):  # `advance` sums the walks that first get one cell further.
        exact, advance = exact - torch.log1p(-weight * advance), weight / (1 - weight * advance)
    assert loss.item() == pytest.approx(exact.item(), abs=1e-6)
    assert costs.grad.sum().item() == pytest.approx(torch.autograd.grad(exact, same)[0].item(), abs=1e-4)


@pytest.mark.parametrize("turn", [[0, 0.6, 3.3, 4.1, 6.5], [0, 80, 160, 240, 290]])
def test_a_winding_route_of_2000_cells_keeps_its_flow(turn):
    free = np.ones((83, 100), bool)
    free[3::8, :-3] = free[7::8, 3:] = False
    path = find_path(free, (0, 0), (82, 99)).cells
    cost, turn = doubles(np.random.default_rng(0).uniform(1, 3, (1, *free.shape))), doubles(turn)
    assert len(path) > 2000

    def loss(cost, turn):
        return path_nll(cost, [path], free[None], turn, tolerance=1e-10)

    gradients = torch.autograd.grad(loss(cost, turn), [cost, turn])
    steps = [1e-5 * torch.randn(x.shape, generator=torch.Generator().manual_seed(0)) for x in gradients]
    up, down = (loss(cost + sign * steps[0], turn + sign * steps[1]) for sign in (1, -1))
    slope = sum((gradient * step).sum() for gradient, step in zip(gradients, steps, strict=True))
    assert ((up - down) / 2).item() == pytest.approx(slope.item(), rel=1e-4)
    visits = expected_visits(cost, [path[0]], [path[-1]], free[None], turn, tolerance=1e-6)[0].detach()
    assert visits[82, 99] == pytest.approx(1) and visits[3::4].sum(dim=1).min() > 1 - 1e-5


def test_visits_match_a_sparse_solve_and_leave_far_cells_out():
    cost = np.random.default_rng(1).uniform(2.5, 5, (40, 50))
    index, (start, goal) = np.arange(cost.size).reshape(cost.shape), (5 * 50 + 5, 15 * 50 + 9)
    step = sparse.lil_array((cost.size, cost.size))
    for cell, move in itertools.product(np.ndindex(cost.shape), MOVES):
        if index[cell] != goal and 0 <= cell[0] + move[0] < 40 and 0 <= cell[1] + move[1] < 50:
            to = cell[0] + move[0], cell[1] + move[1]
            step[index[cell], index[to]] = math.exp(-math.hypot(*move) * cost[to])
    system, unit = (sparse.eye_array(cost.size) - step).tocsc(), np.eye(cost.size)
    to_goal, from_start = spsolve(system, unit[goal]), spsolve(system.T.tocsc(), unit[start])
    exact = (from_start - unit[start]) * to_goal / to_goal[start]
    visits = expected_visits(torch.tensor(cost)[None], [(5, 5)], [(15, 9)], tolerance=1e-7)[0]
    assert np.abs(visits.numpy().ravel() - exact).max() < 1e-6
    assert visits[-1, -1] == 0


@pytest.mark.parametrize("cost", [0.0, 0.5, 1.6])
def test_divergence_is_an_error(cost):
    with pytest.raises(InputError, match="diverges"):
        path_nll(torch.full((1, 30, 30), cost), [[(0, 0), (1, 1), (2, 2)]])


def test_a_far_pocket_diverges_unless_it_lies_behind_the_goal():
    cost = torch.full((1, 9, 40), 8.0)
    cost[0, :, 30:] = 0.5
    path = [[(4, col) for col in range(6)]]
    with pytest.raises(InputError, match="diverges"):
        path_nll(cost, path)
    cost[0, :4, 5] = cost[0, 5:, 5] = math.inf
    assert 0 < path_nll(cost, path) < 1


def test_problems_are_independent_and_take_any_form():
    cost = torch.rand(3, 6, 7, generator=torch.Generator().manual_seed(0)) + 2.5
    paths = [[(0, 0), (1, 1), (1, 2)], [(3, 3)], [(5, 6), (4, 6), (4, 5), (4, 6)]]
    whole = path_nll(cost, paths)
    assert whole.tolist() == [path_nll(cost[n : n + 1], paths[n : n + 1]).item() for n in range(3)]
    assert whole[1] == 0 and whole[2] == path_nll(cost[2:], [paths[2][:2]])
    stacked = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, paths)), True, -1)
    for given in (stacked, stacked.numpy(), list(map(torch.tensor, paths))):
        assert torch.equal(path_nll(cost.mT.contiguous().mT, given), whole)
    assert torch.allclose(path_nll(cost[:, None].expand(3, 8, 6, 7), paths), whole)
    assert path_nll(cost[:0], []).shape == (0,)
    cut = torch.ones(3, 6, 7, dtype=torch.bool)
    cut[0, :, 3] = False
    visits = expected_visits(cost, [(0, 0)] * 3, [(5, 6)] * 3, cut)
    assert visits[0].sum() == 0 and visits[1:, 5, 6].tolist() == pytest.approx([1, 1])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"paths": [[(0, 0), (0, 2)]]}, r"from \(0, 0\) to \(0, 2\)"),
        ({"paths": [[(0, 0), (0, 0), (0, 1)]]}, "no move"),
        ({"paths": [[(0, 0), (0, 9)]]}, "outside the 3 x 3 map"),
        ({"paths": [[(0, 0.5)]]}, "whole numbers"),
        ({"paths": [[(0, 0)]] * 2}, "must be 1 arrays"),
        ({"neighbors": 4}, "no move"),
        ({"passable": [[[1, 0, 1]] * 3]}, "no move"),
        ({"cost": torch.full((1, 3, 3), math.nan)}, r"cell \(0, 0\) is nan"),
        ({"cost": -torch.ones(1, 3, 3)}, "0 or more"),
        ({"cost": torch.ones(3, 3)}, r"must be \(B, H, W\)"),
        ({"turn": [0, 1, 2]}, "5 finite costs"),
        ({"tolerance": 0}, "tolerance"),
    ],
)
def test_bad_input_names_its_cause(change, cause):
    with pytest.raises(InputError, match=cause):
        path_nll(**{"cost": torch.full((1, 3, 3), 3.0), "paths": [[(0, 0), (1, 1)]]} | change)


def test_under_autocast_and_the_compiler():
    layer, planes = torch.nn.Conv2d(2, 8, 1), torch.rand(2, 2, 5, 5)
    turn, paths = torch.arange(5.0, requires_grad=True), torch.tensor([[(0, 0), (1, 1), (2, 1)]] * 2)

    def loss(planes):
        cost = layer(planes).exp() + 2
        return path_nll(cost, paths, turn=turn).sum() + expected_visits(cost, paths[:, 0], paths[:, 2]).sum()

    wanted = torch.autograd.grad(loss(planes), [layer.weight, turn])
    compiled = torch.compile(loss, backend="aot_eager", fullgraph=True)
    assert all(map(torch.allclose, torch.autograd.grad(compiled(planes), [layer.weight, turn]), wanted))
    with torch.autocast("cpu", torch.bfloat16):
        halved = loss(planes)
    assert halved.dtype == torch.float32
    assert torch.allclose(torch.autograd.grad(halved, turn)[0], wanted[1], atol=0.02)


def test_a_second_derivative_is_refused():
    cost = doubles(np.full((1, 3, 3), 3))
    (gradient,) = torch.autograd.grad(path_nll(cost, [[(0, 0), (1, 1)]]), cost, create_graph=True)
    with pytest.raises(NotImplementedError):
        (gradient.square().sum() + cost.sum()).backward()


@pytest.mark.parametrize("shape", [(2, 4, 5), (2, 8, 4, 5)])
def test_the_visits_gradient(shape):
    rng = np.random.default_rng(0)
    cost, turn = doubles(rng.uniform(0.5, 3, shape)), doubles([1, 1.5, 3, 4, 5])

    def visits(cost, turn):
        return expected_visits(cost, [(0, 0), (3, 1)], [(3, 4), (0, 2)], turn=turn, tolerance=1e-13)

    assert torch.autograd.gradcheck(visits, (cost, turn), eps=1e-5, atol=1e-6, rtol=1e-4, fast_mode=True)
