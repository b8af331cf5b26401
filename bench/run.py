"""Checks and times Reams and every installed peer on the grid of targets.csv."""

import argparse
import csv
import functools
import itertools
import math
import statistics
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

import reams
from cases import CASES, Array, Case
from contestants import Contestant, array_holder, installed
from eigen import Eigen

REPEATS = 20
CELL_MS = 200  # slow calls are repeated less, but three times at least
PEER_CALL_MS = 150  # a peer that would take longer is timed on part of the batch, and scaled
SMALL_BATCHES = [1, 16, 256]


class Cell(NamedTuple):
    op: str
    dtype: str
    n: int
    batch: int
    target_ms: float | None
    repeats: int = REPEATS


class Timing(NamedTuple):
    library: str
    ms: float
    timed_batch: int


with Path(__file__).with_name("targets.csv").open() as file:
    ROWS = list(csv.DictReader(file))
TARGETS = {(r["op"], r["dtype"], int(r["n"]), int(r["batch"])): float(r["target_ms"]) for r in ROWS}
BATCHES = {int(r["n"]): int(r["batch"]) for r in ROWS}


def next_size(n: int) -> int:
    """On the grid."""
    return min((size for size in BATCHES if size >= n), default=max(BATCHES))


def grid(options: argparse.Namespace) -> Iterator[Cell]:
    """Sizes, types and batches off the grid are run too, with no target."""
    for dtype, n in itertools.product(options.dtype, options.n or BATCHES):
        usual = BATCHES[next_size(n)]
        batches = [batch for batch in SMALL_BATCHES if batch < usual] if options.small else [usual]
        for batch, op in itertools.product(options.batch or batches, options.op):
            yield Cell(op, dtype, n, batch, TARGETS.get((op, dtype, n, batch)), options.repeats)


@functools.lru_cache(2)
def random_stack(dtype: str, n: int, batch: int, number: int) -> Array:
    real = np.finfo(dtype).dtype
    shape = (batch, n, n * np.dtype(dtype).itemsize // real.itemsize)
    return np.random.default_rng([n, number]).standard_normal(shape, dtype=real).view(dtype)


def make_inputs(cell: Cell) -> list[Array]:
    numbers = itertools.count()
    made = CASES[cell.op].inputs(lambda: random_stack(cell.dtype, cell.n, cell.batch, next(numbers)))
    return [np.ascontiguousarray(a, cell.dtype) for a in made]


def reams_call(op: str, arrays: Sequence[Any]) -> Callable[[], Any]:
    keywords = {"return_info": True} if CASES[op].has_info else {}
    return functools.partial(getattr(reams, op), *arrays, **keywords)


def first_part(cell: Cell) -> int:
    """Not one matrix, for which libraries choose other algorithms."""
    return min(cell.batch, max(2, cell.batch // 1024))


def compile_ahead(cells: Sequence[Cell], holder: Contestant, peers: Sequence[Contestant] = ()) -> None:
    """Many at once, so that the run does not wait for each kernel in turn."""

    def prepare(cell: Cell) -> None:
        inputs = make_inputs(cell._replace(batch=min(cell.batch, max(2, 2**18 // cell.n**2))))
        reams_call(cell.op, [holder.put(a) for a in inputs])()
        for peer, batch in itertools.product(peers, {first_part(cell), cell.batch}):
            peer.prepare(cell.op, tuple((batch, *a.shape[1:]) for a in inputs), cell.dtype)

    with ThreadPoolExecutor() as pool:
        list(pool.map(prepare, cells))


def sample(cell: Cell) -> slice:
    """The members that are checked: from all through the batch, the last included."""
    step = max(1, cell.batch // max(2, 2**16 // cell.n**2))
    return slice((cell.batch - 1) % step, None, step)


def worst_error(case: Case, inputs: Sequence[Array], results: Sequence[Array]) -> float:
    """In units of max(n, 8) eps."""
    exact = [a.astype(np.result_type(a, np.float64)) for a in [*inputs, *results]]
    return float(np.max(case.errors(*exact)) / (max(inputs[0].shape[1], 8) * np.finfo(inputs[0].dtype).eps))


def median_ms(
    clock: Contestant, call: Callable[[], Any], most: int = REPEATS, once: float | None = None
) -> float:
    """Of a call that has been made before."""
    once = once or clock.time(call, 1)[0]
    return statistics.median(clock.time(call, int(np.clip(CELL_MS / max(once, 1e-3), 3, most))))


def as_tuple(result: Any) -> tuple[Any, ...]:
    return tuple(result) if isinstance(result, tuple) else (result,)


def check(cell: Cell, name: str, inputs: Sequence[Array], results: Sequence[Array]) -> float:
    error = worst_error(CASES[cell.op], inputs, results)
    if not error <= 10:
        print(f"  {name} is off by {error:.3g} n eps", file=sys.stderr)
    return error


def time_reams(cell: Cell, holder: Contestant, inputs: Sequence[Array]) -> tuple[Timing, Timing, float]:
    """Also times a copy that moves as many bytes as the call must, and gives the error."""
    call, some = reams_call(cell.op, [holder.put(a) for a in inputs]), sample(cell)
    results = [holder.get(r, some) for r in as_tuple(call()[0] if CASES[cell.op].has_info else call())]
    error = check(cell, "reams", [a[some] for a in inputs], results)
    ours = median_ms(holder, call, cell.repeats)

    copy = holder.copier(cell.batch * sum(a[0].nbytes for a in [*inputs, *results]) // 2)
    return Timing("reams", ours, cell.batch), Timing("copy", median_ms(holder, copy), cell.batch), error


def time_peer(cell: Cell, peer: Contestant, inputs: Sequence[Array], best_ms: float) -> Timing | None:
    """A slow peer gets more of the batch only until its time grows in proportion. It is left out once a part
    takes it much longer than the whole took another peer."""
    function, part, last_rate = peer.function(cell.op), first_part(cell), math.inf
    while True:
        call = functools.partial(function, *(peer.put(a[:part]) for a in inputs))
        results = as_tuple(call())
        if last_rate == math.inf:
            check(cell, peer.name, [a[:part] for a in inputs], [peer.get(r) for r in results])
        (ms,) = peer.time(call, 1)
        rate = ms / part
        is_slow = rate * cell.batch > PEER_CALL_MS
        if part == cell.batch or (is_slow and 0.9 < rate / last_rate < 1.1):
            return Timing(peer.name, median_ms(peer, call, cell.repeats, ms) * cell.batch / part, part)
        if ms > max(2 * best_ms, PEER_CALL_MS):
            return None
        part, last_rate = min(cell.batch, (2 if ms > 50 else 4) * part) if is_slow else cell.batch, rate


def time_peers(cell: Cell, peers: Sequence[Contestant], inputs: Sequence[Array]) -> Iterator[Timing]:
    best_ms = math.inf
    for peer in (peer for peer in peers if peer.offers(cell.op, cell.n)):
        try:
            if timing := time_peer(cell, peer, inputs, best_ms):
                best_ms = min(best_ms, timing.ms)
                yield timing
        except (RuntimeError, MemoryError, ValueError) as error:
            print(f"  {peer.name} failed: {str(error).splitlines()[0][:90]}", file=sys.stderr)
        peer.free_memory()


def describe(cell: Cell, ours: Timing, floor: Timing, others: Sequence[Timing], error: float) -> str:
    text = f"{cell.op:8} {cell.dtype:10} {cell.n:4} x{cell.batch:<7} {ours.ms:9.4f} ms  copy {floor.ms:.3f}"
    text += f"  error {error:.2f}" + (f"  {ours.ms / cell.target_ms:.2f} x target" if cell.target_ms else "")
    text += "".join(f"  {t.library} {t.ms:.4g}{'*' * (t.timed_batch < cell.batch)}" for t in others)
    return text + (f"  lead {min(t.ms for t in others) / ours.ms:.2f}" if others else "")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="* marks a time scaled from part of the batch."
    )
    parser.add_argument("--device", default="auto", choices=["auto", "cpu", "cuda"])
    parser.add_argument("--op", nargs="+", default=list(CASES), choices=list(CASES))
    parser.add_argument("--dtype", nargs="+", default=["float32", "float64"])
    parser.add_argument("--n", nargs="+", type=int)
    parser.add_argument("--batch", nargs="+", type=int)
    parser.add_argument("--small", action="store_true", help="batches of 1, 16 and 256, below the grid's")
    parser.add_argument("--repeats", type=int, default=REPEATS, help="the most calls to time in a cell")
    parser.add_argument("--peers", nargs="*", help="only these; with none, Reams alone")
    parser.add_argument("--threads", type=int, default=1, help="CPU threads for every library")
    parser.add_argument("--provider", help="the provider that Reams should prefer")
    parser.add_argument("--csv", type=Path, help="append the times to this file")
    return parser.parse_args()


def save(path: Path, cell: Cell, timings: Sequence[Timing], versions: dict[str, str], hardware: str) -> None:
    is_new = not path.exists()
    with path.open("a", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        if is_new:
            writer.writerow([*Cell._fields[:4], *Timing._fields, "version", "hardware"])
        for t in timings:
            writer.writerow(
                [*cell[:4], t.library, f"{t.ms:.5g}", t.timed_batch, versions.get(t.library), hardware]
            )


def main() -> int:
    options = parse_options()
    device = reams.Tensor([0.0], options.device).device.partition(":")[0]
    holder = array_holder(device)
    peers = [] if options.peers == [] else list(installed(device))
    if device == "cpu" and options.threads == 1 and Eigen.is_installed():
        peers.append(Eigen(device))
    peers = [peer for peer in peers if options.peers is None or peer.name in options.peers]
    if device == "cpu":
        threadpool_limits(options.threads)
    reams.set_num_threads(options.threads)
    reams.set_provider(options.provider, device)
    versions = {"reams": reams.__version__} | {peer.name: peer.version for peer in peers}
    hardware = reams.libraries(device)[0].detail
    print(hardware, *(f"{name} {version}" for name, version in versions.items()), sep="; ")

    all_right, cells = True, list(grid(options))
    if device != "cpu":
        compile_ahead(cells, holder, peers)
    for cell in cells:
        inputs = make_inputs(cell)
        ours, floor, error = time_reams(cell, holder, inputs)
        others = list(time_peers(cell, peers, inputs))
        all_right &= error <= 10
        print(
            describe(cell._replace(target_ms=None) if device == "cpu" else cell, ours, floor, others, error),
            flush=True,
        )
        if options.csv:
            save(options.csv, cell, [ours, floor, *others], versions, hardware)
    return 0 if all_right else 1


if __name__ == "__main__":
    sys.exit(main())
