"""An n-gram language model as the search reads it: see decoders/language_model.h.

Its arrays stand in the model file as they are, so opening one builds nothing.
"""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from asr_oracle._native import lib

PER_NAT: int = lib.ASR_COSTS_PER_NAT  # costs are negative log probabilities, in such parts
MOST_COST = 255
MOST_ENTRIES = 65_535  # of branches, leaves or contexts
BRANCH_STATES: int = lib.ASR_ARC_STATES
MOST_ROOTS: int = lib.ASR_MAX_ROOTS
# A branch's `packed`, from the lowest bit up.
COST_BITS, ENDS_BITS, STATES_BITS, UNITS_BITS = 8, 3, 3, 18
BRANCH = np.dtype([("packed", "u4"), ("children", "u2"), ("first_leaf", "u2")])
ARRAYS: dict[str, np.dtype] = {
    "branches": BRANCH,
    "branch_units": np.dtype("u2"),
    "leaf_words": np.dtype("u2"),
    "leaf_costs": np.dtype("u1"),
    "first_successors": np.dtype("u4"),
    "successor_leaves": np.dtype("u2"),
    "successor_costs": np.dtype("u1"),
    "backoff_costs": np.dtype("u1"),
    "end_costs": np.dtype("u1"),
    "pairs": np.dtype("u4"),
}
_PREFIX = "lm."
_MOST_TEXT_BYTES = 2**22


@dataclass(frozen=True, eq=False)
class LanguageModel:
    arrays: dict[str, np.ndarray]
    spellings: bytes  # compressed, with spaces between them; the first is the start of a sentence

    @cached_property
    def words(self) -> list[str]:
        return zlib.decompressobj().decompress(self.spellings, _MOST_TEXT_BYTES).decode().split()

    @property
    def word_contexts(self) -> int:
        """So many of the first words say something about the next."""
        return len(self.arrays["backoff_costs"]) - len(self.arrays["pairs"]) - 1

    @property
    def ngrams(self) -> int:
        """With one for each pronunciation of the last word."""
        return len(self.arrays["leaf_words"]) + len(self.arrays["successor_leaves"])

    def to_tensors(self) -> dict[str, np.ndarray]:
        arrays: dict[str, np.ndarray] = self.arrays | {
            "branches": self.arrays["branches"].view(np.uint32),
            "spellings": np.frombuffer(self.spellings, np.uint8),
        }
        return {_PREFIX + name: array for name, array in arrays.items()}

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, np.ndarray], units: int) -> "LanguageModel | None":
        if _PREFIX + "branches" not in tensors:
            return None
        arrays = {name: tensors[_PREFIX + name].ravel().view(kind) for name, kind in ARRAYS.items()}
        return cls(arrays, tensors[_PREFIX + "spellings"].tobytes()).checked(units)

    def checked(self, units: int) -> "LanguageModel":
        """The C trusts every index."""
        if not (self._tree_is_sound(units) and self._contexts_are_sound()):
            raise ValueError("a bad language model")
        return self

    def _tree_is_sound(self, units: int) -> bool:
        branches, leaves = self.arrays["branches"], self.arrays["leaf_words"]
        packed, children = branches["packed"][1:-1], branches["children"].astype(np.int32)
        ends = packed >> COST_BITS & 2**ENDS_BITS - 1
        return bool(
            2 < len(branches) <= MOST_ENTRIES
            and children[0] == 1
            and children[1] <= MOST_ROOTS
            and children[-1] == len(branches) - 1
            and (np.diff(children) >= 0).all()
            and (branches["first_leaf"][1:-1] + ends).max() <= len(leaves) <= MOST_ENTRIES
            and (packed.max() >> 32 - UNITS_BITS) + BRANCH_STATES
            <= len(self.arrays["branch_units"])
            and self.arrays["branch_units"].max() < units
            and len(self.arrays["leaf_costs"]) == len(leaves)
            and leaves.max() < len(self.words)
        )

    def _contexts_are_sound(self) -> bool:
        firsts, successors = self.arrays["first_successors"], self.arrays["successor_leaves"]
        counts = np.diff(firsts)  # which wrap around if they fall
        return bool(
            self.word_contexts >= 1
            and len(counts) == len(self.arrays["backoff_costs"]) <= MOST_ENTRIES
            and len(counts) == len(self.arrays["end_costs"])
            and counts.max() <= MOST_ENTRIES
            and firsts.max() <= len(successors) == len(self.arrays["successor_costs"])
            and successors.max(initial=0) < len(self.arrays["leaf_words"])
            and (self.arrays["pairs"] & 0xFFFF).max(initial=0) < self.word_contexts
        )
