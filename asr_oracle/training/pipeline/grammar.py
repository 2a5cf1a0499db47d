"""`distill --grammar`: `default` learns one grammar's sentences from synthetic voices.

A few such voices cannot teach a network what people sound like. So it starts from one that knows,
stays near it, and keeps the decoder's settings, which were tuned on real speech.
"""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from asr_oracle.acoustic.quantization import quantize
from asr_oracle.corpus import read_utterances
from asr_oracle.decoding.decoder import WORD, decode
from asr_oracle.decoding.request import Request
from asr_oracle.errors import UsageError
from asr_oracle.files.arrays import digest
from asr_oracle.grammar import Grammar, GrammarSource, grammar_for
from asr_oracle.model.file import read_model
from asr_oracle.model.model import Model
from asr_oracle.training import processes
from asr_oracle.training.augment import mixes, synthesis
from asr_oracle.training.augment.prompts import prompts_for
from asr_oracle.training.augment.scenes import augmented
from asr_oracle.training.fit.measures import confusions
from asr_oracle.training.fit.models import fit_model
from asr_oracle.training.fit.trainer import FitSettings
from asr_oracle.training.label.experts import Expert, credits_of
from asr_oracle.training.label.live import labelled_live
from asr_oracle.training.label.reading import SCENE_BUFFER, StoreReader, training_set
from asr_oracle.training.label.writing import label_pools, remove_store
from asr_oracle.training.oracles.models import Coarsened, ModelOracle, as_oracle, scores_of
from asr_oracle.training.pipeline.options import DEV_FRAMES, Options, name_the_weak
from asr_oracle.training.pipeline.outputs import Outputs
from asr_oracle.training.read.clips import Clip, cap_frames, load_clips
from asr_oracle.training.read.pools import pool_utterances
from asr_oracle.training.read.transcribed import read_transcribed
from asr_oracle.training.specializing import blended, specialized, with_sensitivity

_LOTS, _LOT_WORDS = 14, 400  # each engine's first lot is held out
_ENGINE_SHARES = {"piper": 4, "flite": 7, "espeak": 3}
_EPOCHS, _EPOCH_FRAMES = 3, 1_000_000
_RATE = 1e-3
_SHARE_LEARNT = 0.5  # all of the change would let more other speech through
_SENSITIVITY = 0.4  # of `default`: once it favours the grammar's sounds, other speech fits better


def distill_grammar(
    source: GrammarSource,
    sensitivity: float | None,
    oracle: Any,
    pool: Sequence[Path],
    copies: int | None,
    options: Options,
    outputs: Outputs,
) -> Model:
    if options.hidden:
        raise UsageError("with a grammar the layers are those of default, so leave out --hidden")
    teacher, start = as_oracle(oracle or "english"), options.init or read_model("default")
    if not isinstance(teacher, ModelOracle):
        raise UsageError("with a grammar the oracle is one model, such as english")
    labeller, grammar = Coarsened(teacher, start.lexicon), grammar_for(start, source)
    assert grammar is not None
    card: dict[str, Any] = {"description": "An OTN for its own grammar.", "oracle": teacher.name}
    card |= credits_of([start.card, teacher.model.card])
    start = specialized(with_sensitivity(replace(start, card=card), sensitivity), grammar)
    said = read_transcribed(options.dev, outputs.problems)
    dev = cap_frames(load_clips(said, lambda _, error: outputs.problems.failed(error)), DEV_FRAMES)
    for _ in pool_utterances(pool):  # a wrong path is refused before minutes of synthesis
        pass

    held_out, lots = _synthesize(grammar, options.seed, outputs)
    store = label_pools([Expert(labeller, [*pool, *lots])], outputs.labels, copies, start)
    store.report_skipped(outputs.problems)
    outputs.list_problems()
    if copies is None:
        store = replace(store, copies=-(-_EPOCH_FRAMES // store.frames))
    outputs.say(f"Distilling from {store.summary}.")
    clips = load_clips([each for path in held_out for each in read_utterances(path)])
    # A sentence amid other words may fairly be taken or left.
    clips = [
        c for c in clips if _meaning(grammar, c.words or ()) or not grammar.find(c.words or ())
    ]
    trials = dev or list(augmented(clips, mixes.usual_augmenter(), 2, options.seed))
    meant = [_meaning(grammar, clip.words or ()) for clip in trials]

    def finished(model: Model) -> Model:
        return with_sensitivity(quantize(blended(start, model, _SHARE_LEARNT)), _SENSITIVITY)

    def judge(model: Model, _: int) -> dict[str, float]:
        heard = _meanings_heard(finished(model), trials)
        pairs = list(zip(meant, heard, strict=True))
        right, false = sum(a == b for a, b in pairs if a), sum(bool(b) for a, b in pairs if not a)
        accuracy = 100 * right / max(sum(map(bool, meant)), 1)
        return {"score": right - false if dev else 0, "command_accuracy": accuracy}

    reader = StoreReader(store, options.seed, SCENE_BUFFER, holds_out=False)
    data = training_set(store, reader, start.network.step, options.device)
    data = labelled_live(data, labeller, start.network) if store.copies else data
    settings = FitSettings(
        options.epochs or _EPOCHS, _RATE, 0, 2048, True, seed=options.seed, device=options.device
    )
    model, progress = fit_model(data, start, None, settings, None, judge, outputs.resume)
    model = finished(model)
    of = "on dev" if dev else "in held-out synthetic speech"
    outputs.say(
        f"Kept epoch {progress.best_epoch} of {len(progress.history)}: "
        f"{progress.best['command_accuracy']:.1f}% of commands right {of}."
    )
    outputs.write(model, progress.history)
    if processes.rank() == 0:
        remove_store(store.folder)
        shutil.rmtree(outputs.resume / "speech", ignore_errors=True)
    heard = zip(meant, _meanings_heard(model, trials), strict=True)
    weak = confusions(meant, (b if a else b[:1] for a, b in heard))  # of a false match, the intent
    for line in name_the_weak(
        weak, "reword these, or add recordings of them to --pool", "phrase", of
    ):
        outputs.say(line)
    return model


def _synthesize(grammar: Grammar, seed: int, outputs: Outputs) -> tuple[list[Path], list[Path]]:
    """The manifests to hold out, and those to learn from. A finished one is not made again."""
    held_out, lots = list[Path](), list[Path]()
    shares = {engine: _ENGINE_SHARES[engine] for engine in synthesis.usable_engines()}
    for engine, share in shares.items():
        outputs.say(f"Synthesizing sentences and near misses with {engine}.")
        prompts = prompts_for(grammar, _LOT_WORDS, np.random.default_rng([seed, *engine.encode()]))
        for number, texts in enumerate(islice(prompts, _LOTS * share // sum(shares.values()))):
            path = outputs.resume / "speech" / f"{engine}-{number}-{digest(texts)[:12]}.jsonl"
            if processes.rank() == 0 and not path.exists():
                synthesis.synthesize(engine, texts, path, 100 * seed + number)
            (lots if number else held_out).append(path)
            processes.wait_for_all()
    return held_out, lots


def _meaning(grammar: Grammar, words: Sequence[str]) -> list[str]:
    """A sentence's intent and its slots' values. Other speech has none."""
    for start, end, meant in grammar.find(words):
        if end - start == len(words):
            values = (each.split(", ") for each in meant.slots.values())
            return [meant.intent, *(value for own in values for value in own)]
    return []


def _meanings_heard(model: Model, clips: Sequence[Clip]) -> list[list[str]]:
    grammar = grammar_for(model)
    assert grammar is not None
    task = Request(model, grammar).task
    return [
        _meaning(grammar, [grammar.words[e.word] for e in decode(task, scores) if e.kind == WORD])
        for scores in scores_of(model, clips)
    ]
