"""The ways to say a whole number, or any of a range of them."""

from functools import lru_cache

from asr_oracle.grammar.expansions import (
    NULL,
    BuiltIn,
    Choice,
    Expansion,
    Range,
    choice,
    optional,
    series,
)

MOST = 999_999_999
_MOST_IN_PAIRS = 9999
_IN_PAIRS_COST = 16


def numeral(digits: str) -> Expansion:
    """Digit by digit, as a quantity, and in pairs: "one oh five", "nineteen eighty four"."""
    ways = [series(*map(BuiltIn, digits))]
    if digits[0] != "0" and 1 < len(digits) <= len(str(MOST)):
        ways += [between(int(digits), int(digits)), *_in_pairs(int(digits), int(digits))]
    return choice(*ways)


def pair(digits: str) -> Expansion:
    return series(*map(BuiltIn, digits)) if digits[0] == "0" else between(int(digits), int(digits))


def in_range(numbers: Range) -> Expansion:
    least, most, step = numbers
    spans = [(least, most)] if step == 1 else [(n, n) for n in range(least, most + 1, step)]
    ways: list[Expansion] = []
    for low, high in spans:
        if low < 0:
            ways.append(series(BuiltIn("minus"), between(max(-high, 1), -low)))
        if high >= 0:
            quantities = between(max(low, 0), high)
            others = _in_pairs(low, high)
            ways.append(Choice((quantities, *others), (0, *[_IN_PAIRS_COST] * len(others))))
    return choice(*ways)


def _in_pairs(least: int, most: int) -> list[Expansion]:
    """As rooms and years are said: "two fifteen", "nineteen oh five", "twelve hundred"."""
    ways = []
    for first, last, low, high in _spans(max(least, 100), min(most, _MOST_IN_PAIRS), 100):
        tails = [between(max(low, 10), high)] if high >= 10 else []
        if low < 10 and high > 0:
            tails.append(series(BuiltIn("0"), between(max(low, 1), min(high, 9))))
        ways += [series(between(first, last), choice(*tails))] if tails else []
        heads = [between(head, head) for head in range(max(first, 11), last + 1) if head % 10]
        if heads:
            ways.append(series(choice(*heads), BuiltIn("100"), _rest(low, high)))
    return ways


def _spans(least: int, most: int, scale: int) -> list[tuple[int, int, int, int]]:
    """The numbers as runs of quotients, each with the run of remainders that they all take."""
    if least > most:
        return []
    (first, low), (last, high) = divmod(least, scale), divmod(most, scale)
    if first == last:
        return [(first, last, low, high)]
    spans = [(first, first, low, scale - 1)] * (low > 0)
    inner = (first + (low > 0), last - (high < scale - 1))
    spans += [(*inner, 0, scale - 1)] * (inner[0] <= inner[1])
    return spans + [(last, last, 0, high)] * (high < scale - 1)


@lru_cache(maxsize=4096)
def between(least: int, most: int, ending: str = "") -> Expansion:
    """Any quantity from `least` to `most`. `ending` picks another form of the last word."""
    ways: list[Expansion] = [BuiltIn(f"{n}{ending}") for n in range(least, min(most, 19) + 1)]
    for first, last, low, high in _spans(max(least, 20), min(most, 99), 10):
        tens = range(10 * first, 10 * last + 1, 10)
        ways += [BuiltIn(f"{n}{ending}") for n in tens if low == 0]
        if high > 0:
            head = choice(*(BuiltIn(str(n)) for n in tens))
            ways.append(series(head, between(max(low, 1), high, ending)))
    for scale, top, name in (
        (100, 999, "100"),
        (1000, 999_999, "thousand"),
        (10**6, MOST, "million"),
    ):
        for first, last, low, high in _spans(max(least, scale), min(most, top), scale):
            head = choice(between(first, last), *[BuiltIn("a")] * (first == 1))
            if ending and high == 0:
                ways.append(series(head, BuiltIn(name + ending)))
            elif low < 1000:
                ways.append(series(head, BuiltIn(name), _rest(low, min(high, 999), ending)))
            if high >= 1000:
                rest = between(max(low, 1000), high)
                ways.append(series(head, BuiltIn("million_before_thousands"), rest))
    return choice(*ways)


def _rest(least: int, most: int, ending: str = "") -> Expansion:
    """What follows "hundred" or "thousand"."""
    ways: list[Expansion] = [NULL] if least == 0 else []
    if least < 100 and most > 0:
        ways.append(series(optional(BuiltIn("&")), between(max(least, 1), min(most, 99), ending)))
    if most >= 100:
        ways.append(between(max(least, 100), most, ending))
    return choice(*ways[::-1])
