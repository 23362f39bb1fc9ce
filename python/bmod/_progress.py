"""What happens in Python while the library works: progress is shown, and signals are heard."""

import sys
from collections.abc import Callable, Generator
from typing import Any, TypeAlias

from ._library import Watcher

Progress: TypeAlias = bool | Callable[[str, float, float], object] | None


class Watch:
    """Over one call. Whatever is raised meanwhile, as by Ctrl-C, halts the call and is kept in `raised`."""

    def __init__(self, progress: Progress) -> None:
        self.raised: BaseException | None = None
        self._progress = progress
        self._width = 0
        self._beats = self._follow()
        next(self._beats)
        self.watcher = Watcher(self._beats.send)

    def _follow(self) -> Generator[int, Any, None]:
        """A function would meet a waiting signal before its `try`, and ctypes would drop the exception."""
        try:
            while True:
                beat = (yield 0).contents
                self._show(beat.task.decode(), beat.done, beat.seconds)
        except GeneratorExit:
            raise
        except BaseException as error:
            self.raised = error
        yield 1

    def _show(self, task: str, done: float, seconds: float) -> None:
        if callable(self._progress):
            self._progress(task, done, seconds)
        elif seconds > 0.5 and (self._progress or (self._progress is None and _is_watched())):
            line = f"{task}: {seconds:.0f} s so far" + (f", {done:.0%} done" if done > 0 else "")
            self._width = max(self._width, len(line))
            print(f"\r{line:{self._width}}", end="", file=sys.stderr, flush=True)

    def close(self) -> None:
        self._beats.close()
        if self._width:
            print(f"\r{'':{self._width}}\r", end="", file=sys.stderr, flush=True)


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
