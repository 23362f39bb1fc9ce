"""Runs the benchmarks that are named, or all of them, and prints Markdown tables."""

import sys

import calibration
import scale
import speed

BENCHMARKS = {"speed": speed.main, "scale": scale.main, "calibration": calibration.main}

if __name__ == "__main__":
    names = sys.argv[1:] or list(BENCHMARKS)
    if not set(names) <= set(BENCHMARKS):
        sys.exit(f"the benchmarks are {', '.join(BENCHMARKS)}")
    for name in names:
        print(f"\n## {name}\n")
        BENCHMARKS[name]()
