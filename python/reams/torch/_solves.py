"""Linear systems and inverses. X A = B is solved as A^T X^T = B^T."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ._calls import call, check, deliver, run, run_ex, status_after_checks
from ._factors import triangle, yes_if
from ._steps import LinAlgError


class SolveExResult(NamedTuple):
    result: Tensor
    info: Tensor


class InvExResult(NamedTuple):
    inverse: Tensor
    info: Tensor


def holds_vectors(a: Tensor, b: Tensor) -> bool:
    """PyTorch's rule: b has one axis, or the shape of a without its last."""
    return bool(b.ndim == 1 or (b.ndim == a.ndim - 1 and b.shape == a.shape[:-1]))


def has_vectors(name: str, a: Tensor, b: Tensor) -> bool:
    check(name, a)
    check(name, b, 1)
    return holds_vectors(a, b)


def _transposed_sides(name: str, a: Tensor, b: Tensor) -> Tensor:
    check(name, a)
    check(name, b)
    if b.shape[-1] != a.shape[-1]:
        shapes = f"{tuple(a.shape)} for A and {tuple(b.shape)} for B"
        raise LinAlgError(f"{name}: B must have as many columns as A, got shapes {shapes}")
    return b.mT


def _needs_factors_again(a: Tensor, b: Tensor) -> bool:
    """A small matrix is factored again inside the backward pass's kernel, and a shared one only once."""
    if a.shape[-1] <= 32 or a.shape[:-1] != b.shape[:-1] or a.shape[-1] != a.shape[-2]:
        return False
    return bool(torch.is_grad_enabled() and (a.requires_grad or b.requires_grad))


def _solve(a: Tensor, b: Tensor, left: bool, with_status: bool) -> list[Tensor]:
    are_vectors = has_vectors("solve", a, b)
    sides = b[..., None] if are_vectors else b if left else _transposed_sides("solve", a, b)
    system = (a if left else a.mT, sides)
    if _needs_factors_again(a, sides):
        x, _, _, *status = run("solve_by_lu", system, (), with_status)
    else:
        x, *status = run("solve", system, (), with_status)
    return [x[..., 0] if are_vectors else x if left else x.mT, *status]


def solve(A: Tensor, B: Tensor, *, left: bool = True, out: Any = None, return_info: bool = False) -> Any:
    """Solves A X = B, or X A = B. B holds vectors if it has one axis, or the shape of A without its last."""
    return deliver("solve", _solve(A, B, left, return_info), None, out, return_info)


def solve_ex(A: Tensor, B: Tensor, *, left: bool = True, check_errors: bool = False, out: Any = None) -> Any:
    """`solve`, and a status for each matrix of A: the greatest of those of the systems that share it."""
    x, *found = _solve(A, B, left, not check_errors)
    status = found[0] if found else status_after_checks(x[..., None] if holds_vectors(A, B) else x)
    batch = A.shape[:-2]
    if status.shape != batch:
        own = (*[1] * (status.ndim - len(batch)), *batch)
        shared = [k for k in range(status.ndim) if own[k] == 1]
        status = status.amax(shared).reshape(batch) if status.numel() else status.new_zeros(batch)
    return deliver("solve_ex", [x, status], SolveExResult, out)


def inv(A: Tensor, *, out: Any = None, return_info: bool = False) -> Any:
    """Inverses."""
    return call("inv", A, (), None, out, return_info)


def inv_ex(A: Tensor, *, check_errors: bool = False, out: Any = None) -> Any:
    """`inv`, and each matrix's status."""
    return deliver("inv_ex", run_ex("inv", A, (), check_errors), InvExResult, out)


def cholesky_inverse(
    input: Tensor, upper: bool = False, *, out: Any = None, return_info: bool = False
) -> Any:
    """The inverse of A from `cholesky(A, upper=upper)`."""
    return call("cholesky_inverse", input, (triangle(upper),), None, out, return_info)


# ---- With given factors. As in PyTorch, a singular one is no error. ----


def solve_triangular(
    input: Tensor,
    B: Tensor,
    *,
    upper: bool,
    left: bool = True,
    unitriangular: bool = False,
    out: Any = None,
    return_info: bool = False,
) -> Any:
    """Solves A X = B, or X A = B, reading only one triangle of A."""
    b = B if left else _transposed_sides("solve_triangular", input, B)
    parameters = (triangle(bool(upper) == bool(left)), yes_if(unitriangular))
    x, *status = run("solve_triangular", (input if left else input.mT, b), parameters, return_info)
    return deliver("solve_triangular", [x if left else x.mT, *status], None, out, return_info)


def cholesky_solve(
    input: Tensor, input2: Tensor, upper: bool = False, *, out: Any = None, return_info: bool = False
) -> Any:
    """Solves A X = B. As in torch.cholesky_solve, B comes first and A's Cholesky factor second."""
    results = run("cholesky_solve", (input2, input), (triangle(upper),), return_info)
    return deliver("cholesky_solve", results, None, out, return_info)


def _check_pivots(name: str, pivots: Tensor) -> None:
    if not isinstance(pivots, Tensor) or pivots.dtype not in (torch.int32, torch.int64) or pivots.ndim == 0:
        got = (
            f"{pivots.dtype} of shape {tuple(pivots.shape)}"
            if isinstance(pivots, Tensor)
            else type(pivots).__name__
        )
        raise TypeError(f"{name}: the pivots must be vectors of int32 or int64, got {got}")


def lu_solve(
    LU: Tensor,
    pivots: Tensor,
    B: Tensor,
    *,
    left: bool = True,
    adjoint: bool = False,
    out: Any = None,
    return_info: bool = False,
) -> Any:
    """Solves A X = B, or X A = B, from `lu_factor(A)`; with `adjoint`, for A^H."""
    _check_pivots("lu_solve", pivots)
    b = B if left else _transposed_sides("lu_solve", LU, B).conj()  # X A = B is A^H X^H = B^H
    form = "adjoint" if bool(adjoint) == bool(left) else "plain"
    x, *status = run("lu_solve", (LU, pivots - 1, b), (form,), return_info)
    return deliver("lu_solve", [x if left else x.conj_physical().mT, *status], None, out, return_info)


def ldl_solve(
    LD: Tensor,
    pivots: Tensor,
    B: Tensor,
    *,
    hermitian: bool = False,
    out: Any = None,
    return_info: bool = False,
) -> Any:
    """Solves A X = B from `ldl_factor(A, hermitian=hermitian)`."""
    _check_pivots("ldl_solve", pivots)
    inputs = (LD, torch.where(pivots < 0, pivots, pivots - 1), B)
    return deliver(
        "ldl_solve", run("ldl_solve", inputs, (yes_if(hermitian),), return_info), None, out, return_info
    )


# ---- Tensors as matrices ----


def _as_square(name: str, a: Tensor, rows: int) -> Tensor:
    """The first axes count the rows."""
    order = math.prod(a.shape[:rows])
    if order != math.prod(a.shape[rows:]):
        raise LinAlgError(
            f"{name}: the first {rows} axes must have as many entries as the rest, got shape {tuple(a.shape)}"
        )
    return a.reshape(order, order)


def tensorinv(input: Tensor, ind: int = 2, *, out: Any = None) -> Any:
    """The inverse under `tensordot` over `ind` axes."""
    check("tensorinv", input, 0)
    if ind <= 0:
        raise ValueError(f"tensorinv: ind must be positive, got {ind}")
    inverse = inv(_as_square("tensorinv", input, ind))
    return deliver("tensorinv", [inverse.reshape((*input.shape[ind:], *input.shape[:ind]))], None, out)


def tensorsolve(input: Tensor, other: Tensor, dims: Sequence[int] | None = None, *, out: Any = None) -> Any:
    """X with tensordot(A, X, X.ndim) = B, once the axes `dims` of A are moved to its end."""
    check("tensorsolve", input, 0)
    check("tensorsolve", other, 0)
    a = input.movedim(tuple(dims), tuple(range(-len(dims), 0))) if dims else input
    x = solve(_as_square("tensorsolve", a, other.ndim), other.flatten())
    return deliver("tensorsolve", [x.reshape(a.shape[other.ndim :])], None, out)
