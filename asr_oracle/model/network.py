"""The one description of a network, and its plain NumPy evaluation.

A network is a stack of layers, each reading its input at a few frame offsets. The first layer's
offsets count feature frames, and it runs on every `step`-th one; later offsets count those steps.
Beyond either end of a clip, the first and last feature frames repeat.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

Activation = Literal["linear", "relu", "sigmoid"]
OutputKind = Literal["softmax", "sigmoid"]


@dataclass(frozen=True, eq=False)
class Layer:
    weights: np.ndarray  # dense: (outputs, offsets, inputs); depthwise: (channels, offsets)
    biases: np.ndarray  # (outputs,)
    offsets: tuple[int, ...]  # ascending
    activation: Activation
    scales: np.ndarray | None = None  # (outputs,): what one step of an int8 weight is worth
    # A residual connection around so many layers, this one last. Only the first has offsets.
    skip: int = 0

    @property
    def depthwise(self) -> bool:
        return self.weights.ndim == 2

    @property
    def inputs(self) -> int:
        return self.weights.shape[0 if self.depthwise else 2]

    @property
    def outputs(self) -> int:
        return self.weights.shape[0]

    @property
    def float_weights(self) -> np.ndarray:
        if self.scales is None:
            return self.weights
        return self.weights * self.scales.reshape(-1, *[1] * (self.weights.ndim - 1))

    def apply(self, frames: np.ndarray, step: int = 1) -> np.ndarray:
        """Outputs for every `step`-th position at which all offsets fall inside `frames`."""
        first, last = self.offsets[0], self.offsets[-1]
        taps = np.stack(
            [frames[at - first : len(frames) - (last - at) : step] for at in self.offsets], axis=1
        )
        weights = self.float_weights
        if self.depthwise:
            sums = np.einsum("tkc,ck->tc", taps, weights)
        else:
            sums = taps.reshape(len(taps), -1) @ weights.reshape(self.outputs, -1).T
        sums += self.biases
        if self.activation == "relu":
            return np.maximum(sums, 0, out=sums)
        if self.activation == "sigmoid":
            return 0.5 + 0.5 * np.tanh(0.5 * sums)
        return sums


@dataclass(frozen=True, eq=False)
class Network:
    layers: tuple[Layer, ...]  # the last is linear, and gives the logits
    input_mean: np.ndarray  # (inputs,): the first layer reads (features - mean) * scale
    input_scale: np.ndarray
    output: OutputKind = "softmax"
    step: int = 1
    cues: int = 0  # 1 if the last output is no unit, but the log odds of a number word

    @property
    def units(self) -> int:
        return self.layers[-1].outputs - self.cues

    @property
    def context(self) -> tuple[int, int]:
        """How many feature frames an output reads before and after its own."""
        first, *rest = self.layers
        before = first.offsets[0] + self.step * sum(layer.offsets[0] for layer in rest)
        after = first.offsets[-1] + self.step * sum(layer.offsets[-1] for layer in rest)
        return -before, after

    @property
    def hidden(self) -> list[int]:
        return [layer.outputs for layer in self.layers[:-1]]

    @property
    def parameters(self) -> int:
        return sum(layer.weights.size + layer.biases.size for layer in self.layers)

    @property
    def macs_per_step(self) -> int:
        return sum(layer.weights.size for layer in self.layers)

    @property
    def is_int8(self) -> bool:
        return self.layers[0].scales is not None

    def logits(self, features: np.ndarray) -> np.ndarray:
        """(frames, inputs) of a whole clip -> (ceil(frames / step), units)."""
        if len(features) == 0:
            return np.empty((0, self.layers[-1].outputs), np.float32)
        before, after = self.context
        rows = np.arange(-before, len(features) + after)
        return self.logits_within(features.take(rows, axis=0, mode="clip"))

    def logits_within(self, padded: np.ndarray) -> np.ndarray:
        """As `logits`, for features that already have their context on both sides."""
        frames = self.layers[0].apply((padded - self.input_mean) * self.input_scale, self.step)
        centres = []  # what each layer read at offset 0
        for layer in self.layers[1:]:
            centres.append(frames[-layer.offsets[0] : len(frames) - layer.offsets[-1]])
            frames = layer.apply(frames)
            if layer.skip:
                frames += centres[-layer.skip]
        return frames

    def log_outputs(self, logits: np.ndarray) -> np.ndarray:
        """The logarithm of the output vector: a softmax, or the paper's independent sigmoids."""
        logits = logits[..., : logits.shape[-1] - self.cues]
        if self.output == "sigmoid":
            return np.minimum(logits, 0) - np.log1p(np.exp(-np.abs(logits)))
        shifted = logits - logits.max(axis=-1, keepdims=True)
        return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
