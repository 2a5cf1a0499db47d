"""The structs that Python hands to the C runtime, written out as constant C data."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from asr_oracle._native import ffi

_NUMBERS_ON_A_LINE = 16


class CData:
    """C definitions, in the order that they were added. Equal arrays are defined only once."""

    def __init__(self) -> None:
        self.bytes = 0  # that they take once compiled, with this machine's pointers
        self._definitions: list[str] = []
        self._names_by_content: dict[tuple[str, str], str] = {}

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

    def _add_array(self, key: str, array: Any, names: Mapping[int, str]) -> str:
        item = ffi.typeof(array).item
        if item.kind == "primitive" and item.cname != "float":
            items = list(map(str, array))
        else:
            items = [_initializer(each, item, names) for each in array]
        body = _lines(items, 1 if item.kind == "struct" else _NUMBERS_ON_A_LINE)
        fresh = f"{key}_{len(self._definitions)}"
        name = self._names_by_content.setdefault((item.cname, body), fresh)
        if name == fresh:
            self.bytes += len(array) * ffi.sizeof(item)
            alignment = " ALIGNED" if item.cname == "int8_t" else ""
            self._define(f"static const {item.cname} {name}[]{alignment}", body)
        return name

    def _define(self, declaration: str, body: str) -> None:
        self._definitions.append(f"{declaration} = {{\n{body}\n}};\n")


def string_literal(text: str) -> str:
    """UTF-8, with all but ASCII letters and digits in octal, which nothing after it can extend."""
    if "\0" in text:
        raise ValueError("a word holds a NUL character, which would end its string in C")
    safe = (chr(byte) if bytes([byte]).isalnum() else f"\\{byte:03o}" for byte in text.encode())
    return f'"{"".join(safe)}"'


def _lines(items: list[str], on_each: int = 1) -> str:
    starts = range(0, len(items), on_each)
    return ",\n".join("    " + ", ".join(items[at : at + on_each]) for at in starts)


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
