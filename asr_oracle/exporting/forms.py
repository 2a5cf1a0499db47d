"""One model file to any of the exported forms."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, get_args

from asr_oracle.acoustic.quantization import UnfitModelError, quantize
from asr_oracle.decoding.request import checked_sensitivity
from asr_oracle.errors import AsrOracleError, UsageError
from asr_oracle.exporting.c_folder import DEFAULT_NAME, export_c
from asr_oracle.exporting.c_model import Footprint, Listening
from asr_oracle.exporting.folders import write_file
from asr_oracle.files.kinds import Kind
from asr_oracle.files.outputs import claim
from asr_oracle.grammar import GrammarSource, grammar_for
from asr_oracle.model.file import model_bytes, read_model
from asr_oracle.model.model import Model
from asr_oracle.recognizer import Choices, Length, Recognizer

Form = Literal["int8", "c", "web", "onnx"]
Place = str | os.PathLike[str]
FORMS: tuple[Form, ...] = get_args(Form)
_OUTPUTS: dict[Form, Kind] = {"int8": "model", "c": "folder", "web": "folder", "onnx": "onnx"}


def export(
    model: Recognizer | Place,
    to: Form,
    out: Place,
    *,
    name: str | None = None,
    grammar: Place | GrammarSource | None = None,
    phrases: Iterable[str] | None = None,
    lexicon: Place | None = None,
    lists: Mapping[str, Place | Iterable[str]] | None = None,
    wake: str | Iterable[str] | None = None,
    wake_timeout: float | None = None,
    sensitivity: float | None = None,
    length: Length | None = None,
    pattern: str | None = None,
    choices: Choices | None = None,
    check: Literal["luhn"] | None = None,
    dictation: bool = False,
) -> Footprint | None:
    """Write a model, loaded or by its name or path, in another form.

    "c" and "web" are folders with the whole recognizer, which listens for the grammar, the
    expectations or the dictation given here as `transcribe` would. `name` starts every symbol of
    the C, whose flash and RAM are returned.
    """
    out = Path(out)
    if to not in FORMS:
        raise UsageError(f"a model is exported to {', '.join(FORMS)}, not to {to!r}")
    if name is not None and to not in ("c", "onnx"):
        raise UsageError(
            f"a name prefixes C symbols or names an ONNX graph; {to} has no use for it"
        )
    if not (choices is None or isinstance(choices, str | os.PathLike)):
        choices = list(choices)  # which are read several times
    given: dict[str, Any] = {
        "length": length,
        "pattern": pattern,
        "choices": choices,
        "check": check,
    }
    expected = {key: value for key, value in given.items() if value is not None}
    is_folder = _OUTPUTS[to] == "folder"
    more: dict[str, Any] = {"lists": lists, "wake": wake, "wake_timeout": wake_timeout}
    has_grammar = any(each is not None for each in (grammar, phrases, lexicon, *more.values()))
    if not is_folder and (has_grammar or expected or dictation or sensitivity is not None):
        raise UsageError(
            f"{to} has no grammar, sensitivity, expectations or dictation; c and web take them"
        )
    if not is_folder and out.is_dir():
        raise AsrOracleError(f"{out}: is a folder, and {to} is exported as one file")
    try:
        with claim(out, _OUTPUTS[to]):
            loaded = model.model if isinstance(model, Recognizer) else read_model(os.fspath(model))
            if is_folder:
                compiled = None  # dictation passes over the grammar that a model carries
                if has_grammar or not dictation:
                    compiled = grammar_for(loaded, grammar, phrases, lexicon, find=True, **more)
                level = 0.5 if sensitivity is None else checked_sensitivity(sensitivity)
                listening = Listening(compiled, level, expected, dictation)
                return _export_folder(loaded, to, out, name, listening)
            _export_file(loaded, to, out, name)
            return None
    except UnfitModelError as reason:
        source = "the model" if isinstance(model, Recognizer) else f"{model}:"
        raise AsrOracleError(f"{source} cannot be exported to {to}: {reason}") from reason


def _export_folder(
    model: Model, to: Form, out: Path, name: str | None, listening: Listening
) -> Footprint | None:
    if to == "c":
        return export_c(model, out, DEFAULT_NAME if name is None else name, listening)
    from asr_oracle.exporting.web_folder import export_web

    export_web(model, out, listening)
    return None


def _export_file(model: Model, to: Form, out: Path, name: str | None) -> None:
    if to == "int8":
        write_file(out, model_bytes(quantize(model)))
    else:
        from asr_oracle.exporting.onnx_file import export_onnx

        export_onnx(model, out, name or DEFAULT_NAME)
