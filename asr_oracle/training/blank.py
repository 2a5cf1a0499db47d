"""Where every model starts: its units and its step, with no network to speak of."""

import numpy as np

from asr_oracle.features import FEATURES
from asr_oracle.model.lexicon import Lexicon
from asr_oracle.model.model import Model
from asr_oracle.model.network import Layer, Network


def blank_model(lexicon: Lexicon, step: int = 1, cues: int = 0, inputs: int = FEATURES) -> Model:
    """A model that has yet to be fitted. Its priors are zeros: the data is to give them."""
    outputs, ones = len(lexicon.units) + cues, np.ones(inputs, np.float32)
    layer = Layer(np.zeros((outputs, 1, inputs), "f4"), np.zeros(outputs, "f4"), (0,), "linear")
    network = Network((layer,), 0 * ones, ones, step=step, cues=cues)
    return Model(network, np.zeros(len(lexicon.units), np.float32), lexicon)
