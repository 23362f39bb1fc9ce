"""A script that lasts, and one that is run once."""

import dataclasses
import itertools
import os
import re
from pathlib import Path
from typing import Any, TypeAlias

from . import _library as c
from ._arviz import to_arviz
from ._library import Program
from ._progress import Progress
from ._result import Answer, Plot, Result
from ._session import Session
from ._values import Array

Source: TypeAlias = str | os.PathLike[str]


class Fit:
    """A script with its data, which can be asked and added to. `bmod.fit` and `bmod.regression` make one.

    A question fits only what it needs and has not been fitted. After an error or Ctrl-C the fit can go on. `result` has
    the answers of the script's own queries, which `fit[name]` also gives.
    """

    def __init__(self, session: Session, source: Source, model: str | None = None) -> None:
        self._session = session
        self._model = model
        self._new_names = (f"new_data_{k}" for k in itertools.count(1))
        self.result = session.run_whole("run", *_text_and_file(source)).checked().result()

    def query(self, expression: str) -> Answer:
        """Answers one question, such as "E(p)", "summary()" or "p"."""
        return self._session.call("ask", expression).checked().answers()[0]

    def run(self, statements: Source, data: Any = None) -> Result:
        """Runs more statements. New data for a name that was declared before replace the old."""
        with self._session.lock:
            if data is not None:
                self._session.bind(data)
            return self._session.call("run", *_text_and_file(statements)).checked().result()

    def summary(self) -> Answer:
        """The table of all unknowns."""
        return self.query(f"summary({self._model or ''})")

    def plot(self, arguments: str) -> Plot:
        """Takes what follows `plot` in a script."""
        return self.run(f"plot {arguments}").plots[0]

    def draws(self, expression: str, count: int | None = None) -> Any:
        """A NumPy array (chain, draw, ...), or a dict of them for a record. A `count` gives so many, as one chain."""
        if count is not None and count < 1:
            raise ValueError(f"`count` must be 1 or more, but it is {count}")
        return _to_numpy(self._session.call("draws", expression, count or 0).value())

    def predict(self, target: Any = None, /, **new: Any) -> Answer:
        """The distribution of `target` with known values replaced: `fit.predict("y", x=[1, 2])`.

        For a regression the target is the response unless it is named, and `fit.predict(frame)` gives new rows.
        """
        return self.query(self._prediction(target, new))

    def predict_draws(self, target: Any = None, /, **new: Any) -> Any:
        """The draws of what `predict` describes."""
        return self.draws(self._prediction(target, new))

    def _prediction(self, target: Any, new: dict[str, Any]) -> str:
        if not isinstance(target, str):
            if self._model is None:
                raise TypeError('name what is to be predicted, as in predict("y", x=[1, 2])')
            target, new = f"{self._model}.y", new if target is None else {"d": target, **new}
        arguments = [target]
        with self._session.lock:
            for (key, value), name in zip(new.items(), self._new_names):
                self._session.bind(value, name)
                self.run(f"data {name}")
                arguments.append(f"{key}={name}")
        return f"predict({', '.join(arguments)})"

    def to_arviz(self, model: str | None = None, *, definitions: bool = True, log_likelihood: bool = True,
                 replicates: bool = True) -> Any:
        """All that ArviZ works on, from one set of draws. `model` names a model block, such as "coin(5)"."""
        groups = c.UNKNOWNS | c.STATISTICS | c.OBSERVED
        groups |= c.DEFINITIONS * definitions | c.LOG_LIKELIHOOD * log_likelihood | c.REPLICATES * replicates
        return to_arviz(self._session.call("export", model or self._model, groups).value())

    def cancel(self) -> None:
        """From another thread: ends the question that is running, which then raises BmodError."""
        self._session.cancel()

    def __getitem__(self, key: int | str) -> Answer:
        return self.result[key]

    def __repr__(self) -> str:
        return str(self.result) or "<bmod.Fit>"

    def _ipython_display_(self) -> None:
        self.result._ipython_display_() if self.result or self.result.plots else print(self)


def _to_numpy(value: Array | dict[str, Any]) -> Any:
    return value.to_numpy() if isinstance(value, Array) else {name: _to_numpy(item) for name, item in value.items()}


def _text_and_file(source: Source) -> tuple[str, str | None]:
    if not isinstance(source, str):
        return Path(source).read_text(encoding="utf-8", errors="surrogateescape"), os.path.abspath(source)
    if source.endswith(".bmod") and os.path.isfile(source):
        raise ValueError(f"a str is a script's text; to run the file, give pathlib.Path({source!r})")
    return source, None


def fit(source: Source, data: Any = None, *, seed: int | None = None, method: str | None = None,
        draws: int | None = None, chains: int | None = None, warmup: int | None = None, tolerance: float | None = None,
        time_limit: float | None = None, level: float | None = None, threads: int | None = None,
        progress: Progress = None, program: Program = None) -> Fit:
    """Runs a script, as its text or a `pathlib.Path`, and keeps it for more questions.

    `data` fills the script's `data` names from a dict's keys or a DataFrame's columns. The arguments from `seed` to
    `threads` are the flags of `bmod run`. Progress shows at a terminal or in a notebook; `progress` may also be True,
    False, or a function of the task, the share of it that is done, and the seconds so far. `program` chooses another
    build of bmod, whose library lies beside it.

    An error in the script or its data raises BmodError. Warnings and unreliable answers are issued as BmodWarning.
    """
    session = Session(progress, program)
    session.set({"seed": seed, "method": method, "draws": draws, "chains": chains, "warmup": warmup,
                 "tolerance": tolerance, "time_limit": time_limit, "level": level, "threads": threads})
    if data is not None:
        session.bind(data)
    return Fit(session, source)


def run(source: Source, data: Any = None, *, posterior: bool = False, **options: Any) -> Result:
    """Runs a script once, with the options of `fit`. `posterior=True` keeps draws of the unknowns as of its end."""
    fitted = fit(source, data, **options)
    if not posterior:
        return fitted.result
    found = fitted._session.call("export", None, c.UNKNOWNS).value()["posterior"]
    # They are named as in the files of --draws-csv.
    arrays = {re.sub(r'[.,;" #]', "_", name) + "value" * name.endswith("__"): array for name, array in found.items()}
    return dataclasses.replace(
        fitted.result,
        posterior={name: array.to_numpy() * 1.0 if array.kind == c.BOOLEANS else array.to_numpy()
                   for name, array in arrays.items()},
        labels={name: [array.index(k) for k in range(2, len(array.shape))] for name, array in arrays.items()})
