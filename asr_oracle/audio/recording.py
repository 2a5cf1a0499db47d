"""An open recording, read once from start to end in blocks of bounded size."""

import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from itertools import chain
from math import inf
from typing import IO

import numpy as np

from asr_oracle.audio.channels import Mixer
from asr_oracle.audio.samples import check_layout, checked_samples
from asr_oracle.errors import AsrOracleError, warn

BLOCK_SAMPLES = 1 << 17  # over all channels
_MOST_COPIED_BYTES, _MOST_HELD_BYTES = 1 << 28, 1 << 24  # of what can be read only once
_SHORT_SECONDS = 30  # to copy so little is quicker than to read it again
CUT_SHORT = "the recording is cut short"


class Recording:
    # Moves as near to a frame as is cheap, never past it, and returns the position.
    seek: Callable[[int], int] | None = None
    # Opens the same audio once more, unless it is a pipe.
    reopen: "Callable[[], AbstractContextManager[Recording]] | None" = None

    def __init__(
        self, name: str, rate: int, channels: int, frames: int | None, source: Iterable[np.ndarray]
    ) -> None:
        check_layout(name, rate, channels)
        self.name, self.sample_rate, self.channels, self._source = name, rate, channels, source
        self.duration = None if frames is None else frames / rate  # as the header has it
        self.flaw: str | None = None  # why the audio is not whole
        self.watchers: list[Callable[[np.ndarray], object]] = []  # each is shown every block
        # A low rate gets short blocks, as resampling adds to them.
        self._most_frames = min(BLOCK_SAMPLES // channels, 16 * rate)
        self._ahead: Iterator[np.ndarray] | None = None  # after a preview
        self._seconds_read: float | None = None  # once the end is reached
        self.select(0.0, None)

    def select(self, start: float, end: float | None) -> None:
        """Read only the part from `start` to `end` seconds."""
        self._first = round(start * self.sample_rate)
        self._last = 2**62 if end is None else round(end * self.sample_rate)

    def blocks(self) -> Iterator[np.ndarray]:
        """(frames, channels) float32."""
        for block in self._selected():
            for watch in self.watchers:
                watch(block)
            yield block
        if self.flaw and self._seconds_read is not None:
            using = f"using the {self._seconds_read:.2f} s that could be read"
            warn(f"{self.name}: {self.flaw}; {using}")

    def preview(self) -> Iterator[np.ndarray]:
        """What `blocks` will give, or of a pipe its first 256 MB, which are copied for that."""
        if self.reopen and not (self.duration or inf) < _SHORT_SECONDS:
            with self.reopen() as twin:
                twin._first, twin._last = self._first, self._last
                yield from twin._selected()
            return
        from tempfile import SpooledTemporaryFile

        blocks, copy = self._selected(), SpooledTemporaryFile(_MOST_HELD_BYTES)  # noqa: SIM115
        weakref.finalize(self, copy.close)  # it may never be played back
        self._ahead = chain(self._played_back(copy), blocks)
        while copy.tell() < _MOST_COPIED_BYTES and (block := next(blocks, None)) is not None:
            copy.write(block.tobytes())
            yield block

    def _played_back(self, copy: IO[bytes]) -> Iterator[np.ndarray]:
        with copy:
            copy.seek(0)
            while data := copy.read(4 * self.channels * self._most_frames):
                yield np.frombuffer(data, np.float32).reshape(-1, self.channels)

    def _selected(self) -> Iterator[np.ndarray]:
        return self._ahead or self._read_selection()

    def _read_selection(self) -> Iterator[np.ndarray]:
        most = self._most_frames
        try:
            position = self.seek(self._first) if self._first and self.seek else 0
            for block in self._source:
                wanted = block[max(self._first - position, 0) : max(self._last - position, 0)]
                position += len(block)
                wanted = checked_samples(self.name, wanted)
                for at in range(0, len(wanted), most):
                    yield wanted[at : at + most]
                if position >= self._last:
                    return
        except (OSError, RuntimeError) as error:  # the second is libsndfile's
            raise AsrOracleError(f"{self.name}: cannot read: {error}") from error
        seconds, start = position / self.sample_rate, self._first / self.sample_rate
        if start > seconds:
            raise AsrOracleError(f"{self.name}: ends at {seconds:.2f} s, before {start:.2f} s")
        self._seconds_read = seconds

    def mono_blocks(self, channel: int | None = None) -> Iterator[np.ndarray]:
        """(samples,) float32 at `sample_rate`: one channel, or the mix of all."""
        mixer = Mixer(self.channels, channel, self.name)
        yield from map(mixer.feed, self.blocks())
        yield from filter(len, [mixer.finish()])
