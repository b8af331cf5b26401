#!/usr/bin/env bash
# Installs what is missing of the named groups: c, python, lint. System packages come from apt. Python packages
# go into .venv unless python3 has them all; build/python then runs whichever interpreter does.
set -euo pipefail
cd "$(dirname "$0")/.."

missing=()
need() { "${@:2}" > /dev/null 2>&1 || missing+=("$1"); }
links() { echo 'int main(void) { return 0; }' | cc -x c - -o /dev/null "$@"; }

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

# provide_python EXTRAS MODULE...
provide_python() {
    local extras=$1 python check
    check="import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, sys.argv[1:])))"
    shift
    for python in .venv/bin/python python3 none; do
        "$python" -c "$check" "$@" 2> /dev/null && break
    done
    if [ "$python" = none ]; then
        need python3-venv python3 -c 'import ensurepip'
        install_missing
        python=.venv/bin/python
        [ -x $python ] || python3 -m venv .venv
        echo "Installing Python packages into .venv"
        [ -x .venv/bin/uv ] || $python -m pip install -q uv
        .venv/bin/uv pip install -q --python $python -r pyproject.toml --extra "$extras"
    fi
    mkdir -p build
    printf '#!/bin/sh\nexec "%s" "$@"\n' "$("$python" -c 'import sys; print(sys.executable)')" > build/python
    chmod +x build/python
}

test_modules=(numpy scipy pytest xdist hypothesis threadpoolctl scikit_build_core torch dask distributed)
for group in "$@"; do
    case $group in
    c)
        need build-essential links -fopenmp
        need cmake command -v cmake
        need libopenblas-dev links -lopenblas
        install_missing
        ;;
    python)
        need pkg-config command -v pkg-config
        need libopenmpi-dev command -v mpicc
        need openmpi-bin command -v mpirun
        need python3-dev python3 -c 'import os, sysconfig; os.stat(sysconfig.get_path("include") + "/Python.h")'
        install_missing
        provide_python test "${test_modules[@]}"
        ;;
    lint)
        need clang-format command -v clang-format
        need clang-tidy command -v clang-tidy
        need libomp-dev sh -c 'ls /usr/lib/llvm-*/lib/clang/*/include/omp.h'
        install_missing
        provide_python test,lint "${test_modules[@]}" ruff mypy
        ;;
    esac
done
