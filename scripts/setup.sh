#!/usr/bin/env bash
# Installs what is missing of the named groups. c, clang, tools, aarch64 and eigen come from apt. python, the
# packages for tests and lint, goes into .venv unless python3 has them all in the right versions; build/python
# then runs whichever does. packaging, the tools for wheels, goes into build/packaging.
set -euo pipefail
cd "$(dirname "$0")/.."

missing=()
need() { "${@:2}" > /dev/null 2>&1 || missing+=("$1"); }
links() { echo 'int main(void) { return 0; }' | "$1" -x c - -o /dev/null "${@:2}"; }

install_missing() {
    [ ${#missing[@]} -gt 0 ] || return 0
    if ! command -v apt-get > /dev/null; then
        echo "Please install your system's equivalents of: ${missing[*]}" >&2
        exit 1
    fi
    echo "Installing ${missing[*]}"
    local root=()
    [ "$(id -u)" = 0 ] || root=(sudo)
    "${root[@]}" apt-get update -qq
    "${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${missing[@]}" > /dev/null
    missing=()
}

unmet() { "$1" scripts/unmet.py 2> /dev/null; }

provide_python() {
    local python=.venv/bin/python others
    if others=$(unmet $python); then # somebody may be trying those versions on purpose
        [ -z "$others" ] || echo ".venv has ${others//$'\n'/; }. Remove it to get the versions that CI tests." >&2
    elif others=$(unmet python3) && [ -z "$others" ]; then
        python=python3
    else
        need python3-venv python3 -c 'import ensurepip'
        install_missing
        echo "Installing Python packages into .venv"
        [ -x .venv/bin/uv ] || { python3 -m venv .venv && $python -m pip install -q uv; }
        .venv/bin/uv pip install -q --python $python -r pyproject.toml --extra test,lint
    fi
    mkdir -p build
    printf '#!/bin/sh\nexec "%s" "$@"\n' "$($python -c 'import sys; print(sys.executable)')" > build/python
    chmod +x build/python
}

provide_packaging() {
    [ ! -x build/packaging/bin/auditwheel ] || return 0
    need python3-venv python3 -c 'import ensurepip'
    install_missing
    python3 -m venv build/packaging
    build/packaging/bin/python -m pip install -q 'py-rattler==0.28.*' 'auditwheel==6.*' patchelf
}

for group in "$@"; do
    case $group in
    c)
        need build-essential links cc
        need cmake command -v cmake
        need libopenblas-dev links cc -lopenblas
        need zlib1g-dev links cc -lz
        ;;
    clang)
        for tool in clang clang-format clang-tidy; do need $tool command -v $tool; done
        need libclang-rt-dev links clang -fsanitize=address
        ;;
    tools)
        need pkg-config command -v pkg-config
        need libopenmpi-dev command -v mpicc
        need openmpi-bin command -v mpirun
        need python3-dev python3 -c 'import os, sysconfig; os.stat(sysconfig.get_path("include") + "/Python.h")'
        ;;
    aarch64)
        need gcc-aarch64-linux-gnu command -v aarch64-linux-gnu-gcc
        need libc6-dev-arm64-cross links aarch64-linux-gnu-gcc
        need qemu-user command -v qemu-aarch64
        ;;
    eigen) need libeigen3-dev pkg-config eigen3 ;;
    esac
done
install_missing
[[ " $* " != *" python "* ]] || provide_python
[[ " $* " != *" packaging "* ]] || provide_packaging
