"""The training pipeline for one seed of the paper's experiment, as steps that can be resumed."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from asr_oracle.decoding.offline import decode_words
from asr_oracle.errors import AsrOracleError
from asr_oracle.model.file import read_model, write_model
from asr_oracle.model.model import Model
from asr_oracle.recipes.engine import Config
from asr_oracle.recipes.paper.bench import Bench, Material, draw_evenly, with_doubled_words
from asr_oracle.recipes.paper.networks import best_of, epoch_file, train_network
from asr_oracle.recipes.paper.strong_oracle import StrongOracle, fit_strong_oracle
from asr_oracle.training.align.flat_start import train_aligner
from asr_oracle.training.align.labels import align_clips
from asr_oracle.training.blank import blank_model
from asr_oracle.training.oracles.classifiers import ClassifierOracle
from asr_oracle.training.oracles.models import (
    Ensemble,
    ModelOracle,
    as_oracle,
    logits_of,
    mean_log_priors,
)
from asr_oracle.training.oracles.targets import label_clips, targets_for
from asr_oracle.training.read.clips import Clip, cap_frames, frames_in
from asr_oracle.training.tuning import tune

MODEL_FILE = "model.safetensors"
ENSEMBLE_MEMBERS = 3
_MOST_TUNING_FRAMES = 100_000


@dataclass(frozen=True)
class System:
    """A recognizer that was trained and tested. Any of them can teach another."""

    name: str
    seed: int
    depends_on: Any
    folder: Path
    record: dict[str, Any]  # "hypotheses" by utterance id, "facts", and a network's "history"
    oracle: Callable[[], Any]  # made on the first call
    teachers: tuple["System", ...] = ()
    encoder: str = ""  # if it is the head of one


class Trial:
    """All systems of one trial share its labelled frames. Another seed draws other frames."""

    def __init__(self, bench: Bench, seed: int, prefix: str = "", **changes: Any) -> None:
        self.bench, self.seed, self.config = bench, seed, bench.run.config | changes
        self._prefix = f"{prefix}seed-{seed}"
        self._alignment = ["alignment", bench.digest, self.config["labelled_frames"], seed]
        self._aligned = cache(self._align)

    def varied(self, **changes: Any) -> "Trial":
        """The same labelled frames, with other settings. A table keeps its other keys."""
        other = copy(self)
        other.config = self.config | {
            key: self.config[key] | new if isinstance(new, dict) else new
            for key, new in changes.items()
        }
        return other

    def labelled(self, sets: Collection[str] | None = None, split: str = "train") -> Material:
        """The labelled frames, or those of some sets. Their labels come from forced alignment."""
        names = [name for name in self.bench.clips[split] if sets is None or name in sets]
        origin = [self._alignment, names] if split == "train" else [self._alignment, split, names]
        return Material(
            origin, lambda: [clip for own in names for clip in self._aligned(split, own)]
        )

    def augmented(self) -> Material:
        """The labelled frames, with at least as many jittered copies as the OTN's pool has."""
        copies = self.config["labelled_copies"], self.config["pool"]["jittered_copies"]
        return self.bench.with_jittered_copies(self.labelled(), max(copies), self.seed)

    def dev(self, sets: Collection[str] | None = None) -> Material:
        """What chooses epochs and penalties."""
        dev = self.labelled(sets, "dev")
        return dev.then("doubled", with_doubled_words) if self.bench.token == "digit" else dev

    def pool(self, sets: Collection[str] | None = None) -> Material:
        """The training speech without its transcripts, so that nothing can read them."""
        pool = self.bench.material("train", sets).then(
            "untranscribed", lambda clips: [replace(clip, words=None) for clip in clips]
        )
        return pool + self.labelled(sets) if self.config["otn"]["true_label_weight"] else pool

    def taught(self, pool: Material, teacher: System) -> Material:
        """The pool with the teacher's target vector for every frame."""
        share = self.config["otn"]["path_share"]

        def labelled(clips: list[Clip]) -> list[Clip]:
            oracle = teacher.oracle()
            if share and isinstance(oracle, ModelOracle):
                oracle = ModelOracle(oracle.model, oracle.name, share)
            return label_clips(oracle, clips)

        if teacher.encoder:  # its share is its own
            return self.bench.kept(pool.then({"oracle": teacher.depends_on}, labelled))
        return pool.then({"oracle": teacher.depends_on, "path_share": share}, labelled)

    def oracle(self, name: str = "oracle", **changes: Any) -> System:
        """Of the settings' `kind`: a network, an ensemble, a mixture, a forest or an encoder."""
        settings, labelled = self.config["oracle"] | changes, self.augmented()
        kind, network = settings["kind"], settings | {"kind": "network"}
        if kind == "encoder":
            return self._strong_oracle(name)
        if kind == "network":
            return self.fit(name, network, labelled)
        if kind == "ensemble":
            members = [
                self.fit(f"{name}-member-{variant + 1}", network, labelled, variant=variant)
                for variant in range(ENSEMBLE_MEMBERS)
            ]
            origin = [member.depends_on for member in members]
            return self.judge(name, origin, lambda: Ensemble([each.oracle() for each in members]))
        fit = partial(ClassifierOracle, kind, lexicon=self.bench.lexicon, seed=self.seed)
        return self.judge(name, [kind, labelled.depends_on], lambda: fit(labelled.clips()))

    def baseline(self, name: str = "baseline", **changes: Any) -> System:
        return self.fit(name, self.config["baseline"] | changes, self.augmented())

    def otn(self, oracle: System, name: str = "otn", frames: int = 0, **changes: Any) -> System:
        """On the pool that the settings give, or about so many `frames` of it."""
        settings, seed, pool = self.config["pool"], self.seed, self.pool()
        if frames:
            pool = pool.then({"frames": frames}, lambda clips: cap_frames(clips, frames, seed))
        # A small pool gets more copies, so that the OTN hears as many as its baseline.
        share = sum(map(frames_in, self.drawn.values())) / frames_in(pool.clips())
        copies = max(settings["jittered_copies"], math.ceil(self.config["labelled_copies"] * share))
        pool = pool.with_sampled_speech(settings["sampled_seconds"], seed)
        if settings["oracle_hears"] == "copy" and not oracle.encoder:  # a copy is only features
            taught = self.taught(self.bench.with_jittered_copies(pool, copies, seed), oracle)
        else:
            taught = self.bench.with_jittered_copies(self.taught(pool, oracle), copies, seed, pool)
        return self.fit(name, self.config["otn"] | changes, taught, oracle)

    def fit(
        self,
        name: str,
        settings: Config,
        material: Material,
        *teachers: System,
        dev_sets: Collection[str] | None = None,
        variant: int = 0,
    ) -> System:
        """Train a network on the material's targets, or else its labels, and test it.

        Every network gets the same care: the epoch and the word penalty that decode dev best.
        `teachers` made the targets; closeness to a lone one is logged. `variant` changes the start.
        """
        network, seed, lexicon = (
            self.config["network"],
            self.seed + 1000 * variant,
            self.bench.lexicon,
        )
        dev = self.dev(dev_sets)
        dev = self.taught(dev, teachers[0]) if len(teachers) == 1 else dev
        depends_on = ["fit", network, settings, seed, material.depends_on, dev.depends_on]

        def work(folder: Path) -> dict[str, Any]:
            clips, dev_clips, start = material.clips(), dev.clips(), blank_model(lexicon)
            if teachers and settings.get("priors") != "pool":
                priors = mean_log_priors([each.oracle() for each in teachers], lexicon.units)
                start = replace(start, log_priors=np.asarray(priors))
            model, history = train_network(
                clips, dev_clips, start, network | settings, seed, folder, name
            )
            model, record = self._test(ModelOracle(model), model, dev_clips)
            write_model(model, folder / MODEL_FILE)
            record["facts"] |= {
                "hidden": settings["hidden"],
                "parameters": model.network.parameters,
                "training_frames": frames_in(clips),
                "best_epoch": best_of(history)["epoch"],
                "dev_digit_error": 100 - best_of(history)["word_accuracy"],
            }
            return record | {"history": history}

        folder, record = self._step(name, work, depends_on)
        oracle = cache(lambda: as_oracle(folder / MODEL_FILE))
        return System(name, self.seed, depends_on, folder, record, oracle, teachers)

    def at_epoch(self, name: str, system: System, epoch: int) -> System:
        """The same training run, had another of its epochs been kept."""
        make = partial(as_oracle, epoch_file(system.folder, epoch))
        return self.judge(name, ["epoch", epoch, system.depends_on], make)

    def judge(self, name: str, depends_on: Any, make: Callable[[], Any]) -> System:
        """Test any oracle as a recognizer."""
        oracle, depends_on = cache(make), ["judge", depends_on, self.dev().depends_on]

        def work(_: Path) -> dict[str, Any]:
            carrier = replace(blank_model(self.bench.lexicon), log_priors=oracle().log_priors)
            return self._test(oracle(), carrier, self.dev().clips())[1]

        return System(name, self.seed, depends_on, *self._step(name, work, depends_on), oracle)

    def _strong_oracle(self, name: str) -> System:
        settings, labelled = self.config["encoder"], self.labelled()
        origin = ["head", settings, labelled.depends_on]

        def work(folder: Path) -> None:
            head = fit_strong_oracle(self.bench, labelled.clips(), self.seed, folder)
            write_model(head, folder / MODEL_FILE)

        head = read_model(self._step("head", work, origin)[0] / MODEL_FILE, as_oracle=True)
        system = self.judge(name, origin, lambda: StrongOracle(self.bench, head))
        return replace(system, encoder=settings["name"])

    def _step(self, name: str, work: Callable[[Path], Any], depends_on: Any) -> tuple[Path, Any]:
        run, step = self.bench.run, f"{self._prefix}/{name}"
        folder, result = run.step_folder(step), run.step(step, work, depends_on)
        run.offer(folder)
        return folder, result

    def _test(self, oracle: Any, model: Model, dev: Sequence[Clip]) -> tuple[Model, dict[str, Any]]:
        """`model` has the oracle's priors, and gets the decoder settings that suit it on dev."""
        tried = zip(_log_targets(oracle, dev), dev, strict=True)
        examples = [(logs - model.log_priors, clip.words or ()) for logs, clip in tried]
        for_doubles = self.bench.token == "digit"
        model = tune(model, examples, most_steps=_MOST_TUNING_FRAMES, for_doubles=for_doubles)
        hypotheses, right, clips = {}, list[bool](), self.labelled(split="test").clips()
        tested = zip(
            self.bench.corpus.pooled("test"), clips, _log_targets(oracle, clips), strict=True
        )
        for utterance, clip, logs in tested:
            scores = logs - model.decoder.prior_scale * model.log_priors
            hypotheses[utterance.id] = " ".join(decode_words(scores, model.lexicon, model.decoder))
            right += [] if clip.labels is None else (logs.argmax(1) == clip.labels).tolist()
        facts = {
            "frame_accuracy": 100 * np.mean(right or 0),
            "word_penalty": model.decoder.word_penalty,
        }
        return model, {"hypotheses": hypotheses, "facts": facts}

    @cached_property
    def drawn(self) -> dict[str, list[Clip]]:
        """The only training utterances whose transcripts are used."""
        train, frames = self.bench.clips["train"], self.config["labelled_frames"]
        sets = {name: [c for c in clips if c.words is not None] for name, clips in train.items()}
        if not any(sets.values()):
            raise AsrOracleError("no training utterance has a transcript")
        return sets if frames == "all" else draw_evenly(sets, frames, self.seed)

    @cached_property
    def _aligner(self) -> Model:
        def work(folder: Path) -> None:
            clips = [clip for clips in self.drawn.values() for clip in clips]
            write_model(
                train_aligner(clips, self.bench.lexicon, seed=self.seed), folder / MODEL_FILE
            )

        return read_model(self._step("alignment", work, self._alignment)[0] / MODEL_FILE)

    def _align(self, split: str, name: str) -> list[Clip]:
        """A clip that is too short for its words is not trained on, but it is tested."""
        clips = self.drawn[name] if split == "train" else self.bench.clips[split][name]
        pairs = zip(align_clips(self._aligner, clips), clips, strict=True)
        return [aligned or clip for aligned, clip in pairs if aligned or split != "train"]


def trials(bench: Bench, prefix: str = "") -> Iterator[Trial]:
    return (Trial(bench, seed + 1, prefix) for seed in range(bench.run.config["seeds"]))


def _log_targets(oracle: Any, clips: Sequence[Clip]) -> Iterator[np.ndarray]:
    if isinstance(oracle, ModelOracle):  # as `decode` computes them, to the last bit
        return map(oracle.model.network.log_outputs, logits_of(oracle.model, clips))
    return (np.log(np.maximum(targets, 1e-30)) for targets in targets_for(oracle, clips))
