"""The penalties of a model's words amid its common words."""

from asr_oracle.model.settings import DecoderSettings
from asr_oracle.training.tuning.descent import Grid, descend
from asr_oracle.training.tuning.words import Dev, most_patient

_GRID: Grid = {
    "talk_language_weight": (2, 2.5, 3, 3.5, 4),
    "talk_string_penalty": (2, 5, 8, 12, 16, 22),
    "talk_opening_penalty": (0, 3, 6, 10, 15),
    "talk_leaving_penalty": (10, 16, 22, 30),
    "talk_entering_penalty": (8, 12, 16, 20, 24),  # the more, the oftener a first "oh" is lost
    "talk_beam": (44, 52, 60),
    "talk_cue_weight": (0, 0.15, 0.3, 0.5),
    "talk_own_word_penalty": (-4, -1, 2, 5, 8, 12, 16, 22),
    "accent_penalty": (3, 6, 12, 18),
}
_PRICE_OF_EXCESS = 2.0  # more errors, for each false alarm beyond the rate
_LEAST_GAIN = 0.01  # of the loss


def tune_talk(dev: Dev, false_alarms: float | None) -> DecoderSettings:
    """A false alarm is an error, and beyond `false_alarms` an hour it counts threefold."""

    def loss(settings: DecoderSettings) -> float:
        errors, rate = dev.tally(settings)
        excess = 0 if false_alarms is None else max(rate - false_alarms, 0)
        return errors + dev.hours * (rate + _PRICE_OF_EXCESS * excess)

    settings = most_patient(dev, dev.model.decoder)
    return most_patient(dev, descend(loss, settings, _GRID, _LEAST_GAIN * loss(settings)))
