"""The LightningModule: it wraps a plain `Planner` in a loss, an optimiser and validation."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pytorch_lightning as pl
import torch
from pytorch_lightning.callbacks import Timer
from torch import Tensor

from daastar.data.problems import Problems
from daastar.encoders import EncoderName, EncoderSettings
from daastar.errors import InputError
from daastar.evaluation import Entrant, score_batch
from daastar.metrics.measures import Scores
from daastar.planner import weights
from daastar.planner.model import MethodName, Planner
from daastar.search.paths import path_masks
from daastar.training.losses import path_loss, probability_loss

WARM_UP = 0.03  # of the run


class PlannerModule(pl.LightningModule):
    def __init__(
        self,
        method: MethodName = "daa-mix",
        name: str | None = None,
        encoder: EncoderName = "compact",
        widths: list[int] | None = None,
        backbone: str = "vgg16_bn",
        scale: float | None = None,
        learn_scale: bool = True,
        path_weight: float = 1.0,
        probability_weight: float = 0.0,
        probability_mask: bool = False,
        search_share: float = 0.25,
        optimizer: Literal["adamw", "rmsprop"] = "adamw",
        lr: float = 3e-3,
        search_lr: float | None = None,
        schedule: Literal["linear", "constant"] = "linear",
        select: Sequence[Literal["SPR", "PSIM", "Ep", "Ep-authors", "Hist"]] = ("SPR", "PSIM"),
        channels: int = 1,
        stride: int = 1,
        neighbors: int = 8,
    ) -> None:
        """Trains a planner. The paper's own settings, where they differ from these, are in configs/paper.

        Args:
            method: The search, and which of its weights are learned.
            name: The planner's row in a table. By default the method.
            encoder: "compact" is our small U-Net; the others are the papers' networks.
            widths: The channels of each level. By default the encoder's usual ones.
            backbone: For the "unet" encoder: the name of any timm model.
            scale: The greatest cost. By default 1 on binary maps, and 10 on images and for "transpath".
            learn_scale: Whether training may change the scale.
            path_weight: Of the L1 loss between the closed cells and the reference path.
            probability_weight: Of the squared error to the path probability map, which Aug-TMPD has.
            probability_mask: Whether that error counts only where the predicted probability is under 0.5.
            search_share: The share of a map's cells that a search may close in training.
            optimizer: AdamW or RMSprop.
            lr: The peak learning rate.
            search_lr: The same for lam, kappa, alpha and the scale. By default `lr`.
            schedule: "linear" warms up, then falls to 0 at the run's last step or time limit.
            select: The best weights have the best mean of each validation problem's harmonic mean of
                these measures. Hist counts as 100 - Hist.
            channels: 1 for binary maps, 3 for RGB. `daastar train` takes this from the data.
            stride: Pixels along a cell's side; from the data too.
            neighbors: The moves that `Planner.plan` will use; from the data too.
        """
        super().__init__()
        if min(path_weight, probability_weight) < 0 or not path_weight + probability_weight > 0:
            raise InputError("path_weight and probability_weight must be at least 0, and not both 0")
        if method == "transpath" and path_weight:
            raise InputError(
                "transpath's search has no gradient: set path_weight to 0, probability_weight to 1"
            )
        if not (0 < search_share <= 1 and lr > 0 and select):
            raise InputError(
                "search_share must lie in (0, 1], lr must be above 0, and select must name a measure"
            )
        self.save_hyperparameters(logger=False)
        settings = EncoderSettings(encoder, widths, backbone, scale, learn_scale)
        self.planner = Planner(method, settings, channels, stride, neighbors)
        self.planner.about["name"] = name or method

    def training_step(self, problems: Problems, _: int) -> Tensor:
        settings, layout = self.hparams, problems.layout
        if (layout.channels, layout.stride) != (self.planner.channels, self.planner.stride):
            raise InputError(
                f"the data needs PlannerModule(channels={layout.channels}, stride={layout.stride})"
            )
        image, start, goal = map(self._tensor, (problems.image, problems.start, problems.goal))
        cost = self.planner.encoder(image, start, goal)
        if cost.detach().sum().isnan():
            raise InputError(f"training diverged at step {self.global_step}; lower --model.lr")
        loss = cost.new_zeros(())
        if settings["path_weight"]:
            steps = max(int(settings["search_share"] * cost[0].numel()), 1)
            ends = problems.start, problems.goal
            history = self.planner.layer(
                cost, *ends, problems.passable, max_steps=steps, **layout.moves
            ).history
            reference = self._tensor(path_masks(problems.reference, layout.grid_shape)).float()
            loss = loss + settings["path_weight"] * path_loss(history, reference)
        if settings["probability_weight"]:
            if problems.probability is None:
                raise InputError("this data has no path probability maps: set probability_weight to 0")
            predicted, target = 1 - cost / self.planner.encoder.scale, self._tensor(problems.probability)
            error = probability_loss(predicted, target, settings["probability_mask"])
            loss = loss + settings["probability_weight"] * error
        self.log("train/loss", loss, prog_bar=True, batch_size=len(problems))
        return loss

    def validation_step(self, problems: Problems, _: int) -> None:
        select = self.hparams["select"]
        (scores,) = score_batch(problems, [Entrant("the planner", self.planner)], "Ep-authors" in select)
        scores["score"] = _harmonic_mean(scores, select)
        for name in ("score", "SPR", "PSIM", "CD", "Ep", "Hist"):
            shown = name in ("SPR", "PSIM", "Ep")
            mean = float(np.nanmean(scores[name]))
            self.log(f"val/{name}", mean, prog_bar=shown, batch_size=len(problems), sync_dist=True)

    def on_validation_epoch_end(self) -> None:
        learned = self.planner.layer.weights()._asdict() | {"scale": self.planner.encoder.scale.item()}
        self.log_dict({f"weights/{name}": value for name, value in learned.items()}, sync_dist=True)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        encoder = self.planner.encoder
        groups: list[dict[str, Any]] = [
            {"params": encoder.network.parameters()},
            {"params": [encoder.signed_scale, *self.planner.layer.parameters()], "weight_decay": 0},
        ]
        optimizer = torch.optim.RMSprop if self.hparams["optimizer"] == "rmsprop" else torch.optim.AdamW
        return optimizer(groups, self.hparams["lr"], foreach=True)

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        """The rate follows from the run's progress alone, so it is right after a resume with a new length."""
        linear = self.hparams["schedule"] == "linear"
        progress = self._progress() if linear else 0
        factor = max(min(progress / WARM_UP, (1 - progress) / (1 - WARM_UP)), 0) if progress else 1
        lr, search_lr = self.hparams["lr"], self.hparams["search_lr"]
        for group, peak in zip(
            optimizer.param_groups, (lr, lr if search_lr is None else search_lr), strict=True
        ):
            group["lr"] = factor * peak

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint[weights.KEY] = self.planner.description()

    def _progress(self) -> float:
        """How far the run is towards its nearest limit; 0 if it has none."""
        steps = self.trainer.estimated_stepping_batches
        shares = [(self.global_step + 0.5) / steps if steps > 0 else 0]
        for timer in self.trainer.callbacks:  # type: ignore[attr-defined]
            if isinstance(timer, Timer) and (left := timer.time_remaining()) is not None:
                spent = timer.time_elapsed()
                shares.append(self.trainer.strategy.broadcast(spent / (spent + left)))
        return max(shares)

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.device)


def _harmonic_mean(scores: Scores, names: Sequence[str]) -> np.ndarray:
    values = np.array([100 - scores[name] if name == "Hist" else scores[name] for name in names])
    with np.errstate(divide="ignore"):
        return len(names) / (1 / values).sum(axis=0)
