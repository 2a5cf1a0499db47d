"""Compiles n-grams and pronunciations into the search's language model.

The leaves of the prefix tree are numbered from left to right, so those below a branch are a run.
A context lists its successors by leaf, and the search finds its look-ahead in one slice of them.
"""

import zlib
from bisect import bisect_left
from collections.abc import Mapping, Sequence

import numpy as np

from asr_oracle.errors import AsrOracleError
from asr_oracle.model import language_model as packed
from asr_oracle.model.language_model import BRANCH_STATES, MOST_COST, PER_NAT, LanguageModel
from asr_oracle.model.lexicon import Lexicon
from asr_oracle.model.ngrams import END, START, WORD_BITS, WORD_MASK, NGrams, keys_of, words_of

_END = 1
_MOST_HOMOPHONES = 2**packed.ENDS_BITS - 1
_Units = tuple[int, ...]


def compile_language_model(
    ngrams: NGrams, pronunciations: Mapping[str, Sequence[tuple[str, ...]]], lexicon: Lexicon
) -> LanguageModel:
    ngrams, word_contexts = _with_contexts_first(ngrams, lexicon)
    homophones: dict[_Units, list[int]] = {}
    for word in np.argsort(-ngrams.orders[0].log_probs, stable=True).tolist():
        ways = pronunciations[ngrams.words[word]] if word > _END else ()
        for units in {tuple(lexicon.units_of(way)) for way in ways}:
            homophones.setdefault(units, []).append(word)
    leaves = [(x, word) for x in sorted(homophones) for word in homophones[x][:_MOST_HOMOPHONES]]
    leaf_words = np.array([word for _, word in leaves])
    leaf_costs = _costs(ngrams.orders[0].log_probs[leaf_words])
    branches, units_of_branches = _tree([units for units, _ in leaves], leaf_costs)
    arrays = {
        "branch_units": np.array(units_of_branches + [0] * BRANCH_STATES),
        "leaf_words": leaf_words,
        "leaf_costs": leaf_costs,
        **_contexts(ngrams, word_contexts, leaf_words),
    }
    if (
        max(len(branches), len(leaves), len(arrays["end_costs"])) > packed.MOST_ENTRIES
        or len(units_of_branches) >= 2**packed.UNITS_BITS
        or branches[1][1] > packed.MOST_ROOTS
    ):
        raise AsrOracleError("the language model is too large; keep fewer words or trigrams")
    arrays = {name: array.astype(packed.ARRAYS[name]) for name, array in arrays.items()}
    arrays["branches"] = np.array(branches, packed.BRANCH)
    return LanguageModel(arrays, zlib.compress(" ".join(ngrams.words).encode(), 9))


def _costs(log_probs: np.ndarray) -> np.ndarray:
    return np.rint(-PER_NAT * log_probs).clip(0, MOST_COST).astype(np.uint8)


def _with_contexts_first(ngrams: NGrams, lexicon: Lexicon) -> tuple[NGrams, int]:
    """The lexicon's words lead. The others are in alphabetical order, which compresses best."""
    _, bigrams, trigrams = ngrams.orders
    leading = {
        *(bigrams.keys >> WORD_BITS).tolist(),
        *words_of(trigrams.keys, 3)[:2].ravel().tolist(),
    }
    own = [word for word in ngrams.words if word in lexicon.words]
    contexts = own + sorted({ngrams.words[at] for at in leading if at > _END}.difference(own))
    rest = sorted({*ngrams.words[_END + 1 :]}.difference(contexts))
    return ngrams.with_words([START, END, *contexts, *rest]), _END + 1 + len(contexts)


def _tree(leaves: list[_Units], costs: np.ndarray) -> tuple[list[tuple[int, int, int]], list[int]]:
    """The branches, breadth first between a root and a sentinel; and their units."""
    spans, branches, runs = [(0, len(leaves), 0, 0)], [], []
    for first, last, start, end in spans:  # the list grows as children are found
        below = at = bisect_left(leaves, (*leaves[first][:end], 0), first, last)
        branches.append((int(costs[first:last].min()), below - first, len(spans), first))
        runs.append(leaves[first][start:end])
        while at < last:
            after = bisect_left(leaves, (*leaves[at][:end], leaves[at][end] + 1), at, last)
            shared, most = end + 1, min(len(leaves[at]), end + BRANCH_STATES)
            while shared < most and leaves[at][shared] == leaves[after - 1][shared]:
                shared += 1
            spans.append((at, after, end, shared))
            at = after
    units, places = _overlapped(runs)
    rows = []
    for (cost, ends, children, first_leaf), run in zip(branches, runs, strict=True):
        fields = places[run] << packed.STATES_BITS | max(len(run) - 1, 0)
        fields = (fields << packed.ENDS_BITS | ends) << packed.COST_BITS | cost
        rows.append((fields, children, first_leaf))
    return [*rows, (0, len(rows), len(leaves))], units


def _overlapped(runs: list[_Units]) -> tuple[list[int], dict[_Units, int]]:
    """One list that holds every run, and where each is. Most are parts of longer ones."""
    units: list[int] = []
    places: dict[_Units, int] = {(): 0}
    for run in sorted(set(runs), key=lambda run: (-len(run), run)):
        if run not in places:
            for start in range(len(run)):
                for end in range(start + 1, len(run) + 1):
                    places.setdefault(run[start:end], len(units) + start)
            units += run
    return units, places


def _contexts(ngrams: NGrams, word_contexts: int, leaf_words: np.ndarray) -> dict[str, np.ndarray]:
    """Context 0 is empty. Then come those of one word, and those of two."""
    unigrams, bigrams, trigrams = ngrams.orders
    pairs, singles = np.unique(trigrams.keys >> WORD_BITS), np.arange(word_contexts)
    of_trigrams = word_contexts + np.searchsorted(pairs, trigrams.keys >> WORD_BITS)
    contexts = 1 + np.r_[bigrams.keys >> WORD_BITS, of_trigrams]
    words = np.r_[bigrams.keys, trigrams.keys] & WORD_MASK
    costs = _costs(np.r_[bigrams.log_probs, trigrams.log_probs])

    # Each n-gram stands once for each leaf of its last word.
    by_word = np.argsort(leaf_words, stable=True)
    firsts = np.searchsorted(leaf_words[by_word], np.arange(len(ngrams.words) + 1))
    counts = np.diff(firsts)[words]
    ngram = np.repeat(np.arange(len(words)), counts)
    leaves = by_word[
        firsts[words[ngram]] + np.arange(len(ngram)) - (counts.cumsum() - counts)[ngram]
    ]
    order = np.lexsort((leaves, contexts[ngram]))
    ngram, count = ngram[order], 1 + word_contexts + len(pairs)

    of_pairs = bigrams.look_up(pairs, bigrams.log_backoffs, np.zeros(len(pairs)))
    ending = [
        ngrams.log_probs(keys_of([before, np.full(len(before), _END)]), length)
        for length, before in enumerate((np.zeros(1), singles, pairs), 1)
    ]
    return {
        "first_successors": np.searchsorted(contexts[ngram], np.arange(count + 1)),
        "successor_leaves": leaves[order],
        "successor_costs": costs[ngram],
        "backoff_costs": _costs(np.r_[0, unigrams.log_backoffs[singles], of_pairs]),
        "end_costs": _costs(np.concatenate(ending)),
        "pairs": pairs >> WORD_BITS << 16 | pairs & WORD_MASK,
    }
