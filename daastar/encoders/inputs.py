"""The endpoints, as planes for a network to read."""

import torch
from torch import Tensor
from torch.nn import functional as F


def offsets(point: Tensor, height: int, width: int) -> tuple[Tensor, Tensor]:
    """Each cell's row and column less the point's, as (B, 1, H, 1) and (B, 1, 1, W) floats."""
    rows = torch.arange(height, device=point.device)[:, None] - point[:, 0, None, None, None]
    cols = torch.arange(width, device=point.device) - point[:, 1, None, None, None]
    return rows.float(), cols.float()


def with_endpoints(image: Tensor, start: Tensor, goal: Tensor, stride: int = 1) -> Tensor:
    """The paper's input: the image, and one more channel that is 1 on the start's and the goal's pixels."""
    shape = image.shape[2] // stride, image.shape[3] // stride
    ends = (offsets(point, *shape) for point in (start, goal))
    at_start, at_goal = (((rows == 0) & (cols == 0)).float() for rows, cols in ends)
    marks = at_start + at_goal
    if stride > 1:
        marks = F.interpolate(marks, scale_factor=stride)
    return torch.cat([image, marks], dim=1).contiguous(memory_format=torch.channels_last)


GEOMETRY_PLANES, DIAGONAL_PLANES = 7, 4


def geometry(start: Tensor, goal: Tensor, height: int, width: int) -> Tensor:
    """What each cell can know of the endpoints with the walls ignored: it is the result of no search.

    For both ends a soft mark and the two offsets; then how small a detour passing through the cell is.
    """
    planes, detour = [], -(start - goal).abs().amax(dim=1).float()[:, None, None, None]
    for point in (start, goal):
        rows, cols = offsets(point, height, width)
        distance = torch.maximum(rows.abs(), cols.abs())
        detour = detour + distance
        planes += [
            _fading(distance / 2),
            *(torch.tanh(axis / 32).expand_as(distance) for axis in (rows, cols)),
        ]
    return torch.cat([*planes, _fading(detour / 4)], dim=1)


def diagonals(start: Tensor, goal: Tensor, height: int, width: int) -> Tensor:
    """On which side of each end's two diagonals a cell lies. Shortest paths are bounded by these lines."""
    ends = (offsets(point, height, width) for point in (start, goal))
    return torch.cat([torch.tanh((rows + sign * cols) / 2) for rows, cols in ends for sign in (1, -1)], dim=1)


def _fading(distance: Tensor) -> Tensor:
    return torch.exp(-distance.clamp(max=30))  # Further down lie the denormal floats, which are slow.
