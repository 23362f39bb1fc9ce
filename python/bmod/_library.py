"""The C interface, as <bmod/bmod.h> declares it."""

import ctypes
import functools
import os
import shutil
from ctypes import POINTER, c_char_p, c_double, c_int, c_size_t, c_void_p
from pathlib import Path

OK, INTERRUPTED = 0, 3
NOTHING, NUMBERS, BOOLEANS, TEXTS, RECORD, LIST, TIMES = range(7)
LEVELS, RANKED, BY_ROWS = 1, 2, 4
UNKNOWNS, DEFINITIONS, STATISTICS, LOG_LIKELIHOOD, REPLICATES, OBSERVED = (1 << k for k in range(6))


class CValue(ctypes.Structure):
    pass


CValue._fields_ = [("kind", c_int), ("flags", c_int), ("name", c_char_p), ("rank", c_size_t),
                   ("shape", POINTER(c_size_t)), ("numbers", POINTER(c_double)), ("labels", POINTER(CValue)),
                   ("count", c_size_t), ("texts", POINTER(c_char_p)), ("items", POINTER(CValue))]


class CProgress(ctypes.Structure):
    _fields_ = [("context", c_void_p), ("task", c_char_p), ("done", c_double), ("seconds", c_double)]


Watcher = ctypes.CFUNCTYPE(c_int, POINTER(CProgress))


Program = str | os.PathLike[str] | None


def native_folder(program: Program = None) -> Path:
    """The first that has the library: the folder of `program`, a wheel's own, that of what BMOD names, and build/."""
    package = Path(__file__).resolve().parent

    def folder_of(name: Program) -> Path:
        return Path(shutil.which(name or "") or package).resolve().parent

    if program and not shutil.which(program):
        raise FileNotFoundError(f"`program` names {program}, which is not a program that can be run")
    for folder in (folder_of(program), package / "_native", folder_of(os.environ.get("BMOD")),
                   package.parents[1] / "build"):
        if (folder / "libbmod.so").exists():
            return folder
    raise FileNotFoundError("bmod's library was not found: install the package with pip, or run `./dev build`")


@functools.cache
def library(program: str | None = None) -> ctypes.CDLL:
    """Each call of it releases the GIL."""
    c = ctypes.CDLL(str(native_folder(program) / "libbmod.so"))
    for name, result, *arguments in [
        ("open", c_void_p),
        ("close", None, c_void_p),
        ("set", c_int, c_void_p, c_char_p, c_char_p),
        ("bind", c_int, c_void_p, c_char_p, POINTER(CValue)),
        ("run", c_int, c_void_p, c_char_p, c_char_p),
        ("enter", c_int, c_void_p, c_char_p, c_char_p),
        ("finish", c_int, c_void_p),
        ("outline", c_int, c_void_p, c_char_p),
        ("ask", c_int, c_void_p, c_char_p),
        ("draws", c_int, c_void_p, c_char_p, c_size_t),
        ("export", c_int, c_void_p, c_char_p, c_int),
        ("result", POINTER(CValue), c_void_p),
        ("result_json", c_char_p, c_void_p),
        ("watch", None, c_void_p, Watcher, c_void_p),
        ("cancel", None, c_void_p),
        ("is_missing", c_int, c_double),
    ]:
        function = getattr(c, f"bmod_{name}")
        function.restype, function.argtypes = result, arguments
    return c
