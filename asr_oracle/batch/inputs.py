"""From the command line's files, folders and manifests to a list of things to decode."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from asr_oracle.audio import STANDARD_INPUT
from asr_oracle.audio.folders import AUDIO_SUFFIXES, audio_paths, starts_like_audio
from asr_oracle.errors import AsrOracleError, UsageError, warn
from asr_oracle.files.outputs import is_device, mark_input, real_path

if TYPE_CHECKING:
    from asr_oracle.corpus.utterance import Utterance

_START_CHARACTERS = 1 << 16
_AUDIO = tuple(AUDIO_SUFFIXES)
_KALDI_FILES = ("wav.scp", "text", "segments", "utt2spk", "spk2utt")


class Input(NamedTuple):
    audio: str  # as the user wrote it
    id: str = ""
    start: float = 0.0
    end: float | None = None
    channel: int | None = None
    origin: str = ""  # the manifest's line
    error: str | None = None  # a folder, manifest or row that could not be listed
    raw_codec: str | None = None  # and the rate, where a manifest gives them
    raw_rate: int | None = None

    @property
    def is_pipe(self) -> bool:
        """Whether it can be read only once, and only by this process."""
        path = self.audio
        return path == STANDARD_INPUT or (os.path.exists(path) and not os.path.isfile(path))


def list_inputs(sources: list[str], raw: bool = False) -> list[Input]:
    """In the order given. With `raw`, a folder's headerless files are listed too."""
    if sources.count(STANDARD_INPUT) > 1:
        raise UsageError("standard input (-) can be read only once")
    inputs = []
    for source in sources:
        try:
            inputs += _inputs_of(source, raw)
        except AsrOracleError as error:
            inputs.append(Input(source, error=str(error)))
    return inputs


def protect(inputs: list[Input]) -> None:
    """Keep an output from replacing any of them."""
    for each in inputs:
        mark_input(0 if each.audio == STANDARD_INPUT else each.audio)


def with_ids(inputs: list[Input]) -> list[Input]:
    """Those that no manifest has named are named after their files."""
    from asr_oracle.corpus.utterance_ids import ids_from_paths

    inputs = list(inputs)
    bare = [at for at, each in enumerate(inputs) if not each.id and not each.error]
    paths = [
        Path("stdin" if inputs[at].audio == STANDARD_INPUT else inputs[at].audio) for at in bare
    ]
    for at, name in zip(bare, ids_from_paths(paths), strict=True):
        inputs[at] = inputs[at]._replace(id=name)
    return inputs


def _inputs_of(source: str, raw: bool) -> list[Input]:
    if not source:
        raise AsrOracleError("a file's name is empty")
    path = Path(source)
    if source == STANDARD_INPUT or not os.path.exists(source) or starts_like_audio(path):
        return [Input(source)]
    if _may_be_a_manifest(path):
        try:
            return _rows_of(source)
        except AsrOracleError as error:
            # A telephone system's export may have a metadata.csv that was never meant for us.
            if not path.is_dir() or (path / "wav.scp").exists():
                raise
            warn(f"{error}; decoding the folder without it")
    if not path.is_dir():
        return [Input(source)]
    files = audio_paths(path, raw)
    if not files:
        raise AsrOracleError(f"{source}: holds no audio files")
    return list(map(Input, files))


def _may_be_a_manifest(path: Path) -> bool:
    if path.is_dir():  # the readers take longer to import than a hundred clips to decode
        with suppress(OSError):
            if all(name.lower().endswith(_AUDIO) for name in os.listdir(path)):  # noqa: PTH208
                return False
    from asr_oracle.corpus import is_manifest

    return is_manifest(path)


def _rows_of(manifest: str) -> list[Input]:
    from asr_oracle.corpus import read_utterances

    bad_rows: list[AsrOracleError] = []
    rows = read_utterances(Path(manifest), transcripts=False, on_error=bad_rows.append)
    return [
        *(Input(manifest, error=str(error)) for error in bad_rows),
        *map(_input_of, rows),
    ]


def _input_of(row: "Utterance") -> Input:
    place = row.start, row.end, row.channel
    coding = row.raw_codec, row.raw_rate
    return Input(str(row.audio), row.id, *place, row.origin, None, *coding)


def refuse_to_replace_transcripts(out: Path) -> None:
    """A manifest is text, as results are, but its transcripts are somebody's work."""
    if os.path.isfile(out) and not is_device(out) and _is_part_of_a_corpus(real_path(out)):
        raise UsageError(
            f"{out}: belongs to a manifest with transcripts, and would be overwritten; "
            "give the output another name, or remove the file"
        )


def _is_part_of_a_corpus(path: Path) -> bool:
    from asr_oracle.corpus.columns import match_columns
    from asr_oracle.corpus.spreadsheet import find_header

    if path.name in _KALDI_FILES and path.with_name("wav.scp").exists():
        return True
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        start = file.read(_START_CHARACTERS)
    header = find_header(start.split("\n"))
    keys = re.findall(r'"(\w+)": ?', start) if start.lstrip().startswith(("{", "[")) else ()
    names = tuple(keys or (header.names if header else ()))
    fields = match_columns(names).keys()
    has_labels = fields & {"audio", "id"} and fields & {"text", "slots"}
    return bool(has_labels or "sampling_rate" in names) and "confidence" not in names
