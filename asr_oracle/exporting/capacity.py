"""Refusing to export what the C would have no room to hear."""

import numpy as np

from asr_oracle.acoustic.quantization import UnfitModelError
from asr_oracle.decoding.request import Request


def check_room(request: Request, most_words: int) -> None:
    """A loop may be said at any length, but each part must be within reach of `most_words`."""
    if (grammar := request.grammar) and _goes_past(
        grammar.sentences.sources, grammar.sentences.targets, most_words
    ):
        what = "the grammar has longer sentences"
    elif (moves := request.task.fields["rules"].get("acceptor")) is not None and _goes_past(
        np.nonzero(moves >= 0)[0], moves[moves >= 0], most_words
    ):
        what = "longer numbers are expected"
    else:
        return
    raise UnfitModelError(f"it holds {most_words:,} words of a number or a match, and {what}")


def _goes_past(sources: np.ndarray, targets: np.ndarray, most: int) -> bool:
    """Whether some arc of an automaton is on no path of `most` arcs from state 0."""
    reached = np.zeros(max(sources.max(), targets.max()) + 1, bool)
    reached[0] = True
    for _ in range(most - 1):
        if reached[sources].all():
            break
        reached[targets[reached[sources]]] = True
    return not reached[sources].all()
