"""What a model of format 1 or 2 holds, in today's terms."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from asr_oracle.model.language_model import LanguageModel
from asr_oracle.model.lexicon import Lexicon
from asr_oracle.model.ngrams import END, START, NGrams, Order, keys_of
from asr_oracle.model.settings import DecoderSettings

_PER_NAT = 4
_SENTENCE_ENDS = 0.075  # for each word
_MOST_BYTES = 2**23
_MOST_WORDS, _MOST_PHONES = 10_000, 160  # the latter in all the pronunciations of a word
_MOST_GROUPS = 64
_SMALL_GROUP = 40  # words; each gets a bigram where its group had a cost of its own


# A sensitivity was stored by moving the threshold after a match's weights. These are the thresholds
# of an untuned model, of default and of english, by their first weights: alone, and in spotting.
_RELEASED_THRESHOLDS = {
    ("match_bias", "alone_weights"): {-3.0: -0.5, -0.87: 0.39, -3.66: -1.0},
    ("spotting_bias", "spotting_weights"): {-4.5: 0.0, -4.77: 1.16, -4.26: -0.46},
}


def upgraded_settings(stored: Mapping[str, Any], has_words: bool = False) -> DecoderSettings:
    """`has_words` says that the model has a background of common words."""
    old = {"garbage_penalty": stored.get("other_speech_discount", 0.0), **stored}
    if "paused_switch_penalty" not in stored:  # which both formats always wrote
        return DecoderSettings(**stored)
    if has_words:
        old |= {
            "language_weight": stored.get("talk_language_weight", 3.0),
            "word_penalty": stored.get("talk_string_penalty", 8.0),
            "opening_penalty": stored.get("talk_opening_penalty", 6.0) - 6,
            "switch_penalty": stored.get("talk_leaving_penalty", 22.0),
            "cue_weight": stored.get("talk_cue_weight", 0.15),
            "filler_penalty": 0.0,
            "state_bonus": 0.0,
            "least_word_confidence": 0.8,
            "beam": 16.0,
        }
    old["match_garbage_penalty"] = stored.get("match_discount", 3.0)
    for (bias, weights), thresholds in _RELEASED_THRESHOLDS.items():
        first, *_, least = stored.get(weights, (0, 0))
        old[bias] = round(thresholds.get(first, least) - least, 2)
    names = {field.name for field in fields(DecoderSettings)}
    return DecoderSettings(**{name: value for name, value in old.items() if name in names})


def upgraded_common_words(data: bytes, lexicon: Lexicon) -> LanguageModel:
    """They were bigrams that backed off to groups of words, of which the first held most."""
    from asr_oracle.model.prefix_tree import compile_language_model

    stored, pairs, opening, _, _ = json.loads(zlib.decompressobj().decompress(data, _MOST_BYTES))
    spellings, said, groups, costs, leaving, pauses = stored
    if len(spellings) > _MOST_WORDS or max(each.count(" ") for each in said) > _MOST_PHONES:
        raise ValueError("bad common words")
    words = [word.strip("()") for word in spellings]  # "(oh)" was the word, and not the digit
    ways = {
        word: [tuple(way.split()) for way in own.split(",")]
        for word, own in zip(words, said, strict=True)
    }
    if any(word.split() != [word] or not all(own) for word, own in ways.items()):
        raise ValueError("bad common words")
    # Their indices are ours less 2, and the start of a sentence came last.
    alone = np.r_[-99, np.log(_SENTENCE_ENDS), -np.array(costs, float) / _PER_NAT]
    after = -np.array([opening, opening, *leaving], float) / _PER_NAT
    places, group_of = np.r_[2 : len(words) + 2, 0], np.array(groups, int)
    if (
        len(group_of) != len(words)
        or after.shape[1] > _MOST_GROUPS
        or group_of.max() >= after.shape[1]
    ):
        raise ValueError("bad common words")
    few = np.flatnonzero((np.bincount(group_of)[group_of] <= _SMALL_GROUP) & (group_of > 0))
    earlier, at = np.nonzero(after[:, group_of[few]] > after[:, :1])
    later = few[at]
    keys = [
        keys_of([places[np.array(pairs[0], int)], places[np.array(pairs[1], int)]]),
        keys_of([earlier, later + 2]),
        keys_of([places[:-1], np.ones(len(words))]),
    ]
    log_probs = [
        -np.array(pairs[2], float) / _PER_NAT,
        after[earlier, group_of[later]] + alone[later + 2],
        alone[1] - np.array(pauses, float) / _PER_NAT,
    ]
    every = np.concatenate(keys)
    orders = [
        Order(np.arange(len(alone)), alone, after[:, 0]),
        Order.of(every, np.concatenate(log_probs), np.zeros(len(every))),
        Order.of(*np.zeros((3, 0))),
    ]
    model = compile_language_model(NGrams([START, END, *words], orders), ways, lexicon)
    return model.checked(len(lexicon.units))
