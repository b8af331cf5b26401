"""A seeded search over operations, types, shapes, layouts and batches. It prints every loss of over a tenth.

The peer is NumPy on one CPU thread, or PyTorch on a GPU. A batch also races a loop over its own members.
Each result is first checked against the peer's, and a loss is timed twice. A GPU's kernels are compiled
beforehand, in a process for each core.
"""

import argparse
import contextlib
import functools
import multiprocessing
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import reams
from cases import Array
from contestants import Call, Contestant, Torch
from losses_cases import IN_NUMPY, OPERATIONS, Operand, Trial, draw

ALLOWANCE, SHORT_LOOP, LONG_LOOP, CHECKED_ENTRIES = 1.1, 4, 1024, 2**15


def laid_out(operand: Operand, make: Callable[[tuple[int, ...]], Any]) -> Any:
    if not operand.is_transposed:
        return make(operand.shape)
    *batch, rows, cols = operand.shape
    stored = make((*batch, cols, rows))
    if isinstance(stored, reams.Tensor):
        return stored.as_strided(operand.shape, (*stored.strides[:-2], 1, rows))
    return stored.mT


def compile_kernels(trial: Trial) -> None:
    """Which kernels a call needs does not depend on its numbers."""

    def zeros(shape: tuple[int, ...]) -> reams.Tensor:
        return reams.Tensor(np.zeros(shape, trial.dtype), "cuda")

    for count in {trial.batch, 1}:
        with contextlib.suppress(reams.LinAlgError):
            trial.by_reams(*(laid_out(x, zeros) for x in trial.operands(count)))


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

    def marked(mark: str, shape: tuple[int, ...]) -> Any:
        a = normal(shape)
        if mark == "+":
            return a + a.conj().mT + (8 * trial.n**0.5 + 8) * peer.put(np.eye(trial.n, dtype="f4"))
        if mark == "=":  # the libraries measure complex pivots differently
            return a + a.conj()
        return a / max(shape[-2:]) ** 0.5 if mark == "~" else a

    return [laid_out(x, functools.partial(marked, x.mark)) for x in trial.operands(trial.batch)]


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


def loop_over(trial: Trial, members: list[list[Any]]) -> list[Any]:
    return [trial.by_reams(*x) for x in members]


def race(trial: Trial, peer: Contestant, rng: np.random.Generator) -> str | None:
    """What to say of a loss."""
    inputs = make_inputs(trial, peer, rng)
    ours, theirs = (
        functools.partial(trial.by_reams, *inputs),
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
            members = [[x[k % len(x)] for x in inputs] for k in range(min(longest, trial.batch))]
            rivals["a loop"] = functools.partial(loop_over, trial, members), len(members) / trial.batch
        own, *times = least_times(peer, [ours, *(rival for rival, _ in rivals.values())], milliseconds)
        best, winner = min((time / rivals[name][1], name) for name, time in zip(rivals, times, strict=True))
        if own <= ALLOWANCE * best:
            return None
    return f"{own:.3g} ms, {own / best:.2f} x the time of {winner}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--op", nargs="+", choices=OPERATIONS, help="all that the peer has")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--trials", type=int, default=500)
    parser.add_argument("--only", nargs="+", type=int, help="these trials of that seed and those operations")
    parser.add_argument("--elements", type=int, help="of an array: 2^20 on the CPU, and 2^24 on a GPU")
    options = parser.parse_args()
    on_cpu = options.device == "cpu"
    numbers, losses = options.only or range(options.trials), 0
    rngs = [np.random.default_rng([options.seed, number]) for number in numbers]
    ops = options.op or list(IN_NUMPY if on_cpu else OPERATIONS)
    trials = [draw(rng, ops, on_cpu, options.elements or 2 ** (20 if on_cpu else 24)) for rng in rngs]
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
