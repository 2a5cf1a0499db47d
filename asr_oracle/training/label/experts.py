"""Who labels which pool, and what an OTN inherits from its oracles besides their targets."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from asr_oracle.features import HOP_MS
from asr_oracle.files.arrays import digest
from asr_oracle.model.file import model_bytes
from asr_oracle.model.lexicon import Lexicon
from asr_oracle.model.model import Model
from asr_oracle.training.blank import blank_model
from asr_oracle.training.oracles.models import Ensemble, ModelOracle, mean_log_priors
from asr_oracle.training.oracles.protocol import Oracle, name_of
from asr_oracle.training.oracles.targets import check_units, lexicon_of, targets_for
from asr_oracle.training.read.clips import Clip
from asr_oracle.training.read.pools import Pool


@dataclass(frozen=True)
class Expert:
    """An oracle and the pool that it labels. Plain oracle learning has one; bestnets, several."""

    oracle: Oracle
    pool: Pool
    source: str = ""  # of its clips, for the mix of scenes


def blank_student(
    oracles: Sequence[Oracle], lexicon: Lexicon | None = None, step: int | None = None
) -> Model:
    """Refuses oracles whose units differ. The targets keep their oracles' step, up to 20 ms."""
    whose = "the student" if lexicon else name_of(oracles[0])
    lexicon = lexicon or lexicon_of(oracles[0])
    for oracle in oracles:
        check_units(oracle, lexicon.units, whose)
    step = step or (2 if all(oracle.hop_ms >= 2 * HOP_MS for oracle in oracles) else 1)
    student = blank_model(lexicon, step, min(getattr(oracle, "cues", 0) for oracle in oracles))
    models = [model for oracle in oracles for model in _models_in(oracle)]
    if models and models[0].network.step == step:
        own = {key: getattr(student, key) for key in ("network", "log_priors", "lexicon")}
        student = replace(models[0], **own, encoder="", language_model=None)
    priors = mean_log_priors(oracles, lexicon.units)
    student = student if priors is None else replace(student, log_priors=priors)
    return replace(student, card=credits_of(model.card for model in models))


def describe(oracle: Oracle) -> dict[str, Any]:
    """Its name, a digest that changes when it does, and its size if it has one."""
    record: dict[str, Any] = {"name": name_of(oracle), "digest": _digest_of(oracle)}
    if (models := _models_in(oracle)) and not any(model.encoder for model in models):
        record["parameters"] = sum(model.network.parameters for model in models)
    return record


def credits_of(cards: Iterable[Mapping[str, Any]]) -> dict[str, list[str]]:
    """The entry for a card that owes all of theirs, each once. Empty if none is owed."""
    owed: list[str] = []
    for own in (card.get("credits") or [] for card in cards):
        owed += map(str, own) if isinstance(own, list) else str(own).split("; ")
    return {"credits": list(dict.fromkeys(owed))} if owed else {}


def _models_in(oracle: Oracle) -> list[Model]:
    if isinstance(oracle, Ensemble):
        return [model for member in oracle.members for model in _models_in(member)]
    return [oracle.model] if isinstance(oracle, ModelOracle) else []


def _digest_of(oracle: Oracle) -> str:
    """An oracle that is not a model has no file, so its targets for a fixed sound name it."""
    if isinstance(oracle, Ensemble):
        return digest(*map(_digest_of, oracle.members))
    if isinstance(oracle, ModelOracle):
        return digest(model_bytes(replace(oracle.model, card={})))
    rate = int(oracle.sample_rate)
    times = np.arange(2 * rate) / rate
    buzz = (times * (100 + 40 * times)) % 1 - 0.5
    probe = 0.3 * buzz * np.sin(2 * np.pi * times) ** 2 * (1 + np.sin(2500 * times**2))
    [answer] = targets_for(oracle, [Clip.of(probe.astype(np.float32), rate)])
    return digest(tuple(oracle.units), rate, oracle.hop_ms, answer.astype(np.float16))
