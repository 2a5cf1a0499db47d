import pytest

from asr_oracle.grammar import GrammarSource, compile_grammar

SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen"""
TENS = "twenty thirty forty fifty sixty seventy eighty ninety"


def spoken(value, joint=""):
    for size, name in ((10**6, "million"), (1000, "thousand"), (100, "hundred")):
        if value >= size:
            head, rest = divmod(value, size)
            tail = f"{joint * (rest < 100)} {spoken(rest, joint)}" if rest else ""
            return f"{spoken(head, joint)} {name} {tail}"
    if value < 20:
        return SMALL.split()[value]
    return f"{TENS.split()[value // 10 - 2]} {spoken(value % 10) if value % 10 else ''}"


@pytest.fixture(scope="session")
def in_words():
    return spoken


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
        grammar, costs = self.grammar.sentences, {0: 0.0}
        for word in text.split():
            before, costs = costs, {}
            for state, cost in before.items():
                for arc in grammar.arcs_from(state):
                    if self.grammar.words[grammar.labels[arc]] == word:
                        target, total = grammar.targets[arc], cost + grammar.costs[arc]
                        costs[target] = min(total, costs.get(target, total))
        return min((c + grammar.final_costs[at] for at, c in costs.items()), default=float("inf"))


@pytest.fixture(scope="session")
def compiled():
    return Compiled
