"""Words that no dictionary lists: endings on known words, initials, and then G2P."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

from asr_oracle.grammar.pronunciations.dictionary import Pronunciations, look_up
from asr_oracle.grammar.pronunciations.letter_to_sound import NETWORK_FILE, load_guesser

_ENGLISH = re.compile(r"'*[a-z][a-z']*")
_VOWEL = re.compile("[aeiouy]")
_ENDS_IN_S = re.compile(r"(.{3,}?)(?:'s|(?<!s)s'?)")
_HISSING, _VOICELESS = {"S", "Z", "SH", "ZH", "CH", "JH"}, {"P", "T", "K", "F", "TH"}
_LONGEST_INITIALS = 4  # of words that have a vowel


def guess(
    words: Iterable[str], listed: Callable[[str], Pronunciations], network: Path = NETWORK_FILE
) -> dict[str, Pronunciations]:
    """The pronunciations of those that are spelt in a to z. `listed` gives known words'."""
    guesses = {word: _with_ending(word, listed) for word in words if _ENGLISH.fullmatch(word)}
    unknown = [word for word, variants in guesses.items() if not variants]
    if sayable := [word for word in unknown if _VOWEL.search(word)]:
        guesses |= load_guesser(network).guess(sayable)
    for word in unknown:
        if not guesses[word] or len(word) <= _LONGEST_INITIALS:
            names = (look_up(f"{letter}.")[0] for letter in word if letter != "'")
            guesses[word] += (sum(names, ()),)
    return guesses


def _with_ending(word: str, listed: Callable[[str], Pronunciations]) -> Pronunciations:
    """A plural or a possessive."""
    found = _ENDS_IN_S.fullmatch(word)
    return tuple(
        variant + _sound_of_s(variant[-1]) for variant in (listed(found[1]) if found else ())
    )


def _sound_of_s(before: str) -> tuple[str, ...]:
    if before in _HISSING:
        return "IH", "Z"
    return ("S",) if before in _VOICELESS else ("Z",)
