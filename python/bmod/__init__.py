"""Runs bmod scripts from Python, through the `bmod` program.

>>> import bmod
>>> script = "data k; p ~ Beta(1, 1); observe k ~ Binomial(8, p); query chance = E(p)"
>>> bmod.run(script, data={"k": 7})["chance"].value
0.8

In Jupyter, `%load_ext bmod` adds the cell magic `%%bmod`.
"""

from ._errors import BmodError, BmodWarning
from ._magic import load_ipython_extension
from ._result import Answer, Result
from ._run import run

__all__ = ["Answer", "BmodError", "BmodWarning", "Result", "load_ipython_extension", "run"]
