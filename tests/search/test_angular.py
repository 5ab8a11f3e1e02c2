import math
import multiprocessing
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import daastar
from daastar import AngularAStar, InputError, angular_astar
from daastar.search.operators import search_operator
from tests.search.oracle import dense_astar


def differentiate(search, cost, weights, upstream):
    cost = cost.clone().requires_grad_()
    weights = torch.tensor(weights, dtype=torch.float64, requires_grad=True)
    history, path, solved = search(cost, *weights)
    (history * upstream).sum().backward()
    return history.detach(), path, solved, cost.grad, weights.grad


def assert_matches_oracle(cost, passable, start, goal, weights, **settings):
    upstream = torch.randn(cost.shape, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    ours = differentiate(
        lambda cost, *w: [
            x[0] for x in angular_astar(cost[None], [start], [goal], passable[None], *w, **settings)
        ],
        cost,
        weights,
        upstream,
    )
    dense = differentiate(
        lambda cost, *w: dense_astar(cost, start, goal, passable, *w, **settings), cost, weights, upstream
    )
    assert torch.equal(ours[0], dense[0]) and torch.equal(ours[1], dense[1]) and ours[2] == dense[2]
    torch.testing.assert_close(ours[3], dense[3], rtol=1e-5, atol=1e-6)
    torch.testing.assert_close(ours[4], dense[4], rtol=1e-5, atol=1e-4)
    return ours


def random_batch(count=6, shape=(9, 13), seed=0):
    generator = torch.Generator().manual_seed(seed)
    cost = torch.rand(count, *shape, generator=generator)
    passable = torch.rand(count, *shape, generator=generator) > 0.2
    passable[:, 0, 0] = passable[:, -1, -1] = True
    return cost, torch.zeros(count, 2, dtype=torch.long), torch.tensor([shape]).repeat(count, 1) - 1, passable


def cost_gradient(search, cost, *arguments, **settings):
    cost = cost.clone().requires_grad_()
    out = search(cost, *arguments, **settings)
    (out.history * torch.linspace(-1, 1, cost.shape[-1], device=cost.device)).sum().backward()
    return out.history.detach(), out.path, out.solved, cost.grad


@pytest.mark.parametrize("number", range(32))
def test_matches_the_authors_code(shared, number):
    with np.load(shared / "reference/search_cases.npz") as file:
        case = {key[3:]: torch.from_numpy(file[key]) for key in file if key.startswith(f"{number:02}/")}
    problem = [case[key][None] for key in ("start", "goal", "passable")]
    settings = int(case["neighbors"]), True, int(case["max_steps"]) or None
    history, path, solved, grad_cost, grad_weights = differentiate(
        lambda cost, *weights: angular_astar(cost[None], *problem, *weights, *settings),
        case["cost"],
        case["weights"].tolist(),
        case["upstream"],
    )
    assert torch.equal(history[0].bool(), case["history"].bool())
    assert torch.equal(path[0].bool(), case["path"].bool()) and solved[0] == case["solved"]
    assert (grad_cost - case["grad_cost"]).norm() <= 1e-3 * case["grad_cost"].norm()
    error = (grad_weights - case["grad_weights"]).abs() / (1 + case["grad_weights"].abs())
    assert (error[~case["grad_weights"].isnan()] <= 1e-2).all()


@given(
    shape=st.tuples(st.integers(1, 13), st.integers(1, 13)),
    seed=st.integers(0, 2**31),
    scale=st.sampled_from([0.001, 1, 10, 100]),
    uniform=st.booleans(),
    walls=st.sampled_from([0, 0.2, 0.45]),
    weights=st.tuples(*[st.sampled_from([0.0, 0.31, 0.5, 0.83, 1.0])] * 3),
    neighbors=st.sampled_from([4, 8]),
    corner_cutting=st.booleans(),
    max_steps=st.sampled_from([None, None, 1, 17]),
)
def test_matches_the_oracle(
    shape, seed, scale, uniform, walls, weights, neighbors, corner_cutting, max_steps
):
    rng = np.random.default_rng(seed)
    cost = torch.from_numpy(scale * (np.ones(shape) if uniform else rng.random(shape)))
    passable = torch.from_numpy(rng.random(shape) >= walls)
    start, goal = (tuple(rng.integers(shape).tolist()) for _ in range(2))
    passable[start] = passable[goal] = True
    settings = {"neighbors": neighbors, "corner_cutting": corner_cutting, "max_steps": max_steps}
    assert_matches_oracle(cost, passable, start, goal, weights, **settings)


@pytest.mark.parametrize("level", [0.001, 1, 100])
def test_serpentine_corridor_has_a_path_and_the_right_gradient(level):
    passable = torch.ones(64, 64, dtype=torch.bool)
    passable[2::6, :-2] = passable[5::6, 2:] = False  # Two cells wide, so that each step has a choice.
    cost = torch.full((64, 64), level, dtype=torch.float64)
    *_, solved, gradient, _ = assert_matches_oracle(cost, passable, (0, 0), (63, 63), (0.5, 0.3, 0.6))
    assert solved and gradient.abs().max() > 1e-3


@pytest.mark.parametrize("scale", [100, 1e5])
def test_gradient_survives_priorities_that_span_many_temperatures(scale):
    cost = scale * torch.rand(20, 21, dtype=torch.float64, generator=torch.Generator().manual_seed(1)) ** 4
    assert_matches_oracle(cost, torch.ones(20, 21, dtype=torch.bool), (0, 0), (19, 20), (0.6, 0.3, 0.6))


@pytest.mark.parametrize("candidates", [1, 3])
def test_a_problem_does_not_depend_on_its_batch(candidates):
    cost, start, goal, passable = random_batch()
    passable[2, :, 6] = False

    def run(rows):
        torch.manual_seed(0)
        batch = cost[rows], start[rows], goal[rows], passable[rows]
        return cost_gradient(angular_astar, *batch, kappa=0.4, corner_cutting=True, candidates=candidates)

    together = run(slice(None))
    assert not together[2][2] and not together[1][2].any() and together[2].sum() >= 3
    for index in range(len(cost)):
        for alone, batched in zip(run([index]), together, strict=True):
            assert torch.equal(alone[0], batched[index])


def test_random_walk_draws_from_the_softmax_of_the_three_best():
    cost = torch.tensor([[9.0, 0, 9], [2, 1, 1], [9, 4, 9]]).expand(1, 3, 3)
    torch.manual_seed(0)
    seconds = sum(
        angular_astar(cost, [[1, 1]], [[0, 0]], neighbors=4, max_steps=2, candidates=3).history[0]
        for _ in range(1500)
    )
    priorities = 0.5 * torch.tensor([0 + 1.001, 2 + 1.001, 1 + 2 + 0.001 * math.sqrt(5)])
    shares = torch.stack([seconds[0, 1], seconds[1, 0], seconds[1, 2]]) / 1500
    torch.testing.assert_close(shares, torch.softmax(-priorities / math.sqrt(3), 0), atol=0.04, rtol=0)
    assert seconds[2, 1] == 0


@pytest.mark.parametrize("shape", [(64, 4), (4, 64), (1, 9), (1, 1)])
def test_any_rectangle(shape):
    out = angular_astar(torch.ones(1, *shape), [[0, 0]], [[shape[0] - 1, shape[1] - 1]])
    assert out.solved.all() and out.path.sum() == max(shape)


def test_corners_are_cut_only_on_request():
    problem = torch.ones(1, 4, 4), [[0, 0]], [[3, 3]], ~torch.eye(4, dtype=torch.bool).flip(0)[None]
    assert not angular_astar(*problem).solved
    assert angular_astar(*problem, corner_cutting=True).path.sum() == 4


def test_inf_is_a_wall():
    cost, start, goal, passable = random_batch()
    walled = cost_gradient(angular_astar, cost.masked_fill(~passable, math.inf), start, goal)
    torch.testing.assert_close(walled, cost_gradient(angular_astar, cost, start, goal, passable))


@pytest.mark.parametrize(
    "form",
    [
        torch.Tensor.half,
        torch.Tensor.bfloat16,
        torch.Tensor.double,
        torch.Tensor.tolist,
        lambda cost: cost.mT.contiguous().mT,
        lambda cost: np.asfortranarray(cost),
        lambda cost: np.broadcast_to(cost.numpy(), cost.shape),
    ],
)
def test_the_form_of_an_array_does_not_matter(form):
    cost, start, goal, passable = random_batch()
    cost = (cost * 16).round() / 16
    expected = angular_astar(cost, start, goal, passable).path
    assert torch.equal(angular_astar(form(cost), start.int(), goal, passable * 255).path.float(), expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"start": [[0, 3]]}, r"start \(0, 3\) of problem 0 is off the 2 x 3 map"),
        ({"goal": [[-1, 0]]}, r"goal \(-1, 0\) of problem 0 is off the 2 x 3 map"),
        ({"passable": [[[1, 1, 1], [1, 1, 0]]]}, r"goal \(1, 2\) of problem 0 is in a wall of the 2 x 3 map"),
        ({"passable": torch.zeros(1, 2, 3)}, "no free cell: free is True"),
        ({"cost": [[[1, math.nan, -1], [1, 1, 1]]]}, r"cell \(0, 1\) of problem 0 costs nan"),
        ({"cost": [[[1, 1, 1], [-2, 1, 1]]]}, r"cell \(1, 0\) of problem 0 costs -2"),
        ({"cost": torch.ones(2, 3)}, "batch, height, width"),
        ({"start": [[0.5, 0]]}, "integers of shape"),
        ({"lam": 1.5}, "lam and alpha"),
        ({"kappa": math.nan}, "kappa"),
        ({"neighbors": 6}, "4 or 8"),
        ({"max_steps": -3}, "max_steps"),
    ],
)
def test_bad_input_is_named(change, message):
    problem = {"cost": torch.ones(1, 2, 3, requires_grad=True), "start": [[0, 0]], "goal": [[1, 2]]}
    with pytest.raises(InputError, match=message):
        angular_astar(**problem | change)


@pytest.mark.parametrize(
    ("method", "learned", "weights"),
    [
        ("neural-astar", set(), (0.5, 0, 0.5)),
        ("random-walk", set(), (0.5, 0, 0.5)),
        ("daa-min", {"lam", "kappa"}, (0.5, 0.5, 1)),
        ("daa-max", {"lam", "kappa"}, (0.5, 0.5, 0)),
        ("daa-mix", {"lam", "kappa", "alpha"}, (0.5, 0.5, 0.5)),
    ],
)
def test_methods_learn_their_own_weights(method, learned, weights):
    search = AngularAStar(method)
    cost_gradient(search, *random_batch())
    assert {name for name, logit in search.logits.items() if logit.grad != 0} == learned
    assert search.weights() == weights


def test_autocast_changes_nothing():
    with torch.autocast("cpu", torch.bfloat16):
        mixed = cost_gradient(AngularAStar(), *random_batch())
    torch.testing.assert_close(mixed, cost_gradient(AngularAStar(), *random_batch()), rtol=0, atol=0)


def test_compiles_to_one_graph():
    compiled = torch.compile(AngularAStar(max_steps=60), fullgraph=True, backend="aot_eager")
    for batch in (random_batch(), random_batch(3, (12, 7))):
        expected = cost_gradient(AngularAStar(max_steps=60), *batch)
        torch.testing.assert_close(cost_gradient(compiled, *batch), expected)


def test_the_operator_is_well_formed():
    cost, start, goal, passable = random_batch()
    weights = torch.tensor([0.5, 0.3, 0.2], dtype=torch.float64, requires_grad=True)
    arguments = cost.requires_grad_(), weights, start, goal, passable, None, 8, False, None, 1, True
    # The log's unused tail is not initialised, so the checks that compare two runs' outputs are left out.
    checks = "test_schema", "test_autograd_registration", "test_faketensor"
    assert set(torch.library.opcheck(search_operator, arguments, test_utils=checks).values()) == {"SUCCESS"}


def closed_count(_=None):
    return int(angular_astar(*random_batch()).history.numpy().sum())


def test_works_in_forked_workers_after_the_parent_has_used_its_threads():
    threads, expected = torch.get_num_threads(), closed_count()
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(closed_count, range(2)).get(timeout=60) == [expected] * 2
    assert torch.get_num_threads() == threads


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_gives_what_the_cpu_gives():
    with torch.autocast("cuda"):
        on_device = cost_gradient(AngularAStar().cuda(), *(tensor.cuda() for tensor in random_batch()))
    assert all(tensor.is_cuda for tensor in on_device)
    torch.testing.assert_close(on_device, cost_gradient(AngularAStar(), *random_batch()), check_device=False)


def test_importing_the_package_loads_no_torch():
    code = "import sys, daastar, daastar.search.angular; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
    assert all(getattr(daastar, name) for name in daastar.__all__)


@pytest.mark.parametrize("start", [(0, 0), (11, 300), (23, 599)])
def test_a_search_that_comes_to_new_rows_and_outgrows_its_open_list(start):
    cost = torch.rand(24, 600, dtype=torch.float64, generator=torch.Generator().manual_seed(2))
    passable = cost > 0.1
    passable[start] = passable[12, 20] = True
    history, *_ = assert_matches_oracle(cost, passable, start, (12, 20), (0.1, 0.3, 0.6), max_steps=500)
    assert history.any(dim=1).sum() > 12


def test_a_second_derivative_is_refused():
    cost, *problem = random_batch()
    history = angular_astar(cost.requires_grad_(), *problem).history
    (gradient,) = torch.autograd.grad((history * cost).sum(), cost, create_graph=True)
    with pytest.raises(RuntimeError, match="no autograd formula"):
        gradient.sum().backward()
