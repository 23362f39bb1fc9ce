#!/usr/bin/env bash
# install_arviz.sh FOLDER: a Python with ArviZ from conda-forge, for the tests of the wheel.
set -euo pipefail

packages=(python=3.12 arviz=1.3.0 arviz-base=1.3.0 arviz-stats=1.3.2 arviz-plots=1.3.1 xarray=2026.9.0 numpy=2.5.4
  pandas=3.0.6 ipython=9.17.1 pip)

[[ -f $1/pinned && $(<"$1/pinned") == "${packages[*]}" ]] && exit
rm -rf "$1"
micromamba create --yes --quiet --no-pyc --prefix "$1" --override-channels --channel conda-forge "${packages[@]}" >&2
echo "${packages[*]}" >"$1/pinned"
