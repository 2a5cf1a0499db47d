"""Inverse of a recognizer's formatting: the ways in which its English text may have been said.

"1205" is "twelve oh five" or "one two zero five", and only the audio can tell which. So the result
is a word lattice, through which forced alignment finds the path.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import product

from asr_oracle.language import english

Arc = tuple[int, int, str]  # its source node, its target node and its word
Reading = tuple[int, int, Sequence[str]]  # the same with several words, or over several places

_NAMES = {int(n): word for word, n in reversed(english.WRITES.items()) if n.isdecimal()}
_SCALES = {10**9: "billion", 10**6: "million", 1000: "thousand", 100: "hundred"}
_LONGEST_QUANTITY = 12  # digits
_ORDINALS = {"one": "first", "two": "second", "three": "third", "five": "fifth"}
_ORDINALS |= {"eight": "eighth", "nine": "ninth", "twelve": "twelfth"}
_ABBREVIATIONS = {"mr": "mister", "mrs": "missus", "ms": "miss", "ok": "okay", "dr": "doctor|drive"}
_ABBREVIATIONS |= {"st": "street|saint", "ave": "avenue", "rd": "road", "o": "oh"}
_MARKS = {"-": "|dash|to|minus", "/": "|slash", ".": "|point|dot", ":": ""}
_HUNDREDTHS = {"£": "pence"}
_SIGNS = re.escape("".join(english.SIGNS))
_MONTHS = "january february march april may june july august september october november december"
_TOKEN = re.compile(
    rf"""(?P<nth>\d{{1,9}})(?:st|nd|rd|th)\b
    | (?P<decade>\d?\d?\d0)'?s\b
    | (?P<hour>\d\d?):00\b
    | (?P<currency>[{re.escape("".join(english.CURRENCIES))}])?
      (?P<number>\d{{1,3}}(?:,\d{{3}})+(?!\d)|\d+)(?(currency)(?:\.(?P<cents>\d\d)(?!\d))?)
    | (?P<mark>(?<=\d)[-/:](?=\d)|(?<=\w)\.(?=\d|com\b|org\b|net\b)|(?<!\S)[-.](?=\d))
    | (?P<sign>[{_SIGNS}])
    | (?P<word>[^\W\d_]+(?:'[^\W\d_]+)*)""",
    re.VERBOSE,
)


def word_lattice(text: str) -> list[Arc]:
    """Arcs that lead from node 0 to the last node, each to a later one."""
    text = unicodedata.normalize("NFKC", text).replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    readings: list[Reading] = []
    place, before = 0, ""
    for token in _TOKEN.finditer(text):
        for part in _parts(token, before in _MONTHS.split()):
            own = [(place + first, place + last, words) for first, last, words in part]
            readings, place = readings + own, max(last for _, last, _ in own)
        before = token[0].lower()
    return _arcs(readings)


def _parts(token: re.Match[str], follows_month: bool) -> list[list[Reading]]:
    """Parts that follow each other. Each has its readings, over places that count from 0."""
    if word := token["word"]:
        is_spelt = word.isupper() and word.isalpha()
        usual = _ABBREVIATIONS.get(word.lower(), word.lower()).split("|")
        return [_any_of([*usual, *[" ".join(word.lower())] * (is_spelt and len(word) > 1)])]
    if token["nth"]:
        return [_any_of(_ending(way, "th") for way in _quantities(int(token["nth"])))]
    if decade := token["decade"]:
        century = [_digits(decade[:-2])] if decade[:-2] else []
        return [*century, _any_of([_ending(_NAMES[int(decade[-2:]) or 100], "s")])]
    if token["hour"]:
        return [_digits(token["hour"]), _any_of(["", "o'clock", "hundred"])]
    if token["mark"]:
        return [_any_of(_MARKS[token["mark"]].split("|"))]
    if token["sign"]:
        return [_any_of(english.SIGNS[token["sign"]])]
    whole = _digits(token["number"].replace(",", ""))
    if follows_month and token[0].isdecimal() and len(token[0]) <= 2:  # as in June 11
        days = _quantities(int(token[0]))
        whole += [(0, len(token[0]), _ending(day, "th").split()) for day in days]
    if not token["currency"]:
        return [whole]
    units, cents = english.CURRENCIES[token["currency"]], token["cents"]
    if not cents or cents == "00":
        return [whole, _any_of(["", *units])]
    name = _HUNDREDTHS.get(token["currency"], "cents")
    if not int(token["number"].replace(",", "")):
        return [_digits(str(int(cents))), _any_of([name])]
    joints = ["", "point", *units, *(f"{unit} and" for unit in units)]
    return [
        whole,
        _any_of(joints),
        _digits(cents) + [(0, 1, [])] * (cents[0] == "0"),
        _any_of(["", name]),
    ]


def _any_of(phrases: Iterable[str]) -> list[Reading]:
    return [(0, 1, phrase.split()) for phrase in dict.fromkeys(phrases)]


def _digits(digits: str) -> list[Reading]:
    """Place by place, in groups, or as one quantity."""
    digits = "".join(str(int(digit)) for digit in digits)
    spans = [(at, at + size) for size in (1, 2, 3, 4) for at in range(len(digits) - size + 1)]
    spans += [(0, len(digits))] * (4 < len(digits) <= _LONGEST_QUANTITY)
    return [(a, b, way.split()) for a, b in spans for way in _group(digits[a:b], a == 0)]


def _group(digits: str, is_first: bool) -> Iterator[str]:
    names = ["zero", "oh"] if digits[0] == "0" else [_NAMES[int(digits[0])]]
    if len(digits) == 1:
        yield from names
        return
    if len(set(digits)) == 1 and len(digits) <= 3:
        yield from (f"{'double' if len(digits) == 2 else 'triple'} {name}" for name in names)
    if digits[0] != "0" and (len(digits) < 4 or is_first or digits.endswith("00")):
        yield from _quantities(int(digits))
        if len(digits) == 4 and digits[1] != "0" and digits.endswith("00"):
            yield f"{_quantities(int(digits[:2]))[0]} hundred"


def _quantities(value: int) -> list[str]:
    if value < 100:
        tens, units = divmod(value, 10)
        return [_NAMES.get(value) or f"{_NAMES[10 * tens]} {_NAMES[units]}"]
    scale = next(each for each in _SCALES if value >= each)
    head, rest = divmod(value, scale)
    heads = _quantities(head) + ["a"] * (head == 1)
    tails = _quantities(rest) if rest else [""]
    tails += [f"and {tails[0]}"] * (0 < rest < 100)
    ways = (f"{first} {_SCALES[scale]} {last}".strip() for first, last in product(heads, tails))
    return [way for way in ways if " a " not in way][:8]


def _ending(quantity: str, ending: str) -> str:
    *rest, last = quantity.split()
    regular = (f"{last[:-1]}ie" if last.endswith("y") else last) + ending
    return " ".join([*rest, _ORDINALS.get(last, regular) if ending == "th" else regular])


def _arcs(readings: Sequence[Reading]) -> list[Arc]:
    """A node for each place and between each two words; and no arc without a word."""
    arcs: list[tuple[tuple[int, ...], tuple[int, ...], str]] = []
    for number, (first, last, words) in enumerate(readings):
        nodes = [(first,), *((first, number, at) for at in range(1, len(words))), (last,)]
        arcs += zip(nodes, nodes[1:], words, strict=False)
    for first, last in sorted((first, last) for first, last, words in readings if not words):
        if first:
            arcs += [(source, (last,), word) for source, target, word in arcs if target == (first,)]
        else:
            arcs += [((0,), target, word) for source, target, word in arcs if source == (last,)]
    number_of = {node: at for at, node in enumerate(sorted({n for arc in arcs for n in arc[:2]}))}
    return [(number_of[source], number_of[target], word) for source, target, word in arcs]
