"""`train`: a model or an oracle from transcripts, or a model adapted to new recordings."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from asr_oracle.errors import AsrOracleError, UsageError
from asr_oracle.features import HOP_MS, SAMPLE_RATE
from asr_oracle.model.lexicon import Lexicon
from asr_oracle.model.model import Model
from asr_oracle.recognizer import Recognizer
from asr_oracle.training import processes
from asr_oracle.training.align.flat_start import train_aligner
from asr_oracle.training.align.labels import align_clips
from asr_oracle.training.align.lexicons import OTHER_SPEECH, lexicon_for, with_other_speech
from asr_oracle.training.align.misfits import badly_aligned, impartial_judge
from asr_oracle.training.augment import mixes
from asr_oracle.training.blank import blank_model
from asr_oracle.training.fit.architectures import mlp, residual_blocks
from asr_oracle.training.fit.checkpoints import Progress
from asr_oracle.training.fit.frames import fingerprint_of
from asr_oracle.training.fit.measures import measure
from asr_oracle.training.fit.models import fit_model
from asr_oracle.training.fit.trainer import FitSettings
from asr_oracle.training.oracles.encoder import encode_clips, load_encoder
from asr_oracle.training.oracles.head import fit_head
from asr_oracle.training.oracles.models import ENCODER_RATE, ModelOracle
from asr_oracle.training.pipeline.adaptation import hearing, rehearsed
from asr_oracle.training.pipeline.options import DEV_FRAMES, Options, finish, judgement, tuned
from asr_oracle.training.pipeline.outputs import Outputs, claimed
from asr_oracle.training.read.clips import Clip, cap_frames, frames_in
from asr_oracle.training.read.pools import Place, Places, paths, pool_clips, pool_utterances
from asr_oracle.training.read.transcribed import (
    hold_out,
    read_transcribed,
    usable_clips,
    warn_of_shared_speakers,
)

MOST_OTHER_FRAMES = 3_600_000  # ten hours
_OTHER_HELD_OUT_EVERY = 6
_FRAMES_TO_LEARN_FROM = 5_000_000
_FRAMES_TO_ADAPT_ON = 1_000_000
_FRAMES_TO_ALIGN_ON = 400_000  # enough to learn where the units are; the rest is only aligned
_MOST_COPIES = 24  # of the clips, in an epoch
_HEAD_EPOCHS = 3
_FEW_FRAMES = 60_000


def train(
    data: Places,
    *,
    out: Place,
    dev: Places = None,
    other: Places = None,
    encoder: str | None = None,
    hidden: Sequence[int] = (),
    lexicon: Place | None = None,
    init: Place | None = None,
    epochs: int | None = None,
    seed: int = 0,
    device: str = "cpu",
) -> Any:
    """Trains a model on transcribed audio, writes it to `out`, and returns its Recognizer.

    `data` and `dev` are manifests, or folders with one folder for each word. `other` is speech with
    none of the words. With `encoder`, a Whisper model's name, it returns an Oracle for `distill`.
    """
    with claimed(Path(out)) as outputs:
        options = Options.of(dev, hidden, init, epochs, seed, device)
        model = run_train(data, other, lexicon, encoder, options, outputs)
    return ModelOracle(model, Path(out).name) if encoder else Recognizer(model)


def run_train(
    data: Places,
    other: Places,
    spelling: Place | None,
    encoder: str | None,
    options: Options,
    outputs: Outputs,
) -> Model:
    problems, init, rate = outputs.problems, options.init, ENCODER_RATE if encoder else SAMPLE_RATE
    if encoder and (init or options.hidden):
        raise UsageError("--encoder has a network of its own, so leave out --init and --hidden")
    if other and init and not init.lexicon.fillers:
        raise UsageError("--other needs a unit for other speech, which the --init model lacks")
    utterances = read_transcribed(paths(data), problems)
    lexicon = lexicon_for(
        utterances, Path(spelling) if spelling else None, init.lexicon if init else None
    )
    lexicon = with_other_speech(lexicon) if other and not init else lexicon
    if encoder:
        load_encoder(encoder := str(Path(encoder).resolve()) if Path(encoder).is_dir() else encoder)
    dev = usable_clips(read_transcribed(options.dev, problems), lexicon, problems, rate)
    warn_of_shared_speakers(utterances, dev)
    clips = usable_clips(utterances, lexicon, problems, rate)
    clips, dev = (clips, dev) if dev else hold_out(clips, options.seed, outputs.say)
    clips, dev = _aligned(clips, cap_frames(dev, DEV_FRAMES), lexicon, options, outputs)
    others, other_dev = _other_speech(paths(other), lexicon, clips[0].step, rate, outputs)
    outputs.list_problems()
    size = f"{len(clips):,} clips, {frames_in(clips) * HOP_MS / 60_000:.1f} minutes"
    size += f", and {frames_in(others) * HOP_MS / 60_000:.0f} of other speech" if others else ""
    outputs.say(f"Training on {size}; {len(lexicon.words)} words, {len(lexicon.units)} units.")
    if not lexicon.fillers:
        outputs.say("Without --other, the model will hear its words in any speech.")

    origin = f"{', '.join(source.resolve().name for source in paths(data))}: {size}"
    card = {"description": "Trained from transcripts.", "data": origin}
    judged = dev + (mixes.strings_of if encoder else mixes.hard_strings)(dev)
    if encoder:
        judged, other_dev = encode_clips(encoder, judged), encode_clips(encoder, other_dev)
        dev, clips = judged[: len(dev)], encode_clips(encoder, clips + others)
    # Among the few words that are held out, one lucky word would choose an early epoch.
    chosen_by = ("word_accuracy",) if options.dev else ("word_accuracy", "frame_accuracy")
    judge = partial(measure, dev=judged, chosen_by=chosen_by, is_tuned=bool(init))
    how: dict[str, Any] = {"judge": judge, "folder": outputs.resume}
    if init:
        start, card = replace(init, lexicon=lexicon), {**init.card, "adapted_to": origin}
        model, progress = _fit(start, rehearsed(start, clips, others, options.seed), options, how)
        model = hearing(model, cap_frames(clips, DEV_FRAMES)) if lexicon != init.lexicon else model
    elif encoder:
        epochs = FitSettings(
            options.epochs or _HEAD_EPOCHS, seed=options.seed, device=options.device
        )
        model, progress = fit_head(encoder, clips, lexicon, epochs, **how)
    else:
        model, progress = _fit(blank_model(lexicon, clips[0].step), clips + others, options, how)
    model = replace(model if init else tuned(model, judged + other_dev), card=card)
    verdict = judgement(model, progress, dev + other_dev, "on dev")
    if encoder and not options.dev and frames_in(clips) < _FEW_FRAMES:  # none can be spared
        clips += [clip for clip in dev if clip.labels is not None]
        refitted, _ = fit_head(encoder, clips, lexicon, epochs)
        model = replace(model, network=refitted.network, log_priors=refitted.log_priors)
    return finish(outputs, options, model, progress, verdict)


def _fit(start: Model, clips: list[Clip], options: Options, how: Any) -> tuple[Model, Progress]:
    step, in_all = (
        start.network.step,
        _FRAMES_TO_ADAPT_ON if options.init else _FRAMES_TO_LEARN_FROM,
    )
    frames = max(frames_in(clips), min(_MOST_COPIES * frames_in(clips), in_all // 10))
    scenes = mixes.usual_scenes(clips, frames, options.seed, processes.own_device(options.device))
    layers = mlp(options.hidden) if options.hidden else residual_blocks(96, 96)
    data, settings = (
        scenes.training_set(step, fingerprint_of(clips)),
        options.fit_settings(frames // step, in_all / step),
    )
    return fit_model(data, start, None if options.init else layers, settings, **how)


def _aligned(
    clips: list[Clip], dev: list[Clip], lexicon: Lexicon, options: Options, outputs: Outputs
) -> tuple[list[Clip], list[Clip]]:
    if options.init:
        aligner = replace(options.init, lexicon=lexicon)
    else:
        some = cap_frames(clips, _FRAMES_TO_ALIGN_ON, options.seed)
        unheard = lexicon.words.keys() - {word for clip in some for word in clip.words or ()}
        some += [clip for clip in clips if unheard.intersection(clip.words or ())]
        aligner = train_aligner(some, lexicon, 1 if options.hidden else 2, seed=options.seed)
    kept, problems = [], outputs.problems
    for clip, aligned in zip(clips, align_clips(aligner, clips), strict=True):
        if aligned:
            kept.append(aligned if clip.words else replace(aligned, source=mixes.NOISE))
        else:
            problems.doubted(f'{clip.name}: too short for "{" ".join(clip.words or ())}"; left out')
    if not any(clip.words for clip in kept):
        raise AsrOracleError(": ".join(["no clip with words is usable", *problems[:1]]))
    for clip in badly_aligned(aligner if options.init else impartial_judge(aligner, kept), kept):
        words = " ".join(clip.words or ())
        problems.doubted(f'{clip.name}: badly aligned with "{words}"; check its transcript')
    known = [clip for clip in dev if lexicon.words.keys() >= set(clip.words or ())]
    labelled = dict(zip(known, align_clips(aligner, known), strict=True))
    return kept, [labelled.get(clip) or clip for clip in dev]


def _other_speech(
    pool: Sequence[Path], lexicon: Lexicon, step: int, rate: int, outputs: Outputs
) -> tuple[list[Clip], list[Clip]]:
    """To train on, and to hold false alarms down with."""
    rng, failed = np.random.default_rng(0), outputs.problems.failed
    listed, clips, frames = list(pool_utterances(pool, failed)), [], 0
    for clip in pool_clips((listed[at] for at in rng.permutation(len(listed))), failed, rate):
        if (frames := frames + clip.frames) > MOST_OTHER_FRAMES:
            outputs.say("Using ten hours of --other, drawn at random.")
            break
        clips.append(mixes.as_other_speech(clip, len(lexicon.units) - 1, step, rng))
    if pool and not clips:
        raise AsrOracleError(": ".join(["--other has no usable audio", *outputs.problems[-1:]]))
    dev = dict.fromkeys(cap_frames(clips[1::_OTHER_HELD_OUT_EVERY], DEV_FRAMES))
    judged = [replace(clip, labels=None, words=(OTHER_SPEECH,)) for clip in dev]
    return [clip for clip in clips if clip not in dev], judged
