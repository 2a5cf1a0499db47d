"""The samples of utterances."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from asr_oracle.audio import Channel, open_audio, read_signals
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.errors import AsrOracleError


def read_clip(utterance: Utterance, sample_rate: int = 8000) -> np.ndarray:
    """Mono float32 samples: the utterance's channel, or the mix."""
    channel: Channel = "mix" if utterance.channel is None else utterance.channel
    return read_sides(utterance, sample_rate, channel)[:, 0]


def read_sides(
    utterance: Utterance, sample_rate: int, channel: Channel | None = None
) -> np.ndarray:
    """(samples, signals), as `decode` hears them. An error names the manifest's line too."""
    try:
        with open_audio(
            utterance.audio, utterance.raw_rate, raw_codec=utterance.raw_codec
        ) as audio:
            audio.select(utterance.start, utterance.end)
            asked = utterance.channel if channel is None else channel
            return read_signals(audio, asked, sample_rate)
    except AsrOracleError as error:
        if utterance.origin in ("", str(utterance.audio)):
            raise
        raise AsrOracleError(f"{utterance.origin}: {error}") from error


def iter_clips(
    utterances: Iterable[Utterance],
    sample_rate: int = 8000,
    on_error: Callable[[Utterance, AsrOracleError], None] | None = None,
) -> Iterator[tuple[Utterance, np.ndarray]]:
    """Each utterance with its samples. One that cannot be read raises, or goes to `on_error`."""
    for utterance in utterances:
        try:
            samples = read_clip(utterance, sample_rate)
        except AsrOracleError as error:
            if on_error is None:
                raise
            on_error(utterance, error)
        else:
            yield utterance, samples
