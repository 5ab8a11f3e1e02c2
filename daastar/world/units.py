"""Heights as people write them."""

import math
import re

FOOT = 0.3048
METRES_IN = {
    **dict.fromkeys(("", "m", "m.", "meter", "meters", "metre", "metres"), 1.0),
    **dict.fromkeys(("ft", "ft.", "foot", "feet", "'", "\u2032"), FOOT),
    **dict.fromkeys(("us survey foot", "us-ft", "ftus"), 1200 / 3937),
    **dict.fromkeys(("cm", "centimeter", "centimetre"), 0.01),
}
# A comma before one or two digits is a decimal one. 1,200 could be either, so it does not match.
_HEIGHT = re.compile(r"""(\d{1,9}(?:\.\d*|,\d\d?)?)\s*(?:'\s*(\d\d?(?:\.\d+)?)\s*(?:"|'')?|(\D*))""")


def to_metres(value: object) -> float:
    """From 12, "12 m", "12,5", "40 ft" or 39'4"; NaN if it is no such thing."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        return float(value) if 0 <= value < 1e9 else math.nan
    if not (isinstance(value, str) and (match := _HEIGHT.fullmatch(value.strip().lower()))):
        return math.nan
    number, inches, unit = match.groups()
    amount = float(number.replace(",", "."))
    return (amount + float(inches) / 12) * FOOT if inches else amount * METRES_IN.get(unit, math.nan)
