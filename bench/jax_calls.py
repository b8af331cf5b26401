"""jax_calls.py: what a call of reams.jax costs under jit, beside its kernel and JAX's own function.

It runs on JAX's default device. Each time is in microseconds, and the least of 5 runs:

  kernel   the same program run from Python with no JAX, many in a row with one wait at the end
  in jit   one step of a jitted loop that holds the call
  extra    their difference
  alone    one jitted call from Python, many in a row, which adds JAX's dispatch
"""

import argparse
import functools
import time
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

import reams
import reams.jax
from reams._contexts import context
from reams._graph import Program

NAMES = ["eigh", "svd", "inv", "cholesky"]
SIZES = [(1, 3), (64, 3), (16384, 3), (1024, 32)]
STEPS = 32


def least_time(run: Callable[[int], Any]) -> float:
    """`run` makes so many calls, and waits for them."""

    def timed(count: int) -> float:
        start = time.perf_counter()
        run(count)
        return (time.perf_counter() - start) / count

    run(1)
    count = int(min(max(0.02 / timed(1), 1), 1000))
    return 1e6 * min(timed(count) for _ in range(5))


def in_jit(f: Callable[[Any], Any], a: Any) -> float:
    """The barrier makes each step depend on the last, so that XLA can neither hoist nor drop a call. Their
    number is a constant, or else XLA would wait for a GPU at each."""

    def step(_: Any, carry: Any) -> Any:
        a = jax.lax.optimization_barrier(carry)[0]
        return a, f(a)

    return alone(lambda carry: jax.lax.fori_loop(0, STEPS, step, carry), (a, f(a))) / STEPS


def alone(f: Callable[[Any], Any], a: Any) -> float:
    def run(count: int) -> None:
        for _ in range(count):
            result = jitted(a)
        jax.block_until_ready(result)

    jitted = jax.jit(f)
    return least_time(run)


def program_in(jaxpr: Any) -> Program:
    """That of its one equation, inside any jit."""
    (equation,) = jaxpr.eqns
    found: Program = (
        equation.params["call"].program if "call" in equation.params else program_in(equation.params["jaxpr"])
    )
    return found


def kernel(f: Callable[[Any], Any], a: Any, device: str) -> float:
    ctx, program = context(device), program_in(jax.make_jaxpr(f)(a))
    inputs = (reams.Tensor(np.asarray(a), device)._handle,)
    once = functools.partial(program.run, ctx, inputs, program.run(ctx, inputs, (None,) * len(program.forms)))

    def run(count: int) -> None:
        for _ in range(count):
            once()
        ctx.synchronize()

    return least_time(run)


def main() -> None:
    argparse.ArgumentParser(usage=__doc__).parse_args()
    device = "cpu" if jax.default_backend() == "cpu" else "cuda"
    print(f"JAX {jax.__version__} on {jax.devices()[0].device_kind}, float32\n")
    print("| Call | Batch, order | Kernel | In jit | Extra | JAX's own in jit | Alone | JAX's own alone |")
    print("| --- " * 8 + "|")
    for name in NAMES:
        for batch, n in SIZES:
            x = np.random.default_rng(0).standard_normal((batch, n, n), np.float32)
            a = jax.numpy.asarray(x @ x.mT + n * np.eye(n, dtype=np.float32))
            ours, theirs = getattr(reams.jax, name), getattr(jax.numpy.linalg, name)
            bare, inside = kernel(ours, a, device), in_jit(ours, a)
            times = bare, inside, inside - bare, in_jit(theirs, a), alone(ours, a), alone(theirs, a)
            print(f"| {name} | {batch}, {n} | {' | '.join(f'{t:.1f}' for t in times)} |", flush=True)


if __name__ == "__main__":
    main()
