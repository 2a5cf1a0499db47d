"""SRT and WebVTT, and dictation cut into cues that can be read."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from math import inf
from typing import NamedTuple

from asr_oracle.transcript import Word

# The usual limits of broadcasters: two lines of 42 characters, shown for 1 to 7 seconds.
_LINE, _LEAST_SECONDS, _MOST_SECONDS = 42, 1.0, 7.0
_VTT_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
# SRT has no escapes, and players act on tags in these brackets. The full-width forms look alike.
_SRT_LOOKALIKES = {ord(each): ord(each) + 0xFEE0 for each in "<>{}\\"}


class Cue(NamedTuple):
    start: float
    end: float
    channel: int
    text: str


def readable_cues(stretches: Iterable[Sequence[Word]], spoken: bool) -> Iterator[Cue]:
    """Each stretch of dictation is cut at its longest pauses, and never inside a number."""
    cues = [cue for words in stretches for cue in _cut(_tokens(words, spoken))]
    cues.sort(key=lambda cue: (cue.channel, cue.start))
    for cue, following in pairwise([*cues, Cue(inf, inf, -1, "")]):
        limit = following.start if following.channel == cue.channel else inf
        yield cue._replace(end=max(cue.end, min(cue.start + _LEAST_SECONDS, limit)))


def _tokens(words: Sequence[Word], spoken: bool) -> list[Cue]:
    tokens: list[Cue] = []
    for word in words:
        if spoken or word.written or not tokens:
            text = word.word if spoken else word.written
            tokens.append(Cue(word.start, word.end, word.channel, text))
        else:
            tokens[-1] = tokens[-1]._replace(end=word.end)
    return tokens


def _cut(tokens: Sequence[Cue]) -> Iterator[Cue]:
    first, last, count = tokens[0], tokens[-1], len(tokens)
    if count == 1 or last.end - first.start <= _MOST_SECONDS:
        lines = _wrapped([each.text for each in tokens])
        if count == 1 or max(map(len, lines)) <= _LINE:
            yield Cue(first.start, last.end, first.channel, "\n".join(lines))
            return

    def merit(at: int) -> tuple[float, float]:
        return round(tokens[at].start - tokens[at - 1].end, 1), -abs(at - count / 2)

    margin = max(count // 4, 1)  # so that neither part is a scrap
    at = max(range(margin, count - margin + 1), key=merit)
    yield from _cut(tokens[:at])
    yield from _cut(tokens[at:])


def _wrapped(texts: Sequence[str]) -> Sequence[str]:
    """One line, or the two that are most even."""
    if len(whole := " ".join(texts)) <= _LINE or len(texts) == 1:
        return [whole]
    pairs = ((" ".join(texts[:at]), " ".join(texts[at:])) for at in range(1, len(texts)))
    return min(pairs, key=lambda pair: max(map(len, pair)))


def subtitles(cues: Iterable[Cue], kind: str, name_channels: bool) -> Iterator[str]:
    if kind == "vtt":
        yield "WEBVTT\n\n"
    for count, (start, end, channel, text) in enumerate(sorted(cues), 1):
        if kind == "vtt":
            voice = f"<v channel {channel}>" if name_channels else ""
            mark, shown = ".", voice + text.translate(_VTT_ESCAPES)
        else:
            voice = f"[channel {channel}] " if name_channels else ""
            mark, shown = ",", voice + text.translate(_SRT_LOOKALIKES)
        yield f"{count}\n{_clock(start, mark)} --> {_clock(end, mark)}\n{shown}\n\n"


def _clock(seconds: float, decimal_mark: str) -> str:
    whole, milliseconds = divmod(round(1000 * seconds), 1000)
    return (
        f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{decimal_mark}{milliseconds:03}"
    )
