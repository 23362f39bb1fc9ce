#!/usr/bin/env bash
# make_r_package.sh BUNDLE FOLDER: writes FOLDER/bmod_VERSION.tar.gz, from r/ and the library that CMake has bundled.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cp -R "$root/r" "$work/bmod"
mkdir -p "$work/bmod/inst/include/bmod" "$2"
cp "$root/api/include/bmod/bmod.h" "$work/bmod/inst/include/bmod"
cp -R "$1/library" "$work/bmod/inst/lib"
cp -R "$1/licenses" "$work/bmod/inst/licenses"
(cd "$work" && R CMD build --no-manual bmod >&2)
package=$(basename "$work"/bmod_*.tar.gz)
mv "$work/$package" "$2"
echo "$2/$package"
