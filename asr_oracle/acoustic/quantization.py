"""Float weights to int8, with one scale for each output. It needs no data, because the runtime
scales the activations afresh for each frame."""

from dataclasses import replace

import numpy as np

from asr_oracle.errors import AsrOracleError
from asr_oracle.model.model import Model
from asr_oracle.model.network import Layer

INT8_PEAK = 127
_HALF = np.finfo(np.float16)


class UnfitModelError(AsrOracleError):
    """A sound model that int8 or the C runtime cannot hold."""


def quantize(model: Model) -> Model:
    """The int8 model, exactly as it will be read back from its file."""
    if model.network.is_int8:
        return model
    network = replace(model.network, layers=tuple(map(_quantize_layer, model.network.layers)))
    return replace(model, network=network, log_priors=_as_stored(model.log_priors))


def _quantize_layer(layer: Layer) -> Layer:
    rows = layer.weights.reshape(layer.outputs, -1)
    # Rounded up, so that no weight is clipped where half precision is coarse.
    wanted = np.abs(rows).max(axis=1) / INT8_PEAK
    scales = _as_stored(wanted * (1 + float(_HALF.eps)) + float(_HALF.smallest_subnormal))
    weights = np.rint(rows / scales[:, None]).astype(np.int8).reshape(layer.weights.shape)
    return replace(layer, weights=weights, biases=_as_stored(layer.biases), scales=scales)


def _as_stored(values: np.ndarray) -> np.ndarray:
    if not np.all(np.abs(values) <= _HALF.max):
        raise UnfitModelError(
            f"an int8 model keeps scales and biases within {_HALF.max:.0f}, and this one has "
            "larger ones; its training probably diverged"
        )
    return values.astype(np.float16).astype(np.float32)
