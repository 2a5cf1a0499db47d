"""`train`, `label` and `distill`: each builds a config, and runs it."""

import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from asr_oracle.errors import UsageError
from asr_oracle.files.outputs import claim
from asr_oracle.grammar import GrammarSource
from asr_oracle.grammar.loading import source_of
from asr_oracle.model.file import read_model
from asr_oracle.pretrained.loading import is_pretrained
from asr_oracle.recognizer import Recognizer
from asr_oracle.training import pipeline, processes
from asr_oracle.training.align.lexicons import has_general_fillers
from asr_oracle.training.card import with_card
from asr_oracle.training.config import NO_SPEECH, OTHER, OWN, Config, Mix, Surroundings, explained
from asr_oracle.training.job import Job
from asr_oracle.training.label.experts import credits_of
from asr_oracle.training.label.store import INDEX_NAME, SKIPPED_NAME
from asr_oracle.training.label.writing import write_lines
from asr_oracle.training.oracles.models import ModelOracle
from asr_oracle.training.outputs import beside, claimed, write_outputs
from asr_oracle.training.read.pools import Place, Places, paths
from asr_oracle.training.specializing import specialized
from asr_oracle.training.steps import Steps
from asr_oracle.training.transcribe.store import MANIFEST_NAME, RECORD_NAME, Request, stored_request

Experts = Sequence[tuple[Any, Places]]
_FRAMES_TO_ADAPT_ON = 100_000  # in an epoch
# A bundled model is finely balanced: with small batches and cross-entropy alone it forgets other
# voices. And it has met every augmentation, so it hears the new speech mostly as that is.
_ADAPTING_EPOCHS = 3
_ADAPTING_FIT = {"batch": 2048, "learning_rate": 6e-4, "share_learnt": 0.8}
_ADAPTING_SCENES = {
    "epoch_frames": 400_000,
    "surroundings": Surroundings(child=0.03, room=0.1, noise=0.3, telephone=0.15, packet_loss=0.03),
    "mix": Mix(whole={OWN: 6, OTHER: 3, **NO_SPEECH}, joined={OWN: 2}),
}
# A student is small: more other speech, or single words of it, would cost it words of its own.
_STUDENT_MIX = Mix(whole={OWN: 5, OTHER: 2, **NO_SPEECH}, joined={OWN: 3})


def train(data: Places, *, out: Place, **options: Any) -> Any:
    """Trains a model on transcribed audio, writes it to `out`, and returns its Recognizer.

    `data` and `dev` are manifests, or folders with one folder for each word. `other` is speech with
    none of the words. With `encoder`, a Whisper model's name, it returns an Oracle for `distill`.
    The other options are `hidden`, `lexicon`, `init`, `epochs`, `seed` and `device`.
    """
    model = run(Path(out), train_config, data=data, **options).model
    return ModelOracle(model, Path(out).name) if model.encoder else Recognizer(model)


def distill(oracle: Any = None, pool: Places = None, *, out: Place, **options: Any) -> Recognizer:
    """Trains a small network to imitate `oracle` on unlabelled audio, and writes it to `out`.

    `oracle` is an Oracle, a loaded model, a model's name or path, or a list of those. `pool` and
    `dev` are manifests or folders. In place of the first two, `experts` pairs oracles with pools
    of their own, or `labels` is a store that `label` wrote. `lexicon` spells words with the
    oracle's phones. `copies` is how many augmented copies of the pool an epoch has. `hidden`,
    `init`, `epochs`, `seed` and `device` are as in `train`.

    `oracle` may also be a Whisper or CTC model on Hugging Face, or its folder. It transcribes the
    pool, and the student starts from default, or from `init`. In another `language` it chooses
    among the sentences of `grammar` or `phrases`, which a new student learns.

    Otherwise, with `grammar` or `phrases`, and `sensitivity`, as in `transcribe`, it makes a model
    of 64 KB that carries them. That needs no pool; with one, the oracle is english unless given.
    """
    return Recognizer(run(Path(out), distill_config, oracle=oracle, pool=pool, **options).model)


def label(oracle: Any = None, pool: Places = None, *, out: Place, **options: Any) -> Path:
    """Writes a label store to the folder `out`. The other arguments are those of `distill`."""
    run_label(Path(out), oracle=oracle, pool=pool, **options)
    return Path(out)


def run(
    out: Path, configure: Callable[..., Config], say: Callable = lambda _: None, **given: Any
) -> Job:
    with claimed(out, say) as steps:
        config = _checked(configure, given)
        config = config.but(transcription={"manifest": beside(out, MANIFEST_NAME)})
        processes.own_device(config.device)
        steps.encoder_caches += [steps.out / "steps/encoder"] if config.network.encoder else []
        job = pipeline.run(Job(config, steps, steps.out))
        job.model = with_card(job)
        write_outputs(job, out)
    return job


def run_label(out: Path, say: Callable = lambda _: None, **given: Any) -> Job:
    is_first = processes.rank() == 0
    with claim(out if is_first else None, "folder"):
        config = _checked(distill_config, given)
        if not (asked := config.transcription).recognizer:
            if config.init or config.grammar or config.device != "cpu":
                raise UsageError("label takes --init, a grammar and a GPU with a pretrained oracle")
            if (out / RECORD_NAME).exists():
                raise UsageError(f"{out}: holds another oracle's transcripts; name another folder")
            return pipeline.run(Job(config.but(labels=out), Steps(out), out), ("oracle", "label"))
        if (out / INDEX_NAME).exists():
            raise UsageError(f"{out}: holds another oracle's labels; name another folder")
        if (out / SKIPPED_NAME).exists() and not (out / RECORD_NAME).exists():
            raise UsageError(f"{out}: not a label store, and its {SKIPPED_NAME} would be lost")
        config = config.but(transcription={"manifest": out / MANIFEST_NAME})
        steps = Steps(out, say) if is_first else Steps(out)
        job = pipeline.run(Job(config, steps, out), ("transcribe",))
        if is_first:
            init, lexicon = map(_in_full, (given.get("init"), config.lexicon))
            source = config.grammar or asked.phrases
            request = asked.recognizer, asked.language, init, source, lexicon, config.sensitivity
            Request(*request).save(out)
            write_lines(out / SKIPPED_NAME, job.problems)
    return job


def _in_full(name: Any) -> str | None:
    """So that it holds in any working folder. A bundled model has no path."""
    return str(Path(name).resolve()) if name and Path(name).exists() else name


def train_config(
    data: Places,
    other: Places = None,
    encoder: str | None = None,
    lexicon: Place | None = None,
    **options: Any,
) -> Config:
    config = _with_options(**options).but(train={OWN: paths(data)}, other=paths(other))
    config = config.but(lexicon=lexicon)
    if encoder and (config.init or config.network.hidden):
        raise UsageError("--encoder has a network of its own, so leave out --init and --hidden")
    if encoder:
        name = str(Path(encoder).resolve()) if Path(encoder).is_dir() else encoder
        return config.but(network={"kind": "encoder", "encoder": name})
    if config.init and other and not config.init.lexicon.fillers:
        raise UsageError("--other needs a unit for other speech, which the --init model lacks")
    return _from_transcripts(config)


def _from_transcripts(config: Config) -> Config:
    if not (init := config.init):  # an MLP's few frames cannot tell a word from other speech
        return config.but(rehearses=not config.network.hidden)
    # It is its own oracle, so that it keeps what the clips do not hold.
    config = config.but(oracle=init, rehearses=True)
    config = config.but(augmentation={"epoch_frames": _FRAMES_TO_ADAPT_ON})
    if not has_general_fillers(init.lexicon):
        return config
    epochs = config.fit.epochs or _ADAPTING_EPOCHS
    fit = _ADAPTING_FIT | {"epochs": epochs, "sequence_epochs": epochs}
    return config.but(fit=fit, augmentation=_ADAPTING_SCENES)


def distill_config(
    oracle: Any = None,
    pool: Places = None,
    experts: Experts = (),
    labels: Place | None = None,
    lexicon: Place | None = None,
    copies: int | None = None,
    grammar: Any = None,
    phrases: Sequence[str] | None = None,
    sensitivity: float | None = None,
    language: str | None = None,
    **options: Any,
) -> Config:
    oracles = [] if oracle is None else oracle if isinstance(oracle, list | tuple) else [oracle]
    source = None if grammar is phrases is None else source_of(grammar, phrases, lexicon)
    pool, named = paths(pool), [*oracles, *(each for each, _ in experts)]
    if labels is not None:
        request = stored_request(Path(labels))
        if named or pool or lexicon or source or language or not (request or copies is None):
            raise UsageError("--labels already holds the oracle's work; give it alone")
        if request:
            config = _from_pretrained(request, copies, **options)
            return config.but(train={OWN: paths(Path(labels) / MANIFEST_NAME)})
    if any(map(is_pretrained, named)):
        if len(named) > 1 or not pool:
            raise UsageError("give one pretrained recognizer as --oracle, with --pool POOL")
        spelled = source.lexicon_name if source and source.lexicon else lexicon
        asked = Path(named[0]).as_posix(), language or "en", None, source, spelled, sensitivity
        return _from_pretrained(Request(*asked), copies, **options).but(
            transcription={"pool": pool}
        )
    if language is not None:
        raise UsageError("--language is for a pretrained oracle, such as openai/whisper-base")
    config = _with_options(**options).but(name="distilling", augmentation={"copies": copies})
    config = config.but(rehearses=not config.network.hidden, augmentation={"mix": _STUDENT_MIX})
    if source:
        if experts:
            raise UsageError("a grammar goes with --oracle and --pool, not --expert")
        config = _carrying(config, source, sensitivity)
        if not (pool or oracles):
            return config
        config = config.but(augmentation={"oracle_hears": "copy"})
        oracles, lexicon = oracles or ["english"], None
    elif sensitivity is not None:
        raise UsageError("--sensitivity is for a grammar; give --grammar or --phrase")
    if labels is not None:
        return config.but(labels=Path(labels))
    if (oracles or pool) if experts else not (oracles and pool):
        raise UsageError("give --oracle MODEL with --pool POOL, or else --expert MODEL POOL")
    return config.but(
        oracle=oracles or None,
        pool={OWN: pool} if pool else {},
        experts=[(expert, paths(own)) for expert, own in experts],
        lexicon=lexicon,
    )


def _from_pretrained(request: Request, copies: int | None, **options: Any) -> Config:
    """Its transcripts are learnt as `train` would learn them."""
    oracle, language, init, grammar, lexicon, sensitivity = request
    language = re.split("[-_]", language.strip().lower())[0]  # as in en-US
    if not re.fullmatch("[a-z]{2,3}", language):
        raise UsageError(f'--language takes a code, such as en or de, and not "{request.language}"')
    if language == "en" and options.get("hidden"):
        raise UsageError("in English the student starts from a bundled model; leave out --hidden")
    options["init"] = options.get("init") or init or ("default" if language == "en" else None)
    config = _with_options(**options).but(name="distilling", augmentation={"copies": copies})
    config = config.but(transcription={"recognizer": oracle, "language": language}, lexicon=lexicon)
    if (language == "en") != bool(config.init and has_general_fillers(config.init.lexicon)):
        raise UsageError(
            "in English, --init is a bundled model or one that was adapted from it; in any other "
            "language, leave it out"
        )
    if sensitivity is not None and not (grammar and language == "en"):
        raise UsageError("--sensitivity is for an English grammar; give it to decode instead")
    if language == "en":
        return _from_transcripts(_carrying(config, grammar, sensitivity) if grammar else config)
    if not grammar:
        raise UsageError(
            f'in the language "{language}" the oracle chooses among your phrases; list them in a '
            "file for --grammar, or give each with --phrase"
        )
    config = config.but(transcription={"phrases": grammar})
    return _from_transcripts(config.but(network={"blocks": {"width": 80}}))


def _carrying(config: Config, source: GrammarSource, sensitivity: float | None) -> Config:
    if config.network.hidden:
        raise UsageError("with a grammar the layers are those of default, so leave out --hidden")
    init, name = config.init or read_model("default"), config.init_name or "default"
    init = replace(init, card=credits_of([init.card]))  # each byte is one less for the weights
    with warnings.catch_warnings(action="ignore"):  # one that cannot fit is refused at once
        specialized(init, source)
    return config.but(grammar=source, sensitivity=sensitivity, init=init, init_name=name, int8=True)


def _with_options(
    dev: Places = None,
    hidden: Sequence[int] | int = (),
    init: Place | None = None,
    epochs: int | None = None,
    seed: int = 0,
    device: str = "cpu",
) -> Config:
    layers = [hidden] if isinstance(hidden, int) else list(hidden)
    model = None if init is None else read_model(init if isinstance(init, str) else Path(init))
    if layers and model and layers != model.network.hidden:
        raise UsageError("--init keeps the layers of its model, so leave out --hidden")
    config = Config().but(dev=paths(dev), init=model, seed=seed, device=device)
    config = config.but(compares=True, init_name=Path(init or "").name)
    int8 = bool(model and model.network.is_int8)
    return config.but(network={"hidden": layers}, fit={"epochs": epochs}, int8=int8)


def _checked(configure: Callable[..., Config], given: dict[str, Any]) -> Config:
    try:
        return configure(**given)
    except ValidationError as error:
        raise UsageError(explained(error)) from None
