"""A model as a folder of C that needs nothing of ours."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

from asr_oracle.errors import UsageError
from asr_oracle.exporting.c_model import CModel, Footprint, Listening
from asr_oracle.exporting.folders import with_banner, write_folder
from asr_oracle.files.shipped import shipped_folder
from asr_oracle.model.model import Model

DEFAULT_NAME = "asr"
MOST_WORDS = 48  # each costs a small chip some 70 bytes of RAM
_MOST_DICTATED = 256  # words of a sentence, which ends at the first breath after 30 s
NATIVE = shipped_folder("decoders")
_FOR_PYTHON_ONLY = ("acoustics", "alignment", "collector")
_FOR_USERS = ("main.c", "Makefile", "CMakeLists.txt", "library.properties")
_SKETCH = "examples/Listen/Listen.ino"
_PREFIXED = r"\b(?:asr|ASR)_\w*"
# Arduino's builder takes no flags from a library.
_FOR_ARDUINO = """#if defined(ARDUINO) && defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("O2", "fp-contract=off")
#endif
"""


def export_c(
    model: Model, folder: Path, name: str = DEFAULT_NAME, listening: Listening | None = None
) -> Footprint:
    listening = listening or Listening()
    c_model = CModel(model, listening, _MOST_DICTATED if listening.dictation else MOST_WORDS)
    files = c_files(c_model, name, [*_FOR_USERS, _SKETCH])
    write_folder(folder, files, _outdated(folder, name, files))
    return c_model.footprint()


def c_files(model: CModel, name: str, extras: Iterable[str], **blanks: object) -> dict[str, str]:
    """The runtime, whose every symbol, macro and file starts with `name`, and files of export/."""
    paths = [path for path in NATIVE.glob("*.[ch]") if not path.name.startswith(_FOR_PYTHON_ONLY)]
    paths += [path for path in NATIVE.glob("export/*.[ch]") if path.name not in _FOR_USERS]
    runtime = {
        f"{name}_{path.name}": path for path in sorted(paths, key=lambda x: (x.name, x.parent))
    }
    compiled = [file for file in runtime if file.endswith(".c")]
    every = runtime | {file: NATIVE / "export" / file for file in extras}
    sources = {file: path.read_text("utf-8") for file, path in every.items()}
    rename = _renamer(name, "".join(sources.values()))
    blanks |= model.blanks(rename) | {"sources": "\n".join(f"  {file}" for file in compiled)}
    files = {}
    for file, source in sources.items():
        text = re.sub(r'(?<=#include ")', f"{name}_", rename(source))
        text = re.sub(r"\$\{([a-z_]+)\}", lambda blank: str(blanks[blank[1]]), text)
        files[file] = with_banner(file, _FOR_ARDUINO + text if file in compiled else text)
    return files


def _outdated(folder: Path, name: str, files: Iterable[str]) -> list[str]:
    """A file that an earlier release wrote, and this one does not, would still be compiled."""
    headers = folder.glob(f"{name}_*_recognizer.h")
    other_names = tuple(path.name.removesuffix("recognizer.h") for path in headers)
    present = (path.name for path in folder.glob(f"{name}_*.[ch]"))
    return [file for file in present if file not in files and not file.startswith(other_names)]


def _renamer(name: str, all_sources: str) -> Callable[[str], str]:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,31}", name):
        raise UsageError(
            f"the name {name!r} cannot start a C symbol; use up to 32 ASCII letters, digits and "
            "underscores, a letter first"
        )

    def renamed(symbol: str) -> str:
        return (name if symbol.startswith("asr") else name.upper()) + symbol[len("asr") :]

    ours = set(re.findall(_PREFIXED, all_sources))
    others = set(re.findall(r"\w+", all_sources)) - ours
    if clashes := sorted(others.intersection(map(renamed, ours))):
        raise UsageError(f"the name {name!r} would define {clashes[0]} twice; choose another")
    return lambda text: re.sub(_PREFIXED, lambda symbol: renamed(symbol[0]), text)
