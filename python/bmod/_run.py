"""Runs a script and collects its answers."""

import json
import os
import tempfile
import warnings
from pathlib import Path
from typing import Any

from ._data import data_flags
from ._errors import BmodError, BmodWarning
from ._program import Outcome, find_program, run_program
from ._result import Answer, Result, answer_from

_FORMAT = 1


def run(source: str | os.PathLike[str], data: Any = None, *, seed: int | None = None, method: str | None = None,
        draws: int | None = None, chains: int | None = None, warmup: int | None = None, tolerance: float | None = None,
        time_limit: float | None = None, level: float | None = None, threads: int | None = None,
        posterior: bool = False, program: str | os.PathLike[str] | None = None) -> Result:
    """Runs a script: its text, or a `pathlib.Path` to its file.

    `data` fills the script's `data` names from a dict's keys or a DataFrame's columns. The arguments from `seed` to
    `threads` are the flags of `bmod run`. `posterior=True` keeps draws of the unknowns as of the script's end.
    `program` names the bmod program; by default it is taken from the variable BMOD, PATH, or the checkout's build/.

    An error in the script or its data raises BmodError. Warnings and unreliable answers are issued as BmodWarning.
    """
    settings = {"seed": seed, "method": method, "draws": draws, "chains": chains, "warmup": warmup,
                "tolerance": tolerance, "time-limit": time_limit, "level": level, "threads": threads}
    if posterior:
        from ._posterior import read_posterior
    script = _text_of(source)
    with tempfile.TemporaryDirectory(prefix="bmod-") as scratch:
        folder = Path(scratch)
        flags = ["--json", *data_flags(data, script, folder)]
        flags += [f"--{name}={value}" for name, value in settings.items() if value is not None]
        flags += [f"--draws-csv={folder / 'draws'}"] if posterior else []
        outcome = run_program(find_program(program), source, flags, folder)
        report = _report_of(outcome)
        answers = tuple(map(answer_from, report["queries"]))
        for text in _warnings_of(outcome, answers):
            warnings.warn(text, BmodWarning, stacklevel=2)
        if report["errors"]:
            error = report["errors"][0]
            raise BmodError(outcome.failure(), error["file"], error["line"], error["column"], answers)
        return Result(answers, outcome.plots, *(read_posterior(folder / "draws") if posterior else ({}, {})))


def _text_of(source: str | os.PathLike[str]) -> str:
    if not isinstance(source, str):
        return Path(source).read_text(encoding="utf-8", errors="replace")
    if source.endswith(".bmod") and os.path.isfile(source):
        raise ValueError(f"a str is a script's text; to run the file, give pathlib.Path({source!r})")
    return source


def _report_of(outcome: Outcome) -> Any:
    if outcome.status < 0 or (outcome.failed and not outcome.stdout):
        raise BmodError(outcome.failure())
    try:
        report = json.loads(outcome.stdout)
        if report["format"] == _FORMAT:
            return report
    except (ValueError, KeyError, TypeError):
        pass
    raise BmodError(f"the program did not answer in bmod's JSON format {_FORMAT}: it and this package do not match")


def _warnings_of(outcome: Outcome, answers: tuple[Answer, ...]) -> list[str]:
    """The program's warnings give the reasons, but not the names of all the answers that they concern."""
    texts = outcome.diagnostics("warning")
    if unreliable := [f"`{answer.name}`" for answer in answers if not answer.reliable]:
        texts.append(f"unreliable answers: {', '.join(unreliable)}")
    return texts
