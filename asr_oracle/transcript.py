"""What a recognizer heard. Times are in seconds, and confidences run from 0 to 1."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True, slots=True)
class Word:
    word: str
    start: float
    end: float
    confidence: float
    channel: int = 0
    written: str = ""  # in dictation: the word, a whole number at its first word, or nothing


@dataclass(frozen=True, slots=True)
class Number:
    """A run of digits that ends at other speech or at a pause."""

    digits: str
    start: float
    end: float
    confidence: float
    channel: int = 0
    after_speech: bool = field(default=False, compare=False)  # other words came just before it


@dataclass(frozen=True, slots=True)
class Match:
    """Words that are a sentence of the grammar, and what they mean."""

    text: str
    intent: str
    slots: dict[str, str] = field(hash=False)
    start: float
    end: float
    confidence: float
    channel: int = 0


@dataclass(frozen=True, slots=True)
class Alternative:
    text: str
    digits: str
    confidence: float


@dataclass(frozen=True, slots=True)
class Transcript:
    text: str
    digits: str
    confidence: float
    words: tuple[Word, ...] = ()
    numbers: tuple[Number, ...] = ()
    alternatives: tuple[Alternative, ...] = ()
    matches: tuple[Match, ...] = ()
    written: str = ""  # in dictation: the text, with numbers as digits
    has_speech: bool = field(default=False, compare=False)  # whether or not it held what was wanted

    @property
    def intent(self) -> str | None:
        """That of the first match, or None if there is none."""
        return self.matches[0].intent if self.matches else None

    @property
    def slots(self) -> dict[str, str]:
        """Those of the first match."""
        return self.matches[0].slots if self.matches else {}


@dataclass(frozen=True, slots=True)
class Event:
    """Something that happened in a conversation. `time` is where in the audio it became known."""

    kind: Literal["speech_start", "partial", "result", "no_match", "no_input"]
    time: float
    text: str = ""  # of a partial or a result
    result: Transcript | None = None
