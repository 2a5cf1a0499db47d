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


# With a language model, and so with the verifier's evidence.
VERIFIED = MatchWeights(
    alone=(2.7, 3.0, 1.0, -4.4, -1.6, 0.0, 6.4, 1.1, 2.6),
    spotting=(3.8, 1.9, 2.0, -4.0, -2.5, 0.0, 7.6, 2.4, 0.0),
    word=(-4.9, 0.1, -1.1, 1.1, -1.7, 4.4, 2.0, 2.1, 0.9),
    edge_in_spotting=1.0,
)
UNVERIFIED = MatchWeights(
    alone=(1.3, 3.9, 0.9, -2.2, -1.3, 0.0, 6.7, 0.8, 2.9),
    spotting=(5.9, 4.4, 3.3, -4.8, -2.6, 0.0, 7.1, 3.2, 0.0),
    word=(-5.6, 2.5, -1.1, 0.4, -1.8, 4.3, 2.0, 0.0, 0.0),
    edge_in_spotting=1.0,
)


def weights_for(model: Model) -> MatchWeights:
    return UNVERIFIED if model.language_model is None else VERIFIED
