"""Checks and times the operations of more_cases.py on the grid's batches, beside SciPy on one CPU thread, or
beside PyTorch, CuPy and JAX on a GPU. `ldl_solve` includes the factoring. It prints CSV."""

import argparse
import functools
import itertools
import math
import sys
from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

import reams
from cases import Array
from contestants import Contestant, array_holder, installed
from more_cases import CASES, Way
from run import BATCHES, Cell, as_tuple, median_ms, next_size, random_stack, sample

ENOUGH_MS = 15  # a peer that takes so long on part of the batch is scaled from that


def time_reams(cell: Cell, holder: Contestant, inputs: Sequence[Array]) -> tuple[float, float, float]:
    """Also times a copy of as many bytes, and gives the error in units of max(n, 8) eps."""
    case, some = CASES[cell.op], sample(cell)
    call = functools.partial(case.call or getattr(reams, cell.op), *map(holder.put, inputs), return_info=True)
    arrays = [a[some] for a in inputs] + [holder.get(result, some) for result in as_tuple(call()[0])]
    error = np.max(case.errors(*(a.astype(np.float64) for a in arrays)))
    copy = holder.copier(cell.batch * sum(a[0].nbytes for a in arrays) // 2)
    return median_ms(holder, call), median_ms(holder, copy), error / max(cell.n, 8) / np.finfo(cell.dtype).eps


def time_peer(peer: Contestant, way: Way, inputs: Sequence[Array]) -> float:
    function, whole = functools.partial(way, peer.module), len(inputs[0])
    if peer.name == "jax":
        traced = peer.module.jit(function)
        function = functools.partial(lambda *arrays: peer.module.block_until_ready(traced(*arrays)))
    for batch in sorted({min(whole, max(2, whole // share)) for share in (1024, 32, 1)}):
        call = functools.partial(function, *(peer.put(a[:batch]) for a in inputs))
        try:
            call()
        except RuntimeError as error:
            print(f"{peer.name} fails: {str(error).splitlines()[0]}", file=sys.stderr)
            return math.inf
        if (ms := median_ms(peer, call, 5)) > ENOUGH_MS:
            break
    return ms * whole / batch


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--op", nargs="+", default=list(CASES), choices=CASES)
    parser.add_argument("--dtype", nargs="+", default=["float32", "float64"], choices=["float32", "float64"])
    parser.add_argument("--n", nargs="+", type=int, default=list(BATCHES))
    parser.add_argument("--share", type=int, default=1, help="divides the batches")
    parser.add_argument("--alone", action="store_true", help="times no peer")
    options = parser.parse_args()
    holder = array_holder(options.device) if options.device != "cpu" else Contestant("cpu")
    peers = [] if options.alone else [holder] if options.device == "cpu" else list(installed(options.device))
    reams.set_num_threads(1)
    threadpool_limits(1)
    print("op,dtype,n,batch,error,ms,copy_ms,peer,peer_ms,lead")
    worst = 0.0
    for op, dtype, n in itertools.product(options.op, options.dtype, options.n):
        cell = Cell(op, dtype, n, max(BATCHES[next_size(n)] // options.share, 1), None)
        stacks = map(functools.partial(random_stack, dtype, n, cell.batch), itertools.count())
        inputs = [np.ascontiguousarray(a, dtype) for a in CASES[op].inputs(stacks.__next__)]
        ms, copy_ms, error = time_reams(cell, holder, inputs)
        times = [
            (time_peer(p, way, inputs), p.name) for p in peers for way in CASES[op].peers.get(p.name, [])
        ]
        peer_ms, name = min(times, default=(math.nan, ""))
        peer = f"{name.replace('numpy', 'scipy')},{peer_ms:.4g},{peer_ms / ms:.3g}"
        print(op, dtype, n, cell.batch, f"{error:.2g},{ms:.4g},{copy_ms:.4g}", peer, sep=",", flush=True)
        worst = np.maximum(worst, error)
    return not worst <= 10


if __name__ == "__main__":
    sys.exit(main())
