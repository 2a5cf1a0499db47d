"""From a recognizer's hypotheses to a manifest of model-labelled transcripts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np

from asr_oracle.corpus import write_manifest
from asr_oracle.corpus.json_lines import MODEL_LABELLED
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.errors import AsrOracleError, UsageError, warn
from asr_oracle.files.atomic import replacing
from asr_oracle.grammar import GrammarSource, compile_grammar
from asr_oracle.grammar.typed_words import typed_words
from asr_oracle.model.lexicon import SILENCE, Lexicon
from asr_oracle.model.model import Model
from asr_oracle.pretrained import screening
from asr_oracle.pretrained.hypothesis import Hypothesis
from asr_oracle.pretrained.phrases import NONE, UNSURE, choose_phrases
from asr_oracle.pretrained.screening import Reason
from asr_oracle.pretrained.spoken import spoken_words, well_aligned

MOST_PHRASES = 200  # each is scored against every clip
_FEWEST_CLIPS = 4  # of a phrase; fewer are as likely to be mistakes
_LEAST_CHOSEN = 0.02  # of a pool's clips, likewise


@dataclass(frozen=True)
class Label:
    segment: Utterance  # with its words, unless it is left out
    heard: Hypothesis
    left_out: Reason | None


def label_english(
    pool: str,
    segments: Sequence[Utterance],
    heard: Sequence[Hypothesis],
    least_confidence: float,
    aligner: Model,
) -> list[Label]:
    screening.check_speech(pool, heard)
    screening.check_language(pool, list(filter(screening.has_speech, heard)), "en")
    faults = (screening.fault_of(each, "en", least_confidence) for each in heard)
    labels = list(map(Label, segments, heard, faults))
    sure = [at for at, label in enumerate(labels) if not label.left_out]
    texts = [screening.speech_in(heard[at].text) for at in sure]
    found = list(spoken_words(aligner, [segments[at] for at in sure], texts))
    for at, spoken, fits in zip(sure, found, well_aligned(found), strict=True):
        segment = replace(segments[at], words=spoken.words if spoken else None)
        labels[at] = Label(segment, heard[at], None if fits else Reason.MISALIGNED)
    screening.check_usable(pool, [label.left_out for label in labels])
    return labels


def label_phrases(
    pool: str,
    segments: Sequence[Utterance],
    heard: Sequence[Hypothesis],
    phrases: Sequence[str],
    language: str,
) -> list[Label]:
    """A segment that says none of the phrases has an empty transcript."""
    screening.check_speech(pool, heard)
    spoken = [at for at, each in enumerate(heard) if screening.has_speech(each)]
    chosen = np.full(len(heard), UNSURE)
    chosen[spoken] = choose_phrases([heard[at] for at in spoken], phrases)
    counts = Counter(chosen[chosen >= 0].tolist())
    rare = [at for at in range(len(phrases)) if counts[at] < _FEWEST_CLIPS]
    chosen[np.isin(chosen, rare)] = UNSURE
    said = [at for at in spoken if chosen[at] >= 0]
    is_enough = len(said) >= _LEAST_CHOSEN * len(heard)
    # Other speech may well be in another language.
    screening.check_language(pool, [heard[at] for at in (said if is_enough else spoken)], language)
    if not is_enough:
        raise AsrOracleError(
            f"{pool}: the oracle hears too few of the phrases in its {len(heard):,} clips. It may "
            f'be music or noise, or in another language than "{language}"; each phrase needs '
            f"{_FEWEST_CLIPS} clips, with a pause on each side"
        )
    for at in rare:
        warn(f'"{phrases[at]}" is heard in {counts[at]} clips, too few to learn; record more of it')

    def label(segment: Utterance, own: Hypothesis, choice: int) -> Label:
        if choice == UNSURE:
            return Label(
                segment, own, Reason.UNSURE if screening.has_speech(own) else Reason.NO_SPEECH
            )
        words = () if choice == NONE else tuple(phrases[choice].split())
        return Label(replace(segment, words=words), own, None)

    return list(map(label, segments, heard, chosen.tolist()))


def phrases_of(source: GrammarSource) -> list[str]:
    """Every sentence of a grammar in any language, in order."""
    texts = chain([source.text], source.phrases, *(own for _, own in source.lists))
    texts = chain(texts, (text for _, _, text in source.imports))
    words = {word for text in texts for word in typed_words(text)}
    spelled = {word: ((f"<{word}>",),) for word in words}
    lexicon = Lexicon({SILENCE: 1} | {f"<{word}>": 1 for word in words}, dict(spelled))
    grammar = compile_grammar(replace(source, lexicon="", wake=()), lexicon)
    graph, found = grammar.sentences, set(map(" ".join, map(typed_words, source.wake)))
    paths: set[tuple[int, tuple[str, ...]]] = {(0, ())}
    while paths:
        found |= {" ".join(said) for state, said in paths if graph.final_costs[state] < np.inf}
        if max(len(found), len({said for _, said in paths})) > MOST_PHRASES:
            raise UsageError(
                f"{source.name}: has more than {MOST_PHRASES} sentences for the oracle to choose "
                "among; list the phrases or the single words that the pool's clips say"
            )
        paths = {
            (int(graph.targets[arc]), (*said, grammar.words[graph.labels[arc]]))
            for state, said in paths
            for arc in graph.arcs_from(state)
        }
    return sorted(found)


def write_labels(labels: Sequence[Label], oracle: str, path: Path) -> None:
    """Of the segments that are kept. An earlier manifest may have been corrected, so it stays."""
    kept = [label for label in labels if not label.left_out]
    notes = [
        {
            MODEL_LABELLED: oracle,
            "oracle_text": x.heard.text,
            "confidence": round(x.heard.confidence, 3),
        }
        for x in kept
    ]
    with replacing(path) as partial:
        write_manifest([label.segment for label in kept], partial, notes)
        if path.exists() and path.read_bytes() != partial.read_bytes():
            names = (path.with_suffix(f".{number}{path.suffix}") for number in range(1, 10**6))
            earlier = path.rename(next(name for name in names if not name.exists()))
            warn(f"{path}: had other transcripts, which are now in {earlier}")
