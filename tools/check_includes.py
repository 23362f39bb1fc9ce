"""Fails if an include points from a room to a later one, or if the runtime names a family of distributions."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOP = ["lang", "stdlib", "runtime", "api", "cli"]
# A room may include itself and those before it. A folder's own files are a room apart from those listed within it.
ROOMS = [
    "lang/base", "lang/syntax", "lang/numeric", "lang/graph", "lang/values", "lang/ir",
    "stdlib", "stdlib/functions", "stdlib/distributions", "stdlib/conjugate", "stdlib/regression",
    "runtime/kernel", "runtime/model",
    "runtime/infer", "runtime/infer/diagnose", "runtime/infer/reduce", "runtime/infer/optimise",
    "runtime/infer/quadrature", "runtime/infer/sample",
    "runtime/plan", "runtime/io", "runtime/query", "runtime/plot", "runtime/render", "runtime/script",
    "runtime/session", "runtime/editor", "api", "cli",
]


def room_of(path: Path) -> str | None:
    room = next((str(folder) for folder in path.parents if str(folder) in ROOMS), None)
    is_divided = any(other.startswith(f"{room}/") for other in ROOMS)
    return None if is_divided and str(path.parent) != room else room


def wrong_includes(path: Path, text: str) -> list[str]:
    own = room_of(path)
    if own is None:
        return [f"{path} is in no room: give its folder a place in {Path(__file__).name}"]
    rooms = {name: room_of(Path(name)) for name in re.findall(r'^#include "(.+)"', text, re.MULTILINE)}
    return [f"{path} must not include {name}" for name, room in rooms.items()
            if room is None or ROOMS.index(room) > ROOMS.index(own)]


def family_names() -> list[str]:
    table = (ROOT / "stdlib/distributions/table.cpp").read_text()
    names: list[str] = re.findall(r'^    \{"(\w+)",', table, re.MULTILINE)
    assert "Normal" in names, "the table of distributions has changed its layout"
    return names


def named_families(path: Path, text: str, families: list[str]) -> list[str]:
    """A simulator can take any name, so only a family's traits say what it is."""
    if path.parts[0] not in ("runtime", "stdlib"):
        return []
    patterns = [r"\b(?:dist|prior|likelihood|family)(?:\.|->)name\(\)(?: *[!=]=|\.(?:starts|ends)_with)"]
    if path.parts[0] == "runtime":
        patterns.append(f'"(?:{"|".join(families)})"')
    return [f"{path}:{number} goes by a family's name: ask for its traits"
            for number, line in enumerate(text.splitlines(), 1) if re.search("|".join(patterns), line)]


def main() -> int:
    sources = {path.relative_to(ROOT): path.read_text()
               for top in TOP for path in sorted((ROOT / top).rglob("*.[ch]pp"))}
    families = family_names()
    found = [fault for path, text in sources.items()
             for fault in wrong_includes(path, text) + named_families(path, text, families)]
    print("\n".join(found) or f"includes point one way, and no rule goes by a family's name, in {len(sources)} files")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
