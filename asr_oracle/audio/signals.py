"""Which channels of a recording to decode: one, their mix, or each by itself."""

from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Any, Literal

import numpy as np

from asr_oracle.audio.recording import Recording
from asr_oracle.audio.resampling import Resampler
from asr_oracle.errors import UsageError

Channel = int | Literal["each", "mix"]


def check_channel(channel: Any) -> None:
    is_name = channel is None or (isinstance(channel, str) and channel in ("each", "mix"))
    if not (is_name or (isinstance(channel, Integral) and int(channel) >= 0)):
        raise UsageError(f'a channel is a number from 0, "each" or "mix", not {channel!r}')


def choose_channel(recording: Recording, channel: Channel | None) -> Channel:
    """The one that is given. With none, "each" for different speech, and else "mix"."""
    if channel is not None or recording.channels == 1:
        return "mix" if channel is None else channel
    from asr_oracle.audio.sides import ChannelComparison

    comparison = ChannelComparison(recording.sample_rate, recording.channels)
    for block in recording.preview():
        comparison.feed(block)
    return "each" if comparison.differ() else "mix"


def signals_of(
    recording: Recording, channel: Channel | None
) -> tuple[list[int], Iterator[Sequence[np.ndarray]]]:
    """The number of each signal to decode, and blocks that hold (samples,) of each."""
    channel = choose_channel(recording, channel)
    if channel == "each":
        return list(range(recording.channels)), (list(block.T) for block in recording.blocks())
    number = None if channel == "mix" else int(channel)
    return [number or 0], ([block] for block in recording.mono_blocks(number))


def read_signals(recording: Recording, channel: Channel | None, sample_rate: int) -> np.ndarray:
    """All that `signals_of` gives, as (samples, signals) at `sample_rate`."""
    numbers, blocks = signals_of(recording, channel)
    resamplers = [Resampler(recording.sample_rate, sample_rate) for _ in numbers]
    pieces = [np.column_stack(list(map(Resampler.feed, resamplers, each))) for each in blocks]
    return np.concatenate([*pieces, np.column_stack([each.finish() for each in resamplers])])
