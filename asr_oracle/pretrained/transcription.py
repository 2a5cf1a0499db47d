"""Transcribing a pool's segments in batches, with a journal from which a stopped run resumes."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import numpy as np

from asr_oracle.corpus import read_clip
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.display.progress import progress
from asr_oracle.errors import AsrOracleError
from asr_oracle.files.arrays import digest
from asr_oracle.files.outputs import cannot_write
from asr_oracle.files.records import sealed, unsealed
from asr_oracle.pretrained.hypothesis import SAMPLE_RATE, Hypothesis, Pretrained
from asr_oracle.pretrained.segments import pieces_of

_BATCH_SECONDS = 96
_OVERHEAD_SECONDS = 1  # what a clip costs beyond its length
_BAR = "{l_bar}{bar}| {n:.0f}/{total:.0f} s of audio [{elapsed} spent, {remaining} left]"


def text_of(recognizer: Pretrained, samples: np.ndarray) -> str:
    """Of one recording at SAMPLE_RATE, however long."""
    pieces = pieces_of(samples, SAMPLE_RATE, recognizer.longest)
    return " ".join(recognizer.recognize([each])[0].text for each in pieces)


def transcribe(
    recognizer: Pretrained,
    segments: Sequence[Utterance],
    phrases: Sequence[str],
    folder: Path,
    rank: int = 0,
    processes: int = 1,
    wait_for_all: Callable[[], None] = lambda: None,
) -> list[Hypothesis]:
    """A hypothesis for each segment. The journal in `folder` gives those that were found before.

    Each of several processes does its share of the batches, and all get the whole result.
    """
    question = digest(recognizer.identity, tuple(phrases))
    keys = [digest(question, _identity(each)) for each in segments]
    known = _read_journals(folder)
    wait_for_all()  # so that all deal out the same work
    waiting = {key: each for key, each in zip(keys, segments, strict=True) if key not in known}
    batches = list(_batches(waiting))[rank::processes]
    seconds = [sum(waiting[key].duration or 0 for key in batch) for batch in batches]
    with progress(total=sum(seconds), description="transcribing", bar_format=_BAR) as bar:
        for batch, length in zip(batches, seconds, strict=True):
            clips = [read_clip(waiting[key], SAMPLE_RATE) for key in batch]
            heard = map(asdict, recognizer.recognize(clips, phrases))
            _append(folder / f"journal-{rank}.jsonl", dict(zip(batch, heard, strict=True)))
            bar.update(min(length, bar.total - bar.n))
    wait_for_all()
    known = _read_journals(folder)
    if not known.keys() >= set(keys):
        raise AsrOracleError(f"{folder}: lacks some transcripts; all machines must see this folder")
    return [known[key] for key in keys]


def remove_journals(folder: Path) -> None:
    for path in folder.glob("journal-*.jsonl"):
        path.unlink()


def _identity(segment: Utterance) -> tuple[object, ...]:
    status = segment.audio.stat()
    place = segment.audio.resolve().parts[-3:], segment.start, segment.end, segment.channel
    return *place, segment.raw_rate, segment.raw_codec, status.st_size, status.st_mtime_ns


def _batches(segments: dict[str, Utterance]) -> Iterator[list[str]]:
    """The longest first, so that little is padding and the time left is never understated."""
    keys, at = sorted(segments, key=lambda key: -(segments[key].duration or 0)), 0
    while at < len(keys):
        size = max(
            int(_BATCH_SECONDS / ((segments[keys[at]].duration or 0) + _OVERHEAD_SECONDS)), 1
        )
        yield keys[at : (at := at + size)]


def _append(path: Path, heard: dict[str, object]) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a", encoding="ascii") as file:  # the last line may have been cut short
            file.write("\n" + json.dumps(sealed({"heard": heard})))
    except OSError as error:
        raise cannot_write(path, error) from error


def _read_journals(folder: Path) -> dict[str, Hypothesis]:
    known: dict[str, Hypothesis] = {}
    for path in sorted(folder.glob("journal-*.jsonl")):
        for line in path.read_bytes().splitlines():
            with suppress(ValueError, LookupError, TypeError):  # that batch is done again
                heard = unsealed(line, path)["heard"]
                known |= {key: Hypothesis(**fields) for key, fields in heard.items()}
    return known
