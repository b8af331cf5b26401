"""A ten-step net on small inputs, against the same steps one by one.

python bench/nets.py [--device cuda] [--batch 64] [--order 4]

Each time is the median for one pass over the steps, waiting for the device included. The steps one by one
write into arrays that exist already and ask for their status, so they too neither allocate results nor wait.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import reams
from reams import Step

STEPS = [
    Step("matmul", ("a", "a"), "_square"),
    Step("add", ("_square", "a"), "_s"),
    Step("cholesky", "_s", "_factor", info="_status"),
    Step("cholesky_solve", ("_factor", "b"), "_x", info="_status"),
    Step("eigh", "_s", ("w", "_v"), info="_status"),
    Step("matmul", ("_v", "_x"), "_turned"),
    Step("subtract", ("_turned", "b"), "_gap"),
    Step("inv", "_s", "_inverse", info="_status"),
    Step("addmm", ("_inverse", "_gap", "_x"), "_y"),
    Step("multiply", ("_y", "_y"), "y"),
]


def names(listed: Any) -> list[str]:
    return [listed] if isinstance(listed, str) else list(listed)


def one_by_one(inputs: dict[str, reams.Tensor]) -> tuple[Callable[[], None], dict[str, reams.Tensor]]:
    """A pass over the steps as plain calls, and the arrays that it fills."""
    arrays, calls = dict(inputs), []
    for step in STEPS:
        function, given = getattr(reams, step.operation), [arrays[name] for name in names(step.inputs)]
        made = function(*given)
        arrays.update(zip(names(step.outputs), made if isinstance(made, tuple) else [made], strict=True))
        calls.append((function, given, {"out": made} | ({"return_info": True} if step.info else {})))

    def run() -> None:
        for function, given, keywords in calls:
            function(*given, **keywords)

    return run, arrays


def median_microseconds(run: Callable[[], None], device: str, repeats: int) -> float:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        run()
        reams.synchronize(device)
        times.append(time.perf_counter() - began)
    return 1e6 * statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--batch", type=int, default=64)
    parser.add_argument("--order", type=int, default=4)
    parser.add_argument("--repeats", type=int, default=1000)
    options = parser.parse_args()

    a, b = np.random.default_rng(0).standard_normal((2, options.batch, options.order, options.order), "f4")
    definite = a @ a.swapaxes(1, 2) + np.eye(options.order, dtype="f4")
    inputs = {"a": reams.Tensor(definite, options.device), "b": reams.Tensor(b, options.device)}
    calls, expected = one_by_one(inputs)
    workspace = reams.Workspace(inputs)
    once, prepared = reams.Net(workspace, STEPS), reams.Net(workspace, STEPS)
    prepared.prepare()
    spares = [inputs["b"].copy(), inputs["b"].copy()]

    def rebound() -> None:
        spares.reverse()
        workspace["b"] = spares[0]
        prepared.run()

    print(f"{len(STEPS)} steps on float32 {definite.shape}, {reams.libraries(options.device)[0].detail}")
    baseline = median_microseconds(calls, options.device, options.repeats)
    print(f"{'calls one by one':32}{baseline:9.1f} us")
    for title, run in [
        ("net, not prepared", once.run),
        ("net, prepared", prepared.run),
        ("net, input rebound each time", rebound),
    ]:
        for name in "wy":
            reams.multiply(workspace[name], 0, out=workspace[name])
        taken = median_microseconds(run, options.device, options.repeats)
        same = all(workspace[name].numpy().tobytes() == expected[name].numpy().tobytes() for name in "wy")
        if not same or not np.isfinite(workspace["y"].numpy()).all():
            raise SystemExit(f"{title}: the results differ from those of the calls")
        print(f"{title:32}{taken:9.1f} us {baseline / taken:6.1f}x   same bits")


if __name__ == "__main__":
    main()
