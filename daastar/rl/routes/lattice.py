"""The points that a UAV with a fixed step can visit, and the safe moves between them."""

import math
from typing import Any

import numpy as np

from daastar.errors import InputError
from daastar.rl.guidance.fields import Moves
from daastar.rl.routes.space import SLACK, Space, along, corners_of, is_safe, leg_gap, norm, to_box
from daastar.search.bellman_ford import bellman_ford
from daastar.search.compiled import kernel
from daastar.search.grid import size_text
from daastar.search.lattice import make_lattice
from daastar.search.regions import largest_region
from daastar.search.sight import Point, between, point

MAX_NODES = 2**25
GRAIN = 2**-32  # On it sums are exact, so routes of equal length tie exactly.
MOVES, LENGTHS, _ = Moves(26).table  # in steps


class MotionLattice:
    """The points that steps of `step` metres reach from `anchor`, as flat nodes.

    Bit k of a node's `exits` says that `MOVES[k]` is safe all along.
    """

    def __init__(self, space: Space, anchor: Any, step: float) -> None:
        self.space, self.step = space, float(step)
        self.origin = point(np.asarray(anchor) - np.floor(np.asarray(anchor) / step + SLACK) * step)
        self.shape = tuple(
            int((top - low) / step + SLACK) + 1 for top, low in zip(space.top, self.origin, strict=True)
        )
        if math.prod(self.shape) > MAX_NODES:
            raise InputError(
                f"steps of {step:g} m make {size_text(self.shape)} points, over the limit of {MAX_NODES:,}; "
                "take a window of the world"
            )
        lattice = make_lattice(self.shape, 26, False)
        exits = np.full(self.shape, 2 ** len(MOVES) - 1, np.int32)
        for axis, (first, last) in enumerate(lattice.leaving.tolist()):
            exits.swapaxes(0, axis)[0] &= ~first
            exits.swapaxes(0, axis)[-1] &= ~last
        _shut_unsafe(space, self.origin, self.step, exits)
        self.exits, self.jumps = exits.ravel(), lattice.moves["offset"].astype(np.int64)

    def node_at(self, place: Any) -> int:
        cell = np.rint((np.asarray(place) - self.origin) / self.step).astype(int)
        return int(np.ravel_multi_index(tuple(cell), self.shape))

    def place_of(self, nodes: Any) -> np.ndarray:
        return np.stack(np.unravel_index(nodes, self.shape), axis=-1) * self.step + self.origin

    def around(self, goal: Point, reach: float) -> tuple[np.ndarray, np.ndarray]:
        """The nodes with a safe leg of up to `reach` metres to `goal`, and those legs' lengths."""
        return _around(self.space, self.origin, self.step, self.exits.reshape(self.shape), goal, float(reach))

    def cost_to_go(self, nodes: Any, metres: Any = 0.0) -> np.ndarray:
        """Compute the cost in steps from every node to the best of `nodes`, and `metres` on from there."""
        field = np.full(len(self.exits), np.inf)
        field[nodes] = np.rint(metres / self.step / GRAIN) * GRAIN
        bellman_ford(self.exits, self.jumps, LENGTHS, field)
        return field

    def main_region(self) -> np.ndarray:
        """The main body of air, as a flat mask: all that can be reached from the largest region of nodes."""
        exits = self.exits.reshape(self.shape)
        joined = exits != 0
        # A thin wall can stand between two usable nodes. Leaving one of them out keeps its sides apart.
        for axis, move in enumerate(np.eye(3).tolist()):
            layers, bit = exits.swapaxes(0, axis), 1 << MOVES.tolist().index(move)
            joined.swapaxes(0, axis)[:-1] &= (layers[:-1] & bit != 0) | (layers[1:] == 0)
        field = np.full(len(self.exits), np.inf)
        field[largest_region(joined).argmax()] = 0
        bellman_ford(self.exits, self.jumps, 0 * LENGTHS, field)  # With no lengths, no node is taken twice.
        return field == 0


@kernel
def _span(low: Point, high: Point, margin: float, origin: Point, step: float, axis: int, size: int) -> range:
    first = math.ceil((low[axis] - margin - origin[axis]) / step - SLACK)
    return range(
        max(first, 0), min(math.floor((high[axis] + margin - origin[axis]) / step + SLACK) + 1, size)
    )


@kernel
def _shut_unsafe(space: Space, origin: Point, step: float, exits: np.ndarray) -> None:
    """Clear the bits of the moves that come too near a box, or go beyond the radius."""
    depth, height, width = exits.shape
    least, margin = space.safe - SLACK, space.safe + step
    for box in range(len(space.boxes)):
        low, high = corners_of(space.boxes, box)
        for z in _span(low, high, margin, origin, step, 0, depth):
            for row in _span(low, high, margin, origin, step, 1, height):
                for col in _span(low, high, margin, origin, step, 2, width):
                    here = along(origin, (float(z), float(row), float(col)), step)
                    gap = to_box(here, low, high)
                    if norm(gap) < least:
                        exits[z, row, col] = 0
                    for k in range(len(MOVES) if exits[z, row, col] else 0):
                        move = MOVES[k, 0] * step, MOVES[k, 1] * step, MOVES[k, 2] * step
                        nearing = gap[0] * move[0] + gap[1] * move[1] + gap[2] * move[2] > 0
                        if nearing and leg_gap(here, move, low, high) < least:
                            exits[z, row, col] &= ~(1 << k)
    if norm(space.top) > space.radius:
        for z, row, col in np.ndindex(depth, height, width):
            out = between(space.base, along(origin, (float(z), float(row), float(col)), step))
            for k in range(len(MOVES) if norm(out) + 2 * step > space.radius else 0):
                move = MOVES[k, 0] * step, MOVES[k, 1] * step, MOVES[k, 2] * step
                if max(norm(out), norm(along(out, move, 1.0))) > space.radius + SLACK:
                    exits[z, row, col] &= ~(1 << k)


@kernel
def _around(
    space: Space, origin: Point, step: float, exits: np.ndarray, goal: Point, reach: float
) -> tuple[np.ndarray, np.ndarray]:
    (depth, height, width), nodes, legs = exits.shape, [], []
    for z in _span(goal, goal, reach, origin, step, 0, depth):
        for row in _span(goal, goal, reach, origin, step, 1, height):
            for col in _span(goal, goal, reach, origin, step, 2, width):
                here = along(origin, (float(z), float(row), float(col)), step)
                leg = norm(between(here, goal))
                if exits[z, row, col] and leg <= reach and is_safe(space, here, goal):
                    nodes.append((z * height + row) * width + col)
                    legs.append(leg)
    return np.array(nodes), np.array(legs)
