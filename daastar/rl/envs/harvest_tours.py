"""The tour planner. It picks the devices and their order exactly (Held and Karp), on an estimate of the time.

A tour flies shortest ways between posts: the cells where each device is heard best. As the radio works from
afar, the UAV seldom goes all the way to a post, and so the planner chooses again at every step.
"""

import math
from typing import NamedTuple

import numpy as np

from daastar.errors import InputError
from daastar.rl.envs.harvest_dynamics import LAND, MOVES, HarvestFleet, Radio, nominal_rate, serve
from daastar.search.bellman_ford import bellman_ford
from daastar.search.compiled import kernel
from daastar.search.integers import trailing_zeros

MAX_DEVICES = 12
MAX_NUMBERS = 2**27  # in the tables of all UAVs


class TourWeights(NamedTuple):
    """The terms of a tour's cost, in steps. They were chosen on validation scenarios."""

    lost_data: float = 50.0  # for each unit that is left behind
    overrun: float = 150.0  # for each step by which a tour seems too long
    saving: float = 2.0  # that the radio's range takes off a tour, for each device
    early: float = 0.2  # the worth of a unit that is gathered now
    tail: float = 1.0  # the share of a move's data that flying on will bring again
    tie: float = 0.3  # an action that costs no more than this over the best is as good


class Tours(NamedTuple):
    """The planner's tables, with a row for each UAV."""

    distance: np.ndarray  # (devices, H * W): the moves to each post
    data_rate: np.ndarray  # (devices,): the data that a step at the post brings
    # (sets, devices): the moves from a member's post, by all the others, to a landing cell
    tour_length: np.ndarray

    @staticmethod
    def empty(fleet: HarvestFleet) -> "Tours":
        (count, devices), cells = fleet.data.shape, fleet.home[0].size
        if devices > MAX_DEVICES:
            raise InputError(f"the tour planner takes up to {MAX_DEVICES} devices, not {devices}")
        if count * devices * (cells + 2**devices) > MAX_NUMBERS:
            raise InputError(f"the tours of {count:,} UAVs on {cells:,} cells are over the limit; use fewer")
        shapes = (devices, cells), (devices,), (2**devices, devices)
        return Tours(*(np.zeros((count, *shape)) for shape in shapes))


@kernel
def held_karp(
    fleet_fields: tuple, radio_fields: tuple, tour_fields: tuple, exits: np.ndarray, uav: int
) -> None:
    """Fill one UAV's tables: the posts, and by Held and Karp (1962) the shortest tour of each set."""
    fleet, radio, tours = HarvestFleet(*fleet_fields), Radio(*radio_fields), Tours(*tour_fields)
    world, width, distance, tour_length = (
        fleet.world[uav],
        fleet.home.shape[2],
        tours.distance[uav],
        tours.tour_length[uav],
    )
    jumps, lengths = MOVES[:4, 0] * width + MOVES[:4, 1], np.ones(4)
    flyable = np.full(distance.shape[1], np.inf)
    flyable[fleet.cell[uav, 0] * width + fleet.cell[uav, 1]] = 0
    bellman_ford(exits[world], jumps, lengths, flyable)
    live, posts = np.flatnonzero(fleet.data[uav]), np.zeros(len(distance), np.int64)
    for device in live:
        own, best = fleet.devices[uav, device, 0] * width + fleet.devices[uav, device, 1], -1.0
        for cell in np.full(1, own) if flyable[own] < np.inf else np.flatnonzero(flyable < np.inf):
            rate = nominal_rate(fleet, radio, uav, device, cell // width, cell % width)
            if rate > best:
                best, posts[device] = rate, cell
        tours.data_rate[uav, device] = max(best * radio.slots, 1e-12)
        distance[device] = np.inf
        distance[device, posts[device]] = 0
        bellman_ford(exits[world], jumps, lengths, distance[device])
    for members in range(1, 2 << live[-1] if len(live) else 0):
        for first in live:
            others = members ^ 1 << first
            if others < members:
                least = math.inf if others else fleet.home[world, posts[first] // width, posts[first] % width]
                for then in live:
                    if others >> then & 1:
                        least = min(least, distance[then, posts[first]] + tour_length[others, then])
                tour_length[members, first] = least


@kernel
def action_costs(
    fleet_fields: tuple, radio_fields: tuple, tour_fields: tuple, weight_fields: tuple, safe: np.ndarray
) -> np.ndarray:
    """For each UAV and action, the cost of the best tour that begins with it; inf if it is not `safe`."""
    fleet, radio = HarvestFleet(*fleet_fields), Radio(*radio_fields)
    tours, weights = Tours(*tour_fields), TourWeights(*weight_fields)
    costs, width, devices = np.full(safe.shape, np.inf), fleet.home.shape[2], fleet.data.shape[1]
    no_noise, (way, wait, saved) = np.zeros((radio.slots, devices)), np.zeros((3, devices))
    for uav in range(len(safe)):
        data, here, tour_length = fleet.data[uav], fleet.cell[uav], tours.tour_length[uav]
        if safe[uav, LAND]:
            costs[uav, LAND] = 1 + weights.lost_data * data.sum()
        for action in range(LAND):
            if not safe[uav, action]:
                continue
            row, col = here[0] + MOVES[action, 0], here[1] + MOVES[action, 1]
            after = data.copy()
            gathered, _ = serve(fleet, radio, uav, action, no_noise, after)
            live, at_stake, spare = 0, 0.0, fleet.time_left[uav] - 2.0  # This step and the landing take two.
            for device in range(devices):
                if data[device] > 0:
                    left = after[device] - weights.tail * (data[device] - after[device])
                    saved[device] = min(
                        weights.saving, tours.distance[uav, device, here[0] * width + here[1]]
                    )
                    way[device] = tours.distance[uav, device, row * width + col]
                    wait[device] = left / tours.data_rate[uav, device]
                    if left > 0:
                        live, at_stake = live | 1 << device, at_stake + data[device]
                    else:
                        spare += saved[device]
            least, members = fleet.home[fleet.world[uav], row, col] + weights.lost_data * at_stake, live
            while members:
                moves, waits, slack, lost, bits = math.inf, 0.0, spare, at_stake, members
                while bits:
                    device, bits = trailing_zeros(bits), bits & (bits - 1)
                    moves = min(moves, way[device] + tour_length[members, device])
                    waits, slack, lost = waits + wait[device], slack + saved[device], lost - data[device]
                late = max(moves + waits - slack, 0.0)
                least = min(least, moves + waits + weights.lost_data * lost + weights.overrun * late)
                members = (members - 1) & live
            costs[uav, action] = 2 + least - weights.early * gathered
    return costs
