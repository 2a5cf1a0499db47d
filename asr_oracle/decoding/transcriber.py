"""Frame scores to a transcript and its alternatives, as a stream. Every caller comes this way."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from math import inf, prod
from typing import NamedTuple

import numpy as np

from asr_oracle.decoding.decoder import Decoder, Heard
from asr_oracle.decoding.phrases import Phrases, joined
from asr_oracle.decoding.request import Request
from asr_oracle.transcript import Alternative, Transcript, Word

_LEAST_SPEECH = 6  # steps; fewer may be a noise
_MOST_ENDINGS = 1000  # that are looked at, in search of different alternatives


class Outcome(NamedTuple):
    phrases: Sequence[Transcript]
    confidence: float
    has_speech: bool = False


class Transcriber:
    def __init__(
        self,
        request: Request,
        sensitivity: float = 0.5,
        channel: int = 0,
        keep: bool = True,
        is_live: bool = False,
    ) -> None:
        """Without `keep`, phrases that were taken are left out of the final result.

        A live one has handed out its matches, so a speaker cannot take them back.
        """
        self.request, self.sensitivity = request, sensitivity
        self._keep = keep
        self._taken = 0
        self._decoder, self._phrases = Decoder(request.task), Phrases(request, channel, is_live)
        self._ranking = request.ranking and (Decoder(request.ranking), self._phrases.fork())

    def feed(self, scores: np.ndarray) -> list[Word]:
        """(steps, units + cues) -> the words that became final."""
        if self._ranking:
            decoder, phrases = self._ranking
            phrases.add(decoder.feed(scores, self.sensitivity))
        return self._add(self._decoder.feed(scores, self.sensitivity), inf)

    def take_phrases(self) -> list[Transcript]:
        finished = self._phrases.finished
        taken = finished[self._taken :]
        if not self._keep:
            finished.clear()
        self._taken = len(finished)
        return taken

    def finish(self, scores: np.ndarray, duration: float) -> list[Outcome]:
        """With the last scores: the result, and then its alternatives if there are to be any."""
        events = self._decoder.finish(scores, self.sensitivity)
        self._add(events, duration)
        phrases_kept, confidence = self._phrases.finished, events[-1].confidence
        if self._phrases.has_retracted:
            confidence = joined(phrases_kept).confidence if phrases_kept else 0.0
        best = Outcome(phrases_kept, confidence, events[-1].speech >= _LEAST_SPEECH)
        if not self._ranking or not (best.phrases or self.request.task.struct.decides_early):
            return [best]
        decoder, phrases = self._ranking
        phrases.add(decoder.feed(scores, self.sensitivity), duration)
        return self._with_alternatives(best, decoder, phrases, duration)

    def _add(self, events: list[Heard], duration: float) -> list[Word]:
        return self._phrases.add(events, duration)

    def _with_alternatives(
        self, best: Outcome, decoder: Decoder, phrases: Phrases, duration: float
    ) -> list[Outcome]:
        """The others share what the best one's confidence leaves, by how near they come to it."""
        request = self.request
        weight = min(max(request.task.struct.margin_weight, 0.1), 20)
        seen = {_identity(request, joined(best.phrases))}
        others, shares, least = [], [], None
        for events in islice(decoder.endings(self.sensitivity), _MOST_ENDINGS):
            least = events[-1].fit if least is None else least
            other = phrases.fork()
            other.add(events, duration)
            if (key := _identity(request, joined(other.finished))) not in seen:
                seen.add(key)
                others.append(other.finished)
                shares.append((1 + max(events[-1].fit - least, 0) / 10) ** -weight)
            if len(seen) == request.nbest:
                break
        scale = min((1 - best.confidence) / sum(shares), best.confidence, 1) if shares else 0
        return [
            best,
            *(Outcome(each, scale * share) for each, share in zip(others, shares, strict=True)),
        ]


def _identity(request: Request, transcript: Transcript) -> str:
    """What two alternatives may not share."""
    by_digits = request.has_numbers and request.grammar is None and not request.dictates
    return transcript.digits if by_digits else transcript.text


def transcript_of(request: Request, channels: Sequence[Sequence[Outcome]]) -> Transcript:
    """Merge what `finish` gave for each channel. An alternative differs in one of them."""
    firsts = [outcomes[0] for outcomes in channels]
    best = joined(*firsts[0]) if len(firsts) == 1 else _merged(request, firsts)
    if not request.nbest:
        return best
    others = [
        _merged(request, [*firsts[:at], other, *firsts[at + 1 :]])
        for at, outcomes in enumerate(channels)
        for other in outcomes[1:]
    ]
    distinct: dict[str, Alternative] = {}
    for each in (best, *sorted(others, key=lambda other: -other.confidence)):
        alternative = Alternative(each.text, each.digits, each.confidence)
        distinct.setdefault(_identity(request, each), alternative)
    return replace(best, alternatives=tuple(distinct.values())[: request.nbest])


def _merged(request: Request, outcomes: Sequence[Outcome]) -> Transcript:
    phrases = [phrase for outcome in outcomes for phrase in outcome.phrases]
    phrases.sort(key=lambda phrase: phrase.words[0].start)
    is_selective = request.grammar is not None or request.task.struct.rules.acceptor
    if is_selective and phrases:  # a channel in which nothing fits casts no doubt
        outcomes = [each for each in outcomes if each.phrases]
    confidence = prod(outcome.confidence for outcome in outcomes)
    return joined(phrases, confidence, any(outcome.has_speech for outcome in outcomes))
