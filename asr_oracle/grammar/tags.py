"""What a JSGF tag fills. The format leaves that open, so other tools put scripts there."""

import re

PARTS = "*"  # ends a tag that asks for the parts of a built-in rule's value
Filling = tuple[str, str | None]  # a slot, and its value unless that is what was said

_NAME = r"[^\W\d][\w-]*"
_ASSIGNMENT = re.compile(
    rf"""\s*(?:(?:this|out|\$)\.)?(?P<slot>{_NAME}) \s*=\s*
    (?: "(?P<double>[^"]*)" | '(?P<single>[^']*)' | (?P<said>rules\.\w+(?:\(\))?|\$\$?\w*)
      | (?P<bare>-?[\w.]+) ) \s*(?:;|$)""",
    re.VERBOSE,
)
_IS_SCRIPT = re.compile(r"(?:this|out|\$)\.\w|.*;\s*$|[^=;]+=[^=;]+;\s*[\w.$]+\s*=")
_PAIR = re.compile(rf"({_NAME}):\s?([\w .-]+)")  # as Rhasspy has it
_SLOT = re.compile(r"(?!\d+\s*\.\.)[^{}()\[\]/\\;?\"<>|]+")


def fillings_of(tag: str) -> list[Filling] | None:
    """None if it is not understood."""
    if _IS_SCRIPT.match(tag):
        found = list(_ASSIGNMENT.finditer(tag))
        values = [each["double"] or each["single"] or each["bare"] for each in found]
        is_whole = sum(len(each[0]) for each in found) == len(tag)
        if not is_whole or not all(
            v or each["said"] for v, each in zip(values, found, strict=True)
        ):
            return None
        return [(each["slot"], value) for each, value in zip(found, values, strict=True)]
    if pair := _PAIR.fullmatch(tag):
        return [(pair[1], pair[2])]
    slot, equals, value = (part.strip() for part in tag.partition("="))
    if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'":
        value = value[1:-1]
    return (
        [(slot, value or None)] if _SLOT.fullmatch(slot) and bool(value) == bool(equals) else None
    )
