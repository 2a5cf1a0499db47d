"""Choosing a reader for a file, a pipe or something in memory, by what it holds."""

import os
import re
import struct
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from io import BytesIO, FileIO, TextIOBase
from itertools import count, takewhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from asr_oracle.audio.arrays import ChunkReader, as_bytes
from asr_oracle.audio.folders import COMPRESSED
from asr_oracle.audio.pcm_reader import MORE_SAMPLES, Layout, Lookahead, PcmRecording, peek_wav
from asr_oracle.audio.recording import BLOCK_SAMPLES, CUT_SHORT, Recording
from asr_oracle.audio.samples import SAMPLE_BYTES, check_raw_codec, check_sample_rate
from asr_oracle.audio.signals import read_signals
from asr_oracle.audio.signatures import (
    FRAME_START,
    HEADERLESS,
    SIGNATURE_BYTES,
    bytes_at,
    has_mpeg_frames,
    identify,
    joins,
)
from asr_oracle.errors import AsrOracleError, UsageError, warn

STANDARD_INPUT = "-"
_STREAMABLE = ("WAV", "Ogg", "WebM", "FLAC", "MP3", "AU")
_NO_WAITING = {"probesize": "32", "max_probe_packets": "1"}
_MISREAD_BY_FFMPEG = (b"\x38\0", b"\x40\0")  # the WAV format tags of NMS ADPCM and G.721
_SNDFILE_KINDS = ("WAV", "Wave64", "AIFF", "AU", "CAF", "FLAC", "Ogg")
_SIZE_FIELDS = {"Wave64": "<16xQ", "AIFF": ">4xI", "AU": ">4xII"}
_CLIP_SAMPLES, _LARGEST_OGG_PAGE = 600_000, 65_307


@contextmanager
def open_audio(
    audio: Any, raw_rate: int | None = None, *, sample_rate: int | None = None, **options: Any
) -> Iterator[Recording]:
    """A path, "-", an open file, bytes, or samples at `sample_rate`. `options` are _Opener's."""
    is_path = isinstance(audio, str | os.PathLike)
    name = audio if is_path else getattr(audio, "name", None)
    name = os.fspath(name) if isinstance(name, str | os.PathLike) else "the audio"
    if isinstance(audio, TextIOBase):
        raise UsageError(f'{name}: is open as text; open it with "rb"')
    if (data := as_bytes(audio, options.get("raw_codec"))) is not None:
        audio = BytesIO(data)
    source: Any = data if data is not None else audio
    with ExitStack() as stack:
        try:
            if is_path and audio == STANDARD_INPUT:
                if sys.stdin is None or sys.stdin.isatty():
                    raise AsrOracleError("standard input: nothing is piped in")
                name = "standard input"
                audio = stack.enter_context(open(sys.stdin.fileno(), "rb", closefd=False))
            elif is_path:
                audio = stack.enter_context(Path(name.replace("\0", "\\0")).open("rb"))
            if hasattr(audio, "read"):
                rate = raw_rate if is_path or sample_rate is None else sample_rate
                audio = _Opener(name, stack, rate, **options).open(audio)
        except AsrOracleError:
            if data is not None and not identify(data[:SIGNATURE_BYTES]):  # samples after all
                check_sample_rate(sample_rate or raw_rate)
            raise
        except FileNotFoundError as error:
            raise AsrOracleError(f"{name}: no such file") from error
        except OSError as error:
            raise AsrOracleError(f"{name}: cannot read: {error.strerror or error}") from error
        if not isinstance(audio, Recording):
            frames, rate = ChunkReader().frames(audio), check_sample_rate(sample_rate)
            audio = Recording(name, rate, frames.shape[1], len(frames), [frames])
        is_file = is_path and source != STANDARD_INPUT and Path(source).is_file()
        if is_file or not (is_path or source is audio or hasattr(source, "read")):
            options["track"] = options.get("track") or 0  # so that it warns of them only once
            audio.reopen = partial(open_audio, source, raw_rate, sample_rate=sample_rate, **options)
        yield audio


def read_audio(
    path: Any, *, sample_rate: int = 8000, start: float = 0, end: Any = None, **options: Any
) -> np.ndarray:
    """The part from `start` to `end` seconds as (samples,) float32: one `channel`, or the mix."""
    channel = options.pop("channel", None)
    with open_audio(path, **options) as recording:
        recording.select(start, end)
        return read_signals(recording, "mix" if channel is None else channel, sample_rate)[:, 0]


class _Opener(NamedTuple):
    name: str
    stack: ExitStack
    raw_rate: int | None  # with this or `raw_codec`, what has no header is raw
    raw_codec: str | None = None
    track: int | None = None
    live: bool = False  # decode a pipe as it comes, where the format allows; no header is raw

    def open(self, file: Any) -> Recording:
        source = Lookahead(file)
        if identify(head := source.peek(SIGNATURE_BYTES)) == "MP3" and len(head) > 9:
            tag = sum(byte % 128 << 7 * at for at, byte in enumerate(head[9:5:-1]))
            tag += 20 if head[5] & 0x10 else 10  # an ID3 tag's size; it may precede any format
            if identify(source.peek(tag + SIGNATURE_BYTES)[tag:]) not in (None, "MP3"):
                source.read(tag)
        kind = identify(head := source.peek(SIGNATURE_BYTES))
        is_wav = kind == "WAV" or (head.startswith(b"RIFF") and len(head) < SIGNATURE_BYTES)
        layout, header = peek_wav(self.name, source) if is_wav else (self._raw(kind, source), 0)
        on_disk = isinstance(getattr(file, "raw", None), FileIO) and file.seekable()
        on_disk = on_disk and file.tell() == len(source.ahead)  # and from its first byte
        if layout.codec in SAMPLE_BYTES and not self.track:
            source.ahead = source.ahead[header:]
            left = os.fstat(file.fileno()).st_size - header if on_disk else None
            return PcmRecording(self.name, source, layout, left)
        if not head:
            raise AsrOracleError(f"{self.name}: is empty (0 bytes)")
        is_streamable = kind in _STREAMABLE and source.ahead[20:22] not in _MISREAD_BY_FFMPEG
        if kind and self.live and is_streamable and not on_disk:
            return self._by_ffmpeg(source, kind, is_wav, format=kind.lower(), **_NO_WAITING)
        if not on_disk:  # most formats need to seek
            from tempfile import TemporaryFile

            file = self.stack.enter_context(TemporaryFile())  # noqa: SIM115
            file.writelines(source.pieces())
        if layout.codec and not is_wav:
            return self._by_ffmpeg(file, layout.codec, format=layout.codec)
        end = header + (layout.size or 0)
        runs_on = is_wav and (layout.size is None or MORE_SAMPLES.match(bytes_at(file, end)))
        if runs_on or joins(file, kind):
            return self._by_ffmpeg(file, kind, runs_on)
        flaw, head = _flaw(file, kind, end), bytes_at(file, 0, 1024)
        coding = re.match(rb"(?s)NIST.*\s([\w-]+),embedded-(\w+)", head)
        if coding and coding.groups() != (b"pcm", b"shorten"):
            named = b" ".join(coding.groups()).decode().replace("ulaw", "mu-law")
            raise AsrOracleError(f"{self.name}: is {named} SPHERE; convert it with sph2pipe -p")
        is_simple = kind in _SNDFILE_KINDS and not self.track and head.count(b"OggS\0\2") < 2
        recording = (is_simple and self._by_libsndfile(file)) or self._by_ffmpeg(file, kind)
        recording.flaw = flaw
        return recording

    def _raw(self, kind: str | None, source: Lookahead) -> Layout:
        suffix = Path(self.name).suffix.lower()
        named, named_rate = HEADERLESS.get(suffix, (None, None))
        rate = 8000 if self.raw_rate is None else check_sample_rate(self.raw_rate)
        usual = named or (suffix[1:] if suffix in (".s32", ".f32", ".vox") else None)
        codec = check_raw_codec(self.raw_codec) if self.raw_codec else usual or "s16"
        may_be_raw = named or self.raw_rate or self.raw_codec or self.live
        if kind or re.match(COMPRESSED, suffix) or not may_be_raw:
            return Layout("", 0)
        is_framed = not (named or self.raw_codec) and re.match(FRAME_START, source.ahead)
        if is_framed and has_mpeg_frames(source.peek(4096)):
            return Layout("", 0)
        if usual not in (None, codec):
            warn(f"{self.name}: is named as {usual}, but read as --raw-codec {codec}")
        elif not (named or self.raw_rate or codec.endswith("law")):
            warn(f"{self.name}: taken as raw audio at 8,000 Hz, as no --raw-rate was given")
        return Layout(codec, named_rate or rate, size=sys.maxsize)

    def _by_ffmpeg(self, file: Any, kind: Any, runs_on: Any = False, **options: str) -> Any:
        from asr_oracle.audio.ffmpeg_reader import FfmpegRecording

        options |= {"ignore_length": "1"} if runs_on else {}
        recording = FfmpegRecording(self.name, file, kind, self.track, **options)
        return self.stack.enter_context(closing(recording))

    def _by_libsndfile(self, file: Any) -> Recording | None:
        import soundfile

        file.seek(0, os.SEEK_END)  # drops Python's buffer, as libsndfile will move the descriptor
        # A descriptor has no extension to guess from. libsndfile closes it, even on failure.
        os.lseek(descriptor := os.dup(file.fileno()), 0, os.SEEK_SET)
        with suppress(soundfile.LibsndfileError):
            sound = self.stack.enter_context(soundfile.SoundFile(descriptor))
            layout = self.name, sound.samplerate, sound.channels, sound.frames
            if sound.format in ("FLAC", "OGG"):
                # It is quicker than FFmpeg for a clip, but gives up at a gap or at damage.
                if sound.frames * sound.channels > _CLIP_SAMPLES:
                    return None
                frames = sound.read(dtype="float32", always_2d=True)
                return Recording(*layout, [frames]) if len(frames) == sound.frames else None
            read = partial(sound.read, BLOCK_SAMPLES // sound.channels, "float32", always_2d=True)
            recording = Recording(*layout, takewhile(len, (read() for _ in count())))
            if sound.seekable() and "DWVW" not in sound.subtype:
                recording.seek = lambda frame: sound.seek(min(frame, sound.frames))
            sound.seekable = lambda: False  # else it seeks after each read, and that may fail
            return None if "MPEG" in sound.subtype else recording  # it may stop early in that
        return None


def _flaw(file: Any, kind: Any, end: int) -> str | None:
    """A wrong size, which both libraries pass over in silence. `end` is that of a WAV."""
    head, size = bytes_at(file, 0, 1 << 16), file.seek(0, os.SEEK_END)
    if kind == "Ogg":
        tail = bytes_at(file, max(size - _LARGEST_OGG_PAGE, 0), _LARGEST_OGG_PAGE)
        page = tail[tail.rfind(b"OggS\0") :].ljust(27, b"\0")
        is_whole = page[5] & 4 and len(page) >= 27 + page[26] + sum(page[27 : 27 + page[26]])
        return None if is_whole else CUT_SHORT
    if kind == "CAF" and (data := re.search(rb"(?s)data(\0.{7})", head)):
        end = data.end() + int.from_bytes(data[1])
    elif field := _SIZE_FIELDS.get(kind):
        end = sum(struct.unpack_from(field, head.ljust(24))) + 8 * (kind == "AIFF")
    if kind in ("AIFF", "AU", "CAF") and 0 < end < size and MORE_SAMPLES.match(bytes_at(file, end)):
        return "its header leaves out the rest of the file, as when a recorder is killed"
    return CUT_SHORT if size < end < 0x7F000000 else None  # a larger size is written to a pipe
