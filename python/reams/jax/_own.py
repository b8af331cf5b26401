"""Functions that JAX lacks. They have the signatures of `reams`, without `out`."""

from typing import Any

from .. import _eigen, _solves, _svd
from .._types import Array
from ._staging import staged


@staged("a")
def polar(a: Array, *, return_info: bool = False) -> Any:
    """a = U P, where U has orthonormal columns (rows if m < n) and P is positive semidefinite."""
    return _svd.polar(a, return_info=return_info)


@staged("a")
def nearest_rotation(a: Array, *, return_info: bool = False) -> Any:
    """The unitary matrix of determinant +1 nearest to each matrix in the Frobenius norm."""
    return _svd.nearest_rotation(a, return_info=return_info)


@staged("a")
def matrix_function(
    a: Array,
    f: str,
    p: float | None = None,
    *,
    atol: float = 0.0,
    rtol: float = 0.0,
    return_info: bool = False,
) -> Any:
    """The "power" p, "sqrt", "log" or "exp" of Hermitian matrices, of which the lower triangle is read."""
    return _eigen.matrix_function(a, f, p, atol=atol, rtol=rtol, return_info=return_info)


@staged("factor", "b")
def cholesky_solve(factor: Array, b: Array, /, *, upper: bool = False, return_info: bool = False) -> Any:
    """Solves a x = b from `cholesky(a, upper=upper)`."""
    return _solves.cholesky_solve(factor, b, upper=upper, return_info=return_info)
