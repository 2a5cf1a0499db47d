"""The graph of a model's words amid talk, in which its common words compete with them.

Strings of the model's own words come cheaply at the start of a sentence, and are dear to leave, so
that an accent cannot turn some of their digits into other words. Within a sentence one of them is a
word like any other, as likely as its neighbours make it, and it may begin such a string.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

from asr_oracle.decoding.graph import (
    FILLER,
    SILENT,
    Chain,
    Graph,
    Jump,
    any_speech,
    nodes_before,
    word_chains,
)
from asr_oracle.language.spoken_numbers import Kind
from asr_oracle.model.common_words import PER_NAT, CommonWords
from asr_oracle.model.lexicon import SILENCE, Lexicon
from asr_oracle.model.settings import DecoderSettings

_SENTENCE_PAUSE_STEPS = 40
_UNKNOWN_WORD_PENALTY = 10.0  # beyond its rarity, as it fits any sound
_HESITATION_PENALTY = 4.0  # beyond that of a word of a string
# In a sentence, as negative log probabilities: "oh" or "double" before a digit, "and" after
# "hundred", and the number that follows either.
_PREFIX, _AND, _COMPLETION = 7.5, 1.0, 2.5
_UNFINISHED = ("after repeat", "after and")


def talk_graph(lexicon: Lexicon, common: CommonWords, settings: DecoderSettings) -> Graph:
    return _Talk(lexicon, common, settings).graph()


class _Talk:
    def __init__(self, lexicon: Lexicon, common: CommonWords, settings: DecoderSettings) -> None:
        self._lexicon, self._common, self._settings = lexicon, common, settings
        self._weight = settings.talk_language_weight / PER_NAT
        node = self._node = defaultdict[str, int](count().__next__)
        self._start = node["start"]
        self._groups = [node[f"before group {at}"] for at in range(len(common.opening_costs))]

        places = {word: at for at, word in enumerate(lexicon.words)}
        self._words = [places.get(each.spelling, FILLER) for each in common.words]
        self._own = {at: word for at, word in enumerate(self._words) if word != FILLER}
        numbers = (at for at, word in self._own.items() if self._kind(word) is not Kind.OTHER)
        self._before_numbers = self._groups[common.words[next(numbers, 0)].group]

        # Only a word that tells something about the next has a node of its own.
        paired = {earlier for earlier, _, _ in common.pairs}
        self._leaders = {
            at: node[f"after common word {at}"]
            for at, each in enumerate(common.words)
            if at in paired or at in self._own or any(each.leaving_costs)
        }
        self._after = [self._leaders.get(at, node["after any"]) for at in range(len(common.words))]
        self._ways = [[self._units(way) for way in each.ways] for each in common.words]

    def graph(self) -> Graph:
        node, silence = self._node, self._units((SILENCE,))
        chains = [*self._strings(), *self._sentences(), *self._numbers_of_several_words()]
        ends = [node[name] for name in ("start", "after word", "after scale", "after any")]
        within = [node[part + name] for name in _UNFINISHED for part in ("", "sentence ")]
        chains += [Chain(each, each, silence, SILENT) for each in ends + within]
        chains += [
            Chain(each, each, silence, SILENT, self._weight * self._common.words[at].pause_cost)
            for at, each in self._leaders.items()
        ]
        ends += self._leaders.values()
        chains += [
            Chain(each, self._start, silence * _SENTENCE_PAUSE_STEPS, SILENT)
            for each in (self._groups[0], node["after word"])
        ]
        jumps, lexicon = list(self._jumps()), self._lexicon
        return Graph(
            len(lexicon.units), len(node), chains, jumps, frozenset(ends), lexicon.meanings
        )

    def _strings(self) -> Iterator[Chain]:
        settings = replace(self._settings, word_penalty=self._settings.talk_string_penalty)
        for source, target, units, word, cost in word_chains(self._lexicon, settings, "after word"):
            yield Chain(self._node[source], self._node[target], units, word, cost, is_cued=False)
        cost = settings.word_penalty + _HESITATION_PENALTY
        for gap in (self._start, self._node["after word"]):
            for at in self._common.hesitations:
                yield from (Chain(gap, gap, units, FILLER, cost) for units in self._ways[at])

    def _sentences(self) -> Iterator[Chain]:
        common, earlier = self._common, [*self._after, self._node["opening"]]
        alone = [(self._groups[each.group], at, each.cost) for at, each in enumerate(common.words)]
        for source, at, cost in (*alone, *((earlier[a], b, cost) for a, b, cost in common.pairs)):
            nats = self._weight * cost + self._settings.talk_own_word_penalty * (at in self._own)
            for units in self._ways[at]:
                yield Chain(source, self._after[at], units, self._words[at], nats)
        unknown = self._weight * common.unknown_cost + _UNKNOWN_WORD_PENALTY
        speech = any_speech(self._lexicon)
        yield Chain(self._groups[0], self._node["after any"], speech, FILLER, unknown)

    def _numbers_of_several_words(self) -> Iterator[Chain]:
        """In a sentence, "oh", "double" and "and" are numbers only if another number follows."""
        lexicon, weight = self._lexicon, self._settings.talk_language_weight
        after_prefix, after_and = (self._node[f"sentence {name}"] for name in _UNFINISHED)
        scales = [self._after[at] for at, x in self._own.items() if self._kind(x) is Kind.SCALE]
        targets = {word: self._after[at] for at, word in self._own.items()}
        for word, ways in enumerate(lexicon.words.values()):
            kind, before = self._kind(word), nodes_before(lexicon.meanings[word])
            steps = [
                (self._node[f"sentence {name}"], targets.get(word, after_prefix), _COMPLETION)
                for name in _UNFINISHED
                if name in before
            ]
            if kind is Kind.AND:
                steps += [(each, after_and, _AND) for each in scales]
            elif kind in (Kind.DIGIT, Kind.REPEAT) and word not in targets:
                steps.append((self._before_numbers, after_prefix, _PREFIX))
            for source, target, nats in steps:
                for way in ways:
                    yield Chain(source, target, self._units(way), word, weight * nats)

    def _jumps(self) -> Iterator[Jump]:
        node, common, settings = self._node, self._common, self._settings
        alike = [0] * len(self._groups)
        for at, leader in self._leaders.items():
            yield from self._backing_off(leader, common.words[at].leaving_costs)
            if at in self._own:
                is_scale = self._kind(self._own[at]) is Kind.SCALE
                yield Jump(leader, node["after scale" if is_scale else "after word"])
        yield Jump(node["after scale"], node["after word"])
        yield from self._backing_off(node["after word"], alike, settings.talk_leaving_penalty)
        yield from self._backing_off(node["after any"], alike)
        yield Jump(self._start, node["opening"], settings.talk_opening_penalty)
        yield from self._backing_off(node["opening"], common.opening_costs)
        yield Jump(self._before_numbers, node["before word"], settings.talk_entering_penalty)
        yield Jump(node["after word"], node["before word"])
        yield Jump(self._start, node["before word"])

    def _backing_off(self, source: int, costs: Sequence[int], more: float = 0) -> Iterator[Jump]:
        for group, cost in zip(self._groups, costs, strict=True):
            yield Jump(source, group, self._weight * cost + more)

    def _kind(self, word: int) -> Kind:
        return self._lexicon.meanings[word].kind

    def _units(self, phones: tuple[str, ...]) -> tuple[int, ...]:
        return tuple(self._lexicon.units_of(phones))
