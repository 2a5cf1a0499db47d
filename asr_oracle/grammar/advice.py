"""What the writer of a grammar should know: guesses, and phrases too short or too alike."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from asr_oracle.automata import END
from asr_oracle.grammar.limits import shown
from asr_oracle.grammar.pronunciations import PHONES
from asr_oracle.grammar.word_graph import WordGraph
from asr_oracle.language import english
from asr_oracle.language.spoken_numbers import NO_NUMBER, Kind

if TYPE_CHECKING:
    from asr_oracle.grammar.compiled import Grammar

FEWEST_PHONES = 2
FEWEST_PHONES_TO_SPOT = 4
# Sounds that a telephone line or a little noise makes hard to tell apart.
_ALIKE = "P B, T D, K G, F V TH DH, S Z, CH JH SH ZH, M N NG, AA AO, AH IH, UH UW"
_CLASSES = {phone: group.split()[0] for group in _ALIKE.split(",") for phone in group.split()}
_MOST_LISTED = 8
_MOST_WORDS = 20  # on either side of an arc; a longer sentence has enough to tell it by
_MOST_TRIED = 2000
_Sentence = tuple[int, ...]


def warnings_for(
    grammar: "Grammar",
    typed: Collection[str],
    guessed: Collection[str],
    examples: Mapping[str, Sequence[int]],
) -> tuple[list[str], list[str]]:
    """Those that always hold, and those for spotting. Only `typed` words are the user's own.

    `examples` has a sentence of each intent that another may hide, or none if it has none.
    """
    always, in_spotting = [], []
    ways = dict(zip(grammar.words, grammar.pronunciations, strict=True))
    if guesses := [f"{shown(w)} ({shown(' '.join(ways[w][0]))})" for w in ways if w in guessed]:
        always.append(
            f"not in the dictionary, so the pronunciation is a guess: {_listed(guesses)}; "
            "--lexicon overrides it"
        )
    if lost_intents := [intent for intent, sentence in examples.items() if not sentence]:
        names = _listed([f'"{shown(intent)}"' for intent in lost_intents])
        always.append(f"no sentence can give {names}")

    def quoted(sentence: Sequence[int]) -> str:
        return f'"{shown(" ".join(grammar.words[word] for word in sentence))}"'

    meant = {intent: grammar.interpret(sentence) for intent, sentence in examples.items()}
    if hidden := [
        f"<{shown(other.intent)}> hides <{shown(intent)}> in {quoted(examples[intent])}"
        for intent, other in meant.items()
        if other and other.intent != intent
    ]:
        always.append(f"{_listed(hidden)}; the earlier rule takes a sentence that both have")
    if homophones := [f'"{shown(a)}" may be "{b}"' for a, b in _like_numbers(grammar, typed)]:
        always.append(f"{_listed(homophones)}, so a number may lose or gain a digit; reword it")
    sentences = list(_sentences(grammar.sentences))
    if alike := [" and ".join(map(quoted, pair)) for pair in _alike(grammar, sentences, typed)]:
        always.append(f"too alike to be told apart: {_listed(alike)}; reword one of each pair")
    # A whole-word model's one "phone" for a word says nothing of its length.
    known = frozenset(PHONES)
    phones = [
        len(own[0]) if own[0] and known.issuperset(own[0]) else FEWEST_PHONES_TO_SPOT
        for own in grammar.pronunciations
    ]
    is_plain = [
        word in typed and meaning == NO_NUMBER
        for word, meaning in zip(grammar.words, grammar.meanings, strict=True)
    ]
    lengths = {
        each: sum(phones[word] for word in each)
        for each in sentences
        if len(each) < FEWEST_PHONES_TO_SPOT and all(is_plain[word] for word in each)
    }
    if short := [quoted(each) for each, n in lengths.items() if n < FEWEST_PHONES]:
        always.append(f"too short to be told from other sounds: {_listed(short)}; add a word")
    if short := [
        quoted(each) for each, n in lengths.items() if FEWEST_PHONES <= n < FEWEST_PHONES_TO_SPOT
    ]:
        in_spotting.append(
            f"too short to be spotted reliably among other speech: {_listed(short)}; a phrase "
            "of three syllables or more gives far fewer false alarms"
        )
    return always, in_spotting


def _listed(items: Sequence[str]) -> str:
    more = len(items) - _MOST_LISTED
    return ", ".join(items[:_MOST_LISTED]) + (", and more" if more > 0 else "")


def _sentences(graph: WordGraph) -> dict[_Sentence, None]:
    """The shortest sentence through each arc. Words that may stand for each other give pairs."""
    ends = np.flatnonzero(np.isfinite(graph.final_costs)).tolist()
    before = _shortest(graph.sources, graph.targets, graph.labels, [0])
    after = _shortest(graph.targets, graph.sources, graph.labels, ends)
    arcs = zip(*(a.tolist() for a in (graph.sources, graph.labels, graph.targets)), strict=True)
    return dict.fromkeys(
        (*before[source], word, *after[target][::-1])
        for source, word, target in arcs
        if source in before and target in after
    )


def _shortest(
    sources: np.ndarray, targets: np.ndarray, labels: np.ndarray, starts: list[int]
) -> dict[int, _Sentence]:
    """The words of a shortest path to each state that is near enough."""
    paths: dict[int, _Sentence] = dict.fromkeys(starts, ())
    reached = np.zeros(max(sources.max(), targets.max()) + 1, bool)
    reached[starts] = True
    for _ in range(_MOST_WORDS):
        arcs = np.flatnonzero(reached[sources] & ~reached[targets])
        arcs = arcs[np.unique(targets[arcs], return_index=True)[1]]
        reached[targets[arcs]] = True
        columns = (each[arcs].tolist() for each in (sources, labels, targets))
        for source, word, target in zip(*columns, strict=True):
            paths[target] = (*paths[source], word)
    return paths


def _like_numbers(grammar: "Grammar", typed: Collection[str]) -> Iterator[tuple[str, str]]:
    """A typed word and a number word of one sound, where either may stand before the same words."""
    graph, words = grammar.sentences, grammar.words
    numbers = {
        ways[0]: word
        for word, ways in enumerate(grammar.pronunciations)
        if grammar.meanings[word].kind is Kind.DIGIT and words[word] in english.WRITES
    }

    def next_words(state: int) -> set[int]:
        ends = {END} if np.isfinite(graph.final_costs[state]) else set()
        return {*graph.labels[graph.arcs_from(state)].tolist(), *ends}

    for word, ways in enumerate(grammar.pronunciations):
        number = next((numbers[way] for way in ways if way in numbers), word)
        if words[number] == words[word] or words[word] not in typed:
            continue
        own, others = (np.flatnonzero(graph.labels == each) for each in (word, number))
        _, *pairs = np.intersect1d(graph.sources[own], graph.sources[others], return_indices=True)
        targets = zip(graph.targets[own[pairs[0]]], graph.targets[others[pairs[1]]], strict=True)
        if any(next_words(one) & next_words(other) for one, other in targets):
            yield words[word], words[number]


def _alike(
    grammar: "Grammar", sentences: list[_Sentence], typed: Collection[str]
) -> Iterator[tuple[_Sentence, _Sentence]]:
    """Pairs that sound much the same, and mean different things."""
    sounds = [
        [" ".join([_CLASSES.get(phone, phone) for phone in way]) for way in ways]
        for ways in grammar.pronunciations
    ]
    first_with: dict[str, _Sentence] = {}
    reported: set[tuple[frozenset[str], ...]] = set()
    tried = 0
    for sentence in sentences:
        for way in (0, -1):
            other = first_with.setdefault(" ".join([sounds[w][way] for w in sentence]), sentence)
            if other is sentence:
                continue
            one, two = (frozenset(grammar.words[w] for w in each) for each in (other, sentence))
            difference = (one - two, two - one)
            is_users = any(word in typed for word in one ^ two)
            if is_users and difference not in reported:
                if grammar.interpret(other) != grammar.interpret(sentence):
                    reported.add(difference)
                    yield other, sentence
                if (tried := tried + 1) == _MOST_TRIED or len(reported) > _MOST_LISTED:
                    return
