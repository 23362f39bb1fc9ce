# Sourced by ./dev: building, serving, testing and linting the playground.
# shellcheck shell=bash
source "$root/web/toolchain.sh"

# in_playground COMMAND...
in_playground() (
  install_toolchain
  cd "$root/web"
  [[ node_modules/.package-lock.json -nt package-lock.json ]] || with_toolchain npm ci --ignore-scripts >&2
  with_toolchain "$@"
)

build_playground() {
  need "${build_packages[@]}" ca-certificates
  install_toolchain
  [[ -f $root/build-web/Makefile ]] || {
    echo "dev: compiling bmod to WebAssembly, which takes several minutes the first time" >&2
    with_toolchain emcmake cmake -S "$root" -B "$root/build-web" --log-level=WARNING \
      -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DBMOD_TOOLCHAIN="$toolchain" >&2
  }
  with_toolchain cmake --build "$root/build-web" -j "$jobs" | { grep -E 'Building|Linking' >&2 || true; }
  cp "$root/build-web/bmod.mjs" "$root/web"  # beside the sources that import it
  in_playground node build.ts
}

# playground [--serve [PORT]]
playground() {
  [[ ${1:---serve} == --serve ]] || { usage >&2 && exit 2; }
  build_playground
  (($#)) || return 0
  need python3
  echo "The playground is at http://localhost:${2:-8000}/ until Ctrl-C"
  exec /usr/bin/python3 -m http.server --bind 127.0.0.1 --directory "$root/dist/web" "${2:-8000}" >/dev/null
}

test_playground() {
  need python3 chromium fonts-dejavu-core
  build_playground
  # Here the hard cases need much of their time limit, so a busy machine would fail them.
  find "$root/tests/cases" -mindepth 1 -maxdepth 1 ! -name hard -print0 |
    in_playground xargs -0 -n 1 -P "$jobs" /usr/bin/python3 -B ../tests/check_web_cases.py
  in_playground node --test --test-concurrency=1 'tests/*.test.ts'
}
