"""Solves from factors, with the signatures of jax.scipy.linalg, whose hints are ignored here too."""

from typing import Any

from .. import _solves
from .._types import Array
from ._linalg import cholesky
from ._staging import as_array, staged


def _refuse_stacked_vectors(name: str, a: Array, b: Array) -> None:
    """JAX's meaning of these shapes is changing, from vectors to matrices."""
    if b.ndim > 1 and a.ndim == b.ndim + 1 and a.shape[-1] == b.shape[-1]:
        raise ValueError(
            f"{name}: beside shape {a.shape}, b of shape {b.shape} could be vectors or matrices; "
            "pass b[..., None] for the first, or b[None] for the second"
        )


@staged("a", "b")
def solve_triangular(
    a: Array,
    b: Array,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    debug: Any = None,
    check_finite: bool = True,
) -> Array:
    """Solves a x = b, reading only a's upper or lower triangle."""
    _refuse_stacked_vectors("solve_triangular", a, b)
    return _solves.solve_triangular(a, b, trans, lower, unit_diagonal)


def cho_factor(
    a: Array, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[Array, bool]:
    """The Cholesky factor from one triangle, as `cho_solve` takes it."""
    a = as_array(a)
    return cholesky(a if lower else a.mT.conj(), upper=not lower, symmetrize_input=False), lower


@staged("factor", "b")
def _cho_solve(factor: Array, b: Array, lower: bool) -> Array:
    _refuse_stacked_vectors("cho_solve", factor, b)
    return _solves.cholesky_solve(factor, b, upper=not lower)


def cho_solve(
    c_and_lower: tuple[Array, bool], b: Array, overwrite_b: bool = False, check_finite: bool = True
) -> Array:
    """Solves a x = b from `cho_factor(a)`."""
    return _cho_solve(c_and_lower[0], b, c_and_lower[1])


@staged("a")
def lu_factor(a: Array, overwrite_a: bool = False, check_finite: bool = True) -> Any:
    """L and U in one matrix, and the row that each row was swapped with."""
    return _solves.lu_factor(a)


@staged("lu", "b", indices="pivots")
def _lu_solve(lu: Array, pivots: Array, b: Array, trans: int) -> Array:
    _refuse_stacked_vectors("lu_solve", lu, b)
    return _solves.lu_solve((lu, pivots), b, trans)


def lu_solve(
    lu_and_piv: tuple[Array, Array],
    b: Array,
    trans: int = 0,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Array:
    """Solves a x = b from `lu_factor(a)`; with trans = 1 or 2, a^T x = b or a^H x = b."""
    return _lu_solve(*lu_and_piv, b, trans)
