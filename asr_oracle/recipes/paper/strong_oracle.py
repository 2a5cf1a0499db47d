"""A pretrained encoder's head as an oracle. The corpus is encoded once, for all seeds."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from asr_oracle.corpus import read_clip
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.model.model import Model
from asr_oracle.recipes.corpus import SPLITS
from asr_oracle.recipes.paper.bench import Bench
from asr_oracle.training.fit.trainer import FitSettings
from asr_oracle.training.oracles.encoder import load_encoder
from asr_oracle.training.oracles.head import STEP, fit_head
from asr_oracle.training.oracles.models import ModelOracle
from asr_oracle.training.oracles.protocol import ClipOracle
from asr_oracle.training.read.clips import ENCODER_RATE, Clip

_CLIPS_A_STEP = 1000  # all that an interruption can lose
_FEATURES_FILE = "features.npy"


class StrongOracle(ClipOracle):
    def __init__(self, bench: Bench, head: Model) -> None:
        self._bench, self._head = bench, ModelOracle(head)
        self.units, self.log_priors = self._head.units, head.log_priors
        self.sample_rate, self.hop_ms = self._head.sample_rate, self._head.hop_ms

    def outputs(self, clips: Sequence[Clip]) -> list[np.ndarray]:
        return self._head.outputs(_with_features(self._bench, clips))


def fit_strong_oracle(bench: Bench, labelled: Sequence[Clip], seed: int, folder: Path) -> Model:
    settings = bench.run.config["encoder"]
    clips = [
        replace(clip, step=STEP, labels=np.asarray(clip.labels)[::STEP])
        for clip in _with_features(bench, labelled)
    ]
    how = FitSettings(settings["epochs"], seed=seed)
    return fit_head(settings["name"], clips, bench.lexicon, how, folder=folder)[0]


def _with_features(bench: Bench, clips: Sequence[Clip]) -> list[Clip]:
    """A clip that is not the corpus's own has none, and is encoded when it is heard."""
    features = _features_of(bench)
    return [replace(clip, encoded=features.get(id(clip.samples))) for clip in clips]


@lru_cache(1)
def _features_of(bench: Bench) -> dict[int, np.ndarray]:
    """Mapped from the disk, by the identity of a clip's samples, which all its versions share."""
    run, name = bench.run, bench.run.config["encoder"]["name"]
    features: dict[int, np.ndarray] = {}
    for split in SPLITS:
        utterances, clips = bench.corpus.pooled(split), bench.material(split).clips()
        for at in range(0, len(clips), _CLIPS_A_STEP):
            some, step = slice(at, at + _CLIPS_A_STEP), f"encoder/{split}-{at}"
            lengths = [-(-clip.frames // STEP) for clip in clips[some]]
            work = partial(_encode, name, utterances[some], lengths)
            run.step(step, work, [step, name, bench.digest])
            rows = np.asarray(np.load(run.step_folder(step) / _FEATURES_FILE, "r"))
            own = np.split(rows, np.cumsum(lengths[:-1], dtype=int))
            features |= {id(clip.samples): x for clip, x in zip(clips[some], own, strict=True)}
    return features


def _encode(name: str, utterances: list[Utterance], lengths: list[int], folder: Path) -> None:
    """From the recordings, which may have more bandwidth than the bench keeps."""
    encoded = load_encoder(name).encode([read_clip(each, ENCODER_RATE) for each in utterances])
    cut = [rows[:length] for rows, length in zip(encoded, lengths, strict=True)]
    np.save(folder / _FEATURES_FILE, np.concatenate(cut))
