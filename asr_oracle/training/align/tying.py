"""Grows the decision trees that tie phones in context (Young, Odell and Woodland, 1994).

The questions come from clustering the phones, so no language's phonetics is built in.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations, count, product

import numpy as np

from asr_oracle.decoding.alignment import Alignment
from asr_oracle.model.lexicon import SILENCE, Lexicon
from asr_oracle.model.tying import LEAF, LEFT, RIGHT, Tree, Tying

# (left, phone, right, state) -> the count of its steps, their sum, and the sum of their squares
Statistics = dict[tuple[str, str, str, int], np.ndarray]
_FEWEST_STEPS = 300  # in a leaf


def gather_statistics(
    lexicon: Lexicon, clips: Iterable[tuple[Alignment, np.ndarray, float]]
) -> Statistics:
    """A clip is its alignment, a row of features for each step, and its weight."""
    statistics: Statistics = defaultdict(lambda: np.zeros(()))
    for alignment, features, weight in clips:
        contexts = [
            (*triphone, state)
            for way in alignment.ways
            for triphone in zip((SILENCE, *way), way, (*way[1:], SILENCE), strict=False)
            for state in range(lexicon.phones[triphone[1]])
        ]
        moments = weight * np.c_[np.ones(len(features)), features, np.square(features)]
        starts = np.flatnonzero(np.diff(alignment.states, prepend=-1))
        for state, sums in zip(
            alignment.states[starts], np.add.reduceat(moments, starts), strict=True
        ):
            statistics[contexts[state]] = statistics[contexts[state]] + sums
    return dict(statistics)


def tie_states(lexicon: Lexicon, statistics: Statistics, units: int) -> Lexicon:
    """With up to so many units. Fewer units only merge some of those that more would give."""
    questions, order = _questions(statistics), count()
    states = [(phone, state) for phone, size in lexicon.phones.items() for state in range(size)]
    members: dict[tuple[str, int], list[tuple[str, str, str, int]]] = defaultdict(list)
    for context in statistics:
        members[context[1], context[3]].append(context)
    splits: dict[tuple, tuple[int, frozenset[str]]] = {}  # by root and answers
    waiting: list[tuple] = []

    def consider(path: tuple, contexts: Sequence[tuple[str, str, str, int]]) -> None:
        if len(contexts) < 2:
            return
        asked = list(product((LEFT, RIGHT), questions))
        answers = np.array(
            [[each[2 * side] in phones for each in contexts] for side, phones in asked]
        )
        moments = np.array([statistics[each] for each in contexts])
        yes, whole = answers @ moments, moments.sum(0)
        gains = _likelihood(yes) + _likelihood(whole - yes) - _likelihood(whole)
        gains[np.minimum(yes[:, 0], whole[0] - yes[:, 0]) < _FEWEST_STEPS] = 0
        if gains[best := gains.argmax()] > 0:
            heapq.heappush(waiting, (-gains[best], next(order), path, asked[best], contexts))

    for root in states:
        consider(root, members[root])
    while waiting and len(states) + len(splits) < units:
        _, _, path, (side, phones), contexts = heapq.heappop(waiting)
        splits[path] = side, phones
        for answer in (True, False):
            consider((*path, answer), [c for c in contexts if (c[2 * side] in phones) == answer])

    def tree(path: tuple) -> Tree:
        return (
            (*splits[path], tree((*path, True)), tree((*path, False))) if path in splits else LEAF
        )

    return replace(lexicon, tying=Tying(tuple(map(tree, states)))) if splits else lexicon


def unit_shares(source: Lexicon, target: Lexicon) -> np.ndarray:
    """(source units, target units): how each divides among those of another tying of its phones."""
    pairs = [
        pair
        for triphone in product(source.phones, repeat=3)
        for pair in zip(
            source.units_between(*triphone), target.units_between(*triphone), strict=True
        )
    ]
    counts = np.zeros((len(source.units), len(target.units)), np.float32)
    np.add.at(counts, tuple(np.transpose(pairs)), 1)
    return counts / counts.sum(1, keepdims=True).clip(min=1)


def _likelihood(moments: np.ndarray) -> np.ndarray:
    """Of steps under their own diagonal Gaussian, but for a constant for each step."""
    steps = moments[..., :1] + 1e-9
    mean, square = np.split(moments[..., 1:] / steps, 2, axis=-1)
    return -0.5 * steps[..., 0] * np.log(np.maximum(square - mean**2, 1e-6)).sum(-1)


def _questions(statistics: Statistics) -> list[frozenset[str]]:
    """Every cluster that is met while the two most alike are merged, again and again."""
    clusters: dict[frozenset[str], np.ndarray] = defaultdict(lambda: np.zeros(()))
    for (_, phone, _, _), moments in statistics.items():
        clusters[frozenset({phone})] = clusters[frozenset({phone})] + moments
    clusters = {phones: moments / moments[0] for phones, moments in clusters.items()}
    questions = list(clusters)
    clusters.pop(frozenset({SILENCE}), None)

    @cache
    def loss(pair: tuple[frozenset[str], frozenset[str]]) -> float:
        one, other = (clusters[each] for each in pair)
        return float(_likelihood(one) + _likelihood(other) - _likelihood(one + other))

    while len(clusters) > 2:
        one, other = min(combinations(clusters, 2), key=loss)
        clusters[one | other] = clusters.pop(one) + clusters.pop(other)
        questions.append(one | other)
    return questions
