"""Hands data to the program."""

import itertools
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ._values import plain

_TOKEN = re.compile(r'#.*|"(?:\\["\\]|[^"\n])*"|\w+|[^\s\w]|\n')
_SPELT_NUMBER = re.compile(r"NA|(?i:nan|[-+]?inf(inity)?)")


def _data_statements(script: str) -> Iterator[list[str]]:
    """The tokens that follow each `data`, without those in brackets."""
    tokens = (token for token in _TOKEN.findall(script + "\n;") if not token.startswith("#"))
    previous = ";"
    for token in tokens:
        if token == "data" and previous in ";\n{":
            yield list(_rest_of_statement(tokens))
        else:
            previous = token


def _rest_of_statement(tokens: Iterator[str]) -> Iterator[str]:
    depth, previous = 0, "data"
    for token in tokens:
        if depth == 0 and (token in ";}" or (token == "\n" and previous not in ",=+-*/^%@")):
            return
        depth += (token in "([{") - (token in ")]}")
        if depth == 0 and token != "\n":
            yield (previous := token)


def declared_names(script: str) -> dict[str, bool]:
    """The names in a script's `data` statements, and whether each has a value there."""
    return {token: after == "="
            for tokens in _data_statements(script.removeprefix("\ufeff"))
            for before, token, after in zip([",", *tokens], tokens, [*tokens[1:], ","])
            if before == "," and token.isidentifier()}


def _is_list_of(value: Any, kind: type) -> bool:
    """Whether this is a list of that kind of item, among which some may be None."""
    return isinstance(value, list) and set(map(type, value)) - {type(None)} == {kind}


def _is_ragged(value: Any) -> bool:
    return _is_list_of(value, list) and len({len(row or ()) for row in value}) > 1


def _texts_in(value: Any) -> set[str]:
    if not isinstance(value, list):
        return {value} if isinstance(value, str) else set()
    kinds = set(map(type, value))
    if kinds & {list, dict}:
        return set().union(*map(_texts_in, value))
    return {item for item in set(value) if isinstance(item, str)} if str in kinds else set()


def _is_misread(value: Any) -> bool:
    """bmod reads "NA" and "Inf" in JSON as numbers, unless their array holds some other text."""
    if isinstance(value, dict):
        return any(map(_is_misread, value.values()))
    if _is_list_of(value, dict):
        return _is_misread(_columns(value))
    if _is_ragged(value):
        return any(map(_is_misread, value))
    texts = _texts_in(value)
    return bool(texts) and all(map(_SPELT_NUMBER.fullmatch, texts))


def _columns(rows: list[dict[str, Any] | None]) -> dict[str, Any]:
    keys = dict.fromkeys(key for row in rows for key in row or ())
    return {key: [(row or {}).get(key) for row in rows] for key in keys}


def _plain_text_like(value: Any) -> Any:
    return [_plain_text_like(item) for item in value] if isinstance(value, list) else "text"


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _write(value: Any, file: Path) -> str:
    file.write_text(json.dumps(value), encoding="ascii")
    return str(file)


def _expression(value: Any, files: Iterator[Path]) -> str:
    """An expression that keeps texts as texts: a misread array is written with one more row, of plain text."""
    if not _is_misread(value):
        return f"read({_quoted(_write(value, next(files)))})"
    if isinstance(value, str):
        return _quoted(value)
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_quoted(key)}: {_expression(item, files)}" for key, item in value.items()) + "}"
    if _is_list_of(value, dict):
        return _expression(_columns(value), files)
    if _is_ragged(value):
        raise ValueError('rows of unequal length cannot carry texts such as "NA" and "Inf" alone: give a table')
    return f"{_expression([*value, _plain_text_like(value[0])], files)}[1..{len(value)}]"


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name)).lower()


def data_flags(data: Any, script: str, folder: Path) -> list[str]:
    """Writes the data into `folder`, and gives the flags that fill the script's `data` names from there."""
    fields = {} if data is None else plain(data, "data")
    if not isinstance(fields, dict):
        raise TypeError(f"`data` must be a dict or a DataFrame, not a {type(data).__name__}")
    misread = {key: fields.pop(key) for key in list(fields) if _is_misread(fields[key])}
    files = (folder / f"data-{k}.json" for k in itertools.count(1))
    flags = []
    for name, has_default in declared_names(script).items():
        # As in bmod, a name with no default takes the one key with the same letters and digits, failing an exact match.
        keys = [*misread, *fields]
        matches = [name] if name in keys or has_default else [key for key in keys if _letters(key) == _letters(name)]
        if len(matches) == 1 and matches[0] in misread:
            flags.append(f"--set={name}={_expression(misread[matches[0]], files)}")
    return flags + [f"--data={_write(fields, folder / 'data.json')}"] if fields else flags
