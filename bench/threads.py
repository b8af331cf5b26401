"""How much faster a batch runs on several CPU threads than on one. Prints CSV.

With --batch 1 and large orders, it shows what BLAS's own threads gain inside one matrix."""

import argparse
import csv
import itertools
import os
import statistics
import sys

import reams
from cases import CASES
from contestants import Contestant
from run import Cell, make_inputs, reams_call


def median_times(cell: Cell, counts: list[int], turns: int) -> list[float]:
    """The counts take turns, so that a change in the machine's speed falls on all alike."""
    call, clock = reams_call(cell.op, make_inputs(cell)), Contestant("cpu")

    def milliseconds(threads: int) -> float:
        reams.set_num_threads(threads)
        return clock.time(call, 1)[0]

    rounds = [[milliseconds(threads) for threads in counts] for _ in range(1 + turns)]
    return [statistics.median(times) for times in zip(*rounds[1:], strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--op", nargs="+", default=list(CASES), choices=list(CASES))
    parser.add_argument("--dtype", nargs="+", default=["float32", "float64"])
    parser.add_argument("--n", nargs="+", type=int, default=[3, 8, 32, 128])
    parser.add_argument("--elements", type=int, default=2**21, help="in a batch")
    parser.add_argument("--batch", type=int, help="in place of --elements")
    parser.add_argument("--threads", nargs="+", type=int, default=[len(os.sched_getaffinity(0))])
    parser.add_argument("--rounds", type=int, default=21)
    options = parser.parse_args()
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow([*Cell._fields[:4], "threads", "ms_on_one", "ms", "gain"])
    for dtype, n, op in itertools.product(options.dtype, options.n, options.op):
        cell = Cell(op, dtype, n, options.batch or max(*options.threads, options.elements // n**2), None)
        one, *times = median_times(cell, [1, *options.threads], options.rounds)
        for threads, many in zip(options.threads, times, strict=True):
            writer.writerow([*cell[:4], threads, f"{one:.4g}", f"{many:.4g}", f"{one / many:.2f}"])
        sys.stdout.flush()


if __name__ == "__main__":
    main()
