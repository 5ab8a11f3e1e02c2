"""Learned planners for inference: an encoder and a search, without Lightning."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from daastar.planner.model import Planner as Planner


def __getattr__(name: str) -> Any:
    import daastar

    return getattr(daastar, name)
