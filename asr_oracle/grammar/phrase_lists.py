"""Plain lists, with one phrase on a line."""

import re
from collections.abc import Iterable

from asr_oracle.files.text import numbered_lines
from asr_oracle.grammar.expansions import Token
from asr_oracle.grammar.limits import MAX_PHRASES, fault, shown

_COMMENT = re.compile(r"#(?!\d)|//|```|sep=.$")
# After one space, # is the telephone's key, as in "press # to go on".
_TRAILING_COMMENT = re.compile(r"\s//.*|(?:\s\s|\t)#\s.*")
_OTHER_FORMAT = re.compile(r"\s*+(?:#ABNF\b|<\?xml\b|<grammar\s)")
_LETTERING = re.compile(r"\(?([a-z])\)\s++(?=\S)", re.IGNORECASE)
_HEADING = re.compile(r".*:$|\W*+phrases?\W*+$", re.IGNORECASE)
_TABLE_HEADER = re.compile(r"\W*+(phrase|text|utterance)s?\"?[\t,;]\W*+\w", re.IGNORECASE)
_BULLET = re.compile(
    r"^\"?(?:\(?\d{1,6}(?:[.)](?!\d)|\s*[-\u2013:]\s)|[-*+\u2022\u2013]\s)\s*(?=\S)"
)
_ROW_NUMBER = re.compile(r"\"?(\d{1,6})\"?( *+[\t,;]|\s)\s*+(?=[^\d\s])")
_CELLS = re.compile(r"[^\W\d]\"?(?:\t|; ?|,)\"?\w")
_SYNTAX = re.compile(r"<\w+>|[|{}\[\]]|/[\d.e+-]+/\s*$")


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
            lines.append(Token(_TRAILING_COMMENT.sub("", line).rstrip(), number))
    if len(lines) > 1 and _TABLE_HEADER.match(lines[0].text):
        raise fault(name, lines[0].line, "a list has one column, of phrases; intents need JSGF")
    if len(lines) > 1 and _HEADING.match(lines[0].text):
        heading, number = lines.pop(0)
        warnings.append(f'{name} line {number}: "{shown(heading)}" is taken as a heading')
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


def checked_phrases(phrases: Iterable[Token], name: str) -> list[Token]:
    checked = list(phrases)
    for text, line in checked:
        if found := _SYNTAX.search(text):
            raise fault(
                name,
                line,
                f'"{shown(text)}" is not plain words: it has {shown(found[0])}. Rules, tags, '
                'weights and alternatives need a JSGF file, which starts with "#JSGF V1.0;"',
            )
    return checked
