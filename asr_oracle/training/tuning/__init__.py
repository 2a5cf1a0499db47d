"""The tune stage: the decoder's settings, fitted on the frame scores of dev clips."""

from collections.abc import Sequence
from typing import Any

from asr_oracle.model.model import Model
from asr_oracle.training.tuning.dev import Dev
from asr_oracle.training.tuning.examples import Example, Trial, with_settings
from asr_oracle.training.tuning.matches import tune_matches
from asr_oracle.training.tuning.penalties import tune_for_doubles, tune_penalties
from asr_oracle.training.tuning.vad import tune_vad

__all__ = ["Example", "Trial", "tune"]

FALSE_ALARMS = 30.0  # an hour
_MOST_STEPS = 60_000  # of dev, for each setting that is tried, unless the caller has more time


def tune(
    model: Model,
    examples: Sequence[Any],
    trials: Sequence[Trial] = (),
    false_alarms: float | None = FALSE_ALARMS,
    most_steps: int = _MOST_STEPS,
    for_doubles: bool = False,
) -> Model:
    """The model with its penalties, confidence and voice activity detection fitted.

    An example is an Example, or just its scores and words. Running speech without the model's words
    is held to `false_alarms` an hour; with None, a false number is just an error. `trials` tune
    decoding with a grammar. What dev says nothing about stays as it is.
    """
    given = [Example(*each) for each in examples]
    given = given[:: 1 + sum(len(each.scores) for each in given) // most_steps]
    settings = model.decoder
    if any((dev := Dev(model, given)).said):
        settings = tune_for_doubles(dev) if for_doubles else tune_penalties(dev, false_alarms)
        settings = tune_vad(dev, settings)
    return with_settings(model, tune_matches(with_settings(model, settings), trials))
