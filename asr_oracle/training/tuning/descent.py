"""Coordinate descent over a grid of settings."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from asr_oracle.model.settings import DecoderSettings
from asr_oracle.training.tuning.examples import changed

Loss = Callable[[DecoderSettings], float]
Grid = Mapping[str, Sequence[float]]


def descend(
    loss: Loss, settings: DecoderSettings, grid: Grid, least_gain: float
) -> DecoderSettings:
    """One round. A setting moves along its values while that gains more than luck would."""
    for name, values in grid.items():
        start = int(np.argmin(np.abs(np.subtract(values, getattr(settings, name)))))
        for direction in (1, -1):
            before, at, misses = settings, start + direction, 0
            while 0 <= at < len(values) and misses < 2:
                tried = changed(settings, {name: float(values[at])})
                gain = loss(settings) - loss(tried)
                if gain > least_gain:
                    settings, misses = tried, 0
                else:
                    misses += 1 if gain > -4 * least_gain else 2
                at += direction
            if settings != before:
                break
    return settings


def middle_of_valley(
    loss: Loss, settings: DecoderSettings, name: str, values: Sequence[float]
) -> DecoderSettings:
    """A small dev set has ties and lucky points, so a value's neighbours count too."""
    tried = [changed(settings, {name: float(value)}) for value in values]
    losses = np.pad([loss(each) for each in tried], 1, mode="edge")
    smooth = np.convolve(losses, [1, 4, 1], "valid")
    lowest = np.flatnonzero(smooth <= smooth.min() + 1e-9)
    return tried[lowest[len(lowest) // 2]]
