"""Finding the recordings in a folder."""

import os
import re
from pathlib import Path

from asr_oracle.audio.signatures import HEADERLESS, SIGNATURE_BYTES, identify
from asr_oracle.errors import warn

# A file named like audio is listed whatever it holds, so that a damaged one is reported.
_AUDIO = """.3gp .aac .aif .aifc .aiff .amr .au .caf .flac .m4a .m4b .mka .mp2 .mp3 .mp4 .oga .ogg
    .opus .rf64 .shn .sph .w64 .wav .wave .weba .webm .wma .wv"""
# Extensions of what is never plain samples, though it has no signature that we know.
COMPRESSED = r"\.(mp[123ag]|mpeg|mpga|aac|adts|e?ac3|dts|ape|tta|voc|avi|flv|mkv|mov|m?2?ts|r[am]"
COMPRESSED += r"|vob|awb|ds[2s]|adpcm|g7(19|23|26).*|ilbc|silk|siren\d+|speex|qcp)$"
AUDIO_SUFFIXES = frozenset({*_AUDIO.split(), *HEADERLESS})
RAW_SUFFIXES = frozenset({".pcm", ".raw", ".s16", ".s32", ".f32"})
_PERHAPS_AUDIO = rf"(?i)\.(raw|pcm|snd|vox|g711|l16|[su][bw]|[suf]\d+(le)?|wav.gz)$|{COMPRESSED}"


def find_audio(folder: str | Path, *, raw: bool = False) -> list[Path]:
    """Every file that is named like audio or starts like it, and is not hidden, by path."""
    return [Path(each) for each in audio_paths(folder, raw)]


def audio_paths(folder: str | Path, raw: bool) -> list[str]:
    """The same as strings. To make and sort Paths takes a third as long as to decode a clip."""
    suffixes = tuple(AUDIO_SUFFIXES | RAW_SUFFIXES if raw else AUDIO_SUFFIXES)
    found, visited = [], set()
    for parent, folders, names in os.walk(Path(folder), onerror=_report, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:  # a link may lead back
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        prefix = "" if Path(parent) == Path() else os.path.join(Path(parent), "")  # noqa: PTH118
        for name in sorted(name for name in names if not name.startswith("._")):
            path = prefix + name
            is_audio = name.lower().endswith(suffixes) or starts_like_audio(Path(path))
            if is_audio and not name.startswith("."):
                found.append(path)
            elif is_audio or re.search(_PERHAPS_AUDIO, name):
                warn(f"{path}: left out; if it is audio, give its name, or --raw-rate if it is raw")
    return sorted(found, key=lambda path: os.path.normcase(path).split(os.sep))  # noqa: PTH206


def starts_like_audio(path: Path) -> bool:
    try:
        if path.is_file():
            with path.open("rb") as file:
                return identify(file.read(SIGNATURE_BYTES)) is not None
    except OSError as error:
        _report(error)
    return False


def _report(error: OSError) -> None:
    warn(f"{error.filename}: left out: {error.strerror}")
