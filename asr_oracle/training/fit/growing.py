"""A wider and deeper network that starts by computing what a trained one does.

As in Net2Net (Chen, Goodfellow and Shlens, 2016), but new nodes are random, not copies.
"""

from dataclasses import replace

import numpy as np

from asr_oracle.model.network import Layer, Network
from asr_oracle.training.fit.architectures import Layers
from asr_oracle.training.fit.torch_network import LayerSpec


def can_grow(network: Network, hidden: Layers) -> bool:
    """Whether `hidden` holds the network's hidden layers, and then only residual blocks."""
    old = network.layers[:-1]
    added = hidden[len(old) :]
    return (
        len(old) <= len(hidden)
        and len(added) == sum(spec.skip for spec in added)
        and all(
            (spec.depthwise, spec.skip, spec.activation) == (it.depthwise, it.skip, it.activation)
            and spec.outputs >= it.outputs
            and {*spec.offsets} >= {*it.offsets}
            for spec, it in zip(hidden, old, strict=False)
        )
    )


def grown(network: Network, hidden: Layers, seed: int) -> Network:
    """Old nodes give no weight to new ones, and a new block adds nothing, until they learn to."""
    *old, last = network.layers
    rng, layers, inputs = np.random.default_rng(seed), [], len(network.input_mean)
    specs = [*hidden, LayerSpec(last.outputs, activation="linear")]
    for spec, earlier in zip(specs, [*old, *[None] * (len(hidden) - len(old)), last], strict=True):
        row = (len(spec.offsets),) if spec.depthwise else (len(spec.offsets), inputs)
        spread = 0.0 if spec.skip else np.prod(row) ** -0.5
        weights = rng.normal(0, spread, (spec.outputs, *row)).astype(np.float32)
        biases = np.zeros(spec.outputs, np.float32)
        if earlier:
            taps, nodes = [spec.offsets.index(at) for at in earlier.offsets], earlier.outputs
            weights[:nodes], biases[:nodes] = 0, earlier.biases
            known = weights[:nodes] if spec.depthwise else weights[:nodes, :, : earlier.inputs]
            known[:, taps] = earlier.float_weights
        layers.append(Layer(weights, biases, spec.offsets, spec.activation, skip=spec.skip))
        inputs = spec.outputs
    return replace(network, layers=tuple(layers))
