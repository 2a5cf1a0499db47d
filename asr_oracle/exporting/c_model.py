"""A model and what it listens for, as the values of the ${blanks} in decoders/export."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from asr_oracle._native import ffi, lib
from asr_oracle.acoustic.native_network import ALIGNMENT, NativeNetwork, beyond_limits
from asr_oracle.acoustic.quantization import UnfitModelError, quantize
from asr_oracle.decoding import written
from asr_oracle.decoding.request import Request, request_for
from asr_oracle.exporting.c_data import CData
from asr_oracle.exporting.capacity import check_room
from asr_oracle.features import DELTA_REACH, FEATURES, HOP_SAMPLES
from asr_oracle.grammar import Grammar
from asr_oracle.language.spoken_numbers import Kind
from asr_oracle.model.model import Model

_TASKS = {"whole": {}, "find": {"find": True}, "turns": {"events": True}}
_FOR_WRITTEN_FORMS: dict[str, Iterable[str]] = {
    "before_pronoun": sorted(written.BEFORE_PRONOUN),
    "after_pronoun": sorted(written.AFTER_PRONOUN),
    "ordinals": [part for pair in written.ORDINALS.items() for part in pair],
    "timers": sorted(written.TIMERS),
    "scales": written.SCALES,
}
_BLOCK_FRAMES = 16  # whose samples are converted at a time
_MOST_DIGITS_FOR_A_WORD = 12
# Room in the recognizer's own struct for its pointers, and for wider ones than this machine's.
_SPARE_BYTES = 256
# As examples/cortex_m4 measures them.
_CODE_BYTES = 23_500
_STACK_BYTES = 2_800


class Footprint(NamedTuple):
    """About what the exported C takes on a 32-bit microcontroller, with one stream."""

    flash_bytes: int
    ram_bytes: int


@dataclass(frozen=True)
class Listening:
    """What an exported model listens for. `expected` has keywords of `transcribe`."""

    grammar: Grammar | None = None
    sensitivity: float = 0.5
    expected: Mapping[str, Any] = field(default_factory=dict)
    dictation: bool = False


class CModel:
    def __init__(
        self, model: Model, listening: Listening, most_words: int, as_strings: bool = False
    ) -> None:
        """A number that is judged as a whole, a match or a sentence may have `most_words` words.

        CData explains `as_strings`.
        """
        if reason := beyond_limits(model):
            raise UnfitModelError(reason)
        self._model, self._listening, self._most_words = model, listening, most_words
        self._network, self._as_strings = NativeNetwork(quantize(model)), as_strings
        shared: dict[str, Any] = {"grammar": listening.grammar, "dictation": listening.dictation}
        shared |= {"most_words": most_words, **listening.expected}
        self._requests: dict[str, Request] = {
            name: request_for(model, **shared, **options) for name, options in _TASKS.items()
        }
        whole = self._requests["whole"]
        check_room(whole, most_words)
        self.grammar = whole.grammar  # expectations with letters make one
        self.words, self.meanings = whole.words[: len(whole.meanings)], whole.meanings
        self._all_words = whole.words  # with those of a language model
        self.hears_digits = not (self.grammar or listening.dictation) and all(
            each.kind is not Kind.OTHER for each in whole.meanings
        )

    def blanks(self, rename: Callable[[str], str]) -> dict[str, object]:
        try:
            definitions = str(self._definitions)
        except ValueError as error:
            raise UnfitModelError(str(error)) from error
        return {
            "card": _as_comment(json.dumps(self._model.card, indent=2)),
            "alignment": ALIGNMENT,
            "definitions": rename(definitions),  # in whose strings an underscore is in octal
            "has_language_model": int(
                any("branches" in x.task.arrays for x in self._requests.values())
            ),
            "has_acceptor": int(any("acceptor" in x.task.arrays for x in self._requests.values())),
            "hears_digits": int(self.hears_digits),
            "has_grammar": int(self.grammar is not None),
            "dictates": int(self._listening.dictation),
            "sensitivity": f"{np.float32(self._listening.sensitivity)!s}f",
            "block_frames": _BLOCK_FRAMES,
            "fastest_batch": lib.ASR_ACOUSTICS_BATCH,
            **self._sizes(),
            **{name: _word_list(words) for name, words in _FOR_WRITTEN_FORMS.items()},
        }

    def footprint(self) -> Footprint:
        flash = self._definitions.bytes + _CODE_BYTES
        return Footprint(flash, self._sizes()["smallest_bytes"] + _STACK_BYTES)

    @cached_property
    def _definitions(self) -> CData:
        data, grammar = CData(self._as_strings), self.grammar
        data.add_struct("asr_model_network", self._network.struct, self._network.arrays)
        for name, request in self._requests.items():
            data.add_struct(f"asr_model_{name}", request.task.struct, request.task.arrays)
        if grammar is None:
            data.add_spellings("asr_model_words", self._all_words)
        else:
            arrays = {
                name: ffi.from_buffer(f"{array.dtype.name}_t[]", array)
                for name, array in grammar.tables.arrays.items()
            }
            data.add_struct("asr_model_grammar", grammar.tables.struct, arrays)
        data.add_strings("asr_slot_names", grammar.slots if grammar else ())
        return data

    def _sizes(self) -> dict[str, int]:
        grammar, dictates, count = self.grammar, self._listening.dictation, self._most_words
        word_bytes = max(len(word.encode()) for word in self._all_words) + 1
        if dictates:  # a number's end may add digits of its own
            word_bytes = max(word_bytes, 2 * _MOST_DIGITS_FOR_A_WORD)
        text_bytes = count * max(word_bytes, _MOST_DIGITS_FOR_A_WORD if grammar else 0) + 1
        match_words = count if grammar else 1
        path_cells = lib.asr_parse_cells(grammar.tables.struct, count) if grammar else 1
        parts = ("asr_decimator", "asr_frontend", "asr_network_stream", "asr_decoder")
        state_bytes = sum(map(ffi.sizeof, parts)) + _SPARE_BYTES
        state_bytes += text_bytes + (match_words + path_cells) * ffi.sizeof("uint32_t")
        state_bytes += dictates * (count + 2) * (3 * 8 + 2 * _MOST_DIGITS_FOR_A_WORD)  # a sentence
        decoder_bytes = max(request.task.memory_bytes for request in self._requests.values())

        def stream_bytes(batch: int) -> int:
            floats = 2 * min(batch, _BLOCK_FRAMES) * HOP_SAMPLES
            floats += (batch + DELTA_REACH) * FEATURES
            floats += lib.asr_network_floats(self._network.struct, batch)
            return state_bytes + floats * ffi.sizeof("float") + decoder_bytes

        return {
            "most_words": count,
            "path_cells": path_cells,
            "text_bytes": text_bytes,
            "state_bytes": state_bytes,
            "smallest_bytes": stream_bytes(1),
            "fastest_bytes": stream_bytes(lib.ASR_ACOUSTICS_BATCH),
        }


def _word_list(words: Iterable[str]) -> str:
    return json.dumps("".join(f"{word} " for word in words))


def _as_comment(json_text: str) -> str:
    """The same JSON, with nothing that opens or ends a comment, and no trigraph."""
    return json_text.replace("*", r"\u002a").replace("?", r"\u003f")
