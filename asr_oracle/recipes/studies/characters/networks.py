"""Training character networks on the one trainer, and choosing among them on validation."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from asr_oracle.files.arrays import digest, read_arrays, write_arrays
from asr_oracle.model.network import OutputKind
from asr_oracle.recipes.engine.run import Run
from asr_oracle.recipes.studies.characters.rendering import CLASSES, Characters, join
from asr_oracle.training.fit.images import ImageNetwork, shuffled_epochs
from asr_oracle.training.fit.losses import Batch, Loss
from asr_oracle.training.fit.trainer import FitSettings, fit

_FILE = "network.safetensors"


@dataclass(frozen=True)
class Trial:
    """One way to train a network."""

    hidden: tuple[int, ...]
    learning_rate: float
    weight_decay: float
    epochs: int
    batch: int
    output: OutputKind
    seed: int
    temperature: float = 1.0
    true_label_weight: float = 0.0


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """A network learns the characters' own labels, unless there are target vectors."""

    characters: Characters
    targets: np.ndarray | None = None  # (characters, classes)
    weights: np.ndarray | None = None  # (characters,)

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.characters.pixels, self.characters.labels, self.targets, self.weights)


@dataclass(frozen=True, eq=False)
class Classifier:
    """A trained network, at the epoch that was best on validation."""

    network: ImageNetwork
    trial: Trial
    facts: dict[str, Any]  # for results.json

    def hits(self, characters: Characters) -> np.ndarray:
        """(characters,): which of them it reads right."""
        return self.network.outputs(characters.pixels).argmax(1) == characters.labels


def relabelled(experts: Iterable[Classifier], pools: Sequence[Characters]) -> TrainingSet:
    """The bestnets training set: each expert's exact outputs on its own domain."""
    targets = [each.network.outputs(pool.pixels) for each, pool in zip(experts, pools, strict=True)]
    return TrainingSet(join(pools), np.concatenate(targets))


def train(run: Run, name: str, trial: Trial, data: TrainingSet, dev: Characters) -> Classifier:
    """One step of the run. After a kill it carries on from its last epoch."""
    network = ImageNetwork([*trial.hidden, len(CLASSES)], dev.pixels, trial.output, trial.seed)
    fingerprint = digest(trial, data.fingerprint, dev.pixels)

    def validate(_: int) -> dict[str, float]:
        return {"score": 100 * float(Classifier(network, trial, {}).hits(dev).mean())}

    def work(folder: Path) -> dict[str, Any]:
        own = data.characters
        rows = Batch(own.pixels, own.labels, data.targets, weights=data.weights)
        settings = FitSettings(trial.epochs, trial.learning_rate, trial.weight_decay, trial.batch)
        loss = Loss(trial.output, trial.temperature, trial.true_label_weight)
        epochs = shuffled_epochs(rows, trial.batch, trial.seed)
        result = fit(network, epochs, loss, validate, settings, folder, fingerprint, name)
        write_arrays(folder / _FILE, {k: v.numpy() for k, v in network.state_dict().items()}, {})
        return {"best": result.best, "history": result.history}

    best = run.step(name, work, depends_on=fingerprint)["best"]
    network.load(read_arrays(run.step_folder(name) / _FILE, "remove its folder, and run again")[0])
    facts = {key: getattr(trial, key) for key in ("hidden", "learning_rate", "weight_decay")}
    facts |= {"parameters": network.to_network().parameters, "best_epoch": best["epoch"]}
    return Classifier(network, trial, facts | {"validation_accuracy": best["score"]})


def tune(
    run: Run,
    name: str,
    shapes: Sequence[tuple[int, ...]],
    epochs: int,
    data: TrainingSet,
    dev: Characters,
    seed: int,
    size_only: bool = False,
) -> list[Classifier]:
    """Every trial, the best on validation first.

    The size is chosen first, then the learning rate at that size, then the weight decay. Networks
    that are compared get the same trials from the same first weights.
    """
    run.announce(name)
    settings = run.config["training"]
    rates, decays = settings["learning_rates"], settings["weight_decays"]
    best = Trial((), rates[0], decays[0], epochs, settings["batch"], settings["output"], seed)
    stages = {"hidden": shapes} | (
        {} if size_only else {"learning_rate": rates, "weight_decay": decays}
    )
    tried: dict[str, Classifier] = {}
    for setting, values in stages.items():
        for trial in (replace(best, **{setting: value}) for value in values):  # type: ignore[arg-type]
            shape = "x".join(map(str, trial.hidden))
            label = f"{shape}-{trial.learning_rate}-{trial.weight_decay}"
            if label not in tried:
                seeded = replace(trial, seed=zlib.crc32(f"{seed} {label}".encode()))
                tried[label] = train(run, f"{name}-{label}", seeded, data, dev)
        ranked = sorted(tried.values(), key=lambda each: -each.facts["validation_accuracy"])
        best = ranked[0].trial
    return ranked
