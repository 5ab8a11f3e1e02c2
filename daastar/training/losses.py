"""What training minimises."""

from torch import Tensor

from daastar.data.problems import LIKELY


def path_loss(history: Tensor, reference: Tensor) -> Tensor:
    """The mean L1 distance between the closed cells and the reference path's."""
    return (history - reference).abs().mean()


def probability_loss(predicted: Tensor, probability: Tensor, masked: bool) -> Tensor:
    """TransPath's squared error; if `masked`, only where the prediction is under a half, as in DAA*-mask."""
    error = (predicted - probability * (probability >= LIKELY)).square()
    return (error * (predicted < 0.5) if masked else error).mean()
