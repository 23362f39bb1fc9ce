"""Bayesian models, answered exactly where that can be done and by sampling where it cannot.

>>> import bmod
>>> fit = bmod.fit("data k; p ~ Beta(1, 1); observe k ~ Binomial(8, p)", {"k": 7})
>>> fit.query("E(p)").value
0.8

In Jupyter, `%load_ext bmod` adds the cell magic `%%bmod`.
"""

from ._errors import BmodError, BmodWarning
from ._fit import Fit, fit, run
from ._magic import load_ipython_extension
from ._regression import regression
from ._result import Answer, Plot, Result

__all__ = ["Answer", "BmodError", "BmodWarning", "Fit", "Plot", "Result", "fit", "load_ipython_extension", "regression",
           "run"]
