"""A back-off trigram model in plain arrays, from which the search's language model is compiled."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

START, END = "<s>", "</s>"  # words 0 and 1
WORD_BITS = 21
WORD_MASK = 2**WORD_BITS - 1


class Order(NamedTuple):
    """The n-grams of one length. Probabilities are natural logarithms."""

    keys: np.ndarray  # int64, rising: the words' indices, the last in the lowest bits
    log_probs: np.ndarray
    log_backoffs: np.ndarray

    @classmethod
    def of(cls, keys: np.ndarray, log_probs: np.ndarray, log_backoffs: np.ndarray) -> "Order":
        keys, firsts = np.unique(keys.astype(np.int64), return_index=True)
        return cls(keys, log_probs[firsts], log_backoffs[firsts])

    def take(self, which: np.ndarray) -> "Order":
        return Order(*(each[which] for each in self))

    def look_up(self, keys: np.ndarray, values: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
        if not len(self.keys):
            return otherwise
        at = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[at] == keys, values[at], otherwise)


@dataclass(frozen=True, eq=False)
class NGrams:
    words: Sequence[str]
    orders: Sequence[Order]  # three, of which the first has every word

    def log_probs(self, keys: np.ndarray, length: int) -> np.ndarray:
        """Of each key's last word after its others."""
        own = self.orders[length - 1]
        if length == 1:
            return own.log_probs[keys]
        return own.look_up(keys, own.log_probs, self.backed_off(keys, length))

    def backed_off(self, keys: np.ndarray, length: int) -> np.ndarray:
        """The same, as if the model lacked these n-grams."""
        shorter = self.orders[length - 2]
        weights = shorter.look_up(keys >> WORD_BITS, shorter.log_backoffs, np.zeros(len(keys)))
        return weights + self.log_probs(without_first(keys, length), length - 1)

    def with_words(self, words: Sequence[str]) -> "NGrams":
        """Only the n-grams of these words, in their order. A new word is all but impossible."""
        places = {word: at for at, word in enumerate(words)}
        indices, orders = np.array([places.get(word, -1) for word in self.words]), []
        for length, order in enumerate(self.orders, 1):
            columns = indices[words_of(order.keys, length)]
            is_kept = (columns >= 0).all(0)
            orders.append(Order.of(keys_of(columns[:, is_kept]), *order.take(is_kept)[1:]))
        every, known = np.arange(len(words)), orders[0]
        orders[0] = Order(
            every,
            known.look_up(every, known.log_probs, np.full(len(words), -99.0)),
            known.look_up(every, known.log_backoffs, np.zeros(len(words))),
        )
        return NGrams(words, orders)


def keys_of(columns: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    """(length, n-grams) of words -> (n-grams,)"""
    keys = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        keys = keys << WORD_BITS | column.astype(np.int64)
    return keys


def words_of(keys: np.ndarray, length: int) -> np.ndarray:
    return np.stack([keys >> WORD_BITS * place & WORD_MASK for place in reversed(range(length))])


def without_first(keys: np.ndarray, length: int) -> np.ndarray:
    return keys & 2 ** (WORD_BITS * (length - 1)) - 1
