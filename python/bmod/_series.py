"""Makes pandas' series pair up in a script as they do in pandas."""

from typing import Any


def _is_whole(index: Any) -> bool:
    return bool(index.inferred_type == "integer" and max(int(index.max()), -int(index.min())) <= 2 ** 53)


def _counts_from_zero(index: Any) -> bool:
    return _is_whole(index) and bool(index.min() == 0 and index.max() == len(index) - 1)


def _has_labels(index: Any, others: list[Any]) -> bool:
    """Nameless whole numbers that a sort or a filter could have left are the numbers of rows, and no labels."""
    if not _is_whole(index):
        return bool(index.inferred_type == "string")
    if index.name is not None:
        return True
    is_at_odds = any(len(other) == len(index) and not other.equals(index) and _is_whole(other)
                     and index.isin(other).any() for other in others)
    return not _counts_from_zero(index) and (is_at_odds or not index.is_monotonic_increasing)


def paired_series(data: dict[str, Any]) -> dict[str, tuple[Any, bool]]:
    """Each series among these series and frames, and whether its index is to label it.

    Unless it is labelled by texts, it takes the order of the first frame, or else series, that has the same rows.
    """
    distinct = {name: item.index for name, item in sorted(data.items(), key=lambda pair: -int(pair[1].ndim))
                if len(item) > 0 and item.index.is_unique and item.index.nlevels == 1 and not item.index.hasnans}
    indexes: list[Any] = []
    for index in distinct.values():
        if not any(index.equals(other) and index.name == other.name for other in indexes):
            indexes.append(index)
    paired = {}
    for name, series in data.items():
        if series.ndim > 1:
            continue
        index = series.index
        has_labels = name in distinct and _has_labels(index, indexes)
        if name in distinct and index.inferred_type != "string":
            first = next(other for other in indexes if len(other) == len(index) and
                         (other.equals(index) or other.dtype == index.dtype and index.isin(other).all()))
            series = series if first.equals(index) else series.reindex(first)
        paired[name] = (series, has_labels)
    return paired
