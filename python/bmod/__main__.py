"""The `bmod` command."""

import os
import sys

from ._library import native_folder


def main() -> None:
    os.execv(native_folder() / "bmod", ["bmod", *sys.argv[1:]])


if __name__ == "__main__":
    main()
