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
_IN_NATS = ([1, 2], [1, 2, 10])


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


# With a language model, and so with the verifier's evidence.
VERIFIED = MatchWeights(
    alone=(7.88, 0.22, 4.01, -4.25, -4.57, 3.56, 5.71, 0.19, 2.59, 3.96, 0.0),
    spotting=(4.13, 0.58, 4.44, -5.09, -1.89, 3.73, 7.61, 2.49, 0.0, 5.03, 2.25),
    word=(-6.43, 0.0, -1.37, 0.56, -1.74, 4.78, 1.99, 3.35, 0.69, -1.0, 1.4),
    edge_in_spotting=1.09,
)
UNVERIFIED = MatchWeights(
    alone=(3.61, 4.21, 0.0, -3.47, -2.64, 5.51, 6.06, 0.89, 3.66, 1.63, 0.99),
    spotting=(1.5, 3.87, 2.29, -4.37, -2.32, 2.76, 6.44, 3.82, 0.61, 6.7, 1.89),
    word=(-6.95, 3.48, -0.31, -0.24, -0.5, 4.99, 2.91, 0.0, 0.0, -1.0, 0.0),
    edge_in_spotting=3.87,
)


def weights_for(model: Model) -> MatchWeights:
    return UNVERIFIED if model.language_model is None else VERIFIED
