"""Agent files and saved runs: arrays beside a versioned description. Opening one runs none of its code."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np
import safetensors.numpy

from daastar.errors import InputError
from daastar.files import atomic_write, file_or_shipped
from daastar.rl.agents.base import Agent
from daastar.rl.config import Config
from daastar.rl.replay import Arrays
from daastar.versions import parse_description
from daastar.yaml_files import flattened

FORMAT_VERSION = 1
AGENT, STATE = "daastar.agent", "daastar.run"  # the keys of the descriptions
WEIGHTS = "model.safetensors"


def write(file: Path, key: str, description: dict[str, Any], arrays: Arrays) -> None:
    metadata = {key: json.dumps({"format_version": FORMAT_VERSION} | description)}
    with atomic_write(file) as scratch:
        scratch.write_bytes(safetensors.numpy.save(arrays, metadata))


def read(file: Path, key: str) -> tuple[dict[str, Any], Arrays]:
    try:
        with safetensors.safe_open(file, "np") as opened:
            description = parse_description(opened.metadata()[key], file, FORMAT_VERSION)
        del description["format_version"]
        return description, safetensors.numpy.load_file(file)
    except InputError:
        raise
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, AttributeError) as error:
        cure = (
            f"holds no agent; pass the {WEIGHTS} of `daastar rl train`" if key == AGENT else "is no saved run"
        )
        raise InputError(f"{file} is truncated or {cure}") from error


class SavedAgent(NamedTuple):
    config: Config
    weights: Arrays
    file: Path

    @staticmethod
    def load(name: str | Path) -> "SavedAgent":
        """A shipped name, a file, or a run's folder."""
        inside = Path(name) / WEIGHTS
        file = inside if inside.is_file() else file_or_shipped(name, "checkpoints", ".safetensors")
        description, weights = read(file, AGENT)
        if not isinstance(description.get("config"), dict):
            raise InputError(f"{file} holds no agent's settings")
        try:
            return SavedAgent(Config.of(flattened(description["config"])), weights, file)
        except InputError as error:
            raise InputError(f"{file}: {error}") from error

    def save(self) -> None:
        write(self.file, AGENT, {"config": self.config.as_dict()}, self.weights)

    def agent_for(self, env: gymnasium.Env) -> Agent:
        flying = replace(self.config.agent, capacity=1)  # The replay is for learning only.
        agent = replace(self.config, agent=flying).new_agent(env)
        for name, network in agent.policy.items():
            weights = self.weights.get(name, np.empty(0))
            if weights.shape != network.weights.shape or not np.isfinite(weights).all():
                raise InputError(f"the weights in {self.file} are damaged, or do not fit this observation")
            network.weights[:] = weights
        return agent
