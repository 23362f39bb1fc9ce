#!/usr/bin/env python3
"""Prints the functions that short runs call, the commonest first, for packaging/link_order.txt.

    order_functions.py BMOD SCRIPT...
"""

import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count
from pathlib import Path

SHORT_RUN_S = 0.07
FEWEST_USERS = 2


def functions_called(bmod: Path, script: Path, flags: list[str]) -> set[str]:
    """None for a long run, whose start does not matter."""
    with tempfile.TemporaryDirectory() as folder:
        calls = Path(folder, "calls")
        command = [str(bmod), "run", str(script), "--draws-csv", folder, *flags]
        try:
            subprocess.run(command, capture_output=True, timeout=SHORT_RUN_S)
        except subprocess.TimeoutExpired:
            return set()
        tracer = ["valgrind", "--tool=callgrind", "--demangle=no", "--compress-strings=no"]
        subprocess.run([*tracer, f"--callgrind-out-file={calls}", *command], capture_output=True)
        return set(re.findall(r"^fn=([\w.]+)", calls.read_text(), re.MULTILINE))


def main(bmod: Path, scripts: list[Path]) -> None:
    symbols = subprocess.run(["nm", "--defined-only", bmod], capture_output=True, text=True, check=True).stdout
    # The routines of each instruction set lie together already, and valgrind may not run the one that users do.
    # Of a constructor's or destructor's two names, the section has the later.
    addresses = {name: at for at, name in re.findall(r"(\w+) [tTwW] (\S+)", symbols) if "N_AVX" not in name}
    sections = {at: name for name, at in sorted(addresses.items())}
    with ThreadPoolExecutor(cpu_count()) as pool:
        runs = list(pool.map(lambda k: functions_called(bmod, scripts[k], ["--json"] * (k % 2)), range(len(scripts))))
    runs = [{sections[addresses[name]] for name in run & addresses.keys()} for run in runs]
    users = {name: [k for k, run in enumerate(runs) if name in run] for name in sections.values()}
    common = [name for name in users if len(users[name]) >= FEWEST_USERS]
    print(*sorted(common, key=lambda name: (-len(users[name]), users[name], name)), sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), [Path(name) for name in sys.argv[2:]])
