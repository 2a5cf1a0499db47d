"""How every network of the paper's experiment is trained: on frames, and then perhaps on words."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from asr_oracle.model.file import read_model, write_model
from asr_oracle.model.model import Model
from asr_oracle.recipes.engine import Config
from asr_oracle.training.fit.architectures import mlp
from asr_oracle.training.fit.frames import plain_set
from asr_oracle.training.fit.losses import Loss
from asr_oracle.training.fit.measures import measure
from asr_oracle.training.fit.models import fit_model
from asr_oracle.training.fit.trainer import FitSettings
from asr_oracle.training.fit.word_loop import WORD_PENALTY, WholeClips, WordLoop, WordLoopLoss
from asr_oracle.training.read.clips import Clip, frames_in

_LOSS_SETTINGS = ("temperature", "true_label_weight", "top_class_only", "squared")
_SEQUENCE_RATE, _SEQUENCE_BATCH = 0.3, 3  # times those of the epochs on frames

History = list[dict[str, float]]


def train_network(
    clips: list[Clip],
    dev: list[Clip],
    start: Model,
    settings: Config,
    seed: int,
    folder: Path,
    name: str,
) -> tuple[Model, History]:
    """The epoch that decodes dev best, of either kind. `settings` are a model's and `network`'s."""
    history: History = []

    def judge(model: Model, epoch: int) -> dict[str, float]:
        write_model(model, epoch_file(folder, len(history) + epoch))
        if history:  # it is learning words, for one penalty
            model = replace(model, decoder=replace(model.decoder, word_penalty=WORD_PENALTY))
        return measure(model, dev=dev, is_tuned=bool(history), merge_oh_zero=True)

    passes = math.ceil(settings["least_epoch_frames"] / max(frames_in(clips), 1))
    rate, batch = settings["learning_rate"], settings["batch_frames"]
    is_plain = settings["optimizer"] == "sgd"
    how = FitSettings(
        settings["epochs"], rate, settings["weight_decay"], batch, plain=is_plain, seed=seed
    )
    layers = mlp(
        [settings["hidden"]], settings["offsets"], settings["activation"], settings["dropout"]
    )
    error: dict[str, Any] = {key: settings[key] for key in _LOSS_SETTINGS if key in settings}
    loss = Loss(settings["output"], **error)
    model, progress = fit_model(
        plain_set(clips, passes), start, layers, how, loss, judge, folder, name
    )
    history += progress.history
    if not (epochs := settings["sequence_epochs"]):
        return model, history

    how = replace(
        how, epochs=epochs, learning_rate=_SEQUENCE_RATE * rate, batch=_SEQUENCE_BATCH * batch
    )
    loss = WordLoopLoss(settings["output"], **error, loop=WordLoop(model))
    (own := folder / "sequence").mkdir(exist_ok=True)
    whole = plain_set(clips, passes, kind=WholeClips)
    _, progress = fit_model(whole, model, None, how, loss, judge, own, f"{name}, on words")
    history += [row | {"epoch": len(history) + row["epoch"]} for row in progress.history]
    return read_model(epoch_file(folder, best_of(history)["epoch"])), history


def best_of(history: History) -> dict[str, Any]:
    return max(history, key=lambda row: (row["score"], row["epoch"]))


def epoch_file(folder: Path, epoch: int) -> Path:
    return folder / f"epoch-{epoch}.safetensors"
