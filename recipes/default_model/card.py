"""What the model's file says of its origin. Every byte here is one less for the weights."""

from asr_oracle.recipes.default_model.pool import NO_ENCODER
from asr_oracle.recipes.default_model.sources import engines_of
from asr_oracle.recipes.engine import Config
from asr_oracle.recipes.open_digits.publishers import ARABIC, ENGLISH

_NOISE_CREDIT = "ESC-10: Karol Piczak, 2015, CC BY 3.0"


def make_card(config: Config) -> dict[str, object]:
    encoder = config["oracle"]["encoder"]
    oracle = (
        "a network on MFCCs" if encoder == NO_ENCODER else f"a head on the encoder of {encoder}"
    )
    voices = engines_of(config)
    return {
        "description": "English digits and numbers, made by the recipe default-model",
        "data": f"open speech, not TIDIGITS; synthetic voices: {', '.join(voices) or 'none'}",
        "credits": [*(each.credit for each in (*ENGLISH, ARABIC)), _NOISE_CREDIT],
        "oracle": oracle if config["student"]["oracle"] else "none",
    }
