"""The marks that other tools put in a phrase. They must not be taken for words."""

import re

from asr_oracle.grammar.limits import fault, shown

_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?"
_MARKS = {
    "a keyword's boost or threshold, so remove it and use --sensitivity": re.compile(
        rf"""(?<!\S):{_NUMBER}(?!\S) | (?<!\S)\#\d*\.\d+(?!\S) | (?<=[^\W\d]):{_NUMBER}$
        | \^{_NUMBER}$ | (?<=[^\W\d])_\d+\.\d+$ | /{_NUMBER}/\s*$ | \({_NUMBER}(?<=\.\d)\d*\)$
        | \b(?:boost|weight|threshold|sensitivity)\s*[=:]\s*{_NUMBER}""",
        re.VERBOSE | re.IGNORECASE,
    ),
    "a spotter's tokens or its label, so write the phrase in plain words": re.compile(
        r"\u2581|(?<!\S)@\w+_\w+$"
    ),
    "another tool's slot, wildcard or substitution, so use a JSGF rule with a tag": re.compile(
        r"(?<![\w$])\$[^\W\d]\w+|(?<=[^\W\d]):[^\W\d]\w*|[=-]>"
        r"|(?<!press )(?<!dial )(?<=\s)\*(?!\S)",
        re.IGNORECASE,
    ),
}
_MAY_HAVE_ONE = re.compile(r"[:#^_/(=@$>*\u2581]")


def refuse_marks(text: str, name: str, line: int) -> None:
    if _MAY_HAVE_ONE.search(text):
        for meaning, mark in _MARKS.items():
            if found := " ".join(each[0] for each in mark.finditer(text)):
                cause = f'"{shown(text)}" has the marks "{shown(found)}": that is {meaning}'
                raise fault(name, line, cause)
