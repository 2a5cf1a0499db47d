"""A trained model: all that decoding needs, and the only thing that it shares with training."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from asr_oracle.model.grammar_source import GrammarSource
from asr_oracle.model.language_model import LanguageModel
from asr_oracle.model.lexicon import Lexicon
from asr_oracle.model.network import Network
from asr_oracle.model.settings import DecoderSettings


@dataclass(frozen=True, eq=False)
class Model:
    network: Network
    log_priors: np.ndarray  # (units,)
    lexicon: Lexicon
    decoder: DecoderSettings = field(default_factory=DecoderSettings)
    card: dict[str, Any] = field(default_factory=dict)  # "description", "data", "credits", "oracle"
    grammar: GrammarSource | None = None  # what it hears when it is given no other
    encoder: str = ""  # the pretrained one whose features an oracle reads, in place of MFCCs
    language_model: LanguageModel | None = None

    def frame_scores(self, logits: np.ndarray) -> np.ndarray:
        """Logits -> the units' scaled log likelihoods, which the search adds up, and any cue."""
        scores = self.network.log_outputs(logits) - self.decoder.prior_scale * self.log_priors
        return np.concatenate([scores, logits[..., self.network.units :]], axis=-1)
