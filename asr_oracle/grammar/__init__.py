"""Grammars: JSGF or a list of phrases, to a word acceptor and the tables that interpret a match.

source -> jsgf, phrase_lists -> linking -> transducer -> network -> word_graph, tables
"""

from asr_oracle.grammar.compiled import Grammar, compile_grammar
from asr_oracle.grammar.loading import grammar_for
from asr_oracle.grammar.source import read_source
from asr_oracle.grammar.tables import Interpretation
from asr_oracle.model.grammar_source import GrammarSource

__all__ = [
    "Grammar",
    "GrammarSource",
    "Interpretation",
    "compile_grammar",
    "grammar_for",
    "read_source",
]
