"""All the audio that a bundled model trains on: real speech, synthetic speech and noise."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path
from random import Random

import numpy as np

from asr_oracle.corpus import iter_clips, read_utterances
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.errors import AsrOracleError
from asr_oracle.features import SAMPLE_RATE
from asr_oracle.model.lexicon import Lexicon
from asr_oracle.recipes.corpus import SPLITS, Corpus, Sets, grouped, pooled, sets_folder
from asr_oracle.recipes.engine.run import Run
from asr_oracle.recipes.engine.settings import Settings
from asr_oracle.recipes.models.prompts import make_prompt
from asr_oracle.recipes.models.synthesis import check_engine, synthesize
from asr_oracle.recipes.models.vocabulary import lexicon_of
from asr_oracle.training.config import NOISE

_RARE = 400  # clips of one text
_SHORT_NOISE = 6 * SAMPLE_RATE


def read_sets(corpus: Path, split: str) -> Sets:
    """The manifests named SOURCE-SPLIT.jsonl."""
    paths = sorted(sets_folder(corpus).glob(f"*-{split}.jsonl"))
    return {path.name.removesuffix(f"-{split}.jsonl"): read_utterances(path) for path in paths}


def read_corpus(folder: Path) -> Corpus:
    splits = [read_sets(folder, split) for split in SPLITS]
    for split, sets in zip(SPLITS, splits, strict=True):
        if not any(name.endswith("-digits") for name in sets):
            raise AsrOracleError(
                f"{sets_folder(folder)}: has no manifest such as an4-digits-{split}.jsonl"
            )
        for name in [name for name in sets if name.endswith(NOISE)]:
            sets[name] = [replace(each, speaker=None) for each in sets[name]]
    train, dev, test = splits
    return Corpus(train, dev, test, "open speech")


class Pool:
    def __init__(self, run: Run, train: Sets, digest: str) -> None:
        config, seed = run.config, run.config["seed"]
        self._sources = {
            name: _spread(own, config["most_of_a_speaker"].get(name))
            for name, own in train.items()
            if config["whole"].get(name) != 0
        }
        noises = enumerate(iter_clips(self._sources.pop(NOISE, [])))
        self.noise = [each for at, (each, samples) in noises if not is_dev_noise(at, samples)]
        self._engines = {name: count for name, count in config["prompts"].items() if count}
        for engine in self._engines:
            check_engine(engine)
        origin = [digest, {name: len(own) for name, own in self._sources.items()}, seed]
        others = pooled(self._sources, [name for name in train if name.endswith("-other")])
        sentences = [each.words for each in others if each.words and len(each.words) > 5]

        def say(engine: str, folder: Path) -> None:
            random = Random(f"{engine} {seed}")
            texts = [make_prompt(random, sentences) for _ in range(self._engines[engine])]
            synthesize(engine, texts, folder / "speech.jsonl", seed)

        for engine, count in self._engines.items():
            run.step(step := f"synthetic/{engine}", partial(say, engine), [step, count, origin])
            self._sources[engine] = read_utterances(run.step_folder(step) / "speech.jsonl")

    def readable(self, share: float) -> tuple[Lexicon, Sets, Sets]:
        """The words' spelling; the speech with so much of its English transcripts; and the rest."""
        listed = [(name, each) for name, own in self._sources.items() for each in own]
        is_read = [
            name in self._engines or at * share % 1 < share for at, (name, _) in enumerate(listed)
        ]
        lexicon = lexicon_of(w for _, each in compress(listed, is_read) for w in each.words or ())
        transcribed, rest = [], []
        for (name, each), may_be in zip(listed, is_read, strict=True):
            if may_be and each.words and lexicon.words.keys() >= {*each.words}:
                transcribed.append((name, each))
            else:
                rest.append((name, replace(each, words=None)))
        return lexicon, grouped(transcribed), grouped(rest)


def is_dev_noise(place: int, samples: np.ndarray) -> bool:
    """A fifth of the short noises is left for dev, in runs, as neighbours share recordings."""
    return place // 3 % 5 == 0 and len(samples) <= _SHORT_NOISE


def has_oracle(config: Settings) -> bool:
    return config["student"]["oracle"] and config["oracle"]["encoder"] != "mfcc"


def _spread(utterances: Sequence[Utterance], most: int | None) -> list[Utterance]:
    """At most so many of each speaker, from all over the manifest; and every rare word."""
    sizes, seen, kept = Counter(each.speaker for each in utterances), Counter[str | None](), []
    texts = Counter(each.words for each in utterances)
    for each in utterances:
        size, at = sizes[each.speaker], seen[each.speaker]
        seen[each.speaker] += 1
        if not most or texts[each.words] <= _RARE or at * most // size != (at + 1) * most // size:
            kept.append(each)
    return kept
