"""Networks that turn a map and its endpoints into a cost for each cell."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from daastar.encoders.compact import CompactUNet
from daastar.encoders.paper import BackboneUNet, PlainCNN
from daastar.encoders.stacked import StackedUNets
from daastar.encoders.transpath import TransPath
from daastar.errors import InputError

EncoderName = Literal["stacked", "compact", "unet", "cnn", "transpath"]
CostName = Literal["sigmoid", "surprise"]
COSTS: dict[str, Callable[[Tensor], Tensor]] = {"sigmoid": torch.sigmoid, "surprise": nn.functional.softplus}
# A small checkpoint must not declare a huge network.
MAX_LEVELS, MAX_WIDTH, MAX_STRIDE, MAX_BLOCKS = 8, 1024, 64, 32
DEFAULT_WIDTHS = {
    "stacked": (32, 48, 64, 64),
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
    cost: CostName = "sigmoid"
    passes: int = 2


class CostEncoder(nn.Module):
    """Costs for images of `channels` channels and `stride` pixels to a cell.

    The network gives the logit of a cell's lying off the path. With p the chance that it lies on it,
    a "sigmoid" cost is scale * (1 - p), and a "surprise" is scale * -log p.
    """

    def __init__(self, settings: EncoderSettings, channels: int, stride: int) -> None:
        super().__init__()
        self.network = _network(settings, channels, stride).to(memory_format=torch.channels_last)
        self.unscaled, scale = COSTS[settings.cost], settings.scale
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
        return self.costs(self.logits(image, start, goal))

    def logits(self, image: Tensor, start: Tensor, goal: Tensor) -> Tensor:
        return self.network(image.contiguous(memory_format=torch.channels_last) * (1 / 255), start, goal)

    def costs(self, logits: Tensor) -> Tensor:
        return self.scale * self.unscaled(logits)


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
        case "stacked":
            if not 1 <= settings.passes <= MAX_BLOCKS // len(widths):
                raise InputError(f"passes must lie between 1 and {MAX_BLOCKS // len(widths)} at this depth")
            return StackedUNets(channels, stride, widths, settings.passes)
        case "compact":
            return CompactUNet(channels, stride, widths)
        case "unet":
            return BackboneUNet(channels, stride, widths, settings.backbone)
        case "cnn":
            return PlainCNN(channels, stride, widths)
        case "transpath":
            return TransPath(channels, stride, widths[-1])
    raise InputError(f"unknown encoder {settings.name!r}; choose from {', '.join(DEFAULT_WIDTHS)}")
