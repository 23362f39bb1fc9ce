"""Fails if an include points up the layers, or if a file's name is included by a relative path."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LAYERS = ["lang", "stdlib", "runtime", "cli", "api"]
# Within the runtime, inference knows nothing of scripts.
RUNTIME_LAYERS = {"kernel": 0, "model": 1, "infer": 2, "plan": 3, "io": 4, "query": 5, "plot": 6, "render": 7,
                  "script": 8, "session": 9}


def height(path: Path) -> tuple[int, int]:
    within = RUNTIME_LAYERS[path.parts[1]] if path.parts[0] == "runtime" else 0
    return LAYERS.index(path.parts[0]), within


def faults(path: Path) -> list[str]:
    included = map(Path, re.findall(r'^#include "(.+)"', (ROOT / path).read_text(), re.MULTILINE))
    return [f"{path} must not include {other}" for other in included
            if other.parts[0] not in LAYERS or height(other) > height(path)]


def main() -> int:
    sources = [path.relative_to(ROOT) for layer in LAYERS for path in sorted((ROOT / layer).rglob("*.[ch]pp"))]
    found = [fault for path in sources for fault in faults(path)]
    print("\n".join(found) or f"includes point one way in {len(sources)} files")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
