"""Oracles made of trained models: a network, a pretrained encoder's head, or an ensemble."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from asr_oracle.acoustic.scores import Acoustics
from asr_oracle.decoding.alignment import force_align
from asr_oracle.decoding.offline import decode_words
from asr_oracle.errors import UsageError
from asr_oracle.features import HOP_MS, SAMPLE_RATE
from asr_oracle.model.file import read_model
from asr_oracle.model.lexicon import Lexicon
from asr_oracle.model.model import Model
from asr_oracle.training.align.tying import merged_units
from asr_oracle.training.oracles.protocol import ClipOracle, Oracle, check_oracle, name_of
from asr_oracle.training.oracles.targets import check_units, targets_for
from asr_oracle.training.read.clips import ENCODER_RATE, Clip

# A head that has seen few clips is far surer of a word than of each step, so this much of its
# targets goes to the path that it decodes.
_HEADS_PATH_SHARE = 0.7


class ModelOracle(ClipOracle):
    """The paper's oracle: the output activations of a trained network."""

    def __init__(
        self, model: Model, name: str = "the oracle network", path_share: float = 0
    ) -> None:
        self._path_share = _HEADS_PATH_SHARE if model.encoder else path_share
        self.model, self.name, self.cues = model, name, model.network.cues
        self.lexicon, self.log_priors = model.lexicon, model.log_priors
        self.units = model.lexicon.units
        self.sample_rate = ENCODER_RATE if model.encoder else SAMPLE_RATE
        self.hop_ms = float(HOP_MS * model.network.step)

    def outputs(self, clips: Sequence[Clip]) -> list[np.ndarray]:
        network, outputs = self.model.network, []
        for logits in logits_of(self.model, clips):
            vectors = np.exp(network.log_outputs(logits))
            if self._path_share and len(path := _best_path(self.model, logits)):
                vectors *= 1 - self._path_share
                vectors[np.arange(len(path)), path] += self._path_share
            outputs.append(np.c_[vectors, expit(logits[:, network.units :])])
        return outputs


def _best_path(model: Model, logits: np.ndarray) -> np.ndarray:
    """Through the words that the model hears. Between them is silence, or a filler if likelier."""
    scores, lexicon = model.frame_scores(logits), model.lexicon
    words = decode_words(scores, lexicon, model.decoder)
    between = np.array(
        [0, *(unit for phone in lexicon.fillers for unit in lexicon.units_of((phone,)))]
    )
    likeliest = between[logits[:, between].argmax(1)]
    scores[:, 0] = scores[:, between].max(1)
    path = found.units(lexicon) if (found := force_align(scores, lexicon, words)) else likeliest
    return np.where(path > 0, path, likeliest)


class Coarsened(ClipOracle):
    """A model's targets for a student with the same phones, tied into fewer units."""

    def __init__(self, oracle: ModelOracle, lexicon: Lexicon) -> None:
        if oracle.lexicon.phones != lexicon.phones:
            raise UsageError(f"{oracle.name}: its phones are not the student's; english has them")
        self.name, self.sample_rate, self.hop_ms = oracle.name, oracle.sample_rate, oracle.hop_ms
        self.units, self.model, self._oracle = lexicon.units, oracle.model, oracle
        self.sums = np.eye(len(self.units), dtype="f4")[merged_units(oracle.lexicon, lexicon)]

    def outputs(self, clips: Sequence[Clip]) -> list[np.ndarray]:
        return [each[:, : len(self.sums)] @ self.sums for each in self._oracle.outputs(clips)]


class Ensemble(ClipOracle):
    """The mean of several oracles' targets. Each may have its own sample rate and hop."""

    def __init__(self, oracles: Sequence[Oracle]) -> None:
        if not oracles:
            raise UsageError("an ensemble needs at least one oracle")
        self.members, self.units = tuple(oracles), tuple(oracles[0].units)
        for each in oracles:
            check_units(each, self.units, name_of(oracles[0]))
        self.name = f"ensemble of {', '.join(map(name_of, oracles))}"
        self.sample_rate = max(SAMPLE_RATE, *(each.sample_rate for each in oracles))
        self.hop_ms = HOP_MS * (2 if all(each.hop_ms >= 2 * HOP_MS for each in oracles) else 1)
        self.cues = min(getattr(each, "cues", 0) for each in oracles)
        self.lexicon = getattr(oracles[0], "lexicon", None)
        self.log_priors = mean_log_priors(oracles, self.units)

    def outputs(self, clips: Sequence[Clip]) -> list[np.ndarray]:
        clips = [replace(clip, step=int(self.hop_ms) // HOP_MS) for clip in clips]
        opinions = (targets_for(each, clips, self.units, self.cues) for each in self.members)
        return [np.mean(each, axis=0) for each in zip(*opinions, strict=True)]


def logits_of(model: Model, clips: Sequence[Clip]) -> Iterator[np.ndarray]:
    if model.network.is_int8 and model.network.output == "softmax" and not model.encoder:
        # The C is several times as quick. Without priors, its scores are logits too.
        acoustics = Acoustics(replace(model, log_priors=np.zeros_like(model.log_priors)))
        return (acoustics.scores_of_features(clip.features) for clip in clips)
    if not model.encoder:
        return (model.network.logits(clip.features) for clip in clips)
    from asr_oracle.training.oracles.encoder import encode_clips  # which brings torch

    head = replace(model.network, step=1)  # the encoder has taken the step
    return (head.logits(np.asarray(c.encoded, "f4")) for c in encode_clips(model.encoder, clips))


def scores_of(model: Model, clips: Sequence[Clip]) -> Iterator[np.ndarray]:
    return map(model.frame_scores, logits_of(model, clips))


def mean_log_priors(oracles: Sequence[Any], units: Sequence[str]) -> np.ndarray | None:
    """An OTN's outputs copy its oracles', so they hold the oracles' priors and not the pool's."""
    if any(getattr(each, "log_priors", None) is None for each in oracles):
        return None
    shares = [np.exp(each.log_priors)[check_units(each, units)] for each in oracles]
    return np.log(np.mean(shares, axis=0)).astype(np.float32)


def as_oracle(source: Any) -> Oracle:
    """An oracle from itself, a model, a model's name or path, or a list of those: an ensemble."""
    if isinstance(source, str | os.PathLike):
        model = read_model(source if isinstance(source, str) else Path(source), as_oracle=True)
        return ModelOracle(model, Path(source).name)
    if isinstance(source, Sequence):
        members = [as_oracle(each) for each in source]
        return members[0] if len(members) == 1 else Ensemble(members)
    loaded = getattr(source, "model", source)  # as in what load_model returns
    if isinstance(loaded, Model) and not hasattr(source, "targets"):
        return ModelOracle(loaded)
    check_oracle(source)
    return source
