"""From a training set to a model: the trainer, as every speech model uses it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from asr_oracle.model.model import Model
from asr_oracle.model.network import Network
from asr_oracle.training import processes
from asr_oracle.training.align.labels import cue_odds_of
from asr_oracle.training.align.lexicons import has_whole_words
from asr_oracle.training.fit.architectures import Layers
from asr_oracle.training.fit.checkpoints import Progress
from asr_oracle.training.fit.frames import TrainingSet
from asr_oracle.training.fit.losses import Batch, Loss
from asr_oracle.training.fit.sequences import PIECE_FRAMES, Denominator, SequenceLoss
from asr_oracle.training.fit.torch_network import LayerSpec, TorchNetwork, input_normalization
from asr_oracle.training.fit.trainer import Epoch, FitSettings, fit

_SURVEY_BATCHES, _SURVEY_BATCH = 48, 4096
_NORMALIZED_BY = 200_000  # values of the input in each of those batches

Validation = Callable[[Model, int], Mapping[str, float]]  # of an epoch, counted from 1


def fit_model(
    data: TrainingSet,
    start: Model,
    hidden: Layers | None,
    settings: FitSettings,
    loss: Loss | None = None,
    validate: Validation = lambda *_: {},
    folder: Path | None = None,
    description: str = "training",
    sequence_epochs: int = 0,
    learns_cue_odds: bool = False,
) -> tuple[Model, Progress]:
    """`start` with a network that has learnt the data's targets, or failing those its labels.

    The network has these `hidden` layers, or else carries on from that of `start`. A blank model
    gets the data's priors. The epoch with the best "score" from `validate` is kept, or the last.
    The last `sequence_epochs` learn the labels' sequences too.
    """
    own = replace(start.network, step=1) if start.encoder else start.network  # that takes the step
    loss, priors, width = loss or Loss(own.output), start.log_priors, len(own.input_mean)
    if hidden is None:
        module = TorchNetwork.from_network(replace(own, output=loss.output))
    else:
        specs = [*hidden, LayerSpec(own.layers[-1].outputs, activation="linear")]
        kind = {"output": loss.output, "step": own.step, "cues": own.cues, "seed": settings.seed}
        module = TorchNetwork(specs, np.zeros(width), np.ones(width), **kind)  # type: ignore[arg-type]
    layout, frame_epochs = module.to_network(), settings.epochs - sequence_epochs

    def batches(epoch: int | None, size: int, piece: int = 0) -> Iterator[Batch]:
        rank = 0 if epoch is None else 1 + processes.rank()
        rng = np.random.default_rng([settings.seed, epoch or 0, rank])
        for part in data.parts(epoch):
            yield from part.batches(layout, size, rng, piece)

    def epoch(number: int) -> Epoch:
        piece = PIECE_FRAMES // own.step if number >= frame_epochs else 0
        own_share = batches(number, settings.batch // processes.count(), piece)
        return max(data.steps // settings.batch, 1), own_share

    def as_model() -> Model:
        network = replace(module.to_network(), step=start.network.step)
        return replace(start, network=network, log_priors=priors)

    torch.manual_seed(settings.seed)
    inputs, counts, odds = _survey(islice(batches(None, _SURVEY_BATCH), _SURVEY_BATCHES), layout)
    if hidden is not None:
        module.input_mean[:], module.input_scale[:] = map(torch.tensor, input_normalization(inputs))
    if not priors.any():
        counts = np.where(counts < 1, np.median(counts), counts) + 10  # unheard is not rare
        priors = np.log(counts / counts.sum()).astype(np.float32)
    loss = replace(loss, cue_odds=odds if learns_cue_odds else None)
    losses = [loss] * frame_epochs
    if sequence_epochs:
        if has_whole_words(start.lexicon):
            graph = Denominator.word_loop(as_model())
        else:
            labels = next(iter(data.parts(None))).typical_labels()
            graph = Denominator.bigram(labels, own.units, own.step)
        losses += [SequenceLoss(**vars(loss), denominator=graph)] * sequence_epochs
    progress = fit(
        module,
        epoch,
        losses if sequence_epochs else loss,
        lambda number: validate(as_model(), number),
        settings,
        folder,
        data.fingerprint,
        description,
    )
    return as_model(), progress


def _survey(
    batches: Iterator[Batch], network: Network
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Typical inputs, each unit's count, and if there are sparse targets, its odds of a cue."""
    inputs, counts, labels, cues = [], torch.zeros(network.units), [], []
    for batch in (each.map(torch.Tensor.cpu) for each in batches):
        frames = batch.inputs.reshape(-1, len(network.input_mean))
        inputs.append(frames[:: 1 + frames.numel() // _NORMALIZED_BY].clone())
        scored = ... if batch.weights is None else batch.weights > 0
        if batch.targets is not None and batch.units is None:
            counts += batch.targets[scored].float().sum(0)
        else:
            labels.append(batch.labels[scored].long())
            counts += labels[-1].bincount(minlength=network.units)
            cues += [] if batch.cues is None else [batch.cues[scored].float()]
    odds = None
    if cues:
        odds = cue_odds_of(torch.cat(labels).numpy(), torch.cat(cues).numpy(), network.units)
    return torch.cat(inputs).numpy(), counts.numpy(), odds
