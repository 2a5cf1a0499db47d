"""Decoding of a whole clip's frame scores, as training needs them."""

from functools import lru_cache
from typing import Any

import numpy as np

from asr_oracle.decoding.decoder import WORD, decode
from asr_oracle.decoding.graph import word_loop
from asr_oracle.decoding.task import Rows, Task, make_task
from asr_oracle.model.lexicon import SILENCE, Lexicon
from asr_oracle.model.settings import DecoderSettings


def decode_words(
    scores: np.ndarray, lexicon: Lexicon, settings: DecoderSettings
) -> tuple[str, ...]:
    """(steps, units) -> the best words. Nobody waits for them, so none is decided early."""
    words = tuple(lexicon.words.items())
    parts = (tuple(lexicon.phones.items()), words, lexicon.fillers, lexicon.tying)
    task = _task(*parts, settings, cues=scores.shape[-1] == len(lexicon.units) + 1)
    return tuple(words[event.word][0] for event in decode(task, scores) if event.kind == WORD)


@lru_cache(maxsize=64)
def _task(
    phones: tuple, words: tuple, fillers: tuple, tying: Any, settings: DecoderSettings, cues: bool
) -> Task:
    lexicon = Lexicon(dict(phones), dict(words), fillers, tying)
    rows = Rows(len(lexicon.units), lexicon.phones[SILENCE], cues)
    return make_task(word_loop(lexicon, settings), settings, rows).changed(patience=0)
