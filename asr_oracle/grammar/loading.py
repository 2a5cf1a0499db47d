"""From a caller's arguments to a compiled grammar, which later calls share."""

import warnings
from dataclasses import replace
from functools import lru_cache
from math import inf
from numbers import Real
from typing import Any

from asr_oracle.automata import Acceptor
from asr_oracle.errors import AsrOracleWarning, UsageError
from asr_oracle.grammar.compiled import CODE, Grammar, compile_grammar
from asr_oracle.grammar.jsgf import is_jsgf
from asr_oracle.grammar.source import checked_list, read_lists, read_source
from asr_oracle.model.grammar_source import GrammarSource
from asr_oracle.model.model import Model

_REAL: Any = Real  # so that a type checker lets it be compared
_FOR_EVER = 1e9  # seconds


def grammar_for(
    model: Model,
    grammar: Any = None,
    phrases: Any = None,
    lexicon: Any = None,
    find: bool = False,
    *,
    lists: Any = None,
    wake: Any = None,
    wake_timeout: Any = None,
    code: Acceptor | None = None,
) -> Grammar | None:
    """`grammar` is a path, JSGF text, a GrammarSource, or a Grammar that was made for this model.

    `find` says that matches will be sought among other speech. `code` has the strings that
    <letters> may be, and needs no grammar around it. Warnings are given once.
    """
    is_whole = phrases is lexicon is lists is wake is wake_timeout is code is None
    if isinstance(grammar, Grammar) and is_whole:
        return grammar
    if code and grammar is phrases is None:
        grammar = CODE
    source = completed(source_for(model, grammar, phrases, lexicon), lists, wake, wake_timeout)
    return None if source is None else _warned(model, source, bool(find), code)


def completed(
    source: GrammarSource | None, lists: Any, wake: Any, wake_timeout: Any
) -> GrammarSource | None:
    """With the caller's lists and wake phrases, which take the place of any that it has."""
    wake = checked_list(wake)
    if not (lists or wake) and wake_timeout is None:
        return source
    if source is None:
        raise UsageError(
            "a list fills a rule of a grammar; give a grammar"
            if lists
            else "a wake phrase comes before a grammar; give a grammar or a phrase to follow it, "
            "or spot it alone with --phrase"
        )
    if lists:
        source = replace(source, lists=tuple((dict(source.lists) | read_lists(lists)).items()))
    if wake:
        source = replace(source, wake=wake)
    if wake_timeout is None:
        return source
    if not (source.wake and isinstance(wake_timeout, _REAL) and 0 < wake_timeout < inf):
        raise UsageError("a wake timeout is a number of seconds above 0, and needs a wake phrase")
    return replace(source, wake_timeout=float(min(wake_timeout, _FOR_EVER)))


def source_for(model: Model, grammar: Any, phrases: Any, lexicon: Any) -> GrammarSource | None:
    if grammar is None and phrases is None:
        if lexicon is None:
            return model.grammar
        if model.grammar is None:
            raise UsageError("a lexicon is for the words of a grammar; give a grammar or a phrase")
        grammar = model.grammar
    return source_of(grammar, phrases, lexicon)


def source_of(grammar: Any, phrases: Any, lexicon: Any) -> GrammarSource:
    if isinstance(grammar, Grammar):
        grammar = grammar.source
    elif isinstance(grammar, str) and ";" in grammar and is_jsgf(grammar):
        grammar = GrammarSource(grammar)
    if not isinstance(grammar, GrammarSource):
        return read_source(grammar, phrases, lexicon)
    more = read_source(None, phrases, lexicon)
    if more.phrases:
        grammar = replace(grammar, phrases=grammar.phrases + more.phrases)
    if lexicon is not None:
        grammar = replace(grammar, lexicon=more.lexicon, lexicon_name=more.lexicon_name)
    return grammar


@lru_cache(maxsize=16)
def _warned(model: Model, source: GrammarSource, find: bool, code: Acceptor | None) -> Grammar:
    grammar = _compiled(model, source, code)
    if source is model.grammar:  # its maker was warned
        return grammar
    for message in grammar.warnings + (grammar.spotting_warnings if find else ()):
        warnings.warn(message, AsrOracleWarning, stacklevel=4)
    return grammar


@lru_cache(maxsize=16)
def _compiled(model: Model, source: GrammarSource, code: Acceptor | None) -> Grammar:
    return compile_grammar(source, model.lexicon, code, model.language_model)
