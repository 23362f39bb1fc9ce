"""Finds the bmod program and calls it."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlparse

from ._errors import BmodError

FINISHED, UNRELIABLE, INTERRUPTED = 0, 3, 130


def _checkout() -> Path:
    """The checkout that holds this package, or that pip installed it from."""
    packages = Path(__file__).resolve().parents[1]
    for record in packages.glob("bmod-*.dist-info/direct_url.json"):
        origin = json.loads(record.read_text(encoding="utf-8"))
        if "dir_info" in origin:
            return Path(unquote(urlparse(origin["url"]).path)).parent
    return packages.parent


def find_program(program: str | os.PathLike[str] | None) -> str:
    named, origin = (program, "`program`") if program else (os.environ.get("BMOD"), "the variable BMOD")
    if named:
        if found := shutil.which(os.path.expanduser(named)):
            return found
        raise FileNotFoundError(f"{origin} names {os.fspath(named)}, which is not a program that can be run")
    if found := shutil.which("bmod") or shutil.which(str(_checkout() / "build" / "bmod")):
        return found
    raise FileNotFoundError("the bmod program was not found: build it in its checkout, put it on PATH, "
                            "or name it in the variable BMOD or the argument `program`")


@dataclass(frozen=True)
class Outcome:
    status: int
    stdout: str
    stderr: str
    plots: tuple[str, ...]

    @property
    def failed(self) -> bool:
        return self.status not in (FINISHED, UNRELIABLE)

    def diagnostics(self, kind: str) -> list[str]:
        """Each "error" or "warning" as it was printed, with its excerpt and hint."""
        printed = re.split(r"^(?=error: |warning: )", self.stderr, flags=re.MULTILINE)
        return [text.removeprefix(f"{kind}: ").rstrip() for text in printed if text.startswith(f"{kind}: ")]

    def failure(self) -> str:
        if self.status < 0:
            return f"bmod was ended by signal {-self.status}\n{self.stderr}".rstrip()
        return "\n".join(self.diagnostics("error")) or self.stderr.strip() or f"bmod ended with status {self.status}"


def run_program(program: str, source: str | os.PathLike[str], flags: list[str], folder: Path) -> Outcome:
    """Runs a script's text or file. `folder` is scratch space, whose path is kept out of messages."""
    script, text = ("-", source) if isinstance(source, str) else (os.path.abspath(source), "")
    plots = folder / "plots"
    try:
        done = subprocess.run([program, "run", script, f"--plots={plots}", *flags], input=text, capture_output=True,
                              encoding="utf-8", errors="replace")
    except OSError as error:
        raise BmodError(f"{program} could not be run: {error.strerror}") from error
    if done.returncode == INTERRUPTED:
        raise KeyboardInterrupt
    files = sorted(plots.glob("plot-*.svg"), key=lambda file: int(file.stem.removeprefix("plot-")))
    return Outcome(done.returncode, done.stdout, done.stderr.replace(f"{folder}{os.sep}", ""),
                   tuple(file.read_text(encoding="utf-8") for file in files))
