"""A grammar's texts, gathered from files. Nothing after this step opens a user's file."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from asr_oracle.errors import UsageError, warn
from asr_oracle.files.outputs import mark_input
from asr_oracle.files.text import decode_text, read_bytes
from asr_oracle.grammar.jsgf import is_jsgf
from asr_oracle.grammar.limits import MAX_BYTES, MAX_IMPORTS, MAX_PHRASES, fault, shown
from asr_oracle.grammar.phrase_lists import listed_phrases
from asr_oracle.model.grammar_source import GrammarSource

EXAMPLES_FOLDER = Path(__file__).with_name("examples")
_MAX_LEXICON_BYTES = 20_000_000
_SUFFIXES = (".gram", ".jsgf", ".jgram")
_QUALIFIED = re.compile(r"<\s*((?:[\w$-]++\.)++)[^<>.\n]++>")
_DECLARED_ENCODING = re.compile(rb"#JSGF[ \t]+[^\s;]+[ \t]+([\w.:-]{1,40})")


def read_source(
    grammar: str | os.PathLike[str] | None = None,
    phrases: Iterable[str] | None = None,
    lexicon: str | os.PathLike[str] | None = None,
) -> GrammarSource:
    """`grammar` is a file, or the name of a bundled example."""
    fields: dict[str, Any] = {"phrases": checked_list(phrases)}
    if grammar is not None:
        path = _locate(grammar)
        text = _text_of(path, MAX_BYTES)
        fields |= {"text": text, "imports": _imports(path, text), "name": str(path)}
    if lexicon is not None:
        path = _path(lexicon, "a lexicon")
        text = _text_of(path, _MAX_LEXICON_BYTES) or "\n"  # an empty file is not the same as none
        fields |= {"lexicon": text, "lexicon_name": str(path)}
    return GrammarSource(**fields)


def read_lists(lists: Any) -> dict[str, tuple[str, ...]]:
    """From each rule's name to its phrases, or to the path of a file of them."""
    if not (isinstance(lists, Mapping) and all(isinstance(name, str) for name in lists)):
        raise UsageError('lists go by their rules\' names, as in lists={"room": ["hall", "attic"]}')
    found = {}
    for name, given in lists.items():
        rule = name.strip("<> ")
        if isinstance(given, str | os.PathLike):
            path = _path(given, "a list")
            found[rule] = _phrases_in(_text_of(path, MAX_BYTES), str(path), rule)
        else:
            found[rule] = checked_list(given)
    return found


@lru_cache(maxsize=16)
def _phrases_in(text: str, name: str, rule: str) -> tuple[str, ...]:
    warnings: list[str] = []
    phrases = tuple(phrase.text for phrase in listed_phrases(text, name, warnings, rule))
    if not phrases:
        raise fault(name, 0, f"it has no phrases for <{shown(rule)}>; give one to a line")
    for message in warnings:
        warn(message)
    return phrases


def checked_list(phrases: Any) -> tuple[str, ...]:
    if phrases is None:
        return ()
    is_list = isinstance(phrases, Iterable) and not isinstance(phrases, str)
    listed = tuple(islice(phrases, MAX_PHRASES + 1)) if is_list else (phrases,)
    if set(map(type, listed)) - {str} and not all(isinstance(each, str) for each in listed):
        raise UsageError('phrases are strings, as in phrases=["lights on", "lights off"]')
    return listed


def _path(given: Any, what: str) -> Path:
    if not isinstance(given, str | os.PathLike) or any(c in str(given) for c in "\n\0"):
        raise UsageError(f"{what} is given as the path of its file, not as {shown(repr(given))}")
    return Path(given)


def _locate(grammar: Any) -> Path:
    path = _path(grammar, "a grammar")
    if isinstance(grammar, str) and not os.path.isfile(path):  # noqa: PTH113 (Path's may raise)
        examples = {each.stem: each for each in sorted(EXAMPLES_FOLDER.glob("*.jsgf"))}
        if grammar in examples:
            return examples[grammar]
        if not os.path.exists(path):  # noqa: PTH110
            cause = f"no such grammar file; the bundled examples are {', '.join(examples)}"
            raise fault(grammar, 0, cause)
    return path


def _text_of(path: Path, most_bytes: int) -> str:
    mark_input(path)  # even if its text is remembered
    version: tuple[int, ...] = ()  # a pipe has none, and can be read only once
    if os.path.isfile(path):  # noqa: PTH113
        status = path.stat()
        version = (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns)
    return _read(path, most_bytes, version)


@lru_cache(maxsize=16)
def _read(path: Path, most_bytes: int, _version: tuple[int, ...]) -> str:
    data = read_bytes(path, most_bytes + 1)
    if len(data) > most_bytes:
        raise fault(str(path), 0, f"larger than the limit of {most_bytes:,} bytes; is it the file?")
    if declared := _DECLARED_ENCODING.match(data):
        # A header may outlive its truth, when an editor saves the file in another encoding.
        with suppress(LookupError, ValueError):
            if (text := data.decode(declared[1].decode())).startswith("#JSGF"):
                return re.sub("\r\n?", "\n", text)
    return decode_text(data, path)


def _imports(path: Path, text: str) -> tuple[tuple[str, str, str], ...]:
    """The grammars beside `path` that it names, and that those name. Linking reports the rest."""
    found: dict[str, tuple[str, str, str]] = {}
    missing: set[str] = set()
    texts = [text] if is_jsgf(text) else []
    for each in texts:  # the list grows as files are found
        for name in dict.fromkeys(name[:-1] for name in _QUALIFIED.findall(each)):
            if name in found or name in missing or len(missing) > MAX_IMPORTS:
                continue
            if (file := _beside(path, name)) is None:
                missing.add(name)
            else:
                texts.append(_text_of(file, MAX_BYTES))
                found[name] = (name, str(file), texts[-1])
                if len(found) > MAX_IMPORTS or sum(map(len, texts)) > MAX_BYTES:
                    cause = f"imports are limited to {MAX_IMPORTS} files and {MAX_BYTES:,} bytes"
                    raise fault(str(path), 0, cause)
    return tuple(found.values())


def _beside(path: Path, grammar: str) -> Path | None:
    """In the grammar's folder, or below it by the package's name. No link may lead out of it."""
    folders = (path.parent.resolve(), path.resolve().parent)
    for stem in (grammar.replace(".", "/"), grammar, grammar.rpartition(".")[2]):
        for suffix in _SUFFIXES:
            file = path.parent / (stem + suffix)
            if os.path.isfile(file) and any(map(file.resolve().is_relative_to, folders)):  # noqa: PTH113
                return file
    return None
