"""The functions of jax.numpy.linalg that factor a matrix, with JAX's signatures."""

import operator
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np

from .. import linalg
from .._svd import SVDResult
from .._types import Array
from ._staging import as_array, staged

_SPECTRAL_NORMS = (2, -2, "nuc")


def _hermitian(name: str, a: Array, symmetrize: bool) -> Array:
    """Halving first cannot overflow."""
    if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise linalg.LinAlgError(f"{name}: a must be square in its last two axes, got shape {a.shape}")
    half = 0.5 * a
    return half + half.mT.conj() if symmetrize else a


def _either(name: str, **given: Any) -> Any:
    chosen = [x for x in given.values() if x is not None]
    if len(chosen) > 1:
        raise ValueError(f"{name}: {' and '.join(given)} cannot both be given")
    return chosen[0] if chosen else None


# ---- Factors and solves ----


@staged("a")
def cholesky(a: Array, *, upper: bool = False, symmetrize_input: bool = True) -> Array:
    """L with a = L L^H, or its adjoint. Without `symmetrize_input`, only the lower triangle is read."""
    factor = linalg.cholesky(_hermitian("cholesky", a, symmetrize_input))
    return factor.mT.conj() if upper else factor


@staged("a")
def _qr(a: Array, mode: str) -> Any:
    return linalg.qr(a, mode)


def qr(a: Array, mode: str = "reduced") -> Any:
    """a = Q R. The mode "raw" is JAX's own."""
    return jnp.linalg.qr(a, mode) if mode == "raw" else _qr(a, "complete" if mode == "full" else mode)


@staged("a", "b")
def solve(a: Array, b: Array) -> Array:
    """Solves a x = b, for matrices b or one vector."""
    return linalg.solve(a, b)


@staged("a")
def inv(a: Array) -> Array:
    """Inverses of matrices (..., n, n)."""
    return linalg.inv(a)


@staged("a")
def det(a: Array) -> Array:
    """Determinants, whose derivatives exist at any rank."""
    return linalg.det(a)


@staged("a")
def slogdet(a: Array, *, method: str | None = None) -> Any:
    """The determinant as sign * exp(logabsdet). Every method uses LU."""
    if method not in (None, "lu", "qr"):
        raise ValueError(f"slogdet: the method must be 'lu', 'qr' or None, got {method!r}")
    return linalg.slogdet(a)


@staged("a")
def tensorinv(a: Array, ind: int = 2) -> Array:
    """The inverse under tensordot(inverse, a, axes=ind)."""
    return linalg.tensorinv(a, ind)


@staged("a", "b")
def tensorsolve(a: Array, b: Array, axes: Sequence[int] | None = None) -> Array:
    """The x for which tensordot(a, x, axes=x.ndim) is b, once `axes` of a are moved to its end."""
    return linalg.tensorsolve(a, b, axes)


def matrix_power(a: Array, n: int) -> Array:
    """Each matrix to an integer power; for n < 0, its inverse."""
    return jnp.linalg.matrix_power(inv(a) if operator.index(n) < 0 else a, abs(n))


# ---- Eigenvalues ----


@staged("a")
def eigh(a: Array, UPLO: str | None = None, symmetrize_input: bool = True) -> Any:
    """Eigenvalues (ascending) and eigenvectors of Hermitian matrices."""
    return linalg.eigh(_hermitian("eigh", a, symmetrize_input), UPLO or "L")


@staged("a")
def eigvalsh(a: Array, UPLO: str | None = "L", *, symmetrize_input: bool = True) -> Array:
    """The eigenvalues that `eigh` gives, without the cost of the vectors."""
    return linalg.eigvalsh(_hermitian("eigvalsh", a, symmetrize_input), UPLO or "L")


@staged("a")
def eig(a: Array) -> Any:
    """Eigenvalues (by real, then imaginary part) and unit eigenvectors of general matrices."""
    return linalg.eig(a)


@staged("a")
def eigvals(a: Array) -> Array:
    """The eigenvalues that `eig` gives, without the cost of the vectors."""
    return linalg.eigvals(a)


# ---- Singular values ----


@staged("a")
def svd(
    a: Array,
    full_matrices: bool = True,
    compute_uv: bool = True,
    hermitian: bool = False,
    subset_by_index: tuple[int, int] | None = None,
) -> Any:
    """a = U diag(S) Vh. A subset is a range of the singular values, and their vectors."""
    result = linalg.svd(_hermitian("svd", a, True) if hermitian else a, full_matrices, compute_uv, hermitian)
    if subset_by_index in (None, (0, min(a.shape[-2:]))):
        return result
    start, stop = subset_by_index  # type: ignore[misc]
    if not 0 <= start < stop <= min(a.shape[-2:]) or (full_matrices and compute_uv):
        raise ValueError(
            f"svd: subset_by_index needs full_matrices=False and a range of the singular values of shape "
            f"{a.shape}, got {subset_by_index}"
        )
    if not compute_uv:
        return result[..., start:stop]
    return SVDResult(result.U[..., start:stop], result.S[..., start:stop], result.Vh[..., start:stop, :])


@staged("x")
def svdvals(x: Array, /) -> Array:
    """The singular values, descending."""
    return linalg.svdvals(x)


@staged("a", "b")
def _lstsq(a: Array, b: Array, rcond: float | None) -> Any:
    return linalg.lstsq(a, b, rcond)


def lstsq(a: Array, b: Array, rcond: float | None = None, *, numpy_resid: bool = False) -> Any:
    """The shortest x that minimises |b - a x|, the squared residuals, the rank and the singular values.

    With `numpy_resid`, which cannot be traced, the residuals are empty unless a is tall and has full rank.
    """
    result = _lstsq(a, b, rcond)
    rows, cols = np.shape(a)[-2:]
    if numpy_resid and (rows <= cols or (result.rank < cols).any()):
        return result._replace(residuals=jnp.zeros(0, result.s.dtype))
    return result


def _is_number(x: Any) -> bool:
    return x is None or np.isscalar(x)


@staged("a")
def _pinv(a: Array, rtol: float | None, hermitian: bool) -> Array:
    return linalg.pinv(_hermitian("pinv", a, True) if hermitian else a, rtol, hermitian)


def pinv(a: Array, rtol: Any = None, hermitian: bool = False, *, rcond: Any = None) -> Array:
    """The Moore-Penrose inverse. For an array of tolerances it is JAX's own."""
    rtol = _either("pinv", rtol=rtol, rcond=rcond)
    return (_pinv if _is_number(rtol) else jnp.linalg.pinv)(a, rtol, hermitian)


@staged("a")
def _matrix_rank(a: Array, hermitian: bool) -> Array:
    return linalg.matrix_rank(_hermitian("matrix_rank", a, True) if hermitian else a, hermitian=hermitian)


def matrix_rank(M: Array, rtol: Any = None, *, hermitian: bool = False, tol: Any = None) -> Array:
    """How many singular values pass `tol`, or `rtol` times the largest; by default, Reams's own rule."""
    cutoff = _either("matrix_rank", rtol=rtol, tol=tol)
    if cutoff is None or np.ndim(M) < 2:
        return _matrix_rank(M, hermitian)
    values = svd(M, False, False, hermitian)
    return (values > as_array(cutoff)[..., None] * (1 if rtol is None else values[..., :1])).sum(-1)


@staged("x")
def cond(x: Array, p: float | str | None = None) -> Array:
    """The condition number in the norm p: 2 (the default), -2, "fro", "nuc", 1, -1, inf or -inf."""
    return linalg.cond(x, p)


@staged("x")
def _spectral_norm(x: Array, ord: float | str, axis: Sequence[int], keepdims: bool) -> Array:
    return linalg.norm(x, ord, axis, keepdims)


def norm(x: Array, ord: Any = None, axis: int | Sequence[int] | None = None, keepdims: bool = False) -> Array:
    """A vector or matrix norm. Those that need no singular values are JAX's own."""
    axes = tuple(range(np.ndim(x))) if axis is None else tuple(np.ravel(axis).tolist())
    if len(axes) == 2 and ord in _SPECTRAL_NORMS:
        return _spectral_norm(x, ord, axes, keepdims)
    return jnp.linalg.norm(x, ord, axis, keepdims)


def matrix_norm(x: Array, /, *, keepdims: bool = False, ord: float | str = "fro") -> Array:
    """The same for the last two axes."""
    return norm(x, ord, (-2, -1), keepdims)
