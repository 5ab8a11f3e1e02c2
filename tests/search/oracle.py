"""DAA* on dense torch maps, one problem at a time, with autograd for the gradient. Slow and plain."""

import math

import torch

MOVES = [(-1, 0), (0, 1), (1, 0), (0, -1), (-1, 1), (1, 1), (1, -1), (-1, -1)]


def turn_between(before, after):
    dot, cross = before[0] * after[0] + before[1] * after[1], before[0] * after[1] - before[1] * after[0]
    return round(abs(math.atan2(cross, dot)) / (math.pi / 4)) * (math.pi / 4)


def dense_astar(
    cost, start, goal, passable, lam, kappa, alpha, neighbors=8, corner_cutting=False, max_steps=None
):
    """Return the differentiable history, the path's mask, and whether the goal was reached."""
    height, width = cost.shape
    rows, cols = torch.meshgrid(torch.arange(height) - goal[0], torch.arange(width) - goal[1], indexing="ij")
    heuristic = torch.maximum(rows.abs(), cols.abs()) + 0.001 * torch.hypot(rows.double(), cols.double())
    # A cell's cost so far is what it inherits, a constant, plus the penalty for the last turn.
    inherited, angle, turned, history, path = (torch.zeros_like(cost) for _ in range(5))
    is_open, parents, closed = torch.zeros_like(passable), {}, set()
    is_open[start] = True

    def penalty(turn):
        return kappa * (alpha * turn + (1 - alpha) * (math.pi - turn))

    while is_open.any() and len(closed) != max_steps and goal not in closed:
        spent = inherited + turned.clone() * penalty(angle.clone())
        priority = (lam * (cost + heuristic) + (1 - lam) * spent).masked_fill(~is_open, math.inf)
        soft = torch.softmax(-priority.flatten() / math.sqrt(width), 0).view_as(cost)
        cell = tuple((priority <= priority.min() * (1 + 1e-13)).nonzero()[0].tolist())
        hard = torch.zeros_like(cost)
        hard[cell] = 1
        history = history + hard + (soft - soft.detach())
        closed.add(cell)
        is_open[cell] = False
        with torch.no_grad():
            for down, right in MOVES[:neighbors]:
                to = cell[0] + down, cell[1] + right
                if not (0 <= to[0] < height and 0 <= to[1] < width) or not passable[to] or to in closed:
                    continue
                if not corner_cutting and not (passable[to[0], cell[1]] and passable[cell[0], to[1]]):
                    continue
                parent = parents.get(cell, cell)
                turn = turn_between((cell[0] - parent[0], cell[1] - parent[1]), (down, right)) * (
                    cell != start
                )
                if not is_open[to] or spent[cell] + cost[cell] + penalty(turn) < spent[to]:
                    inherited[to], angle[to], turned[to] = spent[cell] + cost[cell], turn, 1
                    is_open[to], parents[to] = True, cell

    cell = goal if goal in closed else None
    while cell is not None:
        path[cell], cell = 1, parents.get(cell)
    return history, path, goal in closed
