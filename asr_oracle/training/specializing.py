"""A general model cut down to one grammar, which it then carries within 64 KB."""

import warnings
from dataclasses import replace
from itertools import pairwise
from math import inf
from typing import Any

import numpy as np

from asr_oracle.acoustic.quantization import quantize
from asr_oracle.decoding.request import checked_sensitivity
from asr_oracle.errors import AsrOracleWarning, UsageError
from asr_oracle.grammar import Grammar
from asr_oracle.model.file import model_bytes
from asr_oracle.model.model import Model
from asr_oracle.model.network import Layer

MOST_BYTES = 65_536
_SPARE_BYTES = 64  # checksums and settings are written in decimal, so their length changes
_MOST_PRUNED = 0.04  # of the weights; synthetic speech cannot make up for more
_SENSITIVITY_LOG_ODDS = 12  # as in decoders/decoder.c


def specialized(model: Model, grammar: Grammar) -> Model:
    """In floats, without the cue and the words that the grammar lacks; and pruned if need be."""
    units, lexicon = model.network.units, model.lexicon
    *hidden, last = (_in_floats(each) for each in model.network.layers)
    last = replace(last, weights=last.weights[:units], biases=last.biases[:units])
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
    while (excess := len(model_bytes(quantize(model))) + _SPARE_BYTES - MOST_BYTES) > 0:
        if model.network.parameters - excess < fewest or not (pruned := _pruned(model)):
            raise UsageError(
                f"the grammar and the network would take {MOST_BYTES + excess:,} bytes, too far "
                f"over {MOST_BYTES:,}; shorten the grammar, or give it to decode or export with "
                "the model default or english, which need no training"
            )
        model = pruned
    if lost := whole - model.network.parameters:
        cost = f"the grammar takes the room of {lost:,} weights, so default may hear it better"
        warnings.warn(cost, AsrOracleWarning, stacklevel=2)
    return model


def _pruned(model: Model) -> Model | None:
    """Without the hidden node whose weights in and out are the smallest."""
    layers, weakest = list(model.network.layers), (inf, 0, 0)
    for at, (layer, following) in enumerate(pairwise(layers)):
        if not (layer.depthwise or layer.skip or following.depthwise) and following.skip > 1:
            inward, outward = np.square(layer.weights), np.square(following.weights)
            sizes = inward.sum((1, 2)) * outward.sum((0, 1))
            weakest = min(weakest, (sizes.min(), at, int(sizes.argmin())))
    size, at, node = weakest
    if size == inf:
        return None
    weights, biases = (np.delete(x, node, 0) for x in (layers[at].weights, layers[at].biases))
    layers[at] = replace(layers[at], weights=weights, biases=biases)
    layers[at + 1] = replace(layers[at + 1], weights=np.delete(layers[at + 1].weights, node, 2))
    return replace(model, network=replace(model.network, layers=tuple(layers)))


def _in_floats(layer: Layer) -> Layer:
    return replace(layer, weights=layer.float_weights, scales=None)


def blended(start: Model, learnt: Model, share: float) -> Model:
    """Weights part of the way from a float model to its fine-tuned copy (Wortsman et al., 2022)."""
    layers = tuple(
        replace(
            old,
            weights=old.weights + share * (new.weights - old.weights),
            biases=old.biases + share * (new.biases - old.biases),
        )
        for old, new in zip(start.network.layers, learnt.network.layers, strict=True)
    )
    return replace(learnt, network=replace(learnt.network, layers=layers))


def with_sensitivity(model: Model, sensitivity: float | None) -> Model:
    """A model that finds at 0.5 the matches that this one finds at `sensitivity`."""
    if sensitivity is None:
        return model
    settings, more = model.decoder, checked_sensitivity(sensitivity) - 0.5
    changes: dict[str, Any] = {}
    for name in ("alone_weights", "spotting_weights"):
        *weights, least = getattr(settings, name)
        changes[name] = (*weights, round(least - _SENSITIVITY_LOG_ODDS * more, 4))
    return replace(model, decoder=replace(settings, **changes))
