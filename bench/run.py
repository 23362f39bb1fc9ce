"""Runs the benchmarks that are named, or all of them, and prints Markdown tables."""

import sys
from typing import Callable

import calibration
import differential
import editor
import multilevel
import packages
import scale
import speed

BENCHMARKS: dict[str, Callable[[], None]] = {
    module.__name__: module.main for module in (speed, multilevel, scale, calibration, differential, editor, packages)}

if __name__ == "__main__":
    names = sys.argv[1:] or list(BENCHMARKS)
    if not set(names) <= set(BENCHMARKS):
        sys.exit(f"the benchmarks are {', '.join(BENCHMARKS)}")
    for name in names:
        print(f"\n## {name}\n")
        BENCHMARKS[name]()
