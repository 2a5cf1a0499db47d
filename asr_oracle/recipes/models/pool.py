"""All the audio that a bundled model trains on: real speech, synthetic speech and noise."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from random import Random

import numpy as np

from asr_oracle.corpus import read_utterances
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.errors import AsrOracleError
from asr_oracle.features import SAMPLE_RATE
from asr_oracle.files.arrays import read_arrays, write_arrays
from asr_oracle.recipes.corpus import SPLITS, Corpus, Sets
from asr_oracle.recipes.engine import Config, Run
from asr_oracle.recipes.models.prompts import make_prompt
from asr_oracle.training.augment.sounds import make_crowds, make_sounds, vary_noise
from asr_oracle.training.augment.synthesis import check_engine, synthesize
from asr_oracle.training.oracles.encoder import encode_clips
from asr_oracle.training.read.clips import ENCODER_RATE, Clip, load_clips

NOISE = "noise"
_SHARD_CLIPS = 256
_FEWEST_FRAMES = 10
_RARE = 400  # clips of one text
_SOUNDS = 500  # of each kind; a student learns a few dozen by heart, and hears digits in others
_CROWDS = 90
_SHORT_NOISE = 6 * SAMPLE_RATE


def sets_folder(corpus: Path) -> Path:
    return corpus / "sets" if (corpus / "sets").is_dir() else corpus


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
        config = run.config
        self._run, self._seed = run, config["seed"]
        self._real = {
            name: _spread(own, config["most_of_a_speaker"].get(name))
            for name, own in train.items()
            if config["whole"].get(name) != 0
        }
        self._noise = self._real.pop(NOISE, [])
        self.engines = {name: count for name, count in config["prompts"].items() if count}
        for engine in self.engines:
            check_engine(engine)
        sizes = {name: len(own) for name, own in self._real.items()}
        self.origin = [digest, sizes, self.engines, self._seed]

    @cached_property
    def _sources(self) -> Sets:
        sentences = [
            each.words or ()
            for name, own in self._real.items()
            for each in own
            if name.endswith("-other") and len(each.words or ()) > 5
        ]

        def say(engine: str, folder: Path) -> None:
            random = Random(f"{engine} {self._seed}")
            texts = [make_prompt(random, sentences) for _ in range(self.engines[engine])]
            synthesize(engine, texts, folder / "speech.jsonl", self._seed)

        sources = dict(self._real)
        for engine in self.engines:
            step = f"synthetic/{engine}"
            self._run.step(step, partial(say, engine), [step, self.origin])
            sources[engine] = read_utterances(self._run.step_folder(step) / "speech.jsonl")
        return sources

    @cached_property
    def speech(self) -> list[Clip]:
        """With the encoder's features, unless no oracle is wanted."""
        config, clips = self._run.config, []
        for source, utterances in self._sources.items():
            for first in range(0, len(utterances), _SHARD_CLIPS):
                some = utterances[first : first + _SHARD_CLIPS]
                own = [
                    replace(c, samples=c.audio().astype("f2"), source=source)
                    for c in load_clips(some)
                ]
                if has_oracle(config):
                    rows = self._encoded(f"encoded/{source}-{first}", some)
                    own = [_with_rows(c, each) for c, each in zip(own, rows, strict=True)]
                clips += [clip for clip in own if clip.frames >= _FEWEST_FRAMES]
        return clips

    def _encoded(self, step: str, utterances: Sequence[Utterance]) -> list[np.ndarray]:
        encoder = self._run.config["oracle"]["encoder"]

        def encode(folder: Path) -> None:
            clips = encode_clips(encoder, load_clips(utterances, rate=ENCODER_RATE))
            rows = [np.asarray(clip.encoded) for clip in clips]
            arrays = {"rows": np.concatenate(rows), "ends": np.cumsum(list(map(len, rows)))}
            write_arrays(folder / "rows.safetensors", arrays, {})

        self._run.step(step, encode, [step, self.origin, encoder])
        arrays, _ = read_arrays(
            self._run.step_folder(step) / "rows.safetensors", "remove its folder"
        )
        return np.split(arrays["rows"], arrays["ends"][:-1])

    @cached_property
    def not_speech(self) -> dict[str, list[np.ndarray]]:
        every = enumerate(clip.audio() for clip in load_clips(self._noise))
        noises = [samples for at, samples in every if not is_dev_noise(at, samples)]
        return {NOISE: noises + vary_noise(noises), **make_sounds(_SOUNDS, self._seed)}

    @property
    def backgrounds(self) -> list[np.ndarray]:
        """What is added to speech."""
        sounds = self.not_speech
        talkers = [np.asarray(clip.samples) for clip in self.speech if clip.frames > 400]
        crowds = make_crowds(talkers, _CROWDS if talkers else 0, self._seed)
        return [*sounds[NOISE], *sounds["music"][:30], *sounds["clatter"][:50], *crowds]


def _with_rows(clip: Clip, encoded: np.ndarray) -> Clip:
    """Read at another rate, a file may be a sample longer or shorter, and so a step."""
    steps = (clip.frames + 1) // 2
    if len(encoded) < steps:
        encoded = np.pad(encoded, ((0, steps - len(encoded)), (0, 0)), "edge")
    return replace(clip, encoded=encoded[:steps])


def is_dev_noise(place: int, samples: np.ndarray) -> bool:
    """A fifth of the short noises is left for dev, in runs, as neighbours share recordings."""
    return place // 3 % 5 == 0 and len(samples) <= _SHORT_NOISE


def has_oracle(config: Config) -> bool:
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
