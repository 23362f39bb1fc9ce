"""One session of the library."""

import os
import threading
import weakref
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ._data import value_of
from ._errors import BmodError, warn
from ._library import INTERRUPTED, OK, CValue, Program, Watcher, library
from ._progress import Progress, Watch
from ._result import Answer, Plot, Result, answer_from
from ._values import encoded, from_c, plain, to_c


@dataclass(frozen=True)
class Outcome:
    """What a call brought. Each entry is a record, as `bmod_result` describes it."""

    status: int
    entries: list[dict[str, Any]]

    def of_kind(self, *kinds: str) -> list[dict[str, Any]]:
        return [entry for entry in self.entries if plain(entry["kind"]) in kinds]

    def texts(self, kind: str) -> list[str]:
        return [plain(entry["text"]).removeprefix(f"{kind}: ").rstrip() for entry in self.of_kind(kind)]

    def answers(self) -> tuple[Answer, ...]:
        return tuple(map(answer_from, self.of_kind("answer")))

    def result(self) -> Result:
        shown: list[Answer | Plot] = [Plot(plain(entry["svg"])) if "svg" in entry else answer_from(entry)
                                      for entry in self.of_kind("answer", "plot")]
        return Result(tuple(item for item in shown if isinstance(item, Answer)),
                      tuple(item for item in shown if isinstance(item, Plot)), {}, {}, tuple(shown))

    def raise_any_error(self, kind: type[BmodError] = BmodError) -> None:
        if self.status == OK:
            return
        if self.status == INTERRUPTED or not self.of_kind("error"):
            raise kind("interrupted" if self.status == INTERRUPTED else "this needs more memory than there is")
        first = self.of_kind("error")[0]
        raise kind("\n".join(self.texts("error")), plain(first["file"]), plain(first["line"]), plain(first["column"]),
                   self.answers())

    def checked(self) -> "Outcome":
        """Warnings give the reasons, but not the names of all the answers that they concern."""
        for text in self.texts("warning"):
            warn(text)
        if unreliable := [f"`{plain(entry['name']) or 'draws'}`" for entry in self.of_kind("answer", "plot")
                          if not plain(entry["reliable"])]:
            warn(f"unreliable answers: {', '.join(unreliable)}")
        self.raise_any_error()
        return self

    def value(self) -> Any:
        return self.checked().of_kind("answer")[0]["value"]


class Session:
    """Threads that share one take turns."""

    def __init__(self, progress: Progress = None, program: Program = None) -> None:
        self._library = library(None if program is None else os.fspath(program))
        self._handle = self._library.bmod_open()
        if not self._handle:
            raise MemoryError
        weakref.finalize(self, self._library.bmod_close, self._handle).atexit = False
        self._progress = progress
        self._is_running = False
        self.lock = threading.RLock()
        self.set({"threads": len(os.sched_getaffinity(0))})

    def __reduce__(self) -> Any:
        raise TypeError("a fit cannot be copied or pickled: keep its answers, its draws, or its to_arviz()")

    def call(self, name: str, *arguments: Any) -> Outcome:
        c = self._library
        with self.lock:
            if self._is_running:
                raise RuntimeError("a fit cannot be asked from its own progress function")
            watch = Watch(self._progress)
            try:
                self._is_running = True
                c.bmod_watch(self._handle, watch.watcher, None)
                status = getattr(c, f"bmod_{name}")(self._handle, *(
                    encoded(argument) if isinstance(argument, str) else argument for argument in arguments))
            finally:
                self._is_running = False
                c.bmod_watch(self._handle, Watcher(0), None)
                watch.close()
            if watch.raised:
                raise watch.raised
            result = c.bmod_result(self._handle)
            if not result:
                raise MemoryError
            return Outcome(status, from_c(result.contents))

    def run_whole(self, how: str, text: str, file: str | None = None) -> Outcome:
        """Runs or enters the text, and then ends the run as the command would."""
        outcome = self.call(how, text, file)
        return self.call("finish") if outcome.status == OK else outcome

    def json(self) -> str:
        """The last outcome."""
        return str(self._library.bmod_result_json(self._handle).decode())

    def set(self, options: Mapping[str, Any]) -> None:
        for option, value in options.items():
            if value is not None:
                self.call("set", option, str(value)).checked()

    def bind(self, data: Any, name: str | None = None) -> None:
        """With no name, its fields fill the names that they match."""
        value = value_of(data, name or "data")
        if name is None and not isinstance(value, dict):
            raise TypeError(f"`data` must be a dict or a DataFrame, not a {type(data).__name__}")
        node = CValue()
        to_c(value, node)
        self.call("bind", name, node).checked()

    def cancel(self) -> None:
        self._library.bmod_cancel(self._handle)
