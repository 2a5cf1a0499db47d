"""A pretrained recognizer transcribes the pool, which is then the training speech."""

from dataclasses import replace
from pathlib import Path

from asr_oracle.corpus.utterance import Utterance
from asr_oracle.display.progress import progress
from asr_oracle.errors import AsrOracleError
from asr_oracle.model.file import read_model
from asr_oracle.pretrained import labelling, screening
from asr_oracle.pretrained.loading import load_pretrained
from asr_oracle.pretrained.segments import Cutting, segments_of
from asr_oracle.pretrained.transcription import transcribe as transcribe_segments
from asr_oracle.training import processes
from asr_oracle.training.config import OWN
from asr_oracle.training.job import Job
from asr_oracle.training.read.pools import pool_utterances

_SECONDS_A_LETTER, _PAUSE_BETWEEN_PHRASES = 0.12, 0.4


def transcribe(job: Job) -> None:
    config, settings = job.config, job.config.transcription
    if not (settings.pool and settings.manifest):
        return
    name, language, pool = settings.recognizer, settings.language, _names(job)
    phrases, cutting = [], Cutting()
    if settings.phrases:
        phrases = labelling.phrases_of(settings.phrases)
        whole = 2.5 + _SECONDS_A_LETTER * max(map(len, phrases))
        cutting = Cutting(whole, max(whole, cutting.longest), _PAUSE_BETWEEN_PHRASES)
    segments, silent = _segments(job, cutting)
    if not segments:
        cause = (
            "holds only silence" if silent else ": ".join(["no usable audio", *job.problems[:1]])
        )
        raise AsrOracleError(f"{pool}: {cause}; give recordings of speech")
    recognizer = load_pretrained(name, language, processes.own_device(config.device))
    minutes = sum(each.duration or 0 for each in segments) / 60
    job.steps.say(f"Transcribing {len(segments):,} clips, {minutes:.1f} minutes, with {name}.")
    share = processes.rank(), processes.count(), processes.wait_for_all
    heard = transcribe_segments(recognizer, segments, phrases, job.folder, *share)
    if phrases:
        labels = labelling.label_phrases(pool, segments, heard, phrases, language)
    else:
        aligner = read_model("english-large")
        labels = labelling.label_english(
            pool, segments, heard, recognizer.least_confidence, aligner
        )
    if processes.rank() == 0:
        labelling.write_labels(labels, name, settings.manifest)
    processes.wait_for_all()

    reasons = [label.left_out for label in labels] + [screening.Reason.NO_SPEECH] * len(silent)
    job.problems += [f"{each.audio}: silent; left out" for each in silent] + [
        f'{x.segment.audio} at {x.segment.start:g} s: {x.left_out}: "{x.heard.text}"; left out'
        for x in labels
        if x.left_out
    ]
    kept = reasons.count(None)
    job.steps.say(f"Wrote {settings.manifest}: {kept:,} model-labelled transcripts.")
    if kept < len(reasons):
        lost = f"{len(reasons) - kept:,} of {len(reasons):,}"
        job.steps.say(f"Left out {lost} clips ({screening.tally(reasons)}).")
    job.config = config.but(train={OWN: [settings.manifest]})


def _names(job: Job) -> str:
    return ", ".join(map(str, job.config.transcription.pool))


def _segments(job: Job, cutting: Cutting) -> tuple[list[Utterance], list[Utterance]]:
    """The pool's segments, and its utterances that are silent."""
    segments, silent = [], []
    listed = list(pool_utterances(job.config.transcription.pool, job.problems.failed))
    for each in progress(listed, description="reading", unit="clip"):
        try:
            segments += (own := segments_of(each, cutting))
            silent += [] if own else [each]
        except AsrOracleError as error:
            job.problems.failed(error)
    # Where long recordings name no speakers, each is held out whole, as a speaker would be.
    if len(segments) > 2 * len({each.audio for each in segments}):
        segments = [
            replace(x, speaker=x.speaker or str(Path(*x.audio.parts[-2:]))) for x in segments
        ]
    return segments, silent
