"""The DAA* search and its gradient, compiled. `angular` validates for both; docs/search.md has the maths.

The search logs an event whenever a cell is opened, improved or closed. A cell's priority is constant
between its events, so the backward pass walks the log once and needs no map per step.
"""

import math

import numpy as np

from daastar.search.compiled import inlined, kernel
from daastar.search.integers import divide, widen

# The straight moves come first, so that 4 neighbours are the first four.
MOVE_ROWS = np.array([-1, 0, 1, 0, -1, 1, 1, -1])
MOVE_COLS = np.array([0, 1, 0, -1, 1, 1, -1, -1])
_HEADINGS = np.array([0, 2, 4, 6, 1, 3, 5, 7])
FROM_START = 8
# TURNS[move in, move out], in eighths of a circle. The move out of the start is no turn.
TURNS = np.vstack([4 - abs(4 - abs(_HEADINGS[:, None] - _HEADINGS)), np.zeros(8, int)])

# An event is cell * 8 + kind. Kinds 0 to 4 are offers taken, with that turn.
OPENS_START, CLOSES = 5, 6
# Values of `spent` that no offer can beat.
CLOSED, WALL = -1.0, -2.0
# The backward pass restarts its running sums when Z leaves this range, before they cancel or overflow.
LEAST_Z, GREATEST_Z = 1e-4, 1e4


@inlined
def _distance(rows: int, cols: int) -> float:
    return max(abs(rows), abs(cols)) + 0.001 * math.sqrt(rows * rows + cols * cols)


@inlined
def _smoothness(turn: int, alpha: float) -> float:
    angle = turn * (math.pi / 4)
    return alpha * angle + (1 - alpha) * (math.pi - angle)


@inlined
def _key(priority: float, cell: int, cell_mask: int) -> int:
    """One integer that sorts by priority, then by cell: the cell replaces the float's lowest bits."""
    bits = np.float64(priority).view(np.int64)
    return (int(bits + (cell_mask >> 1)) & ~cell_mask) | cell


@inlined
def _push(heap: np.ndarray, size: int, key: int) -> int:
    """Add a key at the leaf `size`; return the new size."""
    hole = np.uint64(size)
    while hole > 0:
        parent = (hole - np.uint64(1)) >> np.uint64(1)
        if heap[parent] <= key:
            break
        heap[hole] = heap[parent]
        hole = parent
    heap[hole] = key
    return size + 1


@inlined
def _drop_least(heap: np.ndarray, size: int) -> int:
    """Remove the root; return the new size. The hole sinks to a leaf, which takes no branch to predict."""
    size -= 1
    hole, child = 0, 1
    while child < size:
        child += heap[np.uint64(child + 1)] < heap[np.uint64(child)]
        heap[np.uint64(hole)] = heap[np.uint64(child)]
        hole, child = child, 2 * child + 1
    _push(heap, hole, heap[size])
    return size


@kernel
def _sample(
    heap: np.ndarray, size: int, spent: np.ndarray, cell_mask: int, keys: np.ndarray, tau: float, draw: float
) -> tuple[int, int]:
    """Take one of the `len(keys)` best open cells by the softmax of -f / tau; return it and the new size."""
    found, total = 0, 0.0
    while size and found < len(keys):
        keys[found] = heap[0]
        size = _drop_least(heap, size)
        cell = keys[found] & cell_mask
        stale = spent[cell] == CLOSED
        for earlier in range(found):
            stale |= keys[earlier] & cell_mask == cell
        found += not stale
    priorities = keys.view(np.float64)
    for rank in range(found):
        total += math.exp((priorities[0] - priorities[rank]) / tau)
    chosen, remaining = -1, draw * total
    for rank in range(found):
        remaining -= math.exp((priorities[0] - priorities[rank]) / tau)
        if chosen < 0 and (remaining < 0 or rank == found - 1):
            chosen = keys[rank] & cell_mask
        else:
            size = _push(heap, size, keys[rank])
    return chosen, size


@inlined
def _scramble(state: np.uint64) -> np.uint64:
    """A step of a 64-bit generator. Each problem has its own, so that its batch cannot affect it."""
    state = (state ^ (state >> np.uint64(29))) * np.uint64(6364136223846793005)
    return (state ^ (state >> np.uint64(32))) * np.uint64(6364136223846793005) + np.uint64(1)


@kernel
def forward(
    first: int,
    stop: int,
    cost: np.ndarray,
    passable: np.ndarray,
    start: np.ndarray,
    goal: np.ndarray,
    weights: np.ndarray,
    neighbors: int,
    corner_cutting: bool,
    candidates: int,
    seed: int,
    closed: np.ndarray,
    backtrack: np.ndarray,
    path_length: np.ndarray,
    events: np.ndarray,
    event_spent: np.ndarray,
    event_count: np.ndarray,
) -> None:
    """Search problems `first` to `stop`, for as many steps as `backtrack` is long.

    `backtrack` gets the path's row-major cells from the goal back. Nothing is logged if `events` has no room.
    """
    height, width = cost.shape[1:]
    lam, kappa, alpha = weights[0], weights[1], weights[2]
    max_steps, logging = backtrack.shape[1], events.shape[1] > 0
    # A border of walls saves the bounds checks.
    stride = width + 2
    spent = np.full((height + 2) * stride, WALL)
    move_in = np.empty(len(spent), np.uint8)
    offsets = MOVE_ROWS * stride + MOVE_COLS
    cell_mask = (1 << math.ceil(math.log2(len(spent)))) - 1
    heap = np.empty(min(8 * max_steps, 4 * height * width) + 2, np.int64)
    sampled_keys = np.empty(candidates, np.int64)
    penalties = np.array([kappa * _smoothness(turn, alpha) for turn in range(5)])

    for problem in range(first, stop):
        theta, free = cost[problem].ravel(), passable[problem].ravel()
        log, log_spent = events[problem], event_spent[problem]
        for row in range(height):
            for col in range(width):
                flat = np.uint64(row * width + col)
                is_free = free[flat] & (theta[flat] < np.inf)
                spent[np.uint64((row + 1) * stride + col + 1)] = np.inf if is_free else WALL
        goal_row, goal_col = goal[problem, 0], goal[problem, 1]
        source = (start[problem, 0] + 1) * stride + start[problem, 1] + 1
        target = (goal_row + 1) * stride + goal_col + 1
        random = _scramble(_scramble(np.uint64(seed)) + np.uint64(source * len(spent) + target))
        spent[source], move_in[source], heap[0], size = 0.0, FROM_START, source, 1
        logged = 0
        if logging:
            log[0], log_spent[0], logged = (
                (start[problem, 0] * width + start[problem, 1]) * 8 + OPENS_START,
                0,
                1,
            )

        for _ in range(max_steps):
            cell = -1
            if candidates > 1:
                random = _scramble(random)
                cell, size = _sample(
                    heap, size, spent, cell_mask, sampled_keys, math.sqrt(width), random / 2.0**64
                )
            while cell < 0 and size:
                least = heap[0] & cell_mask
                size = _drop_least(heap, size)
                if spent[least] != CLOSED:  # An improved cell leaves its older keys behind.
                    cell = least
            if cell < 0:
                break
            row = divide(cell, stride) - 1
            col = cell - (row + 1) * stride - 1
            leaving = spent[cell] + theta[row * width + col]
            spent[cell], closed[problem, row, col] = CLOSED, True
            if logging:
                log[logged] = (row * width + col) * 8 + CLOSES
                logged += 1
            if cell == target:
                break

            heading = move_in[cell]
            for move in range(neighbors):
                turn = TURNS[heading, move]
                neighbor, offer = np.uint64(cell + offsets[move]), leaving + penalties[np.uint64(turn)]
                if offer >= spent[neighbor]:
                    continue
                down, right = MOVE_ROWS[move], MOVE_COLS[move]
                if not corner_cutting and min(spent[cell + down * stride], spent[cell + right]) == WALL:
                    continue
                flat = np.uint64((row + down) * width + col + right)
                ahead = theta[flat] + _distance(row + down - goal_row, col + right - goal_col)
                spent[neighbor], move_in[neighbor] = offer, move
                size = _push(heap, size, _key(lam * ahead + (1 - lam) * offer, widen(neighbor), cell_mask))
                if logging:
                    log[logged], log_spent[logged] = widen(flat) * 8 + turn, offer
                    logged += 1

        event_count[problem], length = logged, 0
        if spent[target] == CLOSED:
            cell = target
            while True:
                backtrack[problem, length] = (cell // stride - 1) * width + cell % stride - 1
                length += 1
                if cell == source:
                    break
                cell -= offsets[move_in[cell]]
        path_length[problem] = length


@kernel
def backward(
    first: int,
    stop: int,
    upstream: np.ndarray,
    cost: np.ndarray,
    goal: np.ndarray,
    weights: np.ndarray,
    events: np.ndarray,
    event_spent: np.ndarray,
    event_count: np.ndarray,
    grad_cost: np.ndarray,
    grad_weights: np.ndarray,
) -> None:
    """Add each problem's gradient to `grad_cost` (B, H, W) and `grad_weights` (B, 3).

    With e = exp(-f / tau), Z the sum of e over the open cells and S that of e * upstream, a cell earns
    -(e / tau) * (upstream / Z - S / Z**2) in each step that it is open. So totals of 1 / Z and S / Z**2
    are kept, and a cell is settled by how far they have moved since its last event.
    """
    height, width = cost.shape[1:]
    lam, kappa, alpha = weights[0], weights[1], weights[2]
    coldness = 1 / math.sqrt(width)
    # One row for each open cell, so that a restart visits those alone.
    slot_of = np.full(height * width, -1, np.int32)
    cells = np.empty(height * width, np.int32)
    PRIORITY, WEIGHT, SINCE_1, SINCE_S, BY_LAM, BY_KAPPA, BY_ALPHA = 0, 1, 2, 3, 4, 5, 6
    table = np.empty((height * width, 8))

    for problem in range(first, stop):
        theta, pull, grad = cost[problem].ravel(), upstream[problem].ravel(), grad_cost[problem].ravel()
        log, log_spent, grad_weight = events[problem], event_spent[problem], grad_weights[problem]

        def settle(slot: int, total_1: float, total_s: float) -> None:
            cell = cells[slot]
            moved = pull[cell] * (total_1 - table[slot, SINCE_1]) - (total_s - table[slot, SINCE_S])  # noqa: B023
            by_priority = -coldness * table[slot, WEIGHT] * moved
            grad[cell] += lam * by_priority  # noqa: B023
            for index in range(3):
                grad_weight[index] += table[slot, BY_LAM + index] * by_priority  # noqa: B023

        open_count, z, s, total_1, total_s, origin = 0, 0.0, 0.0, 0.0, 0.0, 0.0
        for event in range(event_count[problem]):
            cell, kind = log[event] >> 3, log[event] & 7
            if kind == CLOSES:
                if not LEAST_Z < z < GREATEST_Z:
                    origin, z, s = table[:open_count, PRIORITY].min(), 0.0, 0.0
                    for slot in range(open_count):
                        if table[slot, SINCE_1] != total_1:  # Else it is new, and its weight may be inf.
                            settle(slot, total_1, total_s)
                        z += math.exp((origin - table[slot, PRIORITY]) * coldness)
                    origin -= math.log(z) / coldness  # Z is 1 again, however many cells are open.
                    z = total_1 = total_s = 0.0
                    for slot in range(open_count):
                        weight = math.exp((origin - table[slot, PRIORITY]) * coldness)
                        table[slot, WEIGHT], table[slot, SINCE_1], table[slot, SINCE_S] = weight, 0.0, 0.0
                        z, s = z + weight, s + weight * pull[cells[slot]]
                inverse = 1 / z
                total_1, total_s = total_1 + inverse, total_s + s * inverse * inverse

            slot = slot_of[cell]
            if slot >= 0:
                settle(slot, total_1, total_s)
                z, s = z - table[slot, WEIGHT], s - table[slot, WEIGHT] * pull[cell]
            else:
                slot, slot_of[cell], cells[open_count] = open_count, open_count, cell
                open_count += 1

            if kind == CLOSES:
                open_count -= 1
                for column in range(8):
                    table[slot, column] = table[open_count, column]
                cells[slot] = cells[open_count]
                slot_of[cells[slot]], slot_of[cell] = slot, -1
                continue
            row = divide(cell, width)
            ahead = theta[cell] + _distance(row - goal[problem, 0], cell - row * width - goal[problem, 1])
            priority = lam * ahead + (1 - lam) * log_spent[event]
            weight = math.exp((origin - priority) * coldness)
            turned = 0.0 if kind == OPENS_START else 1 - lam
            table[slot, PRIORITY], table[slot, WEIGHT] = priority, weight
            table[slot, SINCE_1], table[slot, SINCE_S] = total_1, total_s
            table[slot, BY_LAM] = ahead - log_spent[event]
            table[slot, BY_KAPPA] = turned * _smoothness(kind, alpha)
            table[slot, BY_ALPHA] = turned * kappa * (kind * (math.pi / 2) - math.pi)
            z, s = z + weight, s + weight * pull[cell]

        for slot in range(open_count):
            if table[slot, SINCE_1] != total_1:
                settle(slot, total_1, total_s)
            slot_of[cells[slot]] = -1
