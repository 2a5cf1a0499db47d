"""The meaning of a row's cells: its words, its times and its channel."""

import math
import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property

from asr_oracle.corpus.normalization import normalize_transcript, normalize_word, spells_letters
from asr_oracle.corpus.rows import Row
from asr_oracle.errors import AsrOracleError, warn
from asr_oracle.files.spreadsheets import is_rewritten

_SECONDS = re.compile(
    r"\+?(?:(?:(?P<hours>\d{1,6}):)?(?P<minutes>\d{1,6}):)?"
    r"(?P<seconds>(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?) ?(?:s|sec|(?P<milli>ms|msec))?"
)
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}( ?ms)?")
_DECIMAL_MARK = re.compile(r"([.,])\d*( ?ms)?$")
_ALL_CHANNELS = re.compile(r"average|mix|mixed|both|all|mono|stereo|0,1")
_NAMED_CHANNELS = {"a": 0, "b": 1, "l": 0, "r": 1, "left": 0, "right": 1}


class CellReader:
    """Reads one manifest's cells. What one cell leaves open, the manifest as a whole may settle."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self._rows = rows
        self._speakers: dict[str, str] = {}
        times = (cell for row in rows for cell in (row.start, row.end, row.duration) if cell)
        plain = (cell for cell in times if not _MAYBE_THOUSANDS.fullmatch(cell))
        self._decimal_marks = {found[1] for cell in plain if (found := _DECIMAL_MARK.search(cell))}
        self._said: set[str] = set()
        self._sides = {
            row.side: channel
            for row in rows
            if row.side and (channel := _channel_of(row.side.lower())) is not None
        }

    @cached_property
    def _letters_are_words(self) -> bool:
        return spells_letters(row.text for row in self._rows if row.text)

    def refuse_channels_from_one(self, rows: Sequence[Row]) -> None:
        """Of channels 1 and 2, the first would be read from the wrong side without a sign."""
        if {1, 2} <= set(self._sides.values()) and 0 not in self._sides.values():
            origin = next(row.origin for row in rows if self._sides.get(row.side or "") == 2)
            raise AsrOracleError(
                f"{origin}: the channels seem to count from 1; write 0 and 1, or A and B, "
                "or name the column channel_selector if they do count from 0"
            )

    def words(self, row: Row) -> tuple[str, ...] | None:
        if row.text is None:
            return None
        self.refuse_rewritten(row)
        return normalize_transcript(row.text, letters_are_words=self._letters_are_words)

    def refuse_rewritten(self, row: Row) -> None:
        if row.text and is_rewritten(row.text):
            raise AsrOracleError(
                f'{row.origin}: the transcript "{row.text}" was saved as a number, which loses '
                "digits; format the column as text, or put spaces between the digits"
            )

    def speaker(self, row: Row) -> str | None:
        """Ann, ANN and "Ann." are one speaker, named as she first was."""
        if not row.speaker:
            return None
        key = normalize_word(row.speaker).rstrip(".")
        return self._speakers.setdefault(key, unicodedata.normalize("NFC", row.speaker))

    def span(self, row: Row) -> tuple[float, float | None, float | None]:
        """Start, end and duration. A duration ends the utterance only if a start is given."""
        start, end = self._seconds(row, "start"), self._seconds(row, "end")
        try:
            duration = self._seconds(row, "duration")
        except AsrOracleError:
            if start is not None and end is None:
                raise
            duration = None  # it would only have been a hint
        if end is None and start is not None and duration is not None:
            end = round(start + duration, 9)
        start = start or 0.0
        if end is None:
            return start, None, duration
        if end <= start:
            raise AsrOracleError(f"{row.origin}: ends at {end:g} s, but starts at {start:g} s")
        return start, end, round(end - start, 9)

    def channel(self, row: Row) -> int | None:
        cell = (row.channel or row.side or "").lower()
        if not cell or _ALL_CHANNELS.fullmatch(cell):
            return None
        if (channel := _channel_of(cell)) is None and (row.channel or self._sides):
            raise AsrOracleError(f'{row.origin}: the channel "{cell}" is not 0, 1, 2... or A or B')
        if channel is None:
            self.warn_once(
                row.origin, "the column of channels is ignored, as it holds no 0, 1, A or B"
            )
        return channel

    def warn_once(self, place: object, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            warn(f"{place}: {message}")

    def _seconds(self, row: Row, field: str) -> float | None:
        cell = unicodedata.normalize("NFKC", getattr(row, field) or "")
        if not cell:
            return None
        grouped = _MAYBE_THOUSANDS.fullmatch(cell)
        if (
            grouped
            and (self._decimal_marks or grouped[2])
            and grouped[1] not in self._decimal_marks
        ):
            raise AsrOracleError(
                f'{row.origin}: the {field} "{cell}" seems to have a mark for thousands, as '
                "no other time has that decimal mark; write all times the same way, without one"
            )
        if parts := _SECONDS.fullmatch(_without_thousands(cell)):
            minutes = 60 * int(parts["hours"] or 0) + int(parts["minutes"] or 0)
            seconds = 60 * minutes + float(parts["seconds"].replace(",", "."))
            if math.isfinite(seconds):
                return seconds / 1000 if parts["milli"] else seconds
        raise AsrOracleError(f'{row.origin}: the {field} "{cell}" is not a time such as 12.5')


def _channel_of(cell: str) -> int | None:
    found = re.fullmatch(r"(\d{1,4})(?:\.0)?", cell)  # pandas writes 1.0 beside an empty cell
    return int(found[1]) if found else _NAMED_CHANNELS.get(cell)


def _without_thousands(number: str) -> str:
    """1,234.5 and 1.234,5 have both marks, so the last is the decimal one. 1 234,5 is plain."""
    if "," in number and "." in number:
        number = number.replace(min(",", ".", key=number.rfind), "")
    return re.sub(r"(?<=\d)[\s'](?=\d{3}\b)", "", number)
