"""programs.py: whole programs of other libraries under PyTorch, torch.compile, backend="reams" and enable().

It needs: pip install torch-kf roma kornia gpytorch pytorch_optimizer
Times are milliseconds, and the median of some runs that each wait for the device. The host's pace drifts, so
each way takes turns with eager PyTorch, and all are scaled to one pace of that. A lead under 1 is a loss.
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
from programs_cases import CASES, Compiler
from reams.torch._compile import backend

WAYS = ["eager", "compile", "reams", "enable"]
ROUNDS, ROUND_SECONDS = 5, 0.05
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


class Contestant:
    """A program, ready to be timed. Its results are the third run's, when an optimiser has its state."""

    def __init__(self, name: str, way: str, options: argparse.Namespace) -> None:
        make, *batches = CASES[name]
        self._setting = reams.torch.enable if way == "enable" else contextlib.nullcontext
        self._wait = torch.get_device_module(options.device).synchronize
        torch.compiler.reset()
        torch.manual_seed(0)
        with torch.device(options.device):
            self._run = make(compiler_for(way, options.fallback), batches[options.device == "cpu"])
        with self._setting():
            self.results = [self._run() for _ in range(3)][-1]
            for _ in range(
                torch._dynamo.config.recompile_limit
            ):  # an optimiser's count of steps uses them up
                self._run()

    def milliseconds(self) -> float:
        times: list[float] = []
        with self._setting():
            while sum(times) < ROUND_SECONDS:
                start = time.perf_counter()
                self._run(), self._wait()
                times.append(time.perf_counter() - start)
        return 1e3 * statistics.median(times)


def race(eager: Contestant, other: Contestant) -> tuple[float, float]:
    """Eager's time, and the other's lead over it."""
    rounds = [(eager.milliseconds(), other.milliseconds()) for _ in range(ROUNDS)]
    return statistics.median(a for a, _ in rounds), statistics.median(a / b for a, b in rounds)


def difference(got: list[torch.Tensor], expected: list[torch.Tensor]) -> float:
    errors = [(a - b).abs().max() / b.abs().max() for a, b in zip(got, expected, strict=True)]
    return float(torch.stack([x.double() for x in errors]).max())


def row(name: str, options: argparse.Namespace) -> tuple[list[Any], bool]:
    eager, paces, leads, errors = Contestant(name, "eager", options), [], {"eager": 1.0}, []
    with counting() as counter:
        for way in options.ways:
            other = Contestant(name, way, options)
            pace, leads[way] = race(eager, other)
            paces.append(pace)
            errors += [difference(other.results, eager.results)] * (way != "compile")
    times = {way: statistics.median(paces) / lead for way, lead in leads.items()}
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
    parser.add_argument("--ways", nargs="+", default=WAYS[1:], choices=WAYS[1:])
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
