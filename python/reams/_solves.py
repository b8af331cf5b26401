"""Solves and factorisations. Right-hand sides are matrices (..., n, k), or one vector (n,)."""

from typing import Any, NamedTuple

import numpy as np

from ._dispatch import call, common_type, gather, output_slots, run
from ._types import Arguments, Array, constant


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


class LUResult(NamedTuple):
    lu: Array
    pivots: Array


class PLUResult(NamedTuple):
    P: Array
    L: Array
    U: Array


class LDLResult(NamedTuple):
    ld: Array
    pivots: Array


class PivotedCholeskyResult(NamedTuple):
    L: Array
    order: Array
    rank: Array


class QRResult(NamedTuple):
    Q: Array
    R: Array


_FORMS: dict[int | str, str] = {
    0: "plain",
    1: "transposed",
    2: "adjoint",
    "N": "plain",
    "T": "transposed",
    "C": "adjoint",
}


def _form(name: str, trans: int | str) -> str:
    if trans not in _FORMS:
        raise ValueError(f"{name}: trans must be 0, 1, 2, 'N', 'T' or 'C', got {trans!r}")
    return _FORMS[trans]


def _triangle(upper: bool) -> str:
    return "upper" if upper else "lower"


def _yes_if(condition: bool) -> str:
    return "yes" if condition else "no"


def _solve_with_pivots(
    name: str, factors: tuple[Array, Array], b: Array, arguments: Arguments, out: Any, return_info: bool
) -> Any:
    if len(factors) != 2:
        raise ValueError(f"{name}: the first argument must be the factors and their pivots, as a pair")
    framework, (packed, pivots, b) = gather(name, (*factors, b))
    index_type = framework.dtype(pivots)
    if index_type.kind not in "iu":
        raise TypeError(f"{name}: the pivots must be integers, got {index_type}")
    dtype = common_type(name, framework, [packed, b])
    arrays = [
        framework.convert(packed, dtype),
        framework.convert(pivots, np.dtype(np.int32 if np.can_cast(index_type, np.int32) else np.int64)),
        framework.convert(b, dtype),
    ]
    results = run(name, framework, arrays, arguments, output_slots(name, out, 1) + [None] * return_info)
    return tuple(results) if return_info else results[0]


def solve(a: Array, b: Array, *, out: Any = None, return_info: bool = False) -> Any:
    """Solves a x = b. A matrix that the batch shares is factored once."""
    return call("solve", (a, b), None, None, out, return_info)


def inv(a: Array, *, out: Any = None, return_info: bool = False) -> Any:
    """Inverses of matrices (..., n, n)."""
    return call("inv", (a,), None, None, out, return_info)


def det(a: Array, *, out: Any = None, return_info: bool = False) -> Any:
    """Determinants. That of a singular matrix is 0."""
    return call("det", (a,), None, None, out, return_info)


def slogdet(a: Array, *, out: Any = None, return_info: bool = False) -> Any:
    """The determinant as sign * exp(logabsdet); for a singular matrix, 0 and -inf."""
    return call("slogdet", (a,), None, SlogdetResult, out, return_info)


def lu_factor(a: Array, *, out: Any = None, return_info: bool = False) -> Any:
    """L and U in one matrix, and the row that each row was swapped with, as scipy.linalg gives them.

    A singular matrix raises LinAlgError; with `return_info=True` it has its factors and a positive status.
    """
    return call("lu_factor", (a,), None, LUResult, out, return_info)


def lu_solve(
    lu_and_piv: tuple[Array, Array],
    b: Array,
    trans: int | str = 0,
    *,
    out: Any = None,
    return_info: bool = False,
) -> Any:
    """Solves a x = b from `lu_factor(a)`; with trans = 1 or 2, a^T x = b or a^H x = b.

    Pivots count from 0, unlike PyTorch's. One that is out of range gives NaN, and the status -1.
    """
    return _solve_with_pivots("lu_solve", lu_and_piv, b, {"form": _form("lu_solve", trans)}, out, return_info)


def lu(
    a: Array, permute_l: bool = False, *, p_indices: bool = False, out: Any = None, return_info: bool = False
) -> Any:
    """(P, L, U) with a = P L U, as scipy.linalg gives them. A singular matrix is no failure.

    With `permute_l` it gives (P L, U), and with `p_indices` a P for which a = L[P] U.
    """
    if not permute_l:
        return call(
            "lu", (a,), {"permutation": "indices" if p_indices else "matrix"}, PLUResult, out, return_info
        )
    slots = [False, *output_slots("lu", out, 2)]
    result = call("lu", (a,), {"permutation": "applied"}, PLUResult, slots, return_info)
    return (result[0][1:], result[1]) if return_info else result[1:]


def ldl_factor(a: Array, *, hermitian: bool = True, out: Any = None, return_info: bool = False) -> Any:
    """Bunch-Kaufman factors of a Hermitian matrix, or else a complex symmetric one, from its lower triangle.

    They are as LAPACK and PyTorch have them, but that the pivots which are not negative count from 0. A
    singular matrix raises LinAlgError; with `return_info=True` it has its factors and a positive status.
    """
    return call("ldl_factor", (a,), {"hermitian": _yes_if(hermitian)}, LDLResult, out, return_info)


def ldl_solve(
    factors: tuple[Array, Array],
    b: Array,
    *,
    hermitian: bool = True,
    out: Any = None,
    return_info: bool = False,
) -> Any:
    """Solves a x = b from `ldl_factor(a, hermitian=hermitian)`."""
    return _solve_with_pivots("ldl_solve", factors, b, {"hermitian": _yes_if(hermitian)}, out, return_info)


def cholesky(a: Array, /, *, upper: bool = False, out: Any = None, return_info: bool = False) -> Any:
    """L with a = L L^H, from a's lower triangle; or U with a = U^H U, from its upper one."""
    return call("cholesky", (a,), {"triangle": _triangle(upper)}, None, out, return_info)


def cholesky_solve(
    factor: Array, b: Array, /, *, upper: bool = False, out: Any = None, return_info: bool = False
) -> Any:
    """Solves a x = b from `cholesky(a, upper=upper)`."""
    return call("cholesky_solve", (factor, b), {"triangle": _triangle(upper)}, None, out, return_info)


def cholesky_inverse(
    factor: Array, /, *, upper: bool = False, out: Any = None, return_info: bool = False
) -> Any:
    """The inverse of a from `cholesky(a, upper=upper)`."""
    return call("cholesky_inverse", (factor,), {"triangle": _triangle(upper)}, None, out, return_info)


def pivoted_cholesky(
    a: Array,
    *,
    max_rank: int | None = None,
    atol: float | None = None,
    rtol: float | None = None,
    out: Any = None,
    return_info: bool = False,
) -> Any:
    """(L, order, rank) with a[order][:, order] = L L^H, from the lower triangle of a semidefinite matrix.

    It stops when no pivot is above atol + rtol times the first, and L's later columns are zero. By default
    rtol is n eps, or 0 if atol is positive. L has at most `max_rank` columns. An indefinite matrix fails.
    """
    given = {"max_rank": max_rank, "atol": atol, "rtol": rtol}
    arguments: dict[str, str | float] = {
        name: constant("pivoted_cholesky", name, x) for name, x in given.items() if x is not None
    }
    return call("pivoted_cholesky", (a,), arguments, PivotedCholeskyResult, out, return_info)


def solve_tridiagonal(
    below: Array, diagonal: Array, above: Array, b: Array, *, out: Any = None, return_info: bool = False
) -> Any:
    """Solves a x = b with pivoting, from a's diagonal (..., n) and the bands (..., n - 1) beside it."""
    return call("solve_tridiagonal", (below, diagonal, above, b), None, None, out, return_info)


def solve_triangular(
    a: Array,
    b: Array,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    *,
    out: Any = None,
    return_info: bool = False,
) -> Any:
    """Solves a x = b, reading only a's upper or lower triangle, as scipy.linalg does."""
    arguments = {
        "triangle": _triangle(not lower),
        "form": _form("solve_triangular", trans),
        "unit_diagonal": _yes_if(unit_diagonal),
    }
    return call("solve_triangular", (a, b), arguments, None, out, return_info)


def qr(a: Array, mode: str = "reduced", *, out: Any = None, return_info: bool = False) -> Any:
    """a = Q R with LAPACK's signs. The mode is "reduced", "complete", or "r" for R alone."""
    if mode != "r":
        return call("qr", (a,), {"mode": mode}, QRResult, out, return_info)
    slots = None if out is None else [False, *output_slots("qr", out, 1)]  # Q has no columns
    result = call("qr", (a,), {"mode": mode}, QRResult, slots, return_info)
    return (result[0].R, result[1]) if return_info else result.R


def householder_product(a: Array, tau: Array, *, out: Any = None, return_info: bool = False) -> Any:
    """Q (..., m, n) from the reflectors below a's diagonal and their factors (..., k), as in PyTorch."""
    return call("householder_product", (a, tau), None, None, out, return_info)
