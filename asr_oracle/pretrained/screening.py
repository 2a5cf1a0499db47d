"""Which of a recognizer's transcripts to leave out, and which pools to refuse."""

import re
import zlib
from collections import Counter
from collections.abc import Sequence
from enum import StrEnum

from asr_oracle.errors import AsrOracleError
from asr_oracle.pretrained.hypothesis import Hypothesis

_TAG = re.compile(r"\[[^\]]*\]|\([^)]*\)|\*[^*]*\*|[♪♫].*[♪♫]")  # [MUSIC], and lyrics
# The first two are Whisper's own limits.
_MOST_NO_SPEECH, _MOST_COMPRESSION = 0.6, 2.4
_LEAST_LANGUAGE = 0.02  # of a clip: a strong accent is often taken for another language
# Over a pool. The language of single words is a guess, so another one must be clear.
_CLEAR_LANGUAGE, _LEAST_LANGUAGE_SHARE = 0.5, 0.2
_LEAST_SPOKEN, _LEAST_USABLE = 0.15, 0.25  # of a pool's segments; of those with speech


class Reason(StrEnum):
    """Why a segment is left out."""

    NO_SPEECH = "no speech"
    REPETITION = "the oracle repeats itself"
    LANGUAGE = "another language"
    UNSURE = "the oracle is unsure"
    MISALIGNED = "the transcript does not align"


def speech_in(text: str) -> str:
    """Without the notes on other sounds."""
    return " ".join(_TAG.sub(" ", text).split())


def has_speech(heard: Hypothesis) -> bool:
    return any(map(str.isalnum, speech_in(heard.text))) and heard.no_speech < _MOST_NO_SPEECH


def fault_of(heard: Hypothesis, language: str, least_confidence: float) -> Reason | None:
    text = heard.text.encode()
    if not has_speech(heard):
        return Reason.NO_SPEECH
    if not heard.is_finished or len(text) > _MOST_COMPRESSION * len(zlib.compress(text)):
        return Reason.REPETITION
    if heard.languages and heard.languages.get(language, 0) < _LEAST_LANGUAGE:
        return Reason.LANGUAGE
    return Reason.UNSURE if heard.confidence < least_confidence else None


def check_language(pool: str, heard: Sequence[Hypothesis], language: str) -> None:
    """Told the wrong language, Whisper translates, and is sure of what it writes."""
    totals: Counter[str] = Counter()
    for each in heard:
        totals.update(each.languages)
    for likeliest, total in totals.most_common(1):
        if (
            total > _CLEAR_LANGUAGE * len(heard)
            and totals[language] < _LEAST_LANGUAGE_SHARE * total
        ):
            remedy = f"--language {likeliest} and a list of its phrases"
            raise AsrOracleError(
                f'{pool}: is in the wrong language: the oracle hears "{likeliest}", not '
                f'"{language}"; give {"no --language" if likeliest == "en" else remedy}'
            )


def check_speech(pool: str, heard: Sequence[Hypothesis]) -> None:
    if (spoken := sum(map(has_speech, heard))) < _LEAST_SPOKEN * len(heard):
        raise AsrOracleError(
            f"{pool}: holds music, noise or silence: the oracle hears no speech in "
            f"{len(heard) - spoken:,} of its {len(heard):,} clips; give recordings of speech"
        )


def check_usable(pool: str, reasons: Sequence[Reason | None]) -> None:
    spoken = len(reasons) - reasons.count(Reason.NO_SPEECH)
    if (usable := reasons.count(None)) < max(_LEAST_USABLE * spoken, 0.1 * len(reasons)):
        raise AsrOracleError(
            f"{pool}: only {usable:,} of its {len(reasons):,} clips are usable ({tally(reasons)}). "
            "It may be music or noise, or in another language than English, which needs "
            "--language and a list of its phrases; if not, try a larger oracle"
        )


def tally(reasons: Sequence[Reason | None]) -> str:
    counts = Counter(filter(None, reasons))
    return "; ".join(f"{reason}: {count:,}" for reason, count in counts.most_common())
