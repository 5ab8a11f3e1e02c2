"""Settings are dataclasses. This makes them from what users wrote, and checks types and ranges."""

import math
from argparse import ArgumentError
from collections.abc import Mapping
from dataclasses import fields
from types import NoneType
from typing import Any, Literal, TypeVar, get_args, get_origin

import numpy as np

from daastar.errors import InputError

Settings = TypeVar("Settings")

LARGEST = 1e18  # of any setting


def typed(kind: type[Settings], values: Mapping[str, Any], section: str) -> Settings:
    """The dataclass `kind`, from values that a user wrote."""
    from jsonargparse import ArgumentParser  # Slow to import, and an environment alone has no need of it.

    types = {field.name: field.type for field in fields(kind)}  # type: ignore[arg-type]
    if unknown := [name for name in values if name not in types]:
        raise InputError(f"{section} has no setting {unknown[0]!r:.80}; it has {', '.join(types)}")
    parser = ArgumentParser(exit_on_error=False)
    parser.add_class_arguments(kind)
    # The parser lets None through for any type. It can only stand for a default that is off or empty.
    blank = [name for name in types if values.get(name, 0) is None and NoneType not in get_args(types[name])]
    if needed := [name for name in blank if parser.get_default(name)]:
        raise InputError(f"{section}: {needed[0]} needs a value")
    try:
        given = {name: value for name, value in values.items() if name not in blank}
        return kind(**parser.parse_object(given).as_dict())
    except (ArgumentError, OverflowError, RecursionError) as error:
        raise InputError(f"{section}: {error!s:.300}") from error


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
