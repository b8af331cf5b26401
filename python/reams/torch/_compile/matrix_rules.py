"""Products, factorisations and solves. They hold where no matrix fails, so every `info` is zero."""

from typing import Any

import numpy as np
import torch

from ... import _eigen, _solves, _svd
from ..._tracing.traced import Traced
from .._kernels import _factors_the_transpose
from .layout_rules import identity
from .nodes import aten
from .values import Step, Value, base_of, forced, reshaped, rule

FACTORISATIONS: set[Any] = set()


def _factorisation(operator: Any) -> Any:
    FACTORISATIONS.add(operator)
    return rule(operator)


def _success(step: Step, a: Traced) -> Traced:
    return step.filled(a.shape[:-2], 0, np.dtype(np.int32))


# ---- Products, on the batch axes that PyTorch folded for them ----


def _unfolded(x: Value, kept: int) -> Any:
    """Before its reshape, if that left the last axes alone."""
    base = base_of(x)
    return forced(base if len(base.shape) > kept and base.shape[-kept:] == x.shape[-kept:] else x)


@rule(aten.mm.default, is_lazy=True)
def _product(_: Step, a: Value, b: Value) -> Value:
    return reshaped(_unfolded(a, 1) @ forced(b), (a.shape[0], b.shape[1]))


@rule(aten.addmm.default, is_lazy=True)
def _affine(step: Step, c: Value, a: Value, b: Value, *, beta: Any = 1, alpha: Any = 1) -> Value:
    product = _product(step, a, b)
    total = forced(base_of(product) if len(c.shape) < 2 else product)
    total = total if alpha == 1 else step.typed(alpha) * total
    if beta:
        total = total + (forced(c) if beta == 1 else step.typed(beta) * forced(c))
    return reshaped(total, product.shape)


@rule(aten.bmm.default, is_lazy=True)
def _products(_: Step, a: Value, b: Value) -> Value:
    factors = _unfolded(a, 2), _unfolded(b, 2)
    batch = max((x.shape[:-2] for x in factors), key=len)
    left, right = (forced(reshaped(x, (*batch, *x.shape[-2:]))) for x in factors)
    return reshaped(left @ right, (*a.shape[:2], b.shape[2]))


# ---- Those that also give an LU for their derivatives, which is that of A or of its transpose ----

GIVE_AN_LU = aten._linalg_solve_ex.default, aten._linalg_det.default, aten._linalg_slogdet.default


def with_layout(
    operator_index: int, is_row_major: bool, a: torch.Tensor, *others: Any, **keywords: Any
) -> Any:
    """One of those operators, on the layout for which its derivative was traced."""
    return GIVE_AN_LU[operator_index](
        a.contiguous() if is_row_major else a.mT.contiguous().mT, *others, **keywords
    )


def _sides(solve: Any, b: Traced, left: bool) -> Any:
    """`solve` takes b and whether to transpose A. X A = B is A' X' = B'."""
    return solve(b, False) if left else solve(b.mT, True).mT


@rule(with_layout)
def _with_lu(
    step: Step,
    operator_index: int,
    is_row_major: bool,
    a: Traced,
    b: Any = None,
    *,
    left: bool = True,
    **_: Any,
) -> Any:
    operator = GIVE_AN_LU[operator_index]
    place = 2 if operator is aten._linalg_slogdet.default else 1
    lu, pivots, is_transposed = None, None, False
    if step.wanted & {place, place + 1}:
        is_transposed = is_row_major and _factors_the_transpose(operator.overloadpacket.__name__)
        lu, pivots = _solves.lu_factor(a.mT if is_transposed else a)
    factors = lu, None if pivots is None else pivots + 1
    if b is None:
        return *(_solves.slogdet(a) if place == 2 else [_solves.det(a)]), *factors

    def solve(b: Traced, transposes: bool) -> Any:
        if lu is None:
            return _solves.solve(a.mT if transposes else a, b)
        return _solves.lu_solve((lu, pivots), b, int(transposes != is_transposed))

    are_vectors = b.ndim == 1 or b.shape == a.shape[:-1]
    x = _sides(solve, b[..., None] if are_vectors else b, left)
    return x[..., 0] if are_vectors else x, *factors, _success(step, a)


FACTORISATIONS.update(GIVE_AN_LU)


# ---- The others ----


@_factorisation(aten.linalg_inv_ex.default)
def _inverse(step: Step, a: Traced, **_: Any) -> Any:
    return _solves.inv(a), _success(step, a)


@_factorisation(aten.linalg_cholesky_ex.default)
def _cholesky(step: Step, a: Traced, *, upper: bool = False, **_: Any) -> Any:
    return _solves.cholesky(a, upper=upper), _success(step, a)


@_factorisation(aten.linalg_lu_factor_ex.default)
def _lu_factor(step: Step, a: Traced, *, pivot: bool = True, **_: Any) -> Any:
    if not pivot:
        raise ValueError("an LU always has pivots")
    lu, pivots = _solves.lu_factor(a)
    return lu, pivots + 1, _success(step, a)


@_factorisation(aten.linalg_lu_solve.default)
def _lu_solve(
    _: Step, lu: Traced, pivots: Traced, b: Traced, *, left: bool = True, adjoint: bool = False
) -> Any:
    return _sides(
        lambda b, transposes: _solves.lu_solve((lu, pivots - 1), b, int(transposes != adjoint)), b, left
    )


@_factorisation(aten.linalg_solve_triangular.default)
def _substitute(
    _: Step, a: Traced, b: Traced, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> Any:
    return _sides(
        lambda b, transposes: _solves.solve_triangular(a, b, int(transposes), not upper, unitriangular),
        b,
        left,
    )


@_factorisation(aten.cholesky_solve.default)
def _cholesky_solve(_: Step, b: Traced, factor: Traced, upper: bool = False) -> Any:
    return _solves.cholesky_solve(factor, b, upper=upper)


@_factorisation(aten.cholesky_inverse.default)
def _cholesky_inverse(step: Step, factor: Traced, upper: bool = False) -> Any:
    return _solves.cholesky_solve(factor, identity(step, factor.shape[-1], factor.dtype), upper=upper)


@_factorisation(aten.linalg_qr.default)
def _qr(_: Step, a: Traced, mode: str = "reduced") -> Any:
    return (None, _solves.qr(a, mode)) if mode == "r" else _solves.qr(a, mode)


@_factorisation(aten._linalg_eigh.default)
def _eigh(step: Step, a: Traced, UPLO: str = "L", compute_v: bool = True) -> Any:
    return _eigen.eigh(a, UPLO) if 1 in step.wanted else [_eigen.eigvalsh(a, UPLO)]


@_factorisation(aten._linalg_svd.default)
def _singular(step: Step, a: Traced, full_matrices: bool = False, compute_uv: bool = True, **_: Any) -> Any:
    return _svd.svd(a, full_matrices) if step.wanted & {0, 2} else (None, _svd.svdvals(a))
