"""A planner whose encoder runs in onnxruntime. With the compiled search, it needs no torch."""

import json
from pathlib import Path

import numpy as np

from daastar.errors import InputError
from daastar.planner.base import LearnedPlanner, SearchSettings
from daastar.search.angular import Weights

FORMAT_VERSION = 1
KEY = "daastar"  # of the search's settings, in the model's metadata
INPUTS = "image", "start", "goal"
NEEDS_EXTRA = "ONNX needs the onnx extra: pip install '.[onnx]' in daastar's checkout"


class OnnxPlanner(LearnedPlanner):
    """Plans as the `Planner` that `daastar export` wrote it from."""

    def __init__(self, file: str | Path) -> None:
        try:
            import onnxruntime
        except ImportError:
            raise InputError(NEEDS_EXTRA) from None
        model = Path(file).read_bytes()
        try:
            self._session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
            stored = json.loads(self._session.get_modelmeta().custom_metadata_map[KEY])
            if (version := stored["format_version"]) == FORMAT_VERSION:
                self.channels, self.stride, self.neighbors = (
                    stored[key] for key in ("channels", "stride", "neighbors")
                )
                self._search = SearchSettings(
                    Weights(**stored["weights"]), stored["candidates"], stored["focal"]
                )
        except Exception as error:  # onnxruntime's errors share no narrower base.
            raise InputError(f"{file} is truncated, or was not written by `daastar export`") from error
        if version != FORMAT_VERSION:
            raise InputError(
                f"{file} has format version {version}, and this release reads 1; upgrade daastar"
            )

    @classmethod
    def load(cls, file: str | Path) -> "OnnxPlanner":
        return cls(file)

    def search_settings(self) -> SearchSettings:
        return self._search

    def _encode(self, image: np.ndarray, start: np.ndarray, goal: np.ndarray) -> np.ndarray:
        return self._session.run(None, dict(zip(INPUTS, (image, start, goal), strict=True)))[0]


def metadata(planner: LearnedPlanner) -> str:
    """What `OnnxPlanner` needs beside the encoder."""
    search = planner.search_settings()
    shape = {key: getattr(planner, key) for key in ("channels", "stride", "neighbors")}
    return json.dumps(
        {"format_version": FORMAT_VERSION, **shape, **search._asdict(), "weights": search.weights._asdict()}
    )
