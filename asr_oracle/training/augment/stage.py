"""What the network trains on, and the dev clips that choose its epoch and tune its decoder."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np

from asr_oracle.files.arrays import digest
from asr_oracle.training import processes
from asr_oracle.training.align.labels import as_other_speech
from asr_oracle.training.augment import strings
from asr_oracle.training.augment.augmenter import Augmenter
from asr_oracle.training.augment.feature_cache import FeatureCache, silence_like
from asr_oracle.training.augment.live import labelled_live
from asr_oracle.training.augment.sampler import Sampler
from asr_oracle.training.augment.scenes import Scenes, augmented
from asr_oracle.training.augment.sounds import make_crowds, make_sounds, vary_noise
from asr_oracle.training.config import NOISE, OTHER, Surroundings
from asr_oracle.training.fit.frames import Frames, Part, TrainingSet, fingerprint_of, plain_set
from asr_oracle.training.job import Job
from asr_oracle.training.label.reading import StoreReader
from asr_oracle.training.label.writing import usual_copies
from asr_oracle.training.oracles.encoder_cache import encode_clips
from asr_oracle.training.oracles.models import with_shared_units
from asr_oracle.training.read.clips import FRAMES_AN_HOUR, Clip, frames_in

_PATH_SHARE = 0.7
_sounds = lru_cache(1)(make_sounds)


def augment(job: Job) -> None:
    config, settings, store = job.config, job.config.augmentation, job.store
    clips, held_out = job.clips + job.other, []
    if store:
        copies, targets = store.copies, config.targets
        if targets.path_share is None:
            targets = targets.but(path_share=_PATH_SHARE if copies else 0)
        reader = StoreReader(store, config.seed, settings.buffer_frames, not job.clips, targets)
        job.frames, held_out = reader.frames, reader.held_out
        clips = next(reader.buffers(None)) if job.frames <= settings.buffer_frames else []
        fingerprint = digest(store.shards, store.copies)
        if not job.clips:
            job.steps.say(f"Distilling from {store.summary}.")
    else:
        job.frames, fingerprint = frames_in(job.clips + job.other), fingerprint_of(clips)
        usual = usual_copies(job.frames, settings.epoch_frames)
        copies = usual if settings.copies is None else settings.copies
    if job.clips:
        lexicon = job.model.lexicon
        size = f"{len(lexicon.words)} words, {len(lexicon.units)} units"
        job.steps.say(f"Training on {job.speech}; {size}.")
    job.validation = _validation(job, held_out)
    if not job.frames or config.network.kind != "network":
        return
    step = (config.init or job.model).network.step
    passes = -(-config.fit.least_epoch_frames // job.frames)
    frames = round(max(copies, passes) * job.frames)
    if config.fit.hours:
        frames = round(config.fit.hours * FRAMES_AN_HOUR / (config.fit.epochs or 1))
    if copies:
        fingerprint = digest(
            fingerprint, fingerprint_of(job.noise + job.stand_ins), settings, config.targets, frames
        )

    def buffers(epoch: int | None) -> Iterator[Part]:
        for own in reader.buffers(epoch):
            # A second take of every clip would cost more than the scenes that are played from it.
            share, seed = frames_in(own) / job.frames, config.seed + (epoch or 0)
            yield (
                _scenes(job, own, round(share * frames), seed, copies / 4)
                if copies
                else Frames(own)
            )

    if not clips:
        job.data = TrainingSet(buffers, (frames if copies else job.frames) // step, fingerprint)
    elif copies:
        job.data = _scenes(job, clips, frames, config.seed).training_set(step, fingerprint)
    else:
        job.data = replace(plain_set(clips, passes), fingerprint=fingerprint)
    if copies and settings.oracle_hears == "copy" and config.oracle is not None:
        [oracle] = with_shared_units([job.experts[0].oracle], job.model.lexicon)
        job.data = labelled_live(job.data, oracle)


def _scenes(job: Job, clips: list[Clip], frames: int, seed: int, bad_lines: float = 1) -> Scenes:
    """The clips among sounds that are no speech, which are also what is added to them."""
    config, settings = job.config, job.config.augmentation
    recorded = [clip.audio() for clip in job.noise if clip.frames > 2]
    sounds = {NOISE: recorded + vary_noise(recorded), **_sounds(settings.sounds, config.seed)}
    talkers = [np.asarray(clip.samples) for clip in clips if clip.frames > 400]
    crowds = make_crowds(talkers, settings.crowds, seed) if talkers else []
    backgrounds = [*sounds[NOISE], *sounds["music"][:30], *sounds["clatter"][:50], *crowds]
    silent = [silence_like(clips[0], each, name) for name, own in sounds.items() for each in own]
    # Other speech is learnt as silence, so that a vocabulary's units are the same with or without.
    rng = np.random.default_rng(0)
    for clip in () if job.store and job.clips else job.stand_ins:  # unless an oracle labelled it
        spans = as_other_speech(clip, 0, clips[0].step, rng).spans
        silent.append(replace(silence_like(clips[0], clip.audio(), OTHER), spans=spans))
    device = processes.own_device(config.device)
    cache = FeatureCache([*clips, *silent], seed, bad_lines, device)
    augmenter = Augmenter(backgrounds, settings.surroundings, device)
    sampler = Sampler(cache, settings.mix, config.cued)
    return Scenes(cache, sampler, augmenter, frames, settings.row_frames)


def _validation(job: Job, held_out: list[Clip]) -> list[Clip]:
    """Clean single words cannot show that a word penalty is too high, or a model fragile."""
    if job.config.dev:  # then the oracle's transcripts are not needed
        held_out = [replace(clip, words=None) for clip in held_out]
    said = job.dev or [clip for clip in held_out if clip.samples is not None]
    made: list[Clip] = []
    if job.config.tuning.strings == "doubled":
        made = strings.with_a_word_doubled(said)
    elif job.config.tuning.strings == "joined":
        made = strings.joined(said)
        if not job.config.network.encoder:  # which needs audio
            sounds = _sounds(8, 0)
            augmenter = Augmenter([*sounds["music"], *sounds["clatter"]], Surroundings())
            made = list(augmented(made, augmenter))
    if job.config.network.encoder:
        made = encode_clips(job.encoder, made)
    return job.dev + made + [replace(clip, labels=None) for clip in held_out]
