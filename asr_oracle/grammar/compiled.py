"""A grammar, compiled for one model's lexicon."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from asr_oracle import automata
from asr_oracle.automata import COST, END, SOURCE, TARGET, WORD
from asr_oracle.grammar import advice
from asr_oracle.grammar.expansions import COST_SCALE, Token
from asr_oracle.grammar.jsgf import is_jsgf
from asr_oracle.grammar.limits import MAX_BYTES, MAX_PHRASES, fault, shown
from asr_oracle.grammar.linking import Linker
from asr_oracle.grammar.phrase_lists import checked_phrases, listed_phrases
from asr_oracle.grammar.pronunciations import JOINTS, Ways
from asr_oracle.grammar.pronunciations.lexicon_file import parse_lexicon
from asr_oracle.grammar.tables import Interpretation, Tables
from asr_oracle.grammar.transducer import Builder
from asr_oracle.grammar.typed_words import typed_words
from asr_oracle.grammar.vocabulary import Vocabulary
from asr_oracle.language.spoken_numbers import Meaning
from asr_oracle.model.grammar_source import GrammarSource
from asr_oracle.model.lexicon import Lexicon

_PHRASES = "the phrases"
CODE = GrammarSource("public <code> = <letters> {code};", name="the expected code")


@dataclass(frozen=True, eq=False)
class Grammar:
    """A weighted acceptor of sentences, with no empty arcs and no dead ends.

    It starts in state 0, which is not final and which no arc enters. A spelling stands twice in
    `words` if it has two meanings, as "second" may.
    """

    source: GrammarSource
    words: tuple[str, ...]
    meanings: tuple[Meaning, ...]  # of each word
    pronunciations: tuple[Ways, ...]  # of each word
    sources: np.ndarray  # (arcs,) int32, rising
    targets: np.ndarray  # (arcs,) int32
    labels: np.ndarray  # (arcs,) int32: the word
    costs: np.ndarray  # (arcs,) float32, in nats; 0 unless the grammar has weights
    final_costs: np.ndarray  # (states,) float32; infinite where no sentence ends
    tables: Tables
    warnings: tuple[str, ...] = ()
    spotting_warnings: tuple[str, ...] = ()  # more, for matches that are sought among other speech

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

    def arcs_from(self, state: int) -> range:
        return range(*np.searchsorted(self.sources, [state, state + 1]).tolist())

    def sample(self, rng: np.random.Generator) -> list[int]:
        """A random sentence. To end is as likely as to take the likeliest way on."""
        state = 0
        words: list[int] = []
        while True:
            arcs = self.arcs_from(state)
            costs = np.append(self.costs[arcs], self.final_costs[state]).astype(np.float64)
            odds = np.exp(costs.min() - costs)
            if odds[:-1].any():
                odds[:-1] *= odds[:-1].max() / odds[:-1].sum()
            if (at := rng.choice(len(odds), p=odds / odds.sum())) == len(arcs):
                return words
            words.append(int(self.labels[arcs[at]]))
            state = int(self.targets[arcs[at]])

    def find(self, text: Sequence[str]) -> list[tuple[int, int, Interpretation]]:
        """The longest sentences in a list of words, from the left: where each starts and ends."""
        matches, start = [], 0
        while start < len(text):
            longest = self._longest_sentence(text, start)
            if meant := self.interpret(longest):
                matches.append((start, start + len(longest), meant))
            start += len(longest) or 1
        return matches

    def _longest_sentence(self, text: Sequence[str], start: int) -> tuple[int, ...]:
        longest: tuple[int, ...] = ()
        paths = {0: longest}
        for at in range(start, len(text)):
            paths = {
                int(self.targets[arc]): (*path, int(self.labels[arc]))
                for state, path in paths.items()
                for arc in self.arcs_from(state)
                if self.words[self.labels[arc]] == text[at]
            }
            if not paths:
                break
            ended = (path for state, path in paths.items() if self.final_costs[state] < np.inf)
            longest = next(ended, longest)
        return longest


def compile_grammar(
    source: GrammarSource, lexicon: Lexicon | None = None, code: automata.Acceptor | None = None
) -> Grammar:
    """With no lexicon, it is for any model of English phones. `code` narrows <letters>."""
    name = source.name if source.text or not source.phrases else _PHRASES
    warnings: list[str] = []
    vocabulary = Vocabulary(source, lexicon)
    builder = _builder(source, name, vocabulary, warnings)
    entries = list(builder.words)
    ways = vocabulary.pronounce(spelling for spelling, _ in entries)
    unsayable = [word for (word, _), own in zip(entries, ways, strict=True) if not own]
    # A built-in rule does without the words that a model lacks, but the user's own are needed.
    if typed := [word for word in unsayable if word in builder.places]:
        word = min(reversed(typed), key=builder.places.__getitem__)
        raise vocabulary.unsayable(word, *builder.places[word])
    machine = automata.trimmed(automata.machine_of(builder.states(list(map(bool, ways)))))
    if not len(machine):
        if unsayable:
            raise vocabulary.unsayable(unsayable[0], name, 0)
        raise fault(name, 0, "it has nothing that can be said; give it a phrase or a rule of words")

    machine = automata.minimized(machine)
    used, numbers = np.unique(machine[:, WORD], return_inverse=True)
    used, machine[:, WORD] = used[1:], numbers + END  # END is the least, and stays as it is
    words, meanings = zip(*(entries[at] for at in used.tolist()), strict=True)
    grammar = Grammar(
        source,
        words,
        meanings,
        tuple(ways[at] for at in used.tolist()),
        *_arrays(automata.without_actions(machine)),
        Tables(machine, list(builder.action_lists), words, meanings),
    )
    lost = sorted(builder.intents.difference(grammar.intents))
    always, in_spotting = advice.warnings_for(grammar, builder.places, vocabulary.guessed, lost)
    return replace(
        grammar,
        warnings=(*warnings, *(f"{name}: {each}" for each in always)),
        spotting_warnings=tuple(f"{name}: {each}" for each in in_spotting),
    )


def _builder(
    source: GrammarSource, name: str, vocabulary: Vocabulary, warnings: list[str]
) -> Builder:
    if len(source.phrases) > MAX_PHRASES:
        raise fault(_PHRASES, 0, f"there may be {MAX_PHRASES:,} of them")
    if len(source.text) + sum(map(len, source.phrases)) > MAX_BYTES:
        raise fault(name, 0, f"larger than the limit of {MAX_BYTES:,} bytes")
    if is_jsgf(source.text):
        linker = Linker(source)
        builder = Builder(name, vocabulary, linker)
        public = [rule for rule, each in linker.main.rules.items() if each.is_public]
        if not public:
            raise fault(name, 0, 'it has no public rule; write "public" before each intent')
        for rule in public:
            builder.add_rule(linker.main, rule)
    else:
        builder = Builder(name, vocabulary, None)
        builder.add_phrases(listed_phrases(source.text, name, warnings), name)
    for phrase in source.phrases:
        if not typed_words(phrase):
            raise fault(_PHRASES, 0, f'"{shown(phrase)}" has no words')
    given = (Token(phrase, 0) for phrase in source.phrases)
    builder.add_phrases(checked_phrases(given, _PHRASES), _PHRASES)
    return builder


def _arrays(
    acceptor: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Its arcs, and final costs in place of END and the state after it."""
    is_end = acceptor[:, WORD] == END
    last = acceptor[is_end, TARGET][0]
    states = acceptor[:, [SOURCE, TARGET]]
    sources, targets = (states - (states > last)).astype(np.int32).T
    costs = (acceptor[:, COST] / COST_SCALE).astype(np.float32)
    final_costs = np.full(automata.state_count(acceptor) - 1, np.inf, np.float32)
    np.minimum.at(final_costs, sources[is_end], costs[is_end])
    labels = acceptor[~is_end, WORD].astype(np.int32)
    return sources[~is_end], targets[~is_end], labels, costs[~is_end], final_costs
