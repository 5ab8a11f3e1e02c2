"""Settings are dataclasses. This makes them from what users wrote, and checks types and ranges."""

import math
from argparse import ArgumentError
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields
from types import NoneType
from typing import TYPE_CHECKING, Any, Literal, TypeVar, get_args, get_origin

import numpy as np

from daastar.errors import InputError
from daastar.setting_groups import flat_class, from_flat

if TYPE_CHECKING:
    from jsonargparse import ArgumentParser, Namespace

Settings = TypeVar("Settings")

LARGEST = 1e18  # of any setting


def parse_settings(
    parser: "ArgumentParser", layers: Iterable[tuple[object, Mapping[str, Any]]], words: Sequence[str] = ()
) -> "Namespace":
    """Give users' values the types that a jsonargparse parser declares.

    Args:
        parser: Made with `exit_on_error=False`.
        layers: Pairs of a source, for messages, and its values by dotted name. Later ones override.
        words: Command-line arguments, which override all layers.

    Raises:
        InputError: A name is unknown, or a value has the wrong type.
    """
    parsed = parser.get_defaults()
    for source, values in layers:
        with _reported(f"{source}: "):
            parsed = parser.parse_object(dict(values), parsed)
    with _reported(""):
        return parser.parse_args(list(words), parsed) if words else parsed


@contextmanager
def _reported(prefix: str) -> Iterator[None]:
    try:
        yield
    except (ArgumentError, OverflowError, RecursionError) as error:
        raise InputError(f"{prefix}{error!s:.300}") from error


def typed(kind: type[Settings], values: Mapping[str, Any], section: str) -> Settings:
    """Make the dataclass `kind` from values that a user wrote. Messages begin with `section`."""
    from jsonargparse import ArgumentParser  # Slow to import, and an environment alone has no need of it.

    flat = flat_class(kind)  # type: ignore[arg-type]
    types = {field.name: field.type for field in fields(flat)}
    if unknown := [name for name in values if name not in types]:
        raise InputError(f"{section} has no setting {unknown[0]!r:.80}; it has {', '.join(types)}")
    parser = ArgumentParser(exit_on_error=False)
    parser.add_class_arguments(flat)
    # The parser lets None through for any type. It can only stand for a default that is off or empty.
    blank = [name for name in types if values.get(name, 0) is None and NoneType not in get_args(types[name])]
    if needed := [name for name in blank if parser.get_default(name)]:
        raise InputError(f"{section}: {needed[0]} needs a value")
    given = {name: value for name, value in values.items() if name not in blank}
    with _reported(f"{section}: "):
        return from_flat(kind, parse_settings(parser, [(section, given)]).as_dict())


def check_range(settings: object, names: str, least: float, most: float = math.inf) -> None:
    """Check that each of the space-separated `names` is None, in the range, or a list of numbers in it."""
    for name in names.split():
        value = getattr(settings, name)
        for number in value if isinstance(value, list | tuple) else [] if value is None else [value]:
            if not (isinstance(number, int | float | np.number) and least <= number <= min(most, LARGEST)):
                allowed = f"{least:,} or more" if most == math.inf else f"from {least:,} to {most:,}"
                raise InputError(f"{name} must be {allowed}, not {value!r}")


def check_choices(settings: Any) -> None:
    """Check that each setting whose type is a `Literal` has one of its values."""
    for field in fields(settings):
        value = getattr(settings, field.name)
        if get_origin(field.type) is Literal and value not in get_args(field.type):
            raise InputError(f"{field.name} must be one of {', '.join(get_args(field.type))}, not {value!r}")
