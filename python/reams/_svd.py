"""The singular value decomposition, and what is built on it."""

import math
from typing import Any, NamedTuple

import numpy as np

from ._dispatch import call, common_type, gather
from ._types import Array, constant


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


class LstsqResult(NamedTuple):
    x: Array
    residuals: Array
    rank: Array
    s: Array


class SolveLstsqResult(NamedTuple):
    x: Array
    residuals: Array
    rank: Array


class PolarResult(NamedTuple):
    U: Array
    P: Array


def _hermitian(hermitian: bool) -> dict[str, Any]:
    return {"hermitian": "yes"} if hermitian else {}


def svd(
    a: Array,
    full_matrices: bool = True,
    compute_uv: bool = True,
    hermitian: bool = False,
    *,
    out: Any = None,
    return_info: bool = False,
) -> Any:
    """A = U diag(S) Vh for matrices (..., m, n), with S descending.

    U and Vh are square, or with `full_matrices=False` have min(m, n) columns and rows. They are orthonormal
    at any rank. In each column of U, the first entry within 1% of the largest is real and positive.
    With `hermitian`, only the lower triangle is read.
    """
    if not compute_uv:
        return call("svdvals", (a,), _hermitian(hermitian), None, out, return_info)
    arguments = {"mode": "full" if full_matrices else "thin"}
    if hermitian:
        arguments |= _hermitian(hermitian)
    return call("svd", (a,), arguments, SVDResult, out, return_info)


def svdvals(x: Array, *, out: Any = None, return_info: bool = False) -> Any:
    """The singular values that `svd` gives, without the cost of the vectors."""
    return call("svdvals", (x,), None, None, out, return_info)


def _tolerance(function: str, **given: float | None) -> dict[str, float]:
    """The one that is not None, by its name. As in NumPy, a negative one cuts off no positive value."""
    chosen: dict[str, float] = {}
    for name, value in given.items():
        if value is None:
            continue
        if chosen:
            raise ValueError(f"{function}: {' and '.join(given)} cannot both be given")
        if np.ndim(constant(function, name, value)) != 0:
            raise TypeError(f"{function}: {name} must be one number, got shape {np.shape(value)}")
        if math.isnan(value):
            raise ValueError(f"{function}: {name} cannot be NaN")
        chosen[name] = max(float(value), 0.0)
    return chosen


def _cut_off(function: str, a: Array, b: Array, rcond: float | None) -> dict[str, float] | None:
    if rcond is not None and np.ndim(rcond) == 0 and rcond < 0:
        rcond = float(np.finfo(common_type(function, *gather(function, (a, b)))).eps)
    return None if rcond is None else _tolerance(function, rcond=rcond)


def lstsq(
    a: Array, b: Array, rcond: float | None = None, *, out: Any = None, return_info: bool = False
) -> Any:
    """The x of least norm among those that minimise |b - a x|, for a (..., m, n) and b (m,) or (..., m, k).

    Singular values up to `rcond` times the largest count as zero; 0 drops only exact zeros, and a negative
    one means eps. By default the rank is that of `matrix_rank`.
    Gives x, the squared norm of each residual (at any rank), the rank and the singular values. A matrix that
    many right-hand sides share is factored once.
    """
    return call("lstsq", (a, b), _cut_off("lstsq", a, b, rcond), LstsqResult, out, return_info)


def solve_lstsq(
    a: Array, b: Array, rcond: float | None = None, *, out: Any = None, return_info: bool = False
) -> Any:
    """As `lstsq`, without the singular values, which take most of the time for a large matrix."""
    return call(
        "solve_lstsq", (a, b), _cut_off("solve_lstsq", a, b, rcond), SolveLstsqResult, out, return_info
    )


def pinv(
    a: Array,
    rcond: float | None = None,
    hermitian: bool = False,
    *,
    rtol: float | None = None,
    out: Any = None,
    return_info: bool = False,
) -> Any:
    """The Moore-Penrose inverse (..., n, m) of matrices (..., m, n).

    Singular values up to `rcond`, or `rtol`, times the largest count as zero; a negative one, like 0, drops
    only exact zeros. By default the rank is that of `matrix_rank`. With `hermitian`, only the lower triangle
    is read.
    """
    if rcond is None and rtol is None and not hermitian:
        return call("pinv", (a,), None, None, out, return_info)
    arguments = _tolerance("pinv", rcond=rcond, rtol=rtol)
    if "rtol" in arguments:
        arguments = {"rcond": arguments["rtol"]}
    return call("pinv", (a,), arguments | _hermitian(hermitian), None, out, return_info)


def matrix_rank(
    A: Array,
    tol: float | None = None,
    hermitian: bool = False,
    *,
    rtol: float | None = None,
    out: Any = None,
    return_info: bool = False,
) -> Any:
    """How many singular values pass `tol`, or `rtol` times the largest. A negative one is like 0.

    The default is max(m, n) eps times the largest in double precision. In single precision it drops only what
    the rounding of the entries explains, whatever the columns' units and the number of rows. With
    `hermitian`, only the lower triangle is read.
    """
    arguments = {} if tol is None and rtol is None else _tolerance("matrix_rank", tol=tol, rtol=rtol)
    if "tol" in arguments:
        arguments = {"atol": arguments["tol"], "rtol": 0.0}
    return call("matrix_rank", (A,), arguments | _hermitian(hermitian), None, out, return_info)


def cond(x: Array, p: float | str | None = None, *, out: Any = None, return_info: bool = False) -> Any:
    """The condition number in the norm p: 2 (the default), -2, "fro", "nuc", 1, -1, inf or -inf.

    All but 2 and -2 need square matrices. A singular matrix is no failure: it gives inf, or about 1 / eps
    where rounding leaves a tiny singular value or pivot.
    """
    if p is None:
        return call("cond", (x,), None, None, out, return_info)
    name = "fro" if p == "f" else p if isinstance(p, str) else f"{p:.17g}"
    return call("cond", (x,), {"p": name}, None, out, return_info)


def polar(a: Array, *, out: Any = None, return_info: bool = False) -> Any:
    """A = U P for matrices (..., m, n).

    U has orthonormal columns (rows if m < n), and P is Hermitian and positive semidefinite.
    """
    return call("polar", (a,), None, PolarResult, out, return_info)


def nearest_rotation(a: Array, *, out: Any = None, return_info: bool = False) -> Any:
    """The unitary matrix of determinant +1 nearest to each matrix (..., n, n) in the Frobenius norm."""
    return call("nearest_rotation", (a,), None, None, out, return_info)
