"""Words that no dictionary lists: endings on known words, initials, and then the network."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

from asr_oracle.grammar.pronunciations.dictionary import Ways, look_up
from asr_oracle.grammar.pronunciations.letter_to_sound import NETWORK_FILE, load_guesser

_ENGLISH = re.compile(r"'*[a-z][a-z']*")
_VOWEL = re.compile("[aeiouy]")
_ENDS_IN_S = re.compile(r"(.{3,}?)(?:'s|(?<!s)s'?)")
_HISSING, _VOICELESS = {"S", "Z", "SH", "ZH", "CH", "JH"}, {"P", "T", "K", "F", "TH"}
_LONGEST_INITIALS = 4  # of words that have a vowel


def guess(
    words: Iterable[str], listed: Callable[[str], Ways], network: Path = NETWORK_FILE
) -> dict[str, Ways]:
    """The ways of those that are spelt in a to z. `listed` gives the ways of known words."""
    guesses = {word: _with_ending(word, listed) for word in words if _ENGLISH.fullmatch(word)}
    unknown = [word for word, ways in guesses.items() if not ways]
    if sayable := [word for word in unknown if _VOWEL.search(word)]:
        guesses |= load_guesser(network).guess(sayable)
    for word in unknown:
        if not guesses[word] or len(word) <= _LONGEST_INITIALS:
            names = (look_up(f"{letter}.")[0] for letter in word if letter != "'")
            guesses[word] += (sum(names, ()),)
    return guesses


def _with_ending(word: str, listed: Callable[[str], Ways]) -> Ways:
    """A plural or a possessive."""
    found = _ENDS_IN_S.fullmatch(word)
    return tuple(way + _sound_of_s(way[-1]) for way in (listed(found[1]) if found else ()))


def _sound_of_s(before: str) -> tuple[str, ...]:
    if before in _HISSING:
        return "IH", "Z"
    return ("S",) if before in _VOICELESS else ("Z",)
