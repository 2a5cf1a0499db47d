"""Counting, interpolating and pruning back-off trigram models."""

from collections.abc import Sequence

import numpy as np

from asr_oracle.model.language_model import MOST_ENTRIES
from asr_oracle.model.ngrams import (
    END,
    START,
    WORD_BITS,
    NGrams,
    Order,
    keys_of,
    without_first,
    words_of,
)

_DISCOUNT = 0.8
_CONTEXT_SIZE = 3  # a context takes as many bytes as so many n-grams


def counted(sentences: Sequence[Sequence[str]]) -> NGrams:
    """By absolute discounting, interpolated (Ney, Essen and Kneser, 1994)."""
    words = [START, END, *sorted({word for each in sentences for word in each})]
    places = {word: at for at, word in enumerate(words)}
    text = np.array([places[word] for each in sentences for word in (START, *each, END)], int)
    counts = np.maximum(np.bincount(text[text > 0], minlength=len(words)) - _DISCOUNT, 1e-9)
    log_probs = np.log(counts / counts.sum())
    model = NGrams(words, [Order(np.arange(len(words)), log_probs, np.zeros(len(words)))])
    for length in (2, 3):
        columns = np.stack([text[at : len(text) - length + 1 + at] for at in range(length)])
        keys, counts = np.unique(keys_of(columns[:, (columns[1:] > 0).all(0)]), return_counts=True)
        context = np.unique(keys >> WORD_BITS, return_inverse=True)[1]
        shorter = np.exp(model.log_probs(without_first(keys, length), length - 1))
        own = counts - _DISCOUNT + _DISCOUNT * np.bincount(context)[context] * shorter
        model = _extended(model, keys, np.log(own / np.bincount(context, counts)[context]))
    return model


def mixed(one: NGrams, other: NGrams, share: float) -> NGrams:
    """Both have the same words, and `share` is the second's."""
    model = NGrams(one.words, [])
    for length, orders in enumerate(zip(one.orders, other.orders, strict=True), 1):
        keys = np.union1d(*(order.keys for order in orders))
        first, second = (np.exp(each.log_probs(keys, length)) for each in (one, other))
        model = _extended(model, keys, np.log((1 - share) * first + share * second))
    return model


def pruned(full: NGrams, bigrams: int, trigrams: int, at_stake: np.ndarray) -> NGrams:
    """Keeps the n-grams with the most relative entropy (Stolcke, 1998), times their words' stakes.

    The search may always back off, so one that is less likely than that would do nothing.
    """
    model = NGrams(full.words, full.orders[:1])
    met = np.exp(full.orders[0].log_probs)
    met[0] = met[1]  # as many sentences start as end
    for length, most in ((2, bigrams), (3, trigrams)):
        order = full.orders[length - 1]
        order = order.take(np.isin(order.keys >> WORD_BITS, model.orders[-1].keys))
        words, contexts = words_of(order.keys, length), order.keys >> WORD_BITS
        weights = met[words[0]] * at_stake[words].max(0)
        weights *= np.exp(full.log_probs(contexts, 2)) if length == 3 else 1
        kept = _extended(model, order.keys[:0], order.log_probs[:0])
        for _ in range(3):  # the back-off weights depend on what is kept
            otherwise = kept.backed_off(order.keys, length)
            lead = np.maximum(order.log_probs - otherwise, 0)
            gains = weights * np.exp(order.log_probs) * (lead + np.expm1(-lead))
            room = MOST_ENTRIES - len(full.words) - 1 if length == 3 else len(full.words)
            kept = _extended(model, *order.take(_best(gains, contexts, most, room))[:2])
        model = kept
    return model


def _best(gains: np.ndarray, contexts: np.ndarray, most: int, most_contexts: int) -> np.ndarray:
    """Which n-grams to keep. A context must pay for its own bytes too."""

    def least_of_the_best(values: np.ndarray, count: int) -> float:
        return max(np.sort(np.r_[0, values])[-min(count + 1, len(values) + 1)], 0)

    least, context = least_of_the_best(gains, most), np.unique(contexts, return_inverse=True)[1]
    surplus = np.bincount(context, np.maximum(gains - least, 0)) - _CONTEXT_SIZE * least
    gains = gains * (surplus > least_of_the_best(surplus, most_contexts))[context]
    return gains > least_of_the_best(gains, most)


def _extended(model: NGrams, keys: np.ndarray, log_probs: np.ndarray) -> NGrams:
    """With these n-grams, one word longer, and the back-off weights that make each sum 1."""
    orders, length = list(model.orders), len(model.orders) + 1
    if orders:
        contexts, context = np.unique(keys >> WORD_BITS, return_inverse=True)
        shorter = model.log_probs(without_first(keys, length), length - 1)
        own, other = (1 - np.bincount(context, np.exp(each)) for each in (log_probs, shorter))
        found = Order(contexts, own, np.log(np.maximum(own, 1e-6) / np.maximum(other, 1e-6)))
        last = orders[-1]
        weights = found.look_up(last.keys, found.log_backoffs, np.zeros(len(last.keys)))
        orders[-1] = last._replace(log_backoffs=weights)
    return NGrams(model.words, [*orders, Order(keys, log_probs, np.zeros(len(keys)))])
