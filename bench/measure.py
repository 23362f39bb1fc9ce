"""Running a program, and what it cost."""

import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Mapping, Optional, Sequence, Union

BMOD = str(Path(os.environ.get("BMOD", Path(__file__).parent.parent / "build" / "bmod")).resolve())
UNRELIABLE = 3  # bmod's exit status


@dataclass
class Cost:
    cpu_s: float
    wall_s: float
    peak_mb: float
    output: str
    is_reliable: bool


def measure(command: Sequence[Union[str, Path]], folder: Path, env: Optional[Mapping[str, str]] = None,
            allows_unreliable: bool = False) -> Cost:
    """GNU time gives the peak, since a child's own figure starts from the size of this process."""
    peak = folder / "peak"
    with open(folder / "output", "w+") as output:
        start = time.perf_counter()
        child = subprocess.Popen(["/usr/bin/time", "-f", "%M", "-o", peak, *command], cwd=folder, stdout=output,
                                 stderr=subprocess.STDOUT, env=env)
        _, status, usage = os.wait4(child.pid, 0)
        wall_s = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        text = output.read()
    if child.returncode != 0 and not (allows_unreliable and child.returncode == UNRELIABLE):
        raise RuntimeError(f"{command[0]} ended with status {child.returncode}: {text[-400:]}")
    return Cost(usage.ru_utime + usage.ru_stime, wall_s, int(peak.read_text()) / 1024, text, child.returncode == 0)


def print_row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def print_heading(*titles: str) -> None:
    print_row(*titles)
    print("|---" * len(titles) + "|")
