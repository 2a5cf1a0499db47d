"""Forced alignment of a known text, as a stream."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from functools import lru_cache
from math import exp, prod

import numpy as np

from asr_oracle._native import lib
from asr_oracle.corpus.digit_words import DIGIT_NAMES, NumeralZero
from asr_oracle.corpus.normalization import normalize_transcript, normalize_word
from asr_oracle.decoding.decoder import DONE, PHRASE, WORD, Decoder, Heard
from asr_oracle.decoding.graph import word_sequence
from asr_oracle.decoding.phrases import Phrases, joined
from asr_oracle.decoding.request import Request
from asr_oracle.decoding.task import make_task
from asr_oracle.errors import UsageError
from asr_oracle.language.spoken_numbers import Kind, Meaning
from asr_oracle.model.model import Model
from asr_oracle.transcript import Transcript

_PATIENT = {"beam": lib.ASR_MAX_BEAM, "actives": 2048, "nodes": 1024, "links": 16_384}
_plain_request = lru_cache(maxsize=4)(Request)


def align_text(
    model: Model,
    text: str,
    blocks: Iterable[np.ndarray],
    duration: Callable[[], float],
    channel: int,
) -> Transcript | None:
    """Where `text` is in blocks of (steps, units) scores, or None if it does not fit."""
    request = _plain_request(model)
    graph = word_sequence(model.lexicon, _words_of(text, request))
    task = make_task(graph, request.settings, request.rows, decides_early=False)
    forced, free = Decoder(task.changed(search=_PATIENT)), Decoder(request.task)
    events, heard = [], []
    for scores in blocks:
        events += forced.feed(scores)
        heard += free.feed(scores)
    nothing = np.empty((0, task.width))
    events += forced.finish(nothing)
    if events[-1].kind != DONE:
        return None
    heard = [each for each in heard + free.finish(nothing) if each.kind == WORD]
    phrases = Phrases(request, channel)
    phrases.add(_with_confidence(request, events, heard), duration())
    return joined(phrases.finished)


def _with_confidence(request: Request, events: list[Heard], heard: list[Heard]) -> list[Heard]:
    """A forced word has no rivals, so its confidence is the one that free decoding gives it there.

    A word that free decoding did not hear is judged by its fit alone.
    """
    settings, starts = request.settings, [each.start for each in heard]
    judged, in_number = [], []
    for event in events:
        if event.kind == WORD:
            middle = (event.start + event.end) // 2
            near = heard[at - 1] if (at := bisect_right(starts, middle)) else None
            doubt = min(settings.fit_weight * event.fit - min(settings.word_bias, 0), 50)
            confidence = 1 / (1 + exp(doubt))
            if (
                near
                and middle < near.end
                and request.meanings[near.word] == request.meanings[event.word]
            ):
                confidence = near.confidence
            event = event._replace(confidence=confidence)
            in_number.append(confidence)
        elif event.kind == PHRASE:
            event, in_number = event._replace(confidence=prod(in_number)), []
        judged.append(event)
    return judged


def _words_of(text: str, request: Request) -> list[tuple[str, ...]]:
    """The words that may stand in each place. A numeral is any word for its digit."""
    if not isinstance(text, str):
        raise UsageError(f"the text to align is a string, not {text!r}")
    spellings = {normalize_word(word): (word,) for word in request.words}
    if all(word in spellings for word in normalize_word(text).split()):
        return [spellings[word] for word in normalize_word(text).split()]
    places = []
    for word in normalize_transcript(text):
        if word in DIGIT_NAMES and (isinstance(word, NumeralZero) or word not in spellings):
            digit = Meaning(Kind.DIGIT, DIGIT_NAMES.index(word))
            known = zip(request.words, request.meanings, strict=True)
            places.append(tuple(name for name, meaning in known if meaning == digit) or (word,))
        else:
            places.append(spellings.get(word, (word,)))
    return places
