"""The LightningModule: it wraps a plain `Planner` in a loss, an optimiser and validation."""

from collections.abc import Sequence
from dataclasses import fields
from functools import partial
from itertools import zip_longest
from typing import Any, Literal

import numpy as np
import pytorch_lightning as pl
import torch
from pytorch_lightning.callbacks import Timer
from torch import Tensor

from daastar.data.problems import Problems
from daastar.encoders import CostName, EncoderName, EncoderSettings
from daastar.errors import InputError
from daastar.evaluation import Candidate, score_batch
from daastar.metrics.measures import Scores
from daastar.planner.model import MethodName, Planner
from daastar.planner.weights import KEY
from daastar.search.paths import path_masks
from daastar.training.losses import cost_loss, likelihood_loss, path_loss, probability_loss
from daastar.training.muon import Muon
from daastar.training.processes import gathered, share_buffers
from daastar.training.recipes import check, completed

WARM_UP = 0.03  # of the run
VALIDATED, SHOWN = ("score", "SPR", "PSIM", "CD", "Ep", "Hist"), ("SPR", "PSIM", "Ep")
OPTIMIZERS: dict[str, Any] = {
    "muon": partial(Muon, betas=(0.9, 0.98), weight_decay=0.05),
    "adamw": torch.optim.AdamW,
    "rmsprop": torch.optim.RMSprop,
}


class PlannerModule(pl.LightningModule):
    def __init__(
        self,
        method: MethodName = "daa-dense",
        name: str | None = None,
        encoder: EncoderName | None = None,
        widths: list[int] | None = None,
        backbone: str = "vgg16_bn",
        scale: float | None = None,
        learn_scale: bool = True,
        path_weight: float | None = None,
        probability_weight: float = 0.0,
        probability_mask: bool = False,
        search_share: float = 0.25,
        optimizer: Literal["muon", "adamw", "rmsprop"] | None = None,
        lr: float | None = None,
        search_lr: float | None = None,
        schedule: Literal["linear", "constant"] = "linear",
        select: Sequence[Literal["SPR", "PSIM", "Ep", "Ep-authors", "Hist"]] = ("SPR", "PSIM"),
        channels: int = 1,
        stride: int = 1,
        neighbors: int = 8,
        *,
        passes: int = 2,
        cost: CostName | None = None,
        likelihood_weight: float | None = None,
        cost_weight: float = 0.0,
        exact: bool = True,
        weights: dict[str, float] | None = None,
        aim: dict[str, float] | None = None,
    ) -> None:
        """Trains a planner. A setting left at None follows the method; the paper's own are in configs/paper.

        Args:
            method: "daa-dense" learns each cell's chance of lying on the path; the others are the papers'.
            name: The planner's row in a table. By default the method.
            encoder: "stacked" and "compact" are our small U-Nets; the others are the papers' networks.
            widths: The channels of each level. By default the encoder's usual ones.
            backbone: For the "unet" encoder: the name of any timm model.
            scale: Of the costs: 0.7 for "daa-dense", else 1 on binary maps, 10 on images and "transpath".
            learn_scale: Whether the path loss may change the scale.
            path_weight: Of the L1 loss between the closed cells and the reference path.
            probability_weight: Of the squared error to the path probability map, which Aug-TMPD has.
            probability_mask: Whether that error counts only where the predicted probability is under 0.5.
            search_share: The share of a map's cells that a search may close in training.
            optimizer: Muon, AdamW or RMSprop.
            lr: The peak learning rate.
            search_lr: The same for lam, kappa, alpha and the scale. For the papers' methods, `lr` by default.
            schedule: "linear" warms up, then falls to 0 at the run's last step or time limit.
            select: The best weights have the best mean of each validation problem's harmonic mean of
                these measures. Hist counts as 100 - Hist.
            channels: 1 for binary maps, 3 for RGB. `daastar train` takes this from the data.
            stride: Pixels along a cell's side; from the data too.
            neighbors: The moves that `Planner.plan` will use; from the data too.
            passes: For the "stacked" encoder: how many U-Nets.
            cost: With p a cell's chance of lying on the path, "sigmoid" is 1 - p and "surprise" is -log p.
            likelihood_weight: Of the cross-entropy between p and the reference path.
            cost_weight: Of the error between the unscaled costs and the true ones, which game maps have.
            exact: Whether, with the data's `fresh_goals`, each cell's exact chance replaces that path.
            weights: First values for any of lam, kappa and alpha. One that starts at 0 or 1 stays there.
            aim: Wanted validation figures, such as {SPR: 95, Ep: 40}. `daastar train` ends by tuning the
                scale, lam, kappa and alpha to them.
        """
        super().__init__()
        self.save_hyperparameters(logger=False)
        self.hparams.update(completed(dict(self.hparams)))
        settings = self.hparams
        check(settings)
        encoding = [settings[field.name] for field in fields(EncoderSettings) if field.name != "name"]
        first = settings["weights"] or {}
        fixed = {name: value for name, value in first.items() if value in (0, 1)}
        self.planner = Planner(
            method, EncoderSettings(settings["encoder"], *encoding), channels, stride, neighbors, fixed
        )
        self.planner.about["name"] = name or method
        layer = self.planner.layer
        if unlearned := set(first) - {*fixed, *layer.logits}:
            raise InputError(
                f"{method} does not learn {', '.join(sorted(unlearned))}; leave it out of weights"
            )
        layer.set_weights({name: value for name, value in first.items() if name not in fixed})
        if not settings["path_weight"]:  # No other loss reaches these, and DDP waits for every gradient.
            for parameter in self._search_parameters():
                parameter.requires_grad_(False)
        self._validated: list[tuple[dict[str, float], int]] = []  # each batch's means and size

    def setup(self, stage: str) -> None:
        if stage == "fit" and self.trainer.world_size > 1:
            self._freeze_unreached_layers()

    def training_step(self, problems: Problems, _: int) -> Tensor:
        settings, layout = self.hparams, problems.layout
        if (layout.channels, layout.stride) != (self.planner.channels, self.planner.stride):
            raise InputError(
                f"the data needs PlannerModule(channels={layout.channels}, stride={layout.stride})"
            )
        logits = self.planner.encoder.logits(
            *map(self._tensor, (problems.image, problems.start, problems.goal))
        )
        if logits.detach().sum().isnan():
            raise InputError(f"training diverged at step {self.global_step}; lower --model.lr")
        reference = self._tensor(path_masks(problems.reference, layout.grid_shape)).float()
        loss = logits.new_zeros(())
        if weight := settings["likelihood_weight"]:
            visits = problems.visits if settings["exact"] else None
            on_path = reference if visits is None else self._tensor(visits)
            loss = loss + weight * likelihood_loss(logits, on_path, self._tensor(problems.free).float())
        if weight := settings["path_weight"]:
            steps = max(int(settings["search_share"] * logits[0].numel()), 1)
            task = self.planner.encoder.costs(logits), problems.start, problems.goal, problems.passable
            history = self.planner.layer(*task, max_steps=steps, **layout.moves).history
            loss = loss + weight * path_loss(history, reference)
        if weight := settings["probability_weight"]:
            if problems.probability is None:
                raise InputError("this data has no path probability maps: set probability_weight to 0")
            predicted, target = (-logits).sigmoid(), self._tensor(problems.probability)
            loss = loss + weight * probability_loss(predicted, target, settings["probability_mask"])
        if weight := settings["cost_weight"]:
            if problems.true_cost is None:
                raise InputError("this data has no true costs: set cost_weight to 0")
            predicted = self.planner.encoder.unscaled(logits)
            loss = loss + weight * cost_loss(predicted, self._tensor(problems.true_cost))
        self.log("train/loss", loss, prog_bar=True, batch_size=len(problems))
        return loss

    def on_train_end(self) -> None:
        share_buffers(self)

    def on_validation_start(self) -> None:
        share_buffers(self)
        self._validated.clear()

    def validation_step(self, problems: Problems | None, _: int) -> None:
        if problems is None:  # The other processes have one batch more.
            return
        select = self.hparams["select"]
        (scores,) = score_batch(problems, [Candidate("the planner", self.planner)], "Ep-authors" in select)
        scores["score"] = _harmonic_mean(scores, select)
        means = {name: float(np.nanmean(scores[name])) for name in VALIDATED}
        self._validated.append((means, len(problems)))

    def on_validation_epoch_end(self) -> None:
        # Each process logs every batch, in the order that a single one would.
        for turn in zip_longest(*gathered(self.trainer, self._validated)):
            for means, size in filter(None, turn):
                for name, mean in means.items():
                    self.log(f"val/{name}", mean, prog_bar=name in SHOWN, batch_size=size, sync_dist=True)
        learned = self.planner.layer.weights()._asdict() | {"scale": self.planner.encoder.scale.item()}
        self.log_dict({f"weights/{name}": value for name, value in learned.items()}, sync_dist=True)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        groups: list[dict[str, Any]] = [
            {"params": self.planner.encoder.network.parameters()},
            {"params": self._search_parameters(), "weight_decay": 0},
        ]
        return OPTIMIZERS[self.hparams["optimizer"]](groups, self.hparams["lr"], foreach=True)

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
        checkpoint[KEY] = self.planner.description()

    def _search_parameters(self) -> list[torch.nn.Parameter]:
        return [self.planner.encoder.signed_scale, *self.planner.layer.parameters()]

    def _freeze_unreached_layers(self) -> None:
        """A backbone may be deeper than its U-Net, and DDP would wait for those layers' gradients."""
        encoder, side = self.planner.encoder, 2 * self.planner.stride
        learned = [parameter for parameter in encoder.network.parameters() if parameter.requires_grad]
        modes = {layer: layer.training for layer in encoder.modules()}
        image, cell = learned[0].new_zeros(1, self.planner.channels, side, side), learned[0].new_zeros(1, 2)
        logits = encoder.eval().logits(image, cell.long(), cell.long())
        for layer, training in modes.items():
            layer.training = training
        gradients = torch.autograd.grad(logits.sum(), learned, allow_unused=True)
        for parameter, gradient in zip(learned, gradients, strict=True):
            parameter.requires_grad_(gradient is not None)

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
