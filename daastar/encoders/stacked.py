"""The default encoder: small U-Nets in a row. Each one refines the route that the one before it found."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from daastar.encoders.blocks import conv_block, in_float32
from daastar.encoders.inputs import DIAGONAL_PLANES, GEOMETRY_PLANES, diagonals, geometry

FIRST_LOGIT = 4.0  # Few cells lie on a path, and training starts from knowing that.


class StackedUNets(nn.Module):
    """Takes any map size, in a time that grows with its cells. Each further width halves the map."""

    def __init__(self, channels: int, stride: int, widths: Sequence[int], passes: int) -> None:
        super().__init__()
        self.to_grid, channels = _to_grid(channels, stride, widths[0])
        # Where a pixel is a cell, 2 x 2 cells share one position, which saves most of the work.
        self.group = 2 if stride == 1 else 1
        planes = channels + GEOMETRY_PLANES + DIAGONAL_PLANES
        self.stem = conv_block(planes, widths[0], stride=self.group, size=self.group + 2)
        self.passes = nn.Sequential(Residual(widths[0]), *(UNet(widths) for _ in range(passes)))
        self.head = nn.Linear(widths[0], self.group**2)
        # Grouping blurs an image's edges. A binary map's are kept by its mask.
        self.from_pixel = nn.Linear(channels, 1, bias=False) if self.group > 1 and channels > 1 else None
        nn.init.zeros_(self.head.weight)
        nn.init.constant_(self.head.bias, FIRST_LOGIT)

    def forward(self, image: Tensor, start: Tensor, goal: Tensor) -> Tensor:
        seen = self.to_grid(image)
        height, width = seen.shape[2:]
        ends = start, goal, height, width
        planes = torch.cat([seen, geometry(*ends), diagonals(*ends)], dim=1)
        # Only an odd side needs it, but a padding that depends on the size makes an export far slower.
        planes = F.pad(planes, (0, self.group - 1) * 2)
        features = self.passes(self.stem(planes.contiguous(memory_format=torch.channels_last)))
        logits = in_float32(self.head, features.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
        logits = F.pixel_shuffle(logits, self.group)[:, 0, :height, :width]
        if self.from_pixel is None:
            return logits
        return logits + in_float32(self.from_pixel, seen.permute(0, 2, 3, 1))[..., 0]


def _to_grid(channels: int, stride: int, width: int) -> tuple[nn.Sequential, int]:
    """Layers that shrink an image to its cells, and how many channels they give. Overlaps show texture."""
    layers = nn.Sequential()
    while stride > 1:
        step = stride if stride % 2 else 2
        stride //= step
        outputs = max(width * 2 // max(stride, 2), 8)  # The first layers have the most pixels.
        layers.append(conv_block(channels, outputs, stride=step, size=step + 2))
        channels = outputs
    return layers, channels


class UNet(nn.Module):
    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        fine, *coarser = widths
        self.below = None
        if coarser:
            halve, narrow = conv_block(fine, coarser[0], stride=2), nn.Conv2d(coarser[0], fine, 1)
            self.below = nn.Sequential(halve, Residual(coarser[0]), UNet(coarser), narrow)
        self.merge = Residual(fine)

    def forward(self, features: Tensor) -> Tensor:
        if self.below is not None:
            doubled = F.interpolate(self.below(features), scale_factor=2.0)
            features = features + doubled[:, :, : features.shape[2], : features.shape[3]]
        return self.merge(features)


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.change = conv_block(width, width)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.change(features)
