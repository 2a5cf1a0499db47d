"""Phone error with a free loop of phones: a measure of the network alone, with nothing to tune."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from asr_oracle.decoding.offline import decode_words
from asr_oracle.evaluation.wer import Score, score_words
from asr_oracle.model.lexicon import Lexicon
from asr_oracle.model.model import Model
from asr_oracle.model.settings import DecoderSettings
from asr_oracle.recipes.corpus import Sets
from asr_oracle.recipes.models.vocabulary import lexicon_of
from asr_oracle.training.align.tying import merged_units
from asr_oracle.training.oracles.encoder import encode_clips
from asr_oracle.training.oracles.models import logits_of
from asr_oracle.training.read.clips import ENCODER_RATE, Clip, load_clips

_SETS = ("libri-mixed", "ocean-other", "commands-digits", "an4-mixed")
_LOOP = DecoderSettings(word_penalty=1.5, beam=25)


def phone_errors(models: Mapping[str, Model], sets: Sets) -> dict[str, dict[str, float]]:
    """Per cent, for each model and set, against each word's first pronunciation."""
    errors: dict[str, dict[str, float]] = {name: {} for name in models}
    for source in [name for name in _SETS if name in sets] or sets:
        clips = load_clips(sets[source], rate=ENCODER_RATE)
        lexicon = lexicon_of(word for clip in clips for word in clip.words or ())
        clips = [c for c in clips if c.words and lexicon.words.keys() >= {*c.words}]
        for name, model in models.items() if clips else ():
            clips = encode_clips(model.encoder, clips) if model.encoder else clips
            errors[name][source] = _phone_error(model, clips, lexicon)
    return errors


def _phone_error(model: Model, clips: Sequence[Clip], spelled: Lexicon) -> float:
    loop = replace(spelled, words={f"/{phone}": ((phone,),) for phone in list(spelled.phones)[1:]})
    untied = np.eye(len(loop.units), dtype=np.float32)[merged_units(model.lexicon, loop)]
    total = Score()
    for clip, logits in zip(clips, logits_of(model, clips), strict=True):
        scores = np.log(np.exp(model.network.log_outputs(logits)) @ untied + 1e-9)
        said = [f"/{phone}" for word in clip.words or () for phone in spelled.words[word][0]]
        total += score_words(said, decode_words(scores, loop, _LOOP))
    return total.word_error
