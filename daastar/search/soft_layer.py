"""The soft search as torch functions: maximum-entropy inverse RL (Ziebart et al. 2008) with DAA*'s angle term."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from daastar.search.paths import PAD
from daastar.search.soft import SoftSearch, padded


def path_nll(
    cost: Tensor,
    paths: Tensor | np.ndarray | Sequence[Tensor | ArrayLike],
    passable: Tensor | None = None,
    turn: Tensor | ArrayLike | None = None,
    diagonal: float = 2**0.5,
    neighbors: int = 8,
    corner_cutting: bool = False,
    tolerance: float = 1e-3,
) -> Tensor:
    """The negative log-likelihood of each path among all walks between its ends: a loss that learns costs.

    A walk's energy E is the sum of each move's length times the cost of the cell that it enters, plus `turn[k]`
    between each two moves that are k eighths of a circle apart. The loss is E(path) + log Z, where Z sums exp(-E)
    over every walk that ends on first reaching the goal. It is convex in `cost` and `turn`, and its gradient is the
    path's counts less the expected ones. A path that passes its goal counts up to that first arrival.

    Args:
        cost: (B, H, W), or (B, 8, H, W) by move, clockwise from north. At least 0; inf is a wall. Any device.
        paths: B arrays (n, 2) of adjacent (row, col) cells, or one (B, L, 2) padded with -1.
        passable: (B, H, W), True where free. By default every cell is.
        turn: (5,) costs for turns of 0 to 4 eighths; by default 0. The first move pays none.
        diagonal: The length of a diagonal move.
        neighbors: 4 or 8.
        corner_cutting: Whether a diagonal move may pass a blocked cell beside it.
        tolerance: The relative error allowed in Z, up to 0.1.

    Returns:
        (B,) on the device of `cost`: float64 if that is, and else float32. Differentiable in `cost` and `turn`.

    Raises:
        InputError: If a path takes an illegal move, a cost is negative or NaN, or Z diverges. Z is finite if the
            costs are positive and exp(-turn) sums to at most 1 over the moves, or if every cost is over log 8.

    Example:
        >>> path_nll(torch.ones(1, 1, 3), [[(0, 0), (0, 1), (0, 2)]])
        tensor([0.1454])
    """
    cost = as_tensor(cost)
    host_cost, host_passable, host_turn = _on_host(cost, passable, turn)
    if not isinstance(paths, Tensor):
        paths = _padded(paths)
    differentiated = torch.is_grad_enabled() and (host_cost.requires_grad or host_turn.requires_grad)
    rules = diagonal, neighbors, corner_cutting, tolerance
    return _nll(host_cost, paths.cpu(), host_passable, host_turn, *rules, differentiated)[0].to(cost.device)


def expected_visits(
    cost: Tensor,
    start: Tensor | ArrayLike,
    goal: Tensor | ArrayLike,
    passable: Tensor | None = None,
    turn: Tensor | ArrayLike | None = None,
    diagonal: float = 2**0.5,
    neighbors: int = 8,
    corner_cutting: bool = False,
    tolerance: float = 1e-3,
) -> Tensor:
    """How often a walk from start to goal enters each cell, on average: the corridor of likely routes.

    Args:
        start: (B, 2) cells, as (row, col). The other arguments are those of `path_nll`.
        goal: The same.

    Returns:
        (B, H, W) on the device of `cost`, without a gradient. The goal has 1, and the start counts only returns
        to it. All is 0 where there is no way to the goal.

    Raises:
        InputError: If an end is blocked or off the map, a cost is negative or NaN, or Z diverges.
    """
    cost = as_tensor(cost).detach()
    host_cost, host_passable, host_turn = _on_host(cost, passable, turn)
    ends, rules = (
        (as_tensor(start).cpu(), as_tensor(goal).cpu()),
        (diagonal, neighbors, corner_cutting, tolerance),
    )
    return _visits(host_cost, *ends, host_passable, host_turn.detach(), *rules).to(cost.device)


def as_tensor(values: Any) -> Tensor:
    # The copy suits read-only and reversed arrays, which torch cannot view.
    return values if isinstance(values, Tensor) else torch.from_numpy(np.array(values))


def _on_host(cost: Tensor, passable: Any, turn: Any) -> tuple[Tensor, Tensor | None, Tensor]:
    """The kernels run on the CPU, in float32 at least. Autograd carries the gradient back across the copies."""
    return (
        cost.to("cpu", torch.float64 if cost.dtype == torch.float64 else torch.float32),
        None if passable is None else as_tensor(passable).to("cpu", torch.bool),
        as_tensor([0.0] * 5 if turn is None else turn).to("cpu", torch.float64),
    )


def _padded(paths: Any) -> Tensor:
    if torch.compiler.is_compiling():
        return torch.nn.utils.rnn.pad_sequence(list(map(torch.as_tensor, paths)), True, PAD)
    if not isinstance(paths, np.ndarray):
        paths = [path.numpy(force=True) if isinstance(path, Tensor) else path for path in paths]
    return as_tensor(padded(paths))


def _search(cost: Tensor, passable: Tensor | None, turn: Tensor, *rules: Any) -> SoftSearch:
    free = None if passable is None else passable.numpy()
    return SoftSearch(cost.numpy(force=True), free, turn.numpy(force=True), *rules, torch.get_num_threads())


@torch.library.custom_op("daastar::path_nll", mutates_args=())
def _nll(
    cost: Tensor,
    paths: Tensor,
    passable: Tensor | None,
    turn: Tensor,
    diagonal: float,
    neighbors: int,
    corner_cutting: bool,
    tolerance: float,
    differentiated: bool,
) -> tuple[Tensor, Tensor, Tensor]:
    """The loss, and its gradients: they come from the same sweeps."""
    search = _search(cost, passable, turn, diagonal, neighbors, corner_cutting, tolerance)
    nll, by_cost, by_turn = map(torch.from_numpy, search.likelihood(padded(paths.numpy()), differentiated))
    return nll.to(cost.dtype), by_cost if differentiated else cost.new_empty(0), by_turn


@_nll.register_fake
def _(cost: Tensor, *arguments: Any) -> tuple[Tensor, Tensor, Tensor]:
    by_cost = cost.new_empty(cost.shape if arguments[-1] else 0)
    return cost.new_empty(cost.shape[0]), by_cost, cost.new_empty(cost.shape[0], 5, dtype=torch.float64)


def _save(ctx: Any, inputs: tuple, output: tuple[Tensor, ...]) -> None:
    # Saved as outputs that need a gradient, they make a second derivative fail, and not pass for 0.
    ctx.save_for_backward(*output[1:])
    ctx.set_materialize_grads(False)


def _backward(ctx: Any, upstream: Tensor | None, *second_order: Tensor | None) -> tuple:
    if upstream is None or any(gradient is not None for gradient in second_order):
        raise NotImplementedError("path_nll has no second derivative")
    by_cost, by_turn = ctx.saved_tensors
    for_turn = (upstream[:, None] * by_turn).sum(dim=0)
    return upstream.reshape(-1, *[1] * (by_cost.ndim - 1)) * by_cost, None, None, for_turn, *[None] * 5


_nll.register_autograd(_backward, setup_context=_save)


@torch.library.custom_op("daastar::expected_visits", mutates_args=())
def _visits(
    cost: Tensor,
    start: Tensor,
    goal: Tensor,
    passable: Tensor | None,
    turn: Tensor,
    diagonal: float,
    neighbors: int,
    corner_cutting: bool,
    tolerance: float,
) -> Tensor:
    search = _search(cost, passable, turn, diagonal, neighbors, corner_cutting, tolerance)
    return torch.from_numpy(search.visits(start.numpy(), goal.numpy()))


@_visits.register_fake
def _(cost: Tensor, *_: Any) -> Tensor:
    return cost.new_empty(cost.shape[0], *cost.shape[-2:])
