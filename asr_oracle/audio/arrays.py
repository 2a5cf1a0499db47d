"""Audio that a caller holds in memory: arrays, tensors, lists and buffers, whole or in chunks."""

from array import array
from io import BytesIO
from typing import Any

import numpy as np

from asr_oracle.audio.samples import MAX_CHANNELS, PcmDecoder, check_raw_codec, checked_samples
from asr_oracle.audio.signatures import SIGNATURE_BYTES, identify
from asr_oracle.errors import UsageError, warn

_STEPS, _FEWEST_STEPS = 512, 128
_JUMP, _MOST_JUMPS = 64, 0.42  # the bytes of 16-bit speech have 0.5 to 0.75, and loud hiss 0.2
_MUCH_ROUGHER = 3


def _refuse_coded_bytes(frames: np.ndarray) -> None:
    """8-bit samples move by small steps. The bytes of any other coding jump about."""
    jumps = np.abs(np.diff(frames[:, 0].astype(np.int16))) > _JUMP
    if (size := min(len(jumps), _STEPS)) >= _FEWEST_STEPS:
        shares = jumps[: len(jumps) // size * size].reshape(-1, size).mean(axis=1)
        if shares.max() > _MOST_JUMPS:
            raise UsageError(
                f"this {frames.dtype} array does not hold 8-bit samples, but bytes of another "
                'coding; view it as its real type, or name that, as in raw_codec="s16"'
            )


def _refuse_signed_samples(frames: np.ndarray) -> None:
    """Taken for unsigned, they leap across the whole range at each zero crossing."""
    as_signed = frames[:, 0].view(frames.dtype.str.replace("u", "i"))
    given, signed = (np.abs(np.diff(x.astype(np.float32))).sum() for x in (frames[:, 0], as_signed))
    if len(frames) > _FEWEST_STEPS and given > _MUCH_ROUGHER * signed:
        raise UsageError(
            f"this {frames.dtype} array holds signed samples; view it as {as_signed.dtype.name}"
        )


def as_bytes(audio: Any, raw_codec: str | None = None) -> bytes | None:
    """The content of a file, or of a buffer whose items have no type. None for samples."""
    if isinstance(audio, BytesIO):  # one that was just written stands at its end
        return audio.read() or audio.getvalue()
    try:
        view = memoryview(audio)
    except (TypeError, ValueError):
        return None
    if view.format[-1] not in "Bbc":
        return None
    data = audio if isinstance(audio, bytes) else view.tobytes()
    is_8_bit_array = isinstance(view.obj, np.ndarray | array) and view.obj.itemsize == 1
    return data if not is_8_bit_array or raw_codec or identify(data[:SIGNATURE_BYTES]) else None


class ChunkReader:
    """The chunks of one recording, to samples that do not depend on how it was cut."""

    def __init__(self, raw_codec: str | None = None) -> None:
        self._raw_codec, self._head = raw_codec, b""
        self._decoder = PcmDecoder(check_raw_codec(raw_codec or "s16"))
        self._channels = self._channel_axis = self._integer_bits = 0

    def feed(self, chunk: Any) -> np.ndarray:
        """Samples in any form, or raw bytes -> (frames, channels) float32."""
        if (data := as_bytes(chunk, self._raw_codec)) is not None:
            was_short = len(self._head) < SIGNATURE_BYTES
            self._head = (self._head + data[:SIGNATURE_BYTES])[:SIGNATURE_BYTES]
            if was_short and len(self._head) == SIGNATURE_BYTES and (kind := identify(self._head)):
                warn(f"these bytes start a {kind} file, but feed() takes bare samples")
            chunk = self._decoder.feed(data)[:, 0]
        return self.frames(chunk, surely_channels=8)  # a chunk may have even fewer frames

    def frames(self, samples: Any, surely_channels: int = 0) -> np.ndarray:
        """(frames, channels). The first chunk's shorter axis is the channels, or a short last."""
        if hasattr(samples, "is_floating_point"):  # a tensor, perhaps of bfloat16 or on a GPU
            samples = (samples.float() if samples.is_floating_point() else samples).detach().cpu()
        try:
            given = np.asarray(samples)
        except (TypeError, ValueError) as error:
            raise UsageError(f"these are not samples: {error}") from error
        if given.ndim not in (1, 2) or given.dtype.kind not in "fiu":
            raise UsageError(f"samples are numbers on 1 or 2 axes, not {given.shape} {given.dtype}")
        if given.size == 0:
            return np.empty((0, min(filter(None, given.shape), default=1)), np.float32)
        rows, columns = (*given.shape, 1)[:2]
        if not self._channels:
            self._channel_axis = int(columns <= max(rows, surely_channels))
            self._channels = (rows, columns)[self._channel_axis]
        frames = given.reshape(rows, columns)
        if rows == self._channels and not (columns == rows and self._channel_axis):
            frames = frames.T
        if not frames.shape[1] == self._channels <= MAX_CHANNELS:
            expected = self._channels if self._channels <= MAX_CHANNELS else f"1 to {MAX_CHANNELS}"
            raise UsageError(f"samples of shape {given.shape} do not have {expected} channels")
        return checked_samples("the audio", self._to_full_scale(frames))

    def _to_full_scale(self, frames: np.ndarray) -> np.ndarray:
        if frames.dtype.kind == "f":
            return frames
        if frames.dtype.itemsize == 1:
            _refuse_coded_bytes(frames)
        if frames.dtype.kind == "u":
            _refuse_signed_samples(frames)
        bits = 8 * frames.dtype.itemsize
        if bits > 16 and frames.dtype.kind == "i":
            # A wide type often holds narrower samples, as a list does. The first sound settles
            # it. A guess that is too narrow only adds gain, which the frontend does not hear.
            if not self._integer_bits and (first := int(frames.flat[np.argmax(frames != 0)])):
                self._integer_bits = next(n for n in (16, 32, 64) if abs(first) <= 2 ** (n - 1))
            bits = self._integer_bits or 16
        scaled = np.multiply(frames, 2.0 ** (1 - bits), dtype=np.float32)
        return scaled - 1 if frames.dtype.kind == "u" else scaled
