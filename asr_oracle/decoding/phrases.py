"""The decoder's events, gathered into phrases: a number, a match, or a run of other words."""

import copy
from collections.abc import Iterable, Sequence
from math import inf, prod

from asr_oracle.decoding.decoder import PHRASE, WORD, Heard
from asr_oracle.decoding.request import Request
from asr_oracle.transcript import Match, Number, Transcript, Word


class Phrases:
    """Takes events, and lists the phrases that they finish. Each is a Transcript."""

    def __init__(self, request: Request, channel: int = 0) -> None:
        self.request = request
        self.finished: list[Transcript] = []
        self._channel = channel
        self._words: list[Word] = []
        self._indices: list[int] = []
        self._digits = b""

    def fork(self) -> "Phrases":
        other = copy.copy(self)
        other.finished, other._words = self.finished[:], self._words[:]
        other._indices = self._indices[:]
        return other

    def add(self, events: Iterable[Heard], duration: float = inf) -> list[Word]:
        """Returns the words among them."""
        names, step_ms, added = self.request.words, self.request.rows.step_ms, []
        for kind, _, index, start, end, _, confidence, _, _, _, digits, _, _, _ in events:
            self._digits += digits.rstrip(b"\0")
            if kind == WORD:
                until = min(end * step_ms / 1000, duration)
                word = Word(names[index], start * step_ms / 1000, until, confidence, self._channel)
                added.append(word)
                self._words.append(word)
                self._indices.append(index)
            elif kind == PHRASE:
                if self._words:
                    self.finished.append(self._phrase(confidence))
                self._words, self._indices, self._digits = [], [], b""
        return added

    def _phrase(self, confidence: float) -> Transcript:
        words, digits, grammar = self._words, self._digits.decode(), self.request.grammar
        text = " ".join([word.word for word in words])
        judged = (words[0].start, words[-1].end, confidence, self._channel)
        matches: tuple[Match, ...] = ()
        if grammar is not None:
            meaning = grammar.interpret(self._indices)
            assert meaning is not None  # the search follows the same grammar
            digits, matches = meaning.digits, (Match(text, meaning.intent, meaning.slots, *judged),)
        numbers = (Number(digits, *judged),) if digits else ()
        return Transcript(text, digits, confidence, tuple(words), numbers, (), matches)


def joined(phrases: Sequence[Transcript], confidence: float | None = None) -> Transcript:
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
    )
