"""What a harvesting UAV observes. No part holds a route, or a distance along one."""

import math

import numpy as np

from daastar.maps.harvest import NO_FLY
from daastar.rl.envs.harvest_dynamics import MOVES, HarvestFleet, Index, Radio, can_fly, nominal_rate
from daastar.search.compiled import kernel

PARTS = "time", "last_action", "position", "no_fly", "targets", "local", "global", "uncentred"
TIME, LAST_ACTION, POSITION, NO_FLY_WINDOW, TARGETS, LOCAL, GLOBAL, UNCENTRED = range(len(PARTS))
TIME_SCALES = 25, 200, 1600  # steps
OFFSET_SCALES = 1, 6, 32  # cells
FULL_DEVICE = 20.0  # units of data
LISTED_DEVICES, LISTED_ZONES, TARGET_COLUMNS = 10, 2, 20
ZONE_GAP = 8  # cells; a landing cell this far from the nearest one counts as another zone
SIGHT = 8  # cells; how far a target's row says that the air around it is clear
DATA, UAV = 3, 4  # the channels that follow a map's three layers


def part_sizes(view: int, overview: int, shape: tuple[int, ...]) -> dict[str, int]:
    side = 2 * view + 1
    listed = (LISTED_DEVICES + LISTED_ZONES) * TARGET_COLUMNS
    sizes = (
        len(TIME_SCALES),
        len(MOVES),
        2,
        side**2,
        listed,
        4 * side**2,
        4 * overview**2,
        5 * math.prod(shape),
    )
    return dict(zip(PARTS, sizes, strict=True))


@kernel
def _clipped(value: float) -> float:
    return min(max(value, -1.0), 1.0)


@kernel
def observe(
    fleet_fields: tuple,
    radio_fields: tuple,
    starts: np.ndarray,
    view: int,
    overview: int,
    sums: np.ndarray,
    pads: np.ndarray,
) -> np.ndarray:
    """Build the observations. `starts` has each part's first index, or -1, and then the size.

    `sums` has the summed-area table of each map's layers, and `pads` its landing cells.
    """
    fleet, radio = HarvestFleet(*fleet_fields), Radio(*radio_fields)
    observations = np.zeros((len(fleet.world), starts[-1]), np.float32)
    (height, width), side = fleet.home.shape[1:], 2 * view + 1
    for uav, world in enumerate(fleet.world):
        out, layers = observations[uav], fleet.layers[world]
        row, col = fleet.cell[uav, 0], fleet.cell[uav, 1]
        at = starts[TIME]
        if at >= 0:
            for i, scale in enumerate(TIME_SCALES):
                out[at + i] = _clipped(fleet.time_left[uav] / scale)
        at = starts[LAST_ACTION]
        if at >= 0:
            out[at + fleet.last_action[uav]] = 1
        at = starts[POSITION]
        if at >= 0:
            out[at], out[at + 1] = 2 * row / height - 1, 2 * col / width - 1
        at = starts[NO_FLY_WINDOW]
        if at >= 0:
            _crop(layers, row - view, col - view, out[at : at + side**2].reshape(1, side, side), 1)
        at = starts[TARGETS]
        if at >= 0:
            rows = out[at : at + (LISTED_DEVICES + LISTED_ZONES) * TARGET_COLUMNS].reshape(-1, TARGET_COLUMNS)
            _list_targets(fleet, radio, uav, pads[world], rows)
        at = starts[LOCAL]
        if at >= 0:
            window = out[at : at + 4 * side**2].reshape(4, side, side)
            _crop(layers, row - view, col - view, window, 3)
            _mark_data(fleet, uav, row - view, col - view, 1, window[DATA])
        at = starts[GLOBAL]
        if at >= 0:
            window = out[at : at + 4 * overview**2].reshape(4, overview, overview)
            pool = -(-(2 * max(height, width) - 1) // overview)  # so that the whole map is always in view
            top, left = row - pool * overview // 2, col - pool * overview // 2
            _pool(sums[world], top, left, pool, window)
            _mark_data(fleet, uav, top, left, pool, window[DATA])
        at = starts[UNCENTRED]
        if at >= 0:
            window = out[at : at + 5 * height * width].reshape(5, height, width)
            _crop(layers, 0, 0, window, 3)
            _mark_data(fleet, uav, 0, 0, 1, window[DATA])
            window[UAV, row, col] = 1
    return observations


@kernel
def _crop(layers: np.ndarray, top: int, left: int, window: np.ndarray, count: int) -> None:
    """Copy a window of the first `count` layers. All beyond the map is no-fly."""
    window[NO_FLY] = 1
    for layer in range(count):
        for row in range(max(top, 0), min(top + window.shape[1], layers.shape[1])):
            for col in range(max(left, 0), min(left + window.shape[2], layers.shape[2])):
                window[layer, row - top, col - left] = layers[layer, row, col]


@kernel
def _pool(sums: np.ndarray, top: int, left: int, pool: int, window: np.ndarray) -> None:
    """Average the three layers over squares of `pool` cells, by their summed-area tables."""
    height, width, share = sums.shape[1] - 1, sums.shape[2] - 1, 1 / pool**2
    window[NO_FLY] = 1
    for i in range(max(-top // pool, 0), min((height - 1 - top) // pool + 1, window.shape[1])):
        above, below = max(top + i * pool, 0), min(top + (i + 1) * pool, height)
        for j in range(max(-left // pool, 0), min((width - 1 - left) // pool + 1, window.shape[2])):
            first, stop = max(left + j * pool, 0), min(left + (j + 1) * pool, width)
            for layer in range(3):
                count = sums[layer, below, stop] - sums[layer, above, stop]
                count += sums[layer, above, first] - sums[layer, below, first]
                count += (layer == NO_FLY) * (pool**2 - (below - above) * (stop - first))
                window[layer, i, j] = min(count * share, 1.0)


@kernel
def _mark_data(fleet: HarvestFleet, uav: int, top: int, left: int, pool: int, channel: np.ndarray) -> None:
    """Add up the devices' data in each pooled cell. A lone device would hardly show in a mean."""
    for device in range(fleet.data.shape[1]):
        i, j = (fleet.devices[uav, device, 0] - top) // pool, (fleet.devices[uav, device, 1] - left) // pool
        if 0 <= i < channel.shape[0] and 0 <= j < channel.shape[1]:
            channel[i, j] = min(channel[i, j] + fleet.data[uav, device] / FULL_DEVICE, 1.0)


@kernel
def _list_targets(fleet: HarvestFleet, radio: Radio, uav: int, pads: np.ndarray, rows: np.ndarray) -> None:
    """The landing zones and the devices with data that would be nearest if nothing were in the way."""
    layers, cell, time = fleet.layers[fleet.world[uav]], fleet.cell[uav], fleet.time_left[uav]
    nearest = -1
    for zone in range(LISTED_ZONES):
        least, best = math.inf, -1
        for pad in range(len(pads)):
            apart = nearest < 0 or _gap(pads, pad, pads[nearest, 0], pads[nearest, 1]) >= ZONE_GAP
            gap = _gap(pads, pad, cell[0], cell[1])
            if apart and gap < least:
                least, best = gap, pad
        if best >= 0:
            _describe(layers, cell, time, pads[best], rows[zone])
            rows[zone, -4], nearest = 1, best
    places, data = fleet.devices[uav], fleet.data[uav]
    live = np.flatnonzero(data)
    while len(live) > LISTED_DEVICES:
        furthest = live[0]
        for device in live:
            if _gap(places, device, cell[0], cell[1]) > _gap(places, furthest, cell[0], cell[1]):
                furthest = device
        live = live[live != furthest]
    for number, device in enumerate(live):
        out = rows[LISTED_ZONES + number]
        _describe(layers, cell, time, places[device], out)
        rate = nominal_rate(fleet, radio, uav, device, cell[0], cell[1])
        out[-3], out[-2] = min(data[device] / FULL_DEVICE, 1.0), min(data[device] / 2, 1.0)
        out[-1] = min(math.sqrt(rate), 1.0)


@kernel
def _gap(places: np.ndarray, index: Index, row: int, col: int) -> int:
    return abs(places[index, 0] - row) + abs(places[index, 1] - col)


@kernel
def _describe(layers: np.ndarray, cell: np.ndarray, time: int, place: np.ndarray, out: np.ndarray) -> None:
    """Write a target's row: 1, its offset, its distance and the time left then, its place, its clearance."""
    rows, cols = place[0] - cell[0], place[1] - cell[1]
    gap = abs(rows) + abs(cols)
    out[0] = 1
    for i, scale in enumerate(OFFSET_SCALES):
        out[1 + 2 * i], out[2 + 2 * i] = _clipped(rows / scale), _clipped(cols / scale)
    out[7], out[8] = _clipped(gap / 24 - 1), _clipped((time - gap) / 16 - 1)
    out[9] = _clipped((time - gap) / 64 - 1)
    out[10], out[11] = 2 * place[0] / layers.shape[1] - 1, 2 * place[1] / layers.shape[2] - 1
    for move in range(4):
        for ahead in range(SIGHT):
            if not can_fly(layers, place[0] + ahead * MOVES[move, 0], place[1] + ahead * MOVES[move, 1]):
                break
            out[12 + move] += 1 / SIGHT
