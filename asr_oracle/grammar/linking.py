"""What a name stands for: a caller's list, the file's own, an imported one, or a built-in one."""

from difflib import get_close_matches
from functools import cache

from asr_oracle.grammar.expansions import VOID, Choice, Reference, Token
from asr_oracle.grammar.jsgf import Rule, RuleFile, is_jsgf, parse_jsgf
from asr_oracle.grammar.limits import fault, shown
from asr_oracle.grammar.phrase_lists import checked_phrases
from asr_oracle.language import english
from asr_oracle.model.grammar_source import GrammarSource

SPECIAL_RULES = ("NULL", "VOID")
LETTERS, DICTATION = "letters", "dictation"
Home = tuple[RuleFile, str]  # a rule's file, and its name there


@cache
def built_in_rules() -> RuleFile:
    file = parse_jsgf(english.RULES_FILE.read_text(encoding="utf-8"), "the built-in rules")
    # JSGF could not say what these two are, so the transducer makes them.
    file.rules |= dict.fromkeys([LETTERS, DICTATION], Rule(VOID, True, 0))
    return file


def _list_file(name: str, phrases: tuple[str, ...]) -> RuleFile:
    place = f"the list <{shown(name)}>"
    items = checked_phrases([Token(phrase, 0) for phrase in phrases], place, need_words=True)
    return RuleFile(place, rules={name: Rule(Choice(tuple(items)), False, 0)})


class Linker:
    """Checks every reference of a file as it is first used, even in rules that nothing uses."""

    def __init__(self, source: GrammarSource) -> None:
        self._texts = {grammar: (text, name) for grammar, name, text in source.imports}
        self._files: dict[str, RuleFile] = {}
        self._homes: dict[tuple[RuleFile, str], Home] = {}
        self.main = parse_jsgf(source.text, source.name)
        self._lists = {name: _list_file(name, phrases) for name, phrases in source.lists}
        self._waiting = [self.main]
        while self._waiting:
            self._link(self._waiting.pop())
        used = {file for file, _ in (*self._homes.values(), *self.intents)}
        for name in (name for name, file in self._lists.items() if file not in used):
            cause = f"it uses no rule <{shown(name)}>, so the list of that name would fill nothing"
            raise fault(source.name, 0, cause)

    @property
    def intents(self) -> list[Home]:
        public = (name for name, each in self.main.rules.items() if each.is_public)
        return [(self._lists.get(name, self.main), name) for name in public]

    @property
    def warnings(self) -> list[str]:
        return [each for file in (self.main, *self._files.values()) for each in file.warnings]

    def home(self, file: RuleFile, name: str) -> Home:
        return self._homes[file, name]

    def _link(self, file: RuleFile) -> None:
        imported: dict[str, dict[Home, None]] = {}
        for wanted in {each.name: each for each in file.imports}.values():
            grammar, _, rule = wanted.name.rpartition(".")
            if not grammar:
                cause = "an import names a grammar and a rule, as <file.rule> or <file.*>"
                raise fault(file.name, wanted.line, cause)
            other = self._file(grammar, file, wanted)
            public = (name for name, each in other.rules.items() if each.is_public)
            for name in public if rule == "*" else [self._public(other, rule, file, wanted)]:
                for alias in (name, f"{grammar.rpartition('.')[2]}.{name}"):
                    imported.setdefault(alias, {})[other, name] = None
        for reference in file.references:
            if reference.name not in SPECIAL_RULES and (file, reference.name) not in self._homes:
                homes = list(imported.get(reference.name, ()))
                self._homes[file, reference.name] = self._resolve(file, reference, homes)

    def _resolve(self, file: RuleFile, reference: Reference, imported: list[Home]) -> Home:
        grammar, _, name = reference.name.rpartition(".")
        if name in self._lists and grammar != built_in_rules().grammar:
            return self._lists[name], name
        is_local = grammar in ("", file.grammar, file.grammar.rpartition(".")[2])
        if is_local and name in file.rules:
            return file, name
        if len(imported) > 1:
            files = " and ".join(other.name for other, _ in imported[:2])
            cause = f"<{shown(reference.name)}> is in both {files}; write it as <grammar.rule>"
            raise fault(file.name, reference.line, cause)
        if imported:
            return imported[0]
        if not is_local and grammar != built_in_rules().grammar:
            other = self._file(grammar, file, reference)
            return other, self._public(other, name, file, reference)
        built_in = [each for each, rule in built_in_rules().rules.items() if rule.is_public]
        if name in built_in:
            return built_in_rules(), name
        known = {each.lower(): each for each in (*SPECIAL_RULES, *built_in, *file.rules)}
        near = get_close_matches(name.lower()[:60], [each for each in known if len(each) < 60], 1)
        remedy = (
            f"did you mean <{shown(known[near[0]])}>?"
            if near
            else "define it, or fill it with --list"
        )
        raise fault(file.name, reference.line, f"<{shown(name)}> is not defined; {remedy}")

    def _file(self, grammar: str, user: RuleFile, reference: Reference) -> RuleFile:
        if grammar == self.main.grammar:
            return self.main
        if grammar not in self._texts:
            stem = shown(grammar.replace(".", "/"))
            raise fault(
                user.name,
                reference.line,
                f"cannot import <{shown(reference.name)}>: an import reads only {stem}.gram or "
                f"{stem}.jsgf, in the folder of the grammar's own file",
            )
        text, name = self._texts[grammar]
        if name not in self._files:
            if not is_jsgf(text):
                raise fault(user.name, reference.line, f"cannot import {name}: it is not JSGF")
            self._files[name] = parse_jsgf(text, name)
            self._waiting.append(self._files[name])
        return self._files[name]

    @staticmethod
    def _public(other: RuleFile, name: str, user: RuleFile, reference: Reference) -> str:
        if name not in other.rules or not other.rules[name].is_public:
            cause = f"{other.name} has no public rule <{shown(name)}>"
            raise fault(user.name, reference.line, cause)
        return name
