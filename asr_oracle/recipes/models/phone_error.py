"""Phone error rate (PER) with a free loop of phones: it measures the network alone, untuned."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from asr_oracle.decoding.offline import decode_words
from asr_oracle.evaluation.wer import Score, score_words
from asr_oracle.model.lexicon import Lexicon
from asr_oracle.model.settings import DecoderSettings
from asr_oracle.recipes.corpus import Sets
from asr_oracle.recipes.models.vocabulary import lexicon_of
from asr_oracle.training.read.clips import ENCODER_RATE, Clip, load_clips

_SETS = ("libri-mixed", "ocean-other", "commands-digits", "an4-mixed")
_LOOP = DecoderSettings(word_penalty=1.5, beam=25)


def phone_errors(oracles: Mapping[str, Any], sets: Sets) -> dict[str, dict[str, float]]:
    """Per cent, for each model and set, against each word's first pronunciation."""
    errors: dict[str, dict[str, float]] = {name: {} for name in oracles}
    for source in [name for name in _SETS if name in sets] or sets:
        clips = load_clips(sets[source], rate=ENCODER_RATE)
        lexicon = lexicon_of(word for clip in clips for word in clip.words or ())
        clips = [c for c in clips if c.words and lexicon.words.keys() >= {*c.words}]
        for name, oracle in oracles.items() if clips else ():
            errors[name][source] = _phone_error(oracle, clips, lexicon)
    return errors


def _phone_error(oracle: Any, clips: Sequence[Clip], spelled: Lexicon) -> float:
    loop = replace(spelled, words={f"/{phone}": ((phone,),) for phone in list(spelled.phones)[1:]})
    states = [loop.units.index(".".join(unit.split(".")[:2])) for unit in oracle.units]
    untied = np.eye(len(loop.units), dtype=np.float32)[states]
    total = Score()
    for clip in clips:
        scores = np.log(oracle.outputs([clip])[0][:, : len(states)] @ untied + 1e-9)
        said = [f"/{phone}" for word in clip.words or () for phone in spelled.words[word][0]]
        total += score_words(said, decode_words(scores, loop, _LOOP))
    return total.word_error
