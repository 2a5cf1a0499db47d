"""Transcripts as people type them, turned into the words that are trained on and scored."""

import html
import re
import unicodedata
from collections.abc import Iterable

from asr_oracle.corpus.digit_words import DIGIT_WORDS, spell_numerals
from asr_oracle.corpus.symbols import spell_symbols

_JOINERS = "'_\u200c\u200d"  # part of a word when inside one; Persian spells with the last two
_SOUNDS = (
    "applause|beep|breath|cough|crosstalk|inaudible|indistinct|laugh|music|noise|pause|sigh|silence"
    "|static|unintelligible|background|chuckl|click|no.speech|ring|sneez|sniff|throat|typing"
)
_TAG = re.compile(
    rf"""\[[^\[\]'"][^\[\]]*\] | \{{[^{{}}/]+\}} | <(?![\s=])[^<>]+>   # [door slams] <no-speech>
    | \+\+[\w-]+\+\+ | (?<!\S)(%hesitation|!sil)\b
    | [(*](\w{{1,20}}\ ){{0,2}}({_SOUNDS})\w{{0,3}}(\ [\w:]{{1,20}}){{0,2}}[)*]  # not (two six)
    | (?<=[a-z])\(\d\)                                     # zero(2) is a second pronunciation""",
    re.VERBOSE,
)
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
# NFKC would make 102 of ten squared, and 21/2 of two and a half.
_RAISED = re.compile(r"(?<=\d)(?=([\u00b2\u00b3\u00b9\u2070-\u207b])|[\u00bc-\u00be\u2150-\u215e])")
_DIGIT_CODES = re.compile(r"[zo\d]+")
_TIDIGITS_LETTERS = {"z": "zero", "o": "oh"}


class _WordCharacters(dict[int, str]):
    """A table for str.translate that leaves only what words are made of."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        if category[0] in "LMN" or character in _JOINERS:
            self[code] = character
        else:
            self[code] = "" if category == "Cf" else " "
        return self[code]


_WORD_CHARACTERS = _WordCharacters(
    {
        ord("\N{RIGHT SINGLE QUOTATION MARK}"): "'",
        ord("\N{ZERO WIDTH SPACE}"): " ",
        ord("\N{ARABIC TATWEEL}"): "",  # only stretches a word
    }
)


def normalize_word(word: str) -> str:
    """One spelling for each word, whatever its letter case and Unicode form."""
    # Not casefold, which respells German and Greek. Turkish capital İ lowers to i and a dot.
    lowered = unicodedata.normalize("NFKC", word).lower().replace("i\u0307", "i")
    return unicodedata.normalize("NFKC", lowered)


def normalize_transcript(
    text: str, *, letters_are_words: bool = False, symbols: bool = False
) -> tuple[str, ...]:
    """Lower-case words with no punctuation, and one digit word for each numeral.

    In a string of digits, TIDIGITS' z and o become zero and oh, unless `letters_are_words`.
    With `symbols`, as scoring needs, a numeral's sign, point and currency become words too.
    """
    plain = plain_text(text)
    tokens = _tokens(spell_symbols(plain) if symbols and re.search(r"\d", plain) else plain)
    is_digit_string = not letters_are_words and (
        all(map(_are_digit_codes, tokens))
        or all(token in DIGIT_WORDS or token == "o" or token.isdecimal() for token in tokens)
    )
    words: list[str] = []
    for token in tokens:
        if token.isdecimal() or (is_digit_string and _are_digit_codes(token)):
            words += (_TIDIGITS_LETTERS.get(code) or spell_numerals(code)[0] for code in token)
        else:
            words.append(token)
    return tuple(words)


def spells_letters(texts: Iterable[str]) -> bool:
    """Whether a corpus has letters for words, so that its z and o are letters too."""
    letters = {
        token for text in set(texts) for token in _tokens(plain_text(text)) if len(token) == 1
    }
    return len(letters.intersection("bcdefghjklmnpqrstuvwxy")) >= 3


def plain_text(text: str) -> str:
    """In lower case and NFKC, with its punctuation but without markup or tags for noises."""
    text = html.unescape(_COLOUR_CODE.sub("", text))
    text = _RAISED.sub(lambda found: "^" if found[1] else " ", text)
    return _TAG.sub(_unless_digits, normalize_word(text))


def _tokens(plain: str) -> list[str]:
    kept = plain.translate(_WORD_CHARACTERS)
    tokens = (token.strip(_JOINERS) for token in unicodedata.normalize("NFC", kept).split())
    parts = (token.split("_") if re.fullmatch(r"[\d_]+", token) else [token] for token in tokens)
    return [word for words in parts for word in words if word]


def _unless_digits(tag: re.Match[str]) -> str:
    """Digits in brackets were said: [412] 268. A time such as [00:01.5] or <|1.20|> was not."""
    parts = re.split(r"[\s,-]+", tag[0][1:-1].strip())
    said = tag[0][0] != "(" and all(each.isdecimal() or each in DIGIT_WORDS for each in parts)
    return tag[0] if said else " "


def _are_digit_codes(token: str) -> bool:
    return _DIGIT_CODES.fullmatch(token) is not None and token not in ("zoo", "oz")
