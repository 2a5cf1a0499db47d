"""Plain lists, with one phrase on a line."""

import re
from collections.abc import Iterable

from asr_oracle.files.text import numbered_lines
from asr_oracle.grammar.expansions import Token
from asr_oracle.grammar.limits import MAX_PHRASES, fault, shown
from asr_oracle.grammar.marks import refuse_marks
from asr_oracle.grammar.typed_words import lower, typed_words

_COMMENT = re.compile(r"#(?!\d)|//|```|sep=.$")
# After one space, # is the telephone's key, as in "press # to go on".
_TRAILING_COMMENT = re.compile(r"\s//.*|(?:\s\s|\t)#\s.*")
_OTHER_FORMAT = re.compile(r"\s*+(?:#ABNF\b|<\?xml\b|<grammar\s)")
_LETTERING = re.compile(r"\(?([a-z])\)\s++(?=\S)", re.IGNORECASE)
_LINES_COMPARED, _MOST_HEADINGS = 50, 5
_COLUMN_NAMES = ("phrase", "command", "keyword", "name", "text", "utterance")
_TITLE = re.compile(
    r"\b(commands|phrases|keywords|words|sentences|utterances|vocabulary|grammar|list of)\b"
    r"|\b(command|phrase|word|keyword) list\b",
    re.IGNORECASE,
)
_UNDERLINE = re.compile(r"={3,}|-{3,}")
_LAST_CELL = re.compile(r"(?<=[^\W\d])\"?(?: *\t|[;,]) *\"?-?\d+(?:[.,]\d+)?\"?$")
_TABLE_HEADER = re.compile(r"\W*+(phrase|text|utterance)s?\"?[\t,;]\W*+\w", re.IGNORECASE)
_BULLET = re.compile(
    r"^\"?(?:\(?\d{1,6}(?:[.)](?!\d)|\s*[-\u2013:]\s)|[-*+\u2022\u2013]\s)\s*(?=\S)"
)
_ROW_NUMBER = re.compile(r"\"?(\d{1,6})\"?( *+[\t,;]|\s)\s*+(?=[^\d\s])")
_CELLS = re.compile(r"[^\W\d]\"?(?:\t|; ?|,)\"?\w")
_SYNTAX = re.compile(r"<\w+>|[|{}\[\]]|\(-?\d+\.\.-?\d+\)")


def listed_phrases(text: str, name: str, warnings: list[str], rule: str = "") -> list[Token]:
    """The phrases of a file, without its comments, heading, bullets and numbering."""
    if _OTHER_FORMAT.match(text):
        cause = 'XML and ABNF grammars are not read; write it in JSGF, starting "#JSGF V1.0;"'
        raise fault(name, 0, cause)
    lines: list[Token] = []
    for number, line in numbered_lines(text):
        if len(lines) == MAX_PHRASES:
            raise fault(name, number, f"a list may have {MAX_PHRASES:,} phrases; split it")
        if not _COMMENT.match(line):
            phrase = _TRAILING_COMMENT.sub("", line).rstrip()
            lines += [Token(phrase, number)] if phrase.strip(',;"\t ') else []
    headings: list[Token] = []
    while len(lines) > 1 and len(headings) < _MOST_HEADINGS and _is_heading(lines, rule):
        headings.append(lines.pop(0))
    if len(lines) > 1 and _TABLE_HEADER.match(lines[0].text):
        raise fault(name, lines[0].line, "a list has one column, of phrases; intents need JSGF")
    headings += [line for line in lines[:-1] if line.text.endswith(":")]
    lines = [line for line in lines[:-1] if not line.text.endswith(":")] + lines[-1:]
    warnings += [
        f'{name} line {number}: "{shown(heading)}" is taken as a heading'
        for heading, number in headings[:_MOST_HEADINGS]
        if typed_words(heading)
    ]
    if lines and all(_LAST_CELL.search(line.text) for line in lines):
        cause = "each line ends with a number, as a keyword's boost does; remove that column"
        raise fault(name, lines[0].line, cause)
    numbers = [_ROW_NUMBER.match(line.text) for line in lines]
    counted = [found and int(found[1]) for found in numbers]
    if len(lines) > 1 and counted[0] in (0, 1) and _counts_up(counted):
        if all(found and found[2] != " " for found in numbers):
            lines = [Token(_ROW_NUMBER.sub("", text, count=1), line) for text, line in lines]
        elif not _BULLET.match(lines[0].text):
            warnings.append(
                f"{name}: the number that starts each line is taken as part of its phrase; "
                'if they only number the lines, write them as "1."'
            )
    letters = [_LETTERING.match(line.text) for line in lines]
    counted = [found and ord(found[1].lower()[0]) - ord("a") for found in letters]
    marker = _LETTERING if len(lines) > 1 and counted[0] == 0 and _counts_up(counted) else _BULLET
    phrases = [Token(marker.sub("", text, count=1), line) for text, line in lines]
    warnings += _doubts(phrases, name)
    return checked_phrases(phrases, name)


def _is_heading(lines: list[Token], rule: str) -> bool:
    """Whether the first line is a title or a column's name. Its looks alone must show it."""
    (text, line), following = lines[0], lines[1:_LINES_COMPARED]
    words = lower(" ".join(typed_words(text)))
    is_underlined = text[0].isupper() and _UNDERLINE.fullmatch(following[0].text)
    if not words or text.endswith(":") or is_underlined:
        return True
    if words.removesuffix("s") in ("phrase", lower(rule).removesuffix("s") or "phrase"):
        return True
    is_apart = following[0].line > line + 1 and (
        len(following) == 1 or following[1].line == following[0].line + 1
    )
    starts = [each.text.lstrip('"')[:1] for each in following]
    stands_out = not _BULLET.match(text) and (
        all(_BULLET.match(each.text) for each in following)
        or (text.lstrip('"*')[:1].isupper() and not any(map(str.isupper, starts)))
    )
    is_named_so = bool(_TITLE.search(words)) or words.removesuffix("s") in _COLUMN_NAMES
    return is_named_so + is_apart + stands_out >= 2 and (is_named_so or " " in words)


def _doubts(phrases: list[Token], name: str) -> list[str]:
    """Lines that may hold more than a phrase: a second column, a row of phrases, or a comment."""
    for text, line in phrases:
        has_cells = _CELLS.search(text) or (len(phrases) == 1 and text.count(", ") > 1)
        if has_cells or " # " in text:
            remedy = "give each phrase its own line" if has_cells else "a comment starts with //"
            return [f'{name} line {line}: all of "{shown(text)}" is taken as one phrase; {remedy}']
    return []


def _counts_up(numbers: list[int | None]) -> bool:
    first = numbers[0] or 0
    return numbers == list(range(first, first + len(numbers)))


def checked_phrases(phrases: Iterable[Token], name: str, need_words: bool = False) -> list[Token]:
    checked = list(phrases)
    for text, line in checked:
        refuse_marks(text, name, line)
        if need_words and not typed_words(text):
            raise fault(name, line, f'"{shown(text)}" has no words')
        if found := _SYNTAX.search(text):
            raise fault(
                name,
                line,
                f'"{shown(text)}" is not plain words: it has {shown(found[0])}. Rules, tags, '
                'ranges and alternatives need a JSGF file, which starts with "#JSGF V1.0;"',
            )
    return checked
