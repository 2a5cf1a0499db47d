"""Plain samples, raw or in WAV, handed on as they arrive: the commonest audio loads no library."""

import os
import re
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from asr_oracle.audio.recording import BLOCK_SAMPLES, CUT_SHORT, Recording
from asr_oracle.audio.resampling import Resampler
from asr_oracle.audio.samples import SAMPLE_BYTES, PcmDecoder, check_layout
from asr_oracle.audio.signatures import SIGNATURE_BYTES, SIGNATURES
from asr_oracle.errors import AsrOracleError

_MOST_CHUNKS, _MOST_HEADER_BYTES = 1000, 1 << 28
_BYTE_CODECS = {(1, 8): "u8", (6, 8): "alaw", (7, 8): "ulaw"}  # by a WAV's format tag and bits
_MOST_CLIP_BYTES = 1 << 19
_READ_BYTES = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_PLAIN_HEADER = struct.Struct("<4s4x16sI4x8sI")  # all but the sizes and the rate is as in _PLAIN
_PLAIN = b"RIFF", b"WAVEfmt \x10\0\0\0\1\0\1\0", b"\2\0\x10\0data"
# A killed recorder leaves too small a size. Past it is sound, unless it is a chunk, tag or file.
MORE_SAMPLES = re.compile(rb"(?s)(?!\0?([\w ]{4}...\0|ID3|TAG|RIFF)).{12}")


class Layout(NamedTuple):
    codec: str  # one that is not in SAMPLE_BYTES needs a library
    rate: int
    channels: int = 1
    size: int | None = None  # in bytes; None if the samples run on to the end
    order: str = "<"


class Lookahead:
    """A file or a pipe, whose coming bytes can be looked at."""

    def __init__(self, file: Any) -> None:
        self.file, self.ahead = file, b""

    def peek(self, count: int) -> bytes:
        while len(self.ahead) < count and (data := self.file.read(count - len(self.ahead))):
            self.ahead += data
        return self.ahead[:count]

    def read(self, most: int) -> bytes:
        data, self.ahead = self.ahead[:most], self.ahead[most:]
        return data or getattr(self.file, "read1", self.file.read)(most)  # as it arrives

    def pieces(self, count: int = sys.maxsize) -> Iterator[bytes]:
        while count > 0 and (data := self.read(min(count, 2 * BLOCK_SAMPLES))):
            count -= len(data)
            yield data

    def until(self, kind: str) -> Iterator[bytes]:
        """To the end, or to where a file of that kind starts."""
        held = b""
        for data in self.pieces():
            if found := re.search(SIGNATURES[kind], held := held + data, re.DOTALL):
                held, self.ahead = held[: found.start()], held[found.start() :] + self.ahead
                break
            yield held[:-SIGNATURE_BYTES]
            held = held[-SIGNATURE_BYTES:]
        yield held


def peek_wav(name: str, source: Lookahead) -> tuple[Layout, int]:
    """The layout, and the length of the header."""
    order = ">" if source.peek(4) == b"RIFX" else "<"
    at, chunks = 12, {}
    try:
        for _ in range(_MOST_CHUNKS):
            header = source.peek(min(at + 8, _MOST_HEADER_BYTES))
            kind, size = struct.unpack_from(order + "4sI", header, at)
            chunks[kind] = at + 8
            if kind == b"data":
                break
            at += 8 + size + size % 2
        length, at = chunks[b"data"], chunks[b"fmt "]
        tag, channels, rate, _, _, bits = struct.unpack_from(order + "HHIIHH", header, at)
        if tag == 0xFFFE:  # "extensible"
            (tag,) = struct.unpack_from(order + "H", header, at + 24)
        if b"ds64" in chunks:
            (size,) = struct.unpack_from("<Q", header, chunks[b"ds64"] + 8)
    except (struct.error, LookupError) as error:
        raise AsrOracleError(f"{name}: its WAV header is cut short or damaged") from error
    check_layout(name, rate, channels)
    codec = _BYTE_CODECS.get((tag, bits), {1: f"s{bits}", 3: f"f{bits}"}.get(tag, ""))
    # Programs that write to a pipe leave about the largest signed or unsigned size.
    size = None if any(0 <= 2**n - size < 1 << 16 for n in (31, 32, 63, 64)) else size
    return Layout(codec, rate, channels, size, order), length


def read_plain_clip(path: str) -> tuple[np.ndarray, int] | None:
    """The samples and the rate of a short, whole, mono WAV of 16 bits, and None of anything else.

    To open a Recording takes as long as to decode such a clip, which most corpora consist of.
    """
    with suppress(OSError, ValueError, struct.error, AsrOracleError):
        size = os.stat(path).st_size  # noqa: PTH116 (a pipe's is 0, so it is left unread)
        if path.endswith((".wav", ".WAV")) and _PLAIN_HEADER.size < size <= _MOST_CLIP_BYTES:
            descriptor = os.open(path, _READ_BYTES)  # a file object would stat it again
            try:
                data = os.read(descriptor, size)
            finally:
                os.close(descriptor)
            riff, form, rate, rest, count = _PLAIN_HEADER.unpack_from(data)
            if (riff, form, rest) == _PLAIN and _PLAIN_HEADER.size + count == len(data):
                check_layout(path, rate, 1)
                return np.frombuffer(data, "<i2", offset=_PLAIN_HEADER.size), rate
    return None


class PcmRecording(Recording):
    def __init__(self, name: str, source: Lookahead, layout: Layout, left: int | None) -> None:
        """`source` is at the first sample. `left` counts its bytes, unless it is a pipe."""
        self._bytes, self._layout, self._size = source, layout, layout.size
        self._frame_bytes = SAMPLE_BYTES[layout.codec] * layout.channels
        frames = left and left // self._frame_bytes
        super().__init__(name, layout.rate, layout.channels, frames, self._read())
        self._can_skip = min(left or 0, sys.maxsize if layout.size is None else layout.size)

    def seek(self, frame: int) -> int:
        frame = min(frame, self._can_skip // self._frame_bytes)
        if skipped := frame * self._frame_bytes:
            self._bytes.file.seek(skipped - len(self._bytes.ahead), os.SEEK_CUR)
            self._bytes.ahead, self._size = b"", self._size and self._size - skipped
        return frame

    def _read(self) -> Iterator[np.ndarray]:
        yield from self._part(self._layout._replace(size=self._size))
        while self._bytes.ahead:  # another WAV is joined on
            layout, self.flaw = Layout("", 0), "a WAV joined to its end is damaged or compressed"
            with suppress(AsrOracleError):
                layout, header = peek_wav(self.name, self._bytes)
            if layout.codec not in SAMPLE_BYTES:
                return
            self._bytes.read(header)
            resamplers = [Resampler(layout.rate, self.sample_rate) for _ in range(self.channels)]
            for block in self._part(layout):
                tracks = block.T if layout.channels == self.channels else repeat(block.mean(1))
                yield np.column_stack(list(map(Resampler.feed, resamplers, tracks)))
            yield np.column_stack([each.finish() for each in resamplers])

    def _part(self, layout: Layout) -> Iterator[np.ndarray]:
        decoder, missing = PcmDecoder(layout.codec, layout.channels, layout.order), layout.size or 0
        for data in self._bytes.pieces(missing):
            missing -= len(data)
            yield decoder.feed(data)
        self.flaw = CUT_SHORT if 0 < missing < 2**60 else None  # raw samples have no end
        runs_on = layout.size is None or MORE_SAMPLES.match(self._bytes.peek(SIGNATURE_BYTES))
        yield from (decoder.feed(data) for data in self._bytes.until("WAV") if runs_on)
