"""A corpus as the recipes see it: named sets of utterances, split by speaker."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from asr_oracle.corpus import write_manifest
from asr_oracle.corpus.digit_words import DIGIT_NAMES
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.errors import AsrOracleError

SPLITS = ("train", "dev", "test")
Sets = dict[str, list[Utterance]]
Names = Collection[str] | None  # of some sets, or all


@dataclass(frozen=True)
class Corpus:
    train: Sets
    dev: Sets
    test: Sets
    description: str  # for reports and model cards
    credits: tuple[str, ...] = ()
    caveat: str = ""  # a sentence for model cards
    words: tuple[str, ...] = (*DIGIT_NAMES, "oh")

    @property
    def token(self) -> str:
        """What its errors are counted in."""
        return "digit" if "oh" in self.words else "word"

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

    def pooled(self, split: str, names: Names = None) -> list[Utterance]:
        return pooled(getattr(self, split), names)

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


def pooled(sets: Sets, names: Names = None) -> list[Utterance]:
    return [each for name, own in sets.items() if names is None or name in names for each in own]


def sets_folder(corpus: Path) -> Path:
    """Where a corpus of manifests has them."""
    return corpus / "sets" if (corpus / "sets").is_dir() else corpus


def evenly_spaced(utterances: list[Utterance], most: int) -> list[Utterance]:
    count = min(len(utterances), most)
    return [utterances[index * len(utterances) // count] for index in range(count)]


def grouped(named: Iterable[tuple[str, Utterance]]) -> Sets:
    sets: Sets = {}
    for name, utterance in named:
        sets.setdefault(name, []).append(utterance)
    return dict(sorted(sets.items()))
