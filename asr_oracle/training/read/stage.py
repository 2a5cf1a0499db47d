"""The config's audio as checked clips: to train on, for dev and for testing."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from asr_oracle.corpus.digit_words import DIGIT_WORDS
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.display.progress import progress
from asr_oracle.errors import AsrOracleError
from asr_oracle.features import SAMPLE_RATE
from asr_oracle.model.lexicon import Lexicon
from asr_oracle.pretrained.labelling import phrases_of
from asr_oracle.training.align.lexicons import (
    has_general_fillers,
    is_running_speech,
    lexicon_for,
    spelling_all,
    with_other_speech,
)
from asr_oracle.training.config import NOISE, OTHER, OWN
from asr_oracle.training.job import Job
from asr_oracle.training.oracles.encoder_cache import encode_clips
from asr_oracle.training.read.clips import (
    ENCODER_RATE,
    FRAMES_AN_HOUR,
    Clip,
    cap_frames,
    frames_in,
    in_batches,
    load_clips,
)
from asr_oracle.training.read.pools import pool_clips, pool_utterances
from asr_oracle.training.read.stand_ins import babble, stand_ins
from asr_oracle.training.read.transcribed import (
    fault_of,
    hold_out,
    read_transcribed,
    warn_of_shared_speakers,
)

DEV_FRAMES = 80_000  # decoded after every epoch, so more would only slow training
_MOST_OTHER_FRAMES = 10 * FRAMES_AN_HOUR
_OTHER_HELD_OUT_EVERY = 6
_MOST_STAND_INS = 4  # times the training speech
_AT_ONCE = 256  # clips, in full precision and bandwidth


def read(job: Job) -> None:
    config, problems = job.config, job.problems
    train = {source: read_transcribed(own, problems) for source, own in config.train.items()}
    listed = [each for own in train.values() for each in own]
    if train and not isinstance(config.lexicon, Lexicon):
        _spell(job, listed, config.lexicon)
    dev = usable_clips(job, read_transcribed(config.dev, problems), is_dev=True)
    pools = pool_utterances([each for expert in job.experts for each in expert.pool])
    warn_of_shared_speakers(listed or pools, dev)
    clips = [clip for source, own in train.items() for clip in usable_clips(job, own, source)]
    for given, usable in ((config.dev, dev), (train, clips)):
        if given and not any(clip.words for clip in usable):
            raise AsrOracleError(": ".join(["no clip with words is usable", *problems[:1]]))
    if clips and not dev and config.tuning.holds_out:
        vocabulary = (job.config.vocabulary or job.lexicon).words
        clips, dev = hold_out(clips, vocabulary, config.seed, job.steps.say)
    job.dev, job.clips = cap_frames(dev, DEV_FRAMES), [clip for clip in clips if clip.words]
    # An oracle's empty transcript says that the speech is none of the phrases.
    wordless = [replace(clip, source=NOISE) for clip in clips if not clip.words]
    job.noise = [] if config.rehearses and job.is_model_labelled else wordless
    job.noise += pool_clips(pool_utterances(config.noise), problems.failed, source=NOISE)
    job.test = list(_loaded(job, read_transcribed(config.test, problems)))
    other = _other_speech(job)
    job.other_dev = cap_frames(other[1::_OTHER_HELD_OUT_EVERY], DEV_FRAMES)
    held_out = set(job.other_dev)
    job.other = [clip for clip in other if clip not in held_out]
    if config.rehearses and not other and (train or not has_general_fillers(job.lexicon)):
        known = config.init.lexicon.words if config.init and train else {}  # it labels them so
        new = {word.lower() for word in (job.config.vocabulary or job.lexicon).words.keys() - known}
        most = _MOST_STAND_INS * frames_in(job.clips) or FRAMES_AN_HOUR
        job.stand_ins = stand_ins(most, new, bool(known))
        if known:  # synthetic speech has every phone, but not the new voices and channel
            job.stand_ins += babble(job.clips, frames_in(job.stand_ins) / 2, config.seed)
        if job.is_model_labelled:
            job.stand_ins += [replace(clip, words=None, source=OTHER) for clip in wordless]


def _spell(job: Job, listed: list[Utterance], path: Path | None) -> None:
    config, start = job.config, job.config.init and job.config.init.lexicon
    is_general = start and has_general_fillers(start)
    if is_general and (job.is_model_labelled or is_running_speech(listed, start)):
        job.steps.say("The model keeps its own words, and learns the rest as other speech.")
        digits = {"mix": {"joinable": tuple(sorted(DIGIT_WORDS))}}
        job.config = config.but(vocabulary=start, augmentation=digits)
        job.lexicon = spelling_all(listed, path, start)
        return
    if source := config.transcription.phrases:  # even those too rare to learn, or it would not fit
        words = tuple(" ".join(phrases_of(source)).split())
        listed = [*listed, Utterance("", Path(), words, origin=source.name)]
    job.lexicon = lexicon_for(listed, path, start)
    job.lexicon = with_other_speech(job.lexicon) if config.other else job.lexicon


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
