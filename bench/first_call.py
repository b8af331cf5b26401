"""The time that a first call on a GPU spends on compiling, and then on loading from the cache. Prints CSV."""

import argparse
import csv
import itertools
import multiprocessing
import os
import sys
import tempfile
from collections.abc import Sequence

import reams
from cases import CASES
from run import BATCHES, Cell, make_inputs, reams_call


def first_call_ms(cell: Cell, cache: str) -> float:
    os.environ.update(REAMS_CACHE_DIR=cache, CUDA_CACHE_DISABLE="1")  # NVRTC has a cache of its own
    reams_call(cell.op, [reams.Tensor(a, "cuda") for a in make_inputs(cell)])()
    loads = [e for e in reams.events("cuda") if e.name.startswith(("compile", "load cached"))]
    seconds = covered = 0.0
    for began, ended in sorted(
        (e.cumulative - e.delta, e.cumulative) for e in loads
    ):  # some run side by side
        seconds += max(ended - max(began, covered), 0)
        covered = max(covered, ended)
    return 1e3 * seconds


def in_new_processes(cells: Sequence[Cell], caches: Sequence[str], jobs: int) -> list[float]:
    with multiprocessing.get_context("fork").Pool(jobs, maxtasksperchild=1) as pool:
        return pool.starmap(first_call_ms, zip(cells, caches, strict=True), chunksize=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--op", nargs="+", default=list(CASES), choices=list(CASES))
    parser.add_argument("--dtype", nargs="+", default=["float32", "float64", "complex64", "complex128"])
    parser.add_argument("--n", nargs="+", type=int, default=list(BATCHES))
    parser.add_argument("--jobs", type=int, default=1, help="processes that compile at once")
    options = parser.parse_args()
    cells = [Cell(op, t, n, 16, None) for op, t, n in itertools.product(options.op, options.dtype, options.n)]
    with tempfile.TemporaryDirectory() as folder:
        caches = [f"{folder}/{k}" for k in range(len(cells))]
        cold = in_new_processes(cells, caches, options.jobs)
        cached = in_new_processes(cells, caches, 1)  # a load would wait while another process starts CUDA
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow([*Cell._fields[:4], "compile_ms", "cached_ms"])
    writer.writerows(
        [*cell[:4], f"{a:.0f}", f"{b:.1f}"] for cell, a, b in zip(cells, cold, cached, strict=True)
    )


if __name__ == "__main__":
    main()
