"""Samples to frame scores: the frontend, the network and the priors, as a stream.

An int8 model runs in C, without the GIL. A float model runs in NumPy.
"""

from typing import Any, Protocol

import numpy as np

from asr_oracle._native import ffi, lib
from asr_oracle.acoustic.native_network import NativeNetwork, beyond_limits
from asr_oracle.acoustic.network_stream import NetworkStream
from asr_oracle.features import (
    DELTA_REACH,
    FEATURES,
    HOP_SAMPLES,
    PROCESSOR,
    Frontend,
    compute_features,
)
from asr_oracle.model.model import Model

_FLOATS = ffi.typeof("float[]")
# glibc keeps twice as much free memory as the largest block that was ever freed. Without one, each
# recording's arrays would go back to the system, and their page faults cost a seventh of the time.
_KEPT_BYTES = 1 << 22
_allocate_uncleared = ffi.new_allocator(should_clear_after_alloc=False)


class ScoreStream(Protocol):
    """The scores of one recording, bit for bit the same however its samples are cut."""

    def feed(self, samples: np.ndarray) -> np.ndarray: ...

    def finish(self) -> np.ndarray: ...


class Acoustics:
    """A model made ready to run, in any number of threads.

    Samples are at 8 kHz, and scores are (steps, units + cues) float32.
    """

    def __init__(self, model: Model, processor: int = PROCESSOR) -> None:
        in_c = model.network.is_int8 and not beyond_limits(model)
        self._model = model
        self._native = _Native(model, processor) if in_c else None

    def scores(self, samples: np.ndarray) -> np.ndarray:
        if self._native:
            return self._native.run(lib.asr_score_clip, samples, len(samples) // HOP_SAMPLES)
        return self.scores_of_features(compute_features(samples))

    def scores_of_features(self, features: np.ndarray) -> np.ndarray:
        if features.shape[1:] != (FEATURES,):
            raise ValueError(f"features must be (frames, {FEATURES}), not {features.shape}")
        if self._native:
            return self._native.run(lib.asr_score_features, features, len(features))
        network = NetworkStream(self._model.network)
        return _scores(self._model, network.feed(features), network.finish())

    def stream(self) -> ScoreStream:
        return _NativeStream(self._native) if self._native else _NumpyStream(self._model)


class _Native:
    def __init__(self, model: Model, processor: int) -> None:
        np.empty(_KEPT_BYTES, np.uint8)
        self._owner = NativeNetwork(model)
        self.network, self.processor = self._owner.struct, processor
        self._floats = lib.asr_network_floats(self.network, lib.ASR_ACOUSTICS_BATCH)
        self._step, self._units = self.network.step, self.network.units + self.network.cues

    def new_memory(self) -> Any:
        return _allocate_uncleared(_FLOATS, self._floats)

    def new_scores(self, most_frames: int) -> np.ndarray:
        return np.empty((most_frames // self._step + 1, self._units), np.float32)

    def run(self, function: Any, inputs: np.ndarray, most_frames: int) -> np.ndarray:
        scores = self.new_scores(most_frames)
        steps = function(
            self.network,
            self.processor,
            self.new_memory(),
            ffi.from_buffer(_FLOATS, np.ascontiguousarray(inputs, np.float32)),
            len(inputs),
            ffi.from_buffer(_FLOATS, scores),
        )
        return scores[:steps]


class _NativeStream:
    def __init__(self, native: _Native) -> None:
        self._native = native
        self._memory = native.new_memory()
        self._state = ffi.new("asr_acoustics *")
        lib.asr_acoustics_init(self._state, native.network, native.processor, self._memory)

    def feed(self, samples: np.ndarray) -> np.ndarray:
        return self._run(samples, len(samples) // HOP_SAMPLES + 1, last=False)

    def finish(self) -> np.ndarray:
        return self._run(np.empty(0), DELTA_REACH + self._native.network.look_ahead, last=True)

    def _run(self, samples: np.ndarray, most_frames: int, last: bool) -> np.ndarray:
        scores = self._native.new_scores(most_frames)
        steps = lib.asr_acoustics_feed(
            self._state,
            ffi.from_buffer(_FLOATS, np.ascontiguousarray(samples, np.float32)),
            len(samples),
            last,
            ffi.from_buffer(_FLOATS, scores),
        )
        return scores[:steps]


class _NumpyStream:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._frontend = Frontend()
        self._network = NetworkStream(model.network)

    def feed(self, samples: np.ndarray) -> np.ndarray:
        return _scores(self._model, self._network.feed(self._frontend.feed(samples)))

    def finish(self) -> np.ndarray:
        last = self._network.feed(self._frontend.finish())
        return _scores(self._model, last, self._network.finish())


def _scores(model: Model, *logits: np.ndarray) -> np.ndarray:
    return model.frame_scores(np.concatenate(logits)).astype(np.float32, copy=False)
