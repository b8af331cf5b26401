"""A seeded search over operations, types, shapes and batches, which prints every loss of over a tenth.

The peer is NumPy on one CPU thread, or PyTorch on a GPU. A batch also races a loop over its own members.
Each result is first checked against the peer's, and a loss is timed twice. A GPU's kernels are compiled
beforehand, in a process for each core.
"""

import argparse
import contextlib
import functools
import math
import multiprocessing
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

import reams
from cases import Array
from contestants import Call, Contestant, Torch

TYPES = ["float32", "float64", "complex64", "complex128"]
ALLOWANCE, SHORT_LOOP, LONG_LOOP, CHECKED_ENTRIES = 1.1, 4, 1024, 2**15


class Operation(NamedTuple):
    operands: str  # their axes; "nn+" is positive definite
    call: Callable[..., Any]  # of a module like numpy.linalg, and the operands
    is_cubic: bool = True
    takes_stacks: bool = True  # in NumPy
    share: float = 1  # of the most work that it is given on a GPU


def pseudoinverse(linalg: Any, a: Any) -> Any:
    """The libraries' default cut-offs differ."""
    return linalg.pinv(a, rtol=1e-7)


def solution(linalg: Any, a: Any, b: Any) -> Any:
    """NumPy's lstsq finds the singular values too, and PyTorch's on a GPU does not."""
    has_values = linalg is not reams.linalg or isinstance(a, np.ndarray)
    return (linalg.lstsq if has_values else reams.solve_lstsq)(a, b)[0]


OPERATIONS = {
    "eigh": Operation("nn+", lambda linalg, a: linalg.eigh(a)[0]),
    "eigvalsh": Operation("nn+", lambda linalg, a: linalg.eigvalsh(a)),
    "eigvals": Operation("nn", lambda linalg, a: linalg.eigvals(a), share=2**-14),
    "cholesky": Operation("nn+", lambda linalg, a: linalg.cholesky(a)),
    "inv": Operation("nn+", lambda linalg, a: linalg.inv(a)),
    "slogdet": Operation("nn+", lambda linalg, a: linalg.slogdet(a)[1]),
    "solve": Operation("nn+ nr", lambda linalg, a, b: linalg.solve(a, b)),
    "qr": Operation("mn", lambda linalg, a: linalg.qr(a)[1]),
    "svd": Operation("mn", lambda linalg, a: linalg.svd(a, full_matrices=False)[1]),
    "svdvals": Operation("mn", lambda linalg, a: linalg.svdvals(a)),
    "pinv": Operation("mn", pseudoinverse),
    "lstsq": Operation("mn mr", solution, takes_stacks=False),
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

    def shapes(self, count: int) -> list[tuple[int, ...]]:
        """For so many members. One alone has no batch axis."""
        operands, batch = OPERATIONS[self.op].operands.split(), [count] * (count > 1)
        return [(*batch, *(getattr(self, axis) for axis in axes[:2])) for axes in operands]

    def __str__(self) -> str:
        return f"{self.op:11} {self.dtype:10} {' '.join(map(str, self.shapes(self.batch)))}"


def draw(rng: np.random.Generator, ops: list[str], on_cpu: bool, elements: int) -> Trial:
    """Every extent is even in its logarithm. Work is limited to that of a square of so many elements."""

    def up_to(most: float) -> int:
        return int(math.exp(rng.uniform(0, math.log(most + 1))))

    op, dtype = str(rng.choice(ops)), str(rng.choice(TYPES, p=[0.4, 0.4, 0.1, 0.1]))
    most_work = elements**1.5 / 4 * (1 if on_cpu else OPERATIONS[op].share)
    while True:
        n, r = up_to(elements**0.5), up_to(elements**0.5) if rng.random() < 0.6 else 1
        m = up_to(elements) if "m" in OPERATIONS[op].operands and rng.random() < 0.7 else n
        m, n = (n, m) if rng.random() < 0.25 else (m, n)
        is_single = rng.random() < 0.25 or (on_cpu and not OPERATIONS[op].takes_stacks)
        trial = Trial(op, dtype, 1 if is_single else up_to(elements), m, n, r)
        results = {"matmul": m, "lstsq": n}.get(op, 0)  # in a column
        size = max(*map(math.prod, trial.shapes(trial.batch)), trial.batch * results * r)
        if size <= elements and size * min(m, n) ** OPERATIONS[op].is_cubic <= most_work:
            return trial


def compile_kernels(trial: Trial) -> None:
    """Which kernels a call needs does not depend on its numbers."""
    for count in {trial.batch, 1}:
        inputs = [reams.Tensor(np.zeros(shape, trial.dtype), "cuda") for shape in trial.shapes(count)]
        with contextlib.suppress(reams.linalg.LinAlgError):
            OPERATIONS[trial.op].call(reams.linalg, *inputs)


def fill_kernel_cache(trials: Sequence[Trial]) -> None:
    with ProcessPoolExecutor(len(os.sched_getaffinity(0)), multiprocessing.get_context("spawn")) as pool:
        list(pool.map(compile_kernels, trials))


def make_inputs(trial: Trial, peer: Contestant, rng: np.random.Generator) -> list[Any]:
    def normal(shape: tuple[int, ...]) -> Any:
        if isinstance(peer, Torch):  # NumPy would take longer over them than the race does
            peer.module.manual_seed(rng.integers(2**32))
            return peer.module.randn(shape, dtype=getattr(peer.module, trial.dtype), device=peer.device)
        a = rng.standard_normal(shape) + (1j * rng.standard_normal(shape) if "complex" in trial.dtype else 0)
        return a.astype(trial.dtype)

    def definite(a: Any) -> Any:
        return a + a.conj().swapaxes(-1, -2) + (8 * trial.n**0.5 + 8) * peer.put(np.eye(trial.n, dtype="f4"))

    operands = zip(trial.shapes(trial.batch), OPERATIONS[trial.op].operands.split(), strict=True)
    return [definite(normal(shape)) if "+" in axes else normal(shape) for shape, axes in operands]


def agree(ours: Array, theirs: Array) -> bool:
    """In the sizes of most entries, whatever their order. Some random matrices are badly conditioned."""
    ours, theirs = (np.sort(np.abs(x), None) for x in (ours, theirs))
    return bool(np.isfinite(ours).all() and np.median(abs(ours - theirs)) <= 1e-2 * np.median(theirs))


def is_cut(trial: Trial, inputs: list[Any]) -> bool:
    """A large random square may be short of rank in single precision. PyTorch then solves another problem."""
    return trial.op == "lstsq" and bool((reams.matrix_rank(inputs[0]) < min(trial.m, trial.n)).any())


def least_times(clock: Contestant, calls: list[Call], milliseconds: float) -> list[float]:
    """They take turns, so that a change in the machine's speed falls on all alike."""
    least = [clock.time(call, 1)[0] for call in calls]
    for _ in range(2 if max(least) < 20 * milliseconds else 1):
        for k, call in enumerate(calls):
            least[k] = min(least[k], *clock.time(call, int(np.clip(milliseconds / least[k], 1, 200))))
    return least


class PeerError(Exception):
    """PyTorch runs out of memory on some shapes, and cuSOLVER refuses others."""


def by_peer(trial: Trial, peer: Contestant, *inputs: Any) -> Any:
    try:
        return OPERATIONS[trial.op].call(peer.module.linalg, *inputs)
    except RuntimeError as error:
        raise PeerError(error) from error


def is_outrun(trial: Trial, peer: Contestant, inputs: list[Any], milliseconds: float) -> bool:
    """Whether the peer takes twice as long over a part of the batch. The whole could take it minutes."""
    count = 4
    while 4 * count <= trial.batch:
        part = functools.partial(by_peer, trial, peer, *(x[:count] for x in inputs))
        if all(peer.time(part, 1)[0] > 2 * milliseconds for _ in range(2)):
            return True
        count *= 8
    return False


def loop_over(call: Callable[..., Any], members: list[tuple[Any, ...]]) -> list[Any]:
    return [call(reams.linalg, *x) for x in members]


def race(trial: Trial, peer: Contestant, rng: np.random.Generator) -> str | None:
    """What to say of a loss."""
    inputs, call = make_inputs(trial, peer, rng), OPERATIONS[trial.op].call
    ours, theirs = (
        functools.partial(call, reams.linalg, *inputs),
        functools.partial(by_peer, trial, peer, *inputs),
    )
    first = [x[:2] for x in inputs] if trial.batch > 1 else inputs
    found, right = ours()[:2] if trial.batch > 1 else ours(), by_peer(trial, peer, *first)
    samples = (peer.get(x.reshape(-1)[:CHECKED_ENTRIES]) for x in (found, right))
    if not agree(*samples) and not is_cut(trial, first):
        return "the results differ"

    rivals: dict[str, tuple[Call, float]] = {}  # with the share of the batch that each takes
    if not is_outrun(trial, peer, inputs, min(peer.time(ours, 2))):
        rivals[peer.name] = theirs, 1
    # A short loop would stay in a CPU's caches, where the batch does not.
    for milliseconds, longest in (1, SHORT_LOOP), (10, LONG_LOOP if peer.device == "cpu" else SHORT_LOOP):
        if trial.batch > 1:
            members = list(zip(*(x[:longest] for x in inputs), strict=True))
            rivals["a loop"] = functools.partial(loop_over, call, members), len(members) / trial.batch
        own, *times = least_times(peer, [ours, *(rival for rival, _ in rivals.values())], milliseconds)
        best, winner = min((time / rivals[name][1], name) for name, time in zip(rivals, times, strict=True))
        if own <= ALLOWANCE * best:
            return None
    return f"{own:.3g} ms, {own / best:.2f} x the time of {winner}"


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
    numbers, losses = options.only or range(options.trials), 0
    rngs = [np.random.default_rng([options.seed, number]) for number in numbers]
    trials = [draw(rng, options.op, on_cpu, options.elements or 2 ** (20 if on_cpu else 24)) for rng in rngs]
    if not on_cpu:
        fill_kernel_cache(trials)
    peer = (Contestant if on_cpu else Torch)(options.device)
    reams.set_num_threads(1)
    threadpool_limits(1)
    for number, trial, rng in zip(numbers, trials, rngs, strict=True):
        try:
            loss = race(trial, peer, rng)
        except PeerError as error:
            print(f"{number:4} {trial}: {peer.name} fails: {str(error)[:40]}", flush=True)
            continue
        if loss:
            print(f"{number:4} {trial}: {loss}", flush=True)
            losses += 1
    print(f"{losses} losses in {len(numbers)} trials")
    return losses > 0


if __name__ == "__main__":
    sys.exit(main())
