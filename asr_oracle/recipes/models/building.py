"""A preset as configs for the pipeline: the oracle, the student and its tuning; and the report."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from asr_oracle.corpus import read_utterances
from asr_oracle.errors import UsageError
from asr_oracle.files.arrays import digest
from asr_oracle.files.atomic import write_atomically
from asr_oracle.model.file import model_bytes, read_model, write_model
from asr_oracle.model.model import Model
from asr_oracle.model.settings import DecoderSettings
from asr_oracle.recipes.corpus import Corpus, pooled, sets_folder
from asr_oracle.recipes.engine.run import Run
from asr_oracle.recipes.engine.settings import Settings
from asr_oracle.recipes.figures import finding, markdown_table
from asr_oracle.recipes.models.card import make_card
from asr_oracle.recipes.models.phone_error import phone_errors
from asr_oracle.recipes.models.pool import Pool, has_oracle, read_corpus
from asr_oracle.recipes.models.prompts import DIGITS
from asr_oracle.recipes.models.scoreboard import as_markdown, score_model, score_oracle
from asr_oracle.recipes.models.tuning import tuned
from asr_oracle.recipes.models.vocabulary import (
    are_numbers,
    lexicon_of,
    with_accents,
    with_number_words,
)
from asr_oracle.training.config import Config, Mix, Transcription, Tuning
from asr_oracle.training.language import build_language_model
from asr_oracle.training.pipeline import Builder

_ROW_STEPS = 384
_TUNED_PRIOR_SCALE = 0.7  # above that of training, or rare units lose: "fifteen" becomes "sixteen"
_STUDY = {  # the share of the transcripts, and whether there is an oracle
    "a tenth of the transcripts": (0.1, False),
    "a tenth, and an oracle": (0.1, True),
    "all transcripts": (1.0, False),
    "all, and an oracle": (1.0, True),
}


def build(run: Run) -> None:
    settings, name, builder = run.config, run.recipe.removesuffix("-model"), Builder(run)
    _blocks(settings["student"])
    if starts := _starts(settings):
        run.record_inputs("a start", (digest(model_bytes(each)) for each in starts))
    corpus = read_corpus(run.corpus)
    origin = run.record_inputs("the speech", corpus.fingerprint())
    train, recognizer = dict(corpus.train), settings["oracle"]["recognizer"]
    pools = [name for name in train if recognizer and name.endswith("-pool")]
    run.planned = 4 + len(pools) + has_oracle(settings) + bool(settings["study"]["hours"])
    for source in pools:
        run.announce(step := f"transcripts/{source}")
        heard = Transcription(recognizer=recognizer, pool=train[source])
        config = Config(name=step, device=settings["device"], transcription=heard)
        train[source] = read_utterances(builder.transcripts(config))
    run.announce("synthetic speech")
    student = _student(pool := Pool(run, train, origin), settings, "student")

    def tune(model: Model) -> Model:
        grammar, rate = settings["tuning"]["orders_grammar"], settings["tuning"]["false_numbers"]
        untuned = DecoderSettings(prior_scale=_TUNED_PRIOR_SCALE)
        model = replace(
            model,
            lexicon=with_accents(model.lexicon) if settings["accents"] else model.lexicon,
            decoder=starts[1].decoder if starts else untuned,
            card=make_card(run.recipe, settings, corpus.train, student.init),
            language_model=None,
        )
        if (sizes := settings["common_words"])["words"]:
            said = (each.words or () for each in pooled(train))
            model = replace(
                model, language_model=build_language_model(model.lexicon, said, **sizes)
            )
        return tuned(model, sets_folder(run.corpus), Path(grammar) if grammar else None, rate)

    tuning = Tuning(custom=tune, custom_inputs=[run.recipe, origin, settings])
    final = Config(name="tuning", init=student, int8=True, tuning=tuning)
    for config in [*[student.oracle] * has_oracle(settings), student, final]:
        run.announce(config.name)
        model = builder.build(config).model
    write_model(model, run.path(f"{name}.safetensors"))

    run.announce("test")
    tested = [origin, digest(model_bytes(model))]
    boards = {name: run.step("test", lambda _: score_model(model, corpus.test), tested)}
    models, comparisons, claims = dict(boards), [], []
    if has_oracle(settings):
        oracle = builder.build(student.oracle).model
        models["oracle"] = run.step(
            "test-oracle", lambda _: score_oracle(oracle, model, corpus.test), ["oracle", tested]
        )
        if lead := models["oracle"].pop("lead", None):
            comparisons.append({"a": name, "b": "oracle", "set": "pooled", **lead})
            errors = [100 - each["word_accuracy"] for each in models.values()]
            claims.append((name, "oracle", errors[0], errors[1], lead["p_value"]))
    study = _study(run, builder, pool, corpus) if settings["study"]["hours"] else {}
    run.write_results(models, comparisons, study=study)
    size = (
        f"{name} has {model.network.parameters:,} parameters, in {len(model_bytes(model)):,} bytes."
    )
    parts = [
        size,
        as_markdown(boards).strip(),
        _study_table(study),
        finding(claims, "digit errors"),
    ]
    write_atomically(run.path("table.md"), "\n\n".join(filter(None, parts)) + "\n")


def _student(pool: Pool, settings: Settings, name: str) -> Config:
    """In floats, and not yet tuned. Without an encoder, the oracle's start is the oracle itself."""
    head, own, whole = settings["oracle"], settings["student"], dict(settings["whole"])
    start, init = _starts(settings) or (None, None)
    encoder = head["encoder"] if has_oracle(settings) else ""
    lexicon, transcribed, untranscribed = pool.readable(settings["transcripts"])
    # The few hours of numbers count for more, so that their phones get units of their own.
    weights = {source: 2.5 for source in transcribed if not source.endswith("-other")}
    alignment = {"start": start, "rounds": 9, "hours": 2.5, "encoder": encoder, "weights": weights}
    shared = Config(seed=settings["seed"], device=settings["device"], cued=are_numbers).but(
        train=transcribed,
        lexicon=lexicon,
        vocabulary=with_number_words(lexicon),
        alignment=alignment | {"units": head["units"], "checks_transcripts": False},
        tuning={"holds_out": False},
    )
    oracle: Any = start if own["oracle"] else None
    if encoder:
        network, fit = {"kind": "encoder", "encoder": encoder}, {"epochs": head["epochs"]}
        oracle = shared.but(name=f"oracle-{settings['transcripts']:g}", network=network, fit=fit)
    kinds = {kind: settings[kind] for kind in ("around", "alone", "joined")}
    scenes = {"surroundings": settings["surroundings"], "row_frames": 2 * _ROW_STEPS}
    scenes["oracle_hears"] = own["oracle_hears"]
    scenes["mix"] = Mix(unnamed=whole.pop("unnamed"), whole=whole, joinable=DIGITS, **kinds)
    fit = {key: own[key] for key in ("hours", "epochs", "learning_rate", "weight_decay")}
    fit |= {"sequence_epochs": own["epochs"], "batch": own["rows"] * _ROW_STEPS}
    targets = {"transcript_share": 1 - own["oracle_share"], "worst_alignment": head["most_doubt"]}
    return shared.but(
        name=name,
        oracle=oracle,
        init=init,
        pool=untranscribed if oracle else {},
        noise=pool.noise,
        network={"blocks": _blocks(own)},
        alignment={"units": min(own["units"], head["units"])},
        targets=targets | {"top": 5, "priors": "pool"},
        # A student learns a few dozen sounds by heart, and hears digits in others.
        augmentation=scenes | {"sounds": 500, "crowds": 90, "buffer_frames": 2**40},
        fit=fit | {"optimizer": "muon", "warmup_batches": 100},
    )


def _blocks(student: Settings) -> dict[str, Any]:
    found = [re.fullmatch(r"(-\d+|0):(\d+):([1-9]\d*)", each) for each in student["blocks"]]
    reaches = [tuple(map(int, each.groups())) for each in found if each]
    if len(reaches) < len(found) or any(a % gap or b % gap for a, b, gap in reaches):
        raise UsageError(
            "student.blocks: write each as FIRST:LAST:SPACING, such as -8:2:2, where the offsets "
            "lie on either side of 0 and are multiples of the spacing"
        )
    sizes = {key: student[key] for key in ("width", "inner")}
    return sizes | {"reaches": reaches, "first_offsets": tuple(range(1 - student["frames"], 1))}


def _starts(settings: Settings) -> list[Model]:
    """The oracle's and the student's, if it carries on from earlier models."""
    starts, wanted = [], (list(lexicon_of(()).phones.items()), 2, 1)
    for table in (each for each in ("oracle", "student") if settings[each]["start"]):
        starts.append(model := read_model(name := settings[table]["start"]))
        if (list(model.lexicon.phones.items()), model.network.step, model.network.cues) != wanted:
            raise UsageError(
                f"{table}.start: {name} is not a model of these presets; give english, default or "
                "the file that a run made"
            )
    if starts and settings["study"]["hours"]:
        raise UsageError("study.hours: the study withholds transcripts, so it can have no start")
    if len(starts) == 1:
        raise UsageError("student.start and oracle.start go together")
    return starts


def _study(run: Run, builder: Builder, pool: Pool, corpus: Corpus) -> dict[str, Any]:
    """PER on dev, which needs no tuning, of short students and of their oracles."""
    run.announce("study")
    oracles = {}
    for at, (name, (share, by_oracle)) in enumerate(_STUDY.items()):
        if by_oracle and not has_oracle(run.config):
            continue
        changes = {"oracle": by_oracle, "hours": run.config["study"]["hours"], "epochs": 1}
        settings = run.config | {"transcripts": share, "student": run.config["student"] | changes}
        oracles[name] = builder.build(student := _student(pool, settings, f"study/{at}")).oracle
        if by_oracle:
            oracles[f"{name}: that oracle itself"] = builder.build(student.oracle).oracle
    return run.step(
        "study/errors", lambda _: phone_errors(oracles, corpus.dev), [run.inputs, run.config]
    )


def _study_table(study: dict[str, dict[str, float]]) -> str:
    if not study:
        return ""
    rows = [[name, *(f"{rate:.1f}" for rate in own.values())] for name, own in study.items()]
    table = markdown_table(["student", *next(iter(study.values()))], rows)
    return f"Phone error rate (PER) on dev, in per cent:\n\n{table}"
