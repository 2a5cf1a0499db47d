"""The weights of the evidence against a match, which decoders/decoder_matches.c spells out.

They are the same for all models of a kind, and `tools/fit_match_weights.py` fits them. A model's
own settings only scale what it loses in nats, and shift the result.
"""

from typing import NamedTuple

import numpy as np

from asr_oracle.model.model import Model
from asr_oracle.model.settings import DecoderSettings

AT_THE_EDGE = 6  # the place of the speech beside a match, in a word's evidence
# The places of what is in nats: in the evidence of the whole, and in that of a word.
_IN_NATS = ([1, 2], [1, 2, 8])


class MatchWeights(NamedTuple):
    alone: tuple[float, ...]  # for its being other speech
    spotting: tuple[float, ...]  # the same, where matches are sought
    word: tuple[float, ...]  # for each word's being another
    edge_in_spotting: float  # in place of that of `word`

    def applied(self, settings: DecoderSettings, spots: bool) -> np.ndarray:
        """A row for the whole, and one for a word."""
        weights = np.array([self.spotting if spots else self.alone, self.word])
        if spots:
            weights[1, AT_THE_EDGE] = self.edge_in_spotting
        for row, places in zip(weights, _IN_NATS, strict=True):
            row[places] *= settings.match_fit_scale
        weights[:, 0] -= settings.spotting_bias if spots else settings.match_bias
        return weights


# The sixth weight of a whole, which is against distorted speech, is set by hand.
# With a language model, and so with the verifier's evidence.
VERIFIED = MatchWeights(
    alone=(6.47, 0.47, 3.83, -4.05, -3.5, 3.0, 5.88, 0.0, 2.51, 2.9),
    spotting=(5.26, 0.65, 4.34, -4.47, -3.04, 3.0, 7.27, 1.95, 0.0, 4.79),
    word=(-5.87, 0.0, -0.64, 0.5, -1.01, 4.78, 2.27, 3.81, 0.35, -1.0),
    edge_in_spotting=1.65,
)
# The biases of `default` are folded in, so that models made from it by earlier releases need none.
UNVERIFIED = MatchWeights(
    alone=(5.3, 4.37, 0.0, -3.92, -3.36, 3.0, 6.32, 0.81, 3.45, 1.95),
    spotting=(5.6, 4.57, 1.16, -4.23, -3.83, 3.0, 6.55, 2.74, 0.74, 4.7),
    word=(-6.83, 3.47, -0.64, -0.18, -0.58, 4.34, 2.52, 0.0, 0.0, -1.0),
    edge_in_spotting=2.73,
)


def weights_for(model: Model) -> MatchWeights:
    return UNVERIFIED if model.language_model is None else VERIFIED
