"""DAA* as a differentiable torch function and module (Xu, "DAA*: Deep Angular A Star", 2025).

Unlike in the authors' code, a problem's result and gradient do not depend on the rest of its batch.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from daastar.errors import InputError
from daastar.search.angular import Weights, check_settings
from daastar.search.operators import differentiable_search


class Method(NamedTuple):
    fixed: dict[str, float]  # the weights that are not learned
    candidates: int = 1


METHODS = {
    "neural-astar": Method(Weights()._asdict()),
    "random-walk": Method(Weights()._asdict(), candidates=3),
    "daa-min": Method({"alpha": 1.0}),
    "daa-max": Method({"alpha": 0.0}),
    "daa-mix": Method({}),
}


class SearchOutput(NamedTuple):
    """What the differentiable search returns for a batch.

    Attributes:
        history: (B, H, W), 1 on the closed cells, both ends included. Gradients flow through it.
        path: (B, H, W), 1 on the path, and all 0 where there is none. It has no gradient.
        solved: (B,) bool: whether the goal was reached.
    """

    history: Tensor
    path: Tensor
    solved: Tensor


def angular_astar(
    cost: Tensor,
    start: Tensor,
    goal: Tensor,
    passable: Tensor | None = None,
    lam: float | Tensor = 0.5,
    kappa: float | Tensor = 0.0,
    alpha: float | Tensor = 0.5,
    neighbors: int = 8,
    corner_cutting: bool = False,
    max_steps: int | None = None,
    candidates: int = 1,
) -> SearchOutput:
    """Run the DAA* search (Xu 2025) on a batch of cost maps, so that a network can learn through it.

    Each step closes the open cell of least f = lam * (cost + heuristic) + (1 - lam) * g. A move adds to g the
    cost of the cell that it leaves, and kappa * (alpha * turn + (1 - alpha) * (pi - turn)), with the turn in
    radians. The backward pass treats each choice as a softmax of -f / sqrt(W), as Neural A* does (Yonetani et
    al. 2021). The defaults give Neural A*'s search. docs/training/search.md has the details.

    Args:
        cost: (B, H, W), at least 0; inf is a wall. It may be on any device, and the result follows it.
        start: (B, 2) integers, as (row, col).
        goal: The same.
        passable: (B, H, W), True where free. By default every cell is.
        lam: In [0, 1]: the weight of a cell's cost and heuristic, against the cost so far.
        kappa: At least 0: the weight of the angle term.
        alpha: In [0, 1]: 1 penalises turning, 0 penalises going straight.
        neighbors: 4 or 8.
        corner_cutting: Whether a diagonal move may pass a blocked cell beside it.
        max_steps: The most cells to close before giving up.
        candidates: Above 1, each step draws among that many best cells, from torch's random state.

    Returns:
        `history`, `path` and `solved`. The history is differentiable in `cost`, `lam`, `kappa` and `alpha`.

    Raises:
        InputError: If a shape or a setting is wrong, a cost is NaN or negative, or an end is not a free cell.

    Example:
        >>> cost = torch.ones(1, 3, 3, requires_grad=True)
        >>> out = angular_astar(cost, torch.tensor([[0, 0]]), torch.tensor([[2, 2]]))
        >>> out.path[0].nonzero().tolist()
        [[0, 0], [1, 1], [2, 2]]
        >>> (out.history - torch.eye(3)).abs().mean().backward()  # the papers' loss
    """
    cost = as_tensor(cost)
    # The kernels run on the CPU, in float32 at least. Autograd carries the gradient back across the copies.
    host_cost = cost.to("cpu", torch.float64 if cost.dtype == torch.float64 else torch.float32)
    weights = _as_weights(lam, kappa, alpha)
    history, path, solved = differentiable_search(
        host_cost,
        weights,
        as_tensor(start).cpu(),
        as_tensor(goal).cpu(),
        None if passable is None else as_tensor(passable).to("cpu", torch.bool),
        torch.randint(2**62, (), device="cpu") if candidates > 1 else None,
        neighbors,
        corner_cutting,
        max_steps,
        candidates,
        torch.is_grad_enabled() and (host_cost.requires_grad or weights.requires_grad),
    )
    return SearchOutput(history.to(cost.device), path.to(cost.device), solved.to(cost.device))


class AngularAStar(nn.Module):
    """The DAA* search (Xu 2025) as a module that learns `lam`, `kappa` and `alpha`; see `angular_astar`.

    A learned weight is the sigmoid of a parameter, and starts at 0.5.

    Args:
        method: "daa-mix" learns all three weights; "daa-min" and "daa-max" fix alpha at 1 and 0;
            "neural-astar" and "random-walk" have no angle term and learn none.
        lam: A number fixes this weight, whatever the method.
        kappa: The same.
        alpha: The same.
        neighbors: 4 or 8.
        corner_cutting: Whether a diagonal move may pass a blocked cell beside it.
        max_steps: The most cells to close before giving up.

    Raises:
        InputError: If the method is unknown, or a setting is out of its range.
    """

    def __init__(
        self,
        method: str = "daa-mix",
        *,
        lam: float | None = None,
        kappa: float | None = None,
        alpha: float | None = None,
        neighbors: int = 8,
        corner_cutting: bool = False,
        max_steps: int | None = None,
    ) -> None:
        super().__init__()
        if method not in METHODS:
            raise InputError(f"unknown method {method!r}; choose from {', '.join(METHODS)}")
        preset = METHODS[method]
        given = {"lam": lam, "kappa": kappa, "alpha": alpha}
        self.fixed = preset.fixed | {name: value for name, value in given.items() if value is not None}
        check_settings(Weights(**self.fixed), neighbors, max_steps)
        learned = [name for name in Weights._fields if name not in self.fixed]
        self.logits = nn.ParameterDict({name: nn.Parameter(torch.zeros(())) for name in learned})
        self.candidates = preset.candidates
        self.neighbors, self.corner_cutting, self.max_steps = neighbors, corner_cutting, max_steps

    def _weight(self, name: str) -> float | Tensor:
        return self.fixed[name] if name in self.fixed else self.logits[name].sigmoid()

    lam = property(lambda self: self._weight("lam"))
    kappa = property(lambda self: self._weight("kappa"))
    alpha = property(lambda self: self._weight("alpha"))

    @torch.no_grad()
    def weights(self) -> Weights:
        """The three weights as they now stand."""
        return Weights(float(self.lam), float(self.kappa), float(self.alpha))

    @torch.no_grad()
    def set_weights(self, weights: Mapping[str, float]) -> None:
        """Give learned weights these values, each in [0, 1]."""
        for name, value in weights.items():
            self.logits[name].copy_(
                torch.tensor(value, dtype=torch.float64).logit(eps=1e-9).to(self.logits[name].dtype)
            )

    def forward(
        self, cost: Tensor, start: Tensor, goal: Tensor, passable: Tensor | None = None, **settings: Any
    ) -> SearchOutput:
        """Search a batch with the present weights. The arguments and the result are those of `angular_astar`.

        `settings` replace this layer's `neighbors`, `corner_cutting` or `max_steps` for one call.
        """
        own: dict[str, Any] = {
            "neighbors": self.neighbors,
            "corner_cutting": self.corner_cutting,
            "max_steps": self.max_steps,
        }
        weights = self.lam, self.kappa, self.alpha
        return angular_astar(
            cost, start, goal, passable, *weights, candidates=self.candidates, **own | settings
        )


def as_tensor(values: Any) -> Tensor:
    # The copy suits read-only and reversed arrays, which torch cannot view.
    return values if isinstance(values, Tensor) else torch.from_numpy(np.array(values))


def _as_weights(*weights: float | Tensor) -> Tensor:
    if not any(isinstance(weight, Tensor) for weight in weights):
        return torch.tensor(weights, dtype=torch.float64, device="cpu")
    # MPS has no float64.
    on_host = (weight.cpu() if isinstance(weight, Tensor) else weight for weight in weights)
    return torch.stack(
        [torch.as_tensor(weight, dtype=torch.float64, device="cpu").reshape(()) for weight in on_host]
    )
