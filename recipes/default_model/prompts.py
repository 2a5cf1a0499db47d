"""What the synthetic voices say. Commas and full stops shape the prosody."""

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
    *("my number is", "the code is", "call me on", "extension", "room", "it is", "press"),
    *("the account number is", "please dial", "yes", "okay", "that was", "flight", "it ends in"),
    *("my pin is", "the zip code is", "hello this is", "order number", "I said", "sure it's"),
)
CLOSINGS = ("please", "thank you", "thanks", "is that right", "I think", "goodbye", "okay")


def _digit_string(random: Random, most: int = 7) -> list[str]:
    words = [random.choice(DIGITS)]
    for _ in range(random.randint(1, most - 1)):
        words.append(words[-1] if random.random() < 0.12 else random.choice(DIGITS))
    return words


def _under_a_hundred(random: Random) -> list[str]:
    if random.random() < 0.45:
        return [random.choice(TEENS)]
    return [random.choice(TENS), *random.sample(ONES, random.random() < 0.65)]


def _under_a_thousand(random: Random) -> list[str]:
    hundreds = [random.choice(ONES), "hundred"]
    rest = random.choice([[random.choice(ONES)], _under_a_hundred(random)])
    return hundreds + random.choice([[], rest, ["and", *rest], ["and", *rest]])


def _number_group(random: Random) -> list[str]:
    kind = random.random()
    if kind < 0.4:
        return _under_a_hundred(random)
    if kind < 0.62:
        return [random.choice(["double", "triple"]), random.choice(DIGITS)]
    if kind < 0.75:
        return _under_a_thousand(random)
    if kind < 0.87:
        rest = random.choice([[], [], _under_a_thousand(random), ["and", random.choice(ONES)]])
        return [random.choice(ONES), "thousand", *rest]
    return _digit_string(random, 3)


def _sentence(random: Random) -> list[str]:
    closing = random.sample(CLOSINGS, random.random() < 0.5)
    return [random.choice(OPENINGS), *_digit_string(random, 5), *closing]


def make_number(random: Random) -> str:
    """Number words alone, or digits inside a sentence."""
    return " ".join(random.choice([_number_group, _sentence])(random)) + "."


def make_sentence(random: Random, sentences: Sequence[Sequence[str]]) -> str:
    """A number in the run of other words, with no pause around it."""

    def scrap(phrases: Sequence[str]) -> list[str]:
        if random.random() < 0.3:
            return [random.choice(phrases)]
        words = random.choice(sentences)
        return list(words[random.randrange(len(words)) :][: random.randint(1, 3)])

    number = _digit_string(random, 4) if random.random() < 0.7 else _number_group(random)
    before, after = random.choice([(1, 0), (1, 1), (1, 1), (0, 1)])
    return " ".join([*scrap(OPENINGS) * before, *number, *scrap(CLOSINGS) * after]) + "."


def make_prompt(random: Random, other_words: Sequence[str]) -> str:
    kind = random.random()
    if kind < 0.16:
        groups = [[random.choice(DIGITS)]]
    elif kind < 0.40:
        groups = [_digit_string(random)]
    elif kind < 0.47:
        groups = [[word] for word in _digit_string(random, 4)]
    elif kind < 0.70:
        groups = [_number_group(random) for _ in range(random.choice([1, 1, 2, 2, 3]))]
    elif kind < 0.76:
        groups = [_sentence(random)]
    elif kind < 0.94:
        groups = [[random.choice(other_words)]]
    else:
        groups = [random.choices(other_words, k=random.randint(2, 4))]
    separator = ", " if kind < 0.47 or random.random() < 0.3 else " "
    return separator.join(" ".join(group) for group in groups) + random.choice("....?!")
