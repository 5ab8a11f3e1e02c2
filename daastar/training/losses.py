"""What training minimises."""

from torch import Tensor
from torch.nn import functional as F

from daastar.data.problems import LIKELY

FREE = 1e-3  # Costs far under this are all alike.


def likelihood_loss(off_path_logits: Tensor, on_path: Tensor, passable: Tensor) -> Tensor:
    """The cross-entropy of each free cell's lying on the path. `on_path` is a mask, or exact chances."""
    return F.binary_cross_entropy_with_logits(-off_path_logits, on_path, weight=passable)


def cost_loss(predicted: Tensor, true_cost: Tensor) -> Tensor:
    """Huber's error of the costs' logarithms: a cheap cell's error counts as much as a dear one's."""
    return F.smooth_l1_loss((predicted + FREE).log(), (true_cost + FREE).log(), beta=0.2)


def path_loss(history: Tensor, reference: Tensor) -> Tensor:
    """The mean L1 distance between the closed cells and the reference path's."""
    return (history - reference).abs().mean()


def probability_loss(predicted: Tensor, probability: Tensor, masked: bool) -> Tensor:
    """TransPath's squared error; if `masked`, only where the prediction is under a half, as in DAA*-mask."""
    error = (predicted - probability * (probability >= LIKELY)).square()
    return (error * (predicted < 0.5) if masked else error).mean()
