"""Word alignment and error counts, equal to those of NIST's sclite."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from asr_oracle.corpus.digit_words import NumeralZero

# sclite's weights. A match costs nothing.
_SUBSTITUTION_COST = 4
_GAP_COST = 3
_UNREACHABLE = 1 << 30
_FIRST_BAND = 32


class WordPair(NamedTuple):
    """One column of an alignment."""

    kind: Literal["correct", "substitution", "deletion", "insertion"]
    reference: str | None
    hypothesis: str | None


@dataclass(frozen=True)
class Score:
    """Counts for any number of utterances. Add them up with `sum(scores, Score())`."""

    utterances: int = 0
    reference_words: int = 0
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0
    wrong_utterances: int = 0

    @classmethod
    def of_alignment(cls, alignment: Sequence[WordPair]) -> "Score":
        kinds = Counter(pair.kind for pair in alignment)
        return cls(
            utterances=1,
            reference_words=len(alignment) - kinds["insertion"],
            substitutions=kinds["substitution"],
            deletions=kinds["deletion"],
            insertions=kinds["insertion"],
            wrong_utterances=int(kinds["correct"] < len(alignment)),
        )

    def __add__(self, other: "Score") -> "Score":
        return Score(*(count + getattr(other, name) for name, count in vars(self).items()))

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def word_error(self) -> float:
        """Per cent. With no reference word to divide by, each insertion counts 100."""
        return 100 * self.errors / max(self.reference_words, 1)

    @property
    def word_accuracy(self) -> float:
        return 100 - self.word_error

    @property
    def sentence_error(self) -> float:
        return 100 * self.wrong_utterances / max(self.utterances, 1)

    @property
    def sentence_accuracy(self) -> float:
        return 100 - self.sentence_error

    def as_dict(self) -> dict[str, int | float | None]:
        """For JSON, where an accuracy over nothing is null."""
        return {
            "utterances": self.utterances,
            "reference_words": self.reference_words,
            "substitutions": self.substitutions,
            "deletions": self.deletions,
            "insertions": self.insertions,
            "word_accuracy": self.word_accuracy if self.reference_words else None,
            "sentence_accuracy": self.sentence_accuracy if self.utterances else None,
        }


def score_words(
    reference: Sequence[str], hypothesis: Sequence[str], merge_oh_zero: bool = False
) -> Score:
    if tuple(reference) == tuple(hypothesis):
        return Score(utterances=1, reference_words=len(reference))
    return Score.of_alignment(align_words(reference, hypothesis, merge_oh_zero))


def align_words(
    reference: Sequence[str], hypothesis: Sequence[str], merge_oh_zero: bool = False
) -> tuple[WordPair, ...]:
    """The cheapest alignment. Of equally cheap ones it is sclite's, whose counts can differ."""
    ours, theirs = _encode(reference, hypothesis, merge_oh_zero)
    if len(ours) == len(theirs) and _same(ours, theirs).all():
        return tuple(WordPair("correct", *pair) for pair in zip(reference, hypothesis, strict=True))
    table = _CostTable(ours, theirs, _FIRST_BAND + math.isqrt(len(ours)))
    while not table.is_exact:
        table = _CostTable(ours, theirs, min(16 * table.band, table.sufficient_band))

    pairs = []
    row, column = len(reference), len(hypothesis)
    while row or column:
        cost = table.cost(row, column)
        same = row and column and _same(ours[row - 1], theirs[column - 1])
        if row and cost == table.cost(row - 1, column - 1) + (0 if same else _SUBSTITUTION_COST):
            row, column = row - 1, column - 1
            kind: Literal["correct", "substitution"] = "correct" if same else "substitution"
            pairs.append(WordPair(kind, reference[row], hypothesis[column]))
        elif cost == table.cost(row, column - 1) + _GAP_COST:
            column -= 1
            pairs.append(WordPair("insertion", None, hypothesis[column]))
        else:
            row -= 1
            pairs.append(WordPair("deletion", reference[row], None))
    return tuple(reversed(pairs))


def _encode(
    reference: Sequence[str], hypothesis: Sequence[str], merge_oh_zero: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Words as numbers that match if at most 1 apart. A numeral 0 lies between zero and oh."""
    codes = {"zero": 0, "oh": 0 if merge_oh_zero else 2}

    def code(word: str) -> int:
        return 1 if isinstance(word, NumeralZero) else codes.setdefault(word, 2 * len(codes))

    return (
        np.fromiter(map(code, reference), np.int32),
        np.fromiter(map(code, hypothesis), np.int32),
    )


def _same(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    return abs(ours - theirs) <= 1


class _Row(NamedTuple):
    first_column: int
    costs: np.ndarray


class _CostTable:
    """The cost of aligning each prefix of the reference with each prefix of the hypothesis.

    Hours of speech must fit, so only a band about the diagonal is filled, and only one block of
    rows is held. The other blocks are filled again from their first rows when they are asked for.
    """

    def __init__(self, reference: np.ndarray, hypothesis: np.ndarray, band: int) -> None:
        self.band = band
        self._reference, self._hypothesis = reference, hypothesis
        surplus = len(hypothesis) - len(reference)
        self._left, self._right = band - min(surplus, 0), band + max(surplus, 0)
        self._gaps = _GAP_COST * np.arange(len(hypothesis) + 1, dtype=np.int32)
        self._block_rows = max(256, math.isqrt(len(reference)))
        self._first_rows = [_Row(0, self._gaps[: self._right + 1])]
        for block in range(len(reference) // self._block_rows + 1):
            self._fill(block)
            self._first_rows.append(self._rows[-1])
        # A path that strays k diagonals beyond those of the two corners pays for 2k more gaps.
        spare_cost = self.cost(len(reference), len(hypothesis)) - _GAP_COST * abs(surplus)
        self.sufficient_band = spare_cost // (2 * _GAP_COST)
        self.is_exact = band >= self.sufficient_band

    def cost(self, row: int, column: int) -> int:
        if not 0 <= row - self._top < len(self._rows):
            self._fill(row // self._block_rows)
        first, costs = self._rows[row - self._top]
        return int(costs[column - first]) if 0 <= column - first < len(costs) else _UNREACHABLE

    def _fill(self, block: int) -> None:
        self._top = block * self._block_rows
        self._rows = [self._first_rows[block]]
        for row in range(self._top, min(self._top + self._block_rows, len(self._reference))):
            self._rows.append(self._next_row(row + 1, self._rows[-1]))

    def _next_row(self, row: int, above: _Row) -> _Row:
        start = above.first_column
        heard = self._hypothesis[start : row + self._right]
        costs = np.full(len(heard) + 1, _UNREACHABLE, np.int32)
        costs[: len(above.costs)] = above.costs + _GAP_COST
        mismatches = ~_same(self._reference[row - 1], heard) * np.int32(_SUBSTITUTION_COST)
        np.minimum(costs[1:], above.costs[: len(heard)] + mismatches, out=costs[1:])
        # Insertions run along the row: a running minimum, once their cost so far is taken out.
        gaps = self._gaps[: len(costs)]
        costs = np.minimum.accumulate(costs - gaps) + gaps
        first = max(0, row - self._left)
        return _Row(first, costs[first - start :])
