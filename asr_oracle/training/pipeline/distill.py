"""`distill`: an OTN learns its oracle's target vectors, from a label store or from a pool."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from asr_oracle.decoding.alignment import force_align
from asr_oracle.decoding.offline import decode_words
from asr_oracle.errors import AsrOracleError, UsageError
from asr_oracle.grammar import GrammarSource
from asr_oracle.grammar.loading import source_of
from asr_oracle.grammar.pronunciations.lexicon_file import read_lexicon
from asr_oracle.model.model import Model
from asr_oracle.model.settings import DecoderSettings
from asr_oracle.recognizer import Recognizer
from asr_oracle.training import processes
from asr_oracle.training.augment import mixes
from asr_oracle.training.fit.architectures import Layers, mlp, residual_blocks
from asr_oracle.training.fit.losses import Loss
from asr_oracle.training.fit.measures import measure
from asr_oracle.training.fit.models import fit_model
from asr_oracle.training.label.experts import Expert, blank_student, credits_of
from asr_oracle.training.label.reading import SCENE_BUFFER, StoreReader, training_set
from asr_oracle.training.label.store import LabelStore, open_store, verify_shard
from asr_oracle.training.label.writing import label_pools, remove_store
from asr_oracle.training.oracles.protocol import Oracle
from asr_oracle.training.oracles.targets import label_clips, lexicon_of
from asr_oracle.training.pipeline.grammar import distill_grammar
from asr_oracle.training.pipeline.label import Experts, experts_from
from asr_oracle.training.pipeline.options import DEV_FRAMES, Options, finish, judgement, tuned
from asr_oracle.training.pipeline.outputs import Outputs, claimed
from asr_oracle.training.read import transcribed
from asr_oracle.training.read.clips import Clip, cap_frames
from asr_oracle.training.read.pools import Place, Places, paths, pool_utterances

_WIDTHS = (80, 72, 64, 56, 48, 40, 32)
_FRAMES_TO_LEARN_FROM = 6_000_000


def distill(
    oracle: Any = None,
    pool: Places = None,
    *,
    out: Place,
    experts: Experts = (),
    labels: Place | None = None,
    dev: Places = None,
    hidden: Sequence[int] = (),
    lexicon: Place | None = None,
    init: Place | None = None,
    copies: int | None = None,
    epochs: int | None = None,
    seed: int = 0,
    device: str = "cpu",
    grammar: Any = None,
    phrases: Sequence[str] | None = None,
    sensitivity: float | None = None,
) -> Recognizer:
    """Trains a small network to imitate `oracle` on unlabelled audio, and writes it to `out`.

    `oracle` is an Oracle, a loaded model, a model's name or path, or a list of those. `pool` and
    `dev` are manifests or folders. In place of the first two, `experts` pairs oracles with pools
    of their own, or `labels` is a store that `label` wrote. `lexicon` spells words with the
    oracle's phones. `copies` is how many jittered copies of the pool an epoch has.

    With `grammar` or `phrases`, as in `transcribe`, it makes a model of 64 KB that carries them.
    That needs no pool, and the oracle is english unless it is given.
    """
    with claimed(Path(out)) as outputs:
        options = Options.of(dev, hidden, init, epochs, seed, device)
        if grammar is not None or phrases is not None:
            grammar, lexicon = source_of(grammar, phrases, lexicon), None
        sources = (oracle, pool, experts, labels, lexicon, copies)
        return Recognizer(run_distill(*sources, options, outputs, grammar, sensitivity))


def run_distill(
    oracle: Any,
    pool: Places,
    experts: Experts,
    labels: Place | None,
    lexicon: Place | None,
    copies: int | None,
    options: Options,
    outputs: Outputs,
    grammar: GrammarSource | None = None,
    sensitivity: float | None = None,
) -> Model:
    if grammar is not None:
        if experts or labels is not None:
            raise UsageError("a grammar goes with --oracle and --pool, not --expert or --labels")
        return distill_grammar(grammar, sensitivity, oracle, paths(pool), copies, options, outputs)
    if sensitivity is not None:
        raise UsageError("--sensitivity is for a grammar; give --grammar or --phrase")
    if labels is not None:
        if oracle or pool or experts or lexicon or copies is not None:
            raise UsageError("--labels already holds the oracle's work; give it alone")
        return distill_store(open_store(Path(labels)), options, outputs)
    teachers, words = (
        experts_from(oracle, pool, experts),
        options.init.lexicon if options.init else None,
    )
    if lexicon is not None:
        spelled, writes, _ = read_lexicon(Path(lexicon))
        words = lexicon_of(teachers[0].oracle, spelled).with_writes(writes)
    student = blank_student([each.oracle for each in teachers], words)
    return distill_pools(teachers, student, copies, options, outputs)


def distill_pools(
    experts: Sequence[Expert],
    student: Model,
    copies: int | None,
    options: Options,
    outputs: Outputs,
) -> Model:
    """Labels the pools for this blank student, into a store that lasts until the OTN is written."""
    dev = _read_dev(student, options, outputs)
    transcribed.warn_of_shared_speakers(pool_utterances([p for e in experts for p in e.pool]), dev)
    store = label_pools(experts, outputs.labels, copies, student)
    store.report_skipped(outputs.problems)
    model = _distill(store, dev, options, outputs, experts[0].oracle)
    if processes.rank() == 0:
        remove_store(store.folder)
    return model


def distill_store(store: LabelStore, options: Options, outputs: Outputs) -> Model:
    for shard in processes.share_of(store.shards):
        verify_shard(store.folder / shard.name)
    return _distill(store, _read_dev(store.student, options, outputs), options, outputs)


def _read_dev(student: Model, options: Options, outputs: Outputs) -> list[Clip]:
    utterances = transcribed.read_transcribed(options.dev, outputs.problems)
    return cap_frames(
        transcribed.usable_clips(utterances, student.lexicon, outputs.problems), DEV_FRAMES
    )


def _distill(
    store: LabelStore,
    dev: list[Clip],
    options: Options,
    outputs: Outputs,
    oracle: Oracle | None = None,
) -> Model:
    init, student, seed = options.init, store.student, options.seed
    if init and (init.lexicon.units, init.network.cues) != (
        student.lexicon.units,
        student.network.cues,
    ):
        raise AsrOracleError(
            f"{store.folder}: its outputs are not those of the --init model; use models that were "
            "trained with the same lexicon"
        )
    outputs.list_problems()
    outputs.say(f"Distilling from {store.summary}.")
    reader = StoreReader(store, seed, SCENE_BUFFER) if store.copies else StoreReader(store, seed)
    sample = np.concatenate(
        [np.asarray(clip.targets) for clip in store.read(store.shards[0])], dtype="f4"
    )
    # A softmax can learn only targets that add up to 1.
    loss = Loss("softmax" if np.abs(sample.sum(1) - 1).mean() < 0.005 else "sigmoid")
    priors = student.log_priors if student.log_priors.any() else np.log(sample.mean(0) + 1e-4)
    if dev:
        dev = [_with_frame_labels(oracle, student, priors, clip) for clip in dev] if oracle else dev
        trials, of = dev + mixes.hard_strings(dev) + reader.held_out, "on dev"
    else:
        hear = partial(decode_words, lexicon=student.lexicon, settings=student.decoder)
        dev = [replace(c, words=hear(_oracles_scores(c, student, priors))) for c in reader.held_out]
        trials, of = dev, "against the oracle"
        outputs.say(
            f"No --dev: holding out {len(dev)} pool clips, to judge each epoch by its agreement "
            "with the oracle's transcripts."
            if dev
            else "No --dev, and no pool clip to spare: the last epoch will be kept."
        )
    start = student
    if init:
        start = replace(student, network=init.network, language_model=init.language_model)
    is_tuned = student.decoder != DecoderSettings() and start.network.step == student.network.step
    # On the few clean words that are held out, one lucky word would choose an early epoch.
    chosen_by = ("word_accuracy",) if options.dev else ("word_accuracy", "top_agreement")
    data = training_set(store, reader, start.network.step, options.device)
    model, progress = fit_model(
        data,
        start,
        None if init else _layers(store, options),
        options.fit_settings(data.steps, _FRAMES_TO_LEARN_FROM / start.network.step),
        loss,
        partial(measure, dev=trials, chosen_by=chosen_by, is_tuned=is_tuned),
        outputs.resume,
        "distilling",
    )
    # Dev may have no other speech, and tuning on that would undo a model's rejection of it.
    if not is_tuned or (options.dev and not student.lexicon.fillers):
        model = tuned(model, trials)
    card = {
        "description": "An OTN: trained on frames that its oracle labelled.",
        "data": store.summary,
        "oracle": "; ".join(f"{each['name']} ({each.get('digest')})" for each in store.oracles),
    }
    model = replace(model, card=card | credits_of([student.card, init.card if init else {}]))
    return finish(outputs, options, model, progress, judgement(model, progress, dev, of))


def _layers(store: LabelStore, options: Options) -> Layers:
    """By default, the widest residual network that is at most half of its oracle."""
    if options.hidden:
        return mlp(options.hidden)
    most = max(oracle.get("parameters", np.inf) for oracle in store.oracles) / 2
    units, dilation = store.student.network.units, 2 // store.student.network.step
    width = next((w for w in _WIDTHS if w * (6 * w + units + 100) <= most), _WIDTHS[-1])
    return residual_blocks(width, dilation=dilation)


def _oracles_scores(clip: Clip, student: Model, priors: np.ndarray) -> np.ndarray:
    logs = np.log(np.maximum(np.asarray(clip.targets, np.float32), 1e-8))
    scores = logs - student.decoder.prior_scale * priors
    if clip.cues is None:
        return scores
    cues = clip.cues.astype(np.float32).clip(1e-3, 1 - 1e-3)
    return np.c_[scores, np.log(cues / (1 - cues))]


def _with_frame_labels(oracle: Oracle, student: Model, priors: np.ndarray, clip: Clip) -> Clip:
    """The oracle aligns the true words, which gives the labels that frame accuracy needs."""
    clip, lexicon = replace(clip, step=student.network.step), student.lexicon
    if not lexicon.words.keys() >= set(words := clip.words or ()):
        return clip
    scores = _oracles_scores(label_clips(oracle, [clip], lexicon.units)[0], student, priors)
    found = force_align(scores, lexicon, words)
    return replace(clip, labels=found.units(lexicon)) if found else clip
