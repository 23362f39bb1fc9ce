"""Fails if an include points up the layers, if a front end passes the door, or if a path is relative."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LAYERS = ["lang", "stdlib", "runtime", "cli", "api"]
FRONT_ENDS = ["cli", "api"]
DOORS = [("runtime", "session"), ("runtime", "render")]
# Within the runtime, inference knows nothing of scripts.
RUNTIME_LAYERS = {"kernel": 0, "model": 1, "infer": 2, "plan": 3, "io": 4, "query": 5, "plot": 6, "render": 7,
                  "script": 8, "session": 9}


def height(path: Path) -> tuple[int, int]:
    within = RUNTIME_LAYERS[path.parts[1]] if path.parts[0] == "runtime" else 0
    return LAYERS.index(path.parts[0]), within


def may_include(path: Path, other: Path) -> bool:
    if path.parts[0] in FRONT_ENDS:
        return other.parts[0] == path.parts[0] or other.parts[:2] in DOORS
    return other.parts[0] in LAYERS and height(other) <= height(path)


def faults(path: Path) -> list[str]:
    included = map(Path, re.findall(r'^#include "(.+)"', (ROOT / path).read_text(), re.MULTILINE))
    return [f"{path} must not include {other}" for other in included if not may_include(path, other)]


def main() -> int:
    sources = [path.relative_to(ROOT) for layer in LAYERS for path in sorted((ROOT / layer).rglob("*.[ch]pp"))]
    found = [fault for path in sources for fault in faults(path)]
    print("\n".join(found) or f"includes point one way in {len(sources)} files")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
