"""The model file: safetensors, with all that is not an array as JSON in its header.

The layers' arrays are joined end to end, because a header entry for each would cost a twentieth
of a 64 KB model.
"""

import json
import math
import mmap
import os
import zlib
from pathlib import Path
from typing import Any, get_args

import numpy as np
import safetensors
import safetensors.numpy

from asr_oracle import features
from asr_oracle.errors import AsrOracleError
from asr_oracle.files.atomic import write_atomically
from asr_oracle.files.outputs import mark_input
from asr_oracle.language.spoken_numbers import MEANINGS
from asr_oracle.model.grammar_source import GrammarSource
from asr_oracle.model.language_model import LanguageModel
from asr_oracle.model.lexicon import SILENCE, Lexicon
from asr_oracle.model.model import Model
from asr_oracle.model.network import Activation, Layer, Network, OutputKind
from asr_oracle.model.settings import DecoderSettings
from asr_oracle.model.tying import Tying

FORMAT_VERSION = 3
BUNDLED_FOLDER = Path(__file__).parents[1] / "models"
DEFAULT_MODEL = "english-large"  # what commands use unless told otherwise
MAX_OFFSET = 200
MAX_STEP = 4
_WORTH_MAPPING = 2**21  # bytes
_MAPPED_TYPES = {"U8": "u1", "U16": "<u2", "U32": "<u4"}
_HEADER_KEY = "asr_oracle"
_Words = dict[str, tuple[tuple[str, ...], ...]]
_DAMAGE = (
    safetensors.SafetensorError,
    ArithmeticError,
    AttributeError,
    LookupError,
    RecursionError,
    TypeError,
    ValueError,
    zlib.error,
)


def locate_model(name_or_path: str | Path) -> Path:
    """The file that a bundled name or a path stands for."""
    bundled = {path.stem: path for path in sorted(BUNDLED_FOLDER.glob("*.safetensors"))}
    path = Path(name_or_path)
    if isinstance(name_or_path, str) and name_or_path in bundled:
        path = bundled[name_or_path]
    elif not os.path.isfile(path):  # noqa: PTH113 (Path's raises on a name that is too long)
        raise AsrOracleError(
            f"{path}: no such model file; the bundled models are {', '.join(bundled)}"
        )
    mark_input(path)
    return path


def write_model(model: Model, path: Path) -> None:
    write_atomically(path, model_bytes(model))


def model_bytes(model: Model) -> bytes:
    network, lexicon = model.network, model.lexicon
    layers = network.layers
    weight_type, bias_type = (np.int8, np.float16) if network.is_int8 else (np.float32, np.float32)
    tensors = {
        "weights": np.concatenate([layer.weights.ravel() for layer in layers]).astype(weight_type),
        "biases": np.concatenate([layer.biases for layer in layers]).astype(bias_type),
        "input": np.stack([network.input_mean, network.input_scale]).astype(np.float32),
        "log_priors": model.log_priors.astype(bias_type),
    }
    if network.is_int8:
        scales = [layer.scales for layer in layers if layer.scales is not None]
        tensors["scales"] = np.concatenate(scales).astype(np.float16)
    if model.grammar:
        tensors["grammar"] = np.frombuffer(model.grammar.to_bytes(), np.uint8)
    if model.language_model:
        tensors |= model.language_model.to_tensors()
    accents = {word: ways for word, ways in lexicon.accents.items() if word in lexicon.words}
    header = {
        "version": FORMAT_VERSION,
        "frontend": {"encoder": model.encoder} if model.encoder else features.SETTINGS,
        "step": network.step,
        "output": network.output,
        "cues": network.cues,
        "layers": [
            [
                "depthwise" if each.depthwise else "dense",
                each.outputs,
                each.offsets,
                each.activation,
                *([each.skip] if each.skip else []),
            ]
            for each in layers
        ],
        "phones": lexicon.phones,
        "words": _as_text(lexicon.words),
        **({"accents": _as_text(accents)} if accents else {}),
        "writes": ",".join(map(lexicon.written_by, lexicon.words)),
        "fillers": " ".join(lexicon.fillers),
        **({"tying": lexicon.tying.as_json()} if lexicon.tying else {}),
        "decoder": model.decoder.as_json(),
        "card": model.card,
        "crc32": _checksum(tensors),
    }
    header["header_crc32"] = zlib.crc32(_compact(header).encode())
    return safetensors.numpy.save(tensors, {_HEADER_KEY: _compact(header)})


def read_model(name_or_path: str | Path, as_oracle: bool = False) -> Model:
    path = locate_model(name_or_path)
    try:
        with safetensors.safe_open(path, "numpy") as file:
            text = (file.metadata() or {}).get(_HEADER_KEY)
            if text is None:
                raise AsrOracleError(f"{path}: a safetensors file, but not an asr-oracle model")
            header = json.loads(text)
            if header["version"] > FORMAT_VERSION:
                raise AsrOracleError(
                    f"{path}: made by a newer release (model format {header['version']}, and this "
                    f"release reads up to {FORMAT_VERSION}); upgrade asr-oracle"
                )
            tensors = _tensors(file, path)
        model = _assemble(header, tensors)
        if model.encoder and not as_oracle:
            raise AsrOracleError(
                f"{path}: an oracle on a pretrained encoder, which can only teach; give it to "
                "`distill --oracle`, and use the model that writes"
            )
        return model
    except OSError as error:
        raise AsrOracleError(f"{path}: cannot read the model: {error.strerror or error}") from error
    except _DAMAGE as bad:
        raise AsrOracleError(f"{path}: damaged, or not a model file ({bad})") from bad


def _tensors(file: Any, path: Path) -> dict[str, np.ndarray]:
    """A large language model is mapped, so that all the processes that use it share one copy."""
    names = list(file.keys())
    if path.stat().st_size < _WORTH_MAPPING or not any(name.startswith("lm.") for name in names):
        return {name: file.get_tensor(name) for name in names}
    with path.open("rb") as opened:
        mapped = mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ)
    start = 8 + int.from_bytes(mapped[:8], "little")
    listed, stored, tensors = json.loads(mapped[8:start]), np.frombuffer(mapped, np.uint8), {}
    for name in names:
        first, end = listed[name]["data_offsets"]
        tensors[name] = (
            stored[start + first : start + end].view(_MAPPED_TYPES[listed[name]["dtype"]])
            if name.startswith("lm.")
            else file.get_tensor(name)
        )
    return tensors


def _as_text(words: _Words) -> dict[str, list[str]]:
    return {word: [" ".join(way) for way in ways] for word, ways in words.items()}


def _as_phones(words: dict[str, list[str]]) -> _Words:
    return {word: tuple(tuple(way.split()) for way in ways) for word, ways in words.items()}


def _compact(header: dict[str, Any]) -> str:
    text = json.dumps(header, separators=(",", ":"), ensure_ascii=False)
    return text.encode(errors="backslashreplace").decode()  # a card may name any file


def _checksum(tensors: dict[str, np.ndarray]) -> int:
    checksum = 0
    for name in sorted(tensors):
        checksum = zlib.crc32(np.ascontiguousarray(tensors[name]).data, checksum)
    return checksum


def _require(holds: Any, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


def _is_count(value: Any, most: int) -> bool:
    return type(value) is int and 1 <= value <= most


def _assemble(header: dict[str, Any], tensors: dict[str, np.ndarray]) -> Model:
    """The C trusts a model's shapes and indices, so all of them are checked here."""
    if (stated := header.pop("header_crc32", None)) is not None:
        _require(stated == zlib.crc32(_compact(header).encode()), "its header fails its checksum")
    _require(header["crc32"] == _checksum(tensors), "its weights fail their checksum")
    floats = (each for each in tensors.values() if each.dtype.kind == "f")
    _require(all(np.isfinite(each).all() for each in floats), "a weight is not finite")
    encoder = str(header["frontend"].get("encoder", ""))
    _require(encoder or header["frontend"] == features.SETTINGS, "it needs another frontend")
    width = tensors["input"].shape[-1] if encoder else features.FEATURES
    network = _assemble_network(header, tensors, width)
    units = network.units
    log_priors = tensors["log_priors"].astype(np.float32).reshape(units)
    lexicon, grammar = _assemble_lexicon(header, units), None
    language_model = LanguageModel.from_tensors(tensors, units)
    if header["version"] == FORMAT_VERSION:
        decoder = DecoderSettings(**header["decoder"])
    else:
        from asr_oracle.model.upgrade import upgraded_common_words, upgraded_settings

        decoder = upgraded_settings(header["decoder"], "common_words" in tensors)
        if "common_words" in tensors:
            language_model = upgraded_common_words(tensors["common_words"].tobytes(), lexicon)
    _require(decoder.are_valid, "bad decoder settings")
    if "grammar" in tensors:
        grammar = GrammarSource.from_bytes(tensors["grammar"].tobytes())
    return Model(
        network, log_priors, lexicon, decoder, {**header["card"]}, grammar, encoder, language_model
    )


def _assemble_network(
    header: dict[str, Any], tensors: dict[str, np.ndarray], width: int
) -> Network:
    is_int8 = "scales" in tensors
    weights, biases = tensors["weights"], tensors["biases"].astype(np.float32)
    _require(weights.dtype == (np.int8 if is_int8 else np.float32), "weights of the wrong type")
    layers, inputs, weights_used, rows_used = [], width, 0, 0
    for kind, outputs, offsets, activation, *residual in header["layers"]:
        _require(kind == "dense" or (kind == "depthwise" and outputs == inputs), "a bad layer")
        _require(_is_count(outputs, biases.size), "a bad layer size")
        _require(activation in get_args(Activation), "an unknown activation")
        _require(
            all(type(at) is int and abs(at) <= MAX_OFFSET for at in offsets)
            and offsets == sorted(set(offsets))
            and offsets[0] <= 0 <= offsets[-1],
            "bad frame offsets",
        )
        shape = (outputs, len(offsets), inputs) if kind == "dense" else (outputs, len(offsets))
        rows = slice(rows_used, rows_used + outputs)
        own = weights[weights_used : weights_used + math.prod(shape)].reshape(shape)
        scales = tensors["scales"][rows].astype(np.float32).reshape(outputs) if is_int8 else None
        own_biases = biases[rows].reshape(outputs)
        layers.append(Layer(own, own_biases, tuple(offsets), activation, scales, *residual))
        _require(not residual or _can_skip(layers), "a bad residual connection")
        inputs, weights_used, rows_used = outputs, weights_used + own.size, rows.stop
    _require(layers and weights_used == weights.size, "its layers do not match its weights")
    cues = header.get("cues", 0)
    _require(type(cues) is int and cues in (0, 1) and not layers[-1].skip, "a bad output layer")
    _require(_is_count(header["step"], MAX_STEP), "a bad frame step")
    _require(header["output"] in get_args(OutputKind), "an unknown kind of output")
    mean, scale = tensors["input"].astype(np.float32).reshape(2, width)
    return Network(tuple(layers), mean, scale, header["output"], header["step"], cues)


def _can_skip(layers: list[Layer]) -> bool:
    """Whether the last layer's residual connection starts at an input that lines up with it."""
    if not _is_count(layers[-1].skip, len(layers) - 1):
        return False
    first, *rest = layers[-layers[-1].skip :]
    return first.inputs == layers[-1].outputs and all(each.offsets == (0,) for each in rest)


def _assemble_lexicon(header: dict[str, Any], units: int) -> Lexicon:
    phones = header["phones"]
    words, accents = _as_phones(header["words"]), _as_phones(header.get("accents", {}))
    fillers = tuple(header["fillers"].split())
    spoken = [way for ways in (*words.values(), *accents.values()) for way in ways]
    tying = Tying.from_json(header["tying"]) if "tying" in header else None
    lexicon = Lexicon(phones, words, fillers, tying, accents=accents)
    _require(
        all(_is_count(states, units) for states in phones.values())
        and sum(phones.values()) <= units
        and (tying is None or len(tying.trees) == sum(phones.values()))
        and len(lexicon.units) == units
        and next(iter(phones)) == SILENCE,
        "its phones do not match its outputs",
    )
    _require(
        words
        and all(word.split() == [word] and word.encode() for word in words)
        and all(words.values())
        and all(spoken)
        and all(phone in phones for way in (*spoken, fillers) for phone in way),
        "a word is blank, holds a space or does not match the phones",
    )
    if "writes" not in header:  # as in version 1, where numerals and English words were numbers
        return lexicon
    writes = dict(zip(words, header["writes"].split(","), strict=True))
    _require(all(not each or each in MEANINGS for each in writes.values()), "a bad written form")
    return lexicon.with_writes(writes)
