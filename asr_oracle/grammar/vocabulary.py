"""The words of a grammar: how a model says each one, and what it writes."""

from collections.abc import Iterable

from asr_oracle.corpus.normalization import normalize_word
from asr_oracle.errors import AsrOracleError
from asr_oracle.grammar.limits import fault, shown
from asr_oracle.grammar.pronunciations import PHONES, Ways, pronounce
from asr_oracle.grammar.pronunciations.lexicon_file import parse_lexicon
from asr_oracle.language import english
from asr_oracle.language.spoken_numbers import MEANINGS, NO_NUMBER, Meaning, usually_writes
from asr_oracle.model.grammar_source import GrammarSource
from asr_oracle.model.lexicon import SILENCE, Lexicon


class Vocabulary:
    """The user's lexicon comes first, then the model's own words, the dictionary, and a guess."""

    def __init__(self, source: GrammarSource, lexicon: Lexicon | None) -> None:
        self._phones = frozenset(lexicon.phones if lexicon else (SILENCE, *PHONES))
        self._own = {normalize_word(word): word for word in (lexicon.words if lexicon else ())}
        self._known = {word: lexicon.words[own] for word, own in self._own.items() if lexicon}
        self._writes = english.WRITES | {
            word: lexicon.written_by(own) for word, own in self._own.items() if lexicon
        }
        self._lexicon_name = source.lexicon_name
        self._lines: dict[str, int] = {}
        if source.lexicon:
            given = parse_lexicon(source.lexicon, source.lexicon_name)
            self._known |= given.pronunciations
            self._writes |= given.writes
            self._lines = given.lines
        self._writers: dict[str, list[str]] = {}
        for word, writes in self._writes.items():
            self._writers.setdefault(writes, []).append(word)
        self._ways: dict[str, Ways] = {}
        self.guessed: set[str] = set()

    def is_listed(self, word: str) -> bool:
        return word in self._known

    def meaning(self, word: str) -> Meaning:
        return MEANINGS.get(self._writes.get(word, usually_writes(word)), NO_NUMBER)

    def words_that_write(self, notation: str) -> list[str]:
        return self._writers.get(notation, [])

    def pronounce(self, words: Iterable[str]) -> list[Ways]:
        """In the model's phones. A word that it cannot say has no ways."""
        words = list(words)
        new = [word for word in dict.fromkeys(words) if word not in self._ways]
        found, guessed = pronounce(new, self._known, english=not self._phones.isdisjoint(PHONES))
        self.guessed.update(guessed)
        for word, ways in found.items():
            if not all(map(self._phones.issuperset, ways)):
                ways = self._in_own_phones(word, ways)
            self._ways[word] = ways
        return [self._ways[word] for word in words]

    def _in_own_phones(self, word: str, ways: Ways) -> Ways:
        cased = [tuple(p if p in self._phones else p.upper() for p in way) for way in ways]
        missing = [phone for way in cased for phone in way if phone not in self._phones]
        if missing and word in self._lines:
            known = shown(" ".join(sorted(self._phones)[:12])) + " ..." * (len(self._phones) > 12)
            cause = f'the model has no phone "{shown(missing[0])}"; its phones are {known}'
            raise fault(self._lexicon_name, self._lines[word], cause)
        return tuple(way for way in cased if self._phones.issuperset(way))

    def unsayable(self, word: str, name: str, line: int) -> AsrOracleError:
        if self._phones.issuperset(PHONES):
            remedy = "give its phones with --lexicon"
            return fault(name, line, f'"{shown(word)}" is not spelt as English is; {remedy}')
        own = ", ".join(list(self._own)[:20]) + ", ..." * (len(self._own) > 20)
        return fault(
            name,
            line,
            f'this model cannot spell "{shown(word)}". Use the model english, which takes any '
            f"English word, or this one's own words: {own}",
        )
