"""The graph of a text to align: its words in any pronunciation, with optional silence around."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from asr_oracle.corpus.digit_words import DIGIT_NAMES, NumeralZero
from asr_oracle.corpus.normalization import normalize_transcript, normalize_word, plain_text
from asr_oracle.decoding.graph import SILENT, Chain, Graph
from asr_oracle.errors import AsrOracleError, UsageError
from asr_oracle.grammar import GrammarSource, compile_grammar
from asr_oracle.grammar.pronunciations import PHONES, Pronunciations
from asr_oracle.grammar.typed_words import typed_words
from asr_oracle.language.spoken_numbers import NO_NUMBER, Kind, Meaning
from asr_oracle.model.lexicon import SILENCE, Lexicon

_QUANTITY = re.compile(r"\b\d{2,9}\b")  # "212" may be "two hundred and twelve"
_Arc = tuple[int, int, str]  # from a node to a later one, by a word


class _Spoken(NamedTuple):
    arcs: Sequence[_Arc]
    final_nodes: frozenset[int]
    pronunciations: Mapping[str, Pronunciations]


def text_graph(lexicon: Lexicon, text: str) -> Graph:
    """A model with the phones of English takes any English text, and another only its own words."""
    if not isinstance(text, str):
        raise UsageError(f"the text to align is a string, not {text!r}")
    places = _own_words(lexicon, text)
    unknown = [word for words in places for word in words if word not in lexicon.words]
    if lexicon.phones.keys() >= {*PHONES} and (unknown or (places and _QUANTITY.search(text))):
        spoken = _verbalized(lexicon, text)
    elif unknown:
        known = ", ".join(list(lexicon.words)[:40]) + ", ..." * (len(lexicon.words) > 40)
        raise AsrOracleError(f'"{unknown[0]}" is not in the lexicon, which has: {known}')
    else:
        arcs = [(at, at + 1, word) for at, words in enumerate(places) for word in words]
        spoken = _Spoken(arcs, frozenset({len(places)}), lexicon.words)

    nodes = 1 + max((target for _, target, _ in spoken.arcs), default=0)
    silence = tuple(lexicon.units_of((SILENCE,)))
    chains = [Chain(node, node, silence, SILENT) for node in range(nodes)]
    labels: dict[tuple[str, Meaning], int] = {}
    meanings = _meanings(lexicon, spoken.arcs)
    for (source, target, word), meaning in zip(spoken.arcs, meanings, strict=True):
        label = labels.setdefault((word, meaning), len(labels))
        ways = spoken.pronunciations[word]
        chains += [Chain(source, target, tuple(lexicon.units_of(way)), label) for way in ways]
    words, own = [word for word, _ in labels], [meaning for _, meaning in labels]
    return Graph(len(lexicon.units), nodes, chains, (), spoken.final_nodes, own, words=words)


def _own_words(lexicon: Lexicon, text: str) -> list[tuple[str, ...]]:
    """The words that may stand in each place. A numeral is any word for its digit."""
    spellings = {normalize_word(word): (word,) for word in lexicon.words}
    if all(word in spellings for word in normalize_word(text).split()):
        return [spellings[word] for word in normalize_word(text).split()]
    places = []
    for word in normalize_transcript(text):
        if word in DIGIT_NAMES and (isinstance(word, NumeralZero) or word not in spellings):
            digit = Meaning(Kind.DIGIT, DIGIT_NAMES.index(word))
            known = zip(lexicon.words, lexicon.meanings, strict=True)
            places.append(tuple(name for name, meaning in known if meaning == digit) or (word,))
        else:
            places.append(spellings.get(word, (word,)))
    return places


def _verbalized(lexicon: Lexicon, text: str) -> _Spoken:
    """As a grammar's phrase is said: by the dictionary or G2P, with numerals in any reading."""
    phrase = " ".join(typed_words(plain_text(text)))
    grammar = compile_grammar(
        GrammarSource(f'public <text> = "{phrase}";', name="the text"), lexicon
    )
    sentences, words = grammar.sentences, grammar.words
    said = [words[label] for label in sentences.labels]
    arcs = list(zip(sentences.sources.tolist(), sentences.targets.tolist(), said, strict=True))
    finals = frozenset(np.flatnonzero(np.isfinite(sentences.final_costs)).tolist())
    ways = defaultdict[str, Pronunciations](tuple)
    for word, own in zip(words, grammar.pronunciations, strict=True):
        ways[word] += tuple(way for way in own if way not in ways[word])
    return _Spoken(arcs, finals, ways)


def _meanings(lexicon: Lexicon, arcs: Sequence[_Arc]) -> Iterator[Meaning]:
    """Of each arc's word. "And", "double" and "oh" are numbers only beside others."""
    known = dict(zip(lexicon.words, lexicon.meanings, strict=True))
    before, after = defaultdict[int, set[Kind]](set), defaultdict[int, set[Kind]](set)
    for source, target, word in arcs:
        before[target].add(kind := known.get(word, NO_NUMBER).kind)
        after[source].add(kind)
    for source, target, word in arcs:
        meaning, beside = known.get(word, NO_NUMBER), before[source] | after[target]
        if meaning.kind is Kind.AND:
            counts = Kind.SCALE in before[source] and bool(after[target] - {Kind.OTHER})
        elif meaning.kind is Kind.REPEAT:
            counts = Kind.DIGIT in after[target]
        else:
            counts = word != "oh" or beside != {Kind.OTHER}
        yield meaning if counts else NO_NUMBER
