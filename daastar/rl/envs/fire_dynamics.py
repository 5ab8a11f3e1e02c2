"""The kernels of `Firefighting-v0`: one step, and the observation, no part of which holds a route."""

import math
from typing import NamedTuple

import numpy as np

from daastar.rl.routes.lattice import LENGTHS, MOVES
from daastar.rl.routes.space import SLACK, along, corners_of, gap_within, leg_gap, norm, to_box
from daastar.rl.routes.timing import leg_seconds
from daastar.search.compiled import inlined, kernel
from daastar.search.sight import Point, between, point

TALLIES = "success", "collisions", "length"
SUCCESS, COLLISIONS, LENGTH = range(3)
PARTS = "position", "goal", "buildings", "time", "bearing", "last_action", "ranges", "trail", "boxes"
POSITION, GOAL, BUILDINGS, TIME, BEARING, LAST_ACTION, RANGES, TRAIL, BOXES = range(len(PARTS))
BOX_COLUMNS = 26
NEAR, MIDDLE, FAR = 2, 10, 40  # steps; the scales of offsets
SIGHT = 8  # moves; how far a range reaches
MEMORY = 64  # steps whose visits the trail counts
AGO = 4, 16  # steps; the trail also has the way made since then
NO_MOVE = -1
ATTRACTION, REPULSION = 2.0, 5.0  # the potential of a step's distance from the goal, and of a collision


class FireRules(NamedTuple):
    """The limits and rewards of `FireSettings`, as kernels take them."""

    step: float
    arrival: float
    safe: float
    speed: float
    acceleration: float
    endurance: float
    time_cost: float  # δ
    time_power: float  # μ
    collision_cost: float
    goal_reward: float


class FireFleet(NamedTuple):
    """The scenes, which share one lattice, and from `world` on a row for each UAV."""

    exits: np.ndarray  # (scenes, nodes)
    boxes: np.ndarray  # of all the scenes
    first_box: np.ndarray  # of each scene, and then the end
    jumps: np.ndarray
    shape: tuple[int, ...]
    origin: Point
    top: Point
    world: np.ndarray
    node: np.ndarray
    goal: np.ndarray
    heading: np.ndarray  # the last move made
    clock: np.ndarray  # the seconds up to the last turn, and the metres since
    log: np.ndarray  # a ring of the nodes visited
    steps: np.ndarray


def part_sizes(nearest: int) -> dict[str, int]:
    return dict(
        zip(
            PARTS,
            (3, 3, 3 * nearest, 1, 12, 3, len(MOVES), len(MOVES) + 3 * len(AGO), nearest * BOX_COLUMNS),
            strict=True,
        )
    )


@inlined
def _place(fleet: FireFleet, step: float, node: int) -> Point:
    line, col = divmod(node, fleet.shape[2])
    return along(
        fleet.origin, (float(line // fleet.shape[1]), float(line % fleet.shape[1]), float(col)), step
    )


@kernel
def advance(
    fleet_fields: tuple, rule_fields: tuple, actions: np.ndarray, flying: np.ndarray, tally: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Move each flying UAV, and return the rewards and terminations. `steps` already counts this step."""
    fleet, rules = FireFleet(*fleet_fields), FireRules(*rule_fields)
    rewards, ended = np.zeros(len(actions)), np.zeros(len(actions), np.bool_)
    for uav in np.flatnonzero(flying):
        world, node, action, goal = fleet.world[uav], fleet.node[uav], actions[uav], point(fleet.goal[uav])
        rewards[uav] = -rules.time_cost * float(fleet.steps[uav]) ** rules.time_power
        if not fleet.exits[world, node] >> action & 1:
            rewards[uav] -= rules.collision_cost
            tally[uav, COLLISIONS] += 1
        else:
            there = _place(fleet, rules.step, node + fleet.jumps[action])
            left, boxes = (
                norm(between(there, goal)),
                fleet.boxes[fleet.first_box[world] : fleet.first_box[world + 1]],
            )
            arrived = (
                left <= rules.arrival and gap_within(boxes, there, goal, rules.safe) >= rules.safe - SLACK
            )
            seconds, metres, moved = fleet.clock[uav, 0], fleet.clock[uav, 1], LENGTHS[action] * rules.step
            if action != fleet.heading[uav]:
                seconds, metres = seconds + leg_seconds(metres, rules.speed, rules.acceleration), 0.0
            to_rest = leg_seconds(metres + moved, rules.speed, rules.acceleration)
            last_leg = leg_seconds(left * arrived, rules.speed, rules.acceleration)
            exhausted = seconds + to_rest + last_leg > rules.endurance
            ended[uav] = arrived or exhausted
            if not exhausted:
                before = norm(between(_place(fleet, rules.step, node), goal))
                rewards[uav] += before - left + rules.goal_reward * arrived
                fleet.node[uav], fleet.heading[uav] = node + fleet.jumps[action], action
                fleet.clock[uav, 0], fleet.clock[uav, 1] = seconds, metres + moved
                tally[uav, SUCCESS] = arrived
                tally[uav, LENGTH] += moved + left * arrived
        fleet.log[uav, fleet.steps[uav] % fleet.log.shape[1]] = fleet.node[uav]
    return rewards, ended


@kernel
def potentials(fleet_fields: tuple, step: float) -> np.ndarray:
    """The artificial potential (Khatib 1986) after each move: the goal attracts, a collision repels."""
    fleet = FireFleet(*fleet_fields)
    values = np.empty((len(fleet.world), len(MOVES)))
    for uav, node in enumerate(fleet.node):
        offset = between(point(fleet.goal[uav]), _place(fleet, step, node))
        for k in range(len(MOVES)):
            shut = 1 - (fleet.exits[fleet.world[uav], node] >> k & 1)
            values[uav, k] = ATTRACTION * norm(along(offset, point(MOVES[k]), step)) / step + REPULSION * shut
    return values


@inlined
def _put(out: np.ndarray, at: int, offset: Point, scale: float) -> None:
    for axis in range(3):
        out[at + axis] = min(max(offset[axis] / scale, -1.0), 1.0)


@kernel
def observe(fleet_fields: tuple, step: float, starts: np.ndarray, nearest: int) -> np.ndarray:
    """Build the observations. `starts` has each part's first index, or -1, and then the size."""
    fleet = FireFleet(*fleet_fields)
    observations = np.zeros((len(fleet.world), starts[-1]), np.float32)
    middle, half = along((0.0, 0.0, 0.0), fleet.top, 0.5), max(fleet.top) / 2
    gaps, found = np.empty(nearest + 1), np.empty(nearest + 1, np.int64)
    for uav, world in enumerate(fleet.world):
        out, node, goal = observations[uav], fleet.node[uav], point(fleet.goal[uav])
        here = _place(fleet, step, node)
        offset = between(here, goal)
        if starts[POSITION] >= 0:
            _put(out, starts[POSITION], between(middle, here), half)
        if starts[GOAL] >= 0:
            _put(out, starts[GOAL], between(middle, goal), half)
        if starts[TIME] >= 0:
            out[starts[TIME]] = min(2 * fleet.steps[uav] / (fleet.log.shape[1] - 1) - 1, 1.0)
        if starts[BEARING] >= 0:
            for i, scale in enumerate((NEAR * step, MIDDLE * step, FAR * step, max(norm(offset), SLACK))):
                _put(out, starts[BEARING] + 3 * i, offset, scale)
        if starts[LAST_ACTION] >= 0 and fleet.heading[uav] != NO_MOVE:
            _put(out, starts[LAST_ACTION], point(MOVES[fleet.heading[uav]]), 1.0)
        for k in range(len(MOVES) if starts[RANGES] >= 0 else 0):
            clear = 0
            while clear < SIGHT and fleet.exits[world, node + clear * fleet.jumps[k]] >> k & 1:
                clear += 1
            out[starts[RANGES] + k] = 1 - math.sqrt(clear / SIGHT)
        for ago in range(1, min(fleet.steps[uav], MEMORY) + 1 if starts[TRAIL] >= 0 else 0):
            jump = fleet.log[uav, (fleet.steps[uav] - ago) % fleet.log.shape[1]] - node
            for k in range(len(MOVES)):
                if jump == fleet.jumps[k]:
                    out[starts[TRAIL] + k] = min(out[starts[TRAIL] + k] + 0.25, 1.0)
        for i in range(len(AGO) if starts[TRAIL] >= 0 else 0):
            then = fleet.log[uav, max(fleet.steps[uav] - AGO[i], 0) % fleet.log.shape[1]]
            _put(
                out,
                starts[TRAIL] + len(MOVES) + 3 * i,
                between(_place(fleet, step, then), here),
                AGO[i] * step,
            )

        count = 0
        for box in range(fleet.first_box[world], fleet.first_box[world + 1]):
            low, high = corners_of(fleet.boxes, box)
            gap, rank = norm(to_box(here, low, high)), count
            while rank and gaps[rank - 1] > gap:
                gaps[rank], found[rank], rank = gaps[rank - 1], found[rank - 1], rank - 1
            gaps[rank], found[rank], count = gap, box, min(count + 1, nearest)
        for rank in range(count):
            low, high = corners_of(fleet.boxes, found[rank])
            if starts[BUILDINGS] >= 0:
                _put(out, starts[BUILDINGS] + 3 * rank, to_box(here, low, high), MIDDLE * step)
            if starts[BOXES] >= 0:
                at = starts[BOXES] + BOX_COLUMNS * rank
                out[at], out[at + 1] = 1, max(1 - leg_gap(here, offset, low, high) / (NEAR * step), 0.0)
                for i, corner in enumerate((low, high)):
                    for j, source in enumerate((here, goal)):
                        _put(out, at + 2 + 12 * i + 6 * j, between(source, corner), NEAR * step)
                        _put(out, at + 5 + 12 * i + 6 * j, between(source, corner), 2 * MIDDLE * step)
    return observations
