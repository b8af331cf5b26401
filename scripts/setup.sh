#!/usr/bin/env bash
# Installs what is missing of the named groups. c, clang, tools and eigen come from apt. python, the packages
# for tests and lint, goes into .venv unless python3 has them all; build/python then runs whichever does.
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

has_modules() {
    "$1" -c 'import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, sys.argv[1:])))' \
        numpy scipy pytest xdist hypothesis threadpoolctl torch jax dask distributed ruff mypy 2> /dev/null
}

provide_python() {
    local python=.venv/bin/python
    if has_modules $python; then
        :
    elif has_modules python3; then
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

for group in "$@"; do
    case $group in
    c)
        need build-essential links cc -fopenmp
        need cmake command -v cmake
        need libopenblas-dev links cc -lopenblas
        ;;
    clang)
        for tool in clang clang-format clang-tidy; do need $tool command -v $tool; done
        need libclang-rt-dev links clang -fsanitize=address
        need libomp-dev links clang -fopenmp
        ;;
    tools)
        need pkg-config command -v pkg-config
        need libopenmpi-dev command -v mpicc
        need openmpi-bin command -v mpirun
        need python3-dev python3 -c 'import os, sysconfig; os.stat(sysconfig.get_path("include") + "/Python.h")'
        ;;
    eigen) need libeigen3-dev pkg-config eigen3 ;;
    esac
done
install_missing
[[ " $* " != *" python "* ]] || provide_python
