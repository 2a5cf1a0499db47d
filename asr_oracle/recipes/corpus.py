"""A corpus as the recipes see it: named sets of utterances, split by speaker."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from asr_oracle.corpus import write_manifest
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.errors import AsrOracleError

SPLITS = ("train", "dev", "test")
Sets = dict[str, list[Utterance]]


@dataclass(frozen=True)
class Corpus:
    train: Sets
    dev: Sets
    test: Sets
    description: str  # for reports and model cards
    credits: tuple[str, ...] = ()
    caveat: str = ""  # a sentence for model cards

    def __post_init__(self) -> None:
        homes: dict[str, str] = {}
        for split in SPLITS:
            for utterance in self.pooled(split):
                speaker = utterance.speaker
                if speaker is not None and homes.setdefault(speaker, split) != split:
                    raise AsrOracleError(
                        f"{utterance.origin or utterance.audio}: speaker {speaker} is in both "
                        f"{homes[speaker]} and {split}; a speaker may be in only one"
                    )

    def pooled(self, split: str) -> list[Utterance]:
        return [utterance for members in getattr(self, split).values() for utterance in members]

    def fingerprint(self) -> Iterator[Path | str]:
        """All that a result can depend on. Moving the corpus changes none of it."""
        for split in SPLITS:
            for name, members in getattr(self, split).items():
                for each in members:
                    yield repr((split, name, each.words, each.speaker, each.start, each.end))
                    yield each.audio

    def write_manifests(self, folder: Path) -> None:
        """train.jsonl, dev.jsonl and test.jsonl, and one more for each of several test sets."""
        for split in SPLITS:
            write_manifest(self.pooled(split), folder / f"{split}.jsonl")
        if len(self.test) > 1:
            for name, members in self.test.items():
                write_manifest(members, folder / f"test-{name}.jsonl")


def evenly_spaced(utterances: list[Utterance], most: int) -> list[Utterance]:
    count = min(len(utterances), most)
    return [utterances[index * len(utterances) // count] for index in range(count)]


def grouped(named: Iterable[tuple[str, Utterance]]) -> Sets:
    sets: Sets = {}
    for name, utterance in named:
        sets.setdefault(name, []).append(utterance)
    return dict(sorted(sets.items()))
