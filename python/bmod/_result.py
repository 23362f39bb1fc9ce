"""The answers of a run."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

_NOT_FINITE = ("inf", "-inf", "nan")


@dataclass(frozen=True)
class Answer:
    """The answer to one `query`, with the fields of `bmod run --json`.

    `value` is a number, boolean, text, list or dict, with None for `missing`. `error` has its shape, or its mean's if
    it is a distribution. `diagnostics` is empty unless the answer was sampled.
    """

    name: str
    value: Any
    error: Any
    method: str
    reliable: bool
    diagnostics: dict[str, float]
    line: int


@dataclass(frozen=True, eq=False)
class Result:
    """A script's answers, by position or by name. Where a name is repeated, it gives the last answer.

    `plots` holds the text of an SVG picture for each `plot`. After `run(..., posterior=True)`, `posterior` has a NumPy
    array of shape (chain, draw, ...) for each unknown, and `labels` has the labels of each further axis.
    """

    answers: tuple[Answer, ...]
    plots: tuple[str, ...] = field(repr=False)
    posterior: dict[str, Any] = field(repr=False)
    labels: dict[str, list[list[Any]]] = field(repr=False)

    def __getitem__(self, key: int | str) -> Answer:
        if not isinstance(key, str):
            return self.answers[key]
        by_name = {answer.name: answer for answer in self.answers}
        if key not in by_name:
            raise KeyError(f"no answer is named {key!r}; the names are {list(by_name)}")
        return by_name[key]

    def __contains__(self, name: object) -> bool:
        return any(answer.name == name for answer in self.answers)

    def __iter__(self) -> Iterator[Answer]:
        return iter(self.answers)

    def __len__(self) -> int:
        return len(self.answers)


def _holds_words(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_holds_words, value))
    return isinstance(value, str) and value not in _NOT_FINITE


def _with_floats(value: Any) -> Any:
    """JSON spells the numbers that are not finite as texts. Among other texts they are texts."""
    if isinstance(value, dict):
        return {key: _with_floats(item) for key, item in value.items()}
    if _holds_words(value):
        return value
    if isinstance(value, list):
        return [_with_floats(item) for item in value]
    return float(value) if isinstance(value, str) else value


def answer_from(query: dict[str, Any]) -> Answer:
    return Answer(query["name"], _with_floats(query["value"]), _with_floats(query["error"]), query["method"],
                  query["reliable"], _with_floats(query.get("diagnostics", {})), query["line"])
