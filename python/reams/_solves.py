"""Solves and factorisations. Right-hand sides are matrices (..., n, k), or one vector (n,)."""

from typing import Any, NamedTuple

import numpy as np

from ._dispatch import call, common_type, gather, output_slots, run
from ._types import Array


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


class LUResult(NamedTuple):
    lu: Array
    pivots: Array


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
    framework, (lu, piv, b) = gather("lu_solve", (*lu_and_piv, b))
    if framework.dtype(piv).kind not in "iu":
        raise TypeError(f"lu_solve: the pivots must be integers, got {framework.dtype(piv)}")
    dtype = common_type("lu_solve", framework, [lu, b])
    arrays = [
        framework.convert(lu, dtype),
        framework.convert(
            piv, np.dtype(np.int32 if np.can_cast(framework.dtype(piv), np.int32) else np.int64)
        ),
        framework.convert(b, dtype),
    ]
    outputs = output_slots("lu_solve", out, 1) + [None] * return_info
    results = run("lu_solve", framework, arrays, {"form": _form("lu_solve", trans)}, outputs)
    return tuple(results) if return_info else results[0]


def cholesky(a: Array, /, *, upper: bool = False, out: Any = None, return_info: bool = False) -> Any:
    """L with a = L L^H, from a's lower triangle; or U with a = U^H U, from its upper one."""
    return call("cholesky", (a,), {"triangle": _triangle(upper)}, None, out, return_info)


def cholesky_solve(
    factor: Array, b: Array, /, *, upper: bool = False, out: Any = None, return_info: bool = False
) -> Any:
    """Solves a x = b from `cholesky(a, upper=upper)`."""
    return call("cholesky_solve", (factor, b), {"triangle": _triangle(upper)}, None, out, return_info)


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
        "unit_diagonal": "yes" if unit_diagonal else "no",
    }
    return call("solve_triangular", (a, b), arguments, None, out, return_info)


def qr(a: Array, mode: str = "reduced", *, out: Any = None, return_info: bool = False) -> Any:
    """a = Q R with LAPACK's signs. The mode is "reduced", "complete", or "r" for R alone."""
    if mode != "r":
        return call("qr", (a,), {"mode": mode}, QRResult, out, return_info)
    result = call("qr", (a,), {"mode": mode}, QRResult, [False, *output_slots("qr", out, 1)], return_info)
    return (result[0].R, result[1]) if return_info else result.R
