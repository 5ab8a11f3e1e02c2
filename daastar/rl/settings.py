"""Settings are dataclasses. This reads them from YAML, applies overrides, and checks types and ranges."""

import math
from argparse import ArgumentError
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

import numpy as np
import yaml

from daastar.errors import InputError
from daastar.maps.text import read_text

Settings = TypeVar("Settings")

MAX_YAML_BYTES = 2**20
LARGEST = 1e18  # of any setting


class _Loader(yaml.SafeLoader):
    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):  # A few nested aliases can stand for billions of values.
            raise yaml.YAMLError("aliases (*name) are not read; write the value out")
        return super().compose_node(parent, index)


def parse_yaml(text: str, source: object) -> Any:
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise InputError(f"{source} is not plain YAML: {error}") from error


def read_mapping(file: Path) -> dict[str, Any]:
    content = parse_yaml(read_text(file, MAX_YAML_BYTES), file)
    if not isinstance(content, dict):
        raise InputError(f"{file} holds no settings; the shipped configs show the form")
    return content


def flattened(settings: Mapping[str, Any]) -> dict[str, Any]:
    """{"agent": {"gamma": 1}} as {"agent.gamma": 1}."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        own = (
            {f"{key}.{name}": x for name, x in value.items()}
            if isinstance(value, dict)
            else {str(key): value}
        )
        flat |= own
    return flat


def typed(kind: type[Settings], values: Mapping[str, Any], section: str) -> Settings:
    """The dataclass `kind`, from values that a user wrote."""
    from jsonargparse import ArgumentParser  # Slow to import, and an environment alone has no need of it.

    names = [field.name for field in fields(kind)]  # type: ignore[arg-type]
    if unknown := [name for name in values if name not in names]:
        raise InputError(f"{section} has no setting {unknown[0]!r}; it has {', '.join(names)}")
    parser = ArgumentParser(exit_on_error=False)
    parser.add_class_arguments(kind)
    try:
        return kind(**parser.parse_object(dict(values)).as_dict())
    except ArgumentError as error:
        raise InputError(f"{section}: {' '.join(str(error).split())[:300]}") from error


def check_range(settings: object, names: str, least: float, most: float = math.inf) -> None:
    """Each named setting is None, a number from `least` to `most`, or a list of such numbers."""
    for name in names.split():
        value = getattr(settings, name)
        for number in value if isinstance(value, list | tuple) else [] if value is None else [value]:
            if not (isinstance(number, int | float | np.number) and least <= number <= min(most, LARGEST)):
                allowed = f"{least:,} or more" if most == math.inf else f"from {least:,} to {most:,}"
                raise InputError(f"{name} must be {allowed}, not {value!r}")


def check_choices(settings: Any) -> None:
    """Each setting whose type is a `Literal` has one of its values."""
    for field in fields(settings):
        value = getattr(settings, field.name)
        if get_origin(field.type) is Literal and value not in get_args(field.type):
            raise InputError(f"{field.name} must be one of {', '.join(get_args(field.type))}, not {value!r}")
