"""The words of a grammar: how a model says each one, and what it writes."""

from collections.abc import Collection, Iterable

from asr_oracle.corpus.normalization import normalize_word
from asr_oracle.errors import AsrOracleError
from asr_oracle.grammar.limits import fault, shown
from asr_oracle.grammar.pronunciations import PHONES, Pronunciations, look_up, pronounce
from asr_oracle.grammar.pronunciations.lexicon_file import parse_lexicon
from asr_oracle.grammar.verbalizer import Verbalizer
from asr_oracle.language import english
from asr_oracle.language.spoken_numbers import MEANINGS, NO_NUMBER, Meaning, usually_writes
from asr_oracle.model.grammar_source import GrammarSource
from asr_oracle.model.lexicon import SILENCE, Lexicon

_ENDINGS = {"S": ("IH", "Z"), "CH": ("IH", "Z"), "F": ("S",)}  # of a plural, after a letter
# Another language has many unknown words, but unlike a list of names, few for each function word.
_LEAST_UNKNOWN, _MOST_UNKNOWN_EACH = 0.2, 15
_SHORTEST_ACRONYM = 4  # that is guessed to be said as a word


def _spelt_out(word: str) -> tuple[str, ...]:
    names = [look_up(f"{letter}.") for letter in word if letter != "."]
    return sum((ways[0] for ways in names), ()) if all(names) else ()


def _as_itself(word: str, ways: Pronunciations) -> Pronunciations:
    """The dictionary says "dr" as "doctor". The grammar has that too, and each would cast doubt on
    the other."""
    readings = english.ABBREVIATIONS.get(word, []) + english.UNITS.get(word, [])
    taken = {way for each in readings if " " not in each for way in look_up(each)}
    return tuple(way for way in ways if way not in taken)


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
        self._ways: dict[str, Pronunciations] = {}
        self.guessed: set[str] = set()
        self.is_english = self._phones.issuperset(PHONES)
        listed = (phrase for _, phrases in source.lists for phrase in phrases)
        self.verbalizer = Verbalizer(
            self.is_listed, "\n".join([source.text, *source.phrases, *listed])
        )

    def is_listed(self, word: str) -> bool:
        return word in self._known

    def meaning(self, word: str) -> Meaning:
        return MEANINGS.get(self._writes.get(word, usually_writes(word)), NO_NUMBER)

    def words_that_write(self, notation: str) -> list[str]:
        return self._writers.get(notation, [])

    def pronounce(self, words: Iterable[str]) -> list[Pronunciations]:
        """In the model's phones. A word that it cannot say has no ways."""
        words = list(words)
        new = [word for word in dict.fromkeys(words) if word not in self._ways]
        found, guessed = pronounce(new, self._known, english=not self._phones.isdisjoint(PHONES))
        guesses = set(guessed)
        for word, ways in found.items():
            if self.is_english and word not in self._lines:
                ways = tuple(dict.fromkeys(self._with_other_ways(word, ways, guesses)))
            if not all(map(self._phones.issuperset, ways)):
                ways = self._in_own_phones(word, ways)
            self._ways[word] = ways
        self.guessed |= guesses
        return [self._ways[word] for word in words]

    def _with_other_ways(
        self, word: str, ways: Pronunciations, guesses: set[str]
    ) -> Pronunciations:
        if word in self.verbalizer.initials and (spelt := _spelt_out(word)):
            if word in guesses and (len(word) < _SHORTEST_ACRONYM or "." in word):
                guesses.remove(word)
                return (spelt,)
            return (*_as_itself(word, ways), spelt)
        if word in self.verbalizer.plurals and (spelt := _spelt_out(word[:-1])):
            return (*ways, spelt + _ENDINGS.get(spelt[-1], ("Z",)))
        return (*ways, *(tuple(way.split()) for way in english.PRONUNCIATIONS.get(word, ())))

    def name_of(self, letter: str) -> Pronunciations:
        """Which for "a" is not how the word is mostly said."""
        is_usual = self.is_english and letter not in self._lines
        return (_spelt_out(letter),) if is_usual else self.pronounce([letter])[0]

    def _in_own_phones(self, word: str, ways: Pronunciations) -> Pronunciations:
        cased = [tuple(p if p in self._phones else p.upper() for p in way) for way in ways]
        missing = [phone for way in cased for phone in way if phone not in self._phones]
        if missing and word in self._lines:
            known = shown(" ".join(sorted(self._phones)[:12])) + " ..." * (len(self._phones) > 12)
            cause = f'the model has no phone "{shown(missing[0])}"; its phones are {known}'
            raise fault(self._lexicon_name, self._lines[word], cause)
        return tuple(way for way in cased if self._phones.issuperset(way))

    def check_language(self, declared: str, typed: Collection[str], name: str) -> None:
        """An English model would hear another language by English guesses at its spelling."""
        words = {word for word in typed if not self.is_listed(word)}
        if not (self.is_english and words):
            return
        if declared not in ("", "en", "eng"):
            cause = f'its header says that its language is "{declared}"'
        else:
            counts = {name: len(own & words) for name, own in english.FUNCTION_WORDS.items()}
            language = max(counts, key=counts.__getitem__)
            if language == "English" or counts[language] < 2 + 2 * counts["English"]:
                return
            unknown = sum(not look_up(word) for word in words)
            if not _LEAST_UNKNOWN * len(words) <= unknown <= _MOST_UNKNOWN_EACH * counts[language]:
                return
            cause = f"it seems to be in {language}"
        remedy = (
            "make a model for it with `asr-oracle distill --oracle HUB_NAME --pool AUDIO "
            f"--language {declared or 'CODE'}` and this grammar, or give each word's phones with "
            "--lexicon"
        )
        raise fault(name, 0, f"{cause}, and this model is English; {remedy}")

    def unsayable(self, word: str, name: str, line: int) -> AsrOracleError:
        if self.is_english:
            remedy = "give its phones with --lexicon"
            return fault(name, line, f'"{shown(word)}" is not spelt as English is; {remedy}')
        own = ", ".join(list(self._own)[:20]) + ", ..." * (len(self._own) > 20)
        return fault(
            name,
            line,
            f'this model cannot spell "{shown(word)}". Use the model english, which takes any '
            f"English word, or this one's own words: {own}",
        )
