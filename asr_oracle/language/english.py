"""english.toml and english.jsgf, which have all that is known of English."""

import tomllib
from itertools import permutations
from pathlib import Path

_DATA = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def _readings(table: dict[str, str]) -> dict[str, list[str]]:
    return {
        key: [*dict.fromkeys(f"{each.replace('(s)', 's')}, {each.replace('(s)', '')}".split(", "))]
        for key, each in table.items()
    }


RULES_FILE = Path(__file__).with_suffix(".jsgf")
WRITES: dict[str, str] = _DATA["writes"]
ORDINAL_ENDINGS: list[str] = _DATA["ordinal_endings"]
SIGNS: dict[str, list[str]] = _DATA["signs"]
KEYS: dict[str, list[str]] = _DATA["keys"]
CURRENCIES: dict[str, list[str]] = {key: each["units"] for key, each in _DATA["currencies"].items()}
CENTS: dict[str, list[str]] = {key: each["cents"] for key, each in _DATA["currencies"].items()}
SCALES: dict[str, list[str]] = _DATA["scales"]
FRACTIONS: dict[str, list[str]] = _DATA["fractions"]
DECADES: dict[str, str] = _DATA["decades"]
UNITS = _readings(_DATA["units"])
ONLY_AFTER_NUMBERS = frozenset(_DATA["only_after_numbers"].split())
ABBREVIATIONS = _readings(_DATA["abbreviations"])
HEADINGS = frozenset(_DATA["headings"].split())
RANGE_LINK: str = _DATA["range_link"]
ZERO: str = _DATA["zero"]
ALPHABET: dict[str, list[str]] = {key: each.split() for key, each in _DATA["alphabet"].items()}
OTHER_NAMES: dict[str, list[str]] = _DATA["other_names"]
AS_IN: list[str] = _DATA["as_in"]
PRONUNCIATIONS: dict[str, list[str]] = _DATA["pronunciations"]
FUNCTION_WORDS = {key: frozenset(each.split()) for key, each in _DATA["function_words"].items()}
NEGATIVE_PREFIXES: dict[str, list[str]] = _DATA["negative_prefixes"]
UNDOABLE = frozenset(_DATA["undoable"].split())
OPPOSITES = {
    one: (other,)
    for pair in _DATA["opposites"].split()
    for one, other in permutations(pair.split("/"))
}
INTERJECTIONS: dict[str, list[str]] = _DATA["interjections"]
CONTEXT: dict[str, list[str]] = {kind: each.split(", ") for kind, each in _DATA["context"].items()}
REDUCTIONS: list[list[str]] = _DATA["reductions"]
