"""What the stored formats share: a version, and a description in JSON."""

import json
from typing import Any

from daastar.errors import InputError

LONGEST_INTEGER = 60  # digits; a random generator's state has 39


def check_version(file: object, version: object, newest: int) -> None:
    """Refuse a format version that is not from 1 to `newest`."""
    if str(version) not in map(str, range(1, newest + 1)):
        raise InputError(
            f"{file} has format version {version!s:.40}, and this release reads up to {newest}; "
            "upgrade daastar"
        )


def parse_description(text: str, file: object, newest: int) -> dict[str, Any]:
    """Parse a JSON object with a `format_version` up to `newest`. Any other text raises ValueError."""
    try:
        description = json.loads(text, parse_int=lambda n: (int if len(n) <= LONGEST_INTEGER else float)(n))
        check_version(file, description["format_version"], newest)
    except (KeyError, TypeError, RecursionError) as error:
        raise ValueError(error) from None
    return description
