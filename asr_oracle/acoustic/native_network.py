"""An int8 network, padded and reordered as the C runtime reads it (see decoders/network.h)."""

from typing import Any

import numpy as np

from asr_oracle._native import ffi, lib
from asr_oracle.acoustic.quantization import INT8_PEAK
from asr_oracle.model.model import Model
from asr_oracle.model.network import Layer

ALIGNMENT = 64
# Beyond this, a dense layer's sum of products could overflow 32 bits.
_WIDEST = 2**31 // INT8_PEAK**2
_ACTIVATIONS = {"linear": lib.ASR_LINEAR, "relu": lib.ASR_RELU, "sigmoid": lib.ASR_SIGMOID}
_C_TYPES = {"int8": "int8_t", "uint16": "uint16_t", "float32": "float"}

Fields = dict[str, Any]  # a C struct's members: whole numbers and arrays


def beyond_limits(model: Model) -> str | None:
    """Why the C runtime cannot run this model once it is int8, if it cannot."""
    layers = model.network.layers
    if len(layers) > lib.ASR_MOST_LAYERS:
        return f"it has {len(layers)} layers, and the C runtime takes {lib.ASR_MOST_LAYERS}"
    if (widest := max(layer.outputs for layer in layers)) > _WIDEST:
        return f"a layer has {widest} outputs, and the C runtime takes {_WIDEST}"
    return None


class NativeNetwork:
    """`struct` is the asr_network, and `arrays` keeps all that it points to, by name."""

    def __init__(self, model: Model) -> None:
        network = model.network
        self.arrays: dict[str, Any] = {}
        signed = [True, *(each.activation == "linear" or each.skip > 0 for each in network.layers)]
        layers = [
            self._keep_arrays(_pack(layer, signed[index]), f"_{index}")
            for index, layer in enumerate(network.layers)
        ]
        self.arrays["layers"] = ffi.new("asr_layer[]", layers)
        fields = {
            "layers": self.arrays["layers"],
            "input_mean": network.input_mean.astype(np.float32),
            "input_scale": network.input_scale.astype(np.float32),
            "scaled_log_priors": _rows(
                np.pad(model.decoder.prior_scale * model.log_priors, (0, network.cues))
            ),
            "layer_count": len(network.layers),
            "units": network.units,
            "cues": network.cues,
            "softmax": network.output == "softmax",
            "step": network.step,
            "first_look_ahead": network.layers[0].offsets[-1],
            "look_ahead": network.context[1],
        }
        self.struct = ffi.new("asr_network *", self._keep_arrays(fields))

    def _keep_arrays(self, fields: Fields, suffix: str = "") -> Fields:
        for name, value in fields.items():
            if isinstance(value, np.ndarray):
                array = ffi.from_buffer(f"{_C_TYPES[value.dtype.name]}[]", _aligned(value))
                fields[name] = self.arrays[name + suffix] = array
        return fields


def _pack(layer: Layer, signed_inputs: bool) -> Fields:
    assert layer.scales is not None
    weights = _padded(layer.weights.astype(np.int8, copy=False), 0, lib.ASR_BLOCK)
    if weights.min() < -INT8_PEAK:
        weights = np.maximum(weights, -INT8_PEAK)
    if layer.depthwise:
        inputs, tiles = len(weights), weights.T
    else:
        weights = _padded(weights, 2, lib.ASR_QUAD)
        inputs = weights.shape[2]
        quads = np.ascontiguousarray(weights).view(np.int32)  # which move faster than bytes
        tiles = quads.reshape(-1, lib.ASR_BLOCK, *quads.shape[1:]).transpose(2, 0, 3, 1)
    biases = _rows(layer.biases)
    if layer.activation == "sigmoid":
        biases[layer.outputs :] = -100  # so that padding gives 0, and leaves a frame's scale alone
    return {
        "weights": tiles.ravel().view(np.int8),
        "scales": _rows(layer.scales).astype(np.float16).view(np.uint16),
        "biases": biases.astype(np.float16).view(np.uint16),
        "lags": np.array([layer.offsets[-1] - offset for offset in layer.offsets], np.uint16),
        "taps": len(layer.offsets),
        "inputs": inputs,
        "outputs": len(weights),
        "depthwise": int(layer.depthwise),
        "signed_inputs": int(signed_inputs),
        "activation": _ACTIVATIONS[layer.activation],
        "skip": layer.skip,
        "look_ahead": layer.offsets[-1],
    }


def _padded(values: np.ndarray, axis: int, multiple: int) -> np.ndarray:
    shape = list(values.shape)
    shape[axis] = -shape[axis] % multiple
    return np.concatenate([values, np.zeros(shape, values.dtype)], axis) if shape[axis] else values


def _rows(values: np.ndarray) -> np.ndarray:
    return _padded(values.astype(np.float32), 0, lib.ASR_BLOCK)


def _aligned(values: np.ndarray) -> np.ndarray:
    """The same bytes, placed so that no vector of them straddles two cache lines."""
    room = np.empty(values.nbytes + ALIGNMENT, np.uint8)
    placed = room[-room.ctypes.data % ALIGNMENT :][: values.nbytes]
    placed[:] = values.view(np.uint8)
    return placed
