"""The structs that Python hands to the C runtime, written out as constant C data."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from asr_oracle._native import ffi

_NUMBERS_ON_A_LINE = 32
# All but ASCII letters and digits in octal, which nothing after it can extend.
_IN_A_STRING = [chr(x) if bytes([x]).isalnum() else f"\\{x:03o}" for x in range(256)]


class CData:
    """C definitions, in the order that they were added. Equal arrays are defined only once.

    With `as_strings` an array of numbers is a string of its bytes. That compiles many times faster,
    but only for a little-endian target, and with a compiler that takes strings of any length.
    """

    def __init__(self, as_strings: bool = False) -> None:
        self.bytes = 0  # that they take once compiled, with this machine's pointers
        self._as_strings = as_strings
        self._definitions: list[str] = []
        self._names_by_content: dict[tuple[str, bytes], str] = {}

    def __str__(self) -> str:
        return "\n".join(self._definitions)

    def add_struct(self, name: str, struct: Any, arrays: Mapping[str, Any]) -> None:
        """`arrays` has all that the struct points to, each after those that it points to itself."""
        names: dict[int, str] = {}
        for key, array in arrays.items():
            if len(array):
                names[_address(array)] = self._add_array(key, array, names)
        kind = ffi.typeof(struct).item
        self.bytes += ffi.sizeof(kind)
        self._define(f"const {kind.cname} {name}", _lines(_members(struct, kind, names)))

    def add_strings(self, name: str, strings: Sequence[str]) -> None:
        self.bytes += sum(len(each.encode()) + 1 + ffi.sizeof("char *") for each in strings)
        self._define(f"const char *const {name}[]", _lines([*map(string_literal, strings), "NULL"]))

    def add_spellings(self, name: str, words: Sequence[str]) -> None:
        """An asr_spellings. A pointer for each of many words would need a relocation."""
        encoded = [_encoded(each) + b"\0" for each in words]
        text = ffi.from_buffer("uint8_t[]", b"".join(encoded) or b"\0")
        starts = ffi.new("uint32_t[]", list(accumulate(map(len, encoded[:-1]), initial=0)))
        parts = self._add_array("spellings", text, {}), self._add_array("starts", starts, {})
        self._define(f"const asr_spellings {name}", _lines(list(parts)))

    def _add_array(self, key: str, array: Any, names: Mapping[int, str]) -> str:
        """Returns an expression for its address."""
        item, content = ffi.typeof(array).item, bytes(ffi.buffer(array))
        if known := self._names_by_content.get((item.cname, content)):
            return known
        self.bytes += len(content)
        name, dtype = f"{key}_{len(self._definitions)}", _dtype(item)
        if dtype is not None and self._as_strings:
            literal = content.decode("latin-1").translate(_IN_A_STRING)
            self._define(f"static const char {name}[{len(content)}] ALIGNED", f'"{literal}"')
            name = f"(const {item.cname} *){name}"
        else:
            if dtype is None:
                items = [_initializer(each, item, names) for each in array]
            else:
                items = list(map(str, np.frombuffer(content, dtype).tolist()))
            body = _lines(items, 1 if item.kind == "struct" else _NUMBERS_ON_A_LINE)
            if dtype is not None and dtype.names:  # tuples
                body = body.replace("(", "{").replace(")", "}")
            alignment = " ALIGNED" if item.cname == "int8_t" else ""
            self._define(f"static const {item.cname} {name}[]{alignment}", body)
        self._names_by_content[item.cname, content] = name
        return name

    def _define(self, declaration: str, body: str) -> None:
        self._definitions.append(f"{declaration} = {{\n{body}\n}};\n")


def string_literal(text: str) -> str:
    return f'"{_encoded(text).decode("latin-1").translate(_IN_A_STRING)}"'


def _encoded(text: str) -> bytes:
    if "\0" in text:
        raise ValueError("a word holds a NUL character, which would end its string in C")
    return text.encode()


def _dtype(kind: Any) -> np.dtype | None:
    """That of an integer or a struct of integers, which NumPy reads much faster than cffi does."""
    if kind.kind == "primitive":
        return np.dtype(kind.cname[:-2]) if "int" in kind.cname and "_t" in kind.cname else None
    if kind.kind != "struct":
        return None
    names, fields = zip(*kind.fields, strict=True)
    formats, offsets = [_dtype(each.type) for each in fields], [each.offset for each in fields]
    if any(each is None for each in formats):
        return None
    layout: Any = {"names": names, "formats": formats, "offsets": offsets}
    return np.dtype(layout | {"itemsize": ffi.sizeof(kind)})


def _lines(items: list[str], on_each: int = 1) -> str:
    starts = range(0, len(items), on_each)
    return ",\n".join("    " + ",".join(items[at : at + on_each]) for at in starts)


def _address(pointer: Any) -> int:
    return int(ffi.cast("uintptr_t", pointer))


def _members(struct: Any, kind: Any, names: Mapping[int, str]) -> list[str]:
    return [
        f".{member} = {_initializer(getattr(struct, member), field.type, names)}"
        for member, field in kind.fields
    ]


def _initializer(value: Any, kind: Any, names: Mapping[int, str]) -> str:
    if kind.kind == "struct":
        return f"{{{', '.join(_members(value, kind, names))}}}"
    if kind.kind == "array":
        return f"{{{', '.join(_initializer(each, kind.item, names) for each in value)}}}"
    if kind.kind == "pointer":
        return names.get(_address(value), "NULL")
    if kind.cname == "float":
        if not np.isfinite(value):
            raise ValueError("it holds a number too large for a float")
        return f"{np.float32(value)!s}f"
    return str(value)
