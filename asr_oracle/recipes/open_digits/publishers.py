"""The open corpora in their publishers' own layouts. Each reader yields its digit utterances."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from asr_oracle.audio import find_audio
from asr_oracle.corpus.digit_words import DIGIT_NAMES, DIGIT_WORDS
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.files.text import read_text

_ARABIC = ("صفر", "واحد", "اثنان", "ثلاثة", "أربعة", "خمسة", "ستة", "سبعة", "ثمانية", "تسعة")

Recording = tuple[Path, str, tuple[str, ...]]  # audio, speaker, words


@dataclass(frozen=True)
class Publisher:
    name: str
    aliases: tuple[str, ...]
    landmark: str  # for the message when nothing is found
    credit: str
    recordings: Callable[[Path, list[Path]], Iterator[Recording]]

    def read(self, folder: Path) -> list[Utterance]:
        return [
            Utterance(
                f"{self.name}-{path.parent.name}-{path.stem}", path, words, f"{self.name}-{speaker}"
            )
            for path, speaker, words in self.recordings(folder, find_audio(folder.absolute()))
            if words
        ]


def _strings(lines: Iterable[tuple[str, str]], audio: Iterable[Path]) -> Iterator[Recording]:
    """Those of the (name, text) that are digits alone. A recording's folder names its speaker."""
    paths = {path.stem: path for path in audio}
    for name, text in lines:
        words = tuple(text.lower().split())
        if name in paths and all(word in DIGIT_WORDS for word in words):
            yield paths[name], paths[name].parent.name.removeprefix("SPEAKER"), words


def _an4(folder: Path, audio: list[Path]) -> Iterator[Recording]:
    listing = "\n".join(map(read_text, sorted(folder.rglob("an4_*.transcription"))))
    lines = re.findall(r"^(?:<s>)?(.*?)(?:</s>)?[ \t]*\((.+)\)", listing, re.M)
    return _strings(((name, text) for text, name in lines), audio)


def _ocean(folder: Path, audio: list[Path]) -> Iterator[Recording]:
    listings = sorted([*folder.rglob("train/text"), *folder.rglob("test/text")])
    lines = re.findall(r"^(\S+)[ \t]+(.*)", "\n".join(map(read_text, listings)), re.M)
    return _strings(lines, (path for path in audio if path.parent.name.startswith("SPEAKER")))


def _fsdd(folder: Path, audio: list[Path]) -> Iterator[Recording]:
    for path in audio:
        if match := re.fullmatch(r"([0-9])_([a-z]+)_[0-9]+", path.stem):
            yield path, match[2], (DIGIT_NAMES[int(match[1])],)


def _in_folders(mark: str, words: Sequence[str], _: Path, audio: list[Path]) -> Iterator[Recording]:
    """A folder for each digit, named in English. A file's name has its speaker before `mark`."""
    for path in audio:
        if mark in path.stem and path.parent.name in DIGIT_NAMES:
            yield path, path.stem.partition(mark)[0], (words[DIGIT_NAMES.index(path.parent.name)],)


ENGLISH = (
    Publisher("an4", (), "etc/an4_train.transcription", "AN4: Carnegie Mellon University", _an4),
    Publisher(
        "fsdd",
        ("free-spoken-digit-dataset",),
        "recordings/0_jackson_0.wav",
        "Free Spoken Digit Dataset: Zohar Jackson and contributors, CC BY-SA 4.0",
        _fsdd,
    ),
    Publisher(
        "commands",
        ("speech-commands",),
        "eight/004ae714_nohash_0.wav",
        "Speech Commands: Pete Warden, 2017, CC BY 4.0",
        partial(_in_folders, "_nohash_", DIGIT_NAMES),
    ),
    Publisher(
        "ocean",
        ("speechocean762",),
        "train/text and WAVE/SPEAKER0001",
        "speechocean762: Zhang et al., 2021",
        _ocean,
    ),
)
ARABIC = Publisher(
    "arabic",
    ("arabic-commands",),
    "dataset/eight/00000001_NO_01.wav",
    "Arabic Speech Commands: Ghandoura et al., 2021, CC BY 4.0",
    partial(_in_folders, "_NO_", _ARABIC),
)
