"""`regression` in one line."""

import numbers
from collections.abc import Mapping
from typing import Any

from ._fit import Fit
from ._progress import Progress
from ._session import Session

_SETTINGS = ("seed", "method", "draws", "chains", "warmup", "tolerance", "time_limit", "level", "threads")
_COLUMNS = ("trials", "weights", "censored")


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _code(prior: Any) -> str:
    if isinstance(prior, Mapping):
        return "{" + ", ".join(f"{_quoted(name)}: {_code(item)}" for name, item in prior.items()) + "}"
    if not isinstance(prior, (str, numbers.Real)):
        raise TypeError(f'a prior is a number or a text such as "Normal(0, 1)", not a {type(prior).__name__}')
    return str(prior)


def regression(formula: str, data: Any, family: str | None = None, *, priors: Mapping[str, Any] | str | None = None,
               progress: Progress = None, **options: Any) -> Fit:
    """Fits `m = regression(formula, d, ...)` to a frame, so that questions speak of `m.b`, `m.y` and `d`.

    The options are those of `regression` in a script, and the settings of `bmod.fit`. `trials`, `weights` and
    `censored` name a column, or hold values. `priors` is such as {"x": "Normal(0, 1)", "sigma": 2}.
    """
    session = Session(progress)
    session.set({name: options.pop(name, None) for name in _SETTINGS})
    given = {"d": data}
    arguments = [_quoted(formula), "d"]
    for name, value in {"family": family, **options}.items():
        if isinstance(value, str):
            arguments.append(f"{name}=d[{_quoted(value)}]" if name in _COLUMNS else f"{name}={_quoted(value)}")
        elif value is not None:
            given[f"given_{name}"] = value
            arguments.append(f"{name}=given_{name}")
    if priors is not None:
        arguments.append(f"priors={_code(priors)}")
    session.bind(given)
    return Fit(session, f"data {', '.join(given)}\nm = regression({', '.join(arguments)})\nquery summary(m)", "m")
