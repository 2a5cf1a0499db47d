"""The constant tables from which interpreter.c finds a match's intent, slots and digits."""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from asr_oracle import automata
from asr_oracle._native import ffi, lib
from asr_oracle.automata import ACTIONS, END, SOURCE, TARGET, WORD
from asr_oracle.language.spoken_numbers import NO_NUMBER, START, Meaning, read_word


class Do(IntEnum):
    INTENT = lib.ASR_DO_INTENT
    OPEN = lib.ASR_DO_OPEN
    CLOSE = lib.ASR_DO_CLOSE
    SET = lib.ASR_DO_SET
    WRITE = lib.ASR_DO_WRITE
    START_WRITTEN = lib.ASR_DO_START_WRITTEN
    END_WRITTEN = lib.ASR_DO_END_WRITTEN
    QUOTE = lib.ASR_DO_QUOTE
    UNQUOTE = lib.ASR_DO_UNQUOTE
    WRITE_LETTER = lib.ASR_DO_WRITE_LETTER
    COMPUTE = lib.ASR_DO_COMPUTE
    ADD = lib.ASR_DO_ADD
    PRINT = lib.ASR_DO_PRINT


Action = tuple[Do, str, str]  # what to do, to which intent or slot, and with which text


class Interpretation(NamedTuple):
    intent: str
    slots: dict[str, str]
    digits: str


class _Strings(dict[str, int]):
    """Gives each string's place in `data`."""

    def __init__(self) -> None:
        self.data = bytearray()

    def __missing__(self, text: str) -> int:
        self[text] = len(self.data)
        self.data += text.encode() + b"\0"
        return self[text]


class Tables:
    """`counts` and `arrays` are named as the fields of asr_grammar, and `struct` is one."""

    def __init__(
        self,
        machine: np.ndarray,
        action_lists: Sequence[Sequence[Action]],
        words: Sequence[str],
        meanings: Sequence[Meaning],
        dictation: int | None = None,
        dictated: Sequence[str] = (),
    ) -> None:
        """The words that may be `dictated` follow the others, and are read as `dictation`."""
        strings = _Strings()
        reader, meaning_count = _reader(meanings, strings)  # first, so that its places fit 16 bits
        used, lists = np.unique(machine[:, ACTIONS], return_inverse=True)
        actions, starts = self._coded([action_lists[at] for at in used.tolist()], strings)

        states = automata.state_count(machine)
        is_join = np.bincount(machine[:, TARGET], minlength=states) > 1
        numbers = np.argsort(np.argsort(~is_join, kind="stable"))
        sources = numbers[machine[:, SOURCE]]
        arc_words = np.where(machine[:, WORD] == END, len(words), machine[:, WORD])
        order = np.lexsort((arc_words, sources))
        wide = {
            "first_arcs": automata.first_arcs(sources[order], states),
            "arc_words": arc_words[order],
            "arc_targets": numbers[machine[order, TARGET]],
            "arc_actions": np.array(starts)[lists[order]],
            "actions": actions,
            "names": [strings[name] for name in (*words, *dictated, *self.intents, *self.slots)],
        }
        self.arrays = {name: np.array(values, np.uint32) for name, values in wide.items()}
        self.arrays |= reader | {"text": np.array(strings.data, np.uint8)}
        self.counts = {
            "word_count": len(words),
            "intent_count": len(self.intents),
            "slot_count": len(self.slots),
            "meaning_count": meaning_count,
            "join_count": int(is_join.sum()),
            "dictated_count": len(dictated),
            "dictation": dictation or 0,
            "start": int(numbers[0]),
        }

    def _coded(
        self, action_lists: Iterable[Sequence[Action]], strings: _Strings
    ) -> tuple[list[int], list[int]]:
        """All lists end to end, and where each starts. This also names the intents and slots."""
        intents: dict[str, int] = {}
        slots: dict[str, int] = {}
        cells: list[int] = []
        starts = []
        for actions in action_lists:
            starts.append(len(cells))
            for kind, name, text in actions:
                names = intents if kind is Do.INTENT else slots
                subject = names.setdefault(name, len(names)) if name else 0
                cells.append(kind | subject << lib.ASR_DO_BITS)
                if kind >= Do.SET:
                    cells.append(int(text) % 2**32 if kind is Do.ADD else strings[text])
            cells.append(lib.ASR_DO_NO_MORE)
        self.intents, self.slots = tuple(intents), tuple(slots)
        return cells, starts

    @cached_property
    def struct(self) -> Any:
        pointers = {
            name: ffi.cast(f"{array.dtype.name}_t *", array.ctypes.data)
            for name, array in self.arrays.items()
        }
        return ffi.new("asr_grammar *", self.counts | pointers)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "struct"}

    def interpret(self, words: Sequence[int]) -> Interpretation | None:
        grammar, count = self.struct, len(words)
        path = ffi.new("uint32_t[]", lib.asr_parse_cells(grammar, count))
        intent = lib.asr_parse(grammar, ffi.new("uint32_t[]", list(words)), count, path)
        if intent < 0:
            return None

        def written(write: Any, *slot: int) -> str:
            length = write(grammar, path, count, *slot, ffi.NULL, 0)
            if not length:
                return ""
            buffer = ffi.new("char[]", length + 1)
            write(grammar, path, count, *slot, buffer, length + 1)
            return str(ffi.string(buffer).decode())

        values = ((name, written(lib.asr_write_slot, at)) for at, name in enumerate(self.slots))
        slots = {name: value for name, value in values if value}
        return Interpretation(self.intents[intent], slots, written(lib.asr_write_digits))


def _reader(meanings: Sequence[Meaning], strings: _Strings) -> tuple[dict[str, np.ndarray], int]:
    """The machine of spoken_numbers, for the states that these meanings reach."""
    columns = {meaning: at for at, meaning in enumerate(dict.fromkeys([NO_NUMBER, *meanings]))}
    states, nexts, digits = [START], [], []
    for state in states:  # the list grows as states are found
        for meaning in columns:
            following, text = read_word(state, meaning)
            if following not in states:
                states.append(following)
            nexts.append(states.index(following))
            digits.append(strings[text])
    arrays: dict[str, np.ndarray] = {
        "meanings": np.array([columns[meaning] for meaning in meanings], np.uint8),
        "reader_states": np.array(nexts, np.uint8),
        "reader_digits": np.array(digits, np.uint16),
    }
    return arrays, len(columns)
