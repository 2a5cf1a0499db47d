"""The parser of the JSpeech Grammar Format (W3C Note, 5 June 2000)."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from asr_oracle.errors import AsrOracleError
from asr_oracle.grammar import expansions as tree
from asr_oracle.grammar.expansions import Expansion, Reference
from asr_oracle.grammar.limits import MAX_BRACKETS, MAX_TOKENS, fault, shown
from asr_oracle.grammar.tags import fillings_of

_SPACE = r"(?:[\s\ufeff]++|//[^\n]*+|/\*(?s:.*?)\*/)*+"
_START = re.compile(
    _SPACE + r"(?:(?i:\#\s?JSGF)|grammar\s+\S+\s*;|(?:public\s*)?<[^<>\n]+>\s*=|import\s*<)"
)
_HEADER = re.compile(_SPACE + r"(?i:\#\s?JSGF)[^;\n]*;?")
_TOKEN = re.compile(
    _SPACE
    + r"""(?:
        (?P<range>-?[\d.]*\d\s*\.\.\s*-?\d[\d.]*(?:\s*,\s*[\d.]+)?(?![\w$%])
            | (?<=\()-?\d+\s*(?:\.{3}|\u2026)\s*-?\d+(?=\)))  # mistyped, and not to be read aloud
      | (?P<word>[^\s;=|*+<>()\[\]{}/"]+)
      | (?P<sign>[;=|*+()\[\]])
      | <(?P<rule>[^<>\n]*)>
      | "(?P<quoted>(?:[^"\\\n]|\\.)*+)"
      | \{(?P<tag>(?:[^}\\]|\\(?s:.))*+)\}
      | /(?P<weight>[^/*\n][^/\n]*)/
      | (?P<end>\Z)
      | (?P<stray>/\*|.)
    )""",
    re.VERBOSE,
)
_LOCALE = re.compile(
    r"(?i:\#\s?JSGF)\s+\S+(?:\s+\S+)?\s+(?P<language>[A-Za-z]{2,3})(?:[_-][A-Za-z]+)*\s*;?$"
)
_RANGE = re.compile(r"(-?\d{1,9})\s*\.\.\s*(-?\d{1,9})(?:\s*,\s*(\d{1,9}))?")
_MOST_STEPS_IN_RANGE = 1000
_RUNS_ON = re.compile(r"[|<]|;\s*\n")
_ESCAPE = re.compile(r"\\([\\{}\"])")
_CONTROL = re.compile("[\0-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff]")
_CLOSERS = {"(": ")", "[": "]"}
_STRAYS = {
    "/*": "this comment is never closed with */",
    "/": "a weight is a number between slashes, as in /2.5/; alternatives are parted by |",
    '"': 'this quotation is not closed with " on its line',
    "{": "this tag is never closed with }",
    "<": "this rule's name is not closed with >",
}


class Rule(NamedTuple):
    expansion: Expansion
    is_public: bool
    line: int


@dataclass(eq=False)
class RuleFile:
    name: str  # for messages
    grammar: str = ""  # as it names itself
    language: str = ""  # as its header has it
    warnings: list[str] = field(default_factory=list)
    rules: dict[str, Rule] = field(default_factory=dict)
    imports: list[Reference] = field(default_factory=list)
    references: list[Reference] = field(default_factory=list)


def is_jsgf(text: str) -> bool:
    return _START.match(text) is not None


def parse_jsgf(text: str, name: str) -> RuleFile:
    return _Parser(text, name).file()


def _tokens(text: str, name: str) -> Iterator[tuple[str, str, int]]:
    """Each token's kind, text and line. A sign is its own kind."""
    header = _HEADER.match(text)
    line, counted = 1, 0
    for count, found in enumerate(_TOKEN.finditer(text, header.end() if header else 0)):
        kind = str(found.lastgroup)
        value, start = found[kind], found.start(kind)
        if kind != "end":
            line, counted = line + text.count("\n", counted, start), start
        if kind == "stray":
            raise fault(name, line, _STRAYS.get(value, f"this {shown(value)} closes nothing"))
        if count > MAX_TOKENS:
            raise fault(name, line, f"a grammar may have {MAX_TOKENS:,} tokens; split it")
        # A tag may hold a brace, but one that follows more of a rule is the start of the next tag.
        opens = kind == "tag" and value.count("{") - value.count("\\{") > value.count("\\}")
        if opens and _RUNS_ON.search(value):
            raise fault(name, line, "this tag is not closed with } before the next {")
        if kind in ("rule", "tag") and _CONTROL.search(value):
            raise fault(name, line, f"this {kind} holds a control character; delete it")
        yield value if kind == "sign" else kind, value, line


class _Parser:
    def __init__(self, text: str, name: str) -> None:
        self._file = RuleFile(name)
        if (header := _HEADER.match(text)) and (locale := _LOCALE.search(header[0])):
            self._file.language = locale["language"].lower()
        self._tokens = _tokens(text, name)
        self._kind, self._value, self._line = next(self._tokens)

    def _take(self) -> str:
        value = self._value
        self._kind, self._value, self._line = next(self._tokens, ("end", "", self._line))
        return value

    def _fault(self, cause: str, line: int = 0) -> AsrOracleError:
        return fault(self._file.name, line or self._line, cause)

    def _expect(self, kind: str, wanted: str) -> str:
        if self._kind != kind:
            raise self._unexpected(wanted)
        return self._take()

    def _unexpected(self, wanted: str) -> AsrOracleError:
        forms = {"end": "the end of the file", "rule": "<{}>", "tag": "{{{}}}", "weight": "/{}/"}
        found = forms.get(self._kind, '"{}"').format(shown(self._value))
        return self._fault(f"expected {wanted}, but found {found}")

    def file(self) -> RuleFile:
        while self._kind != "end":
            keyword = self._value.lower() if self._kind == "word" else ""
            if keyword in ("grammar", "import", "public"):
                self._take()
            if keyword == "grammar":
                self._file.grammar = self._expect("word", "the grammar's name")
                self._expect(";", "; after the grammar's name")
            elif keyword == "import":
                line, name = self._line, self._expect("rule", "a rule to import, as <file.rule>")
                self._file.imports.append(Reference(name.strip(), line))
                self._expect(";", "; after the import")
            else:
                self._rule(is_public=keyword == "public")
        return self._file

    def _rule(self, is_public: bool) -> None:
        line = self._line
        name = self._expect("rule", "a rule, as in public <answer> = yes | no;").strip()
        label = f"<{shown(name)}>"
        if name in ("", "NULL", "VOID") or "." in name:
            raise self._fault(f"a rule cannot be named {label}", line)
        if earlier := self._file.rules.get(name):
            raise self._fault(f"{label} is already defined on line {earlier.line}", line)
        self._expect("=", f"= after {label}")
        expansion = self._alternatives(0)
        if self._kind in ("=", "end"):
            raise self._fault(f"the rule {label} is not ended with ;", line)
        self._expect(";", f"; at the end of {label}")
        self._file.rules[name] = Rule(expansion, is_public, line)

    def _alternatives(self, depth: int) -> Expansion:
        line, weights, items = self._line, [], []
        while True:
            weights.append(self._weight() if self._kind == "weight" else 1.0)
            items.append(self._series(depth))
            if self._kind != "|":
                break
            self._take()
        most = max(weights)
        if most == 0:
            raise self._fault("at least one alternative needs a weight above 0", line)
        if most == min(weights):
            return tree.choice(*items)
        ranked = sorted((at for at, each in enumerate(weights) if each), key=lambda a: -weights[a])
        costs = (tree.COST_SCALE * (math.log(most) - math.log(weights[at])) for at in ranked)
        return tree.Choice(tuple(items[at] for at in ranked), tuple(map(round, costs)))

    def _weight(self) -> float:
        try:
            weight = float(self._value.strip().rstrip("fFdD"))  # Java's suffixes
        except ValueError:
            weight = math.nan
        if not 0 <= weight < math.inf:
            raise self._fault(f"a weight is a number from 0 up, not /{shown(self._value)}/")
        self._take()
        return weight

    def _series(self, depth: int) -> Expansion:
        items: list[Expansion] = []
        while self._kind in ("word", "quoted", "range", "rule", "(", "["):
            item = self._item(depth)
            # Words in a row stay together, since "5 m" is not said as "5" and "m" are.
            match items[-1:], item:
                case [tree.Token(run, line)], tree.Token() if line == item.line and len(run) < 200:
                    items[-1] = tree.Token(f"{run} {item.text}", line)
                case _:
                    items.append(item)
        if not items:
            raise self._unexpected("a word, a <rule> or <NULL>")
        if self._kind == "weight":
            raise self._fault("a weight stands before its alternative, as in /2/ yes | /1/ no")
        return tree.series(*items)

    def _item(self, depth: int) -> Expansion:
        kind, line, value = self._kind, self._line, self._take()
        item: Expansion
        if kind in _CLOSERS:
            item = self._alternatives(self._deeper(depth))
            if self._kind != _CLOSERS[kind]:
                raise self._fault(f"this {kind} is not closed with {_CLOSERS[kind]}", line)
            self._take()
        elif kind == "rule":
            item = Reference(value.strip(), line)
            self._file.references.append(item)
        elif kind == "range":
            item = self._range(value, line)
        else:
            item = tree.Token(_ESCAPE.sub(r"\1", value) if kind == "quoted" else value, line)
        # A tag goes inside an optional part, so that it holds only if the part is said.
        is_optional, operators = kind == "[", 0
        while self._kind in ("*", "+", "tag"):
            if (operators := operators + 1) > 5:
                raise self._fault("one item may have five tags and repeats, and this has more")
            is_optional |= self._kind == "*"
            item = self._tagged(item) if self._kind == "tag" else tree.Repeat(item)
            self._take()
        return tree.optional(item) if is_optional else item

    def _range(self, text: str, line: int) -> tree.Range:
        found = _RANGE.fullmatch(text)
        least, most, step = (int(each or 1) for each in found.groups()) if found else (1, 0, 0)
        if least > most or step == 0 or (step > 1 and most - least > step * _MOST_STEPS_IN_RANGE):
            raise self._fault(
                f"a range rises through whole numbers, as (1..12), or in up to "
                f"{_MOST_STEPS_IN_RANGE:,} steps, as (0..100,5); not ({shown(text)})",
                line,
            )
        return tree.Range(least, most, step)

    def _deeper(self, depth: int) -> int:
        if depth == MAX_BRACKETS:
            raise self._fault(f"brackets may be nested {MAX_BRACKETS} deep; give a part a rule")
        return depth + 1

    def _tagged(self, item: Expansion) -> Expansion:
        text = " ".join(_ESCAPE.sub(r"\1", self._value).split())
        if not text:
            return item
        fillings = fillings_of(text)
        is_silent = isinstance(item, Reference) and item.name == "NULL"
        if fillings is None or (is_silent and not all(v for _, v in fillings)):
            self._file.warnings.append(
                f"{self._file.name} line {self._line}: the tag {{{shown(text)}}} fills nothing; "
                "write {slot} after the words that fill it, or {slot=value}"
            )
            return item
        for slot, value in fillings:
            item = tree.Tag(item, slot, value)
        return item
