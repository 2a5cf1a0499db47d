"""The network description as a torch module, and back."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from asr_oracle.model.network import Activation, Layer, Network, OutputKind

_RESIDUAL_START = 0.25  # so that a deep network starts near a shallow one


@dataclass(frozen=True)
class LayerSpec:
    outputs: int  # a depthwise layer has as many as it has inputs
    offsets: tuple[int, ...] = (0,)
    activation: Activation = "relu"
    depthwise: bool = False
    dropout: float = 0.0  # after the activation
    skip: int = 0  # as in `Layer`


def _depthwise(frames: Tensor, weights: Tensor, biases: Tensor, offsets: Sequence[int]) -> Tensor:
    """Time is folded by the offsets' spacing: a dilated convolution is five times as slow."""
    spacing = math.gcd(*offsets) or 1
    places = [(offset - offsets[0]) // spacing for offset in offsets]
    if len(places) <= places[-1]:
        gapped = weights.new_zeros(len(weights), places[-1] + 1)
        weights = gapped.index_copy(1, torch.tensor(places, device=weights.device), weights)
    length = frames.shape[1] - (offsets[-1] - offsets[0])
    if missing := -frames.shape[1] % spacing:
        frames = nn.functional.pad(frames, (0, 0, 0, missing))
    folded = frames.unflatten(1, (-1, spacing)).permute(0, 3, 1, 2)
    sums = nn.functional.conv2d(folded, weights[:, None, :, None], biases, groups=len(weights))
    sums = sums.permute(0, 2, 3, 1).flatten(1, 2)
    return sums[:, :length] if missing else sums


class _TorchLayer(nn.Module):
    def __init__(self, spec: LayerSpec, inputs: int, generator: torch.Generator) -> None:
        super().__init__()
        if spec.depthwise and spec.outputs != inputs:
            raise ValueError(f"a depthwise layer on {inputs} inputs cannot have {spec.outputs}")
        self.spec = spec
        row = (len(spec.offsets),) if spec.depthwise else (len(spec.offsets), inputs)
        bound = ((6 if spec.activation == "relu" else 3) / np.prod(row)) ** 0.5
        bound *= _RESIDUAL_START if spec.skip else 1
        self.weights = nn.Parameter(
            torch.empty(spec.outputs, *row).uniform_(-bound, bound, generator=generator)
        )
        self.biases = nn.Parameter(torch.zeros(spec.outputs))

    def forward(self, frames: Tensor, step: int = 1) -> Tensor:
        spec = self.spec
        first, last = spec.offsets[0], spec.offsets[-1]
        taps = [slice(at - first, frames.shape[1] - (last - at), step) for at in spec.offsets]
        if spec.depthwise:
            sums = _depthwise(frames, self.weights, self.biases, spec.offsets)
            sums = sums[:, ::step] if step > 1 else sums
        else:
            if frames.ndim == 3 and (len(taps) > 1 or step > 1):
                frames = torch.cat([frames[:, tap] for tap in taps], dim=2)
            sums = nn.functional.linear(frames, self.weights.flatten(1), self.biases)
        if spec.activation != "linear":
            sums = sums.relu() if spec.activation == "relu" else sums.sigmoid()
        return nn.functional.dropout(sums, spec.dropout, self.training) if spec.dropout else sums

    def to_layer(self) -> Layer:
        weights, biases = _array(self.weights), _array(self.biases)
        return Layer(weights, biases, self.spec.offsets, self.spec.activation, skip=self.spec.skip)


def _array(tensor: Any) -> np.ndarray:
    return tensor.detach().cpu().numpy().copy()


class TorchNetwork(nn.Module):
    """Maps raw features to logits. The last spec is the output layer, and must be linear.

    Inputs are (batch, frames, features), context included, as `Network.logits_within` takes them.
    A network that has offsets in its first layer alone also takes (batch, offsets * features).
    """

    input_mean: Tensor
    input_scale: Tensor

    def __init__(
        self,
        specs: Sequence[LayerSpec],
        input_mean: np.ndarray,
        input_scale: np.ndarray,
        *,
        output: OutputKind = "softmax",
        step: int = 1,
        cues: int = 0,
        seed: int = 0,
    ) -> None:
        super().__init__()
        if specs[-1].activation != "linear":
            raise ValueError("the last layer gives the logits, so it must be linear")
        self.specs, self.output, self.step, self.cues = tuple(specs), output, step, cues
        self.register_buffer("input_mean", torch.tensor(input_mean, dtype=torch.float32))
        self.register_buffer("input_scale", torch.tensor(input_scale, dtype=torch.float32))
        generator = torch.Generator().manual_seed(seed)
        widths = [len(input_mean), *(spec.outputs for spec in specs)]
        self._layers = [_TorchLayer(spec, widths[at], generator) for at, spec in enumerate(specs)]
        self.layers = nn.ModuleList(self._layers)

    @classmethod
    def from_network(cls, network: Network) -> "TorchNetwork":
        """A trainable copy. Int8 weights become the floats that they stand for."""
        specs = [
            LayerSpec(each.outputs, each.offsets, each.activation, each.depthwise, skip=each.skip)
            for each in network.layers
        ]
        kind: dict[str, Any] = {key: getattr(network, key) for key in ("output", "step", "cues")}
        module = cls(specs, network.input_mean, network.input_scale, **kind)
        with torch.no_grad():
            for own, layer in zip(module._layers, network.layers, strict=True):
                own.weights.copy_(torch.tensor(layer.float_weights))
                own.biases.copy_(torch.tensor(layer.biases))
        return module

    def to_network(self) -> Network:
        layers = tuple(layer.to_layer() for layer in self._layers)
        mean, scale = _array(self.input_mean), _array(self.input_scale)
        return Network(layers, mean, scale, self.output, self.step, self.cues)

    def forward(self, features: Tensor) -> Tensor:
        mean, scale = self.input_mean, self.input_scale
        if (stacked := features.shape[-1] // len(mean)) > 1:
            mean, scale = mean.repeat(stacked), scale.repeat(stacked)
        frames = self._layers[0]((features - mean).mul_(scale), self.step)
        inputs = []
        for layer in self._layers[1:]:
            inputs.append((frames, layer.spec.offsets))
            frames = layer(frames)
            if layer.spec.skip:
                earlier, offsets = inputs[-layer.spec.skip]
                frames = frames + earlier.narrow(1, -offsets[0], frames.shape[1])
        return frames


def input_normalization(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(frames, inputs) -> the `input_mean` and `input_scale` that standardize them."""
    mean, spread = features.mean(0, dtype=np.float64), features.std(0, dtype=np.float64)
    return mean.astype(np.float32), (1 / np.maximum(spread, 1e-2)).astype(np.float32)
