"""A preset's course: the pool, its labels, the student, tuning, the test sets and the study."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from asr_oracle.acoustic.quantization import quantize
from asr_oracle.errors import UsageError
from asr_oracle.files.atomic import write_atomically
from asr_oracle.model.file import read_model, write_model
from asr_oracle.model.model import Model
from asr_oracle.model.settings import DecoderSettings
from asr_oracle.recipes.corpus import Corpus
from asr_oracle.recipes.engine import Config, Run
from asr_oracle.recipes.figures import markdown_table
from asr_oracle.recipes.models.card import make_card
from asr_oracle.recipes.models.earlier import check_starts, earlier_model, identity
from asr_oracle.recipes.models.labelling import Labeller
from asr_oracle.recipes.models.phone_error import phone_errors
from asr_oracle.recipes.models.pool import Pool, has_oracle, read_corpus, sets_folder
from asr_oracle.recipes.models.prompts import DIGITS
from asr_oracle.recipes.models.scoreboard import as_markdown, score_model, score_oracle
from asr_oracle.recipes.models.tuning import tuned
from asr_oracle.recipes.models.vocabulary import with_accents
from asr_oracle.training.augment.augmenter import Augmenter, Surroundings
from asr_oracle.training.augment.feature_cache import FeatureCache, silence_like
from asr_oracle.training.augment.sampler import Mix, Sampler
from asr_oracle.training.augment.scenes import Scenes
from asr_oracle.training.blank import blank_model
from asr_oracle.training.fit.architectures import Layers, residual_blocks
from asr_oracle.training.fit.growing import can_grow, grown
from asr_oracle.training.fit.models import fit_model
from asr_oracle.training.fit.sequences import PIECE_STEPS, PRIOR_SCALE, SequenceLoss
from asr_oracle.training.fit.trainer import FitSettings
from asr_oracle.training.language import build_language_model
from asr_oracle.training.oracles.head import STEP
from asr_oracle.training.processes import own_device
from asr_oracle.training.read.clips import FRAMES_AN_HOUR

_ROW_STEPS = 6 * PIECE_STEPS
_TUNED_PRIOR_SCALE = 0.7  # above that of training, or rare units lose: "fifteen" becomes "sixteen"
_KINDS_OF_SCENE = ("whole", "around", "alone", "joined")
_STUDY = {  # the share of the transcripts, and whether there is an oracle
    "a tenth of the transcripts": (0.1, False),
    "a tenth, and an oracle": (0.1, True),
    "all transcripts": (1.0, False),
    "all, and an oracle": (1.0, True),
}


def build(run: Run) -> None:
    config, name = run.config, run.recipe.removesuffix("-model")
    _layers(config["student"])
    check_starts(run)
    corpus = read_corpus(run.corpus)
    pool = Pool(run, corpus.train, run.record_inputs("the speech", corpus.fingerprint()))
    student, path = teach(run, pool, config, "student"), run.path(f"{name}.safetensors")

    def tune(_: Path) -> None:
        grammar, rate = config["tuning"]["orders_grammar"], config["tuning"]["false_numbers"]
        card = make_card(run.recipe, config, corpus.train)
        decoder = DecoderSettings(prior_scale=_TUNED_PRIOR_SCALE)
        model = replace(quantize(student), decoder=decoder, card=card, language_model=None)
        if (sizes := config["common_words"])["words"]:
            said = (each.words or () for each in corpus.pooled("train"))
            model = replace(
                model, language_model=build_language_model(model.lexicon, said, **sizes)
            )
        if config["accents"]:
            model = replace(model, lexicon=with_accents(model.lexicon))
        write_model(
            tuned(model, sets_folder(run.corpus), Path(grammar) if grammar else None, rate), path
        )

    run.step("tuning", tune)
    boards = {name: run.step("test", lambda _: score_model(read_model(path), corpus.test))}
    models, comparisons = dict(boards), []
    if has_oracle(config):
        oracle = _labeller(run, pool, config).model
        models["oracle"] = run.step(
            "test-oracle", lambda _: score_oracle(oracle, read_model(path), corpus.test)
        )
        if lead := models["oracle"].pop("lead", None):
            comparisons.append({"a": name, "b": "oracle", "set": "pooled", **lead})
    study = run_study(run, pool, corpus) if config["study"]["hours"] else {}
    run.write_results(models, comparisons, study=study)
    write_atomically(run.path("table.md"), as_markdown(boards) + _study_table(study))


def teach(run: Run, pool: Pool, config: Config, step: str) -> Model:
    """The student of these settings, in floats, and not yet tuned."""
    labeller, wanted, seed = _labeller(run, pool, config), config["student"], config["seed"]
    start, shape = earlier_model(config, "student"), _layers(wanted)

    def train(folder: Path) -> list[dict[str, float]]:
        lexicon, clips = labeller.labelled(wanted["units"], start)
        frames, whole = Counter[str](), config["whole"]
        for clip in clips:
            frames[clip.source] += clip.frames
        shares = {name: whole["unnamed"] * own / FRAMES_AN_HOUR for name, own in frames.items()}
        mix = replace(Mix(*(config[kind] for kind in _KINDS_OF_SCENE)), whole=shares | whole)
        clips += [
            silence_like(clips[0], x, name) for name, own in pool.not_speech.items() for x in own
        ]
        device = own_device(config["device"])
        bank = FeatureCache(clips, seed, device=device)
        augmenter = Augmenter(pool.backgrounds, Surroundings(**config["surroundings"]), device)
        length = round(wanted["hours"] * FRAMES_AN_HOUR / wanted["epochs"])
        scenes = Scenes(bank, Sampler(bank, mix, DIGITS), augmenter, length, STEP * _ROW_STEPS)
        settings = FitSettings(
            wanted["epochs"],
            wanted["learning_rate"],
            wanted["weight_decay"],
            batch=wanted["rows"] * _ROW_STEPS,
            deep=True,
            warmup_batches=100,
            seed=seed,
            device=config["device"],
        )
        data, model = scenes.training_set(STEP, repr(decided_by)), blank_model(lexicon, STEP, 1)
        if start:
            fits = can_grow(start.network, shape)
            model = replace(
                model, network=grown(start.network, shape, seed) if fits else start.network
            )
        layers = None if start else shape
        loss = SequenceLoss.over(scenes.typical_labels(), len(lexicon.units))
        model, progress = fit_model(data, model, layers, settings, loss, folder=folder)
        model = replace(model, decoder=DecoderSettings(prior_scale=PRIOR_SCALE))
        write_model(model, folder / "student.safetensors")
        return progress.history

    decided_by = [
        labeller.origin,
        identity(start),
        *(config[key] for key in ("student", "surroundings", *_KINDS_OF_SCENE)),
    ]
    run.step(step, train, decided_by)
    return read_model(run.step_folder(step) / "student.safetensors")


def _labeller(run: Run, pool: Pool, config: Config) -> Labeller:
    kind = "oracle" if has_oracle(config) else "aligner"
    return Labeller(run, pool, config, f"{kind}-{config['transcripts']:g}")


def _layers(student: Config) -> Layers:
    found = [re.fullmatch(r"(-\d+|0):(\d+):([1-9]\d*)", each) for each in student["blocks"]]
    reaches = [tuple(map(int, each.groups())) for each in found if each]
    if len(reaches) < len(found) or any(a % gap or b % gap for a, b, gap in reaches):
        raise UsageError(
            "student.blocks: write each as FIRST:LAST:SPACING, such as -8:2:2, where the offsets "
            "lie on either side of 0 and are multiples of the spacing"
        )
    first_offsets = tuple(range(1 - student["frames"], 1))
    return residual_blocks(student["width"], student["inner"], reaches, first_offsets)


def run_study(run: Run, pool: Pool, corpus: Corpus) -> dict[str, Any]:
    """Phone errors on dev, which need no tuning, of short students and of their oracles."""
    models = {}
    for at, (name, (share, by_oracle)) in enumerate(_STUDY.items()):
        if by_oracle and not has_oracle(run.config):
            continue
        changes = {"oracle": by_oracle, "hours": run.config["study"]["hours"], "epochs": 1}
        config = run.config | {"transcripts": share, "student": run.config["student"] | changes}
        models[name] = teach(run, pool, config, f"study/{at}")
        if by_oracle:
            models[f"{name}: that oracle itself"] = _labeller(run, pool, config).model
    return run.step("study/errors", lambda _: phone_errors(models, corpus.dev))


def _study_table(study: dict[str, dict[str, float]]) -> str:
    if not study:
        return ""
    sets = list(next(iter(study.values())))
    rows = [[name, *(f"{errors[each]:.1f}" for each in sets)] for name, errors in study.items()]
    return f"\nPhone error on dev, in per cent:\n\n{markdown_table(['student', *sets], rows)}\n"
