#!/usr/bin/env python3
"""Runs .bmod cases in the WebAssembly build, and judges them as check_cases.py does. `./dev test --web` calls it.

    check_web_cases.py PATH...
"""

from __future__ import annotations

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import check_cases

RUNNER = Path(__file__).resolve().parent.parent / "web/tests/run-scripts.ts"


def needs_command_line(path: Path) -> bool:
    """The page has no flags, so its errors name none."""
    return any(word.startswith("--") for words in check_cases.parse_case(path).errors.values() for word in words)


def main(places: list[str]) -> int:
    with subprocess.Popen(["node", RUNNER], stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as node:

        def run(path: Path, flags: list[str]) -> tuple[int, Any]:
            assert node.stdin and node.stdout
            print(json.dumps({"path": str(path.resolve()), "flags": flags}), file=node.stdin, flush=True)
            reply = json.loads(node.stdout.readline())
            if "crash" in reply:
                raise OSError(reply["crash"])
            return reply["status"], json.loads(reply["output"])

        cases = check_cases.cases_in(places)
        return check_cases.check(run, [path for path in cases if not needs_command_line(path)])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
