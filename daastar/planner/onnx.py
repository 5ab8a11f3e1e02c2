"""A planner whose encoder runs in onnxruntime. With the compiled search, it needs no torch."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from daastar.errors import InputError
from daastar.planner.base import LearnedPlanner, SearchSettings
from daastar.search.angular import Weights, check_settings
from daastar.text import check_file_size, is_file
from daastar.versions import parse_description

FORMAT_VERSION = 1
KEY = "daastar"  # of the search's settings, in the model's metadata
MAX_BYTES = 2 << 30  # protobuf's own
MAX_STRIDE = MAX_CANDIDATES = 64
FATAL_ONLY = 4  # onnxruntime would print what it also raises
INPUTS = "image", "start", "goal"
NEEDS_EXTRA = "ONNX needs the onnx extra: pip install '.[onnx]' in daastar's checkout"


class OnnxPlanner(LearnedPlanner):
    """Plans as the `Planner` that `daastar export` wrote it from."""

    def __init__(self, file: str | Path) -> None:
        try:
            import onnxruntime
        except ImportError:
            raise InputError(NEEDS_EXTRA) from None
        if not is_file(file):
            raise InputError(f"there is no file {file}")
        check_file_size(file, MAX_BYTES)
        self._file, model, options = file, Path(file).read_bytes(), onnxruntime.SessionOptions()
        options.log_severity_level = FATAL_ONLY
        # A model can name other files as its weights. Under this folder there are none.
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
        try:
            self._session = onnxruntime.InferenceSession(
                model, options, ["CPUExecutionProvider"], enable_fallback=False
            )
            text = self._session.get_modelmeta().custom_metadata_map[KEY]
            self._adopt(parse_description(text, file, FORMAT_VERSION))
        except InputError:
            raise
        except Exception as error:  # onnxruntime's errors share no narrower base.
            raise InputError(f"{file} is truncated, or was not written by `daastar export`") from error

    def _adopt(self, stored: dict[str, Any]) -> None:
        """Raises ValueError for a value that `metadata` cannot have written."""
        allowed: dict[str, Sequence[int]] = {
            "channels": (1, 3),
            "stride": range(1, MAX_STRIDE + 1),
            "neighbors": (4, 8),
            "candidates": range(1, MAX_CANDIDATES + 1),
            "focal": (False, True),
        }
        self.channels, self.stride, self.neighbors, candidates, focal = (
            values[values.index(stored[key])] for key, values in allowed.items()
        )
        weights = Weights(*(float(stored["weights"][name]) for name in Weights._fields))
        try:
            check_settings(weights, self.neighbors)
        except InputError as error:
            raise InputError(f"{self._file}: {error}") from None
        self._search = SearchSettings(weights, candidates, bool(focal))

    @classmethod
    def load(cls, file: str | Path) -> "OnnxPlanner":
        return cls(file)

    def search_settings(self) -> SearchSettings:
        return self._search

    def _encode(self, image: np.ndarray, start: np.ndarray, goal: np.ndarray) -> np.ndarray:
        try:
            (cost,) = self._session.run(None, dict(zip(INPUTS, (image, start, goal), strict=True)))
        except Exception as error:
            raise InputError(f"{self._file} is damaged, or cannot take this map: {error!s:.200}") from error
        if np.shape(cost) != (len(image), *(side // self.stride for side in image.shape[2:])):
            raise InputError(f"{self._file} is damaged: its costs are not one for each cell")
        return cost


def metadata(planner: LearnedPlanner) -> str:
    """What `OnnxPlanner` needs beside the encoder."""
    search = planner.search_settings()
    shape = {key: getattr(planner, key) for key in ("channels", "stride", "neighbors")}
    return json.dumps(
        {"format_version": FORMAT_VERSION, **shape, **search._asdict(), "weights": search.weights._asdict()}
    )
