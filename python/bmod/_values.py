"""Values as they cross the C interface: arrays, dicts of values, and lists of values."""

import ctypes
import math
from dataclasses import dataclass
from typing import Any, TypeAlias

from ._library import BOOLEANS, BY_ROWS, LIST, NOTHING, NUMBERS, RECORD, TEXTS, CValue, library


@dataclass(frozen=True, eq=False)
class Array:
    kind: int
    shape: tuple[int, ...]
    numbers: Any  # a buffer of doubles, with the last axis running fastest
    texts: tuple[str, ...] = ()
    labels: tuple["Array | None", ...] = ()
    flags: int = 0

    def elements(self) -> list[Any]:
        """Whole numbers are ints, and `missing` is None."""
        numbers: list[Any] = memoryview(self.numbers).cast("B").cast("d").tolist()
        if self.kind == NUMBERS:
            return [int(x) if x.is_integer() and abs(x) < 1e16 else x if x == x or not library().bmod_is_missing(x)
                    else None for x in numbers]
        return [None if x != x else self.texts[int(x)] if self.kind == TEXTS else bool(x) for x in numbers]

    def index(self, axis: int) -> list[Any]:
        labels = self.labels[axis] if self.labels else None
        return labels.elements() if labels else list(range(1, self.shape[axis] + 1))

    def nested(self, elements: list[Any], axes: int) -> Any:
        """Lists along the first so many axes, or dicts along those that have labels."""
        for axis in reversed(range(axes)):
            length = self.shape[axis]
            elements = [elements[k * length:(k + 1) * length] for k in range(math.prod(self.shape[:axis]))]
            if self.labels and self.labels[axis]:
                keys = [str(key).lower() if isinstance(key, bool) else str(key) for key in self.index(axis)]
                elements = [dict(zip(keys, row)) for row in elements]
        return elements[0]

    def to_numpy(self) -> Any:
        """`missing` is NaN, or None among texts."""
        import numpy
        numbers = numpy.frombuffer(self.numbers).reshape(self.shape)
        if self.kind == NUMBERS:
            return numbers
        gaps = numpy.isnan(numbers)
        if self.kind == BOOLEANS:
            return numbers if gaps.any() else numbers.astype(bool)
        choices = numpy.array([*self.texts, None], dtype=object) if gaps.any() else numpy.array(self.texts, dtype=str)
        return choices[numpy.where(gaps, -1, numbers).astype(int)]


class Rows(dict[str, Any]):
    """The columns of a table that was given row by row."""


Value: TypeAlias = Array | dict[str, Any] | list[Any]


def plain(value: Value) -> Any:
    """The lists, dicts and scalars that `bmod run --json` would give."""
    if isinstance(value, Array):
        return value.nested(value.elements(), len(value.shape))
    if isinstance(value, list):
        return [plain(item) for item in value]
    return {key: _pairs(**item) if key == "pmf" and _is_pmf(item) else plain(item) for key, item in value.items()}


def _is_pmf(value: Value) -> bool:
    return isinstance(value, dict) and list(value) == ["values", "masses"]


def _pairs(values: Array, masses: Array) -> Any:
    choices, chances = values.elements(), masses.elements()
    rows = [chances[k:k + len(choices)] for k in range(0, len(chances), len(choices))]
    return masses.nested([[list(pair) for pair in zip(choices, row)] for row in rows], len(masses.shape) - 1)


def encoded(text: str) -> bytes:
    if "\0" in text:
        raise ValueError(f"a text cannot hold the character NUL, as {text[:40]!r} does")
    return text.encode("utf-8", "surrogateescape")


def to_c(value: Value | None, node: CValue) -> None:
    """Fills the node, which then keeps alive all that it points to."""
    if value is None:
        node.kind = NOTHING
    elif isinstance(value, Array):
        node.kind, node.flags, node.rank = value.kind, value.flags, len(value.shape)
        node.shape = (ctypes.c_size_t * len(value.shape))(*value.shape)
        node.numbers = _doubles(value.numbers, math.prod(value.shape))
        if value.texts:
            node.count = len(value.texts)
            node.texts = (ctypes.c_char_p * len(value.texts))(*map(encoded, value.texts))
        if value.labels:
            node.labels = _nodes(list(value.labels))
    elif isinstance(value, list):
        node.kind, node.count, node.items = LIST, len(value), _nodes(value)
    else:
        items = _nodes(list(value.values()))
        for item, name in zip(items, value):
            item.name = encoded(name)
        node.kind, node.count, node.items = RECORD, len(value), items
        node.flags = BY_ROWS if isinstance(value, Rows) else 0


def _doubles(numbers: Any, size: int) -> Any:
    if hasattr(numbers, "ctypes"):  # NumPy's, which may be read-only
        return numbers.ctypes.data_as(ctypes.POINTER(ctypes.c_double))
    return (ctypes.c_double * size).from_buffer(numbers)


def _nodes(values: list[Any]) -> Any:
    nodes = (CValue * len(values))()
    for value, node in zip(values, nodes):
        to_c(value, node)
    return nodes


def from_c(node: CValue) -> Any:
    """A copy."""
    kind = node.kind
    if kind == RECORD:
        return {item.name.decode("utf-8", "replace"): from_c(item) for item in node.items[:node.count]}
    if kind == LIST:
        return [from_c(item) for item in node.items[:node.count]]
    if kind == NOTHING:
        return None
    shape = tuple(node.shape[:node.rank])
    size = math.prod(shape)
    numbers = bytearray((ctypes.c_double * size).from_address(ctypes.addressof(node.numbers.contents)) if size else 0)
    texts = tuple(text.decode("utf-8", "replace") for text in node.texts[:node.count]) if kind == TEXTS else ()
    return Array(kind, shape, numbers, texts, tuple(map(from_c, node.labels[:node.rank])) if node.labels else ())
