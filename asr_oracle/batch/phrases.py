"""What gets a row or a cue of its own: a match, a number, or other words between pauses."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace

from asr_oracle.transcript import Match, Number, Transcript, Word


@dataclass(frozen=True)
class Phrase(Number):
    text: str = ""
    match: Match | None = None
    written: str = ""


def phrases_of(transcript: Transcript, pause: float) -> list[Phrase]:
    """In order of their starts. `pause` parts the words that are in no number."""
    if transcript.matches:
        digits = {_place(number): number.digits for number in transcript.numbers}
        return [
            Phrase(
                digits.get(_place(m), ""),
                m.start,
                m.end,
                m.confidence,
                m.channel,
                text=m.text,
                match=m,
            )
            for m in transcript.matches
        ]
    words = sorted(transcript.words, key=_place)
    phrases, others = [], dict(enumerate(words))
    for number in transcript.numbers:
        first = bisect_left(words, (number.channel, number.start), key=_place)
        own = range(first, bisect_left(words, (number.channel, number.end), key=_place))
        text = " ".join(others.pop(at, words[at]).word for at in own)
        phrases.append(Phrase(**asdict(number), text=text))
    phrases += map(_of_words, _runs(others, pause))
    return sorted(phrases, key=lambda phrase: phrase.start)


def stretches_of(transcript: Transcript, pause: float) -> list[list[Word]]:
    """Each channel's words between pauses, in order of their starts."""
    runs = _runs(dict(enumerate(sorted(transcript.words, key=_place))), pause)
    return sorted(runs, key=lambda run: run[0].start)


def dictated_phrases(transcript: Transcript, pause: float) -> Iterator[Phrase]:
    """One for each stretch, with the digits of all its numbers."""
    numbers = sorted(transcript.numbers, key=_place)
    for run in stretches_of(transcript, pause):
        first = bisect_left(numbers, _place(run[0]), key=_place)
        own = numbers[first : bisect_left(numbers, (run[0].channel, run[-1].end), key=_place)]
        written = " ".join(word.written for word in run if word.written)
        yield replace(_of_words(run), digits="".join(x.digits for x in own), written=written)


def _place(part: Word | Number | Match) -> tuple[int, float]:
    return part.channel, part.start


def _runs(words: dict[int, Word], pause: float) -> list[list[Word]]:
    """`words` are numbered, so that a gap shows where a number came between them."""
    runs: list[list[Word]] = []
    for at, word in words.items():
        last = words.get(at - 1)
        if last is None or last.channel != word.channel or word.start - last.end >= pause:
            runs.append([])
        runs[-1].append(word)
    return runs


def _of_words(run: list[Word]) -> Phrase:
    confidence = min(word.confidence for word in run)
    text = " ".join(word.word for word in run)
    return Phrase("", run[0].start, run[-1].end, confidence, run[0].channel, text=text)
