"""Forced alignment of a known text, as a stream."""

import copy
from bisect import bisect_right
from collections.abc import Callable, Iterable
from functools import lru_cache
from math import exp, prod

import numpy as np

from asr_oracle._native import lib
from asr_oracle.decoding.decoder import DONE, PHRASE, WORD, Decoder, Heard
from asr_oracle.decoding.phrases import Phrases, joined
from asr_oracle.decoding.request import Request
from asr_oracle.decoding.task import make_task
from asr_oracle.decoding.text_graph import text_graph
from asr_oracle.language.spoken_numbers import Meaning
from asr_oracle.model.model import Model
from asr_oracle.transcript import Transcript

_PATIENT = {"beam": lib.ASR_MAX_BEAM, "actives": 2048, "nodes": 1024, "links": 16_384}
_unaided_request = lru_cache(maxsize=4)(Request)


def align_text(
    model: Model,
    text: str,
    blocks: Iterable[np.ndarray],
    duration: Callable[[], float],
    channel: int,
) -> Transcript | None:
    """Where `text` is in blocks of (steps, units) scores, or None if it does not fit."""
    graph = text_graph(model.lexicon, text)
    dictates = bool(model.language_model) and not model.lexicon.words.keys() >= {*graph.words}
    unaided = _unaided_request(model, dictates=dictates)
    request = copy.copy(unaided)
    request.words, request.meanings, request.dictates = tuple(graph.words), graph.meanings, False
    task = make_task(graph, request.settings, request.rows, decides_early=False)
    forced = Decoder(task.changed(search=_PATIENT, least_word_confidence=0.0))
    free = Decoder(unaided.task)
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
    phrases.add(_with_confidence(request, events, unaided, heard), duration())
    return joined(phrases.finished)


def _with_confidence(
    request: Request, events: list[Heard], unaided: Request, heard: list[Heard]
) -> list[Heard]:
    """A forced word has no rivals, so its confidence is the one that free decoding gives it there.

    That of a word which free decoding did not hear rests on its fit alone.
    """
    settings, starts = request.settings, [each.start for each in heard]
    scored, in_phrase = [], []
    for event in events:
        if event.kind == WORD:
            middle = (event.start + event.end) // 2
            near = heard[at - 1] if (at := bisect_right(starts, middle)) else None
            log_odds = max(min(settings.word_bias, 0) - settings.fit_weight * event.fit, -50)
            confidence = 1 / (1 + exp(-log_odds))
            if near and middle < near.end and _senses(unaided, near) & _senses(request, event):
                confidence = near.confidence
            event = event._replace(confidence=confidence)
            in_phrase.append(confidence)
        elif event.kind == PHRASE:
            event, in_phrase = event._replace(confidence=prod(in_phrase)), []
        scored.append(event)
    return scored


def _senses(request: Request, event: Heard) -> set[str | Meaning]:
    """Two words are alike if they share one, as "oh" and "zero" do."""
    spelling = request.words[event.word]
    return {spelling, request.meanings[event.word]} if event.is_number else {spelling}
