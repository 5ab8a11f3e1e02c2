"""Costs for one site: a network on its layers, plus a table of what no layer shows."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from daastar.encoders.blocks import in_float32

MOVES, WIDTH = 8, 16
# Cells between a table's knots. Which way people head varies over more ground than where they tread.
PLACE_SPACINGS, MOVE_SPACINGS = (1, 2, 4, 8, 16), (4, 8, 16, 32)
# Of the knots' squares in the penalty. The high one leaves to the network all that the layers explain.
PLACE_WEIGHT, MOVE_WEIGHT = 10.0, 1.0


class GroundNetwork(nn.Module):
    """Scores from the layers in each cell and its neighbours. It knows no place, so it suits other ground."""

    def __init__(self, channels: int, stride: int) -> None:
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv2d(channels, WIDTH, stride, stride),
            nn.GELU(),
            nn.Conv2d(WIDTH, WIDTH, 3, padding=1, padding_mode="replicate"),
            nn.GELU(),
        )
        self.head = nn.Conv2d(WIDTH, 1, 1)

    def forward(self, image: Tensor, start: Tensor, goal: Tensor) -> Tensor:
        return in_float32(self.head, self.features(image)).expand(-1, MOVES, -1, -1)


class CostTable(nn.Module):
    """Scores for each cell and each move into it, summed from grids of knots at several spacings.

    A trip moves the coarse knots too, so it informs the ground beside it.
    """

    def __init__(self, grid_shape: tuple[int, int]) -> None:
        super().__init__()

        def knots(planes: int, spacing: int) -> Tensor:
            return torch.zeros(1, planes, *(-(-(side - 1) // spacing) + 1 for side in grid_shape))

        self.by_place = nn.ParameterList(knots(1, spacing) for spacing in PLACE_SPACINGS)
        self.by_move = nn.ParameterList(knots(MOVES, spacing) for spacing in MOVE_SPACINGS)

    def forward(self, height: int, width: int) -> Tensor:
        """(1, 8, height, width)."""
        levels = [*self.by_place, *self.by_move]
        return sum(
            F.interpolate(level, (height, width), mode="bilinear", align_corners=True) for level in levels
        )  # type: ignore[return-value]

    def penalty(self) -> Tensor:
        place, move = (
            torch.cat([level.flatten() for level in levels]) for levels in (self.by_place, self.by_move)
        )
        return PLACE_WEIGHT * place.square().sum() + MOVE_WEIGHT * move.square().sum()


class SiteEncoder(nn.Module):
    """The encoder of a site's planner: `network` plus `table`. It ignores the ends.

    Args:
        channels: Of the site's image.
        stride: Its pixels along a cell's side.
        grid_shape: The site's cells.
    """

    def __init__(self, channels: int, stride: int, grid_shape: tuple[int, int]) -> None:
        super().__init__()
        self.network, self.table = GroundNetwork(channels, stride), CostTable(grid_shape)

    def forward(self, image: Tensor, start: Tensor, goal: Tensor) -> Tensor:
        """(B, C, H, W) images -> (B, 8, h, w) scores."""
        scores = self.network(image, start, goal)
        return scores + self.table(*scores.shape[2:])

    def penalty(self) -> Tensor:
        """A Gaussian prior on the table, in nats, to add to the summed loss of all training trips.

        Without it the table learns a few dozen trips by heart.
        """
        return self.table.penalty()
