"""A corpus made ready for experiments, and sets of its clips that are made only when needed."""

import json
import math
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np

from asr_oracle.corpus.digit_words import DIGIT_NAMES
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.errors import AsrOracleError, AsrOracleWarning
from asr_oracle.features import HOP_SAMPLES
from asr_oracle.recipes.corpus import SPLITS, Corpus, Sets
from asr_oracle.recipes.engine import Run
from asr_oracle.training.align.lexicons import derive_lexicon
from asr_oracle.training.augment.mixes import usual_augmenter
from asr_oracle.training.augment.sampled import sample_pool
from asr_oracle.training.augment.scenes import augmented
from asr_oracle.training.processes import one_blas_thread
from asr_oracle.training.read.clips import Clip, cap_frames, frames_in, load_clips, name_of

# Copies make up for too little speech. With this much more they would only fill the memory.
MOST_JITTERED_FRAMES = 1_000_000
_MOST_KEPT = 10  # materials; a pool's targets take about 170 bytes a frame


@dataclass(frozen=True)
class Material:
    depends_on: Any  # for `Run.step`
    clips: Callable[[], list[Clip]] = field(compare=False)

    def __hash__(self) -> int:
        return hash(json.dumps(self.depends_on, sort_keys=True))

    def then(self, how: Any, change: Callable[[list[Clip]], list[Clip]]) -> "Material":
        return Material([self.depends_on, how], lambda: change(self.clips()))

    def __add__(self, other: "Material") -> "Material":
        return Material([self.depends_on, other.depends_on], lambda: self.clips() + other.clips())

    def with_sampled_speech(self, seconds: int, seed: int) -> "Material":
        """The clips, and babble from a distribution that is fitted to them."""

        def extended(clips: list[Clip]) -> list[Clip]:
            return [*clips, *map(Clip, sample_pool(map(Clip.audio, clips), seconds, seed))]

        return self.then({"sampled_seconds": seconds, "seed": seed}, extended) if seconds else self


class Bench:
    """`corpus` is what could be read. `clips[split][set]` follows it, utterance by utterance."""

    def __init__(
        self,
        run: Run,
        corpus: Corpus,
        digest: str,
        folder: str = "",
        words: Collection[str] = (*DIGIT_NAMES, "oh"),
    ) -> None:
        run.enter_context(one_blas_thread())
        self.run, self.digest, self.lexicon = run, digest, derive_lexicon(words)
        self._recall = lru_cache(_MOST_KEPT)(lambda material: material.clips())
        self.token = "digit" if "oh" in words else "word"  # what its errors are counted in
        self.clips: dict[str, dict[str, list[Clip]]] = {split: {} for split in SPLITS}
        for split, each in [(name, own) for name in SPLITS for own in corpus.pooled(name)]:
            if each.words is None and split != "train":
                raise AsrOracleError(f"{name_of(each)}: a {split} utterance needs a transcript")
            if unknown := [word for word in each.words or () if word not in words]:
                raise AsrOracleError(
                    f'{name_of(each)}: "{unknown[0]}" is not in the lexicon of this recipe; '
                    "`asr-oracle train` takes any words"
                )
        train, dev, test = (self._load(split, getattr(corpus, split)) for split in SPLITS)
        self.corpus = replace(corpus, train=train, dev=dev, test=test)
        self.corpus.write_manifests(run.path(f"{folder}train.jsonl").parent)

    def material(self, split: str, sets: Collection[str] | None = None) -> Material:
        """The clips of a split, or of some of its sets."""
        names = [name for name in self.clips[split] if sets is None or name in sets]
        clips = [clip for name in names for clip in self.clips[split][name]]
        return Material([self.digest, split, names], lambda: clips)

    def kept(self, material: Material) -> Material:
        """Made once for all the steps that need it, in whichever trial."""
        return replace(material, clips=lambda: self._recall(material))

    def with_jittered_copies(
        self, material: Material, copies: int, seed: int, speech: Material | None = None
    ) -> Material:
        """The clips, and changed copies that keep their originals' labels and targets.

        `speech` is the same clips before an oracle heard them, so that all oracles share copies.
        """
        if not copies:
            return material
        how = {"jittered_copies": copies, "seed": seed}
        traced = self.kept((speech or material).then(how, lambda x: _traced(x, copies, seed)))
        return material.then(how, lambda clips: [*clips, *_relabelled(traced.clips(), clips)])

    def _load(self, split: str, sets: Sets) -> Sets:
        failures: dict[Utterance, AsrOracleError] = {}
        for name, utterances in sets.items():
            self.clips[split][name] = load_clips(utterances, failures.__setitem__)
            if utterances and not self.clips[split][name]:
                cause = failures[utterances[0]]
                raise AsrOracleError(f"no {split} recording of the set {name} can be read: {cause}")
        for error in failures.values():
            warnings.warn(f"{error}; it is left out", AsrOracleWarning, stacklevel=1)
        self.run.failed_inputs += len(failures)
        return {name: [each for each in own if each not in failures] for name, own in sets.items()}


def _traced(clips: list[Clip], copies: int, seed: int) -> list[Clip]:
    """Jittered copies. A frame's label is the place of its original in the clips, end to end."""
    ends = np.cumsum([clip.frames for clip in clips])
    numbered = [
        replace(clip, labels=np.arange(end - clip.frames, end), targets=None)
        for clip, end in zip(clips, ends, strict=True)
    ]
    times = min(copies, math.ceil(MOST_JITTERED_FRAMES / max(frames_in(clips), 1)))
    some = cap_frames(numbered, MOST_JITTERED_FRAMES // times, seed)
    return list(augmented(some, usual_augmenter(), times, seed))


def _relabelled(traced: list[Clip], originals: list[Clip]) -> Iterator[Clip]:
    ends = np.cumsum([clip.frames for clip in originals])
    for copy in (each for each in traced if each.frames):
        places = np.asarray(copy.labels)
        at = int(ends.searchsorted(places[0], "right"))
        rows = places - (ends[at] - originals[at].frames)
        labels, targets = (
            None if own is None else own[rows]
            for own in (originals[at].labels, originals[at].targets)
        )
        yield replace(copy, labels=labels, targets=targets)


def with_doubled_words(clips: list[Clip]) -> list[Clip]:
    """The aligned clips, and every fourth again with a word said twice and no pause between.

    A fifth of TIDIGITS' strings have such a digit. Single words would choose a word penalty so
    high that it is heard once.
    """
    doubled = []
    for turn, clip in enumerate(clips[::4]):
        if clip.words and clip.spans is not None and clip.labels is not None:
            at, samples = turn % len(clip.words), clip.audio()
            start, end = clip.spans[at]
            audio = np.r_[samples[: HOP_SAMPLES * end], samples[HOP_SAMPLES * start :]]
            words = clip.words[: at + 1] + clip.words[at:]
            doubled.append(Clip(audio, words, labels=np.r_[clip.labels[:end], clip.labels[start:]]))
    return clips + doubled


def draw_evenly(sets: Mapping[str, list[Clip]], frames: int, seed: int) -> dict[str, list[Clip]]:
    """Whole clips with about `frames` frames: equal shares of the sets, as far as they last."""
    drawn: dict[str, list[Clip]] = {}
    for name in sorted(sets, key=lambda name: frames_in(sets[name])):
        share = (frames - sum(map(frames_in, drawn.values()))) // (len(sets) - len(drawn))
        drawn[name] = cap_frames(sets[name], share, seed) if sets[name] and share > 0 else []
    return {name: drawn[name] for name in sets}
