"""Answers as pandas holds them."""

from typing import Any

from ._values import Array, Value, plain


def _index(array: Array, axes: int) -> Any:
    import pandas
    indexes = [array.index(axis) for axis in range(axes)]
    return pandas.MultiIndex.from_product(indexes) if axes > 1 else pandas.Index(indexes[0]) if axes else None


def _of_array(array: Array) -> Any:
    import pandas
    axes, values = len(array.shape), array.to_numpy()
    if axes < 2:
        return pandas.Series(values.reshape(-1), _index(array, axes))
    rows = _index(array, axes - 1)
    return pandas.DataFrame(values.reshape(len(rows), array.shape[-1]), rows, array.index(axes - 1))


def _of_distribution(fields: dict[str, Any]) -> Any:
    """A row for each element. Texts have no mean, so they give the chance of each."""
    import pandas
    if plain(fields["mean"]) is None and "pmf" in fields:
        masses, values = _of_array(fields["pmf"]["masses"]), fields["pmf"]["values"].elements()
        return masses.set_axis(values, axis=masses.ndim - 1)
    ends = fields["interval"].to_numpy().reshape(-1)
    columns = {name: fields[name].to_numpy().reshape(-1) for name in ("mean", "sd", "median")}
    rows = _index(fields["mean"], len(fields["mean"].shape))
    return pandas.DataFrame({**columns, "low": ends[0::2], "high": ends[1::2] if len(ends) > 1 else ends}, rows)


def to_pandas(value: Value) -> Any:
    import pandas
    if isinstance(value, Array):
        return _of_array(value)
    if isinstance(value, dict) and value.keys() >= {"mean", "sd", "median", "interval"}:
        return _of_distribution(value)
    columns = list(value.values()) if isinstance(value, dict) else []
    shapes = {column.shape if isinstance(column, Array) else () for column in columns}
    if len(shapes) == 1 and len(columns[0].shape if isinstance(columns[0], Array) else ()) == 1:
        rows = _index(columns[0], 1) if columns[0].labels else None
        if all(column.index(0) == columns[0].index(0) for column in columns if column.labels):
            return pandas.DataFrame({name: column.to_numpy() for name, column in zip(value, columns)}, rows)
        return pandas.DataFrame(dict(zip(value, map(_of_array, columns))))
    return pandas.Series(plain(value))
