"""The kinds of output. A file that exists is replaced only by one of its own kind."""

import re
from pathlib import Path
from typing import Literal

from asr_oracle.errors import UsageError

Kind = Literal["text", "manifest", "page", "picture", "model", "onnx", "folder"]

_HEAD_BYTES, _PIECE_BYTES = 1 << 20, 1024
# What a message calls it, how our own files start, and the suffixes that say so too.
_KINDS: dict[Kind, tuple[str, bytes | None, tuple[str, ...]]] = {
    "text": ("text", None, ()),
    "manifest": ("a manifest from this command", rb'\{"id": "[^\n]*", "audio_filepath": ', ()),
    "page": ("a page", rb"(?i)<!doctype html", (".html", ".htm")),
    "picture": ("a picture", rb"\x89PNG|\xff\xd8\xff|%PDF", (".svg", ".png", ".jpg", ".pdf")),
    "model": ("a model", rb'.{8}\{"__metadata__":\{"asr_oracle":', (".safetensors",)),
    "onnx": ("an ONNX export", rb"\x08.\x12\x0aasr-oracle", (".onnx",)),
    "folder": ("a folder", None, ()),
}
_SAFETENSORS = rb'.{4}\x00{4}\{\s*"'
_NOT_TEXT = re.compile(r"[\x01-\x08\x0e-\x1a\ufffd]")


def refuse_another_kind(path: Path, kind: Kind) -> None:
    name, signature, suffixes = _KINDS[kind]
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    if not head or (signature and re.match(signature, head, re.DOTALL)):
        return
    if re.match(_SAFETENSORS, head, re.DOTALL):
        found = "another kind of model file" if kind == "model" else "a model"
        problem = f"is {found}, and would be overwritten"
    elif _is_named_as_audio(path) or not _is_text(head):
        problem = "is a recording or other binary file, and would be overwritten"
    elif kind == "text" or path.suffix.lower() in suffixes:
        return
    else:
        problem = f"would be overwritten, and is not {name}"
    raise UsageError(f"{path}: {problem}; give the output another name, or remove the file")


def _is_named_as_audio(path: Path) -> bool:
    """Audio with no header has nothing else to show what it is."""
    from asr_oracle.audio.folders import AUDIO_SUFFIXES, RAW_SUFFIXES

    return path.suffix.lower() in AUDIO_SUFFIXES | RAW_SUFFIXES


def _is_text(head: bytes) -> bool:
    """Results may name files in any encoding, so some strange bytes do not count.

    Every piece counts by itself, because A-law's silence reads as letters.
    """
    pieces = (head[at : at + _PIECE_BYTES] for at in range(0, len(head), _PIECE_BYTES))
    most = min(len(head), _PIECE_BYTES) / 8
    strange = (len(_NOT_TEXT.findall(piece.decode(errors="replace"))) for piece in pieces)
    return b"\0" not in head and all(count < most for count in strange)
