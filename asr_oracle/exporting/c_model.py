"""A model and what it listens for, as the values of the ${blanks} in decoders/export."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from asr_oracle._native import ffi, lib
from asr_oracle.acoustic.native_network import ALIGNMENT, NativeNetwork, beyond_limits
from asr_oracle.acoustic.quantization import UnfitModelError, quantize
from asr_oracle.decoding.request import Request, request_for
from asr_oracle.exporting.c_data import CData
from asr_oracle.exporting.capacity import check_room
from asr_oracle.features import DELTA_REACH, FEATURES, HOP_SAMPLES
from asr_oracle.grammar import Grammar
from asr_oracle.language.spoken_numbers import Kind
from asr_oracle.model.model import Model

_TASKS = {"whole": {}, "find": {"find": True}, "turns": {"events": True}}
_BLOCK_FRAMES = 16  # whose samples are converted at a time
_MOST_DIGITS_FOR_A_WORD = 12
# Room in the recognizer's own struct for its pointers, and for wider ones than this machine's.
_SPARE_BYTES = 256
# As examples/cortex_m4 measures them.
_CODE_BYTES = 25_000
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


class CModel:
    def __init__(self, model: Model, listening: Listening, most_words: int) -> None:
        """A number that is judged as a whole, or a match, may have up to `most_words` words."""
        if reason := beyond_limits(model):
            raise UnfitModelError(reason)
        self._model, self._listening, self._most_words = model, listening, most_words
        self._network = NativeNetwork(quantize(model))
        shared = {"grammar": listening.grammar, "most_words": most_words, **listening.expected}
        self._requests: dict[str, Request] = {
            name: request_for(model, **shared, **options) for name, options in _TASKS.items()
        }
        check_room(self._requests["whole"], most_words)
        self.words, self.meanings = self._requests["whole"].words, self._requests["whole"].meanings
        self.hears_digits = listening.grammar is None and all(
            each.kind is not Kind.OTHER for each in self._requests["whole"].meanings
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
            "hears_digits": int(self.hears_digits),
            "has_grammar": int(self._listening.grammar is not None),
            "sensitivity": f"{np.float32(self._listening.sensitivity)!s}f",
            "block_frames": _BLOCK_FRAMES,
            "fastest_batch": lib.ASR_ACOUSTICS_BATCH,
            **self._sizes(),
        }

    def footprint(self) -> Footprint:
        flash = self._definitions.bytes + _CODE_BYTES
        return Footprint(flash, self._sizes()["smallest_bytes"] + _STACK_BYTES)

    @cached_property
    def _definitions(self) -> CData:
        data, grammar = CData(), self._listening.grammar
        data.add_struct("asr_model_network", self._network.struct, self._network.arrays)
        for name, request in self._requests.items():
            data.add_struct(f"asr_model_{name}", request.task.struct, request.task.arrays)
        if grammar is None:
            data.add_strings("asr_model_words", self.words)
        else:
            arrays = {
                name: ffi.from_buffer(f"{array.dtype.name}_t[]", array)
                for name, array in grammar.tables.arrays.items()
            }
            data.add_struct("asr_model_grammar", grammar.tables.struct, arrays)
        data.add_strings("asr_slot_names", grammar.slots if grammar else ())
        return data

    def _sizes(self) -> dict[str, int]:
        grammar, count = self._listening.grammar, self._most_words
        longest = max(len(word.encode()) for word in self.words)
        text_bytes = count * max(longest + 1, _MOST_DIGITS_FOR_A_WORD if grammar else 0) + 1
        match_words = count if grammar else 1
        path_cells = lib.asr_parse_cells(grammar.tables.struct, count) if grammar else 1
        parts = ("asr_decimator", "asr_frontend", "asr_network_stream", "asr_decoder")
        state_bytes = sum(map(ffi.sizeof, parts)) + _SPARE_BYTES
        state_bytes += text_bytes + (match_words + path_cells) * ffi.sizeof("uint32_t")
        decoder_bytes = max(request.task.memory_bytes for request in self._requests.values())

        def stream_bytes(batch: int) -> int:
            floats = 2 * min(batch, _BLOCK_FRAMES) * HOP_SAMPLES
            floats += (batch + DELTA_REACH) * FEATURES
            floats += lib.asr_network_floats(self._network.struct, batch)
            return state_bytes + floats * ffi.sizeof("float") + decoder_bytes

        return {
            "most_words": match_words,
            "path_cells": path_cells,
            "text_bytes": text_bytes,
            "state_bytes": state_bytes,
            "smallest_bytes": stream_bytes(1),
            "fastest_bytes": stream_bytes(lib.ASR_ACOUSTICS_BATCH),
        }


def _as_comment(json_text: str) -> str:
    """The same JSON, with nothing that opens or ends a comment, and no trigraph."""
    return json_text.replace("*", r"\u002a").replace("?", r"\u003f")
