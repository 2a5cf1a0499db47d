"""A general model cut down to one grammar, which it then carries within 64 KB."""

from dataclasses import replace
from itertools import pairwise
from math import inf

import numpy as np

from asr_oracle.acoustic.quantization import quantize
from asr_oracle.decoding.request import checked_sensitivity
from asr_oracle.errors import UsageError, warn
from asr_oracle.grammar import grammar_for
from asr_oracle.model.file import model_bytes
from asr_oracle.model.grammar_source import GrammarSource
from asr_oracle.model.model import Model
from asr_oracle.model.network import Layer

MOST_BYTES = 65_536
_SPARE_BYTES = 64  # checksums and settings are written in decimal, so their length changes
_MOST_PRUNED = 0.04  # of the weights; the loss of more would cost too many matches
_SENSITIVITY_LOG_ODDS = 12  # as in decoders/decoder.c


def specialized(model: Model, source: GrammarSource) -> Model:
    """In int8, without the cue and the words that the grammar lacks; and pruned if need be."""
    units, lexicon, grammar = model.network.units, model.lexicon, grammar_for(model, source)
    assert grammar is not None
    model = model if model.network.is_int8 else quantize(model)
    *hidden, last = model.network.layers
    last = _only(last, np.arange(units))
    words = {word: ways for word, ways in lexicon.words.items() if word in grammar.words}
    model = replace(
        model,
        network=replace(model.network, layers=(*hidden, last), cues=0),
        lexicon=replace(lexicon, words=words or dict(list(lexicon.words.items())[:1]), accents={}),
        grammar=grammar.source_to_store(),
        language_model=None,
    )
    whole = model.network.parameters
    fewest = (1 - _MOST_PRUNED) * whole
    while (excess := len(model_bytes(model)) + _SPARE_BYTES - MOST_BYTES) > 0:
        if model.network.parameters - excess < fewest or not (pruned := _pruned(model)):
            raise UsageError(
                f"the grammar and the network would take {MOST_BYTES + excess:,} bytes, too far "
                f"over {MOST_BYTES:,}; shorten the grammar, or give it to decode or export with "
                "the model default or english, which need no training"
            )
        model = pruned
    if lost := whole - model.network.parameters:
        cost = f"the grammar takes the room of {lost:,} weights, so default may hear it better"
        warn(cost)
    return model


def _pruned(model: Model) -> Model | None:
    """Without the hidden node whose weights in and out are the smallest."""
    layers, weakest = list(model.network.layers), (inf, 0, 0)
    for at, (layer, following) in enumerate(pairwise(layers)):
        if not (layer.depthwise or layer.skip or following.depthwise) and following.skip > 1:
            inward, outward = np.square(layer.float_weights), np.square(following.float_weights)
            sizes = inward.sum((1, 2)) * outward.sum((0, 1))
            weakest = min(weakest, (sizes.min(), at, int(sizes.argmin())))
    size, at, node = weakest
    if size == inf:
        return None
    layers[at] = _only(layers[at], np.delete(np.arange(layers[at].outputs), node))
    layers[at + 1] = replace(layers[at + 1], weights=np.delete(layers[at + 1].weights, node, 2))
    return replace(model, network=replace(model.network, layers=tuple(layers)))


def _only(layer: Layer, nodes: np.ndarray) -> Layer:
    return replace(layer, **{x: getattr(layer, x)[nodes] for x in ("weights", "biases", "scales")})


def with_sensitivity(model: Model, sensitivity: float | None) -> Model:
    """A model that finds at 0.5 the matches that this one finds at `sensitivity`."""
    if sensitivity is None:
        return model
    settings = model.decoder
    more = _SENSITIVITY_LOG_ODDS * (checked_sensitivity(sensitivity) - 0.5)
    changes = {
        name: round(getattr(settings, name) + more, 4) for name in ("match_bias", "spotting_bias")
    }
    return replace(model, decoder=replace(settings, **changes))
