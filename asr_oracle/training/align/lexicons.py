"""The units of a vocabulary: its words' own states, or a lexicon's or a model's phones."""

import math
import statistics
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from asr_oracle.corpus.utterance import Utterance
from asr_oracle.errors import AsrOracleError, warn
from asr_oracle.grammar.pronunciations import PHONES, pronounce
from asr_oracle.grammar.pronunciations.lexicon_file import read_lexicon
from asr_oracle.model.lexicon import SILENCE, Lexicon

Pronunciations = Mapping[str, tuple[tuple[str, ...], ...]]
MAX_WORDS = 1000
_MANY_NEW_WORDS = 50
OTHER_SPEECH = "<OTHER>"
_ENGLISH_DIGIT_PHONES = {
    "zero": 4, "oh": 1, "one": 3, "two": 2, "three": 3, "four": 3,
    "five": 3, "six": 4, "seven": 5, "eight": 2, "nine": 3,
}  # fmt: skip
# By the start of a letter's Unicode name. Some scripts leave vowels out, or write syllables.
_PHONES_IN_A_LETTER = {
    2.5: ("CJK", "YI "),
    1.7: ("HIRAGANA", "KATAKANA", "ETHIOPIC", "CHEROKEE", "CANADIAN"),
    1.2: ("ARABIC", "HEBREW", "SYRIAC"),
}
_MOST_PHONES = 8  # a word must last a step for each state, so too few states is the safer error
_FEWEST_STATES = 3


def derive_lexicon(words: Iterable[str], states_per_phone: float = 2.2) -> Lexicon:
    """Each word is a chain of its own states, about `states_per_phone` for each sound.

    It depends on the spelling alone, so models of one vocabulary always have the same units.
    """
    phones, spelled = {SILENCE: 1}, {}
    for word in sorted(set(map(str, words))):
        phone = word.upper() if word == SILENCE else word  # words are in lower case
        phones[phone] = max(_FEWEST_STATES, math.ceil(states_per_phone * _phones_in(word) - 0.01))
        spelled[word] = ((phone,),)
    return Lexicon(phones, dict(spelled))


def _phones_in(word: str) -> float:
    if word in _ENGLISH_DIGIT_PHONES:
        return _ENGLISH_DIGIT_PHONES[word]
    total = 0.0
    for letter in unicodedata.normalize("NFD", word):  # which takes Hangul syllables apart
        name = unicodedata.name(letter, "")
        if letter.isdecimal():
            total += 2.5
        elif letter.isalpha() or "VOWEL SIGN" in name:
            worth = (n for n, scripts in _PHONES_IN_A_LETTER.items() if name.startswith(scripts))
            total += next(worth, 0.85)
    return min(total, _MOST_PHONES)


def lexicon_from(pronunciations: Pronunciations) -> Lexicon:
    """Words that share their phones, each of two states."""
    used = sorted({phone for ways in pronunciations.values() for way in ways for phone in way})
    phones = {SILENCE: 1} | {phone: 2 for phone in used if phone != SILENCE}
    return Lexicon(phones, dict(sorted(pronunciations.items())))


def has_whole_words(lexicon: Lexicon) -> bool:
    """Whether each word is a chain of states that no other shares."""
    ways = [way for own in lexicon.words.values() for way in own]
    return not lexicon.tying and len(set(ways)) == sum(map(len, ways))


def has_general_fillers(lexicon: Lexicon) -> bool:
    """Whether it knows all speech by its phones, as the bundled models do."""
    return len(lexicon.fillers) >= len(lexicon.phones) - 1


def with_other_speech(lexicon: Lexicon) -> Lexicon:
    """With a garbage model: one more unit, the last, for speech that is none of the words."""
    if lexicon.fillers:
        return lexicon
    return replace(lexicon, phones=lexicon.phones | {OTHER_SPEECH: 1}, fillers=(OTHER_SPEECH,))


def is_running_speech(utterances: Sequence[Utterance], init: Lexicon) -> bool:
    """Rather than a vocabulary to learn: it has many new words, most of them rare."""
    new = Counter(
        word for each in utterances for word in each.words or () if word not in init.words
    )
    return len(new) > _MANY_NEW_WORDS and statistics.median(new.values()) < 3


def spelling_all(utterances: Sequence[Utterance], path: Path | None, init: Lexicon) -> Lexicon:
    """`init` with those of the transcripts' words that its phones can spell."""
    new = {str(word) for each in utterances for word in each.words or ()} - init.words.keys()
    return _with_words(
        init, pronounce(sorted(new), read_lexicon(path, new)[0] if path else None)[0]
    )


def _with_words(init: Lexicon, spelled: Pronunciations) -> Lexicon:
    """Only in the ways that its phones can say."""
    phones = init.phones.keys()
    fit = {word: tuple(x for x in ways if phones >= set(x)) for word, ways in spelled.items()}
    return replace(init, words=init.words | {word: ways for word, ways in fit.items() if ways})


def lexicon_for(
    utterances: Sequence[Utterance], path: Path | None, init: Lexicon | None
) -> Lexicon:
    """The transcripts' words, as the file spells them; `init` keeps its own words and units."""
    words = {str(word): each.origin for each in reversed(utterances) for word in each.words or ()}
    if len(words) > MAX_WORDS:
        raise AsrOracleError(
            f"the transcripts have {len(words):,} words; the limit is {MAX_WORDS:,}"
        )
    spelled, writes, _ = read_lexicon(path, words) if path else ({}, {}, {})
    if init:
        new = [word for word in sorted(words) if word not in init.words]
        spelled, guessed = pronounce(new, spelled, english=bool(init.phones.keys() & set(PHONES)))
        for word in guessed:
            guess = f'"{word}" is taken as {" ".join(spelled[word][0])}; see --lexicon'
            warn(guess)
        lexicon = _with_words(init, {word: spelled[word] for word in new})
        remedy = "the --init model; spell it with that model's phones in --lexicon, or drop --init"
    else:  # a file may only say what the words write
        lexicon = (
            lexicon_from(spelled) if spelled or (path and not writes) else derive_lexicon(words)
        )
        remedy = f"the lexicon {path}; add it there"
    for word in sorted(words.keys() - lexicon.words.keys()):
        if not any(map(str.isdecimal, word)):  # a clip with such as "6th" is only left out
            raise AsrOracleError(f'{words[word]}: "{word}" is not in {remedy}')
    return lexicon.with_writes(writes)
