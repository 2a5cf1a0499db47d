"""The model that the config asks for, fitted to the data."""

from dataclasses import replace
from typing import Any

import numpy as np

from asr_oracle.model.file import write_model
from asr_oracle.model.model import Model
from asr_oracle.model.settings import DecoderSettings
from asr_oracle.training.align.lexicons import has_general_fillers, has_whole_words
from asr_oracle.training.augment.feature_cache import silence_like
from asr_oracle.training.fit.architectures import Layers, mlp, residual_blocks
from asr_oracle.training.fit.checkpoints import Progress
from asr_oracle.training.fit.growing import can_grow, grown
from asr_oracle.training.fit.losses import Loss
from asr_oracle.training.fit.measures import measure
from asr_oracle.training.fit.models import fit_model
from asr_oracle.training.fit.sequences import PRIOR_SCALE
from asr_oracle.training.fit.trainer import FitSettings
from asr_oracle.training.job import Job
from asr_oracle.training.label.experts import credits_of
from asr_oracle.training.oracles.head import fit_head
from asr_oracle.training.oracles.models import Ensemble
from asr_oracle.training.read.clips import Clip

_WIDTHS = (80, 72, 64, 56, 48, 40, 32)  # of a student
_MOST_EPOCHS, _HEAD_EPOCHS = 12, 3
_FEWEST_BATCHES = 1000  # little data gets smaller ones
_FEW_FRAMES = 60_000


def fit(job: Job) -> None:
    config, kind = job.config, job.config.network.kind
    if kind == "encoder":
        job.model, progress = _fit_head(job, job.clips, validate=_validator(job), folder=job.folder)
    elif job.data:
        job.model, progress = _fit_network(job)
    elif kind == "network":
        job.model = config.init
        return
    else:
        job.classifier = _classifier(job)
        job.model = replace(job.model, log_priors=job.classifier.log_priors)
        return
    job.history, best = progress.history, progress.best
    job.facts |= {"best_epoch": best["epoch"], "training_frames": job.frames}
    job.facts |= {"dev_digit_error": 100 - best["word_accuracy"]} if "word_accuracy" in best else {}


def refit(job: Job) -> None:
    """A head of a few clips can spare none, so once it is tuned it learns the held-out ones too."""
    config = job.config
    if config.network.encoder and job.dev and not config.dev and job.frames < _FEW_FRAMES:
        head, _ = _fit_head(job, job.clips + [c for c in job.dev if c.labels is not None])
        job.model = replace(job.model, network=head.network, log_priors=head.log_priors)


def _classifier(job: Job) -> Any:
    if job.config.network.kind == "ensemble":
        return Ensemble([each.oracle for each in job.experts])
    from asr_oracle.training.oracles.classifiers import ClassifierOracle  # scikit-learn is slow

    return ClassifierOracle(job.config.network.kind, job.clips, job.lexicon, job.config.seed)


def _fit_head(job: Job, clips: list[Clip], **how: Any) -> tuple[Model, Progress]:
    config = job.config
    noise = [silence_like(clips[0], clip.audio()) for clip in job.noise if not config.noise]
    settings = FitSettings(
        config.fit.epochs or _HEAD_EPOCHS, seed=config.seed, device=config.device
    )
    return fit_head(job.encoder, clips + job.other + noise, job.model.lexicon, settings, **how)


def _fit_network(job: Job) -> tuple[Model, Progress]:
    config, data, start = job.config, job.data, job.model
    assert data is not None
    layers: Layers | None = _layers(job)
    if init := config.init:
        network = init.network
        if config.network.blocks and layers and can_grow(network, layers):
            network = grown(network, layers, config.seed)
        card = init.card | credits_of([init.card, start.card])
        start, layers = replace(init, network=network, lexicon=start.lexicon, card=card), None
    leans = job.store and job.store.copies and not has_general_fillers(start.lexicon) and not init
    if (config.targets.priors or ("pool" if leans else "oracle")) == "pool":
        start = replace(start, log_priors=np.zeros_like(start.log_priors))
    settings = _settings(job, data.steps, start.network.step)
    sequence_epochs = config.fit.sequence_epochs
    if sequence_epochs is None:
        # Not in the paper's plain method, nor where a few minutes would stand for all speech.
        is_plain = job.store and not job.store.copies
        is_off = is_plain or init or has_general_fillers(start.lexicon)
        sequence_epochs = 0 if is_off else 2 * settings.epochs // 3
    if sequence_epochs and not has_whole_words(start.lexicon) and not job.inherits_tuning:
        start = replace(start, decoder=DecoderSettings(prior_scale=PRIOR_SCALE))
    loss = Loss(_output(job), config.fit.temperature, top_class_only=config.fit.top_class_only)
    validate = _validator(job)

    def finished(model: Model) -> Model:
        return blended(start, model, config.fit.share_learnt) if layers is None else model

    model, progress = fit_model(
        data,
        start,
        layers,
        settings,
        loss,
        lambda model, epoch: validate(finished(model), epoch),
        job.folder,
        config.name,
        sequence_epochs,
        learns_cue_odds=bool(config.cued),
    )
    return finished(model), progress


def blended(start: Model, learnt: Model, share: float) -> Model:
    """Weights part of the way to a fine-tuned copy, which forget less (Wortsman et al., 2022)."""
    layers = tuple(
        replace(
            new,
            weights=new.weights + (1 - share) * (old.float_weights - new.weights),
            biases=new.biases + (1 - share) * (old.biases - new.biases),
        )
        for old, new in zip(start.network.layers, learnt.network.layers, strict=True)
    )
    return replace(learnt, network=replace(learnt.network, layers=layers))


def _layers(job: Job) -> Layers:
    """A student's default is the widest residual network that is at most half of its oracle."""
    network, blank = job.config.network, job.model.network
    if network.hidden:
        return mlp(network.hidden, network.offsets, network.activation, network.dropout)
    if network.blocks or not job.store:
        return residual_blocks(**network.blocks or {"width": 96, "inner": 96})
    most = max(oracle.get("parameters", np.inf) for oracle in job.store.oracles) / 2
    width = next((w for w in _WIDTHS if w * (6 * w + blank.units + 100) <= most), _WIDTHS[-1])
    return residual_blocks(width, dilation=2 // blank.step)


def _output(job: Job) -> Any:
    """A softmax can learn only targets that add up to 1."""
    if job.config.network.output or not job.store:
        return job.config.network.output or "softmax"
    sums = [np.asarray(c.targets, "f4").sum(1) for c in job.store.read(job.store.shards[0])]
    return "softmax" if np.abs(np.concatenate(sums) - 1).mean() < 0.005 else "sigmoid"


def _settings(job: Job, steps: int, step: int) -> FitSettings:
    """For epochs of so many steps."""
    config, fit, is_mlp = job.config, job.config.fit, bool(job.config.network.hidden)
    in_all = _MOST_EPOCHS * config.augmentation.epoch_frames / step
    epochs = fit.epochs or min(max(round(in_all / steps), 3), _MOST_EPOCHS)
    rate, decay = (5e-4, 0) if config.init else (0.006 if is_mlp else 0.008, 0.03)
    return FitSettings(
        epochs,
        fit.learning_rate or rate,
        decay if fit.weight_decay is None else fit.weight_decay,
        fit.batch or min(max(epochs * steps // _FEWEST_BATCHES, 384), 1024 if is_mlp else 2048),
        optimizer=fit.optimizer or ("adamw" if is_mlp or config.init else "muon"),
        warmup_batches=fit.warmup_batches,
        # The last epochs, at a low rate, gain the most.
        patience=None if fit.keeps_epochs else max(2 * epochs // 3, 5),
        seed=config.seed,
        device=config.device,
    )


def _validator(job: Job) -> Any:
    config = job.config
    # Among the few words that are held out, one lucky word would choose an early epoch.
    steadier = () if config.dev else ("frame_accuracy", "top_agreement")
    chosen_by: tuple[str, ...] = (
        ("top_agreement",) if config.grammar else ("word_accuracy", *steadier)
    )
    if config.fit.share_learnt < 1 and not config.dev:  # the last, so that the comparison is fair
        chosen_by = ()

    def validate(model: Model, epoch: int) -> dict[str, float]:
        if config.fit.keeps_epochs:
            write_model(model, job.folder / f"epoch-{epoch}.safetensors")
        return measure(model, job.validation, chosen_by, is_tuned=job.inherits_tuning)

    return validate
