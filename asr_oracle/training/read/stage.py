"""The config's audio as checked clips: to train on, for dev and for testing."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from asr_oracle.corpus.utterance import Utterance
from asr_oracle.display.progress import progress
from asr_oracle.errors import AsrOracleError
from asr_oracle.features import SAMPLE_RATE
from asr_oracle.model.lexicon import Lexicon
from asr_oracle.training.align.lexicons import lexicon_for, with_other_speech
from asr_oracle.training.config import NOISE, OTHER, OWN
from asr_oracle.training.job import Job
from asr_oracle.training.oracles.encoder_cache import encode_clips
from asr_oracle.training.read.clips import (
    ENCODER_RATE,
    FRAMES_AN_HOUR,
    Clip,
    cap_frames,
    in_batches,
    load_clips,
)
from asr_oracle.training.read.pools import pool_clips, pool_utterances
from asr_oracle.training.read.transcribed import (
    fault_of,
    hold_out,
    read_transcribed,
    warn_of_shared_speakers,
)

DEV_FRAMES = 80_000  # decoded after every epoch, so more would only slow training
_MOST_OTHER_FRAMES = 10 * FRAMES_AN_HOUR
_OTHER_HELD_OUT_EVERY = 6
_AT_ONCE = 256  # clips, in full precision and bandwidth


def read(job: Job) -> None:
    config, problems = job.config, job.problems
    train = {source: read_transcribed(own, problems) for source, own in config.train.items()}
    listed = [each for own in train.values() for each in own]
    if train and not isinstance(config.lexicon, Lexicon):
        job.lexicon = lexicon_for(listed, config.lexicon, config.init and config.init.lexicon)
        job.lexicon = with_other_speech(job.lexicon) if config.other else job.lexicon
    dev = usable_clips(job, read_transcribed(config.dev, problems), is_dev=True)
    pools = pool_utterances([each for expert in job.experts for each in expert.pool])
    warn_of_shared_speakers(listed or pools, dev)
    clips = [clip for source, own in train.items() for clip in usable_clips(job, own, source)]
    for given, usable in ((config.dev, dev), (train, clips)):
        if given and not any(clip.words for clip in usable):
            raise AsrOracleError(": ".join(["no clip with words is usable", *problems[:1]]))
    if clips and not dev and config.tuning.holds_out:
        clips, dev = hold_out(clips, config.seed, job.steps.say)
    job.dev, job.clips = cap_frames(dev, DEV_FRAMES), [clip for clip in clips if clip.words]
    job.noise = [replace(clip, source=NOISE) for clip in clips if not clip.words]
    job.noise += pool_clips(pool_utterances(config.noise), problems.failed, source=NOISE)
    job.test = list(_loaded(job, read_transcribed(config.test, problems)))
    other = _other_speech(job)
    job.other_dev = cap_frames(other[1::_OTHER_HELD_OUT_EVERY], DEV_FRAMES)
    held_out = set(job.other_dev)
    job.other = [clip for clip in other if clip not in held_out]


def usable_clips(
    job: Job, utterances: list[Utterance], source: str = OWN, is_dev: bool = False
) -> list[Clip]:
    """What cannot be learnt from is reported, and left out."""
    usable = []
    for clip in _loaded(job, utterances):
        if fault := fault_of(clip, job.lexicon, is_dev):
            job.problems.doubted(f"{clip.name}: {fault}; left out")
        elif is_dev:
            usable.append(clip)
        else:  # half precision, as there may be days of it
            usable.append(replace(clip, samples=clip.audio().astype("f2"), source=source))
    return usable


def _loaded(job: Job, utterances: list[Utterance]) -> Iterator[Clip]:
    rate = ENCODER_RATE if job.encoder else SAMPLE_RATE
    for some in in_batches(progress(utterances, description="reading", unit="clip"), _AT_ONCE):
        clips = load_clips(some, lambda _, error: job.problems.failed(error), rate)
        yield from encode_clips(job.encoder, clips) if job.encoder else clips


def _other_speech(job: Job) -> list[Clip]:
    failed, rate = job.problems.failed, ENCODER_RATE if job.encoder else SAMPLE_RATE
    listed, clips, frames = list(pool_utterances(job.config.other, failed)), [], 0
    shuffled = (listed[at] for at in np.random.default_rng(0).permutation(len(listed)))
    for clip in pool_clips(shuffled, failed, rate, OTHER):
        if (frames := frames + clip.frames) > _MOST_OTHER_FRAMES:
            job.steps.say("Using ten hours of --other, drawn at random.")
            break
        clips.append(clip)
    if job.config.other and not clips:
        raise AsrOracleError(": ".join(["--other has no usable audio", *job.problems[-1:]]))
    return encode_clips(job.encoder, clips) if job.encoder else clips
