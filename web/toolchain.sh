# Sourced by web/dev.sh. Installs the pinned tools that compile C++ to WebAssembly, in a cache that clones share.
# shellcheck shell=bash

compiler_packages=(emscripten=4.0.9 clang=21.1.8 nodejs=26.10.0 libhwy=1.4.0)  # Debian's Highway has no doubles here
# Emscripten's package depends on Binaryen 117, which does not know this Clang's features.
optimiser_packages=(binaryen=121)
# The library that is more than headers is compiled from the source of Debian's package.
source_packages=(utf8proc)

toolchain=${XDG_CACHE_HOME:-$HOME/.cache}/bmod/web-toolchain

# install_part NAME INSTALLER PACKAGE...: it starts afresh if the packages have changed, or it was cut short.
install_part() {
  local folder=$toolchain/$1
  [[ -f $folder/.installed && $(<"$folder/.installed") == "${*:3}" ]] && return
  echo "dev: installing ${*:3} in $folder" >&2
  rm -rf "$folder"
  "$2" "$folder" "${@:3}" >&2
  echo "${*:3}" >"$folder/.installed"
}

from_conda_forge() {
  command -v micromamba >/dev/null || { echo "dev: the web build needs micromamba, to install Emscripten" && exit 1; }
  micromamba create -y -q --override-channels -c conda-forge -p "$@"
}

# With lists of its own, so that it needs no root and leaves the system's as they are.
from_debian_sources() (
  mkdir -p "$1"/apt/{parts,lists/partial} && cd "$1/apt"
  apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' 'Origin: Debian' | sort -u >sources.list
  local apt=(apt-get -qq -o Dir::Etc::SourceList="$PWD/sources.list" -o Dir::Etc::SourceParts="$PWD/parts"
    -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD" -o APT::Sandbox::User="$(id -un)") package
  "${apt[@]}" update
  "${apt[@]}" source --download-only "${@:2}"
  for package in "${@:2}"; do
    mkdir "../$package" && tar -xf "$package"_*.orig.tar.* -C "../$package" --strip-components=1
  done
  rm -r "$1/apt"
)

install_toolchain() {
  install_part compiler from_conda_forge "${compiler_packages[@]}"
  install_part optimiser from_conda_forge "${optimiser_packages[@]}"
  install_part sources from_debian_sources "${source_packages[@]}"
}

# Its Python, Node.js and Clang stand in front of the system's for this command alone.
with_toolchain() {
  PATH=$toolchain/compiler/bin:$PATH EM_BINARYEN_ROOT=$toolchain/optimiser "$@"
}
