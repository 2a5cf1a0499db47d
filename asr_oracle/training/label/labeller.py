"""A clip's targets: the oracle's vector for each step, and the best path through those."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from asr_oracle.decoding.alignment import force_align
from asr_oracle.decoding.offline import decode_words
from asr_oracle.model.lexicon import Lexicon
from asr_oracle.model.model import Model
from asr_oracle.training.align.labels import alignment_score, along
from asr_oracle.training.config import Cued, Targets
from asr_oracle.training.oracles.protocol import Oracle
from asr_oracle.training.oracles.targets import targets_for, to_float16
from asr_oracle.training.read.clips import Clip

_PRIOR_SCALE = 0.3  # in forced alignment


@dataclass(frozen=True, eq=False)
class Labeller:
    student: Model  # blank, with the oracles' priors and decoder settings
    lexicon: Lexicon | None = None  # that spells transcripts, if the student's does not
    settings: Targets = Targets()  # noqa: RUF009 (it is frozen)
    cued: Cued | None = None
    cue_odds: np.ndarray | None = None  # (units,): the oracle's cue is relative to these

    def label(self, oracle: Oracle, clips: Sequence[Clip]) -> Iterator[Clip | None]:
        """None for a clip that does not sound like its transcript."""
        network, units = self.student.network, self.student.lexicon.units
        clips = [replace(clip, step=network.step) for clip in clips]
        outputs: Iterable[np.ndarray] = targets_for(oracle, clips, units, network.cues)
        labeller = self
        if clips and not self.student.log_priors.any():  # the oracle has none of its own
            mean = np.concatenate(outputs := list(outputs))[:, : len(units)].mean(0)
            labeller = replace(self, student=replace(self.student, log_priors=np.log(mean + 1e-4)))
        for clip, rows in zip(clips, outputs, strict=True):
            vectors, cues = rows[:, : len(units)], rows[:, -1] if network.cues else None
            found = labeller.with_path(replace(clip, targets=vectors, cues=cues, encoded=None))
            yield found and self._as_stored(found)

    def with_path(self, clip: Clip) -> Clip | None:
        """Through the clip's transcript if it has one, and otherwise through what is decoded."""
        logs = np.log(np.maximum(np.asarray(clip.targets, np.float32), 1e-30))
        if clip.words is None:
            return self._decoded(clip, logs)
        lexicon, worst = self.lexicon or self.student.lexicon, self.settings.worst_alignment
        scores = logs - _PRIOR_SCALE * self.student.log_priors
        if not (path := force_align(scores, lexicon, clip.words)):
            return None
        clip = along(clip, path, lexicon, self.cued)
        fits = worst is None or alignment_score(logs, np.asarray(clip.labels)) <= worst
        return clip if fits else None

    def _decoded(self, clip: Clip, logs: np.ndarray) -> Clip:
        """Between the words is silence, or a filler where that is likelier."""
        lexicon, decoder = self.student.lexicon, self.student.decoder
        names = (unit.partition(".")[0] for unit in lexicon.units)
        between = np.flatnonzero(
            [not at or name in lexicon.fillers for at, name in enumerate(names)]
        )
        likeliest = between[logs[:, between].argmax(1)]
        if len(between) == len(lexicon.units):  # it knows all speech, and its words are but a part
            cues = clip.cues
            if self.cue_odds is not None:
                cues = expit(logit(cues) + self.cue_odds[likeliest])
            return replace(clip, labels=likeliest, cues=cues)
        scores = logs - decoder.prior_scale * self.student.log_priors
        words = decode_words(scores, lexicon, decoder)
        scores[:, 0] = scores[:, between].max(1)
        if not (path := force_align(scores, lexicon, words)):
            return replace(clip, labels=likeliest)
        clip = along(replace(clip, words=words, is_decoded=True), path, lexicon)
        return replace(clip, labels=np.where(units := path.units(lexicon), units, likeliest))

    def _as_stored(self, clip: Clip) -> Clip:
        vectors, units = np.asarray(clip.targets), None
        if 0 < (top := self.settings.top) < vectors.shape[1]:
            units = np.argpartition(vectors, -top)[:, -top:].astype(np.int16)
            vectors = np.take_along_axis(vectors, units, 1)
            vectors /= vectors.sum(1, keepdims=True)
        cues = None if clip.cues is None else to_float16(clip.cues)
        labels = np.asarray(clip.labels, np.int16)
        return replace(clip, targets=to_float16(vectors), units=units, cues=cues, labels=labels)


def leaning_to_path(clip: Clip, settings: Targets) -> Clip:
    """An oracle is surer of a word than of each step, so its path gets a share of each vector."""
    share = settings.path_share if clip.is_decoded else settings.transcript_share
    share, targets = 0 if clip.words is None else share or 0, np.asarray(clip.targets)
    if clip.units is not None:
        targets = np.c_[np.full(clip.steps, share), (1 - share) * targets]
        return replace(clip, targets=targets.astype("f2"), units=np.c_[clip.labels, clip.units])
    if not share:
        return clip
    targets = (1 - share) * targets.astype(np.float32)
    targets[np.arange(clip.steps), clip.labels] += share
    return replace(clip, targets=to_float16(targets))
