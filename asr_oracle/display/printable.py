"""Text that cannot break a line, add a column, reorder what follows or steer a terminal."""

import re

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    """With each control character written as Python escapes it."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], str(text))
