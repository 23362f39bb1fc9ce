"""The cell magic `%%bmod`."""

import argparse
import shlex
import sys
from typing import Any, NoReturn

from ._errors import BmodError
from ._session import Session
from ._values import plain

_SETTINGS = ("seed", "method", "draws", "chains", "warmup", "tolerance", "time_limit", "level", "threads", "draws_csv",
             "report")


class _CellError(BmodError):
    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback, which would point into this package and not at the script."""
        return f"error: {self}".splitlines()


class _Flags(argparse.ArgumentParser):
    def __init__(self) -> None:
        super().__init__("%%bmod", add_help=False, allow_abbrev=False)
        for name in _SETTINGS:
            self.add_argument(*{f"--{name}", f"--{name.replace('_', '-')}"}, dest=name)
        for flag in ("--data", "--set", "-e"):
            self.add_argument(flag, action="append", default=[])
        self.add_argument("--json", action="store_true")
        start = self.add_mutually_exclusive_group()
        start.add_argument("--new", dest="goes_on", action="store_false", default=None)
        start.add_argument("--continue", dest="goes_on", action="store_true", default=None)

    def error(self, message: str) -> NoReturn:
        raise _CellError(message)

    def read(self, line: str) -> argparse.Namespace:
        try:
            return self.parse_args(shlex.split(line, comments=True))
        except ValueError as fault:
            self.error(f"the flags cannot be read: {fault}")


class _Notebook:
    def __init__(self, variables: dict[str, Any]) -> None:
        self._variables = variables
        self._session = Session()
        self._observing: set[str] = set()  # the cells of this session that observe

    def run(self, line: str, cell: str) -> None:
        flags = _Flags().read(line)
        text = "\n".join([cell, *flags.e])
        outline = plain(self._session.call("outline", text).value())
        goes_on = outline["goes_on"] if flags.goes_on is None else flags.goes_on
        if not goes_on:
            self._session, self._observing = Session(), set()
        session = self._session
        for name in outline["data"]:
            if name in self._variables:
                session.bind(self._variables[name], name)
        for option, value in [*((name, getattr(flags, name)) for name in _SETTINGS),
                              *(("data", file) for file in flags.data), *(("set", text) for text in flags.set)]:
            if value is not None:
                session.call("set", option, value).raise_any_error(_CellError)
        outcome = session.run_whole("enter" if goes_on else "run", text)
        print(session.json(), end="") if flags.json else outcome.result()._ipython_display_()
        remarks = [f"{kind}: {remark}" for kind in ("note", "warning") for remark in outcome.texts(kind)]
        if text in self._observing and not outcome.texts("note"):
            remarks.append("warning: this cell has run before, so its observations now count again; "
                           "to count them once, run the cells again from the first")
        for remark in remarks:
            print(remark, file=sys.stderr, flush=True)
        outcome.raise_any_error(_CellError)
        if outline["observes"]:
            self._observing.add(text)


def load_ipython_extension(shell: Any) -> None:
    """What `%load_ext bmod` calls."""
    notebook = _Notebook(shell.user_ns)

    def bmod(line: str, cell: str) -> None:
        """Runs the cell as bmod statements, and shows its answers and plots.

        It goes on from the cells before it, unless it is a whole script; `--continue` and `--new` say which outright. A
        `data` name with no value takes the notebook's variable of that name. The first line also takes the flags of
        `bmod run`, as in `%%bmod --seed 2 --method mcmc`.
        """
        notebook.run(line, cell)

    shell.register_magic_function(bmod, "cell")
