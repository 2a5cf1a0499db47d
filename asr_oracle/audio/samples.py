"""Samples: the limits that all of them keep, and the codings that give each its own bytes."""

from functools import cache
from io import BytesIO
from numbers import Real
from typing import Any

import numpy as np

from asr_oracle.errors import AsrOracleError, UsageError

MIN_RATE, MAX_RATE, MAX_CHANNELS = 1_000, 768_000, 256
_RATES = f"{MIN_RATE:,} to {MAX_RATE:,} Hz"
# Floats on the scale of 32-bit integers pass. Anything larger is bytes that were never samples.
MAX_MAGNITUDE = 2.0**32
RAW_CODECS = ("s16", "s32", "f32", "ulaw", "alaw")
SAMPLE_BYTES = {"u8": 1, "ulaw": 1, "alaw": 1, "s16": 2, "s24": 3, "s32": 4, "f32": 4, "f64": 8}


def check_sample_rate(rate: Any) -> int:
    if rate is None:
        raise UsageError("samples need their rate, as in transcribe(samples, sample_rate=16000)")
    if not isinstance(rate, int | Real) or not MIN_RATE <= float(rate) <= MAX_RATE:
        raise UsageError(f"a sample rate is a number from {_RATES}, not {rate!r}")
    return round(float(rate))


def check_raw_codec(codec: Any) -> str:
    if codec not in RAW_CODECS:
        raise UsageError(f"a raw codec is one of {', '.join(RAW_CODECS)}, not {codec!r}")
    return codec


def check_layout(name: str, rate: int, channels: int) -> None:
    if not (MIN_RATE <= rate <= MAX_RATE and 1 <= channels <= MAX_CHANNELS):
        found = f"a sample rate of {rate:,} Hz and {channels:,} channels"
        raise AsrOracleError(f"{name}: has {found}; {_RATES} and 1 to {MAX_CHANNELS} can be read")


def checked_samples(name: str, samples: np.ndarray) -> np.ndarray:
    peak = max(float(samples.max(initial=0)), -float(samples.min(initial=0)))  # with no copy
    if not peak <= MAX_MAGNITUDE:
        raise AsrOracleError(f"{name}: a NaN or infinite or huge sample ({peak:.3g}) is not audio")
    return samples.astype(np.float32, copy=False)


def to_full_scale(integers: np.ndarray) -> np.ndarray:
    """Signed integers as float32. Two steps are quicker than a product that casts."""
    samples = integers.astype(np.float32)
    samples *= 2.0 ** (1 - 8 * integers.itemsize)
    return samples


class PcmDecoder:
    """Bytes, cut anywhere -> (frames, channels) floats with full scale 1."""

    def __init__(self, codec: str, channels: int = 1, order: str = "<") -> None:
        self._codec, self._channels, self._order, self._spare = codec, channels, order, b""

    def feed(self, data: bytes) -> np.ndarray:
        data, width = self._spare + data, SAMPLE_BYTES[self._codec]
        octets = np.frombuffer(data, np.uint8, len(data) - len(data) % (width * self._channels))
        self._spare = data[len(octets) :]
        octets = octets.reshape(-1, width)[:, ::-1].ravel() if self._order == ">" else octets
        if self._codec.startswith("f"):
            return octets.view(f"<f{width}").reshape(-1, self._channels)
        if width == 1:
            return _byte_values(self._codec).take(octets).reshape(-1, self._channels)
        if width == 3:
            octets, width = np.pad(octets.reshape(-1, 3), ((0, 0), (1, 0))), 4
        return to_full_scale(octets.view(f"<i{width}").reshape(-1, self._channels))


@cache
def _byte_values(codec: str) -> np.ndarray:
    import soundfile

    raw = {"format": "RAW", "subtype": codec.replace("u8", "pcm_u8"), "channels": 1}
    return soundfile.read(BytesIO(bytes(range(256))), dtype="float32", samplerate=8000, **raw)[0]
