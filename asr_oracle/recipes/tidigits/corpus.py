"""Reading TIDIGITS (LDC93S10), whichever release, and splitting it by speaker.

The releases differ only in letter case, suffix and the folders above `train` and `test`.
"""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from asr_oracle.corpus.digit_words import DIGIT_NAMES
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.errors import AsrOracleError, warn
from asr_oracle.recipes.corpus import Corpus, grouped

CREDIT = "TIDIGITS: R. Gary Leonard and George Doddington, Texas Instruments; LDC93S10"
PAPER_TRAIN, PAPER_TEST = 15_322, 1_000
PAPER_DEV = 1_001  # what the paper's two sets leave of the adults' 17,323 recordings
STANDARD_DEV_SHARE = 0.1

_WORDS = dict(zip("z123456789o", (*DIGIT_NAMES, "oh"), strict=True))
_PATH_END = re.compile(
    r"/(?P<part>train|test)/(?P<group>man|woman|boy|girl)/(?P<code>[^/.][^/]*)/"
    r"(?P<name>(?P<digits>[1-9zo]+)[ab])\.(?:wav|flac|sph)$"
)


@dataclass(frozen=True)
class _Speaker:
    name: str
    part: str  # the corpus's own split: "train" or "test"
    age: str  # "adults" or "children"
    utterances: list[Utterance]


def read_tidigits(
    folder: Path, split: str = "standard", speakers: str = "all", split_seed: int = 0
) -> Corpus:
    """`split` is "standard" or "paper"; `speakers` is "all", "adults" or "children"."""
    everyone = [each for each in _find_speakers(folder) if speakers in ("all", each.age)]
    # A hash gives the same order under every version of Python and NumPy.
    everyone.sort(key=lambda each: hashlib.sha256(f"{split_seed} {each.name}".encode()).digest())
    splits = _paper_split(everyone) if split == "paper" else _standard_split(everyone)
    for name, members in splits.items():
        if not members:
            raise AsrOracleError(
                f"{folder}: no speaker is left for the {name} set of the {split} split; "
                "give the folder that holds all of TIDIGITS, both train and test"
            )
    train, dev, test = (
        grouped(sorted(splits[name], key=lambda member: member[1].id))
        for name in ("train", "dev", "test")
    )
    count = sum(len(each.utterances) for each in everyone)
    description = f"{count:,} recordings in the layout of TIDIGITS, {split} split"
    return Corpus(train, dev, test, description, (CREDIT,))


def _members(speakers: list[_Speaker]) -> list[tuple[str, Utterance]]:
    return [(speaker.age, each) for speaker in speakers for each in speaker.utterances]


def _standard_split(speakers: list[_Speaker]) -> dict[str, list[tuple[str, Utterance]]]:
    """The corpus's own test set. It has no dev set, so some training speakers become one."""
    train, dev = [], []
    for age in ("adults", "children"):
        peers = [each for each in speakers if each.part == "train" and each.age == age]
        held_out = max(1, round(STANDARD_DEV_SHARE * len(peers))) if len(peers) > 1 else 0
        dev += peers[:held_out]
        train += peers[held_out:]
    if not dev and len(train) > 1:
        dev.append(train.pop())
    test = [each for each in speakers if each.part == "test"]
    return {"train": _members(train), "dev": _members(dev), "test": _members(test)}


def _paper_split(speakers: list[_Speaker]) -> dict[str, list[tuple[str, Utterance]]]:
    """The paper's sizes, or their proportions in a smaller copy. Children only fill up."""
    waiting = sorted(speakers, key=lambda each: each.age != "adults")
    total = sum(len(each.utterances) for each in speakers)
    scale = min(1.0, total / (PAPER_TRAIN + PAPER_TEST + PAPER_DEV))

    def take(size: int, speakers_to_leave: int) -> list[_Speaker]:
        taken: list[_Speaker] = []
        while (
            len(waiting) > speakers_to_leave and sum(len(each.utterances) for each in taken) < size
        ):
            taken.append(waiting.pop(0))
        return taken

    test = take(max(1, round(scale * PAPER_TEST)), speakers_to_leave=2)
    train = take(round(scale * PAPER_TRAIN), speakers_to_leave=1)
    dev = take(PAPER_TEST, speakers_to_leave=0)
    return {
        "train": _members(train)[:PAPER_TRAIN],
        "dev": _members(dev),
        "test": _members(test)[:PAPER_TEST],
    }


def _find_speakers(folder: Path) -> list[_Speaker]:
    recordings: dict[tuple[str, str, str], dict[str, tuple[Path, str]]] = {}
    copies = []
    for path in _files_under(folder):
        if match := _PATH_END.search(path.as_posix().lower()):
            takes = recordings.setdefault((match["part"], match["group"], match["code"]), {})
            if takes.setdefault(match["name"], (path, match["digits"]))[0] != path:
                copies.append(path)
    if not recordings:
        raise AsrOracleError(
            f"{folder}: not TIDIGITS: no file in it has a path like train/man/ae/12za.wav "
            "(.wav or .flac, in either letter case); unpack the corpus and give its folder"
        )
    if copies:
        warn(
            f"{folder}: {len(copies)} recordings are there twice, such as {copies[0]}; "
            "each is used once"
        )

    bearers = Counter(code for _, _, code in recordings)
    speakers = []
    for (part, group, code), takes in recordings.items():
        speaker = code if bearers[code] == 1 else f"{part}-{group}-{code}"
        utterances = [
            Utterance(f"{speaker}_{name}", path, tuple(_WORDS[each] for each in digits), speaker)
            for name, (path, digits) in sorted(takes.items())
        ]
        age = "adults" if group in ("man", "woman") else "children"
        speakers.append(_Speaker(speaker, part, age, utterances))
    return speakers


def _files_under(folder: Path) -> Iterator[Path]:
    """In order, and through links, as the three discs are often linked into one folder."""
    visited = set()
    for parent, folders, files in os.walk(folder.absolute(), followlinks=True):
        real = Path(parent).resolve()
        folders[:] = [] if real in visited else sorted(folders)
        if real not in visited:
            yield from (Path(parent, name) for name in sorted(files))
        visited.add(real)
