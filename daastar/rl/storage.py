"""Agent files and saved runs: arrays beside a versioned description. Opening one runs none of its code."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from daastar.errors import InputError
from daastar.experiments import WEIGHTS, RunFolder
from daastar.files import file_or_shipped
from daastar.rl.agents.base import Agent
from daastar.rl.config import Config
from daastar.rl.replay import Arrays
from daastar.tensor_files import read_tensors, write_tensors
from daastar.text import is_file
from daastar.yaml_files import flattened

FORMAT_VERSION = 1
AGENT, STATE = "daastar.agent", "daastar.run"  # the keys of the descriptions
LAST = "last.safetensors"
MAX_DEPTH = 16  # of a moved file below the folder that moved


def write(file: Path, key: str, description: dict[str, Any], arrays: Arrays) -> None:
    """Write an agent, if `key` is AGENT, or the state of a run, if it is STATE."""
    write_tensors(file, key, {"format_version": FORMAT_VERSION} | description, arrays, "numpy")


def read(file: Path, key: str) -> tuple[dict[str, Any], Arrays]:
    """Read what `write` wrote. Raises InputError for any other file."""
    try:
        description, arrays = read_tensors(file, key, FORMAT_VERSION, "numpy")
        del description["format_version"]
        return description, arrays
    except InputError:
        raise
    except ValueError as error:
        cure = (
            f"holds no agent; pass the {WEIGHTS} of `daastar rl train`" if key == AGENT else "is no saved run"
        )
        raise InputError(f"{file} is truncated or {cure}") from error


class SavedAgent(NamedTuple):
    """A trained policy with the settings of its run."""

    config: Config
    weights: Arrays
    file: Path

    @staticmethod
    def load(name: str | Path) -> "SavedAgent":
        """Open a shipped agent by name, an agent's file, or a run's folder."""
        inside = Path(name) / WEIGHTS
        file = inside if inside.is_file() else file_or_shipped(name, "checkpoints", ".safetensors")
        description, weights = read(file, AGENT)
        if not isinstance(description.get("config"), dict):
            raise InputError(f"{file} holds no agent's settings")
        try:
            config = Config.of(_upgraded(flattened(description["config"])))
            return SavedAgent(_relocated(config, file), weights, file)
        except InputError as error:
            raise InputError(f"{file}: {error}") from error

    def save(self) -> None:
        write(self.file, AGENT, {"config": self.config.as_dict()}, self.weights)

    def agent_for(self, env: gymnasium.Env) -> Agent:
        """The agent, ready to act in an environment with the spaces that it was trained on."""
        flying = replace(self.config.agent, capacity=1)  # The replay is for learning only.
        agent = replace(self.config, agent=flying).new_agent(env)
        for name, network in agent.policy.items():
            weights = self.weights.get(name, np.empty(0))
            if weights.shape != network.weights.shape or not np.isfinite(weights).all():
                raise InputError(f"the weights in {self.file} are damaged, or do not fit this observation")
            network.weights[:] = weights
        return agent


def _upgraded(settings: dict[str, Any]) -> dict[str, Any]:
    """Stored settings, with those that are newer than the agent as they then behaved."""
    in_geotiff = Path(str(settings.get("env.world"))).suffix.lower() in (".tif", ".tiff")
    return {"env.base": 0.0} | settings if in_geotiff and "env.window" in settings else settings


def _relocated(config: Config, agent_file: Path) -> Config:
    """The config with the new places of a world and a planner that were moved along with the agent."""
    fingerprint = RunFolder(agent_file.parent, LAST).fingerprint()
    for world in _new_places(getattr(config.env, "world", ""), agent_file):
        env = replace(config.env, world=world)  # type: ignore[call-arg]
        with suppress(InputError):
            if fingerprint in (None, env.fingerprint()):  # It may be another file of that name.
                config = replace(config, env=env)
                break
    planner = next(_new_places(config.guidance.planner, agent_file), config.guidance.planner)
    return replace(config, guidance=replace(config.guidance, planner=planner))


def _new_places(missing: str, companion: Path) -> Iterator[str]:
    """The files that may be `missing`, if a folder that held both it and `companion` was moved."""
    if Path(missing).suffix and not is_file(missing):
        parts = Path(missing).parts
        for first in range(max(len(parts) - MAX_DEPTH, 0), len(parts)):
            places = (folder.joinpath(*parts[first:]) for folder in companion.absolute().parents)
            yield from map(str, filter(is_file, places))
