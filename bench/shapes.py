"""Looks for cliffs on a GPU: what other sizes, types, strides and spectra cost beside the grid's."""

import argparse
import csv
import functools
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cases import CASES, Array, adjoint
from contestants import Torch
from run import BATCHES, Cell, compile_ahead, make_inputs, median_ms, next_size, reams_call

OFF_THE_GRID = [5, 6, 9, 12, 17, 24, 33, 48, 65, 100, 129, 200]
COMPLEX = {"float32": "complex64", "float64": "complex128"}
DISTINCT_ELEMENTS = 2**18  # a batch repeats as many matrices as hold this many, and two at least
LIMITS = {"size": 1.1, "complex": 4, "transposed": 1.5, "sliced": 1.5, "clustered": 2, "graded": 2}


class Ratio(NamedTuple):
    op: str
    dtype: str
    n: int
    change: str
    ratio: float
    usual_ms: float


def sliced(a: Any) -> Any:
    """The same matrices, as corners of larger ones."""
    batch, rows, cols = a.shape
    return a.new_zeros(batch, rows + 1, cols + 1)[:, :rows, :cols].copy_(a)


LAYOUTS: dict[str, Callable[[Any], Any]] = {"transposed": lambda a: a.mT.contiguous().mT, "sliced": sliced}


@functools.lru_cache(2)
def with_spectrum(change: str, dtype: str, n: int, count: int) -> Array:
    """Hermitian, so that the spectrum is both the eigenvalues and the singular values."""
    generator, eps = np.random.default_rng(n), np.finfo(dtype).eps
    if change == "graded":
        values = np.geomspace(1, 10 * eps, n)
    else:
        values = 1 + np.arange(n) % 2 + 10 * eps * generator.random((count, 1, n))
    q = np.linalg.qr(generator.standard_normal((count, n, n)))[0]
    return np.asarray(q * values @ adjoint(q), dtype)


def milliseconds(holder: Torch, cell: Cell, change: str = "") -> float:
    count = min(cell.batch, max(2, DISTINCT_ELEMENTS // cell.n**2))
    if change in ("clustered", "graded"):
        inputs = [with_spectrum(change, cell.dtype, cell.n, count)]
    else:
        inputs = make_inputs(cell._replace(batch=count))
    arrays = [holder.put(a).repeat(-(-cell.batch // count), 1, 1)[: cell.batch] for a in inputs]
    if change in LAYOUTS:
        arrays = list(map(LAYOUTS[change], arrays))
    call = reams_call(cell.op, arrays)
    call()
    return median_ms(holder, call)


def variations(usual: Cell) -> Iterator[tuple[str, Cell]]:
    yield from (("size", usual._replace(n=n)) for n in OFF_THE_GRID if next_size(n) == usual.n)
    yield "complex", usual._replace(dtype=COMPLEX[usual.dtype])
    yield from ((change, usual) for change in LAYOUTS)
    if usual.op in ("eigh", "svd"):
        yield from ((change, usual) for change in ["clustered", "graded"])


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, epilog="! marks a ratio past its limit.")
    parser.add_argument("--op", nargs="+", default=list(CASES), choices=list(CASES))
    parser.add_argument("--dtype", nargs="+", default=list(COMPLEX), choices=list(COMPLEX))
    parser.add_argument("--n", nargs="+", type=int, default=list(BATCHES), choices=list(BATCHES))
    parser.add_argument("--change", nargs="+", default=list(LIMITS), choices=list(LIMITS))
    parser.add_argument("--csv", type=Path, help="write the times to this file")
    return parser.parse_args()


def main() -> int:
    options, holder, ratios = parse_options(), Torch("cuda"), []
    cells = [Cell(op, t, n, BATCHES[n], None) for t in options.dtype for n in options.n for op in options.op]
    varied = {usual: [v for v in variations(usual) if v[0] in options.change] for usual in cells}
    compile_ahead(cells + [cell for some in varied.values() for _, cell in some], holder)
    for usual, some in varied.items():
        usual_ms = milliseconds(holder, usual)
        line = f"{usual.op:8} {usual.dtype} {usual.n:4} {usual_ms:8.4f} ms"
        for change, cell in some:
            ms = milliseconds(holder, cell, change)
            ratios.append(
                Ratio(usual.op, usual.dtype, cell.n, change, round(ms / usual_ms, 2), round(usual_ms, 4))
            )
            mark = "" if ms <= LIMITS[change] * usual_ms else "!"
            line += f"  {f'n={cell.n}' if change == 'size' else change} {ms / usual_ms:.2f}{mark}"
        print(line, flush=True)
    if options.csv:
        with options.csv.open("w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows([Ratio._fields, *ratios])
    return 0


if __name__ == "__main__":
    sys.exit(main())
