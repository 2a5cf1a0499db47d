"""Word graphs: chains of states between nodes, and jumps between nodes that take no time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import isfinite
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from asr_oracle._native import lib
from asr_oracle.errors import AsrOracleError
from asr_oracle.language.spoken_numbers import Kind, Meaning
from asr_oracle.model.lexicon import SILENCE, Lexicon
from asr_oracle.model.settings import DecoderSettings

if TYPE_CHECKING:
    from asr_oracle.grammar import Grammar

SILENT, FILLER = -1, -2  # what a chain has in place of a word's index
NO_MARK: int = lib.ASR_NO_WORD
MATCH_END: int = lib.ASR_MATCH_END
GIVEN_UP: int = lib.ASR_GIVEN_UP
_OTHER_SPEECH_STEPS = 3  # the least that it lasts
_MOST_CHOICES = 40
_PAUSE_STEPS = 8  # of silence, after which words and fillers may switch for less


class Chain(NamedTuple):
    source: int
    target: int
    units: tuple[int, ...]  # each lasts one step or more
    word: int
    cost: float = 0.0
    is_cued: bool = True  # if its word is a number: whether the number cue counts


class Jump(NamedTuple):
    source: int
    target: int
    cost: float = 0.0
    mark: int = NO_MARK


@dataclass(frozen=True, eq=False)
class Graph:
    """Paths start at node 0. No jump leads to the source of an earlier one.

    The unit numbered `unit_count` is any speech: the best unit of speech, less a discount.
    """

    unit_count: int
    node_count: int
    chains: Sequence[Chain]
    jumps: Sequence[Jump]
    final_nodes: frozenset[int]
    meanings: Sequence[Meaning]  # of each word
    impatient_nodes: frozenset[int] = frozenset()  # where a gap may last only so long
    state_bonus: float = 0.0  # that a word's chain earns for each of its states, as it goes


# The node after each kind of word. These keep the rules: "and" only after "hundred", and a digit
# after "double".
_AFTER = {Kind.SCALE: "after scale", Kind.REPEAT: "after repeat", Kind.AND: "after and"}
_COMPLETE = ("start", "after word", "after scale", "after filler")


def nodes_before(meaning: Meaning) -> list[str]:
    if meaning.kind is Kind.AND:
        return ["after scale"]
    is_digit = meaning.kind is Kind.DIGIT
    fills_places = meaning.kind in (Kind.TEEN, Kind.TENS) or (is_digit and meaning.value > 0)
    return ["before word"] + ["after repeat"] * is_digit + ["after and"] * fills_places


def _gates(settings: DecoderSettings) -> dict[str, dict[str, float]]:
    """The nodes that only jumps reach, each with its sources and their costs."""
    switch = settings.switch_penalty
    return {
        "before word": {"start": 0, "after word": 0, "after scale": 0, "after filler": switch},
        "before filler": {
            "start": settings.opening_penalty,
            "after word": switch,
            "after scale": switch,
            "after filler": 0,
        },
    }


def _units(lexicon: Lexicon, phones: tuple[str, ...]) -> tuple[int, ...]:
    return tuple(lexicon.units_of(phones))


def any_speech(lexicon: Lexicon) -> tuple[int, ...]:
    return (len(lexicon.units),) * _OTHER_SPEECH_STEPS


def _fillers(lexicon: Lexicon, settings: DecoderSettings) -> list[tuple[int, ...]]:
    if lexicon.fillers and (settings.other_speech_discount or lexicon.tying):
        return [any_speech(lexicon)]
    return [_units(lexicon, (phone,)) for phone in lexicon.fillers]


def word_chains(
    lexicon: Lexicon, settings: DecoderSettings, after_word: str
) -> list[tuple[str, str, tuple[int, ...], int, float]]:
    """The lexicon's words, as chains between named nodes."""
    named = []
    for word, (name, meaning) in enumerate(zip(lexicon.words, lexicon.meanings, strict=True)):
        target = _AFTER.get(meaning.kind, after_word)
        is_plain = meaning.kind in (Kind.DIGIT, Kind.OTHER)
        cost = settings.word_penalty + (0 if is_plain else settings.number_word_penalty)
        named += [
            (source, target, _units(lexicon, way), word, cost)
            for source in nodes_before(meaning)
            for way in lexicon.words[name]
        ]
        named += [
            ("before word", target, _units(lexicon, way), word, cost + settings.accent_penalty)
            for way in lexicon.accents.get(name, ())
        ]
    return named


def word_loop(lexicon: Lexicon, settings: DecoderSettings) -> Graph:
    """Any number of words, with silence and the lexicon's fillers between them."""
    silence = _units(lexicon, (SILENCE,))
    named = word_chains(lexicon, settings, "after word" if lexicon.fillers else "start")
    named += [
        ("before filler", "after filler", units, FILLER, settings.filler_penalty)
        for units in _fillers(lexicon, settings)
    ]
    if lexicon.fillers and settings.paused_switch_penalty < settings.switch_penalty:
        ends = dict.fromkeys(target for _, target, *_ in named if target in _COMPLETE)
        pause = silence * _PAUSE_STEPS
        for end in ends:
            other_side = "start" if end == "after filler" else "after filler"
            named.append((end, other_side, pause, SILENT, settings.paused_switch_penalty))
    landings = list(dict.fromkeys(["start", *(target for _, target, *_ in named)]))
    named = [(name, name, silence, SILENT, 0.0) for name in landings] + named

    nodes = {name: node for node, name in enumerate(landings)}
    node_count, jumps = len(landings), []
    for gate, sources in _gates(settings).items():
        present = [(nodes[name], cost) for name, cost in sources.items() if name in nodes]
        if len(present) == 1:
            nodes[gate] = present[0][0]
        elif gate != "before filler" or lexicon.fillers:
            jumps += [Jump(source, node_count, cost) for source, cost in present]
            nodes[gate], node_count = node_count, node_count + 1
    chains = [
        Chain(nodes[source], nodes[target], units, word, cost)
        for source, target, units, word, cost in named
        if source in nodes
    ]
    final_nodes = frozenset(nodes[name] for name in _COMPLETE if name in nodes)
    graph = Graph(len(lexicon.units), node_count, chains, jumps, final_nodes, lexicon.meanings)
    return replace(graph, state_bonus=settings.state_bonus)


def word_sequence(lexicon: Lexicon, places: Sequence[Sequence[str]]) -> Graph:
    """One of the words of each place, in any pronunciation, with optional silence around each."""
    indices = {word: at for at, word in enumerate(lexicon.words)}
    silence = _units(lexicon, (SILENCE,))
    chains = [Chain(0, 0, silence, SILENT)]
    for node, words in enumerate(places):
        for word in words:
            if word not in indices:
                known = ", ".join(list(indices)[:40]) + (", ..." if len(indices) > 40 else "")
                raise AsrOracleError(f'"{word}" is not in the lexicon, which has: {known}')
            for way in lexicon.words[word]:
                chains.append(Chain(node, node + 1, _units(lexicon, way), indices[word]))
        chains.append(Chain(node + 1, node + 1, silence, SILENT))
    last = len(places)
    meanings = lexicon.meanings
    return Graph(len(lexicon.units), last + 1, chains, (), frozenset({last}), meanings)


def grammar_graph(
    grammar: "Grammar", lexicon: Lexicon, settings: DecoderSettings, spots: bool
) -> Graph:
    """One match at most, or with `spots` any number of them, amid silence and other speech.

    The nodes are the grammar's states. Its start, to which no word leads, is the background.
    """
    ways = [
        tuple(dict.fromkeys(_units(lexicon, way) for way in grammar.pronunciations[word]))
        for word in range(len(grammar.words))
    ]
    sources = grammar.sentences.sources.tolist()
    # The more words may come next, the likelier that one fits a stray sound. Ending costs the same,
    # so that a match is never split for less.
    choices = np.bincount(grammar.sentences.sources, minlength=len(grammar.sentences.final_costs))
    branching = settings.branching_penalty * np.log(choices.clip(1, _MOST_CHOICES))
    costs = np.where(
        grammar.sentences.sources == 0, settings.match_penalty, branching[grammar.sentences.sources]
    )
    costs += grammar.sentences.costs + settings.match_word_penalty
    arcs = zip(
        sources,
        grammar.sentences.targets.tolist(),
        grammar.sentences.labels.tolist(),
        costs.tolist(),
        strict=True,
    )
    chains = [
        Chain(source, target, units, word, cost)
        for source, target, word, cost in arcs
        for units in ways[word]
    ]
    node_count = len(grammar.sentences.final_costs) + (not spots)
    after = 0 if spots else node_count - 1
    within = frozenset(sources) - {0}
    silence, speech = _units(lexicon, (SILENCE,)), any_speech(lexicon)
    for node in sorted(within | {0, after}):
        cost = settings.hesitation_penalty if node in within else settings.match_switch_penalty
        chains += [Chain(node, node, silence, SILENT), Chain(node, node, speech, FILLER, cost)]
    jumps = [
        Jump(node, after, cost, MATCH_END)
        if isfinite(cost)
        else Jump(node, after, settings.giving_up_penalty, GIVEN_UP)
        for node, cost in enumerate((grammar.sentences.final_costs + branching).tolist())
        if isfinite(cost) or (spots and node in within)
    ]
    return Graph(
        len(lexicon.units),
        node_count,
        chains,
        jumps,
        frozenset({0, after}),
        grammar.meanings,
        within if spots else frozenset(),
        settings.match_state_bonus,
    )


def resists_other_speech(grammar: "Grammar") -> bool:
    """Whether stray words could hardly be a match, or be added to one.

    That is so if every sentence has three words or more, and none can go on with a number word.
    """
    is_final = np.isfinite(grammar.sentences.final_costs)
    after_one = grammar.sentences.targets[grammar.sentences.sources == 0]
    after_two = grammar.sentences.targets[np.isin(grammar.sentences.sources, after_one)]
    extensions = np.unique(grammar.sentences.labels[is_final[grammar.sentences.sources]]).tolist()
    return not (is_final[after_one].any() or is_final[after_two].any()) and all(
        grammar.meanings[word].kind in (Kind.OTHER, Kind.AND) for word in extensions
    )
