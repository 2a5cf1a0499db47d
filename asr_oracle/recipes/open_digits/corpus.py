"""The open digit corpora, from their publishers' files or from manifests already made."""

import tomllib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from asr_oracle.corpus import read_utterances
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.errors import AsrOracleError
from asr_oracle.recipes.corpus import SPLITS, Corpus, Sets, evenly_spaced, grouped, sets_folder
from asr_oracle.recipes.open_digits.publishers import ENGLISH, Publisher

# FSDD's one dev speaker has 500 recordings, which would outvote all other dev speakers.
MOST_DEV_UTTERANCES_OF_A_SPEAKER = 150


def read_open_corpora(folder: Path, publishers: Sequence[Publisher] = ENGLISH) -> Corpus:
    """Read `sets/NAME-digits-SPLIT.jsonl` where there are such, else the corpora as downloaded."""
    splits: dict[str, Sets] = {split: {} for split in SPLITS}
    for publisher in publishers:
        found = _from_manifests(folder, publisher) or _from_download(folder, publisher)
        if not found:
            raise AsrOracleError(
                f"{folder}: the {publisher.name} corpus is not in it: found neither "
                f"sets/{publisher.name}-digits-train.jsonl nor files like {publisher.landmark}"
            )
        for split in SPLITS:
            if found.get(split):
                splits[split][publisher.name] = found[split]
    for split, sets in splits.items():
        if not sets:
            raise AsrOracleError(f"{folder}: has no {split} speaker; give the whole corpus")
    splits["dev"] = {name: _thinned(members) for name, members in splits["dev"].items()}
    names = ", ".join(publisher.name for publisher in publishers)
    credits = tuple(publisher.credit for publisher in publishers)
    description = f"the digit utterances of open corpora ({names})"
    train, dev, test = splits.values()
    return Corpus(train, dev, test, description, credits, "It never saw TIDIGITS.")


def _held_out(publisher: Publisher) -> dict[str, str]:
    """Speaker -> "dev" or "test"."""
    table = tomllib.loads(Path(__file__).with_name("held_out.toml").read_text(encoding="utf-8"))
    return {
        f"{publisher.name}-{speaker}": split
        for split, speakers in table[publisher.name].items()
        for speaker in speakers.split()
    }


def _from_download(folder: Path, publisher: Publisher) -> Sets:
    held_out = _held_out(publisher)
    return grouped((held_out.get(x.speaker or "", "train"), x) for x in publisher.read(folder))


def _from_manifests(folder: Path, publisher: Publisher) -> Sets:
    sets = sets_folder(folder)
    paths = {split: sets / f"{publisher.name}-digits-{split}.jsonl" for split in SPLITS}
    found = {
        split: [_named(publisher, each) for each in read_utterances(path)]
        for split, path in paths.items()
        if path.is_file()
    }
    if "train" in found and "dev" not in found:
        held_out, train = _held_out(publisher), found["train"]
        found["dev"] = [each for each in train if held_out.get(each.speaker or "") == "dev"]
        found["train"] = [each for each in train if held_out.get(each.speaker or "") != "dev"]
    return found


def _named(publisher: Publisher, utterance: Utterance) -> Utterance:
    """With an id that no utterance of another manifest has."""
    name = f"{publisher.name}-{utterance.audio.parent.name}-{utterance.audio.stem}"
    return replace(utterance, id=f"{name}-{utterance.start:g}" if utterance.start else name)


def _thinned(utterances: list[Utterance]) -> list[Utterance]:
    in_order = sorted(utterances, key=lambda each: each.id)
    by_speaker = grouped((each.speaker or each.id, each) for each in in_order)
    most = MOST_DEV_UTTERANCES_OF_A_SPEAKER
    return [each for own in by_speaker.values() for each in evenly_spaced(own, most)]
