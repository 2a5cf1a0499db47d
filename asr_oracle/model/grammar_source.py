"""The texts that make up a grammar. A model file may carry them."""

import json
import zlib
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

WAKE_TIMEOUT = 5.0  # seconds
_MOST_BYTES = 40_000_000


@dataclass(frozen=True)
class GrammarSource:
    text: str = ""  # JSGF, or one phrase on a line
    phrases: tuple[str, ...] = ()
    lexicon: str = ""  # pronunciations, as in a lexicon file
    imports: tuple[tuple[str, str, str], ...] = ()  # a grammar's name, its file's name, its text
    name: str = "the grammar"
    lexicon_name: str = "the lexicon"
    lists: tuple[tuple[str, tuple[str, ...]], ...] = ()  # a rule's name, and its phrases
    wake: tuple[str, ...] = ()  # if there are any, a match must follow one of these phrases
    wake_timeout: float = WAKE_TIMEOUT  # from the end of that phrase to the start of the match

    def to_bytes(self) -> bytes:
        """For a model file, which should not tell where its maker keeps files."""
        imports = [(grammar, Path(name).name, text) for grammar, name, text in self.imports]
        parts: list[Any] = [self.text, self.phrases, self.lexicon, imports]
        if self.lists or self.wake:
            parts += [self.lists, self.wake, self.wake_timeout]
        return zlib.compress(json.dumps(parts, separators=(",", ":")).encode(), 9)

    @classmethod
    def from_bytes(cls, data: bytes) -> "GrammarSource":
        unpacked = zlib.decompressobj().decompress(data, _MOST_BYTES)
        text, phrases, lexicon, imports, *more = json.loads(unpacked)
        listed, wake, timeout = more or ((), (), WAKE_TIMEOUT)
        files = tuple((grammar, name, own) for grammar, name, own in imports)
        lists = tuple((rule, tuple(own)) for rule, own in listed)
        texts = chain([text, lexicon], phrases, wake, *files, *((n, *own) for n, own in lists))
        if not (all(type(each) is str for each in texts) and timeout > 0):
            raise ValueError("its grammar is not text")
        names = ("the model's grammar", "its lexicon")
        return cls(text, tuple(phrases), lexicon, files, *names, lists, tuple(wake), timeout)
