"""The learned planner: a cost encoder and the search that follows its costs."""

from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from torch import nn

from daastar.encoders import CostEncoder, EncoderSettings
from daastar.errors import InputError
from daastar.files import file_or_shipped
from daastar.planner import weights
from daastar.planner.base import LearnedPlanner, SearchSettings
from daastar.search.layer import AngularAStar

MethodName = Literal["daa-dense", "daa-mix", "daa-min", "daa-max", "neural-astar", "random-walk", "transpath"]
LAYERS = {"daa-dense": "daa-mix", "transpath": "neural-astar"}  # methods that have another's layer


class Planner(nn.Module, LearnedPlanner):
    """A plain module: `encoder` gives costs, and `layer` is the differentiable search over them."""

    def __init__(
        self,
        method: MethodName = "daa-mix",
        encoder: EncoderSettings | None = None,
        channels: int = 1,
        stride: int = 1,
        neighbors: int = 8,
        fixed: dict[str, Any] | None = None,
    ) -> None:
        """`fixed` holds any of lam, kappa and alpha that are not to be learned, whatever the method."""
        super().__init__()
        self.method, self.channels, self.stride, self.neighbors = method, channels, stride, neighbors
        self.encoder_settings = encoder or EncoderSettings()
        self.encoder = CostEncoder(self.encoder_settings, channels, stride)
        self.fixed = fixed or {}
        self.layer = AngularAStar(LAYERS.get(method, method), neighbors=neighbors, **self.fixed)
        self.about: dict[str, Any] = {"name": method}  # how it was trained; saved with the weights

    @classmethod
    def load(cls, name: str | Path) -> "Planner":
        """Open a shipped planner by name, one of our files, or the published Neural A* or TransPath."""
        file = file_or_shipped(name, "checkpoints", ".safetensors")
        description, tensors = weights.read(file)
        try:
            settings = description["settings"]
            with torch.random.fork_rng(devices=[]):  # The first weights are random: spare the caller's state.
                planner = cls(**settings | {"encoder": EncoderSettings(**settings["encoder"])})
            planner.load_state_dict(tensors)
            planner.about |= description["about"]
        except (KeyError, TypeError, ValueError, RuntimeError) as error:
            cause = " ".join(str(error).split())[:200]
            raise InputError(f"{file}: its weights and settings do not make a planner: {cause}") from error
        if not all(tensor.isfinite().all() for tensor in tensors.values()):
            raise InputError(f"{file}: its weights hold NaN or inf; train again with a lower learning rate")
        return planner.eval()

    def save(self, file: str | Path) -> None:
        """Write a .safetensors file that `load` opens."""
        weights.write(file, self.description(), self.state_dict())

    def description(self) -> dict[str, Any]:
        settings = {
            name: getattr(self, name) for name in ("method", "channels", "stride", "neighbors", "fixed")
        }
        return weights.describe(settings | {"encoder": asdict(self.encoder_settings)}, self.about)

    def search_settings(self) -> SearchSettings:
        return SearchSettings(self.layer.weights(), self.layer.candidates, focal=self.method == "transpath")

    @torch.inference_mode()
    def _encode(self, image: np.ndarray, start: np.ndarray, goal: np.ndarray) -> np.ndarray:
        inputs = (torch.tensor(array, device=self.encoder.scale.device) for array in (image, start, goal))
        if not self.encoder.training:
            return self.encoder(*inputs).numpy(force=True)
        try:  # Planning in the middle of training must not move the batch norms' statistics.
            return self.encoder.eval()(*inputs).numpy(force=True)
        finally:
            self.encoder.train()
