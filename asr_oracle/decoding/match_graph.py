"""A grammar's graph for the search: its sentences, and all that may be said in and around them.

Other speech is the garbage model. What would change a sentence's meaning, and what is known not to,
has chains of its own, whose marks decoders/decoder_matches.c reads.
"""

from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import islice, product
from math import ceil
from typing import TYPE_CHECKING

import numpy as np

from asr_oracle._native import lib
from asr_oracle.decoding.graph import (
    ANY_WORD,
    FILLER,
    GIVEN_UP,
    MATCH_END,
    SILENT,
    Chain,
    Epsilon,
    Graph,
    any_speech,
)
from asr_oracle.decoding.word_units import HUMMED, Units, units_of_word
from asr_oracle.errors import UsageError
from asr_oracle.grammar.network import Ending
from asr_oracle.language.english import CONTEXT
from asr_oracle.language.spoken_numbers import Kind
from asr_oracle.model.lexicon import SILENCE
from asr_oracle.model.model import Model

if TYPE_CHECKING:
    from asr_oracle.grammar import Grammar

_ENDING_MARKS = {Ending.MATCH: MATCH_END, Ending.WAKE: lib.ASR_WAKE_END, Ending.DECOY: GIVEN_UP}

# In nats.
_MATCH_PENALTY, _WORD_PENALTY, _STATE_BONUS = 6.0, 4.0, 0.5
_BRANCHING_PENALTY, _MOST_CHOICES = 1.5, 40  # times the logarithm of the words that may come next
_GARBAGE_AROUND, GARBAGE_WITHIN, _GARBAGE_IN_DICTATION = 4.0, 14.0, 30.0  # for each stretch
_LONG_SENTENCES = 2.0  # more for each step of garbage, where it could hardly be taken for a match
_GIVING_UP_PENALTY = 40.0  # for the beginning of a match that is not finished
# An aside costs as much as some steps of garbage, so that in doubt a word is the grammar's.
_ASIDE_STEPS, _ASIDE_STATE_PENALTY = 4.5, 0.25
_ASIDE_AMID = 6.0  # more, within a match, or for a harmless one amid other speech
_TWIN_PENALTY = 18.0  # more, where the grammar has the same words, which it would put in doubt
# Beyond the word's own: for its opposite, for "unlock" as that of "lock", and for "and lock".
_OPPOSITE_PENALTY, _PREFIX_PENALTY, _OPENING_AS_PREFIX = 6.0, 2.0, 10.0
_DECOY_BONUS = 3.0  # so that in doubt "thirty" is out of a range, and not thirteen

_PAUSE_STEPS = 12  # after dictation
_HESITATION_STEPS = 8  # the least, or one would pass for a syllable
_MOST_WAYS = 3  # of a phrase beside the grammar
_MOST_NODES_WITH_ALL_ASIDES = 5000


def match_graph(grammar: "Grammar", model: Model, spots: bool) -> Graph:
    """One match at most, or with `spots` any number of them.

    The first nodes are the grammar's states. Its start, to which no word leads, is the background.
    """
    if grammar.dictation is not None and model.language_model is None:
        raise UsageError(
            "<dictation> needs a language model, and this model has none; use english or "
            "english-large"
        )
    return _Maker(grammar, model, spots).graph()


def garbage_penalty(grammar: "Grammar", model: Model) -> float:
    """For each step."""
    is_long = grammar.dictation is not None or resists_other_speech(grammar)
    return model.decoder.match_garbage_penalty + _LONG_SENTENCES * is_long


def resists_other_speech(grammar: "Grammar") -> bool:
    """Whether stray words could hardly be a match, or be added to one.

    That is so if every sentence has three words or more, and none can go on with a number word.
    """
    graph = grammar.sentences
    is_final = np.isfinite(graph.final_costs)
    after_one = graph.targets[graph.sources == 0]
    after_two = graph.targets[np.isin(graph.sources, after_one)]
    extensions = np.unique(graph.labels[is_final[graph.sources]]).tolist()
    return not (is_final[after_one].any() or is_final[after_two].any()) and all(
        grammar.meanings[word].kind in (Kind.OTHER, Kind.AND) for word in extensions
    )


class _Maker:
    def __init__(self, grammar: "Grammar", model: Model, spots: bool) -> None:
        self._grammar, self._model, self._spots = grammar, model, spots
        self._heard = heard = grammar.heard
        self._silence = tuple(model.lexicon.units_of((SILENCE,)))
        self._units_of = cache(self._units_of_phrase)
        self._units_of_word = cache(partial(units_of_word, model.lexicon))
        self._moves = cache(self._moves_by)
        self._aside_penalty = _ASIDE_STEPS * garbage_penalty(grammar, model)
        self._node_count = len(heard.final_costs)
        self._chains: list[Chain] = []
        self._epsilons: list[Epsilon] = []
        self._after = 0 if spots else self._new_node()
        kinds = [each.kind for each in grammar.meanings]
        self._is_number = np.array([kind not in (Kind.OTHER, Kind.AND) for kind in kinds])
        self._is_dictated = heard.labels == grammar.dictation
        # The more words may come next, the likelier that one fits a stray sound. Ending costs the
        # same, so that a match is never split for less.
        choices = np.bincount(heard.sources, minlength=len(heard.final_costs))
        branching = _BRANCHING_PENALTY * np.log(choices.clip(1, _MOST_CHOICES))
        entering = np.where(heard.sources == 0, _MATCH_PENALTY, branching[heard.sources])
        dictated = np.unique(heard.targets[self._is_dictated]).tolist()
        self._dictating = {state: self._new_node() for state in dictated}
        self._costs = entering + heard.costs + _WORD_PENALTY
        is_decoy = heard.endings == Ending.DECOY
        self._final_costs = heard.final_costs + branching - _DECOY_BONUS * is_decoy
        self._hummed = [frozenset[str]()] * len(choices)  # of the words that leave each state
        firsts = [HUMMED.intersection(ways[0][:1]) for ways in grammar.pronunciations]
        for source, _, word, _ in self._arcs(np.array(list(map(bool, firsts)))[heard.labels]):
            self._hummed[source] |= firsts[word]

    def graph(self) -> Graph:
        within = frozenset(self._heard.sources.tolist()) - {0}
        self._add_words()
        self._add_dictation()
        self._add_gaps(within)
        if self._grammar.context.pronunciations:
            self._add_opposites()
            self._add_asides(within)
            self._add_beginnings()
            self._add_continuations()
        finals = self._add_endings(within)
        return Graph(
            len(self._model.lexicon.units),
            self._node_count,
            self._chains,
            self._epsilons,
            finals,
            self._grammar.meanings,
            within.union(self._dictating.values()) if self._spots else frozenset(),
            _STATE_BONUS,
            None if self._grammar.dictation is None else self._model.language_model,
            guessed=self._grammar.guessed,
        )

    def _new_node(self) -> int:
        self._node_count += 1
        return self._node_count - 1

    def _arcs(self, wanted: np.ndarray) -> Iterator[tuple[int, int, int, float]]:
        columns = (self._heard.sources, self._heard.targets, self._heard.labels, self._costs)
        return zip(*(each[wanted].tolist() for each in columns), strict=True)

    def _ways(self, word: int, target: int) -> Iterable[tuple[Units, float]]:
        spelling, listed = self._grammar.words[word], self._grammar.pronunciations[word]
        return self._units_of_word(spelling, listed, self._hummed[target]).items()

    def _add_words(self) -> None:
        self._chains += [
            Chain(source, target, units, word, cost + own)
            for source, target, word, cost in self._arcs(~self._is_dictated)
            for units, own in self._ways(word, target)
        ]

    def _add_dictation(self) -> None:
        """It has a node of its own. Its paths are apart by their last words there, and must meet at
        the grammar's state before they enter a chain."""
        garbage = any_speech(self._model.lexicon)
        for source, target, _, _ in self._arcs(self._is_dictated):
            nodes = self._dictating.get(source, source), self._dictating[target]
            cost = _MATCH_PENALTY * (source == 0)
            self._epsilons.append(Epsilon(*nodes, cost, action=ANY_WORD, reports=True))
        for state, node in self._dictating.items():
            self._epsilons.append(Epsilon(node, state))
            self._chains.append(Chain(node, node, self._silence, SILENT))
            self._chains.append(Chain(state, node, garbage, FILLER, _GARBAGE_IN_DICTATION))

    def _add_gaps(self, within: frozenset[int]) -> None:
        costs = dict.fromkeys(sorted(within), GARBAGE_WITHIN)
        costs |= dict.fromkeys(
            self._heard.sources[self._is_dictated].tolist(), _GARBAGE_IN_DICTATION
        )
        costs |= dict.fromkeys([0, self._after], _GARBAGE_AROUND)
        garbage = any_speech(self._model.lexicon)
        for node in (each for each in costs if each not in self._dictating):
            self._chains.append(Chain(node, node, self._silence, SILENT))
            self._chains.append(Chain(node, node, garbage, FILLER, costs[node]))

    def _add_endings(self, within: frozenset[int]) -> frozenset[int]:
        """Returns the final nodes."""
        finals = {0, self._after}
        for node, cost in enumerate(self._final_costs.tolist()):
            mark = _ENDING_MARKS[self._heard.endings[node]]
            if cost == np.inf:
                if self._spots and node in within:
                    self._epsilons.append(Epsilon(node, self._after, _GIVING_UP_PENALTY, GIVEN_UP))
            elif self._spots and node in self._dictating:
                # Only a pause or the end stops it, or a command within it would be obeyed.
                paused, last = self._new_node(), self._new_node()
                self._chains.append(Chain(node, paused, self._silence * _PAUSE_STEPS, SILENT))
                self._epsilons.append(Epsilon(paused, self._after, cost, mark))
                self._epsilons.append(Epsilon(node, last, cost, mark))
                finals.add(last)
            else:
                self._epsilons.append(Epsilon(node, self._after, cost, mark))
        return frozenset(finals)

    def _units_of_phrase(self, phrase: str) -> list[Units]:
        ways = product(*map(self._grammar.context.pronunciations.__getitem__, phrase.split()))
        units_of = self._model.lexicon.units_of
        found = [
            tuple(u for way in each for u in units_of(way)) for each in islice(ways, _MOST_WAYS)
        ]
        if phrase in CONTEXT["hesitations"]:
            return [tuple(np.repeat(x, ceil(_HESITATION_STEPS / len(x))).tolist()) for x in found]
        return found

    def _add(
        self, source: int, target: int, phrases: Iterable[str], mark: int, cost: float = 0.0
    ) -> None:
        for phrase in phrases:
            for units in self._units_of(phrase):
                own = self._aside_penalty + (_STATE_BONUS + _ASIDE_STATE_PENALTY) * len(units)
                self._chains.append(Chain(source, target, units, mark, cost + own))

    def _add_opposites(self) -> None:
        listed, opposites = self._grammar.context
        for source, target, word, cost in self._arcs(np.isin(self._heard.labels, [*opposites])):
            for other in self._new_from(source, opposites[word]):
                first, _, rest = other.partition(" ")
                if first in CONTEXT["openings"]:
                    if self._reached([source], rest):
                        continue  # "and lock" is then an aside and a word of the grammar
                    penalty = _OPENING_AS_PREFIX
                else:
                    has_prefix = other.endswith(self._grammar.words[word])
                    penalty = _PREFIX_PENALTY if has_prefix else _OPPOSITE_PENALTY
                if rest:
                    ways = dict.fromkeys(self._units_of(other), 0.0)
                else:
                    ways = self._units_of_word(other, listed[other], self._hummed[target])
                self._chains += [
                    Chain(source, target, units, lib.ASR_OPPOSITE, cost + penalty + own)
                    for units, own in ways.items()
                ]

    def _add_asides(self, within: frozenset[int]) -> None:
        heard, count = self._heard, None if len(within) <= _MOST_NODES_WITH_ALL_ASIDES else 1
        after_number = set(heard.targets[self._is_number[heard.labels]].tolist())
        dictating = np.r_[heard.sources[self._is_dictated], heard.targets[self._is_dictated]]
        for node in sorted(within.difference(dictating.tolist())):
            kinds = [("hesitations", lib.ASR_COURTESY)]
            kinds += [("negations", lib.ASR_NEGATION)] * (node not in after_number)
            kinds += [("courtesies", lib.ASR_COURTESY)] * (node not in after_number and not count)
            for kind, mark in kinds:
                self._add(
                    node, node, self._new_from(node, CONTEXT[kind][:count]), mark, _ASIDE_AMID
                )

        self._add_around(0, [0], "hesitations courtesies openings", lib.ASR_COURTESY)
        self._add_around(0, [0], "corrections", lib.ASR_CORRECTION)
        self._add_around(0, [0], "negations other_negations", lib.ASR_NEGATION)
        if self._spots:
            self._add_around(0, [0], "retractions", lib.ASR_RETRACTION)
        else:
            lasts = heard.sources[np.isfinite(heard.final_costs[heard.targets])].tolist()
            self._add_around(self._after, lasts, "hesitations courtesies", lib.ASR_COURTESY)
            # Where a sentence may go on, "cents" is likelier than "thanks".
            more = _ASIDE_AMID * np.isfinite(heard.final_costs[heard.sources]).any()
            self._add_around(self._after, lasts, "closings", lib.ASR_COURTESY, more)
            self._add_around(self._after, [], "retractions short_retractions", lib.ASR_RETRACTION)

    def _add_around(
        self, node: int, near: list[int], kinds: str, mark: int, more: float = 0.0
    ) -> None:
        """The grammar may have the same words from one of the states that are `near`."""
        for phrase in dict.fromkeys(each for kind in kinds.split() for each in CONTEXT[kind]):
            if not (self._spots and self._is_sentence(phrase)):
                cost = more + _TWIN_PENALTY * bool(self._reached(near, phrase))
                is_idle = self._spots and mark != lib.ASR_NEGATION
                self._add(node, node, [phrase], mark, cost + _ASIDE_AMID * is_idle)

    def _is_sentence(self, phrase: str) -> bool:
        return bool(np.isfinite(self._heard.final_costs[self._reached([0], phrase)]).any())

    def _reached(self, states: list[int], phrase: str) -> list[int]:
        for word in phrase.split():
            moves = self._moves(word)
            states = [target for state in set(states) for target in moves.get(state, ())]
        return states

    def _moves_by(self, word: str) -> dict[int, list[int]]:
        moves: dict[int, list[int]] = {}
        for label in (at for at, each in enumerate(self._grammar.words) if each == word):
            for source, target, _, _ in self._arcs(self._heard.labels == label):
                moves.setdefault(source, []).append(target)
        return moves

    def _new_from(self, node: int, phrases: Iterable[str]) -> tuple[str, ...]:
        """Those that the grammar does not itself have there."""
        return tuple(phrase for phrase in phrases if not self._reached([node], phrase))

    def _number_words(self, kinds: str) -> list[str]:
        """In spotting, one that is a sentence is no part of the match before it."""
        words = [word for kind in kinds.split() for word in CONTEXT[kind]]
        return [word for word in words if not (self._spots and self._is_sentence(word))]

    def _add_beginnings(self) -> None:
        """What makes another number of the one that a sentence starts with."""
        arcs = list(self._arcs((self._heard.sources == 0) & self._is_number[self._heard.labels]))
        if arcs:
            node, words = (
                self._new_node(),
                self._new_from(0, self._number_words("tens scales signs")),
            )
            self._add(0, node, words, lib.ASR_CONTINUATION)
            self._chains += [
                Chain(node, target, units, word, cost + own)
                for _, target, word, cost in arcs
                for units, own in self._ways(word, target)
            ]

    def _add_continuations(self) -> None:
        """What carries on the last slot: "five and a half", "twenty two", "five hours thirty"."""
        heard = self._heard
        is_end = np.isfinite(heard.final_costs) & (heard.endings == Ending.MATCH)
        is_end[heard.targets[self._is_dictated]] = False
        after_number = np.unique(heard.targets[self._is_number[heard.labels]])
        after_unit = heard.targets[np.isin(heard.sources, after_number)]
        numbers = self._number_words("units teens tens")
        joined = [f"{joint} {word}" for joint in CONTEXT["joints"] for word in numbers]
        tails = [
            (np.arange(len(is_end)), CONTEXT["fractions"]),
            (after_number, self._number_words("units teens tens scales")),
            (after_unit, self._number_words("teens tens") + joined),
        ]
        end, starts = self._new_node(), dict[tuple[str, ...], int]()
        for nodes, all_phrases in tails:
            for node in np.unique(nodes[is_end[nodes]]).tolist():
                if (phrases := self._new_from(node, all_phrases)) not in starts:
                    starts[phrases] = start = self._new_node()
                    self._add(start, end, phrases, lib.ASR_CONTINUATION)
                    if not self._spots:  # there, a pause would hold up every match
                        self._chains.append(Chain(start, start, self._silence, SILENT))
                self._epsilons.append(
                    Epsilon(node, starts[phrases], float(self._final_costs[node]))
                )
        self._epsilons.append(Epsilon(end, self._after, 0.0, MATCH_END))
