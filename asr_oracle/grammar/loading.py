"""From a caller's arguments to a compiled grammar, which later calls share."""

import warnings
from dataclasses import replace
from functools import lru_cache
from typing import Any

from asr_oracle.errors import AsrOracleWarning, UsageError
from asr_oracle.grammar.compiled import Grammar, compile_grammar
from asr_oracle.grammar.jsgf import is_jsgf
from asr_oracle.grammar.source import GrammarSource, read_source
from asr_oracle.model.model import Model


def grammar_for(
    model: Model, grammar: Any = None, phrases: Any = None, lexicon: Any = None, find: bool = False
) -> Grammar | None:
    """`grammar` is a path, JSGF text, a GrammarSource, or a Grammar that was made for this model.

    `find` says that matches will be sought among other speech. Warnings are given once.
    """
    if isinstance(grammar, Grammar) and phrases is None and lexicon is None:
        return grammar
    source = source_for(model, grammar, phrases, lexicon)
    return None if source is None else _warned(model, source, bool(find))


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
def _warned(model: Model, source: GrammarSource, find: bool) -> Grammar:
    grammar = _compiled(model, source)
    if source is model.grammar:  # its maker was warned
        return grammar
    for message in grammar.warnings + (grammar.spotting_warnings if find else ()):
        warnings.warn(message, AsrOracleWarning, stacklevel=4)
    return grammar


@lru_cache(maxsize=16)
def _compiled(model: Model, source: GrammarSource) -> Grammar:
    return compile_grammar(source, model.lexicon)
