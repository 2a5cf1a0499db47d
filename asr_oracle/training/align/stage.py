"""The aligner, the units, and a label for each step of the transcribed speech."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from asr_oracle.errors import AsrOracleError
from asr_oracle.files.arrays import digest, read_arrays, write_arrays
from asr_oracle.model.file import read_model, write_model
from asr_oracle.model.lexicon import Lexicon
from asr_oracle.model.model import Model
from asr_oracle.model.settings import DecoderSettings
from asr_oracle.training import processes
from asr_oracle.training.align.flat_start import train_aligner
from asr_oracle.training.align.labels import align_clips, alignments, as_other_speech
from asr_oracle.training.align.lexicons import OTHER_SPEECH, has_whole_words
from asr_oracle.training.align.misfits import badly_aligned
from asr_oracle.training.align.tying import Statistics, gather_statistics, tie_states
from asr_oracle.training.fit.frames import fingerprint_of
from asr_oracle.training.fit.trainer import FitSettings
from asr_oracle.training.job import Job
from asr_oracle.training.oracles.head import fit_head
from asr_oracle.training.read.clips import FRAMES_AN_HOUR, Clip, by_source, cap_frames, frames_in
from asr_oracle.training.read.stage import usable_clips
from asr_oracle.training.read.transcribed import read_transcribed

_LONGEST_FOR_FLAT_START = 600  # frames
_REALIGNING = DecoderSettings(prior_scale=0.5)
_TIED_STATES = 4  # for each state of a phone, unless the config gives their number


def align(job: Job) -> None:
    config, settings = job.config, job.config.alignment
    speech = usable_clips(job, read_transcribed(settings.speech, job.problems)) or job.clips
    if not speech:
        return
    if start := settings.start or config.init:
        spelled = replace(job.lexicon, tying=start.lexicon.tying)
        decoder = _REALIGNING if settings.start else start.decoder
        aligner = replace(start, lexicon=spelled, decoder=decoder, language_model=None)
        job.lexicon = replace(spelled, tying=(config.init or start).lexicon.tying)
    else:
        aligner, statistics = _trained_aligner(job, speech)
        if statistics:
            units = settings.units or _TIED_STATES * len(job.lexicon.units)
            job.lexicon = tie_states(job.lexicon, statistics, units)

    def labelled(clips: list[Clip]) -> list[Clip]:
        """Those that cannot be aligned stay as they are."""
        aligned = align_clips(aligner, clips, job.lexicon, config.cued)
        return [new or old for new, old in zip(aligned, clips, strict=True)]

    job.clips, job.dev, job.test = map(labelled, (job.clips, job.dev, job.test))
    for clip in (clip for clip in job.clips if clip.labels is None):
        job.problems.doubted(f'{clip.name}: too short for "{" ".join(clip.words or ())}"; left out')
    job.clips = [clip for clip in job.clips if clip.labels is not None]
    if config.train and not job.clips:
        raise AsrOracleError(": ".join(["no clip with words is usable", *job.problems[:1]]))
    if settings.checks_transcripts and not (config.vocabulary or job.is_model_labelled):
        own = job.clips if start or not job.lexicon.tying else align_clips(aligner, job.clips)
        for clip in badly_aligned([*filter(None, own)], aligner, has_learnt_them=not start):
            words = " ".join(clip.words or ())
            job.problems.doubted(f'{clip.name}: badly aligned with "{words}"; check its transcript')
    rng, unit = np.random.default_rng(0), len(job.lexicon.units) - 1
    if not job.experts:
        job.other = [as_other_speech(clip, unit, job.step, rng) for clip in job.other]
    job.other_dev = [replace(clip, words=(OTHER_SPEECH,)) for clip in job.other_dev]


def _trained_aligner(job: Job, clips: list[Clip]) -> tuple[Model, Statistics]:
    """A step, which the models of the same speech share, however their states are tied."""
    config, settings, lexicon = job.config, job.config.alignment, job.lexicon

    def work(folder: Path) -> None:
        short = [clip for clip in clips if clip.frames <= _LONGEST_FOR_FLAT_START] or clips
        some = _sample(short, settings.hours, config.seed)
        unheard = lexicon.phones.keys() - _phones_in(some, lexicon)
        some += [clip for clip in clips if unheard & _phones_in([clip], lexicon)]
        model, head = train_aligner(some, lexicon, job.step, settings.rounds, config.seed), None
        for _ in range(2 if settings.encoder else 0):
            aligned = align_clips(model, _sample(clips, 2 * settings.hours, config.seed))
            how = FitSettings(1, seed=config.seed, device=config.device)
            head, _ = fit_head(settings.encoder, [*filter(None, aligned)], lexicon, how, head)
            model = replace(head, decoder=_REALIGNING)
        statistics: Statistics = {}
        if not has_whole_words(lexicon):
            found = zip(alignments(model, clips), clips, strict=True)
            weighed = (
                (path, clip.features[:: job.step], settings.weights.get(clip.source, 1))
                for path, clip in found
                if path
            )
            statistics = gather_statistics(lexicon, weighed)
        if processes.rank() == 0:
            one_word = replace(lexicon, words=dict([next(iter(lexicon.words.items()))]), writes={})
            write_model(replace(model, lexicon=one_word), folder / "model.safetensors")
            arrays = {"moments": np.array(list(statistics.values()))}
            write_arrays(folder / "statistics.safetensors", arrays, {"contexts": list(statistics)})

    how = settings.model_dump(include={"rounds", "hours", "encoder", "weights"})
    said = [clip.words for clip in clips]
    origin = digest(fingerprint_of(clips), said, lexicon, how, job.step, config.seed)
    job.steps.step(name := f"alignment-{origin[:8]}", work, origin)
    folder = job.steps.step_folder(name)
    arrays, header = read_arrays(folder / "statistics.safetensors", "remove its folder")
    statistics = dict(zip(map(tuple, header["contexts"]), arrays["moments"], strict=True))
    aligner = read_model(folder / "model.safetensors", as_oracle=True)
    return replace(aligner, lexicon=lexicon), statistics


def _phones_in(clips: Sequence[Clip], lexicon: Lexicon) -> set[str]:
    words = {word for clip in clips for word in clip.words or ()}
    return {phone for word in words for phone in lexicon.words[word][0]}


def _sample(clips: Sequence[Clip], hours: float, seed: int) -> list[Clip]:
    """About so many hours, in which a small source has more than its share."""
    sources = by_source(clips)
    shares = {source: frames_in(own) ** 0.7 for source, own in sources.items()}
    scale = hours * FRAMES_AN_HOUR / sum(shares.values())
    drawn = (cap_frames(own, scale * shares[source], seed) for source, own in sources.items())
    return [clip for own in drawn for clip in own]
