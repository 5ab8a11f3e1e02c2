"""A run's folder: its files, and whether a command may start, resume or leave the run in it."""

from pathlib import Path
from typing import Any, NamedTuple

from daastar.errors import InputError
from daastar.training.config import run_settings
from daastar.yaml_files import read_yaml

CONFIG, LAST, WEIGHTS, SUMMARY = "config.yaml", "last.ckpt", "model.safetensors", "summary.json"


class RunStatus(NamedTuple):
    finished: bool
    checkpoint: Path | None  # to go on from


def standing(folder: Path, config: dict[str, Any]) -> RunStatus:
    """Where the run of this config stands. Refuses to train over another run's results."""
    last, stored = folder / LAST, folder / CONFIG
    asked = last if config["ckpt_path"] == "last" else config["ckpt_path"] and Path(config["ckpt_path"])
    if asked and not asked.is_file():
        raise InputError(f"{asked}: no such checkpoint")
    if not last.exists() and not (folder / WEIGHTS).exists():
        return RunStatus(False, asked or None)

    earlier, settings = read_yaml(stored) if stored.exists() else {}, run_settings(config)
    # A setting that the stored run lacks is newer than it.
    known = settings | run_settings(earlier) if earlier else {}
    changed = [name for name in settings if known.get(name) != settings[name]]
    if not (asked and asked.resolve() == last.resolve()):
        if asked and earlier.get("ckpt_path") != config["ckpt_path"]:
            changed.append("ckpt_path")
        if changed:
            raise InputError(
                f"{folder} holds another run (it differs in {', '.join(changed[:3])}); "
                "choose a new --trainer.default_root_dir, or go on with that run by --ckpt_path last"
            )
    return RunStatus(not changed and (folder / SUMMARY).exists(), last if last.exists() else asked or None)
