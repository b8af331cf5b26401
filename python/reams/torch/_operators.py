"""The custom operators by name."""

from typing import Any

import torch

from .._eigen import EighResult
from .._solves import QRResult, SlogdetResult
from .._svd import PolarResult, SVDResult
from ._backward import Backward
from ._forward import Forward
from ._operator import Definition, Member

REAL, LIKE_INPUT = True, False


def _matrix(m: int, n: int, *_: Any) -> list[Member]:
    return [((m, n), LIKE_INPUT)]


def _eigenvalues(n: int, *_: Any) -> list[Member]:
    return [((n,), REAL)]


def _eigh(n: int, *_: Any) -> list[Member]:
    return _eigenvalues(n) + _matrix(n, n)


def _singular_values(m: int, n: int) -> list[Member]:
    return [((torch.sym_min(m, n),), REAL)]


def _svd(m: int, n: int, mode: str) -> list[Member]:
    left, right = (m, n) if mode == "full" else [torch.sym_min(m, n)] * 2
    return _matrix(m, left) + _singular_values(m, n) + _matrix(right, n)


def _qr(m: int, n: int, mode: str) -> list[Member]:
    k = m if mode == "complete" else torch.sym_min(m, n)
    return _matrix(m, 0 if mode == "r" else k) + _matrix(k, n)


def _polar(m: int, n: int) -> list[Member]:
    return _matrix(m, n) + _matrix(n, n)


def _det(*_: Any) -> list[Member]:
    return [((), LIKE_INPUT)]


def _slogdet(*_: Any) -> list[Member]:
    return [((), LIKE_INPUT), ((), REAL)]


CHECKED: dict[str, Forward] = {}
QUIET: dict[str, Forward] = {}  # those that add a status to their results

_A, _TRIANGLE, _MODE = ("a",), ("str triangle",), ("str mode",)
_FUNCTION = ("str f", "float? p", "float atol", "float rtol")

for _d in [
    Definition("eigh", _A, _TRIANGLE, EighResult, _eigh, 1, 2, is_hermitian=True),
    Definition("eigvalsh", _A, _TRIANGLE, None, _eigenvalues, 1, 0, is_hermitian=True),
    Definition("svd", _A, _MODE, SVDResult, _svd, 1, 3),
    Definition("svdvals", _A, (), None, _singular_values, 1, 0),
    Definition("polar", _A, (), PolarResult, _polar, 1, 1),
    Definition("nearest_rotation", _A, (), None, _matrix, 1, 1),
    Definition("matrix_function", _A, _FUNCTION, None, _matrix, 1, 0, is_hermitian=True),
    Definition("qr", _A, _MODE, QRResult, _qr, 1, 2, can_fail=False),
    Definition("cholesky", _A, _TRIANGLE, None, _matrix, 0, 1, is_hermitian=True),
    Definition("solve", ("a", "b"), (), None, _matrix, 1, 1),
    Definition("inv", _A, (), None, _matrix, 0, 1),
    Definition("det", _A, (), None, _det, 1, 0, can_fail=False),
    Definition("slogdet", _A, (), SlogdetResult, _slogdet, 1, 1, can_fail=False),
]:
    _derivative = Backward(_d)
    CHECKED[_d.name], QUIET[_d.name] = Forward(_derivative, False), Forward(_derivative, True)
