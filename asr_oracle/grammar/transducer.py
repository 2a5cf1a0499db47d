"""Rules to a machine whose arcs each read one word, and carry the actions that interpret it.

An expansion is built from its end, given the node that follows it. A rule that is used again with
the same follower is shared, which turns right recursion into a loop.
"""

from collections import deque
from typing import Any, NamedTuple

from asr_oracle.automata import END, Arc
from asr_oracle.errors import AsrOracleError
from asr_oracle.grammar import expansions as tree
from asr_oracle.grammar.expansions import Expansion
from asr_oracle.grammar.jsgf import RuleFile
from asr_oracle.grammar.limits import (
    MAX_RULE_DEPTH,
    MAX_SIZE,
    MAX_WORD_LETTERS,
    fault,
    shown,
)
from asr_oracle.grammar.linking import SPECIAL_RULES, Home, Linker, built_in_rules
from asr_oracle.grammar.tables import Action, Do
from asr_oracle.grammar.typed_words import spoken, typed_words
from asr_oracle.grammar.vocabulary import Vocabulary
from asr_oracle.language.spoken_numbers import MEANINGS, Kind, Meaning

# A node is (_READ, word, next), (_ACT, action, next) or (_BRANCH, nexts, costs).
_READ, _ACT, _BRANCH = range(3)
_Node = tuple[int, Any, Any]
_FINAL = 0
_GROUPS = {",000": Meaning(Kind.GROUP, 3), ",000000": Meaning(Kind.GROUP, 6)}
_MOST_STEPS = 3 * MAX_SIZE  # bounds the time, where sharing keeps the size small
_STEPS_FOR_A_CALL = 10


class _Scope(NamedTuple):
    file: RuleFile
    slots: frozenset[str] = frozenset()  # those being filled: the outermost tag of a name holds
    callers: tuple[tuple[Home, int], ...] = ()  # the rules being written out, and what follows each


class Builder:
    def __init__(self, name: str, vocabulary: Vocabulary, linker: Linker | None) -> None:
        self._name, self._vocabulary, self._linker = name, vocabulary, linker
        self._nodes: list[_Node] = [(_READ, END, _FINAL)]
        self._numbers: dict[_Node, int] = {}
        self._calls: dict[tuple[Home, int, frozenset[str]], int] = {}
        self._built_ins: dict[tuple[str, int], int] = {}
        self._waiting: deque[tuple[int, Expansion, int, _Scope]] = deque()
        self._starts: list[int] = []
        self._steps = 0
        self._place = (name, 0)
        self._typed: dict[str, Expansion] = {}
        self._plain: dict[str, int] = {}
        self.intents: set[str] = set()
        self.words: dict[tuple[str, Meaning], int] = {}
        self.places: dict[str, tuple[str, int]] = {}  # where the user first typed each word
        self.action_lists: dict[tuple[Action, ...], int] = {(): 0}

    def add_rule(self, file: RuleFile, name: str) -> None:
        start = self._call((file, name), _FINAL, _Scope(file), file.rules[name].line)
        self._add_intent(name, start)
        while self._waiting:
            node, expansion, after, scope = self._waiting.popleft()
            self._nodes[node] = (_BRANCH, (self._build(expansion, after, scope),), ())

    def add_phrases(self, phrases: list[tree.Token], name: str) -> None:
        scope = _Scope(RuleFile(name))
        for text, line in phrases:
            self._place = (name, line)
            if words := typed_words(text):
                self._add_intent(" ".join(words), self._typed_words(words, _FINAL, scope))

    def _add_intent(self, name: str, start: int) -> None:
        self.intents.add(name)
        self._starts.append(self._act((Do.INTENT, name, ""), start))

    def _node(self, *node: Any) -> int:
        number = self._numbers.setdefault(node, len(self._nodes))
        if number == len(self._nodes):
            self._nodes.append(node)
        return number

    def _blank_node(self) -> int:
        self._nodes.append((_BRANCH, (), ()))
        return len(self._nodes) - 1

    def _act(self, action: Action, after: int) -> int:
        return self._node(_ACT, action, after)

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
            case tree.BuiltIn():
                return self._built_in(item.name, after)
            case tree.Series():
                for each in reversed(item.items):
                    after = self._build(each, after, scope)
                return after
            case tree.Word():
                return self._typed_word(item.spelling, after)
            case tree.Token(text, line):
                if scope.file is built_in_rules():
                    return self._built_in_word(text, after)
                self._place = (scope.file.name, line)
                return self._typed_words(typed_words(text), after, scope)
            case tree.Choice(items, costs):
                starts = [self._build(each, after, scope) for each in items]
                return self._node(_BRANCH, tuple(starts), costs)
            case tree.Repeat(body):
                again = self._blank_node()
                start = self._build(body, again, scope)
                self._nodes[again] = (_BRANCH, (start, after), ())
                return start
            case tree.Tag():
                return self._tag(item, after, scope)
            case tree.Reference():
                return self._reference(item, after, scope)
            case tree.Text(text):
                return self._act((Do.WRITE, "", text), after)
            case tree.Written(body):
                start = self._build(body, self._act((Do.END_WRITTEN, "", ""), after), scope)
                return self._act((Do.START_WRITTEN, "", ""), start)

    def _word(self, spelling: str, meaning: Meaning) -> int:
        return self.words.setdefault((spelling, meaning), len(self.words))

    def _typed_word(self, spelling: str, after: int) -> int:
        if spelling not in self._plain:
            self._plain[spelling] = self._word(spelling, self._vocabulary.meaning(spelling))
            self.places[spelling] = self._place
        return self._node(_READ, self._plain[spelling], after)

    def _typed_words(self, words: list[str], after: int, scope: _Scope) -> int:
        for word in reversed(words):
            if word not in self._typed:
                if len(word) > MAX_WORD_LETTERS:
                    cause = f'"{shown(word)}" has more than {MAX_WORD_LETTERS} letters'
                    raise fault(*self._place, cause)
                is_listed = self._vocabulary.is_listed(word)
                self._typed[word] = tree.Word(word) if is_listed else spoken(word)
            after = self._build(self._typed[word], after, scope)
        return after

    def _tag(self, tag: tree.Tag, after: int, scope: _Scope) -> int:
        if scope.file is built_in_rules():
            return self._act((Do.WRITE, "", tag.slot), self._build(tag.item, after, scope))
        if tag.slot in scope.slots:
            return self._build(tag.item, after, scope)
        scope = scope._replace(slots=scope.slots | {tag.slot})
        if tag.value is not None:
            return self._act((Do.SET, tag.slot, tag.value), self._build(tag.item, after, scope))
        start = self._build(tag.item, self._act((Do.CLOSE, tag.slot, ""), after), scope)
        return self._act((Do.OPEN, tag.slot, ""), start)

    def _reference(self, reference: tree.Reference, after: int, scope: _Scope) -> int:
        name, line = reference
        if name in SPECIAL_RULES:
            return self._build(tree.NULL if name == "NULL" else tree.VOID, after, scope)
        if scope.file is built_in_rules():
            return self._built_in(name, after)
        assert self._linker is not None
        home = self._linker.home(scope.file, name)
        if home[0] is built_in_rules():
            return self._build(tree.Written(tree.BuiltIn(name)), after, scope)
        return self._call(home, after, scope, line)

    def _built_in(self, name: str, after: int) -> int:
        key = (name, after)
        if key not in self._built_ins:
            if name in MEANINGS:
                words = self._vocabulary.words_that_write(name)
                starts = [self._node(_READ, self._word(w, MEANINGS[name]), after) for w in words]
                start = starts[0] if len(starts) == 1 else self._node(_BRANCH, tuple(starts), ())
            else:
                file = built_in_rules()
                start = self._build(file.rules[name].expansion, after, _Scope(file))
            self._built_ins[key] = start
        return self._built_ins[key]

    def _built_in_word(self, text: str, after: int) -> int:
        spelling, _, writes = text.partition("=")
        meaning = _GROUPS.get(writes) or MEANINGS.get(writes) or self._vocabulary.meaning(spelling)
        return self._node(_READ, self._word(spelling, meaning), after)

    def _call(self, home: Home, after: int, scope: _Scope, line: int) -> int:
        key = (home, after, scope.slots)
        if key not in self._calls:
            follower = after
            while self._nodes[follower][0] == _ACT:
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
            inner = _Scope(home[0], scope.slots, (*scope.callers, (home, follower)))
            self._waiting.append((node, home[0].rules[home[1]].expansion, after, inner))
        return self._calls[key]

    def states(self, sayable: list[bool]) -> list[list[Arc]]:
        """The arcs of each state, the preferred first. State 0 is the start, and cannot end."""
        nodes = [self._node(_BRANCH, tuple(self._starts), ()), -1]
        numbers: dict[int, int] = {}
        states: list[list[Arc]] = []
        self._steps = 0
        for node in nodes:  # the list grows as states are found
            arcs = []
            for word, after, actions, cost in self._next_words(node) if node >= 0 else ():
                if word == END:
                    arcs += [(END, 1, actions, cost)] if states else []
                elif sayable[word]:
                    if after not in numbers:
                        numbers[after] = len(nodes)
                        nodes.append(after)
                    arcs.append((word, numbers[after], actions, cost))
            states.append(arcs)
        return states

    def _next_words(self, start: int) -> list[Arc]:
        """Each word within reach: with the actions of its first path, and its least cost."""
        kind, what, then = self._nodes[start]
        if kind == _READ:
            return [(what, then, 0, 0)]
        least: dict[int, int] = {}
        found: dict[int, Arc] = {}
        stack: list[tuple[int, tuple[Action, ...], int]] = [(start, (), 0)]
        while stack:
            node, actions, cost = stack.pop()
            self._steps += 1 + len(actions) // 8
            if self._steps > _MOST_STEPS:
                raise self._too_large()
            if least.get(node, cost + 1) <= cost:
                continue
            least[node] = cost
            kind, what, then = self._nodes[node]
            if kind == _ACT:
                stack.append((then, (*actions, what), cost))
            elif kind == _BRANCH:
                costs = then or (0,) * len(what)
                stack += [(to, actions, cost + c) for to, c in zip(what, costs, strict=True)][::-1]
            elif node in found:
                found[node] = (*found[node][:3], cost)
            else:
                number = self.action_lists.setdefault(actions, len(self.action_lists))
                found[node] = (what, then, number, cost)
        return list(found.values())
