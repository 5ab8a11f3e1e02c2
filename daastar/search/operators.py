"""The search's two passes, bound into torch's autograd and its compiler. All tensors are on the CPU."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from daastar.search.angular import Log, Weights, angular_gradient, explore, log_capacity


def differentiable_search(*arguments: Any) -> tuple[Tensor, ...]:
    """Run `_forward` under autograd, and return the history, the path and whether each problem is solved."""
    # The compiler needs registered operators. Without it they would cost more than a small batch's search.
    return (search_operator if torch.compiler.is_compiling() else _Search.apply)(*arguments)[:3]


def _forward(
    cost: Tensor,
    weights: Tensor,
    start: Tensor,
    goal: Tensor,
    passable: Tensor | None,
    seed: Tensor | None,
    neighbors: int,
    corner_cutting: bool,
    max_steps: int | None,
    candidates: int,
    logged: bool,
) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor, Tensor]:
    log, costs = _empty_log(cost, max_steps, logged), cost.numpy(force=True)
    closed, path, shape = explore(
        costs,
        start.numpy(),
        goal.numpy(),
        None if passable is None else passable.numpy(),
        Weights(*weights.tolist()),
        neighbors=neighbors,
        corner_cutting=corner_cutting,
        max_steps=max_steps,
        candidates=candidates,
        seed=0 if seed is None else int(seed),
        log=Log(*(part.numpy() for part in log)),
        threads=torch.get_num_threads(),
    )
    history, on_path = (torch.from_numpy(cells.masks(shape, costs.dtype)) for cells in (closed, path))
    return history, on_path, torch.from_numpy(path.counts > 0), *log


def _backward(
    upstream: Tensor,
    cost: Tensor,
    weights: Tensor,
    goal: Tensor,
    events: Tensor,
    g_cost: Tensor,
    count: Tensor,
) -> tuple[Tensor, Tensor]:
    log = Log(events.numpy(), g_cost.numpy(force=True), count.numpy())
    arrays = upstream.numpy(force=True), cost.numpy(force=True), goal.numpy()
    grads = angular_gradient(*arrays, Weights(*weights.tolist()), log, torch.get_num_threads())
    return torch.from_numpy(grads[0]), torch.from_numpy(grads[1])


def _empty_log(cost: Tensor, max_steps: int | None, logged: bool) -> tuple[Tensor, Tensor, Tensor]:
    """Room for the longest possible search. Only the pages that a search writes ever take up memory."""
    shape = len(cost), log_capacity(cost.shape[1:].numel(), max_steps) if logged else 0
    return (
        cost.new_empty(shape, dtype=torch.int32),
        cost.new_empty(shape, dtype=torch.float64),
        cost.new_empty(len(cost), dtype=torch.int64),
    )


def _save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
    cost, weights, _, goal, *_ = inputs
    ctx.save_for_backward(cost, weights, goal, *output[3:])
    ctx.mark_non_differentiable(*output[1:])
    ctx.set_materialize_grads(False)  # Or autograd would fill a gradient as large as the log with zeros.


def _differentiate(backward: Callable, ctx: Any, upstream: Tensor, *_: Tensor | None) -> tuple:
    return *backward(upstream, *ctx.saved_tensors), *[None] * 9


search_operator = torch.library.custom_op("daastar::search", _forward, mutates_args=())
_backward_operator = torch.library.custom_op("daastar::search_backward", _backward, mutates_args=())
search_operator.register_autograd(partial(_differentiate, _backward_operator), setup_context=_save)


@search_operator.register_fake
def _(cost: Tensor, *arguments: Any) -> tuple[Tensor, ...]:
    *_, max_steps, _, logged = arguments
    maps = cost.new_empty(cost.shape), cost.new_empty(cost.shape)
    return *maps, cost.new_empty(len(cost), dtype=torch.bool), *_empty_log(cost, max_steps, logged)


@_backward_operator.register_fake
def _(upstream: Tensor, cost: Tensor, weights: Tensor, *_: Tensor) -> tuple[Tensor, Tensor]:
    return cost.new_empty(cost.shape), weights.new_empty(3)


class _Search(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> tuple[Tensor, ...]:
        output = _forward(*inputs)
        _save(ctx, inputs, output)
        return output

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple:
        # The operator refuses a second derivative, where the plain function would pass for a constant.
        return _differentiate(_backward_operator if torch.is_grad_enabled() else _backward, ctx, *gradients)
