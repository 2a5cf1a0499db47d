"""The one pipeline: its stages in their order, and a finished model as a step of a run."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from threadpoolctl import threadpool_limits

from asr_oracle.corpus.utterance import Utterance
from asr_oracle.files.arrays import digest
from asr_oracle.files.records import file_checksum
from asr_oracle.model.file import model_bytes, read_model, write_model
from asr_oracle.model.model import Model
from asr_oracle.training.config import Config, Settings
from asr_oracle.training.job import Job
from asr_oracle.training.label.writing import remove_store
from asr_oracle.training.oracles import encoder_cache
from asr_oracle.training.oracles.models import ModelOracle
from asr_oracle.training.steps import Steps

# Each takes the Job, and does nothing if its config has nothing for it. They are imported when
# their turn comes, so that `label` starts without torch.
STAGES = {
    "transcribe": "transcribe.stage:transcribe",
    "oracle": "oracles.stage:find_oracles",
    "read": "read.stage:read",
    "align": "align.stage:align",
    "label": "label.stage:label",
    "augment": "augment.stage:augment",
    "fit": "fit.stage:fit",
    "quantize": "finishing:quantize",
    "tune": "finishing:tune",
    "test": "finishing:test",
    "compare": "comparison:compare",
    "refit": "fit.stage:refit",
}
_MODEL_FILE = "model.safetensors"


def run(job: Job, stages: Iterable[str] = STAGES) -> Job:
    # NumPy's products are small here. More threads would only wait for each other.
    with threadpool_limits(1, "blas"), encoder_cache.using(job.steps.encoder_caches):
        for name in stages:
            resolve_name(f"asr_oracle.training.{STAGES[name]}")(job)
    return job


@dataclass(frozen=True)
class Result:
    config: Config
    folder: Path
    hypotheses: Mapping[str, str]  # by test utterance
    facts: Mapping[str, float]
    history: list[dict[str, float]]
    fit_classifier: Callable[[], Any]

    @property
    def model(self) -> Model:
        return read_model(self.folder / _MODEL_FILE, as_oracle=True)

    @cached_property
    def oracle(self) -> Any:
        is_model = self.config.network.kind in ("network", "encoder")
        return ModelOracle(self.model, self.config.name) if is_model else self.fit_classifier()

    def epoch(self, number: int) -> Model:
        """With `fit.keeps_epochs`."""
        return read_model(self.folder / f"epoch-{number}.safetensors")


class Builder:
    """Makes each model once, as a step: after an interruption, and for all that learn from it."""

    def __init__(self, steps: Steps) -> None:
        self._steps, self._checksums = steps, dict[Path, int]()
        self._results: dict[str, Result] = {}

    def build(self, config: Config) -> Result:
        def work(folder: Path) -> dict[str, Any]:
            job = run(self._job(config, folder))
            write_model(job.model, folder / _MODEL_FILE)
            if job.store:
                remove_store(job.store.folder)
            heard = {each.id: text for each, text in zip(config.test, job.hypotheses, strict=True)}
            return {"hypotheses": heard, "facts": job.facts, "history": job.history}

        def fit_classifier() -> Any:
            stages = ("oracle", "read", "align", "label", "fit")
            return run(self._job(config, folder), stages).classifier

        if config.name not in self._results:
            folder = self._steps.step_folder(config.name)
            record = self._steps.step(config.name, work, self._identity(config))
            self._results[config.name] = Result(
                config, folder, **record, fit_classifier=fit_classifier
            )
        return self._results[config.name]

    def transcripts(self, config: Config) -> Path:
        """The manifest of its first stage alone, for a pool that is one source among others."""
        manifest = self._steps.step_folder(config.name) / "transcripts.jsonl"
        job = self._job(config.but(transcription={"manifest": manifest}), manifest.parent)
        self._steps.step(
            config.name, lambda _: run(job, ["transcribe"]).facts, self._identity(config)
        )
        return manifest

    def _job(self, config: Config, folder: Path) -> Job:
        def oracle(source: Any) -> Any:
            return self.build(source).oracle if isinstance(source, Config) else source

        init = self.build(config.init).model if isinstance(config.init, Config) else config.init
        experts = [(oracle(source), pool) for source, pool in config.experts]
        config = config.but(oracle=oracle(config.oracle), experts=experts, init=init)
        return Job(config, self._steps, folder)

    def _identity(self, value: Any) -> Any:
        """All that a result depends on. Moving the audio changes none of it."""
        if isinstance(value, Settings):
            return self._identity({key: own for key, own in value if key != "name"})
        if isinstance(value, dict):
            return digest([(key, self._identity(own)) for key, own in value.items()])
        if isinstance(value, Sequence) and not isinstance(value, str):
            return digest(list(map(self._identity, value)))
        if isinstance(value, Utterance):
            if value.audio not in self._checksums:
                self._checksums[value.audio] = file_checksum(value.audio)
            place = (value.start, value.end, value.channel, self._checksums[value.audio])
            return digest(value.id, value.words, value.speaker, place)
        if isinstance(value, Model):
            return digest(model_bytes(value))
        return getattr(value, "__qualname__", value)
