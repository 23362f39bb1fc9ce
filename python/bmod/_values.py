"""Turns Python, NumPy and pandas values into the lists, dicts and scalars that JSON holds.

NumPy and pandas are never imported here: a value of theirs can exist only once the caller has imported them.
"""

import datetime
import decimal
import enum
import numbers
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

_JSON_SCALARS = frozenset({type(None), bool, int, float, str})


def _is_a(value: object, module: str, *classes: str) -> bool:
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(value, tuple(getattr(loaded, name) for name in classes))


def plain(value: Any, name: str) -> Any:
    """`name` is what an error calls the value."""
    if type(value) in _JSON_SCALARS:
        return value
    if _is_a(value, "pandas", "DataFrame"):
        return _table(value, name)
    if _is_a(value, "pandas", "Series"):
        return dict(zip(value.index, _column(value, name))) if _has_labels(value.index) else _column(value, name)
    if _is_a(value, "pandas", "Index") or _is_a(value, "pandas.api.extensions", "ExtensionArray"):
        return _column(sys.modules["pandas"].Series(value), name)
    if _is_a(value, "numpy", "ndarray", "generic"):
        return _array(value, name)
    if isinstance(value, Mapping):
        return _record(value.items(), name)
    if isinstance(value, Sequence) and not isinstance(value, (str, bytes)):
        return _items(list(value), name)
    return _scalar(value, name)


def _items(items: list[Any], name: str) -> list[Any]:
    return items if _JSON_SCALARS.issuperset(map(type, items)) else [plain(item, name) for item in items]


def _scalar(value: Any, name: str) -> Any:
    if (pandas := sys.modules.get("pandas")) and (value is pandas.NA or value is pandas.NaT):
        return None
    if isinstance(value, enum.Enum):
        return plain(value.value, name)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, (numbers.Real, decimal.Decimal)):
        return float(value)
    if isinstance(value, (datetime.date, datetime.time)):
        # A column of days is held as midnights, but a script compares it with "2024-03-01".
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, str) or _is_a(value, "pandas", "Interval", "Period"):
        return str(value)
    raise TypeError(f"`{name}` holds a {type(value).__name__}, which bmod has no value for: "
                    "give numbers, booleans, texts, dates, or arrays and records of them")


def _array(array: Any, name: str) -> Any:
    kind = array.dtype.kind
    if array.dtype.names:
        return _record(((field, array[field]) for field in array.dtype.names), name)
    if kind == "f":
        return array.astype(float).tolist()
    if kind == "m":
        return _array(array / sys.modules["numpy"].timedelta64(1, "s"), name)
    if kind == "M":
        # tolist() gives integers for units finer than Python's.
        return plain(array.astype("datetime64[us]").tolist(), name)
    if kind == "c":
        return _scalar(complex(), name)
    return array.tolist() if kind in "biuU" else plain(array.tolist(), name)


def _column(series: Any, name: str) -> Any:
    if _is_a(series.dtype, "numpy", "dtype") and series.dtype.kind in "biuf":
        return _array(series.to_numpy(), name)
    items = series.to_numpy(dtype=object, copy=True)
    items[series.isna().to_numpy()] = None
    return _items(items.tolist(), name)


def _has_labels(index: Any) -> bool:
    return len(index) > 0 and index.is_unique and all(isinstance(label, str) for label in index)


def _table(frame: Any, name: str) -> dict[str, Any]:
    """An index becomes columns if it has names. A nameless one of texts is `rowname`, as in a CSV file."""
    index = frame.index
    levels = [(title, index.get_level_values(k)) for k, title in enumerate(index.names) if title is not None]
    if not levels and _has_labels(index):
        levels = [("rowname", index)]
    columns = [(title, level) for title, level in levels if title not in frame.columns]
    columns += [(title, column.reset_index(drop=True)) for title, column in frame.items()]
    return _record(columns, name)


def _record(fields: Iterable[tuple[Any, Any]], name: str) -> dict[str, Any]:
    record = {}
    for key, value in fields:
        title = str(plain(key, name))
        place = f"{name}[{title!r}]"
        if title in record:
            raise ValueError(f"`{place}` occurs twice")
        record[title] = plain(value, place)
    return record
