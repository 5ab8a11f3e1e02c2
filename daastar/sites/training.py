"""Training on a site from Python."""

import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from daastar.sites.build import Site

if TYPE_CHECKING:
    from daastar.planner.model import Planner


def train_site(site: Site, seed: int = 0, **options: Any) -> "Planner":
    """Train until validation stops improving, as `daastar train` does, but with no folder.

    Args:
        site: It needs training and validation trips.
        seed: Of the first weights and of the batches. The caller's random state is left alone.
        options: Those of `daastar.training.PlannerModule`.

    Returns:
        The planner with the best validation score. `save` writes it for `daastar plan`.
    """
    import pytorch_lightning as pl  # Building a site and planning from ONNX need no torch.
    import torch
    from pytorch_lightning.utilities.warnings import PossibleUserWarning

    from daastar.planner.model import Planner
    from daastar.training import BestWeights, PlannerModule, ProblemData

    data = ProblemData(train=[site.split("train")], val=[site.split("val")])
    with TemporaryDirectory() as folder, torch.random.fork_rng(devices=[]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=PossibleUserWarning)  # It advises a length, and workers.
        torch.default_generator.manual_seed(seed)
        best = BestWeights(file := Path(folder, "model.safetensors"))
        quiet: dict[str, Any] = dict.fromkeys(
            ["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False
        )
        pl.Trainer(accelerator="cpu", callbacks=[best], **quiet).fit(PlannerModule(**options), data)
        return Planner.load(file)
