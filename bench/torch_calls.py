"""Times single calls from PyTorch, with the host's share: its own, and then the same on Reams.

  gradients  forward plus backward, through torch.linalg and through reams.torch
  enable     PyTorch's own functions, without and under reams.torch.enable()

A time is the best of several rounds of calls, up to when the device is idle. The two sides take turns. A lead
is PyTorch's time over ours, and a loss is marked with "!". Under `enable`, a call that stays PyTorch's is in
brackets. --everywhere takes those too, which shows where reams/torch/_gains.py should draw its lines.
"""

import argparse
import contextlib
import functools
import time
from collections.abc import Callable, Sequence
from typing import Any
from unittest import mock

import torch
from torch import Tensor

import reams.torch
from reams.torch._gains import gains

Call = Callable[[], object]
Cell = tuple[int, int]  # a batch and an order

CELLS = [(64, 3), (16384, 3), (4096, 32), (32, 128)]
GRID = [(batch, n) for n in (3, 8, 32, 128) for batch in (1, 16, 256, 4096) if batch * n * n <= 2**22]
ROUND_SECONDS = 0.002

# Each call is of a module, a positive definite stack, and one with a column for each of its matrices.
WITH_GRADIENTS: dict[str, Callable[[Any, Tensor, Tensor], Sequence[Tensor]]] = {
    "eigh": lambda module, a, _: module.eigh(a),
    "svd": lambda module, a, _: module.svd(a),
    "solve": lambda module, a, b: [module.solve(a, b)],
    "cholesky": lambda module, a, _: [module.cholesky(a)],
}

# By their names in _gains.py.
ENABLED: dict[str, Callable[[Tensor, Tensor], object]] = {
    "eigh": lambda a, _: torch.linalg.eigh(a),
    "svd": lambda a, _: torch.linalg.svd(a),
    "qr": lambda a, _: torch.linalg.qr(a),
    "cholesky": lambda a, _: torch.linalg.cholesky(a),
    "lu_factor": lambda a, _: torch.linalg.lu_factor(a),
    "det": lambda a, _: torch.linalg.det(a),
    "inv": lambda a, _: torch.linalg.inv(a),
    "solve": torch.linalg.solve,
    "substitute": lambda a, b: torch.linalg.solve_triangular(a, b, upper=False),
    "lstsq": torch.linalg.lstsq,
    "bmm": lambda a, _: torch.bmm(a, a),
}


def seconds_for(call: Call, repeats: int, device: str) -> float:
    began = time.perf_counter()
    for _ in range(repeats):
        call()
    if device == "cuda":
        torch.cuda.synchronize()
    return (time.perf_counter() - began) / repeats


def race(theirs: Call, ours: Call, setting: Callable[[], Any], options: argparse.Namespace) -> list[float]:
    """Seconds for each. Ours runs inside the setting."""

    def round_of(call: Call, repeats: int) -> float:
        with setting() if call is ours else contextlib.nullcontext():
            if repeats > 1:
                seconds_for(call, 1, options.device)
            return seconds_for(call, repeats, options.device)

    repeats = [int(ROUND_SECONDS / min(round_of(call, 1), round_of(call, 1))) + 1 for call in (theirs, ours)]
    rounds = [list(map(round_of, (theirs, ours), repeats)) for _ in range(options.rounds)]
    return [min(times) for times in zip(*rounds, strict=True)]


def inputs_for(cell: Cell, options: argparse.Namespace) -> tuple[Tensor, Tensor]:
    batch, n = cell
    x = torch.randn(batch, n, n, dtype=getattr(torch, options.dtype), device=options.device)
    return x @ x.mH / n + torch.eye(n, device=options.device), x[..., :1].clone()


def with_gradients(op: str, cell: Cell, options: argparse.Namespace) -> str:
    inputs = [x.requires_grad_() for x in inputs_for(cell, options)]
    cotangents = [torch.randn_like(x) for x in WITH_GRADIENTS[op](reams.torch, *inputs)]

    def both_passes(module: Any) -> object:
        return torch.autograd.grad(WITH_GRADIENTS[op](module, *inputs), inputs, cotangents, allow_unused=True)

    calls = [functools.partial(both_passes, module) for module in (torch.linalg, reams.torch)]
    theirs, ours = race(calls[0], calls[1], contextlib.nullcontext, options)
    return f"{1e3 * theirs:.3g} / {1e3 * ours:.3g} = {theirs / ours:.2f}{'!' * (ours > theirs)}"


def enabled(op: str, cell: Cell, options: argparse.Namespace) -> str:
    a, b = inputs_for(cell, options)
    everywhere = mock.patch("reams.torch._kernels.gains", lambda *given: gains(*given) or True)
    with everywhere if options.everywhere else contextlib.nullcontext():
        calls = [functools.partial(ENABLED[op], a, b) for _ in range(2)]
        theirs, ours = race(calls[0], calls[1], reams.torch.enable, options)
    lead = f"{theirs / ours:.2f}{'!' * (ours > theirs)}"
    return lead if gains(op, a) else f"({lead})"


def read_cell(text: str) -> Cell:
    batch, n = text.split(",")
    return int(batch), int(n)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", nargs="?", default="gradients", choices=["gradients", "enable"])
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument(
        "--dtype", default="float32", choices=["float32", "float64", "complex64", "complex128"]
    )
    parser.add_argument("--op", nargs="+", choices=list(ENABLED))
    parser.add_argument("--cell", nargs="+", type=read_cell, metavar="BATCH,ORDER")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--everywhere", action="store_true")
    options = parser.parse_args()
    is_gradients = options.table == "gradients"
    ops = [op for op in (WITH_GRADIENTS if is_gradients else ENABLED) if op in (options.op or [op])]
    measure, width = (with_gradients, 28) if is_gradients else (enabled, 11)

    torch.manual_seed(0)
    place = torch.cuda.get_device_name() if options.device == "cuda" else f"{torch.get_num_threads()} threads"
    what = "PyTorch's ms / ours = lead" if is_gradients else "leads"
    print(f"{options.dtype}, {place}, PyTorch {torch.__version__}: {what}")
    print(f"{'batch, order':14}" + "".join(f"{op:>{width}}" for op in ops))
    for cell in options.cell or (CELLS if is_gradients else GRID):
        print(f"{cell!s:14}" + "".join(f"{measure(op, cell, options):>{width}}" for op in ops), flush=True)


if __name__ == "__main__":
    main()
