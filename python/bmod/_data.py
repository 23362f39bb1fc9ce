"""Turns Python, NumPy and pandas data into values.

NumPy and pandas are never imported here: a value of theirs can exist only once the caller has imported them.
"""

import array
import dataclasses
import datetime
import decimal
import enum
import itertools
import math
import numbers
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ._errors import warn
from ._library import BOOLEANS, LEVELS, NUMBERS, RANKED, TEXTS, TIMES
from ._series import paired_series
from ._values import Array, Rows, Value

_PLAIN = frozenset({type(None), bool, int, float, str})
_LARGEST_WHOLE = 2 ** 53  # a greater integer is a code that a number would round


def _is_a(value: object, module: str, *classes: str) -> bool:
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(value, tuple(getattr(loaded, name) for name in classes))


def value_of(data: Any, name: str) -> Value:
    """`name` is what an error calls the data."""
    if _is_a(data, "pandas", "DataFrame"):
        return _table(data, name)
    if _is_a(data, "pandas", "Series"):
        return _series(*paired_series({name: data})[name], name)
    if _is_a(data, "pandas", "Index") or _is_a(data, "pandas.api.extensions", "ExtensionArray"):
        return _column(sys.modules["pandas"].Series(data), name)
    if _is_a(data, "numpy", "ndarray", "generic"):
        return _numpy_array(sys.modules["numpy"].asanyarray(data), name)
    if isinstance(data, Mapping):
        return _record(data.items(), name)
    if _is_row(data):
        return _nested(list(data), (len(data),), name)
    return _nested([data], (), name)


def _is_row(data: Any) -> bool:
    if isinstance(data, Sequence):
        return not isinstance(data, (str, bytes))
    return getattr(data, "ndim", 0) > 0 and not _is_a(data, "pandas", "DataFrame")


def _as_row(data: Any) -> Any:
    """Within a list, a series with texts for labels is a row of a table."""
    return data.to_dict() if _is_a(data, "pandas", "Series") and _has_row_names(data.index) else data


def _nested(items: list[Any], shape: tuple[int, ...], name: str) -> Value:
    if not _PLAIN.issuperset(map(type, items)):
        items = list(map(_as_row, items))
        if len(shape) == 1 and all(item is None or isinstance(item, Mapping) for item in items):
            keys = dict.fromkeys(key for row in items for key in row or ())
            return Rows(_record(((key, [(row or {}).get(key) for row in items]) for key in keys), name))
        if len(shape) < 8 and all(map(_is_row, items)) and len(set(map(len, items))) == 1:
            return _nested(list(itertools.chain.from_iterable(items)), (*shape, len(items[0])), name)
        if any(_is_row(item) or isinstance(item, Mapping) or _is_a(item, "pandas", "DataFrame") for item in items):
            values: list[Any] = [value_of(item, name) for item in items]
            for length in reversed(shape[1:]):
                values = [values[k:k + length] for k in range(0, len(values), length)]
            return values
        items = [_scalar(item, name) for item in items]
    return _flat(items, shape, name)


def _scalar(item: Any, name: str) -> Any:
    if type(item) in _PLAIN:
        return item
    if (pandas := sys.modules.get("pandas")) and (item is pandas.NA or item is pandas.NaT):
        return None
    if _is_a(item, "numpy", "ndarray", "generic"):
        unit = f"{item.dtype.kind}8[us]" if item.dtype.kind in "mM" else float if item.dtype.kind == "f" else item.dtype
        return _scalar(item.astype(unit).tolist(), name)
    if isinstance(item, enum.Enum):
        return _scalar(item.value, name)
    if isinstance(item, numbers.Integral):
        return int(item)
    if isinstance(item, (numbers.Real, decimal.Decimal)):
        return float(item)
    if isinstance(item, datetime.date):
        return item if isinstance(item, datetime.datetime) else datetime.datetime.combine(item, datetime.time())
    if isinstance(item, datetime.timedelta):
        return item.total_seconds()
    if isinstance(item, (str, datetime.time)) or _is_a(item, "pandas", "Interval", "Period"):
        return str(item)
    raise TypeError(f"`{name}` holds a {type(item).__name__}, which bmod has no value for: "
                    "give numbers, booleans, texts, dates, or arrays and records of them")


def _flat(items: list[Any], shape: tuple[int, ...], name: str) -> Array:
    """One text among them makes texts of them all."""
    present = [item for item in items if item is not None and item == item]
    kinds = set(map(type, present))
    if kinds and all(issubclass(kind, datetime.datetime) for kind in kinds):
        _check_clock(name, len({item.utcoffset() for item in present}) > 1,
                     any(item.time() != datetime.time() for item in present))
        seconds = (item.replace(tzinfo=datetime.timezone.utc).timestamp() if isinstance(item, datetime.datetime)
                   else math.nan for item in items)
        return Array(TIMES, shape, array.array("d", seconds))
    has_codes = int in kinds and any(type(item) is int and abs(item) > _LARGEST_WHOLE for item in present)
    if kinds <= {bool, int, float} and not has_codes:
        doubles = array.array("d", (math.nan if item is None else item for item in items))
        return Array(BOOLEANS if kinds == {bool} else NUMBERS, shape, doubles)
    positions: dict[str, int] = {}
    codes = array.array("d", (math.nan if item is None or item != item else
                              positions.setdefault(_spelling(item), len(positions)) for item in items))
    return Array(TEXTS, shape, codes, tuple(positions))


def _spelling(item: Any) -> str:
    if isinstance(item, datetime.datetime):
        return item.replace(tzinfo=None).isoformat().removesuffix("T00:00:00")
    if isinstance(item, float) and item.is_integer():
        return str(int(item))
    return str(item).lower() if isinstance(item, bool) else str(item)


def _check_clock(name: str, has_offsets: bool, has_hours: bool) -> None:
    if has_offsets and has_hours:
        warn(f"`{name}` is read by the local clock, whose offset from UTC changes within it, so differences between "
             "its times can be off by that change: convert it to UTC for elapsed time")


def _numpy_array(data: Any, name: str) -> Value:
    numpy, kind = sys.modules["numpy"], data.dtype.kind
    if data.dtype.names:
        return _record(((field, data[field]) for field in data.dtype.names), name)
    if kind in "mM":
        span = data - numpy.datetime64(0, "s") if kind == "M" else data
        seconds = _doubles(numpy.asanyarray(span / numpy.timedelta64(1, "s")))
        return Array(TIMES if kind == "M" else NUMBERS, data.shape, seconds)
    if kind in "bf" or (kind in "iu" and not _holds_codes(numpy.asarray(data))):
        return Array(BOOLEANS if kind == "b" else NUMBERS, data.shape, _doubles(data))
    return _nested(data.ravel().tolist(), data.shape, name)


def _holds_codes(integers: Any) -> bool:
    return max(int(integers.max(initial=0)), -int(integers.min(initial=0))) > _LARGEST_WHOLE


def _doubles(data: Any) -> Any:
    numpy = sys.modules["numpy"]
    doubles = data.astype(float).filled(math.nan) if hasattr(data, "filled") else data
    return numpy.ascontiguousarray(doubles, dtype=float).reshape(-1)


def _series(series: Any, has_labels: bool, name: str) -> Value:
    values = _column(series, name)
    if not has_labels or not isinstance(values, Array):
        return values
    return dataclasses.replace(values, labels=(_flat(series.index.tolist(), values.shape, name),))


def _column(series: Any, name: str) -> Value:
    pandas, dtype = sys.modules["pandas"], series.dtype
    if isinstance(dtype, pandas.DatetimeTZDtype):
        local = series.dt.tz_localize(None)
        offsets = local - series.dt.tz_convert(None)
        _check_clock(name, offsets.min() < offsets.max(), (local > local.dt.normalize()).any())
        return _column(local, name)
    if _is_a(dtype, "numpy", "dtype") and dtype.kind != "O":
        return _numpy_array(series.to_numpy(), name)
    if isinstance(dtype, pandas.CategoricalDtype):
        return _categorical(series, name)
    if dtype.kind in "bf" or (dtype.kind in "iu" and not _holds_codes(series.dropna().to_numpy(f"{dtype.kind}8"))):
        doubles = _doubles(series.to_numpy(dtype=float, na_value=math.nan))
        return Array(BOOLEANS if dtype.kind == "b" else NUMBERS, series.shape, doubles)
    try:
        codes, distinct = pandas.factorize(series)
    except TypeError:  # its cells hold lists or dicts
        return value_of(series.tolist(), name)
    values = value_of(distinct.tolist(), name)
    is_flat = isinstance(values, Array) and len(values.shape) == 1
    return _taken(values, codes) if is_flat else value_of(series.tolist(), name)


def _categorical(series: Any, name: str) -> Value:
    categories, is_ordered = series.cat.categories, series.cat.ordered
    levels = value_of(categories.tolist(), name)
    is_flat = isinstance(levels, Array) and len(levels.shape) == 1
    if not is_flat or (is_ordered and not categories.is_monotonic_increasing):  # only texts have an order of their own
        levels = _flat([_spelling(item) for item in categories], categories.shape, name)
    return dataclasses.replace(_taken(levels, series.cat.codes.to_numpy()), flags=RANKED if is_ordered else LEVELS)


def _taken(distinct: Any, codes: Any) -> Array:
    """The code -1 is `missing`."""
    numbers = sys.modules["numpy"].append(distinct.numbers, math.nan)[codes]
    return Array(distinct.kind, codes.shape, numbers, distinct.texts)


def _has_row_names(index: Any) -> bool:
    return bool(index.inferred_type == "string" and index.is_unique and not index.hasnans)


def _table(frame: Any, name: str) -> dict[str, Any]:
    """An index becomes columns if it has names. A nameless one of texts is `rowname`, as in a CSV file."""
    index = frame.index
    levels = [(title, index.get_level_values(k)) for k, title in enumerate(index.names) if title is not None]
    if not levels and _has_row_names(index):
        levels = [("rowname", index)]
    columns = [(title, level.to_series()) for title, level in levels if title not in frame.columns]
    return {title: _column(column, f"{name}[{title!r}]")
            for title, column in _titled([*columns, *frame.items()], name).items()}


def _titled(fields: Iterable[tuple[Any, Any]], name: str) -> dict[str, Any]:
    record = {}
    for key, data in fields:
        title = str(list(key)) if isinstance(key, tuple) else _spelling(_scalar(key, name))
        if title in record:
            raise ValueError(f"`{name}[{title!r}]` occurs twice")
        record[title] = data
    return record


def _record(fields: Iterable[tuple[Any, Any]], name: str) -> dict[str, Any]:
    record = _titled(fields, name)
    series = paired_series({title: data for title, data in record.items()
                            if _is_a(data, "pandas", "Series", "DataFrame")})
    return {title: _series(*series[title], f"{name}[{title!r}]") if title in series
            else value_of(data, f"{name}[{title!r}]") for title, data in record.items()}
