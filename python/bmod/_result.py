"""Answers and plots."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ._frames import to_pandas
from ._values import Array, plain


@dataclass(frozen=True)
class Answer:
    """The answer to one `query`, with the fields of `bmod run --json`. It prints as the command would print it.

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
    text: str = field(default="", compare=False, repr=False)
    _arrays: Any = field(default=None, compare=False, repr=False)

    def __str__(self) -> str:
        return self.text

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(self.text)

    def to_numpy(self) -> Any:
        if not isinstance(self._arrays, Array):
            raise TypeError(f"`{self.name}` is no array: use to_pandas(), or ask for one of its fields")
        return self._arrays.to_numpy().copy()

    def to_pandas(self) -> Any:
        """A DataFrame of a table, a matrix or a distribution; a Series of a vector or any other record."""
        return to_pandas(self._arrays).copy()


class Plot(str):
    """The text of an SVG picture, which shows itself in a notebook."""

    def _repr_svg_(self) -> str:
        return str(self)

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text("<bmod plot>")


@dataclass(frozen=True, eq=False)
class Result:
    """A script's answers, by position or by name. Where a name is repeated, it gives the last answer.

    `plots` holds a Plot for each `plot`. After `run(..., posterior=True)`, `posterior` has a NumPy array of shape
    (chain, draw, ...) for each unknown, and `labels` has the labels of each further axis.
    """

    answers: tuple[Answer, ...]
    plots: tuple[Plot, ...] = field(repr=False)
    posterior: dict[str, Any] = field(repr=False)
    labels: dict[str, list[list[Any]]] = field(repr=False)
    _in_order: tuple[Answer | Plot, ...] = field(default=(), repr=False)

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

    def __str__(self) -> str:
        return "\n".join(map(str, self.answers))

    def _ipython_display_(self) -> None:
        """It makes no HTML: answers are plain text, and plots are the library's SVG."""
        from IPython.display import display
        for item in self._in_order:
            print(item, flush=True) if isinstance(item, Answer) else display(item)


def answer_from(entry: dict[str, Any]) -> Answer:
    fields = {key: plain(entry[key]) for key in ("name", "value", "error", "method", "reliable", "diagnostics", "line")}
    return Answer(**fields, text=plain(entry["text"]).rstrip("\n"), _arrays=entry["value"])
