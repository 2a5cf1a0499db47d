"""One row of a manifest."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Utterance:
    id: str
    audio: Path
    words: tuple[str, ...] | None = None  # normalized; None when there is no transcript
    speaker: str | None = None
    start: float = 0.0  # seconds into the file
    end: float | None = None  # None: to the end of the file
    duration: float | None = None  # as the manifest gives it, if it does
    origin: str = ""  # for messages: "calls.csv line 7"
    channel: int | None = None  # counted from 0; None: all of them, mixed
    intent: str | None = None  # as written; "" says that there is no command
    slots: Mapping[str, str] | None = field(default=None, hash=False)  # as written
    raw_codec: str | None = None  # and the rate, of a file with no header
    raw_rate: int | None = None
    text: str | None = field(default=None, compare=False)  # the transcript as written
