"""Thirteen words of Speech Commands, from its publisher's files or from manifests."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from asr_oracle.audio import find_audio
from asr_oracle.corpus import read_utterances
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.errors import AsrOracleError
from asr_oracle.files.text import read_text
from asr_oracle.recipes.corpus import SPLITS, Corpus, evenly_spaced, grouped, sets_folder

WORDS = {
    "yes", "no", "on", "off", "stop", "go", "up", "down", "left", "right", "bed", "cat", "happy",
}  # fmt: skip
_CREDIT = "Speech Commands: Pete Warden, 2017 and 2018, CC BY 4.0"
_LISTS = {"dev": "validation_list.txt", "test": "testing_list.txt"}


def read_words(folder: Path, most_clips: Mapping[str, int] | None = None) -> Corpus:
    """Each word is a training set of its own, so that all get the same share of the labels."""
    found, splits = _from_manifests(folder) or _from_download(folder), {}
    words = WORDS
    for split in SPLITS:
        own = [each for each in found.get(split, ()) if " ".join(each.words or ()) in words]
        if not own:
            raise AsrOracleError(
                f"{folder}: has no {split} recording of Speech Commands: found none in "
                f"sets/words-other-{split}.jsonl or files like yes/004ae714_nohash_0.wav; "
                "give the whole corpus"
            )
        splits[split] = evenly_spaced(own, (most_clips or {}).get(split, len(own)))
        words = {" ".join(each.words or ()) for each in splits["train"]}
    train = grouped((" ".join(each.words or ()), each) for each in splits["train"])
    dev, test = {"words": splits["dev"]}, {"words": splits["test"]}
    description = f"{len(train)} words of Speech Commands"
    return Corpus(train, dev, test, description, (_CREDIT,), words=tuple(train))


def _from_manifests(folder: Path) -> dict[str, list[Utterance]]:
    sets = sets_folder(folder)
    return grouped(
        (split, replace(each, id=f"{name}-{split}-{number}"))
        for name in ("words", "commands")
        for split in SPLITS
        if (path := sets / f"{name}-other-{split}.jsonl").is_file()
        for number, each in enumerate(read_utterances(path), 1)
    )


def _from_download(folder: Path) -> dict[str, list[Utterance]]:
    """With the publisher's split: that of its two lists, or of the rule that made them."""
    listed = {
        Path(line).name.partition("_nohash_")[0]: split
        for split, name in _LISTS.items()
        for path in folder.rglob(name)
        for line in read_text(path).split()
    }
    found: dict[str, Utterance] = {}  # the second version repeats the first
    for path in find_audio(folder.absolute()):
        speaker, marker, _ = path.stem.partition("_nohash_")
        if marker:
            name = f"{path.parent.name}-{path.stem}"
            found[name] = Utterance(name, path, (path.parent.name.lower(),), speaker)
    return grouped(
        (listed.get(str(each.speaker), "train") if listed else _split_of(str(each.speaker)), each)
        for each in found.values()
    )


def _split_of(speaker: str) -> str:
    per_cent = int(hashlib.sha1(speaker.encode()).hexdigest(), 16) % 2**27 * 100 / (2**27 - 1)
    return "dev" if per_cent < 10 else "test" if per_cent < 20 else "train"
