"""The custom operators. Gradients are made of these too, so they can be differentiated again."""

from typing import Any

import torch

from .._eigen import EighResult
from .._solves import QRResult, SlogdetResult
from .._svd import PolarResult, SVDResult
from . import _factor_gradients as factors
from . import _spectral_gradients as spectral
from ._operator import Definition, Member, Operator
from ._registry import CHECKED, QUIET

REAL, LIKE_INPUT = True, False


def _matrix(m: int, n: int, *_: Any) -> list[Member]:
    return [((m, n), LIKE_INPUT)]


def _eigenvalues(n: int, *_: Any) -> list[Member]:
    return [((n,), REAL)]


def _singular_values(m: int, n: int) -> list[Member]:
    return [((torch.sym_min(m, n),), REAL)]


def _svd(m: int, n: int, mode: str) -> list[Member]:
    left, right = (m, n) if mode == "full" else [torch.sym_min(m, n)] * 2
    return _matrix(m, left) + _singular_values(m, n) + _matrix(right, n)


def _qr(m: int, n: int, mode: str) -> list[Member]:
    k = m if mode == "complete" else torch.sym_min(m, n)
    return _matrix(m, 0 if mode == "r" else k) + _matrix(k, n)


for _d in [
    Definition(
        "eigh",
        "Tensor a, str triangle",
        EighResult,
        lambda n, *_: _eigenvalues(n) + _matrix(n, n),
        spectral.eigh,
    ),
    Definition("eigvalsh", "Tensor a, str triangle", None, _eigenvalues, spectral.eigvalsh),
    Definition("svd", "Tensor a, str mode", SVDResult, _svd, spectral.svd),
    Definition("svdvals", "Tensor a", None, _singular_values, spectral.svdvals),
    Definition("polar", "Tensor a", PolarResult, lambda m, n: _matrix(m, n) + _matrix(n, n), spectral.polar),
    Definition("nearest_rotation", "Tensor a", None, _matrix, spectral.nearest_rotation),
    Definition(
        "matrix_function",
        "Tensor a, str f, float? p, float atol, float rtol",
        None,
        _matrix,
        spectral.matrix_function,
    ),
    Definition("qr", "Tensor a, str mode", QRResult, _qr, factors.qr, can_fail=False),
    Definition("cholesky", "Tensor a, str triangle", None, _matrix, factors.cholesky),
    Definition("solve", "Tensor a, Tensor b", None, _matrix, factors.solve),
    Definition("inv", "Tensor a", None, _matrix, factors.inv),
    Definition("det", "Tensor a", None, lambda *_: [((), LIKE_INPUT)], factors.det, can_fail=False),
    Definition(
        "slogdet",
        "Tensor a",
        SlogdetResult,
        lambda *_: [((), LIKE_INPUT), ((), REAL)],
        factors.slogdet,
        can_fail=False,
    ),
]:
    CHECKED[_d.name], QUIET[_d.name] = Operator(_d), Operator(_d, with_info=True)

# For gradients alone. PyTorch's own product may round to TF32, and is slow on small matrices.
for _d in [
    Definition("matmul", "Tensor a, Tensor b", None, _matrix, factors.matmul, can_fail=False),
    Definition(
        "solve_triangular",
        "Tensor a, Tensor b, str triangle",
        None,
        _matrix,
        factors.solve_triangular,
        can_fail=False,
    ),
    Definition("cofactors", "Tensor a", None, _matrix, factors.cofactors, False, factors.find_cofactors),
]:
    CHECKED[_d.name] = Operator(_d)
