"""Results as text, JSON lines, CSV, trn, Kaldi text, CTM, SRT and WebVTT."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from string import ascii_uppercase
from typing import Any, Literal

from asr_oracle.batch.decoding import Result
from asr_oracle.batch.inputs import Input
from asr_oracle.batch.phrases import Phrase, dictated_phrases, phrases_of, stretches_of
from asr_oracle.display.printable import printable
from asr_oracle.recognizer import Recognizer
from asr_oracle.transcript import Alternative, Match, Number, Transcript, Word

SUBTITLES = ("srt", "vtt")
WITH_IDS = ("json", "trn", "kaldi", "ctm")
_NUMBER_KEYS = ("digits", "start", "end", "confidence", "channel")
# Characters that JSON allows in a string, but that are not UTF-8, or end or reorder a line.
_UNSAFE_IN_JSON = re.compile(r"[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

Hears = Literal["digits", "words", "matches", "dictation"]  # the words may have digits among them


def what_is_heard(recognizer: Recognizer, options: dict[str, Any]) -> Hears:
    if options.get("dictation"):
        return "dictation"
    if "grammar" in options or recognizer.model.grammar:
        return "matches"
    return "digits" if recognizer.has_digits else "words"


@dataclass(frozen=True)
class Style:
    format: str = "text"
    words: bool = False  # show the words, not the digits or the intent
    hears: Hears = "digits"
    name_files: bool = False  # start each line of text with the path
    line_per_number: bool = False  # and always where channels were decoded apart
    one_number: bool = False  # as expected: its parts are not set apart
    alternatives: bool = False
    pause: float = 1.0
    channel_letters: bool = False  # in CTM
    on_terminal: bool = False

    @property
    def text_columns(self) -> list[str]:
        if self.hears == "matches":
            return ["text", "intent", "slots"]
        if self.hears == "dictation":
            return ["text", "written"]
        return ["text"] * (self.words or self.hears == "words")


def format_results(results: Iterable[Result], style: Style) -> Iterator[str]:
    """The output in pieces, none long. A failed input shows only in JSON."""
    pieces = _pieces(results, style)
    if not style.on_terminal:
        return pieces
    return (re.sub(r"[^\t\n]+", lambda part: printable(part[0]), piece) for piece in pieces)


def _pieces(results: Iterable[Result], style: Style) -> Iterator[str]:
    if style.format == "csv":
        yield ",".join(["audio", *_NUMBER_KEYS, *style.text_columns]) + "\n"
    if style.format in SUBTITLES:
        yield from _subtitles(list(results), style)
        return
    by_line = replace(style, line_per_number=True)
    for result in results:
        if result.transcript is not None:
            own = by_line if result.apart else style
            yield from _WRITERS[style.format](result.input, result.transcript, own)
        elif style.format == "json":
            yield _dump({"audio": result.input.audio, "error": result.error}) + "\n"


def json_pieces(record: dict[str, Any]) -> Iterator[str]:
    """One JSON object, whose iterators become lists without ever being whole in memory."""
    for at, (key, value) in enumerate(record.items()):
        yield f'{", " if at else "{"}"{key}": '
        if isinstance(value, Iterator):
            yield "["
            yield from (", " * (index > 0) + _dump(each) for index, each in enumerate(value))
            yield "]"
        else:
            yield _dump(value)
    yield "}"


_encode = json.JSONEncoder(ensure_ascii=False).encode


def _dump(value: Any) -> str:
    return _UNSAFE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", _encode(value))


def _measures(part: Word | Number | Match, item: Input) -> dict[str, Any]:
    return {
        "start": round(item.start + part.start, 3),
        "end": round(item.start + part.end, 3),
        "confidence": round(part.confidence, 4),
        "channel": part.channel,
    }


def transcript_record(
    item: Input, transcript: Transcript, dictation: bool = False
) -> dict[str, Any]:
    """Its lists are iterators, for `json_pieces`."""
    dictation = dictation or bool(transcript.written)
    return {
        "audio": item.audio,
        "id": item.id,
        "text": transcript.text,
        **({"written": transcript.written} if dictation else {}),
        "digits": transcript.digits,
        "confidence": round(transcript.confidence, 4),
        "words": ({"word": each.word, **_measures(each, item)} for each in transcript.words),
        "numbers": (
            {"digits": each.digits, **_measures(each, item)} for each in transcript.numbers
        ),
        "intent": transcript.intent,
        "slots": transcript.slots,
        "matches": (
            {"text": each.text, "intent": each.intent, "slots": each.slots, **_measures(each, item)}
            for each in transcript.matches
        ),
    }


def _json(item: Input, transcript: Transcript, style: Style) -> Iterator[str]:
    record = transcript_record(item, transcript, style.hears == "dictation")
    if style.alternatives:
        record["alternatives"] = (
            {"text": each.text, "digits": each.digits, "confidence": round(each.confidence, 4)}
            for each in transcript.alternatives
        )
    yield from json_pieces(record)
    yield "\n"


def _text(item: Input, transcript: Transcript, style: Style) -> Iterator[str]:
    lines: Iterable[str]
    if style.alternatives and not style.line_per_number:
        lines = [_shown(each, style) for each in transcript.alternatives]
    elif style.line_per_number or style.hears == "matches":
        lines = [_line(each, style) for each in _phrases(transcript, style)]
    elif style.words or style.hears == "dictation":
        lines = [_shown(transcript, style)]
    elif style.hears == "digits":
        lines = [transcript.digits if style.one_number else _spaced(transcript.numbers)]
    else:  # as in "yes 0415592"
        runs = groupby(phrases_of(transcript, style.pause), lambda each: bool(each.digits))
        parts = (("" if are_digits else " ", run) for are_digits, run in runs)
        lines = [" ".join(gap.join(_line(each, style) for each in run) for gap, run in parts)]
    prefix = f"{printable(item.audio)}\t" if style.name_files else ""
    for line in lines or [""]:
        yield f"{prefix}{line}\n"


def _phrases(transcript: Transcript, style: Style) -> Iterable[Phrase]:
    cut = dictated_phrases if style.hears == "dictation" else phrases_of
    return cut(transcript, style.pause)


def _spaced(numbers: Iterable[Number]) -> str:
    """Their digits, with a space where other words came between two."""
    return "".join([" " * each.after_speech + each.digits for each in numbers]).lstrip()


def _shown(reading: Transcript | Alternative | Phrase, style: Style) -> str:
    if style.hears == "dictation" and not (style.words or isinstance(reading, Alternative)):
        return printable(reading.written)
    is_number = style.hears == "digits" or (
        style.hears == "words" and isinstance(reading, Phrase) and reading.digits
    )
    return reading.digits if is_number and not style.words else printable(reading.text)


def _line(phrase: Phrase, style: Style) -> str:
    """A match's words are followed by what they mean, unless that is just the words again."""
    match, fields = phrase.match, [_shown(phrase, style)]
    if match and not style.words and (match.slots or match.intent != match.text):
        fields += [match.intent, *(f"{name}={value}" for name, value in match.slots.items())]
    return "\t".join(map(printable, fields))


def _csv(item: Input, transcript: Transcript, style: Style) -> Iterator[str]:
    # A spreadsheet runs a cell that starts like a formula. With "./" it is the same file, and text.
    audio = re.sub(r"^(?=[=+@\s]|-.)", "./", item.audio, flags=re.DOTALL)
    audio = printable(audio) if style.on_terminal else audio
    for phrase in _phrases(transcript, style):
        # Slots are a JSON object, in which no spreadsheet takes 0415 for a number or = for a sum.
        match = phrase.match
        meaning = [match.intent, _dump(match.slots)] if match else [phrase.written]
        cells = [phrase.text, *meaning][: len(style.text_columns)]
        text = [re.sub(r"^(?=[=+@-])", "'", cell) for cell in cells]
        row = [audio, phrase.digits, *_measures(phrase, item).values(), *text]
        line = io.StringIO()
        csv.writer(line, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerow(row)
        yield line.getvalue()


def _token(item: Input) -> str:
    """The id as one field that is neither a comment nor a bracket to Kaldi or sclite."""
    return re.sub(r"[\s()\x00-\x1f]|^;", "_", item.id)


def _trn(item: Input, transcript: Transcript, style: Style) -> Iterator[str]:
    yield f"{transcript.text} ({_token(item)})\n".lstrip()


def _kaldi(item: Input, transcript: Transcript, style: Style) -> Iterator[str]:
    yield f"{_token(item)} {transcript.text}".rstrip() + "\n"


def _ctm(item: Input, transcript: Transcript, style: Style) -> Iterator[str]:
    """As NIST has it: times within the utterance, channels from 1, one channel after another."""
    name = _token(item)
    for word in sorted(transcript.words, key=lambda word: word.channel):
        has_letter = style.channel_letters and word.channel < len(ascii_uppercase)
        channel = ascii_uppercase[word.channel] if has_letter else word.channel + 1
        yield (
            f"{name} {channel} {word.start:.3f} {word.end - word.start:.3f} "
            f"{word.word} {word.confidence:.4f}\n"
        )


def _subtitles(results: list[Result], style: Style) -> Iterator[str]:
    """The results are parts of one recording, in any order."""
    from asr_oracle.batch.subtitles import Cue, readable_cues, subtitles

    def cues(transcript: Transcript) -> Iterable[Cue]:
        if style.hears == "dictation":
            return readable_cues(stretches_of(transcript, style.pause), style.words)
        phrases = phrases_of(transcript, style.pause)
        return (Cue(each.start, each.end, each.channel, _shown(each, style)) for each in phrases)

    placed = (
        cue._replace(start=result.input.start + cue.start, end=result.input.start + cue.end)
        for result in results
        if result.transcript is not None
        for cue in cues(result.transcript)
    )
    return subtitles(placed, style.format, any(result.apart for result in results))


_WRITERS: dict[str, Callable[[Input, Transcript, Style], Iterator[str]]] = {
    "text": _text,
    "json": _json,
    "csv": _csv,
    "trn": _trn,
    "kaldi": _kaldi,
    "ctm": _ctm,
}
FORMATS = (*_WRITERS, *SUBTITLES)
