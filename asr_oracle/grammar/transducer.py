"""Rules to a network of nodes that read words, branch, and do the actions that interpret them.

An expansion is built from its end, given the node that follows it. A rule that is used again with
the same follower is shared, which turns right recursion into a loop.
"""

from collections import deque
from typing import Any, NamedTuple

from asr_oracle.automata import END, Acceptor
from asr_oracle.errors import AsrOracleError
from asr_oracle.grammar import expansions as tree
from asr_oracle.grammar import spelling
from asr_oracle.grammar.expansions import Expansion
from asr_oracle.grammar.jsgf import RuleFile
from asr_oracle.grammar.limits import (
    MAX_RULE_DEPTH,
    MAX_SIZE,
    MAX_WORD_LETTERS,
    fault,
    shown,
)
from asr_oracle.grammar.linking import (
    DICTATION,
    LETTERS,
    SPECIAL_RULES,
    Home,
    Linker,
    built_in_rules,
)
from asr_oracle.grammar.marks import refuse_marks
from asr_oracle.grammar.network import ACT, BRANCH, DECOY, READ, Network, Node
from asr_oracle.grammar.numerals import in_range
from asr_oracle.grammar.tables import Action, Do
from asr_oracle.grammar.tags import PARTS
from asr_oracle.grammar.typed_words import lower, typed_words
from asr_oracle.grammar.vocabulary import Vocabulary
from asr_oracle.language.spoken_numbers import MEANINGS, NO_NUMBER, Kind, Meaning

_FINAL = 0
_GROUPS = {",000": Meaning(Kind.GROUP, 3), ",000000": Meaning(Kind.GROUP, 6)}
_MOST_STEPS = 3 * MAX_SIZE  # bounds the time, where sharing keeps the size small
_STEPS_FOR_A_CALL = 10
_BUILT_IN_ACTIONS = {"times": Do.ADD, "print": Do.PRINT}  # which follow their item


class Entry(NamedTuple):
    """A word of the machine."""

    spelling: str
    meaning: Meaning
    use: str = ""  # "letter", "introduction" or "dictation"


class _Scope(NamedTuple):
    file: RuleFile
    slots: frozenset[str] = frozenset()  # those being filled: the outermost tag of a name holds
    callers: tuple[tuple[Home, int], ...] = ()  # the rules being written out, and what follows each
    parts: str | None = None  # what the names of a built-in rule's parts start with, if wanted


class Builder:
    def __init__(
        self, name: str, vocabulary: Vocabulary, linker: Linker | None, code: Acceptor | None
    ) -> None:
        self._name, self._vocabulary, self._linker, self._code = name, vocabulary, linker, code
        self._nodes: list[Node] = [(READ, END, _FINAL)]
        self._numbers: dict[Node, int] = {}
        self._calls: dict[tuple[Home, int, frozenset[str], str | None], int] = {}
        self._built_ins: dict[tuple[str, int, str | None], int] = {}
        self._waiting: deque[tuple[int, Expansion, int, _Scope]] = deque()
        self._steps = 0
        self._place = (name, 0)
        self._plain: dict[tree.Word, int] = {}
        self.starts: dict[str, list[int]] = {}  # of each intent
        self.words: dict[Entry, int] = {}
        self.places: dict[str, tuple[str, int]] = {}  # where the user first typed each word
        self.built_in_words: set[str] = set()
        self.has_decoys = self.has_code = False

    def add_rule(self, file: RuleFile, name: str) -> None:
        start = self._call((file, name), _FINAL, _Scope(file), file.rules[name].line)
        self._add_intent(name, start)
        while self._waiting:
            node, expansion, after, scope = self._waiting.popleft()
            self._nodes[node] = (BRANCH, (self._build(expansion, after, scope),), ())

    def add_phrases(self, phrases: list[tree.Token], name: str) -> None:
        scope = _Scope(RuleFile(name))
        for text, line in phrases:
            self._place = (name, line)
            if words := typed_words(text):
                self._add_intent(lower(" ".join(words)), self._typed_words(words, _FINAL, scope))

    def _add_intent(self, name: str, start: int) -> None:
        self.starts.setdefault(name, []).append(self._act((Do.INTENT, name, ""), start))

    def _node(self, *node: Any) -> int:
        number = self._numbers.setdefault(node, len(self._nodes))
        if number == len(self._nodes):
            self._nodes.append(node)
        return number

    def _blank_node(self) -> int:
        self._nodes.append((BRANCH, (), ()))
        return len(self._nodes) - 1

    def _act(self, action: Action, after: int) -> int:
        return self._node(ACT, action, after)

    def _too_large(self) -> AsrOracleError:
        return fault(
            self._name,
            0,
            f"too large: with each rule written out where it is used, a grammar may have "
            f"{MAX_SIZE:,} words and branches; use long lists in fewer places",
        )

    def _build(self, item: Expansion, after: int, scope: _Scope) -> int:
        """The node at which `item` starts."""
        self._steps += 1
        if self._steps > _MOST_STEPS or len(self._nodes) > MAX_SIZE:
            raise self._too_large()
        match item:
            case tree.Word():
                return self._plain_word(item, after)
            case tree.BuiltIn():
                return self._built_in(item.name, after, scope.parts)
            case tree.Series():
                for each in reversed(item.items):
                    after = self._build(each, after, scope)
                return after
            case tree.Token(text, line):
                if scope.file is built_in_rules():
                    return self._built_in_words(text, after)
                self._place = (scope.file.name, line)
                refuse_marks(text, *self._place)
                return self._typed_words(typed_words(text), after, scope)
            case tree.Choice(items, costs):
                starts = [self._build(each, after, scope) for each in items]
                return self._node(BRANCH, tuple(starts), costs)
            case tree.Repeat(body):
                again = self._blank_node()
                start = self._build(body, again, scope)
                self._nodes[again] = (BRANCH, (start, after), ())
                return start
            case tree.Range():
                if scope.file is built_in_rules():
                    return self._build(in_range(item), after, scope)
                numbers = tree.choice(in_range(item), tree.BuiltIn("out_of_range"))
                return self._build(tree.Written(numbers), after, scope)
            case tree.Automaton(moves, accepting):
                states = [self._blank_node() for _ in moves]
                for state, own, may_end in zip(states, moves, accepting, strict=True):
                    starts = [self._build(said, states[target], scope) for said, target in own]
                    self._nodes[state] = (BRANCH, (*starts, *[after] * may_end), ())
                return states[0]
            case tree.Tag():
                if scope.file is built_in_rules():
                    return self._built_in_tag(item, after, scope)
                return self._tag(item, after, scope)
            case tree.Reference():
                return self._reference(item, after, scope)
            case tree.Text(text, is_in_digits):
                return self._act((Do.WRITE_LETTER if is_in_digits else Do.WRITE, "", text), after)
            case tree.Typed(text, said):
                if not scope.slots:
                    return self._build(said, after, scope)
                return self._between((Do.QUOTE, "", text), said, (Do.UNQUOTE, "", ""), after, scope)
            case tree.Written(body):
                first, last = (Do.START_WRITTEN, "", ""), (Do.END_WRITTEN, "", "")
                return self._between(first, body, last, after, scope)

    def _between(
        self, first: Action, item: Expansion, last: Action, after: int, scope: _Scope
    ) -> int:
        return self._act(first, self._build(item, self._act(last, after), scope))

    def _read(self, entry: Entry, after: int) -> int:
        return self._node(READ, self.words.setdefault(entry, len(self.words)), after)

    def _plain_word(self, word: tree.Word, after: int) -> int:
        if word not in self._plain:
            text, use = word
            if len(text) > MAX_WORD_LETTERS:
                cause = f'"{shown(text)}" has more than {MAX_WORD_LETTERS} letters'
                raise fault(*self._place, cause)
            if use == "typed":
                self.places[text] = self._place
            else:
                self.built_in_words.add(text)
            meaning = self._vocabulary.meaning(text)
            entry = Entry(text, meaning, "" if use in ("typed", "built in") else use)
            self._plain[word] = self.words.setdefault(entry, len(self.words))
        return self._node(READ, self._plain[word], after)

    def _typed_words(self, words: list[str], after: int, scope: _Scope) -> int:
        for said in reversed(self._vocabulary.verbalizer.phrase(words)):
            after = self._build(said, after, scope)
        return after

    def _tag(self, tag: tree.Tag, after: int, scope: _Scope) -> int:
        item, slot, value = tag
        if slot.endswith(PARTS) and value is None:
            return self._build(item, after, scope._replace(parts=slot.removesuffix(PARTS)))
        if slot in scope.slots:
            return self._build(item, after, scope)
        scope = scope._replace(slots=scope.slots | {slot})
        if value is not None:
            return self._act((Do.SET, slot, value), self._build(item, after, scope))
        return self._between((Do.OPEN, slot, ""), item, (Do.CLOSE, slot, ""), after, scope)

    def _built_in_tag(self, tag: tree.Tag, after: int, scope: _Scope) -> int:
        """english.jsgf says what each one does."""
        item, kind, value = tag.item, tag.slot, tag.value or ""
        if kind in _BUILT_IN_ACTIONS:
            return self._build(item, self._act((_BUILT_IN_ACTIONS[kind], "", value), after), scope)
        if kind == "part" and scope.parts is not None:
            slot = scope.parts + value
            return self._between((Do.OPEN, slot, ""), item, (Do.CLOSE, slot, ""), after, scope)
        start = self._build(item, after, scope)
        if kind == "decoy":
            self.has_decoys = True
            return self._node(DECOY, 0, start)
        if kind == "part":
            return start
        return self._act((Do.WRITE if kind == "write" else Do.COMPUTE, "", value), start)

    def _reference(self, reference: tree.Reference, after: int, scope: _Scope) -> int:
        name, line = reference
        if name in SPECIAL_RULES:
            return self._build(tree.NULL if name == "NULL" else tree.VOID, after, scope)
        if scope.file is built_in_rules():
            return self._built_in(name, after, scope.parts)
        assert self._linker is not None
        home = self._linker.home(scope.file, name)
        if home[0] is not built_in_rules():
            return self._call(home, after, scope, line)
        if name == DICTATION:
            again = self._blank_node()
            word = self._read(Entry(f"<{DICTATION}>", NO_NUMBER, DICTATION), again)
            self._nodes[again] = (BRANCH, (after, word), ())  # the grammar's own words come first
            return word
        return self._build(tree.Written(tree.BuiltIn(home[1])), after, scope)

    def _built_in(self, name: str, after: int, parts: str | None) -> int:
        key = (name, after, parts)
        if key not in self._built_ins:
            if name in MEANINGS:
                words = self._vocabulary.words_that_write(name)
                starts = [self._read(Entry(word, MEANINGS[name]), after) for word in words]
                start = starts[0] if len(starts) == 1 else self._node(BRANCH, tuple(starts), ())
            else:
                file = built_in_rules()
                item = self._letters() if name == LETTERS else file.rules[name].expansion
                start = self._build(item, after, _Scope(file, parts=parts))
            self._built_ins[key] = start
        return self._built_ins[key]

    def _letters(self) -> Expansion:
        self.has_code = self._code is not None
        return spelling.any_code() if self._code is None else spelling.one_of(self._code)

    def _built_in_words(self, text: str, after: int) -> int:
        for word in reversed(text.split()):
            said, is_given, writes = word.partition("=")
            meaning = _GROUPS.get(writes) or MEANINGS.get(writes, NO_NUMBER)
            entry = Entry(said, meaning if is_given else self._vocabulary.meaning(said))
            if said.endswith("."):
                entry = Entry(said[:-1], NO_NUMBER, "letter")
            self.built_in_words.add(said)
            after = self._read(entry, after)
        return after

    def _call(self, home: Home, after: int, scope: _Scope, line: int) -> int:
        key = (home, after, scope.slots, scope.parts)
        if key not in self._calls:
            follower = after
            while self._nodes[follower][0] == ACT:
                follower = self._nodes[follower][2]
            self._steps += _STEPS_FOR_A_CALL + len(scope.callers) // 4
            if any(rule == home and first != follower for rule, first in scope.callers):
                raise fault(
                    scope.file.name,
                    line,
                    f"<{shown(home[1])}> is used inside itself with more to follow (left or centre "
                    "recursion); a rule may only end with itself, or repeat a part with + or *",
                )
            if len(scope.callers) == MAX_RULE_DEPTH:
                raise fault(scope.file.name, line, f"rules may be nested {MAX_RULE_DEPTH} deep")
            self._calls[key] = node = self._blank_node()
            inner = _Scope(home[0], scope.slots, (*scope.callers, (home, follower)), scope.parts)
            self._waiting.append((node, home[0].rules[home[1]].expansion, after, inner))
        return self._calls[key]

    def phrases_apart(self, phrases: list[tree.Token], name: str) -> int:
        """The node at which they start. They are no intents."""
        scope = _Scope(RuleFile(name))
        return self._build(tree.Choice(tuple(phrases)), _FINAL, scope)

    def network(self, sayable: list[bool]) -> Network:
        return Network(self._name, self._nodes, sayable)
