# shellcheck shell=bash
# Sourced by the scripts beside it, which then run in the project's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

is_installed() {
  dpkg-query --show --showformat='${db:Status-Status} ${Provides}\n' 2>/dev/null "$1" | grep -q '^installed' ||
    { [ "$1" = npm ] && command -v npm >/dev/null; } # some builds of Node.js bring their own
}

# Installs what is missing of the named groups in packages.txt.
install_packages() {
  local group choices name missing=() names=()
  for group in "$@"; do
    while read -r choices; do
      for name in ${choices//|/ }; do is_installed "$name" && continue 2; done
      missing+=("$choices")
    done < <(sed -n "s/^$group: //p" scripts/packages.txt | tr ' ' '\n')
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  echo "Installing: ${missing[*]}"
  as_root apt-get update -qq
  for choices in "${missing[@]}"; do
    for name in ${choices//|/ }; do [[ $(LC_ALL=C apt-cache policy "$name") =~ Candidate:\ [0-9] ]] && break; done
    names+=("$name")
  done
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${names[@]}" >/dev/null
}

# Installs the dependencies of FOLDER/package.json under DESTINATION.
install_npm_programs() {
  cmp -s "$1/package.json" "$2/installed.json" && return 0
  mkdir -p "$2"
  cp "$1/package.json" "$2"
  npm install --prefix "$2" --no-package-lock --no-audit --no-fund --loglevel=error
  cp "$1/package.json" "$2/installed.json"
}

install_adapter_dependencies() {
  npm install --prefix packaging/tanstack --no-audit --no-fund --loglevel=error
}

# Configures with the given options and builds, in $BUILD (default: build).
build() {
  cmake -S . -B "${BUILD:-build}" -G Ninja --log-level=WARNING "$@"
  cmake --build "${BUILD:-build}" --parallel "$(nproc)"
}

# The tests make namespaces and change user, which takes root.
run_integration_tests() {
  as_root env PYTHONDONTWRITEBYTECODE=1 EXECGATE_BUILD="${BUILD:-build}" EXECGATE_SANITIZED="${EXECGATE_SANITIZED:-}" \
    /usr/bin/python3 -m pytest -q -n "$(($(nproc) + 1))" "$@"
}
