"""Reams against MKL's compact routines and its JIT product, on one thread. Prints CSV.

It needs `pip install mkl==2024.2.2 mkl-include==2024.2.2`, which mkl.c can give its best code on any
processor. Both libraries write into outputs that they already have, and Reams also gives each status. MKL's
packing is timed, and its time is that of its best layout and chunk. Its LU does not pivot, so it gets
dominant diagonals, while Reams gets random matrices."""

import argparse
import csv
import ctypes
import functools
import importlib.metadata
import itertools
import math
import os
import statistics
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

import reams
from cases import CASES, Array, Case, adjoint, norm
from contestants import Call, Contestant
from run import Cell, make_inputs, sample, worst_error

SOURCE = Path(__file__).resolve().with_name("mkl.c")
COMPILED = SOURCE.parents[1] / "build/mkl"
OPERATIONS = ["cholesky", "qr", "inv", "solve", "matmul"]
ROW_MAJOR, COLUMN_MAJOR = 101, 102
FORMATS = {181: "baseline", 182: "avx2", 183: "avx512"}
CHUNK_BYTES = [2**14, 2**17, 2**40]  # for the first cache, for the second, and the whole batch
ROUNDS = 7
R_ALONE = Case(CASES["qr"].inputs, lambda a, r: [norm(adjoint(r) @ r - adjoint(a) @ a) / norm(a) ** 2])


class Contest(ctypes.Structure):
    _fields_ = [(name, ctypes.c_int) for name in ["layout", "format", "n", "count", "chunk"]] + [
        (name, ctypes.c_void_p) for name in ["a", "b", "result", "packed", "side", "work"]
    ]


def installed_file(package: str, name: str) -> Path:
    found = importlib.metadata.distribution(package)
    places = [Path(sys.prefix), Path(str(found.locate_file("")))]  # the second, after pip's --target
    return next(path for place in places for path in place.glob(name))


@functools.cache
def compiled(dtype: str) -> ctypes.CDLL:
    library = COMPILED / f"{dtype}.so"
    if not library.exists() or library.stat().st_mtime < SOURCE.stat().st_mtime:
        COMPILED.mkdir(parents=True, exist_ok=True)
        choice = ["-DNUMBER=float", "-DTYPE=s"] if dtype == "float32" else ["-DNUMBER=double", "-DTYPE=d"]
        parts = [installed_file("mkl", f"lib/libmkl_{x}.so.*") for x in ["intel_lp64", "sequential", "core"]]
        flags = ["-O2", "-shared", "-fPIC", f"-I{installed_file('mkl-include', 'include/mkl.h').parent}"]
        flags += [f"-Wl,--no-as-needed,-rpath,{parts[0].parent}"]
        subprocess.run(["cc", *flags, *choice, SOURCE, *parts, "-lm", "-o", library], check=True)
    loaded = ctypes.CDLL(str(library), ctypes.RTLD_GLOBAL)
    loaded.compile_product.restype = ctypes.c_void_p
    return loaded


def aligned(size: int, dtype: str) -> Array:
    room = np.zeros(size + 16, dtype)
    return room[-room.ctypes.data % 64 // room.itemsize :][:size]


def check(cell: Cell, name: str, inputs: Sequence[Array], result: Array) -> None:
    """MKL leaves the other triangle of a factor as it was."""
    some = sample(cell)
    factor = {"cholesky": np.tril, "qr": np.triu}.get(cell.op, np.asarray)(result[some])
    error = worst_error(R_ALONE if cell.op == "qr" else CASES[cell.op], [a[some] for a in inputs], [factor])
    if not error <= 10:
        sys.exit(f"{name} is off by {error:.3g} n eps in {cell}")


def compact_calls(cell: Cell, inputs: Sequence[Array], result: Array) -> Iterator[Call]:
    """All share their memory, so that none finds the caches colder than Reams does."""
    mkl, n = compiled(cell.dtype), cell.n
    if cell.op in ("inv", "solve"):
        inputs = [inputs[0] + 2 * (n + 4) * np.eye(n, dtype=cell.dtype), *inputs[1:]]
    arrays = [x.ctypes.data + x.strides[0] * np.arange(cell.batch) for x in [inputs[0], inputs[-1], result]]
    arrays += [aligned((cell.batch + 16) * n * n, cell.dtype) for _ in range(3)]

    def run(layout: int, chunk: int, _kept: Sequence[Array] = inputs) -> None:
        """The addresses alone would not keep the inputs alive."""
        sizes = layout, mkl.mkl_get_format_compact(), n, cell.batch, chunk
        contest = Contest(*sizes, *(x.ctypes.data for x in arrays))
        mkl.run_compact(getattr(mkl, cell.op), ctypes.byref(contest))

    lanes = 64 // result.itemsize
    chunks = {min(cell.batch, lanes * max(1, size // (64 * n * n))) for size in CHUNK_BYTES}
    for layout, chunk in itertools.product([ROW_MAJOR, COLUMN_MAJOR], chunks):
        result[...] = np.nan
        run(layout, chunk)
        seen = [x.mT if layout == COLUMN_MAJOR and x.shape[-1] == n else x for x in [*inputs, result]]
        check(cell, "MKL", seen[:-1], seen[-1])
        yield functools.partial(run, layout, chunk)


def product_calls(cell: Cell, inputs: Sequence[Array], result: Array) -> Iterator[Call]:
    mkl = compiled(cell.dtype)
    if not (jitter := mkl.compile_product(cell.n)):
        sys.exit(f"MKL made no kernel for {cell}")
    sizes = ctypes.c_void_p(jitter), ctypes.c_long(cell.batch), ctypes.c_long(cell.n**2)
    call = functools.partial(mkl.run_product, *sizes, *(x.ctypes for x in [*inputs, result]))
    result[...] = np.nan
    call()
    check(cell, "MKL", inputs, result)
    yield call


def least_times(cell: Cell) -> tuple[float, float]:
    """Ours and MKL's. They take turns, so that a change in the machine's speed falls on both."""
    inputs = make_inputs(cell)
    result = np.empty_like(inputs[-1])
    keywords = {"return_info": True} if CASES[cell.op].has_info else {}
    mode = ["r"] if cell.op == "qr" else []
    ours = functools.partial(getattr(reams, cell.op), *inputs, *mode, out=result, **keywords)
    ours()
    check(cell, "Reams", inputs, result)
    theirs = product_calls if cell.op == "matmul" else compact_calls
    calls: list[Call] = [ours, *theirs(cell, inputs, result)]
    clock, least = Contestant("cpu"), [math.inf] * len(calls)
    for turn in range(ROUNDS):
        for k, call in enumerate(calls):
            if k == 0 or turn < 2 or least[k] < 1.3 * min(least[1:]):
                least[k] = min(least[k], *clock.time(call, 3))
    return least[0], min(least[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--op", nargs="+", default=OPERATIONS, choices=OPERATIONS)
    parser.add_argument("--dtype", nargs="+", default=["float32", "float64"])
    parser.add_argument("--n", nargs="+", type=int, default=[3, 4, 8, 16, 32, 64])
    parser.add_argument("--elements", type=int, default=2**20, help="in a batch")
    parser.add_argument("--avx2", action="store_true", help="hold both libraries to AVX2")
    options = parser.parse_args()
    if options.avx2:
        os.environ["MKL_ENABLE_INSTRUCTIONS"] = "AVX2"
        reams.set_provider("avx2", "cpu")
    reams.set_num_threads(1)
    vectors = FORMATS[compiled(options.dtype[0]).mkl_get_format_compact()]
    writer, leads = csv.writer(sys.stdout, lineterminator="\n"), defaultdict(list)
    writer.writerow([*Cell._fields[:4], "ms", "mkl_ms", "lead", "mkl_vectors", "mkl_version"])
    for op, dtype, n in itertools.product(options.op, options.dtype, options.n):
        cell = Cell(op, dtype, n, options.elements // n**2, None)
        ours, theirs = least_times(cell)
        leads[op].append(theirs / ours)
        times = f"{ours:.4g}", f"{theirs:.4g}", f"{theirs / ours:.2f}"
        writer.writerow([*cell[:4], *times, vectors, importlib.metadata.version("mkl")])
    means = (f"{op} {statistics.geometric_mean(some):.2f}" for op, some in leads.items())
    print("geometric means of the leads:", *means, file=sys.stderr)


if __name__ == "__main__":
    main()
