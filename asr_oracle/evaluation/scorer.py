"""One hypothesis against its reference."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

from asr_oracle.corpus.digit_words import Numeral
from asr_oracle.corpus.normalization import spells_letters
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.evaluation.intents import has_command_labels, understand
from asr_oracle.evaluation.keyword_spotting import Candidate, mark_hits
from asr_oracle.evaluation.metric import Hypothesis, Metric, words_to_score
from asr_oracle.evaluation.numbers import is_number_word, read_number
from asr_oracle.evaluation.respelling import Words
from asr_oracle.evaluation.results import Result
from asr_oracle.evaluation.wer import align_words
from asr_oracle.grammar import Grammar, Interpretation


def is_labelled(utterance: Utterance) -> bool:
    return utterance.words is not None or has_command_labels(utterance)


def as_references(utterances: Sequence[Utterance]) -> list[Utterance]:
    """With words for the symbols of their numerals, which training leaves out."""
    has_letters = spells_letters(each.text for each in utterances if each.text)
    return [
        each if each.text is None else replace(each, words=words_to_score(each.text, has_letters))
        for each in utterances
    ]


@dataclass(frozen=True)
class Scorer:
    metric: Metric
    grammar: Grammar | None = None

    def result(self, utterance: Utterance, heard: Hypothesis) -> Result:
        if self.grammar and heard.matches is None:
            heard = self._parsed(heard)
        alignment = None
        if utterance.words is not None and self.metric.phrases:
            alignment = align_words(self._phrases(utterance), heard.matches or ())
        elif utterance.words is not None:
            text = utterance.text or " ".join(utterance.words)
            alignment = self.metric.align(utterance.words, text, heard)
        command = understand(utterance, heard) if has_command_labels(utterance) else None
        return Result(utterance, heard, alignment, command)

    def candidates(self, said: Utterance, found: Iterable[tuple[float, str]]) -> list[Candidate]:
        return mark_hits(self._phrases(said), found)

    def _phrases(self, utterance: Utterance) -> list[str]:
        return [text for text, _ in self._find(utterance.words or ())]

    def _parsed(self, heard: Hypothesis) -> Hypothesis:
        """Another recognizer's text, with the matches that the grammar finds in it."""
        matches = self._find(heard.words)
        heard = replace(heard, matches=tuple(text for text, _ in matches))
        if matches and heard.intent is None:
            return replace(heard, intent=matches[0][1].intent, slots=matches[0][1].slots)
        return heard

    def _find(self, words: Words) -> list[tuple[str, Interpretation]]:
        """A numeral is read digit by digit. If that leaves more words over, "12" is "twelve"."""
        assert self.grammar
        respelled: list[str] = []
        for is_numeral, group in groupby(words, lambda word: isinstance(word, Numeral)):
            run = tuple(group)
            respelled += self._numbers_in_words.get(read_number(run), run) if is_numeral else run
        text, spans = min(
            ((each, self.grammar.find(each)) for each in dict.fromkeys([words, tuple(respelled)])),
            key=lambda found: len(found[0]) - sum(end - start for start, end, _ in found[1]),
        )
        return [(" ".join(text[start:end]), meant) for start, end, meant in spans]

    @cached_property
    def _numbers_in_words(self) -> dict[str, Words]:
        """The grammar's own words for the numbers of two digits."""
        assert self.grammar
        words = [(word,) for word in self.grammar.words if is_number_word(word)]
        tens = [each for each in words if read_number(each) in {f"{x}0" for x in range(2, 10)}]
        units = [each for each in words if read_number(each) in set("123456789")]
        spoken = (*words, *(first + second for first in tens for second in units))
        return {digits: each for each in spoken if len(digits := read_number(each)) == 2}
