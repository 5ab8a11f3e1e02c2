"""Heights as people write them."""

import math
import re

from daastar.errors import InputError

FOOT = 0.3048
METRES_IN = {
    **dict.fromkeys(("", "m", "m.", "meter", "meters", "metre", "metres"), 1.0),
    **dict.fromkeys(("ft", "ft.", "foot", "feet", "'", "\u2032"), FOOT),
    **dict.fromkeys(("us survey foot", "us-ft", "ftus"), 1200 / 3937),
    **dict.fromkeys(("cm", "centimeter", "centimetre"), 0.01),
}
LONGEST_TEXT = 60  # The pattern takes quadratic time.
# A comma before one or two digits is a decimal one. 1,200 could be either, so it does not match.
_HEIGHT = re.compile(r"""(\d{1,9}(?:\.\d*|,\d\d?)?)\s*(?:'\s*(\d\d?(?:\.\d+)?)\s*(?:"|'')?|(\D*))""")


def to_metres(value: object, unit: float = 1.0) -> float:
    """Read 12, "12 m", "12,5", "40 ft" or 39'4" as metres, or give NaN. `unit` is a bare number's."""
    if isinstance(value, float) or type(value) is int:
        return value * unit if 0 <= value < 1e9 else math.nan
    text = value.strip().lower() if isinstance(value, str) else ""
    if len(text) > LONGEST_TEXT or not (match := _HEIGHT.fullmatch(text)):
        return math.nan
    number, inches, name = match.groups()
    amount = float(number.replace(",", "."))
    if inches:
        return (amount + float(inches) / 12) * FOOT
    return amount * (METRES_IN.get(name, math.nan) if name else unit)


def ask_for_unit(ground_unit: str) -> InputError:
    """The error for bare heights over ground that is not measured in metres: both units are in use there."""
    return InputError(
        f"its ground is measured in {ground_unit}, and its heights have no unit; give height_scale: 1 for "
        "metres or 0.3048 for feet"
    )
