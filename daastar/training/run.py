"""A training run in a folder, set up from YAML configs and command-line overrides."""

import hashlib
import json
import logging
import re
import time
import warnings
from argparse import ArgumentError
from collections.abc import Sequence
from contextlib import nullcontext
from operator import attrgetter
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
import yaml
from pytorch_lightning.cli import LightningArgumentParser, LightningCLI
from pytorch_lightning.loggers import TensorBoardLogger
from pytorch_lightning.utilities.exceptions import MisconfigurationException
from pytorch_lightning.utilities.warnings import PossibleUserWarning

from daastar.data.datamodule import ProblemData
from daastar.errors import InputError
from daastar.files import lock_folder, remove_abandoned, write_text
from daastar.planner.model import Planner
from daastar.training.callbacks import BestWeights, Lockstep, Resumable, WholeCheckpoints
from daastar.training.config import configs_first, run_settings
from daastar.training.folder import CONFIG, LAST, SUMMARY, WEIGHTS, standing
from daastar.training.module import PlannerModule
from daastar.training.processes import end_with_launcher, torchrun_settings
from daastar.training.tuning import tune_search

TRAINER_DEFAULTS = {"default_root_dir": "runs/train", "devices": 1, "num_sanity_val_steps": 0}
TRAINER_DEFAULTS |= {"log_every_n_steps": 10, "enable_model_summary": False}
NEEDLESS_WARNINGS = [
    "LightningCLI's args|Checkpoint directory|The dirpath has changed",
    "Be aware that when using `ckpt_path`|You're resuming from a checkpoint",  # `Resumable` sees to both
    "(?s:.*)(LeafSpec|JSONARGPARSE_DEPRECATION|will be removed in v5)",  # about Lightning's own calls
]


def train(arguments: Sequence[str]) -> Path:
    """Run `daastar train` with these arguments, and return the run's folder.

    The same arguments again resume an unfinished run, and leave a finished one as it is.
    """
    return finished_run(arguments).folder


def finished_run(arguments: Sequence[str], alone: bool = False) -> "Run":
    """`alone` refuses a run of several processes."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=PossibleUserWarning)  # It advises needless workers.
        warnings.filterwarnings("ignore", "|".join(NEEDLESS_WARNINGS))
        run = None
        try:
            run = Run(configs_first(arguments))
            if alone and run.trainer.world_size > 1:
                raise InputError("a run on several devices cannot go beside others; pass --jobs 1")
            end_with_launcher(run.trainer)
            with lock_folder(run.folder) if run.trainer.is_global_zero else nullcontext():
                run.complete()
        except (ArgumentError, MisconfigurationException, ValueError) as error:
            if run and run.trainer.global_step:  # The settings have all been checked by now.
                raise
            raise InputError(str(error)) from error
        except SystemExit:
            if run and run.trainer.interrupted:  # Lightning exits with 1 on Ctrl-C, and with 0 on SIGTERM.
                raise KeyboardInterrupt from None
            raise
    return run


def silence_lightning() -> None:
    """Keep its warnings, and drop its notices and tips."""
    for library in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(library).setLevel(logging.WARNING)


class Run(LightningCLI):
    """Train a planner. `--config` takes a YAML file or a shipped name; other options override it."""

    def __init__(self, arguments: list[str]) -> None:
        self.best_weights = BestWeights(exist_ok=True)  # `standing` guards the folder.
        super().__init__(
            PlannerModule,
            ProblemData,
            args=arguments or ["--help"],
            run=False,
            seed_everything_default=0,
            trainer_defaults=TRAINER_DEFAULTS | torchrun_settings(),
            save_config_callback=None,
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,
            parser_kwargs={
                "prog": "daastar train",
                "usage": "daastar train --config NAME_OR_FILE --data.path FILE_OR_FOLDER [options]",
                "description": self.__doc__,
                "exit_on_error": False,
                "allow_abbrev": False,
            },
        )

    @property
    def folder(self) -> Path:
        return Path(self.config.trainer.default_root_dir)

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        for name in ("channels", "stride", "neighbors"):
            parser.link_arguments("data.layout", f"model.{name}", attrgetter(name), apply_on="instantiate")
        # Ours, since with Lightning's own the stored settings would override the command line.
        parser.add_argument(
            "--ckpt_path", type=str | None, help="go on from this last.ckpt under the settings now given"
        )

    def _parse_ckpt_path(self) -> None:
        """Lightning would read the checkpoint's settings here."""

    def before_instantiate_classes(self) -> None:
        for name, value in self.config.items():  # The parser lets None through for any type.
            if (
                value is None
                and name.startswith(("model.", "data."))
                and self.parser.get_default(name) is not None
            ):
                raise InputError(f"{name} needs a value")

    def instantiate_trainer(self, **overrides: Any) -> pl.Trainer:
        given = self.config_init.trainer
        if re.search("spawn|fork|notebook", str(self.config.trainer.strategy)):
            raise InputError(
                "that strategy keeps the run's state in other processes; pass --trainer.strategy ddp"
            )
        overrides["callbacks"] = [Lockstep(), self.best_weights, *_listed(given.callbacks)]
        if given.enable_checkpointing is not False:
            overrides["callbacks"].append(Resumable(self.folder))
        overrides["plugins"] = [WholeCheckpoints(), *_listed(given.plugins)]
        if given.logger in (None, True):
            overrides["logger"] = TensorBoardLogger(self.folder, "logs", version="", default_hp_metric=False)
        return super().instantiate_trainer(**overrides)

    def complete(self) -> None:
        for name in vars(self.config.model):  # Store what the method chose, so that the run can be repeated.
            self.config.model[name] = self.model.hparams[name]
        text = self.parser.dump(self.config, skip_unset=False)
        config, trainer = yaml.safe_load(text), self.trainer
        finished, checkpoint = standing(self.folder, config)
        if finished:
            return
        if checkpoint and self.config.ckpt_path:
            self._check_resumable(checkpoint)
        self.datamodule.validation_batches()  # Fail now, not after the first epochs.
        settings = run_settings(config)
        seed = settings.pop("seed_everything")
        recipe = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:16]
        self.model.planner.about |= {"recipe": recipe, "seed": seed}
        if trainer.is_global_zero:
            (self.folder / SUMMARY).unlink(missing_ok=True)
            write_text(self.folder / CONFIG, text)
            remove_abandoned(self.folder / WEIGHTS)  # They may never be bettered, and so not written again.

        began = time.perf_counter(), time.process_time()
        trainer.fit(self.model, self.datamodule, ckpt_path=checkpoint)
        trainer.save_checkpoint(self.folder / LAST, weights_only=False)
        if self.best_weights.validated_step != trainer.global_step:
            trainer.validate(self.model, self.datamodule, verbose=False)
        if trainer.is_global_zero:
            if not (self.folder / WEIGHTS).exists():  # Validation was switched off.
                self.model.planner.save(self.folder / WEIGHTS)
            if aim := self.model.hparams["aim"]:
                self._tune(aim)
            summary: dict[str, Any] = {"steps": trainer.global_step, "resumed": checkpoint is not None}
            summary |= {
                "seconds": time.perf_counter() - began[0],
                "core_seconds": time.process_time() - began[1],
            }
            summary["best"] = self.best_weights.best(trainer)
            write_text(self.folder / SUMMARY, json.dumps(summary, indent=1) + "\n")

    def _tune(self, aim: dict[str, float]) -> None:
        planner = Planner.load(self.folder / WEIGHTS)
        planner.layer.load_state_dict(self.model.planner.layer.state_dict())  # So a rerun starts alike.
        planner.encoder.signed_scale.data.copy_(self.model.planner.encoder.signed_scale.data)
        figures = tune_search(planner, self.datamodule.validation_batches(), aim)
        planner.about["validation"] = planner.about.get("validation", {}) | figures
        planner.save(self.folder / WEIGHTS)

    def _check_resumable(self, file: Path) -> None:
        WholeCheckpoints().load_checkpoint(file)
        if Planner.load(file).description()["settings"] != self.model.planner.description()["settings"]:
            raise InputError(
                f"{file} holds another method or network; pass the {CONFIG} beside it as --config"
            )


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
