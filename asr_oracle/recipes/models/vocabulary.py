"""The bundled models' phones and number words, and the spelling of any transcript in those."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from asr_oracle.grammar.pronunciations import PHONES, pronounce
from asr_oracle.model.lexicon import SILENCE, Lexicon
from asr_oracle.recipes.models.prompts import DIGITS, TEENS, TENS

ALWAYS_NUMBERS = {*DIGITS, *TEENS, *TENS, "hundred", "thousand"} - {"oh"}
_AT_TIMES = {"oh", "double", "triple"}
_NUMBERS = ALWAYS_NUMBERS | _AT_TIMES
_WORDS = (*DIGITS, *TEENS, *TENS, "hundred", "thousand", "and", "double", "triple")
_UNLISTED = {"rubout": (("R", "AH", "B", "AW", "T"),)}  # of AN4
# As many speakers of other languages, and of other kinds of English, say them.
_ACCENTS = {
    "zero": ("Z EH R OW", "S IY R OW"),
    "one": ("W AA N", "V AH N"),
    "two": ("D UW", "CH UW"),
    "three": ("T R IY", "F R IY", "S R IY"),
    "four": ("F AO", "F OW"),
    "five": ("F AY F", "F AY"),
    "six": ("S IY K S", "S IH K", "S AH K S"),
    "seven": ("S EH B AH N", "S EH V EH N"),
    "eight": ("EY", "EH T"),
    "nine": ("N AY", "N AA N"),
}


def lexicon_of(words: Iterable[str]) -> Lexicon:
    """Every phone, with two states; and those of these words that are English."""
    ways = {word: own for word, own in pronounce(sorted(set(words)), _UNLISTED)[0].items() if own}
    return Lexicon({SILENCE: 1, **dict.fromkeys(sorted(PHONES), 2)}, ways)


def with_number_words(lexicon: Lexicon) -> Lexicon:
    ways = pronounce(_WORDS)[0]
    words = {word: tuple(way for way in ways[word] if way[:2] != ("HH", "W")) for word in _WORDS}
    return replace(lexicon, words=words, fillers=tuple(sorted(PHONES)))


def with_accents(lexicon: Lexicon) -> Lexicon:
    accents = {word: tuple(tuple(way.split()) for way in own) for word, own in _ACCENTS.items()}
    return replace(lexicon, accents=accents)


def are_numbers(words: Sequence[str]) -> list[bool]:
    """In a sentence, "oh" and "double" are numbers only beside another."""
    return [
        word in ALWAYS_NUMBERS
        or (word in _AT_TIMES and (len(words) == 1 or not {before, after}.isdisjoint(_NUMBERS)))
        for before, word, after in zip(("", *words), words, (*words[1:], ""), strict=False)
    ]
