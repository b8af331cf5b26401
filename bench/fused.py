"""Whole programs, fused, in float32 and with status.

python bench/fused.py [--device cuda] [--peers] [--first] [--host] [CASE...]

A time is the median over runs of calls in a row, with one wait for the device after each run. A GPU's arrays
are PyTorch's. The CPU has one thread and a sixteenth of the batch. Results are first checked on a few members
in float64 on the CPU: against NumPy, or for a gradient against the same program.
"""

import argparse
import functools
import importlib
import os
import statistics
import time
from collections.abc import Callable
from typing import Any

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", XLA_PYTHON_CLIENT_PREALLOCATE="false")
os.environ.setdefault("XLA_FLAGS", "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1")

import numpy as np

import reams
from fused_cases import NUMPY, OPERATIONS, Array, Case, all_cases, deformations, library_of_jax


def leaves(tree: Any) -> list[Array]:
    return [x for branch in tree for x in leaves(branch)] if isinstance(tree, tuple) else [tree]


def on_device(device: str, arrays: list[Array]) -> list[Array]:
    if device == "cpu":
        return arrays
    return [importlib.import_module("torch").from_numpy(a).to(device) for a in arrays]


def wait_for(device: str) -> None:
    if device != "cpu":
        importlib.import_module("torch").cuda.synchronize()


def milliseconds(call: Callable[[], Any], wait: Callable[[Any], Any], seconds: float = 0.15) -> float:
    def run(calls: int) -> float:
        began = time.perf_counter()
        for _ in range(calls):
            result = call()
        wait(result)
        return (time.perf_counter() - began) / calls

    run(1)
    once = run(1)
    calls = max(1, min(20, int(seconds / 5 / once)))
    return 1e3 * statistics.median(run(calls) for _ in range(5 if once < seconds else 2))


def relative_error(case: Case, device: str) -> float:
    arrays = case.inputs(70)
    wide = [a.astype(np.float64) for a in arrays]
    expected = case.fused()(*wide) if case.has_gradient else case.program(NUMPY, *wide)
    got, info = case.fused()(*on_device(device, arrays), return_info=True)
    pairs = zip(leaves(got), leaves(expected), strict=True)
    error = np.max([np.abs(np.array(a.tolist()) - b).max() / np.abs(b).max() for a, b in pairs])
    if info.any() or not error < 1e-4:
        raise SystemExit(f"{case.name}: wrong results, with a relative error of {error}")
    return float(error)


def time_peers(case: Case, device: str, arrays: list[Array], ours: float) -> str:
    times = {}
    if device == "cpu" and not case.has_gradient:
        times["NumPy"] = milliseconds(lambda: case.program(NUMPY, *arrays), id)
    jax = importlib.import_module("jax")
    given = jax.device_put(arrays, jax.devices("cpu" if device == "cpu" else "gpu")[0])
    compiled = jax.jit(functools.partial(case.program, library_of_jax(jax)))
    times["JAX"] = milliseconds(lambda: compiled(*given), jax.block_until_ready)
    return "".join(f"  {name} {taken:.4g} ms, {taken / ours:.1f}x" for name, taken in times.items())


def time_case(case: Case, device: str, with_peers: bool) -> None:
    error = relative_error(case, device)
    arrays = case.inputs(case.batch // 16 if device == "cpu" else case.batch)
    given = on_device(device, arrays)
    program = case.fused().trace(*given)
    taken = milliseconds(lambda: program(*given, return_info=True), lambda _: wait_for(device))
    peers = time_peers(case, device, arrays, taken) if with_peers else ""
    print(f"{case.name:20}{taken:9.4g} ms{program.kernels:4} kernels  error {error:.0e}{peers}", flush=True)


def time_first_call(case: Case, device: str) -> None:
    """Its kernels are compiled unless REAMS_CACHE_DIR has them."""
    given = [reams.Tensor(a, device) for a in case.inputs(70)]
    began = time.perf_counter()
    case.fused()(*given, return_info=True)
    reams.synchronize(device)
    print(f"{case.name:20}{1e3 * (time.perf_counter() - began):9.4g} ms for the first call", flush=True)


def enqueueing_microseconds(call: Callable[[], Any], device: str) -> float:
    times = []
    for _ in range(40):
        began = time.perf_counter()
        for _ in range(10):
            call()
        times.append(time.perf_counter() - began)
        wait_for(device)
    return 1e5 * statistics.median(times)


def time_host(case: Case, device: str) -> None:
    """On 64 members, without waiting for a GPU."""
    given, fused = on_device(device, case.inputs(64)), case.fused()
    calls = (functools.partial(f, *given, return_info=True) for f in (fused.trace(*given), fused))
    program, traced = (enqueueing_microseconds(call, device) for call in calls)
    print(f"{case.name:20}{program:9.1f} us for a Program, {traced:.1f} us traced afresh", flush=True)


def time_tracing(device: str) -> None:
    """What one more operation of each kind adds to a call. The function drops their results, so none runs."""
    (a,), count = on_device(device, deformations(1)), 50

    def microseconds(operation: Callable[[Array], Any], count: int) -> float:
        fused = reams.fuse(lambda a: [*(operation(a) for _ in range(count)), -a][-1])
        return enqueueing_microseconds(functools.partial(fused, a, return_info=True), device)

    for name, operation in OPERATIONS.items():
        more = microseconds(operation, count) - microseconds(operation, 0)
        print(f"{name:20}{more / count:9.1f} us to trace", flush=True)


def main() -> None:
    cases = {case.name: case for case in all_cases()}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(cases))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--peers", action="store_true", help="time JAX too, and on the CPU NumPy")
    parser.add_argument("--first", action="store_true", help="time each first call instead")
    parser.add_argument("--host", action="store_true", help="time the host's share of a call instead")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(cases):
        parser.error(f"there is no case {', '.join(sorted(unknown))}")
    if options.device == "cpu":
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    for name in options.cases or cases:
        if options.first:
            time_first_call(cases[name], options.device)
        elif options.host:
            time_host(cases[name], options.device)
        else:
            time_case(cases[name], options.device, options.peers)
    if options.host:
        time_tracing(options.device)


if __name__ == "__main__":
    main()
