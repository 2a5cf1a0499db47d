"""An English transcript's spoken words, by forced alignment, and whether the audio has them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from asr_oracle.acoustic.scores import Acoustics
from asr_oracle.corpus import read_clip
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.decoding.alignment import align_lattice
from asr_oracle.display.progress import progress
from asr_oracle.features import compute_features
from asr_oracle.grammar.pronunciations import pronounce
from asr_oracle.model.model import Model
from asr_oracle.pretrained.readings import word_lattice

_BURST_STEPS = 15  # about a word
# Nats a step. The limits rise with the pool's medians, as the aligner does badly on the very speech
# that has the most to teach; but in another language nothing fits.
_MEAN_LIMITS, _BURST_LIMITS = (1.0, 1.5), (3.2, 4.2)
_TIMES_THE_MEDIAN = 1.4


@dataclass(frozen=True)
class Spoken:
    """The scores say by how much the path falls short of each step's best unit."""

    words: tuple[str, ...]
    mean: float  # over the speech
    burst: float  # over its worst stretch, as where the oracle left out a word


def spoken_words(
    aligner: Model, segments: Sequence[Utterance], texts: Sequence[str]
) -> Iterator[Spoken | None]:
    """None where the text is not English, or is too long for its audio."""
    words = {word for text in texts for _, _, word in word_lattice(text)}
    known = {word: own for word, own in pronounce(sorted(words))[0].items() if own}
    lexicon, acoustics = replace(aligner.lexicon, words=known), Acoustics(aligner)
    for segment, text in zip(progress(segments, description="aligning"), texts, strict=True):
        arcs = word_lattice(text)
        scores = acoustics.scores_of_features(compute_features(read_clip(segment)))
        scores = scores[:, : aligner.network.units]
        is_known = arcs and all(word in known for _, _, word in arcs)
        if not (path := is_known and align_lattice(scores, lexicon, arcs)):
            yield None
            continue
        units = path.units(lexicon)
        shortfall = scores.max(1) - scores[np.arange(len(scores)), units]
        speech = ((units > 0) | (scores.argmax(1) > 0)).sum()
        burst = np.convolve(shortfall, np.ones(_BURST_STEPS)).max() / _BURST_STEPS
        yield Spoken(path.said, float(shortfall.sum() / speech), float(burst))


def well_aligned(found: Sequence[Spoken | None]) -> list[bool]:
    scores = np.array([(x.mean, x.burst) if x else (np.inf, np.inf) for x in found]).reshape(-1, 2)
    usual = np.median(scores, axis=0) if len(scores) else 0
    lowest, highest = np.transpose([_MEAN_LIMITS, _BURST_LIMITS])
    limits = np.clip(_TIMES_THE_MEDIAN * usual, lowest, highest)
    return (scores <= limits).all(1).tolist()
