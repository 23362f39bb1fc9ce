"""The cell magic `%%bmod`. It makes no HTML: answers are plain text, and plots are the program's SVG."""

import shlex
import sys
import tempfile
from pathlib import Path
from typing import Any

from ._data import data_flags, declared_names
from ._errors import BmodError
from ._program import find_program, run_program


class _CellError(BmodError):
    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback, which would point into this package and not at the script."""
        return f"error: {self}".splitlines()


def load_ipython_extension(shell: Any) -> None:
    """What `%load_ext bmod` calls."""
    from IPython.display import display

    def bmod(line: str, cell: str) -> None:
        """Runs the cell as a bmod script, and shows its answers and plots.

        A `data` name with no value in the script takes the notebook's variable of that name. The first line takes the
        flags of `bmod run`, as in `%%bmod --seed 2 --method mcmc`.
        """
        wanted = [name for name, has_value in declared_names(cell).items() if not has_value]
        data = {name: shell.user_ns[name] for name in wanted if name in shell.user_ns}
        with tempfile.TemporaryDirectory(prefix="bmod-") as scratch:
            flags = data_flags(data, cell, Path(scratch)) + shlex.split(line)
            outcome = run_program(find_program(None), cell, flags, Path(scratch))
        print(outcome.stdout, end="", flush=True)
        for warning in outcome.diagnostics("warning"):
            print(f"warning: {warning}", file=sys.stderr, flush=True)
        for plot in outcome.plots:
            display({"image/svg+xml": plot, "text/plain": "<bmod plot>"}, raw=True)
        if outcome.failed:
            raise _CellError(outcome.failure())

    shell.register_magic_function(bmod, "cell")
