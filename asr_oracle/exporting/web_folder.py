"""A model as a folder for any static host: WebAssembly, an ES module and a page."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import ziglang

from asr_oracle.decoding.task import MOST_WORDS
from asr_oracle.errors import AsrOracleError
from asr_oracle.exporting.c_data import string_literal
from asr_oracle.exporting.c_folder import DEFAULT_NAME, NATIVE, c_files
from asr_oracle.exporting.c_model import CModel, Listening
from asr_oracle.exporting.folders import BANNER, with_banner, write_folder
from asr_oracle.exporting.hints import things_to_say, what_it_hears
from asr_oracle.model.model import Model

_WEB = NATIVE / "export" / "web"
_SERVED = (
    "index.html",
    "page.css",
    "page.js",
    "microphone.js",
    "recognizer.mjs",
    "recognizer.d.mts",
)
_CALLED = ("feed_floats", "finish", "set_sensitivity")
_TARGET = ("-target", "wasm32-freestanding", "-nostdlib", "-msimd128", "-mbulk-memory")
_COMPILING = (*_TARGET, "-std=c99", "-ffp-contract=off", f"-I{_WEB / 'include'}")
_LINKING = (
    *("-s", "-Wl,--no-entry", "-Wl,-z,stack-size=131072"),
    *(f"-Wl,--export={DEFAULT_NAME}_recognizer_{function}" for function in _CALLED),
)
_KERNELS = f"{DEFAULT_NAME}_kernels_wasm.c"


def export_web(model: Model, folder: Path, listening: Listening | None = None) -> None:
    listening = listening or Listening()
    c_model = CModel(model, listening, MOST_WORDS, as_strings=True)
    about = string_literal(json.dumps(_about(model, c_model, listening)))
    sources = c_files(c_model, DEFAULT_NAME, ["web/bridge.c"], about=about)
    files = {file: with_banner(file, (_WEB / file).read_text("utf-8")) for file in _SERVED}
    write_folder(folder, {"recognizer.wasm": _compiled(sources), **files})


def _about(model: Model, c_model: CModel, listening: Listening) -> dict[str, Any]:
    grammar = c_model.grammar
    return {
        "notice": BANNER,
        "card": model.card,
        "vocabulary": c_model.words,
        "has_digits": c_model.hears_digits,
        "dictates": listening.dictation,
        "intents": grammar.intents if grammar else [],
        "slots": grammar.slots if grammar else [],
        "sensitivity": listening.sensitivity,
        "hears": what_it_hears(c_model, listening),
        "examples": things_to_say(c_model, listening),
    }


def _compiled(sources: dict[str, str]) -> bytes:
    """The kernels are compiled for speed, and the rest for size."""
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        for file, text in sources.items():
            (work / Path(file).name).write_text(text, "utf-8")
        rest = sorted(path.name for path in work.glob("*.c") if path.name != _KERNELS)
        _compile(work, "-O2", "-c", _KERNELS, "-o", "kernels.o")
        _compile(work, "-Os", "-flto", *_LINKING, *rest, "kernels.o", "-o", "out.wasm")
        return (work / "out.wasm").read_bytes()


def _compile(work: Path, *arguments: str) -> None:
    zig = Path(ziglang.__file__).with_name("zig")
    caches = dict.fromkeys(("ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR"), str(work / "cache"))
    command = [str(zig), "cc", *_COMPILING, *arguments]
    done = subprocess.run(command, cwd=work, env=os.environ | caches, capture_output=True)
    if done.returncode:
        cause = " ".join(done.stderr.decode(errors="replace").split())[:500]
        raise AsrOracleError(f"{zig}: could not compile the recognizer: {cause}")
