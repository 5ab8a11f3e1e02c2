"""Networks that turn a map and its endpoints into a cost for each cell."""

import math
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from daastar.encoders.compact import CompactUNet
from daastar.encoders.paper import BackboneUNet, PlainCNN
from daastar.encoders.transpath import TransPath
from daastar.errors import InputError

EncoderName = Literal["compact", "unet", "cnn", "transpath"]
MAX_LEVELS, MAX_WIDTH, MAX_STRIDE = 8, 1024, 64  # A small checkpoint must not declare a huge network.
DEFAULT_WIDTHS = {
    "compact": (16, 32, 48, 64),
    "unet": (256, 128, 64, 32),
    "cnn": (32, 64, 128, 256),
    "transpath": (64,),
}


@dataclass
class EncoderSettings:
    """`daastar.training.PlannerModule` describes each setting."""

    name: EncoderName = "compact"
    widths: list[int] | None = None
    backbone: str = "vgg16_bn"
    scale: float | None = None
    learn_scale: bool = True


class CostEncoder(nn.Module):
    """cost = scale * sigmoid(network), for images of `channels` channels and `stride` pixels to a cell."""

    def __init__(self, settings: EncoderSettings, channels: int, stride: int) -> None:
        super().__init__()
        self.network = _network(settings, channels, stride).to(memory_format=torch.channels_last)
        scale = settings.scale
        if scale is None:
            scale = 10.0 if channels > 1 or settings.name == "transpath" else 1.0
        if not 0 < scale < math.inf:
            raise InputError(f"the encoder's scale must be above 0, not {scale}")
        self.signed_scale = nn.Parameter(torch.tensor(float(scale)), requires_grad=settings.learn_scale)

    @property
    def scale(self) -> Tensor:
        return self.signed_scale.abs()

    def forward(self, image: Tensor, start: Tensor, goal: Tensor) -> Tensor:
        """(B, C, H, W) uint8 images and (B, 2) cells -> (B, H / stride, W / stride) costs."""
        pixels = image.contiguous(memory_format=torch.channels_last) * (1 / 255)
        return self.scale * self.network(pixels, start, goal).sigmoid()


def _network(settings: EncoderSettings, channels: int, stride: int) -> nn.Module:
    widths = settings.widths or DEFAULT_WIDTHS.get(settings.name, (4,))
    if len(widths) > MAX_LEVELS or not all(0 < width <= MAX_WIDTH and width % 4 == 0 for width in widths):
        raise InputError(
            f"widths must be at most {MAX_LEVELS} multiples of 4 up to {MAX_WIDTH}, not {widths}"
        )
    if channels not in (1, 3) or not 1 <= stride <= MAX_STRIDE:
        raise InputError(
            f"images must have 1 or 3 channels, and 1 to {MAX_STRIDE} pixels along a cell's side"
        )
    match settings.name:
        case "compact":
            return CompactUNet(channels, stride, widths)
        case "unet":
            return BackboneUNet(channels, stride, widths, settings.backbone)
        case "cnn":
            return PlainCNN(channels, stride, widths)
        case "transpath":
            return TransPath(channels, stride, widths[-1])
    raise InputError(f"unknown encoder {settings.name!r}; choose from {', '.join(DEFAULT_WIDTHS)}")
