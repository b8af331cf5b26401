#!/usr/bin/env bash
# Configures build/aarch64 to cross-compile, with the OpenBLAS that pip's build takes, and to run tests in qemu.
set -euo pipefail
cd "$(dirname "$0")/.."
python=build/packaging/bin/python
libraries=$PWD/build/aarch64/libraries

[ -e "$libraries/lib/libz.so" ] || $python scripts/conda_packages.py "$libraries" linux-aarch64 zlib
[ -d "$libraries/scipy_openblas32" ] || $python -m pip install -q --target "$libraries" --only-binary :all: \
    --platform manylinux_2_28_aarch64 "$(grep -o 'scipy-openblas32==[0-9.]*' pyproject.toml)"

# The processor is that of most Arm servers. On qemu's default, which has SME, OpenBLAS gives wrong eigenvalues.
cmake -S . -B build/aarch64 --log-level=WARNING -DREAMS_TESTS=ON \
    -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc \
    -DCMAKE_CROSSCOMPILING_EMULATOR="qemu-aarch64;-cpu;neoverse-n1;-L;/usr/aarch64-linux-gnu" \
    -DZLIB_ROOT="$libraries" -DREAMS_BLAS_PREFIX=scipy_ \
    -DLAPACK_LIBRARIES="$libraries/scipy_openblas32/lib/libscipy_openblas.so" > /dev/null
