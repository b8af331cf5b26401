"""programs.py: whole programs of other libraries under PyTorch, torch.compile, backend="reams" and enable().

It needs: pip install torch-kf roma kornia gpytorch pytorch_optimizer
Times are milliseconds, and the median of some runs that each wait for the device. A lead under 1 is a loss.
"""

import argparse
import collections
import contextlib
import functools
import logging
import statistics
import time
import traceback
from collections.abc import Iterator
from typing import Any

import torch

import reams.torch
from programs_cases import CASES, Compiler, Run
from reams.torch._compile import backend

WAYS = ["eager", "compile", "reams", "enable"]
TOLERANCE = 2e-3  # of each result's largest entry; the programs magnify float32's rounding


class Counter(logging.Handler):
    """Adds up what the backend says of each graph."""

    def __init__(self) -> None:
        super().__init__()
        self.totals: collections.Counter[str] = collections.Counter()

    def emit(self, record: logging.LogRecord) -> None:
        self.totals.update(getattr(record, "counts", {}))


@contextlib.contextmanager
def counting() -> Iterator[Counter]:
    logger, counter = logging.getLogger("reams.compile"), Counter()
    logger.setLevel(logging.INFO)
    logger.addHandler(counter)
    try:
        yield counter
    finally:
        logger.removeHandler(counter)


def compiler_for(way: str, fallback: str) -> Compiler:
    if way == "reams":
        return functools.partial(torch.compile, backend=backend, options={"fallback": fallback})
    return torch.compile if way == "compile" else lambda f: f


def median_time(run: Run, device: str) -> float:
    times: list[float] = []
    while len(times) < 5 or (sum(times) < 0.5 and len(times) < 100):
        start = time.perf_counter()
        run()
        torch.get_device_module(device).synchronize()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def measure(name: str, way: str, options: argparse.Namespace) -> tuple[list[torch.Tensor], float]:
    """The results of the third run, by when an optimiser has its state, and the time."""
    make, *batches = CASES[name]
    torch.compiler.reset()
    torch.manual_seed(0)
    with torch.device(options.device):
        run = make(compiler_for(way, options.fallback), batches[options.device == "cpu"])
    with reams.torch.enable() if way == "enable" else contextlib.nullcontext():
        results = [run() for _ in range(3)][-1]
        for _ in range(torch._dynamo.config.recompile_limit):  # an optimiser's count of steps uses them up
            run()
        return results, median_time(run, options.device)


def difference(got: list[torch.Tensor], expected: list[torch.Tensor]) -> float:
    errors = [(a - b).abs().max() / b.abs().max() for a, b in zip(got, expected, strict=True)]
    return float(torch.stack([x.double() for x in errors]).max())


def row(name: str, options: argparse.Namespace) -> tuple[list[Any], bool]:
    with counting() as counter:
        measured = {way: measure(name, way, options) for way in WAYS if way in ("eager", *options.ways)}
    times = {way: time for way, (_, time) in measured.items()}
    errors = [
        difference(results, measured["eager"][0]) for way, (results, _) in measured.items() if way in WAYS[2:]
    ]
    best = min(times["eager"], times.get("compile", times["eager"]))
    cells = [
        *(f"{times[way]:.3g}" if way in times else "" for way in WAYS),
        f"{best / times['reams']:.2f}" if "reams" in times else "",
        f"{times['eager'] / times['enable']:.2f}" if "enable" in times else "",
        *(counter.totals[key] for key in ("groups", "kernels", "left")),
        ", ".join(f"{error:.0e}" for error in errors),
    ]
    return [name, CASES[name][1 + (options.device == "cpu")], *cells], all(e <= TOLERANCE for e in errors)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--programs", nargs="+", default=list(CASES), choices=list(CASES))
    parser.add_argument(
        "--device", default="cuda" if torch.cuda.is_available() else "cpu", choices=["cpu", "cuda"]
    )
    parser.add_argument("--ways", nargs="+", default=WAYS, choices=WAYS)
    parser.add_argument("--fallback", default="inductor", choices=["inductor", "eager"])
    options = parser.parse_args()
    print(f"PyTorch {torch.__version__} on {options.device}; the backend falls back on {options.fallback}\n")
    heads = [
        "Program",
        "Batch",
        *WAYS,
        "Lead of reams",
        "Lead of enable",
        "Groups",
        "Kernels",
        "Left",
        "Difference",
    ]
    print("|", " | ".join(heads), "|\n" + "| --- " * len(heads) + "|")
    wrong = []
    for name in options.programs:
        try:
            cells, agrees = row(name, options)
        except Exception:  # a library may not suit this PyTorch, and the other rows still count
            traceback.print_exc()
            cells, agrees = [name, "failed"], False
        print("|", " | ".join(map(str, cells)), "|", flush=True)
        wrong += [name] * (not agrees)
    if wrong:
        raise SystemExit(f"these failed, or differ from eager by over {TOLERANCE}: {', '.join(wrong)}")


if __name__ == "__main__":
    main()
