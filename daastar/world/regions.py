"""Connected bodies of air."""

import numpy as np

from daastar.search.compiled import kernel


def take_region(free: np.ndarray, voxel: tuple[int, ...]) -> np.ndarray:
    """The voxels that axis moves reach from a free `voxel`. They are cleared in the bool array `free`."""
    region = np.zeros(free.shape, bool)
    _fill(free, region, voxel[0], voxel[1], voxel[2])
    return region


@kernel
def _fill(free: np.ndarray, region: np.ndarray, z: int, row: int, col: int) -> None:
    """A run of voxels along a row is taken at once, and then looks for the runs that it touches."""
    depth, height, width = free.shape
    runs = [(z, row, col, col + 1)]  # to look for free voxels in
    while runs:
        z, row, col, last = runs.pop()
        while col < last:
            if not free[z, row, np.uint32(col)]:
                col += 1
                continue
            first = col
            while first and free[z, row, np.uint32(first - 1)]:
                first -= 1
            while col < width and free[z, row, np.uint32(col)]:
                col += 1
            for taken in range(first, col):
                free[z, row, np.uint32(taken)], region[z, row, np.uint32(taken)] = False, True
            for layer, line in ((z - 1, row), (z + 1, row), (z, row - 1), (z, row + 1)):
                if 0 <= layer < depth and 0 <= line < height:
                    runs.append((layer, line, first, col))
