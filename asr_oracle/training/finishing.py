"""The last stages: int8 weights and a grammar of its own, the decoder's settings, and tests."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from asr_oracle.acoustic import quantization
from asr_oracle.decoding.offline import decode_words
from asr_oracle.model.model import Model
from asr_oracle.model.settings import DecoderSettings
from asr_oracle.training import tuning
from asr_oracle.training.align.lexicons import OTHER_SPEECH, has_general_fillers
from asr_oracle.training.fit.measures import measure, weak_words
from asr_oracle.training.job import Job
from asr_oracle.training.oracles.models import logits_of
from asr_oracle.training.oracles.targets import targets_for
from asr_oracle.training.read.clips import Clip, cap_frames
from asr_oracle.training.read.stage import DEV_FRAMES
from asr_oracle.training.specializing import specialized, with_sensitivity

_FALSE_ALARM_WEIGHT = 3  # errors; new voices give more of them than those in training do
_SWITCH_PENALTY = 55.0
_GARBAGE_PENALTIES = (0.5, 1, 1.5, 2, 2.5, 3, 4)  # nats a step
_WARIEST = 0.72  # times the garbage penalty of the start
_NEARLY = 3  # points of word accuracy


def quantize(job: Job) -> None:
    config = job.config
    if config.grammar:
        job.model = specialized(with_sensitivity(job.model, config.sensitivity), config.grammar)
    if config.int8 and not job.model.network.is_int8:
        job.model = quantization.quantize(job.model)


def tune(job: Job) -> None:
    config, model = job.config, job.model
    clips = [clip for clip in job.validation + job.other_dev if clip.words is not None]
    if config.tuning.custom:
        job.model = config.tuning.custom(model)
    elif job.inherits_tuning:
        known = (config.init or model).lexicon.words
        if job.clips and model.lexicon.words.keys() - known.keys():
            job.model = _hearing(model, cap_frames(job.clips, DEV_FRAMES))
        elif job.stand_ins and has_general_fillers(model.lexicon):
            job.model = _wary(model, job.clips)
    elif clips:
        if model.lexicon.fillers == (OTHER_SPEECH,):  # from 0, no single step up gains anything
            model = replace(model, decoder=replace(model.decoder, switch_penalty=_SWITCH_PENALTY))
        examples = [
            (scores, clip.words, _FALSE_ALARM_WEIGHT if clip.words == (OTHER_SPEECH,) else 1)
            for (_, scores), clip in zip(_outputs(job, clips), clips, strict=True)
        ]
        job.model = tuning.tune(
            model,
            examples,
            false_alarms=None,
            most_steps=3 * DEV_FRAMES,
            for_doubles=config.tuning.strings == "doubled",
        )
        if not job.dev and model.decoder != DecoderSettings():
            # The oracle's transcripts have its insertions, and so ask for too low a penalty.
            penalty = max(model.decoder.word_penalty, job.model.decoder.word_penalty)
            job.model = replace(job.model, decoder=replace(job.model.decoder, word_penalty=penalty))


def test(job: Job) -> None:
    """On the test clips; or without any, on dev."""
    model, right = job.model, list[bool]()
    for clip, (logs, scores) in zip(job.test, _outputs(job, job.test), strict=True):
        job.hypotheses.append(" ".join(decode_words(scores, model.lexicon, model.decoder)))
        right += [] if clip.labels is None else (logs.argmax(1) == clip.labels).tolist()
    if job.test:
        if job.config.network.kind == "network":
            job.facts |= {"hidden": model.network.hidden[0], "parameters": model.network.parameters}
        job.facts["frame_accuracy"] = 100 * float(np.mean(right or 0))
        job.facts["word_penalty"] = model.decoder.word_penalty
    elif not job.classifier:
        clips = job.dev + job.other_dev or [clip for clip in job.validation if clip.is_decoded]
        accuracy, job.weak_words = weak_words(model, clips)
        job.facts |= {} if accuracy is None else {"word_accuracy": accuracy}


def _outputs(job: Job, clips: Sequence[Clip]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each clip's log outputs, and its frame scores."""
    model = job.model
    rows = logits_of(model, clips)
    if job.classifier:
        rows = (np.log(np.maximum(each, 1e-30)) for each in targets_for(job.classifier, clips))
    return ((model.network.log_outputs(each), model.frame_scores(each)) for each in rows)


def _wary(model: Model, clips: Sequence[Clip]) -> Model:
    """With a lower garbage penalty if most of the clips' words are the model's own.

    Such clips teach it that these voices say numbers, which no synthetic voice can unteach.
    """
    own = np.mean([word in model.lexicon.words for clip in clips for word in clip.words or ()])
    penalty = model.decoder.garbage_penalty * np.interp(own, [0.5, 1], [1, _WARIEST])
    return replace(model, decoder=replace(model.decoder, garbage_penalty=round(float(penalty), 2)))


def _hearing(model: Model, clips: Sequence[Clip]) -> Model:
    """With the least penalty on the garbage model at which the clips' words are heard.

    A new word is made of the very phones that absorb other speech, so without one it cannot win.
    The other settings stay: they were tuned on far more than a few minutes.
    """
    own = model.decoder.garbage_penalty
    penalties = [
        own,
        *(each for each in _GARBAGE_PENALTIES if each > own and model.lexicon.fillers),
    ]
    tried = [replace(model, decoder=replace(model.decoder, garbage_penalty=d)) for d in penalties]
    scores = np.array([measure(each, clips, is_tuned=True)["score"] for each in tried])
    return tried[(scores >= scores.max() - _NEARLY).argmax()]
