"""Word graphs: chains of states between nodes, and epsilon arcs, which take no time."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from asr_oracle._native import lib
from asr_oracle.language import english
from asr_oracle.language.spoken_numbers import NO_NUMBER, Kind, Meaning
from asr_oracle.model.language_model import LanguageModel
from asr_oracle.model.lexicon import SILENCE, Lexicon
from asr_oracle.model.settings import DecoderSettings

SILENT, FILLER = -1, -2  # what a chain has in place of a word's index
NO_MARK: int = lib.ASR_NO_WORD
MATCH_END: int = lib.ASR_MATCH_END
GIVEN_UP: int = lib.ASR_GIVEN_UP
START_SENTENCE: int = lib.ASR_START_SENTENCE
END_SENTENCE: int = lib.ASR_END_SENTENCE
ANY_WORD: int = lib.ASR_ANY_WORD
_GARBAGE_STEPS = 3  # the least that it lasts
_SENTENCE_PAUSE_STEPS = 16  # of silence, the least between two sentences
_STRING_PAUSE_STEPS = 40  # after which anything may follow a string of numbers
_ACCENT_PENALTY = 12.0  # for a word that is said as only an accent has it
_INTERJECTION = 4.0  # its penalty, beyond that of a word of its string
_UNKNOWN_WORD_PENALTY = 22.0  # for garbage beside a language model, as it fits any sound


class Chain(NamedTuple):
    source: int
    target: int
    units: tuple[int, ...]  # each lasts one step or more
    word: int
    cost: float = 0.0
    is_cued: bool = False  # whether the number cue counts


class Epsilon(NamedTuple):
    """With the action ANY_WORD it stands for a word of the language model, and so takes time."""

    source: int
    target: int
    cost: float = 0.0
    mark: int = NO_MARK
    action: int = lib.ASR_PLAIN
    reports: bool = False  # such a word, or else it passes as a filler


@dataclass(frozen=True, eq=False)
class Graph:
    """Paths start at node 0. No epsilon arc leads to the source of an earlier one.

    The unit numbered `unit_count` is the garbage model: the best unit of speech, less a penalty.
    The language model's context lasts through the silence of a node that its words leave.
    """

    unit_count: int
    node_count: int
    chains: Sequence[Chain]
    epsilons: Sequence[Epsilon]
    final_nodes: frozenset[int]
    meanings: Sequence[Meaning]  # of each word
    impatient_nodes: frozenset[int] = frozenset()  # where a gap may last only so long
    state_bonus: float = 0.0  # that a word's chain earns for each of its states, as it goes
    language_model: LanguageModel | None = None
    after_number: int = 0  # if not 0, a node to which its number words lead as well
    guessed: frozenset[int] = frozenset()  # the words whose pronunciations are from G2P
    words: Sequence[str] = ()  # their spellings
    shared_words: int = 0  # so many of the first stand for the language model's of that spelling


# The node after each kind of word. These keep the rules: "and" only after "hundred", and a digit
# after "double".
_AFTER = {Kind.SCALE: "after scale", Kind.REPEAT: "after repeat", Kind.AND: "after and"}
_COMPLETE = ("start", "after word", "after scale")
_INCOMPLETE = ("after repeat", "after and")


def nodes_before(meaning: Meaning) -> list[str]:
    if meaning.kind is Kind.AND:
        return ["after scale"]
    is_digit = meaning.kind is Kind.DIGIT
    fills_places = meaning.kind in (Kind.TEEN, Kind.TENS) or (is_digit and meaning.value > 0)
    return ["before word"] + ["after repeat"] * is_digit + ["after and"] * fills_places


def _units(lexicon: Lexicon, phones: tuple[str, ...]) -> tuple[int, ...]:
    return tuple(lexicon.units_of(phones))


def any_speech(lexicon: Lexicon) -> tuple[int, ...]:
    return (len(lexicon.units),) * _GARBAGE_STEPS


def _fillers(lexicon: Lexicon, settings: DecoderSettings) -> list[tuple[int, ...]]:
    if lexicon.fillers and (settings.garbage_penalty or lexicon.tying):
        return [any_speech(lexicon)]
    return [_units(lexicon, (phone,)) for phone in lexicon.fillers]


def word_loop(
    lexicon: Lexicon,
    settings: DecoderSettings,
    language_model: LanguageModel | None = None,
    dictates: bool = False,
) -> Graph:
    """Strings of the lexicon's words, amid silence and the background.

    A string has a low entry penalty at the start of a sentence and a high exit penalty, so that an
    accent cannot turn some of its digits into other words. In a sentence, a number word is as
    likely as the language model makes it, and may begin a string.
    """
    node = defaultdict[str, int](count().__next__)
    start, silence = node["start"], _units(lexicon, (SILENCE,))
    has_background = bool(lexicon.fillers or language_model)
    after_word = node["after word"] if has_background else start
    aside = settings.word_penalty + _INTERJECTION
    has_scales = any(each.kind is Kind.SCALE for each in lexicon.meanings)
    if not (has_background or has_scales):
        node["before word"] = start
    chains = list(_word_chains(lexicon, settings, node, after_word, is_cued=not language_model))
    incomplete = frozenset(node[name] for name in _INCOMPLETE if name in node)
    # Where a speaker breaks off after "double" or "and", it passes as a filler and ends the string.
    chains += [
        Chain(x.source, node["broken off"], x.units, FILLER, x.cost + aside)
        for x in chains
        if x.target in incomplete
    ]
    landings = {start, *(each.target for each in chains)}
    chains = [Chain(each, each, silence, SILENT) for each in sorted(landings)] + chains
    ends = [node[name] for name in _COMPLETE if name in node]
    epsilons = [Epsilon(each, node["before word"]) for each in ends if each != node["before word"]]

    if incomplete:
        ends.append(node["broken off"])
        chains.append(Chain(ends[-1], start, silence * _SENTENCE_PAUSE_STEPS, SILENT))

    words = list(lexicon.words)
    if has_background:
        other, switch, penalty = (
            node["background"],
            settings.switch_penalty,
            settings.filler_penalty,
        )
        opening = Epsilon(start, other, settings.opening_penalty)
        epsilons += [Epsilon(each, other, switch) for each in ends[1:]]
        epsilons += [opening._replace(action=START_SENTENCE) if language_model else opening]
        epsilons += [Epsilon(other, node["before word"], switch)]
        chains.append(Chain(other, other, silence, SILENT))
        ends.append(node["sentence end"] if language_model else other)
        if language_model:
            epsilons += [
                Epsilon(other, other, penalty, action=ANY_WORD, reports=dictates),
                Epsilon(other, ends[-1], action=END_SENTENCE),
            ]
            chains += [
                Chain(ends[-1], start, silence * _SENTENCE_PAUSE_STEPS, SILENT),
                Chain(after_word, start, silence * _STRING_PAUSE_STEPS, SILENT),
            ]
            penalty += _UNKNOWN_WORD_PENALTY
        chains += [Chain(other, other, x, FILLER, penalty) for x in _fillers(lexicon, settings)]
        for said in _interjections(lexicon) if language_model else ():
            places = [
                after_word,
                *(node[f"within {len(words)} {x}"] for x in [*said][1:]),
                after_word,
            ]
            for at, (word, ways) in enumerate(said.items()):
                label, cost = len(words) if dictates else FILLER, 0 if at else aside
                chains += [Chain(places[at], places[at + 1], x, label, cost) for x in ways]
                words.append(word)
    return Graph(
        len(lexicon.units),
        max(node.values()) + 1,
        chains,
        epsilons,
        frozenset(ends),
        lexicon.meanings + [NO_NUMBER] * (len(words) - len(lexicon.words)),
        impatient_nodes=incomplete,
        state_bonus=settings.state_bonus,
        language_model=language_model,
        after_number=after_word,
        words=tuple(words),
        shared_words=len(lexicon.words),
    )


def _interjections(lexicon: Lexicon) -> Iterator[dict[str, list[tuple[int, ...]]]]:
    """Each one's words. Without them, the exit penalty would make 0 of "uh" and 30 of "sorry"."""
    for text, ways in english.INTERJECTIONS.items():
        parts = [[tuple(part.split()) for part in way.split(",")] for way in ways]
        phones = {phone for way in parts for part in way for phone in part}
        if text in lexicon.words or not phones <= lexicon.phones.keys():
            continue
        units = [[_units(lexicon, part) for part in way] for way in parts]
        if " " in text:
            yield {word: [way[at] for way in units] for at, word in enumerate(text.split())}
        else:
            yield {text: [sum(way, ()) for way in units]}


def _word_chains(
    lexicon: Lexicon,
    settings: DecoderSettings,
    node: Mapping[str, int],
    after_word: int,
    is_cued: bool,
) -> Iterator[Chain]:
    kinds = {each.kind for each in lexicon.meanings}
    reached = {"before word", *(name for kind, name in _AFTER.items() if kind in kinds)}
    for word, (name, meaning) in enumerate(zip(lexicon.words, lexicon.meanings, strict=True)):
        target = node[_AFTER[meaning.kind]] if meaning.kind in _AFTER else after_word
        is_plain = meaning.kind in (Kind.DIGIT, Kind.OTHER)
        cost = settings.word_penalty + (0 if is_plain else settings.number_word_penalty)
        sources = [each for each in nodes_before(meaning) if each in reached]
        ways = [(source, way, cost) for source in sources for way in lexicon.words[name]]
        ways += [("before word", x, cost + _ACCENT_PENALTY) for x in lexicon.accents.get(name, ())]
        has_cue = is_cued and meaning.kind is not Kind.OTHER
        for source, way, nats in ways:
            yield Chain(node[source], target, _units(lexicon, way), word, nats, has_cue)
