"""The decoder's events, gathered into phrases: a number, a match, a sentence or other words."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import inf, prod

from asr_oracle.decoding.decoder import NUMBER, PHRASE, RETRACTION, WORD, Heard
from asr_oracle.decoding.request import Request
from asr_oracle.decoding.written import Span, written_forms
from asr_oracle.transcript import Match, Number, Transcript, Word


class Phrases:
    """Takes events, and lists the phrases that they finish. Each is a Transcript."""

    def __init__(self, request: Request, channel: int = 0, is_live: bool = False) -> None:
        self.request = request
        self.finished: list[Transcript] = []
        self.has_retracted = False
        self._channel, self._is_live = channel, is_live
        self._words: list[Word] = []
        self._indices: list[int] = []
        self._digits = b""
        self._numbers: list[tuple[Span, Number]] = []  # of a sentence
        self._speech = 0  # the steps of other speech before the first of `_words`
        self._number_words = 0  # at the end of `_words`

    def fork(self) -> "Phrases":
        other = copy.copy(self)
        other.finished, other._words = self.finished[:], self._words[:]
        other._indices, other._numbers = self._indices[:], self._numbers[:]
        return other

    def add(self, events: Iterable[Heard], duration: float = inf) -> list[Word]:
        """Returns the words among them."""
        names, step_ms, added = self.request.words, self.request.rows.step_ms, []
        for event in events:
            kind, speech, index, start, end, _, confidence, _, _, _, digits, is_number, *_ = event
            self._digits += digits.rstrip(b"\0")
            if kind == WORD:
                self._speech = self._speech if self._words else speech
                until = min(end * step_ms / 1000, duration)
                word = Word(names[index], start * step_ms / 1000, until, confidence, self._channel)
                added.append(word)
                self._words.append(word)
                self._indices.append(index)
                self._number_words += is_number
            elif kind == NUMBER:
                self._end_number(confidence)
            elif kind == PHRASE:
                if self._words:
                    make = self._sentence if self.request.dictates else self._phrase
                    self.finished.append(make(confidence))
                self._words, self._indices, self._digits = [], [], b""
                self._numbers, self._number_words = [], 0
            elif kind == RETRACTION and not self._is_live:
                self.finished.pop()
                self.has_retracted = True
        return added

    def _end_number(self, confidence: float) -> None:
        words, digits = self._words, self._digits.decode()
        span = Span(len(words) - self._number_words, len(words), digits)
        times = words[span.first].start, words[-1].end
        number = Number(digits, *times, confidence, self._channel, span.first > 0)
        if confidence >= self.request.min_confidence:
            self._numbers.append((span, number))
        self._digits, self._number_words = b"", 0

    def _sentence(self, confidence: float) -> Transcript:
        spoken = [each.word for each in self._words]
        forms = written_forms(spoken, [span for span, _ in self._numbers])
        words = tuple(replace(x, written=form) for x, form in zip(self._words, forms, strict=True))
        numbers = tuple(number for _, number in self._numbers)
        digits, written = "".join(each.digits for each in numbers), " ".join(filter(None, forms))
        return Transcript(
            " ".join(spoken), digits, confidence, words, numbers, (), (), written, True
        )

    def _phrase(self, confidence: float) -> Transcript:
        words, digits, grammar = self._words, self._digits.decode(), self.request.grammar
        text = " ".join([word.word for word in words])
        placed = (words[0].start, words[-1].end, confidence, self._channel)
        matches: tuple[Match, ...] = ()
        if grammar is not None:
            meaning = grammar.interpret(self._indices)
            assert meaning is not None  # the search follows the same grammar
            digits, matches = meaning.digits, (Match(text, meaning.intent, meaning.slots, *placed),)
            matches = () if grammar.is_code else matches
        after_speech = self._speech >= self.request.task.struct.rules.speech_steps
        numbers = (Number(digits, *placed, after_speech),) if digits else ()
        return Transcript(text, digits, confidence, tuple(words), numbers, (), matches, "", True)


def joined(
    phrases: Sequence[Transcript], confidence: float | None = None, has_speech: bool = False
) -> Transcript:
    """One transcript of them all. Unless it is given, its confidence is that of all at once."""
    if confidence is None:
        confidence = prod(phrase.confidence for phrase in phrases)
    if len(phrases) == 1 and phrases[0].confidence == confidence:
        return phrases[0]
    return Transcript(
        " ".join([phrase.text for phrase in phrases]),
        "".join([phrase.digits for phrase in phrases]),
        confidence,
        tuple([word for phrase in phrases for word in phrase.words]),
        tuple([number for phrase in phrases for number in phrase.numbers]),
        (),
        tuple([match for phrase in phrases for match in phrase.matches]),
        " ".join([phrase.written for phrase in phrases if phrase.written]),
        has_speech or bool(phrases),
    )
