"""`train`, `label` and `distill`: each builds a config, and runs it."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from asr_oracle.errors import UsageError
from asr_oracle.files.outputs import claim
from asr_oracle.grammar.loading import source_of
from asr_oracle.model.file import read_model
from asr_oracle.recognizer import Recognizer
from asr_oracle.training import pipeline, processes
from asr_oracle.training.config import OWN, Config, explained
from asr_oracle.training.job import Job
from asr_oracle.training.label.experts import credits_of
from asr_oracle.training.oracles.models import ModelOracle
from asr_oracle.training.outputs import claimed, write_outputs
from asr_oracle.training.read.pools import Place, Places, paths
from asr_oracle.training.specializing import specialized
from asr_oracle.training.steps import Steps

Experts = Sequence[tuple[Any, Places]]
_FRAMES_TO_ADAPT_ON = 100_000  # in an epoch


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

    With `grammar` or `phrases`, and `sensitivity`, as in `transcribe`, it makes a model of 64 KB
    that carries them. That needs no pool; with one, the oracle is english unless it is given.
    """
    return Recognizer(run(Path(out), distill_config, oracle=oracle, pool=pool, **options).model)


def label(
    oracle: Any = None,
    pool: Places = None,
    *,
    out: Place,
    experts: Experts = (),
    copies: int | None = None,
) -> Path:
    """Writes a label store to the folder `out`. The other arguments are those of `distill`."""
    run_label(Path(out), oracle=oracle, pool=pool, experts=experts, copies=copies)
    return Path(out)


def run(
    out: Path, configure: Callable[..., Config], say: Callable = lambda _: None, **given: Any
) -> Job:
    with claimed(out, say) as steps:
        config = _checked(configure, given)
        processes.own_device(config.device)
        steps.encoder_caches += [steps.out / "steps/encoder"] if config.network.encoder else []
        job = pipeline.run(Job(config, steps, steps.out))
        job.model = replace(job.model, card=_card(job))
        write_outputs(job, out)
    return job


def run_label(out: Path, **given: Any) -> Job:
    with claim(out if processes.rank() == 0 else None, "folder"):
        config = _checked(distill_config, given).but(labels=out)
        return pipeline.run(Job(config, Steps(out), out), ("oracle", "label"))


def train_config(
    data: Places,
    other: Places = None,
    encoder: str | None = None,
    lexicon: Place | None = None,
    **options: Any,
) -> Config:
    config = _with_options(**options).but(train={OWN: paths(data)}, other=paths(other))
    config = config.but(lexicon=lexicon and Path(lexicon))
    if encoder and (config.init or config.network.hidden):
        raise UsageError("--encoder has a network of its own, so leave out --init and --hidden")
    if encoder:
        name = str(Path(encoder).resolve()) if Path(encoder).is_dir() else encoder
        return config.but(network={"kind": "encoder", "encoder": name})
    if config.init and other and not config.init.lexicon.fillers:
        raise UsageError("--other needs a unit for other speech, which the --init model lacks")
    if config.init:  # it is its own oracle, so that it keeps what the clips do not hold
        config = config.but(oracle=config.init, targets={"rehearses": True})
        return config.but(augmentation={"epoch_frames": _FRAMES_TO_ADAPT_ON})
    return config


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
    **options: Any,
) -> Config:
    oracle, pool = None if isinstance(oracle, tuple) and not oracle else oracle, paths(pool)
    config = _with_options(**options).but(name="distilling", augmentation={"copies": copies})
    if grammar is not None or phrases is not None:
        if experts or labels is not None:
            raise UsageError("a grammar goes with --oracle and --pool, not --expert or --labels")
        if config.network.hidden:
            raise UsageError(
                "with a grammar the layers are those of default, so leave out --hidden"
            )
        source, init = source_of(grammar, phrases, lexicon), config.init or read_model("default")
        init = replace(init, card=credits_of([init.card]))  # each byte is one less for the weights
        config = config.but(grammar=source, sensitivity=sensitivity, init=init, int8=True)
        if not pool and oracle is None:
            return config
        with warnings.catch_warnings(action="ignore"):  # one that cannot fit is refused at once
            specialized(init, source)
        config = config.but(augmentation={"oracle_hears": "copy"})
        oracle, lexicon = "english" if oracle is None else oracle, None
    elif sensitivity is not None:
        raise UsageError("--sensitivity is for a grammar; give --grammar or --phrase")
    if labels is not None:
        if oracle or pool or experts or lexicon or copies is not None:
            raise UsageError("--labels already holds the oracle's work; give it alone")
        return config.but(labels=Path(labels))
    given = [oracle is not None, bool(pool)]
    if any(given) if experts else not all(given):
        raise UsageError("give --oracle MODEL with --pool POOL, or else --expert MODEL POOL")
    return config.but(
        oracle=oracle,
        pool={OWN: pool} if pool else {},
        experts=[(expert, paths(own)) for expert, own in experts],
        lexicon=lexicon and Path(lexicon),
    )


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
    int8 = bool(model and model.network.is_int8)
    return config.but(network={"hidden": layers}, fit={"epochs": epochs}, int8=int8)


def _card(job: Job) -> dict[str, Any]:
    config, inherited = job.config, job.config.init.card if job.config.init else {}
    if config.grammar:
        return job.model.card
    if config.train:
        names = ", ".join(Path(str(each)).resolve().name for each in config.train[OWN])
        if config.init:
            return {**inherited, "adapted_to": f"{names}: {job.speech}"}
        return {"description": "Trained from transcripts.", "data": f"{names}: {job.speech}"}
    assert job.store is not None
    oracles = "; ".join(f"{each['name']} ({each.get('digest')})" for each in job.store.oracles)
    card = {"description": "An OTN: trained on frames that its oracle labelled.", "oracle": oracles}
    card["data"] = job.store.summary
    return card | credits_of([job.store.student.card, inherited])


def _checked(configure: Callable[..., Config], given: dict[str, Any]) -> Config:
    try:
        return configure(**given)
    except ValidationError as error:
        raise UsageError(explained(error)) from None
