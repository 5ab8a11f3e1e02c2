"""Users' YAML: plain values only, of bounded size, and with none of YAML's silent surprises."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import yaml

from daastar.errors import InputError
from daastar.text import read_text

MAX_YAML_BYTES = 1 << 20  # also with every alias written out
MAX_DEPTH = 32
TAG = "tag:yaml.org,2002:"
PLAIN_KINDS = "null", "bool", "int", "float", "str", "seq", "map"


def read_yaml(file: str | Path, *, as_text: bool = False) -> dict[str, Any]:
    """Read a YAML mapping. With `as_text` every scalar stays text, for callers that parse numbers."""
    content = parse_yaml(read_text(file, MAX_YAML_BYTES), file, as_text=as_text)
    if not isinstance(content, dict):
        raise InputError(f"{file} holds no settings, which are lines of `name: value`")
    return content


def parse_yaml(text: str, source: object, *, as_text: bool = False) -> Any:
    """Parse any plain YAML value. An InputError names `source` and the line."""
    try:
        loader = (yaml.BaseLoader if as_text else yaml.SafeLoader)(text)
        root = loader.get_single_node()
        return root and loader.construct_document(_checked_tree(root))
    except yaml.MarkedYAMLError as error:
        where = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        cause = ", ".join(filter(None, (error.context, error.problem)))
        raise InputError(f"{source}{where} is not valid YAML: {cause}") from None
    except RecursionError:
        raise InputError(f"{source} is not valid YAML: it nests over the limit of {MAX_DEPTH} deep") from None
    except (yaml.YAMLError, ValueError, LookupError, OverflowError) as error:  # A value can belie its tag.
        raise InputError(f"{source} is not valid YAML: {error!s:.200}") from None


def flattened(settings: Mapping[str, Any], sections: Collection[str] | None = None) -> dict[str, Any]:
    """{"agent": {"gamma": 1}} as {"agent.gamma": 1}. By default every mapping is a section."""
    pairs: list[tuple[str, Any]] = []
    for key, value in settings.items():
        if isinstance(value, dict) and (sections is None or key in sections):
            pairs += [(f"{key}.{name}", own) for name, own in value.items()]
        elif value is not None or key not in (sections or ()):
            pairs.append((key, value))
    if len(flat := dict(pairs)) < len(pairs):
        ((twice, _),) = Counter(name for name, _ in pairs).most_common(1)
        raise InputError(f"{twice} is given twice, in its section and by its dotted name")
    return flat


def _checked_tree(root: yaml.Node) -> yaml.Node:
    """Check each value, as often as aliases repeat it: a few nested ones can stand for billions."""
    level, room = [root], MAX_YAML_BYTES
    for _ in range(MAX_DEPTH):
        below: list[yaml.Node] = []
        for node in level:
            if (room := room - len(node.value)) < 0:
                raise _error_at(node, f"its aliases expand to over the limit of {MAX_YAML_BYTES >> 20} MB")
            below += _checked_children(node)
        if not (level := below):
            return root
    raise RecursionError


def _checked_children(node: yaml.Node) -> list[yaml.Node]:
    kind = node.tag.removeprefix(TAG)
    if kind == "timestamp":  # such as a run that is named after its day
        node.tag = f"{TAG}str"
    elif kind not in (*PLAIN_KINDS, "merge"):
        raise _error_at(node, f"only plain values are read, not {kind:.80}")
    if isinstance(node, yaml.ScalarNode):
        if kind in ("int", "float") and re.match(r"[-+]?0[\d_]+$|.*:", node.value):
            raise _error_at(
                node, f"YAML takes {node.value:.40} in base 8 or 60; write it plainly, or in quotes"
            )
        return []
    if isinstance(node, yaml.SequenceNode):
        return node.value
    names = set()
    for key, _ in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise _error_at(key, "a name must be plain text")
        if key.tag != f"{TAG}merge":
            if key.value in names:
                raise _error_at(key, f"`{key.value:.40}` is given twice")
            names.add(key.value)
            key.tag = f"{TAG}str"  # even 1 or no
    return [part for pair in node.value for part in pair]


def _error_at(node: yaml.Node, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)
