"""Checks and times large, tall and single matrices on a GPU: the rows of targets-large.csv. It prints CSV.

The times are taken as in run.py, on PyTorch's tensors. An error is the worst of the first and last members,
in units of max(m, n, 8) eps. `invsqrt` is the power -1/2 at a condition of 4,000. Calls ask for a
status, but for `waiting_lstsq` and `solve_lstsq`, which wait as PyTorch's does.
"""

import argparse
import csv
import functools
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

import reams
from contestants import Torch
from run import as_tuple, median_ms


class Row(NamedTuple):
    op: str
    dtype: str
    batch: int
    m: int
    n: int
    columns: int
    target_ms: float = float("nan")

    def random(self, *shape: int) -> Tensor:
        return torch.randn(self.batch, *shape, dtype=getattr(torch, self.dtype), device="cuda")


def general(row: Row) -> list[Tensor]:
    return [row.random(row.m, row.n)]


def hermitian(row: Row) -> list[Tensor]:
    return [a + a.mH for a in general(row)]


def definite(row: Row) -> list[Tensor]:
    return [a + (8 * row.n**0.5 + 8) * identity(a) for a in hermitian(row)]


def wishart(row: Row) -> list[Tensor]:
    """Its eigenvalues fill the range from 0.001 to 4."""
    return [a @ a.mH / row.n + identity(a) / 1000 for a in general(row)]


def with_sides(make: Callable[[Row], Sequence[Tensor]]) -> Callable[[Row], list[Tensor]]:
    return lambda row: [*make(row), row.random(row.m, row.columns)]


def cholesky_factor(row: Row) -> list[Tensor]:
    return [torch.linalg.cholesky(*definite(row)).contiguous()]


def identity(a: Tensor) -> Tensor:
    return torch.eye(a.shape[-1], dtype=a.dtype, device=a.device)


norm = torch.linalg.matrix_norm


def gap(got: Tensor, right: Tensor) -> Tensor:
    return (got - right).norm() / right.norm()


def drift(q: Tensor) -> Tensor:
    return norm(q.mH @ q - identity(q))


def residual(a: Tensor, b: Tensor, x: Tensor) -> list[Tensor]:
    return [norm(a @ x - b) / (norm(a) * norm(x))]


def normal_residual(a: Tensor, b: Tensor, x: Tensor, *_: Tensor) -> list[Tensor]:
    return [norm(a.mH @ (a @ x - b)) / (norm(a) * (norm(a) * norm(x) + norm(b)))]


class Case(NamedTuple):
    inputs: Callable[[Row], Sequence[Tensor]]
    ours: Callable[..., Any]
    theirs: Callable[..., Any] | None
    errors: Callable[..., Sequence[Tensor]]  # of one member's inputs and then its results


def with_status(function: Callable[..., Any], *more: Any, **keywords: Any) -> Callable[..., Any]:
    return lambda *arrays: function(*arrays, *more, return_info=True, **keywords)[0]


def like(inputs: Callable[[Row], Sequence[Tensor]], call: Callable[..., Tensor]) -> Case:
    """A call on either library's `linalg`, which is checked against PyTorch's in double precision."""
    ours, theirs = (functools.partial(call, module) for module in (reams.linalg, torch.linalg))
    return Case(inputs, ours, theirs, lambda *arrays: [gap(arrays[-1], theirs(*arrays[:-1]))])


def lu_residual(lu: Tensor, pivots: Tensor, b: Tensor, x: Tensor) -> list[Tensor]:
    p, lower, upper = torch.lu_unpack(lu, pivots.int() + 1)
    return residual(p @ lower @ upper, b, x)


CASES = {
    "eigh": Case(
        hermitian,
        with_status(reams.eigh),
        torch.linalg.eigh,
        lambda a, w, v: [gap(v * w @ v.mH, a), drift(v)],
    ),
    "svd": Case(
        general,
        with_status(reams.svd, False),
        lambda a: torch.linalg.svd(a, False),
        lambda a, u, s, vh: [gap(u * s @ vh, a), drift(u), drift(vh.mH)],
    ),
    "qr": Case(general, with_status(reams.qr), torch.linalg.qr, lambda a, q, r: [gap(q @ r, a), drift(q)]),
    "cholesky": Case(
        definite, with_status(reams.cholesky), torch.linalg.cholesky_ex, lambda a, c: [gap(c @ c.mH, a)]
    ),
    "solve": Case(with_sides(general), with_status(reams.solve), torch.linalg.solve_ex, residual),
    "lstsq": Case(with_sides(general), with_status(reams.lstsq), torch.linalg.lstsq, normal_residual),
    "waiting_lstsq": Case(with_sides(general), reams.lstsq, torch.linalg.lstsq, normal_residual),
    "solve_lstsq": Case(with_sides(general), reams.solve_lstsq, torch.linalg.lstsq, normal_residual),
    "polar": Case(
        general, with_status(reams.polar), None, lambda a, u, p: [gap(u @ p, a), drift(u), gap(p.mH, p)]
    ),
    "invsqrt": Case(
        wishart,
        with_status(reams.matrix_function, "power", -0.5),
        None,
        lambda a, x: [norm(x @ a @ x - identity(a)) / (norm(a) * norm(x @ x))],
    ),
    "solve_triangular": Case(
        with_sides(cholesky_factor),
        with_status(reams.solve_triangular, lower=True),
        functools.partial(torch.linalg.solve_triangular, upper=False),
        residual,
    ),
    "cholesky_solve": Case(
        with_sides(cholesky_factor),
        with_status(reams.cholesky_solve),
        lambda c, b: torch.cholesky_solve(b, c),
        lambda c, b, x: residual(c @ c.mH, b, x),
    ),
    "lu_solve": Case(
        with_sides(lambda row: reams.lu_factor(*general(row))),
        lambda lu, pivots, b: reams.lu_solve((lu, pivots), b, return_info=True)[0],
        lambda lu, pivots, b: torch.linalg.lu_solve(lu, pivots + 1, b),
        lu_residual,
    ),
    "matmul": like(
        lambda row: [*general(row), row.random(row.n, row.columns)], lambda linalg, a, b: linalg.matmul(a, b)
    ),
    "inner": Case(
        lambda row: 2 * general(row),
        functools.partial(reams.einsum, "bij,bij->b"),
        functools.partial(torch.einsum, "bij,bij->b"),
        lambda a, b, x: [gap(x, (a * b).sum())],
    ),
    "matrix_norm": like(general, lambda linalg, a: linalg.matrix_norm(a)),
    "one_norm": like(general, lambda linalg, a: linalg.matrix_norm(a, ord=1)),
    "row_norms": like(general, lambda linalg, a: linalg.norm(a, None, -1)),
}


def worst_error(row: Row, arrays: Sequence[Tensor]) -> float:
    def member(k: int) -> list[Tensor]:
        return [a[k].to(torch.promote_types(a.dtype, torch.float64)) for a in arrays]

    errors = torch.stack([error for k in {0, row.batch - 1} for error in CASES[row.op].errors(*member(k))])
    return float(errors.max() / max(row.m, row.n, 8) / torch.finfo(getattr(torch, row.dtype)).eps)


def measure(row: Row, clock: Torch, with_peer: bool) -> tuple[float, float, float]:
    """The error, our time and PyTorch's."""
    torch.manual_seed(0)
    case = CASES[row.op]
    inputs = case.inputs(row)
    error = worst_error(row, [*inputs, *as_tuple(case.ours(*inputs))])
    ours, theirs = median_ms(clock, functools.partial(case.ours, *inputs)), float("nan")
    if with_peer and case.theirs:
        case.theirs(*inputs)
        theirs = median_ms(clock, functools.partial(case.theirs, *inputs))
    return error, ours, theirs


def read_row(line: str) -> Row:
    op, dtype, batch, m, n, columns, *target = line.split(",")
    return Row(op, dtype, int(batch), int(m), int(n), int(columns), *map(float, target))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pattern", nargs="?", default="", help="only the lines that match it")
    parser.add_argument("--rows", nargs="+", help="these lines in place of the file's")
    parser.add_argument("--peer", action="store_true", help="time PyTorch too")
    options = parser.parse_args()
    lines = options.rows or Path(__file__).with_name("targets-large.csv").read_text().splitlines()[1:]
    writer, clock, all_right = csv.writer(sys.stdout, lineterminator="\n"), Torch("cuda"), True
    writer.writerow([*Row._fields, "error", "ms", "over_target", "torch_ms"])
    for row in (read_row(line) for line in lines if re.search(options.pattern, line)):
        error, ms, peer_ms = measure(row, clock, options.peer)
        writer.writerow([*row, f"{error:.2g}", f"{ms:.4g}", f"{ms / row.target_ms:.2f}", f"{peer_ms:.4g}"])
        sys.stdout.flush()
        all_right &= error <= 10
    return not all_right


if __name__ == "__main__":
    sys.exit(main())
