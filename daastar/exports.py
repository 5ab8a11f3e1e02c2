"""A package's public names, each imported on first use."""

import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

from daastar.memory import collector_paused


def lazy_exports(package: str, modules: Mapping[str, str]) -> tuple[list[str], Callable[[str], Any]]:
    """Make a package's `__all__` and `__getattr__`, so that importing it loads none of its modules.

    Args:
        package: Its `__name__`.
        modules: For each module, by its name within the package, the names that it gives, parted by spaces.
    """
    homes = {name: module for module, names in modules.items() for name in names.split()}

    def load(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        with collector_paused():
            value = getattr(import_module(f"{package}.{homes[name]}"), name)
        setattr(sys.modules[package], name, value)
        return value

    return sorted(homes), load
