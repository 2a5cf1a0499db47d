"""What `label` leaves of a pretrained oracle's work: its transcripts, and how it was asked."""

from pathlib import Path
from typing import NamedTuple

from asr_oracle.errors import AsrOracleError
from asr_oracle.files.records import read_record, write_record
from asr_oracle.grammar import GrammarSource
from asr_oracle.training.read.pools import Place

MANIFEST_NAME, RECORD_NAME = "transcripts.jsonl", "transcription.json"


class Request(NamedTuple):
    oracle: str
    language: str
    init: str | None
    grammar: GrammarSource | None
    lexicon: Place | None
    sensitivity: float | None

    def save(self, folder: Path) -> None:
        grammar = self.grammar and self.grammar.to_bytes().hex()
        write_record(folder / RECORD_NAME, self._asdict() | {"grammar": grammar})


def stored_request(folder: Path) -> Request | None:
    """None if the folder is a label store of target vectors, or anything else."""
    if not (path := folder / RECORD_NAME).is_file():
        return None
    record = read_record(path, Request._fields, "run the same `label` command again")
    if not (folder / MANIFEST_NAME).is_file():
        raise AsrOracleError(f"{folder}: has lost {MANIFEST_NAME}; run `label` again")
    source = record["grammar"] and GrammarSource.from_bytes(bytes.fromhex(record["grammar"]))
    return Request(*map(record.get, Request._fields))._replace(grammar=source)  # type: ignore[arg-type]
