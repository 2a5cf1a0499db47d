"""A grammar, compiled for one model's lexicon."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from asr_oracle import automata
from asr_oracle.automata import WORD
from asr_oracle.grammar import advice
from asr_oracle.grammar.context import Context, context_of
from asr_oracle.grammar.expansions import Token
from asr_oracle.grammar.jsgf import is_jsgf
from asr_oracle.grammar.limits import MAX_BYTES, MAX_PHRASES, fault
from asr_oracle.grammar.linking import DICTATION, Linker
from asr_oracle.grammar.network import Ending
from asr_oracle.grammar.phrase_lists import checked_phrases, listed_phrases
from asr_oracle.grammar.pronunciations import JOINTS, Pronunciations
from asr_oracle.grammar.pronunciations.lexicon_file import parse_lexicon
from asr_oracle.grammar.tables import Interpretation, Tables
from asr_oracle.grammar.transducer import Builder, Entry
from asr_oracle.grammar.vocabulary import Vocabulary
from asr_oracle.grammar.word_graph import WordGraph
from asr_oracle.language.spoken_numbers import Meaning
from asr_oracle.model.grammar_source import GrammarSource
from asr_oracle.model.language_model import LanguageModel
from asr_oracle.model.lexicon import Lexicon

_PHRASES, _WAKE = "the phrases", "the wake phrase"
_MOST_DOUBTED = 200  # intents that are tried for being hidden by another
CODE = GrammarSource("public <code> = <letters> {code};", name="the expected code")


@dataclass(frozen=True, eq=False)
class Grammar:
    """A spelling stands twice in `words` if it has two meanings, as "second" may."""

    source: GrammarSource
    words: tuple[str, ...]
    meanings: tuple[Meaning, ...]  # of each word
    pronunciations: tuple[Pronunciations, ...]  # of each word
    sentences: WordGraph
    heard: WordGraph  # what the search follows: the sentences, their decoys and any wake phrases
    tables: Tables
    guessed: frozenset[int]  # the words whose pronunciations are from G2P
    context: Context
    dictation: int | None  # the word that stands for any word, and has no phones
    dictated: dict[str, int]  # the words that it may be, which are numbered after the others
    warnings: tuple[str, ...] = ()
    spotting_warnings: tuple[str, ...] = ()  # more, for matches that are sought among other speech

    @property
    def is_code(self) -> bool:
        """Whether it only stands in for a pattern or choices, so that its result is no match."""
        return self.source.text == CODE.text

    @property
    def intents(self) -> tuple[str, ...]:
        return self.tables.intents

    @property
    def slots(self) -> tuple[str, ...]:
        return self.tables.slots

    def source_to_store(self) -> GrammarSource:
        """For a model to carry: its lexicon keeps only the entries that the grammar uses."""
        if not self.source.lexicon:
            return self.source
        given = parse_lexicon(self.source.lexicon, self.source.lexicon_name)
        lines = [
            f"{word} {' '.join(way)}" + (f" = {given.writes[word]}" if word in given.writes else "")
            for word, ways in zip(self.words, self.pronunciations, strict=True)
            if not given.lines.keys().isdisjoint([word, *JOINTS.split(word)])
            for way in ways
        ]
        return replace(self.source, lexicon="\n".join(lines))

    def interpret(self, words: Sequence[int]) -> Interpretation | None:
        """What a sentence means, or None if it is none of this grammar's."""
        return self.tables.interpret(words)

    def sample(self, rng: "np.random.Generator") -> list[int]:
        return self.sentences.sample(rng)

    def find(self, text: Sequence[str]) -> list[tuple[int, int, Interpretation]]:
        """The longest sentences in a list of words, from the left: where each starts and ends."""
        matches, start = [], 0
        while start < len(text):
            longest = self._longest_sentence(text, start)
            if meant := self.interpret(longest):
                matches.append((start, start + len(longest), meant))
            start += len(longest) or 1
        return matches

    def _read_as(self, word: int, spelling: str) -> int | None:
        if word == self.dictation:
            return self.dictated.get(spelling, word)
        return word if self.words[word] == spelling else None

    def _longest_sentence(self, text: Sequence[str], start: int) -> tuple[int, ...]:
        longest: tuple[int, ...] = ()
        graph, paths = self.sentences, {0: longest}
        for at in range(start, len(text)):
            paths = {
                int(graph.targets[arc]): (*path, word)
                for state, path in paths.items()
                for arc in graph.arcs_from(state)
                if (word := self._read_as(int(graph.labels[arc]), text[at])) is not None
            }
            if not paths:
                break
            ended = (path for state, path in paths.items() if graph.final_costs[state] < np.inf)
            longest = next(ended, longest)
        return longest


def compile_grammar(
    source: GrammarSource,
    lexicon: Lexicon | None = None,
    code: automata.Acceptor | None = None,
    language_model: LanguageModel | None = None,
) -> Grammar:
    """With no lexicon, it is for any model of English phones.

    `code` narrows <letters>, and `language_model` has the words of <dictation>.
    """
    name = source.name if source.text or not source.phrases else _PHRASES
    warnings: list[str] = []
    vocabulary = Vocabulary(source, lexicon)
    builder = _builder(source, name, vocabulary, code, warnings)
    wake = [builder.phrases_apart(_given(source.wake, _WAKE), _WAKE)] if source.wake else []
    entries = list(builder.words)
    ways = _pronounced(entries, vocabulary, builder.places)
    network = builder.network(list(map(bool, ways)))
    starts = list(chain.from_iterable(builder.starts.values()))
    machine = network.sentences(starts)
    if not len(machine):
        if unsayable := [
            entry.spelling for entry, own in zip(entries, ways, strict=True) if not own
        ]:
            raise vocabulary.unsayable(unsayable[0], name, 0)
        raise fault(name, 0, "it has nothing that can be said; give it a phrase or a rule of words")
    machine = heard = automata.minimized(machine)
    if wake or builder.has_decoys:
        heard = network.all_that_is_heard({Ending.WAKE: wake, Ending.MATCH: starts})

    used = np.unique(heard[heard[:, WORD] >= 0, WORD])
    for each in (machine,) if heard is machine else (machine, heard):
        is_word = each[:, WORD] >= 0
        each[is_word, WORD] = np.searchsorted(used, each[is_word, WORD])
    words, meanings, uses = zip(*(entries[at] for at in used.tolist()), strict=True)
    sentences = WordGraph.of(machine)
    dictation = uses.index(DICTATION) if DICTATION in uses else None
    dictated = language_model.words if language_model and dictation is not None else ()
    grammar = Grammar(
        source,
        words,
        meanings,
        tuple(ways[at] for at in used.tolist()),
        sentences,
        sentences if heard is machine else WordGraph.of(heard),
        Tables(machine, list(network.action_lists), words, meanings, dictation, dictated),
        frozenset(at for at, word in enumerate(words) if word in vocabulary.guessed),
        context_of(words, vocabulary),
        dictation,
        {word: at for at, word in enumerate(dictated, len(words))},
    )
    doubted = builder.starts if is_jsgf(source.text) else builder.starts.keys() - {*grammar.intents}
    examples = {
        intent: np.searchsorted(used, network.some_sentence(builder.starts[intent][0])).tolist()
        for intent in sorted(doubted)[:_MOST_DOUBTED]
    }
    typed = builder.places.keys() - builder.built_in_words
    always, in_spotting = advice.warnings_for(grammar, typed, vocabulary.guessed, examples)
    return replace(
        grammar,
        warnings=(*warnings, *(f"{name}: {each}" for each in always)),
        spotting_warnings=tuple(f"{name}: {each}" for each in in_spotting),
    )


def _builder(
    source: GrammarSource,
    name: str,
    vocabulary: Vocabulary,
    code: automata.Acceptor | None,
    warnings: list[str],
) -> Builder:
    lists = [source.phrases, source.wake, *(phrases for _, phrases in source.lists)]
    if sum(map(len, lists)) > MAX_PHRASES:
        raise fault(_PHRASES, 0, f"there may be {MAX_PHRASES:,} of them")
    if len(source.text) + sum(map(len, chain(*lists))) > MAX_BYTES:
        raise fault(name, 0, f"larger than the limit of {MAX_BYTES:,} bytes")
    linker = Linker(source) if is_jsgf(source.text) else None
    builder = Builder(name, vocabulary, linker, code)
    if linker:
        if not linker.intents:
            raise fault(name, 0, 'it has no public rule; write "public" before each intent')
        for home in linker.intents:
            builder.add_rule(*home)
        warnings += linker.warnings
    elif source.lists:
        raise fault(name, 0, "a list fills a rule, and only a JSGF grammar has rules")
    else:
        builder.add_phrases(listed_phrases(source.text, name, warnings), name)
    builder.add_phrases(_given(source.phrases, _PHRASES), _PHRASES)
    if code and not builder.has_code:
        cause = (
            "a pattern or choices with letters say what <letters> may be, and it has no <letters>"
        )
        raise fault(name, 0, cause)
    vocabulary.check_language(linker.main.language if linker else "", builder.places, name)
    return builder


def _given(phrases: Sequence[str], name: str) -> list[Token]:
    return checked_phrases((Token(phrase, 0) for phrase in phrases), name, need_words=True)


def _pronounced(
    entries: list[Entry], vocabulary: Vocabulary, places: dict[str, tuple[str, int]]
) -> list[Pronunciations]:
    """A built-in rule does without the words that a model lacks, but the user's own are needed."""
    plain = [entry.spelling for entry in entries if not entry.use]
    ways = dict(zip(plain, vocabulary.pronounce(plain), strict=True))
    if lacking := [word for word in plain if not ways[word] and word in places]:
        word = min(reversed(lacking), key=places.__getitem__)
        raise vocabulary.unsayable(word, *places[word])
    return [
        ((),) if use == DICTATION else vocabulary.name_of(word) if use else ways[word]
        for word, _, use in entries
    ]
