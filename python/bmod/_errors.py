"""What bmod's errors and warnings become in Python."""

from __future__ import annotations

import sys
import warnings
from types import FrameType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._result import Answer


class BmodError(Exception):
    """An error in a script, its data or its settings. Its text is what the command would print.

    `file`, `line` and `column` are None where the error has no place in a script. `answers` holds those that were found
    before it.
    """

    def __init__(self, text: str, file: str | None = None, line: int | None = None, column: int | None = None,
                 answers: tuple[Answer, ...] = ()) -> None:
        super().__init__(text)
        self.file = file
        self.line = line
        self.column = column
        self.answers = answers


class BmodWarning(UserWarning):
    """A warning from bmod, or an answer that failed its diagnostics."""


def warn(text: str) -> None:
    """The warning points at the line that called this package."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(text, BmodWarning, stacklevel=level)
