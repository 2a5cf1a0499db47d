"""A weighted acceptor of words, with no empty arcs and no dead ends."""

from dataclasses import dataclass

import numpy as np

from asr_oracle import automata
from asr_oracle.automata import COST, END, SOURCE, TARGET, WORD
from asr_oracle.grammar.expansions import COST_SCALE
from asr_oracle.grammar.network import Ending


@dataclass(frozen=True, eq=False)
class WordGraph:
    """It starts in state 0, which is not final and which no arc enters."""

    sources: np.ndarray  # (arcs,) int32, rising
    targets: np.ndarray  # (arcs,) int32
    labels: np.ndarray  # (arcs,) int32: the word
    costs: np.ndarray  # (arcs,) float32, in nats; 0 unless the grammar has weights
    final_costs: np.ndarray  # (states,) float32; infinite where nothing ends
    endings: np.ndarray  # (states,) int8: the Ending of each final state

    @classmethod
    def of(cls, machine: np.ndarray) -> "WordGraph":
        """Deterministic where that is cheap, with final costs in place of the arcs that end."""
        arcs = automata.without_actions(machine)
        is_word = arcs[:, WORD] >= 0
        is_kept = np.ones(automata.state_count(arcs), bool)
        is_kept[arcs[~is_word, TARGET]] = False
        sources, targets = (np.cumsum(is_kept, dtype=np.int32) - 1)[arcs[:, [SOURCE, TARGET]]].T
        costs = (arcs[:, COST] / COST_SCALE).astype(np.float32)
        final_costs = np.full(is_kept.sum(), np.inf, np.float32)
        endings = np.full(len(final_costs), Ending.MATCH, np.int8)
        for ending in reversed(Ending):
            words = [ending.word, END] if ending is Ending.MATCH else [ending.word]
            ends = np.isin(arcs[:, WORD], words) & is_kept[arcs[:, SOURCE]]
            final_costs[sources[ends]], endings[sources[ends]] = np.inf, ending
            np.minimum.at(final_costs, sources[ends], costs[ends])
        labels = arcs[is_word, WORD].astype(np.int32)
        return cls(sources[is_word], targets[is_word], labels, costs[is_word], final_costs, endings)

    def arcs_from(self, state: int) -> range:
        return range(*np.searchsorted(self.sources, [state, state + 1]).tolist())

    def sample(self, rng: "np.random.Generator") -> list[int]:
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
