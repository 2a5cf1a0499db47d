"""A model's network as ONNX, with what else a decoder needs as metadata."""

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from asr_oracle import features
from asr_oracle.exporting.folders import write_file
from asr_oracle.model.model import Model
from asr_oracle.model.network import Layer

METADATA_VERSION = 1
_OPSET, _IR_VERSION = 17, 8


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def add(self, operator: str, *inputs: str | np.ndarray, name: str = "", **options: Any) -> str:
        """Adds a node, and returns the name of its output."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        name = name or f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [name], **options))
        return name

    def _constant(self, values: np.ndarray) -> str:
        values = values.astype(np.float32) if values.dtype.kind == "f" else values
        self.constants.append(numpy_helper.from_array(values, f"constant_{len(self.constants)}"))
        return self.constants[-1].name


def export_onnx(model: Model, path: Path, name: str) -> None:
    write_file(path, onnx_model(model, name).SerializeToString())


def onnx_model(model: Model, name: str) -> onnx.ModelProto:
    """(batch, frames, 26) `features` -> (batch, steps, units + cues) `logits` and `scores`."""
    network, graph = model.network, _Graph()
    before, after = network.context
    frames = graph.add("Mul", graph.add("Sub", "features", network.input_mean), network.input_scale)
    frames = graph.add("Transpose", frames, perm=[0, 2, 1])
    frames = graph.add("Pad", frames, np.array([0, 0, before, 0, 0, after], np.int64), mode="edge")
    read = []
    for index, layer in enumerate(network.layers):
        read.append(frames)
        frames = _add_layer(graph, frames, layer, network.step if index == 0 else 1)
        if layer.skip:
            offsets = network.layers[index + 1 - layer.skip].offsets
            centres = _slice(graph, read[-layer.skip], -offsets[0], -offsets[-1] or None)
            frames = graph.add("Add", frames, centres)
    logits = graph.add("Transpose", frames, name="logits", perm=[0, 2, 1])
    of_units = _slice(graph, logits, 0, network.units)
    if network.output == "softmax":
        log_outputs = graph.add("LogSoftmax", of_units, axis=-1)
    else:
        log_outputs = graph.add("Neg", graph.add("Softplus", graph.add("Neg", of_units)))
    scores = graph.add("Sub", log_outputs, model.decoder.prior_scale * model.log_priors)
    cues = [_slice(graph, logits, network.units, None)] if network.cues else []
    graph.add("Concat", scores, *cues, name="scores", axis=-1)

    def tensor(label: str, *shape: str | int) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(label, onnx.TensorProto.FLOAT, ["batch", *shape])

    inputs = [tensor("features", "frames", features.FEATURES)]
    outputs = [tensor(each, "steps", network.layers[-1].outputs) for each in ("logits", "scores")]
    exported = helper.make_model(
        helper.make_graph(graph.nodes, name, inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="asr-oracle",
    )
    helper.set_model_props(exported, {key: json.dumps(each) for key, each in _metadata(model)})
    return exported


def _slice(graph: _Graph, tensor: str, start: int, end: int | None) -> str:
    """tensor[..., start:end]"""
    bounds = (start, np.iinfo(np.int64).max if end is None else end, -1)
    return graph.add("Slice", tensor, *(np.array([each], np.int64) for each in bounds))


def _add_layer(graph: _Graph, frames: str, layer: Layer, step: int) -> str:
    """A dilated convolution, with zeros where the offsets leave gaps."""
    distances = np.subtract(layer.offsets, layer.offsets[0])
    dilation = math.gcd(*distances) or 1
    taps = layer.weights[:, None] if layer.depthwise else layer.weights.transpose(0, 2, 1)
    kernel = np.zeros((*taps.shape[:2], distances[-1] // dilation + 1), taps.dtype)
    kernel[:, :, distances // dilation] = taps
    weights: str | np.ndarray = kernel
    if layer.scales is not None:
        zero_points = np.zeros(layer.outputs, np.int8)
        weights = graph.add("DequantizeLinear", kernel, layer.scales, zero_points, axis=0)
    groups = layer.outputs if layer.depthwise else 1
    sums = graph.add(
        "Conv", frames, weights, layer.biases, dilations=[dilation], strides=[step], group=groups
    )
    return sums if layer.activation == "linear" else graph.add(layer.activation.title(), sums)


def _metadata(model: Model) -> list[tuple[str, Any]]:
    lexicon = model.lexicon
    tying = lexicon.tying and lexicon.tying.as_json()
    return [
        ("version", METADATA_VERSION),
        ("frontend", features.SETTINGS),
        ("step", model.network.step),
        ("context", model.network.context),
        ("output", model.network.output),
        ("units", model.lexicon.units),
        ("cues", model.network.cues),
        ("lexicon", asdict(lexicon) | {"tying": tying}),
        ("decoder", model.decoder.as_json()),
        ("card", model.card),
    ]
