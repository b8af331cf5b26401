#!/usr/bin/env bash
# Builds dist/reams-*-manylinux_2_28_x86_64.whl, by a compiler that sees the headers and libraries of glibc 2.28
# and none of this system's.
set -euo pipefail
cd "$(dirname "$0")/.."
toolchain=$PWD/build/manylinux
trap 'rm -rf build/unaudited' EXIT

[ -x "$toolchain/bin/x86_64-conda-linux-gnu-gcc" ] || build/packaging/bin/python scripts/conda_packages.py \
    "$toolchain" linux-64 gcc_impl_linux-64=12 sysroot_linux-64=2.28 zlib python=3.11 pip

# Without its specs, conda's gcc writes no path of the toolchain into what it links.
find "$toolchain/lib/gcc" -name specs -delete
CC=$toolchain/bin/x86_64-conda-linux-gnu-gcc "$toolchain/bin/python" -m pip wheel -q --no-deps . \
    -w build/unaudited -C cmake.define.ZLIB_ROOT="$toolchain"
rm -f dist/reams-*.whl
PATH=$PWD/build/packaging/bin:$PATH auditwheel repair --plat manylinux_2_28_x86_64 --only-plat -w dist \
    build/unaudited/*.whl
