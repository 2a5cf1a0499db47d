"""A network as a stream, in NumPy. Its logits do not depend on how the features are cut."""

import numpy as np

from asr_oracle.model.network import Layer, Network

# BLAS rounds a row by its place in a product and by the product's shape, so both are kept fixed.
_TILE = 16


class NetworkStream:
    def __init__(self, network: Network) -> None:
        self._network = network
        first, *rest = network.layers
        self._layers = [_LayerStream(first, network.step), *(_LayerStream(each) for each in rest)]
        self._newest: np.ndarray | None = None

    def feed(self, features: np.ndarray) -> np.ndarray:
        """(frames, inputs) -> the (steps, units) logits that they complete."""
        if len(features):
            if self._newest is None:
                features = np.concatenate([features[[0] * self._network.context[0]], features])
            self._newest = features[-1:]
        return self._run(features)

    def finish(self) -> np.ndarray:
        if self._newest is None:
            return np.empty((0, self._network.layers[-1].outputs), np.float32)
        return self._run(self._newest.repeat(self._network.context[1], axis=0))

    def _run(self, features: np.ndarray) -> np.ndarray:
        frames = (features - self._network.input_mean) * self._network.input_scale
        for index, layer in enumerate(self._layers):
            frames = layer.feed(frames.astype(np.float32, copy=False))
            if skip := self._network.layers[index].skip:
                frames += self._layers[index + 1 - skip].centres
        return frames


class _LayerStream:
    def __init__(self, layer: Layer, step: int = 1) -> None:
        self._layer, self._step = layer, step
        self._weights = layer.float_weights.astype(np.float32, copy=False)
        self._taps = np.subtract(layer.offsets, layer.offsets[0])
        self._held = np.empty((0, layer.inputs), np.float32)
        self._next = 0  # the row of `_held` at which the next output's first tap lies
        self._made = 0
        self.centres = self._held  # what the latest outputs read at offset 0

    def feed(self, frames: np.ndarray) -> np.ndarray:
        frames = np.concatenate([self._held, frames])
        starts = np.arange(self._next, len(frames) - self._taps[-1], self._step)
        used = self._next + len(starts) * self._step
        self._held, self._next = frames[used:], max(used - len(frames), 0)
        self.centres = frames[starts - self._layer.offsets[0]]
        sums = self._weigh(frames[starts[:, None] + self._taps]) + self._layer.biases
        self._made += len(starts)
        if self._layer.activation == "relu":
            return np.maximum(sums, 0)
        if self._layer.activation == "sigmoid":
            return 0.5 + 0.5 * np.tanh(0.5 * sums)
        return sums

    def _weigh(self, taps: np.ndarray) -> np.ndarray:
        """(steps, offsets, inputs) -> (steps, outputs)."""
        if self._layer.depthwise:
            return np.sum([taps[:, k] * tap for k, tap in enumerate(self._weights.T)], axis=0)
        matrix = self._weights.reshape(self._layer.outputs, -1).T
        rows = slice(self._made % _TILE, self._made % _TILE + len(taps))
        tiles = np.zeros((-(-rows.stop // _TILE), _TILE, len(matrix)), np.float32)
        tiles.reshape(-1, *taps.shape[1:])[rows] = taps
        return (tiles @ matrix).reshape(-1, self._layer.outputs)[rows]
