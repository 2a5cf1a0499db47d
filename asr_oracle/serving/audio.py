"""A call's binary messages as samples. Several of Vosk's clients send a WAV file as it is."""

from io import BytesIO

import numpy as np

from asr_oracle.audio.pcm_reader import MORE_SAMPLES, Layout, Lookahead, peek_wav
from asr_oracle.audio.samples import SAMPLE_BYTES, PcmDecoder
from asr_oracle.audio.sides import ChannelComparison
from asr_oracle.audio.signatures import SIGNATURE_BYTES, has_mpeg_frames, identify
from asr_oracle.errors import AsrOracleError

_MOST_HEADER_BYTES = 2**16
_MOST_COMPARED_SECONDS = 30  # of stereo; more would hold up other calls


class IncomingAudio:
    """Raw samples as the config describes them, unless a WAV header says otherwise.

    Each later message may start with a header too, as some recorders in browsers write them.
    """

    def __init__(self, codec: str | None, sample_rate: int) -> None:
        self.layout = Layout(codec or "s16", sample_rate)
        self._decoder = PcmDecoder(self.layout.codec)
        self._held = b""  # too little to tell what it is
        self._has_begun = self._is_in_trailer = False
        self._left: int | None = None  # bytes of samples that a WAV header still promises
        self._comparison: ChannelComparison | None = None
        self._frames = 0

    def feed(self, message: bytes) -> np.ndarray:
        """-> (frames, channels) at `layout.rate`, which is fixed once there have been any."""
        data, self._held, samples = self._held + message, b"", []
        while data:
            if len(data) < SIGNATURE_BYTES and (self._left == 0 or not self._has_begun):
                self._held, data = data, b""
            elif data.startswith((b"RIF", b"RF64", b"BW64")) and identify(data) == "WAV":
                data = self._after_header(data)
            elif self._left == 0:
                # A recorder that streams cannot know the size, so samples may run past it.
                self._is_in_trailer = self._is_in_trailer or not MORE_SAMPLES.match(data)
                self._left, data = (0, b"") if self._is_in_trailer else (None, data)
            else:
                if not self._has_begun:
                    self._refuse_compressed(data)
                taken, self._has_begun = data[: self._left], True
                samples.append(taken)
                data, self._left = data[len(taken) :], self._left and self._left - len(taken)
        frames = self._decoder.feed(b"".join(samples))
        if self._comparison and self._frames < _MOST_COMPARED_SECONDS * self.layout.rate:
            self._comparison.feed(frames)
        self._frames += len(frames)
        return frames

    def refuse_two_sides(self) -> None:
        """Their mix could give a number that neither side said."""
        if self._comparison and self._comparison.differ():
            raise AsrOracleError("the WAV's channels carry different speech; send each as a call")

    def _after_header(self, data: bytes) -> bytes:
        try:
            layout, length = peek_wav("the audio", Lookahead(BytesIO(data)))
        except AsrOracleError:
            if len(data) > _MOST_HEADER_BYTES or b"data" in data[:-4]:
                raise
            self._held = data
            return b""
        if layout.codec not in SAMPLE_BYTES:
            raise _unusable("compressed WAV")
        if not self._has_begun:
            self._decoder = PcmDecoder(layout.codec, layout.channels, layout.order)
            if layout.channels > 1:
                self._comparison = ChannelComparison(layout.rate, layout.channels)
        elif layout._replace(size=None) != self.layout._replace(size=None):
            raise AsrOracleError('a WAV of another rate or codec can follow only {"reset": 1}')
        self.layout, self._left = layout, layout.size
        self._has_begun, self._is_in_trailer = True, False
        return data[length:]

    def _refuse_compressed(self, head: bytes) -> None:
        if kind := identify(head):
            raise _unusable(kind)
        if self.layout.codec == "s16" and has_mpeg_frames(head):  # quiet mu-law looks like them
            raise _unusable("MP3 or AAC")


def _unusable(kind: str) -> AsrOracleError:
    return AsrOracleError(
        f"the audio is {kind}, which the server does not decode; send raw samples or a PCM WAV"
    )
