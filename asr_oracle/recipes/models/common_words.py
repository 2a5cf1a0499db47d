"""The common words of English for a bundled model, from a large language model and the transcripts.

The large one, which comes with PocketSphinx, is their oracle. What is kept of it is what matters to
numbers: the words that sound like them or lead up to them, and the pairs that tell them apart.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from math import exp
from typing import Any

import numpy as np

from asr_oracle.corpus.digit_words import DIGIT_NAMES
from asr_oracle.errors import AsrOracleError
from asr_oracle.grammar.pronunciations import look_up
from asr_oracle.grammar.pronunciations.dictionary import entries
from asr_oracle.model.common_words import MOST_COST, PER_NAT, CommonWord, CommonWords
from asr_oracle.model.lexicon import Lexicon
from asr_oracle.recipes.models.vocabulary import ALWAYS_NUMBERS

_Chance = Callable[[list[str]], float]  # of a word, after the one that follows it in the list
_START, _END = "<s>", "</s>"
_SENTENCE_STARTS = 0.075  # for each word
_SHORTEST_SENTENCE = 6  # words; digits and commands are no ordinary talk
_TRANSCRIPTS_SHARE = 0.4
_DISCOUNT = 0.75  # of each count in the transcripts
_SAID_TWO_WAYS = 1e-4  # the least share of a word that keeps a second pronunciation
_LIKE_A_NUMBER, _BEFORE_A_DIGIT = 12, 150  # such words count so many times as much, or more
_AT_STAKE = dict.fromkeys(DIGIT_NAMES, 8) | dict.fromkeys(("to", "too", "for", "on", "when"), 3)
_CARRIERS = (
    "press",
    "dial",
    "enter",
    "extension",
    "option",
    "code",
    "pin",
    "room",
    "gate",
    "flight",
)
_NUMBERS_IN_CALLS = 0.4  # of the words after one of those
_HESITATIONS = ("uh", "um")
_OFTEN_IN_CALLS = dict.fromkeys((*_HESITATIONS, "okay", "yes", "please", "thank", "thanks"), 0.004)
_UNVOICED = str.maketrans("DZVGM", "TSFKN")
_GROUPS = ("other", "number", "to", "for", "plural")
_GROUPS_AT_STAKE = (0.2, 12, 1, 2, 0.2)
_PAIRS_FOR_EACH_LEADER = 4  # a word whose followers are known: as many arcs as it has groups


def common_words(
    lexicon: Lexicon, transcripts: Iterable[Sequence[str]], count: int, pair_count: int
) -> CommonWords:
    chance = _large_model()
    sentences = {tuple(each) for each in transcripts if len(each) >= _SHORTEST_SENTENCE}
    said = Counter(word for each in sentences for word in each)
    listed = {line.partition(" ")[0].partition("(")[0] for line in entries()}
    general = {word: own for word in sorted(listed) if (own := chance([word])) > 1e-9}
    spoken = said.total() + 10_000  # so that a few sentences count for little
    shares = {
        word: own + _TRANSCRIPTS_SHARE * (max(said[word] - _DISCOUNT, 0) / spoken - own)
        for word, own in general.items()
    }
    shares |= {word: max(shares[word], least) for word, least in _OFTEN_IN_CALLS.items()}
    words = _chosen(lexicon, shares, chance, count)
    alone = np.array([shares[word] for word in words]) / sum(shares.values())
    after = _table(chance, words) * (alone / [general[word] for word in words])
    after *= alone.sum() / after.sum(1, keepdims=True)
    after = _with_transcripts(after, words, sentences, said)
    after = _as_in_calls(after, words, alone)
    groups = np.array([_GROUPS.index(_group_of(word)) for word in words])
    earlier, later, leaving = _pruned(words, groups, alone, after, pair_count)

    *leaving_costs, opening_costs = map(tuple, _costs(leaving))
    kept = (
        CommonWord(
            # In a sentence, "oh", "and" and "double" are no numbers.
            f"({word})" if word in lexicon.words and word not in ALWAYS_NUMBERS else word,
            lexicon.words.get(word) or look_up(word)[: 2 if alone[at] >= _SAID_TWO_WAYS else 1],
            int(groups[at]),
            _costs(alone[at]),
            leaving_costs[at],
            max(_costs(np.array(chance([_END, word]) / _SENTENCE_STARTS)), 0),
        )
        for at, word in enumerate(words)
    )
    pairs = zip(earlier.tolist(), later.tolist(), _costs(after[earlier, later]), strict=True)
    hesitations = tuple(at for at, word in enumerate(words) if word in _HESITATIONS)
    unknown_cost = _costs(1 - alone.sum())
    return CommonWords((*kept,), (*sorted(pairs),), opening_costs, unknown_cost, hesitations)


def _large_model() -> _Chance:
    try:
        import pocketsphinx
    except ImportError as error:
        raise AsrOracleError(
            "the common words come from the language model of pocketsphinx, which is missing; "
            "install it, or set common_words.words=0"
        ) from error
    model = pocketsphinx.NGramModel.readfile(pocketsphinx.get_model_path("en-us/en-us.lm.bin"))
    nats = pocketsphinx.LogMath().log_to_ln(1)
    return lambda words: exp(nats * model.prob(words))


def _table(chance: _Chance, words: list[str]) -> np.ndarray:
    """(words + 1, words): the chance of each after each, and at the start of a sentence."""
    return np.array([np.array([chance([b, a]) for b in words]) for a in (*words, _START)])


def _costs(chances: np.ndarray) -> Any:
    costs = np.rint(-PER_NAT * np.log(np.maximum(chances, 1e-20)))
    return costs.clip(-MOST_COST, MOST_COST).astype(int).tolist()


def _group_of(word: str) -> str:
    """What tells most about a number: "the to" is never said, and "two sisters" is likely."""
    if word in ALWAYS_NUMBERS or word in ("to", "for"):
        return word if word in _GROUPS else "number"
    is_plural = len(word) > 3 and word.endswith("s") and word[-2] not in "'sui"
    return "plural" if is_plural or word in ("men", "women", "people", "children") else "other"


def _chosen(lexicon: Lexicon, shares: dict[str, float], chance: _Chance, count: int) -> list[str]:
    """The commonest first. Without "succeed", its first half would be heard as "six"."""

    def roughly(way: Sequence[str]) -> str:
        return "".join(f"<{'*' if x[0] in 'AEIOU' else x.translate(_UNVOICED)}>" for x in way)

    ways = [way for word in sorted(ALWAYS_NUMBERS) for way in lexicon.words[word]]
    exact, rough = {f" {' '.join(way)} " for way in ways}, {roughly(x) for x in ways if len(x) > 3}

    def worth(word: str) -> float:
        way = look_up(word)[0]
        spelled, heard = f" {' '.join(way)} ", roughly(way)
        is_alike = any(x in spelled for x in exact) or any(x in heard for x in rough)
        weight = 1 + _BEFORE_A_DIGIT * sum(chance([digit, word]) for digit in DIGIT_NAMES)
        is_needed = word in ALWAYS_NUMBERS or word in _CARRIERS
        return 1 if is_needed else shares[word] * (weight + _LIKE_A_NUMBER * is_alike)

    commonest = sorted(shares, key=lambda word: -shares[word])
    chosen = set(sorted(commonest, key=worth, reverse=True)[:count])
    return [word for word in commonest if word in chosen]


def _with_transcripts(
    after: np.ndarray, words: list[str], sentences: set[tuple[str, ...]], said: Counter[str]
) -> np.ndarray:
    places = {word: at for at, word in enumerate((*words, _START))}
    counts = np.zeros_like(after)
    for each in sentences:
        for a, b in zip((_START, *each), each, strict=False):
            if a in places and b in places:
                counts[places[a], places[b]] += 1
    totals = np.array([*(said[word] for word in words), len(sentences)])[:, None] + 10
    own = _TRANSCRIPTS_SHARE * np.maximum(counts - _DISCOUNT, 0) / totals
    return own + after * (1 - own.sum(1, keepdims=True))


def _as_in_calls(after: np.ndarray, words: list[str], alone: np.ndarray) -> np.ndarray:
    """In which these words are followed by numbers far more often than in books."""
    numbers = np.isin(words, DIGIT_NAMES) + 0.1 * np.isin(words, list(ALWAYS_NUMBERS))
    shares = _NUMBERS_IN_CALLS * np.isin([*words, _START], _CARRIERS)[:, None]
    return after + shares * (alone.sum() * numbers / numbers.sum() - after)


def _pruned(
    words: list[str], groups: np.ndarray, alone: np.ndarray, after: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pairs that are kept, and how much likelier each word makes the rest of each group.

    What is kept has the most relative entropy (Stolcke, 1998), weighted towards numbers.
    """

    def gain(chances: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
        return chances * np.log(chances / otherwise + 1e-12) - chances + otherwise

    members = np.eye(len(_GROUPS))[groups]
    weights = np.array([_AT_STAKE.get(word, 1) for word in (*words, _START)])
    met, shares = np.r_[alone, _SENTENCE_STARTS], alone @ members + 1e-12
    of_groups = gain(after @ members, shares) @ _GROUPS_AT_STAKE
    leads = np.zeros(len(after), bool)
    leads[np.argsort(-np.sqrt(met) * weights * of_groups)[: count // _PAIRS_FOR_EACH_LEADER]] = True
    leads[-1] = True

    leaving = after @ members / shares
    earlier, later = np.nonzero(leads[:, None] & (after > 0.7 * leaving[:, groups] * alone))
    is_number = np.r_[groups == _GROUPS.index("number"), True]  # or a start: there, strings begin
    at_stake = met[earlier] * np.maximum(weights[earlier], weights[later])
    at_stake *= ~(is_number[earlier] & is_number[later])
    for _ in range(2):
        otherwise = leaving[earlier, groups[later]] * alone[later]
        gains = gain(after[earlier, later], otherwise) * (after[earlier, later] > otherwise)
        best = np.argsort(-at_stake * gains, kind="stable")[:count]
        is_left = np.ones(after.shape, bool)
        is_left[earlier[best], later[best]] = False
        leaving = ((after * is_left) @ members + 1e-12) / ((alone * is_left) @ members + 1e-12)
    leaving[np.isin([*words, _START], DIGIT_NAMES), _GROUPS.index("number")] = 1  # but in a string
    return earlier[best], later[best], np.where(leads[:, None], leaving, 1)
