"""Reads the files of `--draws-csv`. This module alone needs NumPy."""

import itertools
import json
import re
from pathlib import Path
from typing import Any

import numpy


def _read_chain(file: Path) -> tuple[str, list[str], Any]:
    """The comments above the header, the header, and the draws."""
    comments = ""
    with file.open(encoding="utf-8", newline="\n") as lines:
        while (line := lines.readline()).startswith("#"):
            comments += line
        return comments, line.rstrip("\n").split(","), numpy.loadtxt(lines, delimiter=",", ndmin=2)


def _comment(comments: str, title: str) -> str | None:
    found = re.search(f"^# {re.escape(title)}: (.*)", comments, re.MULTILINE)
    return found[1] if found else None


def read_posterior(folder: Path) -> tuple[dict[str, Any], dict[str, list[list[Any]]]]:
    """Each unknown's draws, by chain and draw, and the labels of its own axes."""
    chains = [_read_chain(folder / f"chain-{k + 1}.csv") for k in range(len(list(folder.glob("chain-*.csv"))))]
    comments, header, _ = chains[0]
    table = numpy.stack([rows for _, _, rows in chains])
    texts = numpy.array(json.loads(_comment(comments, "texts by number") or "[]"))
    posterior, labels = {}, {}
    for name, group in itertools.groupby(enumerate(header), lambda column: column[1].partition(".")[0]):
        if name.endswith("__"):
            continue
        positions, titles = zip(*group)
        shape = [int(index) for index in titles[-1].split(".")[1:]]
        draws = table[:, :, positions[0]:positions[-1] + 1].reshape(*table.shape[:2], *shape, order="F")
        is_text = _comment(comments, f"elements of {name}") == "texts"
        posterior[name] = texts[draws.astype(int) - 1] if is_text else draws
        listed = (_comment(comments, f"labels of axis {k + 1} of {name}") for k in range(len(shape)))
        labels[name] = [json.loads(axis) if axis else list(range(1, n + 1)) for axis, n in zip(listed, shape)]
    return posterior, labels
