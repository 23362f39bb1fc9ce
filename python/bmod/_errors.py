"""What bmod's errors and warnings become in Python."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._result import Answer


class BmodError(Exception):
    """An error in a script, its data or its settings. Its text is what the program printed.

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
