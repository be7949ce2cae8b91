# shellcheck shell=bash
# What the other scripts share. Each function installs only what is missing.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

cache=${XDG_CACHE_HOME:-$HOME/.cache}/nnc

debian_packages=(
  clang-22 lld-22 llvm-22-dev llvm-22-tools libmlir-22-dev mlir-22-tools liblld-22-dev
  libpolly-22-dev libclang-rt-22-dev libomp-22-dev libzstd-dev libstb-dev libexif-dev
  cmake ninja-build ccache g++ python3-dev python3-venv
)

conda_packages=(
  libonnx=1.22.0 libprotobuf=7.35.1 spirv-tools=2026.4 libvulkan-headers=1.4.341.0
  libvulkan-loader=1.4.341.0 vulkan-validation-layers=1.4.341.0 mesa-lavapipe=26.2.3
)

fail() {
  echo "$0: $*" >&2
  exit 1
}

need_debian() {
  command -v apt-get >/dev/null || fail "this needs Debian 12; elsewhere install: $*"
  local package missing=() root=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) =~ ^installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "as root, run: apt-get install ${missing[*]}"
    root=(sudo)
  fi
  echo "Installing ${missing[*]}"
  "${root[@]}" apt-get update -qq
  "${root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

need_conda() {
  local package complete=true action=create
  for package in "${conda_packages[@]}"; do
    compgen -G "$cache/deps/conda-meta/${package/=/-}-*.json" >/dev/null || complete=false
  done
  $complete && return 0
  command -v micromamba >/dev/null ||
    fail "install micromamba (https://mamba.readthedocs.io) and run this again"
  [[ -d $cache/deps/conda-meta ]] && action=install
  echo "Installing ${conda_packages[*]}"
  micromamba "$action" --yes --quiet --prefix "$cache/deps" \
    --override-channels --channel conda-forge "${conda_packages[@]}"
}

# Puts the Python of the tests and linters first on PATH.
need_venv() {
  local venv=$cache/test-venv
  if ! cmp -s scripts/requirements.txt "$venv/requirements.txt"; then
    echo "Installing scripts/requirements.txt"
    /usr/bin/python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet --requirement scripts/requirements.txt
    cp scripts/requirements.txt "$venv"
  fi
  PATH=$venv/bin:$PATH
}

configure() {
  need_conda
  need_debian "${debian_packages[@]}"
  cmake --preset default --log-level=WARNING >/dev/null
}

# Builds the given targets.
build() {
  cmake --build build --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "$@"
}
