"""One caller's options, checked, with the tasks that serve them."""

from functools import lru_cache
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from asr_oracle.decoding.graph import word_loop
from asr_oracle.decoding.task import MOST_WORDS, PAUSE, Expected, Rows, make_task, ranking_task
from asr_oracle.errors import UsageError
from asr_oracle.language.spoken_numbers import Kind
from asr_oracle.model.model import Model

if TYPE_CHECKING:
    from asr_oracle.automata import Acceptor
    from asr_oracle.decoding.expectations import Expectations
    from asr_oracle.grammar import Grammar

MAX_NBEST = 100
_REAL: Any = (float, Real)  # float first, which is much quicker to test


class Request:
    """`task` gives the result, and `ranking` its alternatives. It pickles."""

    def __init__(
        self,
        model: Model,
        grammar: "Grammar | None" = None,
        expected: "Expectations | None" = None,
        find: bool = False,
        takes_turns: bool = False,
        pause: float = PAUSE,
        nbest: int = 0,
        min_confidence: float = 0.0,
        most_words: int = MOST_WORDS,
        dictates: bool = False,
    ) -> None:
        self.settings, self.rows = model.decoder, Rows.of(model)
        self.grammar, self.takes_turns, self.nbest = grammar, takes_turns, nbest
        self.dictates, self.min_confidence = dictates, min_confidence
        # What a stream keeps when it is told to expect something else.
        self.lasting = {"pause": pause, "min_confidence": min_confidence}
        matching = None
        if grammar is None:
            graph = word_loop(model.lexicon, self.settings, model.language_model, dictates)
            self.words = tuple(graph.words if dictates else model.lexicon.words)
        else:
            from asr_oracle.decoding.match_graph import match_graph
            from asr_oracle.decoding.match_task import match_fields

            self.words = grammar.words
            graph, matching = match_graph(grammar, model, find), match_fields(grammar, model, find)
        if graph.language_model and any(each.reports for each in graph.epsilons):
            self.words += tuple(graph.language_model.words)
        self.meanings = graph.meanings[: len(self.words)]
        self.has_numbers = any(each.kind is not Kind.OTHER for each in self.meanings)
        decides_early = find or (grammar is None and expected is None)
        self.task = make_task(
            graph,
            self.settings,
            self.rows,
            matching=matching,
            decides_early=decides_early,
            takes_turns=takes_turns,
            expected=None if expected is None else self._expected(expected),
            pause=pause,
        ).changed(
            min_confidence=0.0 if dictates else min_confidence,
            most_words=most_words,
            dictates=dictates,
        )
        if dictates:  # a result comes only after a pause, so any speech after it is the next turn
            self.task = self.task.changed(trailing_steps=0)
        self.ranking = ranking_task(self.task, nbest) if nbest > 1 else None

    def _expected(self, expected: "Expectations") -> Expected:
        from asr_oracle.decoding.expectations import acceptor_of

        if not self.has_numbers and self.grammar is not None:
            raise UsageError("expectations are for digits, and the grammar has no number words")
        if not self.has_numbers and any(each is not None for each in expected[1:]):
            raise UsageError(
                "this model's words are not digits, so the only expectation that applies is a "
                "length, which counts words"
            )
        acceptor = acceptor_of(expected)
        if expected.choices is not None:
            return Expected(acceptor, MOST_WORDS, is_strict=True)
        if expected.length is expected.pattern is None:  # one in ten of any digits would pass
            return Expected(acceptor)
        return Expected(acceptor, _shortest(acceptor), is_strict=expected.check is not None)


def _shortest(acceptor: "Acceptor") -> int:
    length, states = 0, np.zeros(1, int)
    while not (length and acceptor.accepting[states].any()):
        reached = np.unique(acceptor.moves[states])
        length, states = length + 1, reached[reached >= 0]
    return length


class Prepared(NamedTuple):
    """What `Recognizer.prepare` makes. Its parts are private."""

    request: Request
    sensitivity: float


_cached_request = lru_cache(maxsize=16)(Request)


def request_for(
    model: Model,
    length: Any = None,
    pattern: Any = None,
    choices: Any = None,
    check: Any = None,
    find: Any = False,
    pause: Any = PAUSE,
    nbest: Any = None,
    min_confidence: Any = 0.0,
    grammar: Any = None,
    phrases: Any = None,
    lexicon: Any = None,
    events: Any = False,
    most_words: int = MOST_WORDS,
    lists: Any = None,
    wake: Any = None,
    wake_timeout: Any = None,
    dictation: Any = False,
) -> Request:
    expected = code = None
    if not (length is None and pattern is None and choices is None and check is None):
        from asr_oracle.decoding.expectations import expectations_of, spelt_code

        expected = expectations_of(length, pattern, choices, check)
        if code := spelt_code(expected):  # which is heard as a grammar
            expected = None
    if not (isinstance(pause, _REAL) and pause > 0):
        raise UsageError(f"a pause is a number of seconds above 0, not {pause!r}")
    if not (nbest is None or (isinstance(nbest, Integral) and 1 <= int(nbest) <= MAX_NBEST)):
        raise UsageError(f"nbest is a count from 1 to {MAX_NBEST}, not {nbest!r}")
    if nbest and events:
        raise UsageError("alternatives are for a whole recording, so nbest cannot go with events")
    if not (isinstance(min_confidence, _REAL) and 0 <= min_confidence <= 1):
        raise UsageError(f"a least confidence runs from 0 to 1, not {min_confidence!r}")
    if dictation:
        _check_dictation(model, (length, pattern, choices, check, grammar, phrases, lists, wake))
    elif code or not (
        grammar is phrases is lexicon is lists is wake is wake_timeout is None
        and model.grammar is None
    ):
        from asr_oracle.grammar import grammar_for

        more = {"lists": lists, "wake": wake, "wake_timeout": wake_timeout, "code": code}
        grammar = grammar_for(model, grammar, phrases, lexicon, bool(find or events), **more)
        find = find or bool(grammar and grammar.source.wake)
    return _cached_request(
        model,
        grammar,
        expected,
        bool(find or events),
        bool(events),
        pause,
        int(nbest or 0),
        min_confidence,
        most_words,
        bool(dictation),
    )


def _check_dictation(model: Model, others: tuple[Any, ...]) -> None:
    if model.language_model is None:
        raise UsageError(
            "this model has no language model, so it takes no dictation; use english or "
            "english-large"
        )
    if any(each is not None for each in others):
        raise UsageError(
            "dictation gives every word, so it goes with no grammar and no expectation; for free "
            "text within a command, put <dictation> in the grammar"
        )


def checked_sensitivity(sensitivity: Any) -> float:
    if not (isinstance(sensitivity, _REAL) and 0 <= sensitivity <= 1):
        raise UsageError(f"a sensitivity runs from 0 to 1, not {sensitivity!r}")
    return float(sensitivity)
