"""The CMU Pronouncing Dictionary, which tools/pack_dictionary.py packs. See CMUDICT_LICENSE.

The archive has a member of sorted lines for each initial, so a word costs only its own letter.
"""

from bisect import bisect_left
from functools import cache
from pathlib import Path
from zipfile import ZipFile

Pronunciations = tuple[tuple[str, ...], ...]  # a word's pronunciations, as phones
PHONES = tuple(
    """AA AE AH AO AW AY B CH D DH EH ER EY F G HH IH IY JH K L M N NG OW OY P R S SH T TH UH UW V W
    Y Z ZH""".split()  # noqa: SIM905
)
DICTIONARY_FILE = Path(__file__).with_name("cmudict.zip")


@cache
def _lines(initial: str) -> list[str]:
    if initial not in _initials():
        return []
    with ZipFile(DICTIONARY_FILE) as archive:
        return archive.read(initial).decode().split("\n")


@cache
def _initials() -> list[str]:
    with ZipFile(DICTIONARY_FILE) as archive:
        return archive.namelist()


@cache
def entries() -> list[str]:
    """All its lines, sorted: a word and then its phones."""
    return [line for initial in _initials() for line in _lines(initial)]


def look_up(word: str) -> Pronunciations:
    """The pronunciations of a word in lower case, the commonest first."""
    lines, found = _lines(word[:1]), []
    for start in (f"{word} ", f"{word}("):  # further ones are listed as word(2)
        at = bisect_left(lines, start)
        while at < len(lines) and lines[at].startswith(start):
            found.append(tuple(lines[at].split()[1:]))
            at += 1
    return tuple(dict.fromkeys(found))
