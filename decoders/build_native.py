"""Compile the C beside this file as asr_oracle._native. setup.py runs this."""

import re
import sys
from pathlib import Path

from cffi import FFI

NATIVE = Path("decoders")
# What Python may call, in the order that the declarations depend on each other.
HEADERS = [
    "processor.h",
    "decimator.h",
    "frontend.h",
    "network.h",
    "acoustics.h",
    "language_model.h",
    "search.h",
    "alignment.h",
    "interpreter.h",
    "verifier.h",
    "decoder.h",
    "collector.h",
]
# No fused multiply-adds, so that every processor rounds alike. MSVC has `restrict` only in C11.
# A function that another library could replace is never inlined, so they are hidden.
GCC_FLAGS = ["-O3", "-ffp-contract=off", "-fno-wrapv", "-fvisibility=hidden"]
MSVC_FLAGS = ["/std:c11", "/O2", "/fp:precise"]


def declarations(header: Path) -> str:
    """The header as cffi reads it: no preprocessor lines but whole-number constants."""
    text = re.sub(r"#ifdef __cplusplus.*?#endif", "", header.read_text("utf-8"), flags=re.DOTALL)
    return re.sub(r"^#(?!define \w+ +-?\d+\b).*$", "", text, flags=re.MULTILINE)


ffi = FFI()
ffi.cdef("\n".join(declarations(NATIVE / name) for name in HEADERS))
ffi.set_source(
    "asr_oracle._native",
    "\n".join(f'#include "{name}"' for name in HEADERS),
    sources=sorted(str(path) for path in NATIVE.glob("*.c")),
    depends=sorted(str(path) for path in NATIVE.glob("*.h")),
    include_dirs=[str(NATIVE)],
    extra_compile_args=MSVC_FLAGS if sys.platform == "win32" else GCC_FLAGS,
)
