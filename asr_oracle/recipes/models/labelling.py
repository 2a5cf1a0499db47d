"""The pool's frame labels: a flat start, the oracle, units for phones in context, and targets."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from asr_oracle.decoding.alignment import Alignment, force_align
from asr_oracle.files.arrays import read_arrays, write_arrays
from asr_oracle.model.file import read_model, write_model
from asr_oracle.model.lexicon import Lexicon
from asr_oracle.model.model import Model
from asr_oracle.model.settings import DecoderSettings
from asr_oracle.recipes.engine import Config, Run
from asr_oracle.recipes.models.earlier import earlier_model, identity
from asr_oracle.recipes.models.pool import Pool, has_oracle
from asr_oracle.recipes.models.vocabulary import are_numbers, lexicon_of, with_number_words
from asr_oracle.training.align.flat_start import train_aligner
from asr_oracle.training.align.labels import along, with_cues
from asr_oracle.training.align.tying import Statistics, gather_statistics, merged_units, tie_states
from asr_oracle.training.fit.losses import cue_odds_of
from asr_oracle.training.fit.trainer import FitSettings
from asr_oracle.training.label.sparse import label_sparsely
from asr_oracle.training.oracles.head import STEP, fit_head
from asr_oracle.training.oracles.models import scores_of
from asr_oracle.training.read.clips import FRAMES_AN_HOUR, Clip

_FLAT_START_ROUNDS = 9
_LONGEST_FOR_FLAT_START = 600  # frames
_REALIGNING = DecoderSettings(prior_scale=0.5)
_Aligned = list[tuple[Clip, Alignment]]


class Labeller:
    """Its step leaves the model that labels the pool: the oracle, or without one, the aligner.

    Where there is no encoder, a start is good enough to be the oracle itself.
    """

    def __init__(self, run: Run, pool: Pool, config: Config, step: str) -> None:
        self._config, self._pool, self._has_oracle = config, pool, has_oracle(config)
        sizes = [config[key] for key in ("transcripts", "oracle")]
        self._start = earlier_model(config, "oracle")
        self.origin = ["labeller", pool.origin, self._has_oracle, *sizes, identity(self._start)]
        run.step(step, self._train, self.origin)
        self._folder = run.step_folder(step)
        self.model = read_model(self._folder / "model.safetensors", as_oracle=True)

    def labelled(self, units: int, start: Model | None = None) -> tuple[Lexicon, list[Clip]]:
        """A student's lexicon, of so many units or of those of `start`; and the pool's targets."""
        arrays, header = read_arrays(self._folder / "statistics.safetensors", "remove its folder")
        statistics = dict(zip(map(tuple, header["contexts"]), arrays["moments"], strict=True))
        clips, spelled = self._readable()
        lexicon = _tied(spelled, statistics, min(units, self._config["oracle"]["units"]), start)
        teacher = replace(self.model, lexicon=replace(self.model.lexicon, words=spelled.words))
        if not (self._has_oracle or (self._start and self._config["student"]["oracle"])):
            clips = _labelled(_aligned(teacher, [clip for clip in clips if clip.words]), lexicon)
            return with_number_words(lexicon), [_with_one_target(clip) for clip in clips]
        merged, kept = merged_units(teacher.lexicon, lexicon).astype(np.int16), []
        share, odds = self._config["student"]["oracle_share"], arrays["cue_odds"]
        for clip, doubt in label_sparsely(teacher, clips, share, odds):
            if doubt <= self._config["oracle"]["most_doubt"]:
                clip = replace(clip, labels=merged[clip.labels], units=merged[clip.units])
                kept.append(with_cues(clip, are_numbers(clip.words)) if clip.words else clip)
        return with_number_words(lexicon), kept

    def _readable(self) -> tuple[list[Clip], Lexicon]:
        """The pool, less the transcripts that are withheld or not in English."""
        share, clips = self._config["transcripts"], self._pool.speech
        read = [
            clip.words if clip.source in self._pool.engines or at * share % 1 < share else None
            for at, clip in enumerate(clips)
        ]
        lexicon = lexicon_of(word for words in read for word in words or ())
        return [
            replace(clip, words=words if words and lexicon.words.keys() >= {*words} else None)
            for clip, words in zip(clips, read, strict=True)
        ], lexicon

    def _aligner(self, transcribed: Sequence[Clip], lexicon: Lexicon) -> Model:
        config = self._config
        if self._start:
            spelled = replace(lexicon, tying=self._start.lexicon.tying)
            return replace(self._start, lexicon=spelled, decoder=_REALIGNING, language_model=None)
        short = [c for c in transcribed if c.frames <= _LONGEST_FOR_FLAT_START] or transcribed
        bare = [replace(clip, encoded=None) for clip in _sample(short, 2.5, config["seed"])]
        model = train_aligner(bare, lexicon, STEP, _FLAT_START_ROUNDS, config["seed"])
        if self._has_oracle:  # it aligns accents and noise far better, so the tree waits for it
            some, head = _sample(transcribed, 5, config["seed"]), None
            for _ in range(2):
                head = self._head(_labelled(_aligned(model, some), lexicon), lexicon, 1, head)
                model = replace(head, decoder=_REALIGNING)
        return model

    def _train(self, folder: Path) -> None:
        config, (clips, lexicon) = self._config, self._readable()
        transcribed = [clip for clip in clips if clip.words]
        if self._start and not self._has_oracle:  # then only the cue's odds are left to count
            transcribed = _sample(transcribed, 2, config["seed"])
        aligned = _aligned(model := self._aligner(transcribed, lexicon), transcribed)
        statistics = gather_statistics(
            lexicon, ((own, clip.features[::STEP], _weight(clip)) for clip, own in aligned)
        )
        tied = _tied(lexicon, statistics, config["oracle"]["units"], self._start)
        labelled = _labelled(aligned, tied)
        labels, cues = (
            np.concatenate([getattr(c, x) for c in labelled]) for x in ("labels", "cues")
        )
        if self._has_oracle:
            model = self._head(labelled, tied, config["oracle"]["epochs"], folder=folder)
        arrays = {
            "moments": np.array(list(statistics.values())),
            "cue_odds": cue_odds_of(labels, cues, len(tied.units)),
        }
        write_arrays(folder / "statistics.safetensors", arrays, {"contexts": list(statistics)})
        model = replace(model, lexicon=with_number_words(model.lexicon))
        write_model(model, folder / "model.safetensors")

    def _head(
        self, clips: Sequence[Clip], lexicon: Lexicon, epochs: int, start: Any = None, **how: Any
    ) -> Model:
        config = self._config
        settings = FitSettings(epochs, seed=config["seed"], device=config["device"])
        return fit_head(config["oracle"]["encoder"], clips, lexicon, settings, start, **how)[0]


def _tied(lexicon: Lexicon, statistics: Statistics, units: int, start: Model | None) -> Lexicon:
    if start:
        return replace(lexicon, tying=start.lexicon.tying)
    return tie_states(lexicon, statistics, units)


def _weight(clip: Clip) -> float:
    """The few hours of numbers count for more, so that their phones get units of their own."""
    return 1 if clip.source.endswith("-other") else 2.5


def _sample(clips: Sequence[Clip], hours: float, seed: int) -> list[Clip]:
    """About so many hours, in which a small source has more than its share."""
    frames = Counter[str]()
    for clip in clips:
        frames[clip.source] += clip.frames
    scale = hours * FRAMES_AN_HOUR / sum(count**0.7 for count in frames.values())
    taken: dict[str, int] = defaultdict(int)
    chosen = []
    for clip in (clips[at] for at in np.random.default_rng(seed).permutation(len(clips))):
        if taken[clip.source] < scale * frames[clip.source] ** 0.7:
            taken[clip.source] += clip.frames
            chosen.append(clip)
    return chosen


def _aligned(model: Model, clips: Sequence[Clip]) -> _Aligned:
    scores = zip(clips, scores_of(model, clips), strict=True)
    found = ((clip, force_align(own, model.lexicon, clip.words or ())) for clip, own in scores)
    return [(replace(clip, step=STEP), alignment) for clip, alignment in found if alignment]


def _labelled(aligned: _Aligned, lexicon: Lexicon) -> list[Clip]:
    return [with_cues(along(c, own, lexicon), are_numbers(c.words or ())) for c, own in aligned]


def _with_one_target(clip: Clip) -> Clip:
    units = np.asarray(clip.labels, np.int16)[:, None]
    return replace(clip, units=units, targets=np.ones(units.shape, np.float16), encoded=None)
