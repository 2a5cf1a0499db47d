"""What `label` leaves of a pretrained oracle's work: its transcripts, and how it was asked."""

from pathlib import Path
from typing import Any

from asr_oracle.errors import AsrOracleError
from asr_oracle.files.records import read_record, write_record
from asr_oracle.grammar import GrammarSource

MANIFEST_NAME, RECORD_NAME = "transcripts.jsonl", "transcription.json"
_KEYS = ("oracle", "language", "init", "grammar", "lexicon", "sensitivity")


def save_request(folder: Path, request: dict[str, Any]) -> None:
    """`request` has the keys of the record, with a GrammarSource or None as the grammar."""
    source = request["grammar"]
    stored = {"grammar": source and source.to_bytes().hex()}
    write_record(folder / RECORD_NAME, {key: request[key] for key in _KEYS} | stored)


def stored_request(folder: Path) -> dict[str, Any] | None:
    """None if the folder is a label store of target vectors, or anything else."""
    if not (path := folder / RECORD_NAME).is_file():
        return None
    record = read_record(path, _KEYS, "run the same `label` command again")
    if not (folder / MANIFEST_NAME).is_file():
        raise AsrOracleError(f"{folder}: has lost {MANIFEST_NAME}; run `label` again")
    source = record["grammar"] and GrammarSource.from_bytes(bytes.fromhex(record["grammar"]))
    return {key: record[key] for key in _KEYS} | {"grammar": source}
