"""Oracles made of trained models: a network, a pretrained encoder's head, or an ensemble."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from asr_oracle.acoustic.scores import Acoustics
from asr_oracle.errors import UsageError
from asr_oracle.features import HOP_MS, SAMPLE_RATE
from asr_oracle.model.file import read_model
from asr_oracle.model.lexicon import Lexicon
from asr_oracle.model.model import Model
from asr_oracle.training.align.tying import unit_shares
from asr_oracle.training.oracles.encoder_cache import encode_clips
from asr_oracle.training.oracles.protocol import ClipOracle, Oracle, check_oracle, name_of
from asr_oracle.training.oracles.targets import check_units, targets_for
from asr_oracle.training.read.clips import ENCODER_RATE, Clip


class ModelOracle(ClipOracle):
    """The paper's oracle: the output activations of a trained network.

    With `tied_as`, a lexicon of the same phones, they are summed into the units of that.
    """

    def __init__(
        self, model: Model, name: str = "the oracle network", tied_as: Lexicon | None = None
    ) -> None:
        self.model, self.name, self.cues = model, name, model.network.cues
        self.lexicon, self.log_priors, self.shares = model.lexicon, model.log_priors, None
        if tied_as and tied_as.phones == model.lexicon.phones:
            self.lexicon = replace(model.lexicon, tying=tied_as.tying)
        if self.lexicon.tying != model.lexicon.tying:
            self.shares = unit_shares(model.lexicon, self.lexicon)
            self.log_priors = np.log(np.exp(model.log_priors) @ self.shares + 1e-12)
        self.units = self.lexicon.units
        self.sample_rate = ENCODER_RATE if model.encoder else SAMPLE_RATE
        self.hop_ms = float(HOP_MS * model.network.step)

    def outputs(self, clips: Sequence[Clip]) -> list[np.ndarray]:
        network, outputs = self.model.network, []
        for logits in logits_of(self.model, clips):
            vectors = np.exp(network.log_outputs(logits))
            vectors = vectors if self.shares is None else vectors @ self.shares
            outputs.append(np.c_[vectors, expit(logits[:, network.units :])])
        return outputs


def with_shared_units(oracles: Sequence[Oracle], lexicon: Lexicon | None = None) -> list[Oracle]:
    """Tied as `lexicon` is; or without one, untied if their states are tied in different ways."""
    own = [each.lexicon for each in oracles if isinstance(each, ModelOracle)]
    if not lexicon and any(each.tying != own[0].tying for each in own):
        lexicon = replace(own[0], tying=None)

    def retied(oracle: Oracle) -> Oracle:
        if isinstance(oracle, Ensemble):
            return Ensemble(with_shared_units(oracle.members, lexicon))
        if isinstance(oracle, ModelOracle):
            return ModelOracle(oracle.model, oracle.name, lexicon)
        return oracle

    return [retied(each) if lexicon else each for each in oracles]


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
        return members[0] if len(members) == 1 else Ensemble(with_shared_units(members))
    loaded = getattr(source, "model", source)  # as in what load_model returns
    if isinstance(loaded, Model) and not hasattr(source, "targets"):
        return ModelOracle(loaded)
    check_oracle(source)
    return source
