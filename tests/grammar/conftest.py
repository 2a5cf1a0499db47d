import pytest

from asr_oracle.grammar import GrammarSource, compile_grammar


class Compiled:
    """A grammar that is asked about plain text."""

    def __init__(self, source, lexicon=None):
        source = GrammarSource(source) if isinstance(source, str) else source
        self.grammar = compile_grammar(source, lexicon)
        self.warnings = "\n".join(self.grammar.warnings)

    def __call__(self, text):
        """The intent, slots and digits of the whole text, or None."""
        words = text.split()
        found = self.grammar.find(words)
        return found[0][2] if found and found[0][:2] == (0, len(words)) else None

    def cost(self, text):
        grammar, costs = self.grammar, {0: 0.0}
        for word in text.split():
            before, costs = costs, {}
            for state, cost in before.items():
                for arc in grammar.arcs_from(state):
                    if grammar.words[grammar.labels[arc]] == word:
                        target, total = grammar.targets[arc], cost + grammar.costs[arc]
                        costs[target] = min(total, costs.get(target, total))
        return min((c + grammar.final_costs[at] for at, c in costs.items()), default=float("inf"))


@pytest.fixture(scope="session")
def compiled():
    return Compiled
