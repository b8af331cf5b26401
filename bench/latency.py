"""Times the smallest calls, where the cost is that of calling: one 3x3 matrix, and 64 of them on a GPU."""

import argparse
import functools
import importlib
import statistics
import timeit
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import reams

ROUNDS = 31
ONE_INPUT = ["eigh", "eigvalsh", "eig", "eigvals", "svd", "svdvals", "pinv", "matrix_rank", "cond"]
ONE_INPUT += ["inv", "det", "slogdet", "cholesky", "qr"]
TWO_INPUTS = ["solve", "lstsq", "matmul"]

# Those of reams.linalg, each with its arguments for a matrix.
COMPOSED: dict[str, Callable[[Any], tuple[Any, ...]]] = {
    **dict.fromkeys(
        ["norm", "vector_norm", "matrix_norm", "trace", "diagonal", "matrix_transpose"], lambda a: (a,)
    ),
    **dict.fromkeys(["vecdot", "cross", "tensordot"], lambda a: (a, a)),
    "tensorinv": lambda a: (a, 1),
    "tensorsolve": lambda a: (a, a[0]),
    "multi_dot": lambda a: ([a, a, a],),
    "matrix_power": lambda a: (a, 3),
}
EVERY = [*ONE_INPUT, *TWO_INPUTS, *COMPOSED]

Call = Callable[[], object]


def microseconds(calls: Sequence[Call], repeats: int) -> list[float]:
    """The median for each call. They take turns, so that a busy machine slows all alike."""
    for call in calls:
        call()
    rounds = [[timeit.timeit(call, number=repeats) for call in calls] for _ in range(ROUNDS)]
    return [1e6 * statistics.median(times) / repeats for times in zip(*rounds, strict=True)]


def positive_definite(batch: tuple[int, ...], dtype: str) -> Any:
    a = np.random.default_rng(3).standard_normal((*batch, 3, 3))
    return (a @ a.swapaxes(-1, -2) + np.eye(3)).astype(dtype)


def bound(module: Any, op: str, a: Any, **keywords: bool) -> Call:
    arguments = COMPOSED[op](a) if op in COMPOSED else [a] * (1 + (op in TWO_INPUTS))
    return functools.partial(getattr(module, op), *arguments, **keywords)


def against_numpy(ops: Sequence[str], dtype: str) -> None:
    a = positive_definite((), dtype)
    print(f"One {dtype} 3x3 matrix, in microseconds\n{'':16}{'reams':>8}{'numpy':>8}")
    for op in ops:
        ours, theirs = microseconds([bound(reams.linalg, op, a), bound(np.linalg, op, a)], 200)
        print(f"{op:16}{ours:8.2f}{theirs:8.2f}")


def against_torch(ops: Sequence[str], dtype: str) -> None:
    torch, with_gradients = importlib.import_module("torch"), importlib.import_module("reams.torch")
    a = torch.asarray(positive_definite((64,), dtype), device="cuda")
    wait = torch.cuda.current_stream().synchronize

    def waited_for(call: Call) -> Call:
        return lambda: (call(), wait())

    print(f"64 {dtype} 3x3 matrices on {torch.cuda.get_device_name()}, in microseconds, waiting included")
    print(f"{'':12}{'torch':>12}{'reams':>12}{'reams.torch':>12}")
    for op in [op for op in ops if op not in COMPOSED]:
        status = {} if op == "matmul" else {"return_info": True}
        calls = [bound(torch.linalg, op, a)]
        calls += [bound(module, op, a, **status) for module in (reams, with_gradients) if hasattr(module, op)]
        times = microseconds([waited_for(call) for call in calls], 20)
        print(f"{op:12}" + "".join(f"{time:12.1f}" for time in times))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"], help="cuda needs PyTorch")
    parser.add_argument("--op", nargs="+", default=EVERY, choices=EVERY)
    parser.add_argument("--dtype", default="float32", choices=["float32", "float64"])
    options = parser.parse_args()
    (against_numpy if options.device == "cpu" else against_torch)(options.op, options.dtype)


if __name__ == "__main__":
    main()
