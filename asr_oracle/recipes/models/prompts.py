"""What the synthetic voices say. Commas and full stops shape the prosody.

Real speech has few long numbers, and few numbers inside sentences. The voices also say the words
that sound like numbers, and plain sentences, so that being synthetic is no sign of a number.
"""

from collections.abc import Sequence
from random import Random

ONES = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
DIGITS = ("zero", "oh", *ONES)
TEENS = (
    *("ten", "eleven", "twelve", "thirteen", "fourteen"),
    *("fifteen", "sixteen", "seventeen", "eighteen", "nineteen"),
)
TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
OPENINGS = (
    *("my number is", "the code is", "call me on", "room", "it is", "the account number is"),
    *("yes", "okay", "that was", "flight", "it ends in", "my pin is", "the zip code is", "um"),
    *("order number", "I said", "sure it's", "uh", "take number", "chapter", "go to gate"),
)
CLOSINGS = ("please", "thank you", "thanks", "is that right", "I think", "goodbye", "okay")


def _digit_string(random: Random, most: int) -> list[str]:
    words = [random.choice(DIGITS)]
    for _ in range(random.randint(most // 4, most - 1)):
        words.append(words[-1] if random.random() < 0.15 else random.choice(DIGITS))
    return words


def _under_a_hundred(random: Random) -> list[str]:
    if random.random() < 0.45:
        return [random.choice(TEENS)]
    return [random.choice(TENS), *random.sample(ONES, random.random() < 0.65)]


def _under_a_thousand(random: Random) -> list[str]:
    hundreds = [random.choice(ONES), "hundred"]
    rest = random.choice([[random.choice(ONES)], _under_a_hundred(random)])
    return hundreds + random.choice([[], rest, ["and", *rest], ["and", *rest]])


def _number(random: Random) -> list[str]:
    kind = random.random()
    if kind < 0.52:
        return _under_a_hundred(random)
    if kind < 0.68:
        return [random.choice(["double", "triple"]), random.choice(DIGITS)]
    if kind < 0.8:
        return _under_a_thousand(random)
    if kind < 0.9:
        rest = random.choice([[], [], _under_a_thousand(random), ["and", random.choice(ONES)]])
        return [random.choice(ONES), "thousand", *rest]
    return _digit_string(random, 3)


def make_prompt(random: Random, sentences: Sequence[Sequence[str]]) -> str:
    def scrap(phrases: Sequence[str], most: int = 4) -> list[str]:
        if phrases and (not sentences or random.random() < 0.3):
            return [random.choice(phrases)]
        words = random.choice(sentences or [CLOSINGS])
        return list(words[random.randrange(len(words)) :][: random.randint(1, most)])

    kind = random.uniform(0, 1.75)
    if kind < 0.3:
        groups = [_digit_string(random, random.choice([4, 8])) for _ in range(random.randint(1, 2))]
    elif kind < 0.77:
        groups = [_number(random) for _ in range(random.choice([1, 2, 2, 3]))]
    elif kind < 1.12:
        number = _digit_string(random, random.choice([1, 1, 4]))
        number = number if random.random() < 0.8 else _number(random)
        before, after = random.choice([(1, 0), (1, 1), (1, 1), (0, 1)])
        groups = [[*scrap(OPENINGS) * before, *number, *scrap(CLOSINGS) * after]]
    else:
        groups = [scrap((), 8)]
    separator = ", " if random.random() < 0.5 else " "
    return separator.join(" ".join(group) for group in groups) + random.choice("....?!")
