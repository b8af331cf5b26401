"""Reams against NVIDIA's cuSolverDx, on the grid up to n = 128. Prints CSV, and then the mean lead.

It needs CuPy and `pip install nvidia-libmathdx-cu13`. cuSolverDx is called from inside a kernel, so
cusolverdx.cu gives it one. Of several layouts and blocks, the fastest whose results meet the bound counts. It
writes into outputs that it already has, and neither screens nor scales its input, while Reams's time is that
of a whole call.
"""

import argparse
import functools
import itertools
import math
import statistics
import sys
from collections.abc import Sequence

import numpy as np

from cases import CASES, Array
from contestants import CuPy, array_holder
from cusolverdx_kernels import CALLS, Kernel, build, candidates
from run import BATCHES, Cell, compile_ahead, make_inputs, median_ms, sample, time_reams, worst_error

ORDERS = [n for n in BATCHES if n <= 128]


def output_shapes(op: str, n: int) -> list[tuple[int, ...]]:
    square = (n, n)
    several: dict[str, list[tuple[int, ...]]] = {
        "svd": [square, (n,), square],
        "eigh": [(n,), square],
        "qr": [square, square],
        "solve": [(n, 1)],
    }
    return several.get(op, [square])


def time_kernel(
    kernel: Kernel, cell: Cell, peer: CuPy, inputs: Sequence[Array], given: Sequence[Array]
) -> float:
    """Infinite if it does not fit the card, or its results are wrong."""
    cupy, some = peer.module, sample(cell)
    module = cupy.RawModule(path=str(kernel.path))
    threads, members, shared = cupy.ndarray(3, "int32", module.get_global("launch_shape")).tolist()
    if shared > cupy.cuda.Device().attributes["MaxSharedMemoryPerBlockOptin"] or cell.batch % members:
        return math.inf
    function = module.get_function("contest")
    function.max_dynamic_shared_size_bytes = shared
    outputs = [cupy.empty((cell.batch, *shape), cell.dtype) for shape in output_shapes(cell.op, cell.n)]
    for output in outputs:
        output.view("uint8").data.memset(255, output.nbytes)
    arrays = given[0], given[-1], *(3 * outputs)[:3], cupy.empty(cell.batch, "int32")
    call = functools.partial(function, (cell.batch // members,), (threads,), arrays, shared_mem=shared)
    (once,) = peer.time(call, 1)
    error = worst_error(CASES[cell.op], [a[some] for a in inputs], [peer.get(x, some) for x in outputs])
    if not error <= 10:
        print(f"{kernel.path.stem} is off by {error:.3g} n eps", file=sys.stderr)
        return math.inf
    return median_ms(peer, call, once=4 * once)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--op", nargs="+", default=list(CALLS), choices=CALLS)
    parser.add_argument("--dtype", nargs="+", default=["float32", "float64"], choices=["float32", "float64"])
    parser.add_argument("--n", nargs="+", type=int, default=ORDERS, choices=ORDERS)
    parser.add_argument(
        "--build", type=int, metavar="SM", help="only link the kernels, such as 90 for an H100"
    )
    options = parser.parse_args()
    grid = itertools.product(options.dtype, options.n, options.op)
    cells = [Cell(op, dtype, n, BATCHES[n], None) for dtype, n, op in grid]
    architecture = options.build or int(CuPy("cuda").module.cuda.Device().compute_capability)
    kernels = {cell: list(candidates(cell.op, cell.dtype, cell.n, architecture)) for cell in cells}
    for kernel in itertools.chain(*kernels.values()):
        build(kernel)
    if options.build:
        return 0

    holder, peer, leads, all_right = array_holder("cuda"), CuPy("cuda"), [], True
    compile_ahead(cells, holder)
    print("op,dtype,n,batch,ms,cusolverdx_ms,manner,lead")
    for cell in cells:
        inputs = make_inputs(cell)
        ours, _, error = time_reams(cell, holder, inputs)
        given = [peer.put(a) for a in inputs]
        ms, manner = min((time_kernel(k, cell, peer, inputs, given), k.manner) for k in kernels[cell])
        theirs = f"{ms:.4g},{manner},{ms / ours.ms:.3g}" if np.isfinite(ms) else ",,"
        print(*cell[:4], f"{ours.ms:.4g}", theirs, sep=",", flush=True)
        leads += [ms / ours.ms] if np.isfinite(ms) else []
        all_right &= error <= 10
    print(f"The lead in {len(leads)} cells: {statistics.geometric_mean(leads):.3g}", file=sys.stderr)
    return not all_right


if __name__ == "__main__":
    sys.exit(main())
