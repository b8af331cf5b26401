"""A seeded search over operations, types, shapes and batches, which prints every loss of over a tenth.

The peer is NumPy on one CPU thread, or PyTorch on a GPU. A small batch also races a loop over its own
members. Each result is first checked against the peer's, and a loss is timed twice.
"""

import argparse
import functools
import math
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

import reams
from cases import Array, adjoint
from contestants import Call, Contestant, Torch
from run import as_tuple

TYPES = ["float32", "float64", "complex64", "complex128"]
ALLOWANCE, LONGEST_LOOP = 1.1, 16


class Operation(NamedTuple):
    operands: str  # their axes; "nn+" is positive definite
    call: Callable[..., Any]  # of a module like numpy.linalg, and the operands
    is_cubic: bool = True
    takes_stacks: bool = True  # in NumPy


def pseudoinverse(linalg: Any, a: Any) -> Any:
    """By default PyTorch drops a value or two of a large random matrix in single precision."""
    return linalg.pinv(a) if linalg is reams.linalg else linalg.pinv(a, rtol=0)


OPERATIONS = {
    "eigh": Operation("nn+", lambda linalg, a: linalg.eigh(a)[0]),
    "eigvalsh": Operation("nn+", lambda linalg, a: linalg.eigvalsh(a)),
    "eigvals": Operation("nn", lambda linalg, a: linalg.eigvals(a)),
    "cholesky": Operation("nn+", lambda linalg, a: linalg.cholesky(a)),
    "inv": Operation("nn+", lambda linalg, a: linalg.inv(a)),
    "slogdet": Operation("nn+", lambda linalg, a: linalg.slogdet(a)[1]),
    "solve": Operation("nn+ nr", lambda linalg, a, b: linalg.solve(a, b)),
    "qr": Operation("mn", lambda linalg, a: linalg.qr(a)[1]),
    "svd": Operation("mn", lambda linalg, a: linalg.svd(a, full_matrices=False)[1]),
    "svdvals": Operation("mn", lambda linalg, a: linalg.svdvals(a)),
    "pinv": Operation("mn", pseudoinverse),
    "lstsq": Operation("mn mr", lambda linalg, a, b: linalg.lstsq(a, b)[0], takes_stacks=False),
    "matmul": Operation("mn nr", lambda linalg, a, b: linalg.matmul(a, b)),
    "vecdot": Operation("mn mn", lambda linalg, a, b: linalg.vecdot(a, b), False),
    "matrix_norm": Operation("mn", lambda linalg, a: linalg.matrix_norm(a), False),
    "one_norm": Operation("mn", lambda linalg, a: linalg.matrix_norm(a, ord=1), False),
    "row_norms": Operation("mn", lambda linalg, a: linalg.norm(a, None, -1), False),
}


class Trial(NamedTuple):
    op: str
    dtype: str
    batch: int
    m: int
    n: int
    r: int

    def shapes(self) -> list[tuple[int, ...]]:
        operands = OPERATIONS[self.op].operands.split()
        return [(self.batch, *(getattr(self, axis) for axis in axes[:2])) for axes in operands]

    def __str__(self) -> str:
        return f"{self.op:11} {self.dtype:10} {' '.join(map(str, self.shapes()))}"


def draw(rng: np.random.Generator, ops: list[str], on_cpu: bool, elements: int) -> Trial:
    """Every extent is even in its logarithm. Work is limited to that of a square of so many elements."""

    def up_to(most: float) -> int:
        return int(math.exp(rng.uniform(0, math.log(most + 1))))

    op, dtype = str(rng.choice(ops)), str(rng.choice(TYPES, p=[0.4, 0.4, 0.1, 0.1]))
    while True:
        n, r = up_to(elements**0.5), up_to(elements**0.5) if rng.random() < 0.6 else 1
        m = up_to(elements) if "m" in OPERATIONS[op].operands and rng.random() < 0.7 else n
        m, n = (n, m) if rng.random() < 0.25 else (m, n)
        is_single = rng.random() < 0.25 or (on_cpu and not OPERATIONS[op].takes_stacks)
        trial = Trial(op, dtype, 1 if is_single else up_to(elements), m, n, r)
        size = max(*map(math.prod, trial.shapes()), trial.batch * m * r * (op == "matmul"))
        if size <= elements and size * min(m, n) ** OPERATIONS[op].is_cubic <= elements**1.5 / 4:
            return trial


def make_inputs(trial: Trial, rng: np.random.Generator) -> list[Array]:
    def one(shape: tuple[int, ...], axes: str) -> Array:
        a = rng.standard_normal(shape) + (1j * rng.standard_normal(shape) if "complex" in trial.dtype else 0)
        a = a + adjoint(a) + (8 * trial.n**0.5 + 8) * np.eye(trial.n) if "+" in axes else a
        return np.ascontiguousarray(a[0] if trial.batch == 1 else a, trial.dtype)

    return list(map(one, trial.shapes(), OPERATIONS[trial.op].operands.split()))


def agree(ours: Array, theirs: Array) -> bool:
    """In the sizes of most entries, whatever their order. Some random matrices are badly conditioned."""
    ours, theirs = (np.sort(np.abs(np.atleast_1d(x)), None) for x in (ours, theirs))
    return bool(np.isfinite(ours).all() and np.median(abs(ours - theirs)) <= 1e-2 * np.median(theirs))


def least_times(clock: Contestant, calls: list[Call], milliseconds: float) -> list[float]:
    """They take turns, so that a change in the machine's speed falls on all alike."""
    least = [clock.time(call, 1)[0] for call in calls]
    for _ in range(2):
        for k, call in enumerate(calls):
            least[k] = min(least[k], *clock.time(call, int(np.clip(milliseconds / least[k], 1, 200))))
    return least


def race(trial: Trial, peer: Contestant, rng: np.random.Generator) -> str | None:
    """What to say of a loss."""
    inputs, call = list(map(peer.put, make_inputs(trial, rng))), OPERATIONS[trial.op].call
    calls: list[Call] = [functools.partial(call, x, *inputs) for x in (reams.linalg, peer.module.linalg)]
    if not agree(*(peer.get(as_tuple(f())[0][None]) for f in calls)):
        return "the results differ"
    if 1 < trial.batch <= LONGEST_LOOP:
        members = list(zip(*inputs, strict=True))
        calls.append(lambda: [call(reams.linalg, *member) for member in members])
    for milliseconds in 2, 20:
        ours, *others = least_times(peer, calls, milliseconds)
        if ours <= ALLOWANCE * min(others):
            return None
    winner = peer.name if others[0] == min(others) else "a loop"
    return f"{ours:.3g} ms, {ours / min(others):.2f} x the time of {winner}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--op", nargs="+", default=list(OPERATIONS), choices=OPERATIONS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--trials", type=int, default=500)
    parser.add_argument("--only", nargs="+", type=int, help="these trials of that seed and those operations")
    parser.add_argument("--elements", type=int, help="of an array: 2^20 on the CPU, and 2^24 on a GPU")
    options = parser.parse_args()
    on_cpu = options.device == "cpu"
    peer = (Contestant if on_cpu else Torch)(options.device)
    reams.set_num_threads(1)
    threadpool_limits(1)
    numbers, losses = options.only or range(options.trials), 0
    for number in numbers:
        rng = np.random.default_rng([options.seed, number])
        trial = draw(rng, options.op, on_cpu, options.elements or 2 ** (20 if on_cpu else 24))
        if loss := race(trial, peer, rng):
            print(f"{number:4} {trial}: {loss}", flush=True)
            losses += 1
    print(f"{losses} losses in {len(numbers)} trials")
    return losses > 0


if __name__ == "__main__":
    sys.exit(main())
