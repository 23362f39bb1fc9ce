"""Builds the wheel, for pip and for `./dev wheel`. It needs no Python package, so it works offline.

The library is built by CMake in the checkout's build/, with any further options in the variable CMAKE_ARGS.
"""

import base64
import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VERSION = re.findall(r"^project\(bmod VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text(encoding="utf-8"), re.M)[0]
TAG = "py3-none-" + re.sub(r"\W", "_", sysconfig.get_platform())
INFORMATION = {
    "METADATA": f"""Metadata-Version: 2.1
Name: bmod
Version: {VERSION}
Summary: Bayesian models, answered exactly where that can be done and by sampling where it cannot
License: MIT
Requires-Python: >=3.11
Provides-Extra: posterior
Requires-Dist: numpy; extra == "posterior"
Provides-Extra: notebook
Requires-Dist: ipython; extra == "notebook"
Provides-Extra: arviz
Requires-Dist: arviz; extra == "arviz"
""",
    "WHEEL": f"Wheel-Version: 1.0\nGenerator: bmod\nRoot-Is-Purelib: false\nTag: {TAG}\n",
    "entry_points.txt": "[console_scripts]\nbmod = bmod.__main__:main\n",
}


def built_bundle() -> Path:
    build = ROOT / "build"
    environment = {**os.environ, "CCACHE_BASEDIR": str(ROOT), "CCACHE_NOHASHDIR": "1"}
    options = ["-DCMAKE_CXX_COMPILER_LAUNCHER=ccache"] if shutil.which("ccache") else []
    options += shlex.split(os.environ.get("CMAKE_ARGS", ""))
    try:
        if not (build / "Makefile").exists():
            subprocess.run(["cmake", "-S", ROOT, "-B", build, *options], env=environment, check=True)
        subprocess.run(["cmake", "--build", build, "--target", "bundle", "-j", str(len(os.sched_getaffinity(0)))],
                       env=environment, check=True)
    except (OSError, subprocess.CalledProcessError) as failure:
        sys.exit(f"bmod could not be built: {failure}\nIt needs the Debian packages that `./dev build` installs.")
    return build / "bundle"


def digest_of(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")


def write_wheel(bundle: Path, folder: Path) -> str:
    information = f"bmod-{VERSION}.dist-info"
    files = {f"bmod/{file.name}": file for file in (ROOT / "python/bmod").iterdir() if file.is_file()}
    files |= {f"bmod/_native/{file.name}": file for file in [*bundle.glob("library/*"), *bundle.glob("program/*")]}
    files |= {f"{information}/licenses/{file.name}": file for file in (bundle / "licenses").iterdir()}
    contents = {name: file.read_bytes() for name, file in sorted(files.items())}
    contents |= {f"{information}/{name}": text.encode() for name, text in INFORMATION.items()}
    record = [f"{name},sha256={digest_of(data)},{len(data)}" for name, data in contents.items()]
    contents[f"{information}/RECORD"] = "\n".join([*record, f"{information}/RECORD,,\n"]).encode()

    wheel = folder / f"bmod-{VERSION}-{TAG}.whl"
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(wheel.with_suffix(".part"), "w") as archive:
        for name, data in contents.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if "/_native/" in name else 0o100644) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return wheel.with_suffix(".part").replace(wheel).name


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    return write_wheel(built_bundle(), Path(wheel_directory))


if __name__ == "__main__":
    print(Path(sys.argv[1], build_wheel(sys.argv[1])))
