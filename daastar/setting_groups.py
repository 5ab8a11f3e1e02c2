"""Settings that code keeps in groups, and that users write as one flat list.

A group is a field whose type is itself a dataclass. So `FireSettings.limits.ceiling` is `ceiling` in a
config.
"""

from collections.abc import Mapping
from dataclasses import field, fields, is_dataclass, make_dataclass
from functools import cache
from typing import Any


@cache
def flat_class(kind: Any) -> Any:
    """Make a dataclass with the members of `kind`'s groups in their place, for a parser to read."""
    if not any(is_dataclass(own.type) for own in fields(kind)):
        return kind
    members = [member for own in fields(kind) for member in _members(own.type) or [own]]
    return make_dataclass(
        kind.__name__,
        [(m.name, m.type, field(default=m.default, default_factory=m.default_factory)) for m in members],
    )


def from_flat(kind: Any, values: Mapping[str, Any]) -> Any:
    """Make the dataclass `kind`, with each value in the group that has its name."""
    rest = dict(values)
    for own in fields(kind):
        if given := {m.name: rest.pop(m.name) for m in _members(own.type) if m.name in rest}:
            rest[own.name] = from_flat(own.type, given)
    return kind(**rest)


def to_flat(settings: Any) -> dict[str, Any]:
    """List every setting by its own name, whatever its group."""
    values: dict[str, Any] = {}
    for own in fields(settings):
        value = getattr(settings, own.name)
        values |= to_flat(value) if is_dataclass(own.type) else {own.name: value}
    return values


def _members(kind: Any) -> tuple[Any, ...]:
    return fields(kind) if is_dataclass(kind) else ()
