"""One caller's options, checked, with the tasks that serve them."""

from functools import lru_cache
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, NamedTuple

from asr_oracle.decoding.graph import grammar_graph, resists_other_speech, word_loop
from asr_oracle.decoding.packing import PackedGraph, pack
from asr_oracle.decoding.talk import talk_graph
from asr_oracle.decoding.task import MOST_WORDS, PAUSE, Rows, make_task, ranking_task, talk_task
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
    ) -> None:
        self.settings, self.rows = model.decoder, Rows.of(model)
        self.grammar, self.takes_turns, self.nbest = grammar, takes_turns, nbest
        # What a stream keeps when it is told to expect something else.
        self.lasting = {"pause": pause, "min_confidence": min_confidence}
        if grammar is None:
            self.words = tuple(model.lexicon.words)
            graph = word_loop(model.lexicon, self.settings)
        else:
            self.words = grammar.words
            graph = grammar_graph(grammar, model.lexicon, self.settings, spots=find)
            if resists_other_speech(grammar):
                self.settings = self.settings.for_long_sentences()
        self.meanings = graph.meanings
        self.has_numbers = any(each.kind is not Kind.OTHER for each in self.meanings)
        decides_early = find or (grammar is None and expected is None)
        self.task = make_task(
            graph,
            self.settings,
            self.rows,
            has_matches=grammar is not None,
            decides_early=decides_early,
            acceptor=None if expected is None else self._acceptor(expected),
            pause=pause,
        ).changed(takes_turns=takes_turns, min_confidence=min_confidence, most_words=most_words)
        self.ranking = ranking_task(self.task, nbest) if nbest > 1 else None
        # A search that keeps paths apart by their digits cannot afford the common words too.
        if grammar is None and decides_early and model.common_words:
            self.task = talk_task(self.task, _packed_talk(model), self.settings)

    def _acceptor(self, expected: "Expectations") -> "Acceptor":
        from asr_oracle.decoding.expectations import acceptor_of

        if not self.has_numbers and self.grammar is not None:
            raise UsageError("expectations are for digits, and the grammar has no number words")
        if not self.has_numbers and any(each is not None for each in expected[1:]):
            raise UsageError(
                "this model's words are not digits, so the only expectation that applies is a "
                "length, which counts words"
            )
        return acceptor_of(expected)


@lru_cache(maxsize=2)
def _packed_talk(model: Model) -> PackedGraph:
    """It takes a tenth of a second or more, and all options share it."""
    assert model.common_words
    return pack(talk_graph(model.lexicon, model.common_words, model.decoder))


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
    if code or not (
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
    )


def checked_sensitivity(sensitivity: Any) -> float:
    if not (isinstance(sensitivity, _REAL) and 0 <= sensitivity <= 1):
        raise UsageError(f"a sensitivity runs from 0 to 1, not {sensitivity!r}")
    return float(sensitivity)
