"""One small U-Net, for training with the search loss on a CPU."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from daastar.encoders.blocks import SelfAttention, across_cells, conv_block, in_float32
from daastar.encoders.inputs import GEOMETRY_PLANES, geometry


class CompactUNet(nn.Module):
    """Takes any map size. Each further width halves the map; attention at the bottom sees all of it."""

    def __init__(self, channels: int, stride: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.to_grid = nn.Sequential()
        while stride > 1:  # An image larger than the grid is cut into patches, and the patches are merged.
            size = next((size for size in (4, 2) if stride % size == 0), stride)
            patches = nn.Conv2d(channels, widths[0], size, size, bias=False)
            self.to_grid.extend([patches, nn.BatchNorm2d(widths[0]), nn.ReLU(inplace=True)])
            channels, stride = widths[0], stride // size
        self.stem = conv_block(channels + GEOMETRY_PLANES, widths[0])
        levels = list(pairwise(widths))
        self.down = nn.ModuleList(
            nn.Sequential(conv_block(fine, coarse, stride=2), conv_block(coarse, coarse))
            for fine, coarse in levels
        )
        self.attention = SelfAttention(widths[-1])
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in reversed(levels))
        self.up = nn.ModuleList(conv_block(fine, fine) for fine, _ in reversed(levels))
        self.head = nn.Linear(widths[0], 1)

    def forward(self, image: Tensor, start: Tensor, goal: Tensor) -> Tensor:
        seen = self.to_grid(image)
        planes = torch.cat([seen, geometry(start, goal, *seen.shape[2:])], dim=1)
        features = self.stem(planes.contiguous(memory_format=torch.channels_last))
        skips = []
        for down in self.down:
            skips.append(features)
            features = down(features)
        features = across_cells(partial(in_float32, self.attention), features)
        for narrow, up, skip in zip(self.narrow, self.up, reversed(skips), strict=True):
            features = up(skip + F.interpolate(narrow(features), size=skip.shape[2:]))
        return in_float32(self.head, features.permute(0, 2, 3, 1))[..., 0]
