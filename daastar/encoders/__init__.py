"""Networks that score each cell of a map: `(image, start, goal)` -> (B, h, w), or (B, 8, h, w) by move."""

from daastar.encoders.costs import Costs
from daastar.encoders.settings import EncoderName, EncoderSettings

__all__ = ["Costs", "EncoderName", "EncoderSettings"]
