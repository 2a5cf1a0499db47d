"""The CMU Pronouncing Dictionary, which tools/pack_dictionary.py packs. See CMUDICT_LICENSE.

Each member of the archive is a page of sorted lines, named after its first word, so a word costs
only its own page.
"""

from bisect import bisect_left, bisect_right
from functools import cache
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

Pronunciations = tuple[tuple[str, ...], ...]  # a word's pronunciations, as phones
PHONES = tuple(
    """AA AE AH AO AW AY B CH D DH EH ER EY F G HH IH IY JH K L M N NG OW OY P R S SH T TH UH UW V W
    Y Z ZH""".split()  # noqa: SIM905
)
VOWELS = frozenset(phone for phone in PHONES if phone[0] in "AEIOU")
DICTIONARY_FILE = Path(__file__).with_name("cmudict.zip")


@cache
def _archive() -> ZipFile:
    return ZipFile(BytesIO(DICTIONARY_FILE.read_bytes()))


@cache
def _first_words() -> list[str]:
    return _archive().namelist()


@cache
def _page(first_word: str) -> list[str]:
    return _archive().read(first_word).decode().split("\n")


@cache
def entries() -> list[str]:
    """All its lines, sorted: a word and then its phones."""
    return [line for first_word in _first_words() for line in _page(first_word)]


def look_up(word: str) -> Pronunciations:
    """The pronunciations of a word in lower case, the commonest first."""
    first_words, found = _first_words(), []
    for start in (f"{word} ", f"{word}("):  # further ones are listed as word(2)
        lines = _page(first_words[bisect_right(first_words, start, 1) - 1])
        at = bisect_left(lines, start)
        while at < len(lines) and lines[at].startswith(start):
            found.append(tuple(lines[at].split()[1:]))
            at += 1
    return tuple(dict.fromkeys(found))
