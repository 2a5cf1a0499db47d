"""The frontend: 13 MFCCs and their deltas from 8 kHz samples, computed by the portable C."""

import numpy as np

from asr_oracle._native import ffi, lib

SAMPLE_RATE: int = lib.ASR_SAMPLE_RATE
FRAME_SAMPLES: int = lib.ASR_FRAME
HOP_SAMPLES: int = lib.ASR_HOP
FEATURES: int = lib.ASR_FEATURES
DELTA_REACH: int = lib.ASR_DELTA_REACH
HOP_MS = 1000 * HOP_SAMPLES // SAMPLE_RATE
FRAME_MS = 1000 * FRAME_SAMPLES // SAMPLE_RATE
PROCESSOR: int = lib.asr_best_processor()

# A model records these, so that it is never fed features of another kind.
SETTINGS = {
    "sample_rate": SAMPLE_RATE,
    "frame_ms": FRAME_MS,
    "hop_ms": HOP_MS,
    "mel_bands": lib.ASR_BANDS,
    "cepstra": lib.ASR_CEPSTRA,
    "delta_reach": DELTA_REACH,
}


class Frontend:
    """One stream. Frame t covers samples 80 t to 80 t + 128, and comes out two frames late."""

    def __init__(self, processor: int = PROCESSOR) -> None:
        self._state = ffi.new("asr_frontend *")
        lib.asr_frontend_init(self._state, processor)

    def feed(self, samples: np.ndarray) -> np.ndarray:
        """(samples,) with full scale 1 -> the (frames, 26) features that they complete."""
        samples = np.ascontiguousarray(samples, np.float32)
        features = np.empty((len(samples) // HOP_SAMPLES + 1, FEATURES), np.float32)
        frames = lib.asr_frontend_feed(
            self._state,
            ffi.from_buffer("float[]", samples),
            len(samples),
            ffi.from_buffer("float[]", features),
        )
        return features[:frames]

    def finish(self) -> np.ndarray:
        features = np.empty((DELTA_REACH, FEATURES), np.float32)
        frames = lib.asr_frontend_finish(self._state, ffi.from_buffer("float[]", features))
        return features[:frames]


def compute_features(samples: np.ndarray) -> np.ndarray:
    """A whole clip at 8 kHz -> (frames, 26)."""
    frontend = Frontend()
    return np.concatenate([frontend.feed(samples), frontend.finish()])
