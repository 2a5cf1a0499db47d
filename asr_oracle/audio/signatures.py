"""Telling a format from a file's first bytes or, where it has no header, from its name."""

import os
import re
from functools import lru_cache
from itertools import pairwise
from typing import Any

SIGNATURE_BYTES = 12
# Each is long enough that it does not occur in samples by chance. A bare MPEG frame has no
# such signature: its first two bytes are also a quiet sample.
SIGNATURES = {
    "WAV": rb"(?:RIFF|RIFX|RF64|BW64)....WAVE",
    "Wave64": rb"riff\x2e\x91\xcf\x11",
    "AIFF": rb"FORM....AIF[FC]",
    "CAF": rb"caff\x00\x01",
    "AU": rb"\.snd\x00\x00",
    "SPHERE": rb"NIST_1A",
    "FLAC": rb"fLaC[\x00\x80]\x00",
    "Ogg": rb"OggS\x00\x02",
    "MP3": rb"ID3[\x02-\x04]\x00",
    "MP4": rb"\x00\x00..ftyp(?!hei|hev|mif1|msf1|avif|crx )",  # the same box starts photographs
    "WebM": rb"\x1a\x45\xdf\xa3(.{1,4}\x42[\x82\x86\xf7]|\x01\x00{6})",
    "AMR": rb"#!AMR[-_\n]",
    "WMA": rb"\x30\x26\xb2\x75\x8e\x66",
    "WavPack": rb"wvpk",
    "Shorten": rb"ajkg[\x00-\x03]",
}
FRAME_START = rb"(\xff[\xe2\xe3\xf0-\xf3\xf8-\xfb])"  # of MP3 or AAC
_STARTS_ONCE = SIGNATURES.keys() - {"MP3", "WMA", "WavPack", "Shorten"}
_SCAN_BYTES = 1 << 18
_SMALLEST_FILE = 128  # an Ogg file of several tracks starts each within this of the one before
_notes: Any = lru_cache(maxsize=4096)(lambda identity: {})

# Extensions, as Asterisk, FreeSWITCH and sox use them: a codec, and the rate if they state one.
HEADERLESS: dict[str, tuple[str, int | None]] = {
    **dict.fromkeys((".ulaw", ".mulaw", ".ul", ".ulw", ".mu", ".pcmu", ".g711u"), ("ulaw", None)),
    **dict.fromkeys((".alaw", ".al", ".alw", ".pcma", ".g711a"), ("alaw", None)),
    **dict.fromkeys((".sln", ".slin"), ("s16", None)),
    **{f".sln{khz}": ("s16", 1000 * khz) for khz in (8, 12, 16, 24, 32, 48, 96, 192)},
    ".sln44": ("s16", 44100),
    **{f".{codec}": (codec, None) for codec in ("gsm", "g722", "g729")},
}


def identify(head: bytes) -> str | None:
    """The name of the format that starts with these bytes."""
    return next((kind for kind, start in SIGNATURES.items() if re.match(start, head, re.S)), None)


def has_mpeg_frames(head: bytes) -> bool:
    """MP3 or AAC with no tag. 16-bit samples may start as a frame does, but will not go on so."""
    return re.match(FRAME_START + rb"(?s:.{9,1500}?\1){4}", head) is not None


def joins(file: Any, kind: Any) -> list[int]:
    """Where further files start in this one. Both libraries lose audio there, in silence."""
    if "joins" not in (notes := notes_on(file)) and kind in _STARTS_ONCE:
        starts = {0}
        for at in range(0, file.seek(0, os.SEEK_END), _SCAN_BYTES):
            block = bytes_at(file, at, _SCAN_BYTES + SIGNATURE_BYTES)
            starts |= {at + each.start() for each in re.finditer(SIGNATURES[kind], block, re.S)}
        notes["joins"] = [b for a, b in pairwise(sorted(starts)) if b - a > _SMALLEST_FILE]
    return notes.get("joins", [])


def bytes_at(file: Any, start: int, count: int = SIGNATURE_BYTES) -> bytes:
    file.seek(start)
    return file.read(count)


def notes_on(file: Any) -> dict[str, Any]:
    """A place for what took a pass over the file to learn, so that its next segment need not."""
    status = os.fstat(file.fileno())
    identity = file.name, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return _notes(identity) if isinstance(file.name, str) else {}
