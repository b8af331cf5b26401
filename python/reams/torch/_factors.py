"""Triangular factors, and determinants. Pivots count from 1, as PyTorch's do."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from .._solves import PLUResult, QRResult, SlogdetResult
from ._calls import call, deliver, run, run_ex


class CholeskyExResult(NamedTuple):
    L: Tensor
    info: Tensor


class LUFactorResult(NamedTuple):
    LU: Tensor
    pivots: Tensor


class LUFactorExResult(NamedTuple):
    LU: Tensor
    pivots: Tensor
    info: Tensor


class LDLFactorResult(NamedTuple):
    LD: Tensor
    pivots: Tensor


class LDLFactorExResult(NamedTuple):
    LD: Tensor
    pivots: Tensor
    info: Tensor


def yes_if(condition: bool) -> str:
    return "yes" if condition else "no"


def triangle(upper: bool) -> str:
    return "upper" if upper else "lower"


def qr(A: Tensor, mode: str = "reduced", *, out: Any = None, return_info: bool = False) -> Any:
    """A = Q R. The mode is "reduced", "complete", or "r" for an empty Q."""
    q, *rest = run("qr", (A,), (mode,), return_info)
    return deliver("qr", [q.new_empty(0) if mode == "r" else q, *rest], QRResult, out, return_info)


def cholesky(input: Tensor, *, upper: bool = False, out: Any = None, return_info: bool = False) -> Any:
    """L with A = L L^H, from A's lower triangle; or U with A = U^H U, from its upper one."""
    return call("cholesky", input, (triangle(upper),), None, out, return_info)


def cholesky_ex(input: Tensor, *, upper: bool = False, check_errors: bool = False, out: Any = None) -> Any:
    """`cholesky`, and each matrix's status."""
    results = run_ex("cholesky", input, (triangle(upper),), check_errors)
    return deliver("cholesky_ex", results, CholeskyExResult, out)


def lu_factor(A: Tensor, *, pivot: bool = True, out: Any = None) -> Any:
    """L and U in one matrix, and the row that each was swapped with. `pivot=False` is PyTorch's own."""
    if not pivot:
        return torch.linalg.lu_factor(A, pivot=False, out=out)
    factors, pivots = run("lu_factor", (A,))
    return deliver("lu_factor", [factors, pivots + 1], LUFactorResult, out)


def lu_factor_ex(A: Tensor, *, pivot: bool = True, check_errors: bool = False, out: Any = None) -> Any:
    """`lu_factor`, and each matrix's status. A singular matrix has its factors."""
    if not pivot:
        return torch.linalg.lu_factor_ex(A, pivot=False, check_errors=check_errors, out=out)
    factors, pivots, status = run_ex("lu_factor", A, (), check_errors)
    return deliver("lu_factor_ex", [factors, pivots + 1, status], LUFactorExResult, out)


def lu(A: Tensor, *, pivot: bool = True, out: Any = None, return_info: bool = False) -> Any:
    """A = P L U. A singular matrix is no failure. `pivot=False` is PyTorch's own, and has no status."""
    if not pivot:
        if return_info:
            raise ValueError("lu: with pivot=False there is no status; use lu_factor_ex")
        return torch.linalg.lu(A, pivot=False, out=out)
    permutation, *rest = run("lu", (A,), (), return_info)
    return deliver("lu", [permutation.detach(), *rest], PLUResult, out, return_info)


def ldl_factor(input: Tensor, *, hermitian: bool = False, out: Any = None) -> Any:
    """Bunch-Kaufman factors in LAPACK's layout, from a symmetric or Hermitian matrix's lower triangle."""
    factors, pivots = run("ldl_factor", (input,), (yes_if(hermitian),))
    return deliver("ldl_factor", [factors, pivots + (pivots >= 0)], LDLFactorResult, out)


def ldl_factor_ex(
    input: Tensor, *, hermitian: bool = False, check_errors: bool = False, out: Any = None
) -> Any:
    """`ldl_factor`, and each matrix's status. A singular matrix has its factors."""
    factors, pivots, status = run_ex("ldl_factor", input, (yes_if(hermitian),), check_errors)
    return deliver("ldl_factor_ex", [factors, pivots + (pivots >= 0), status], LDLFactorExResult, out)


def householder_product(input: Tensor, tau: Tensor, *, out: Any = None, return_info: bool = False) -> Any:
    """The first columns of the product of the reflectors that torch.geqrf gives."""
    results = run("householder_product", (input, tau), (), return_info)
    return deliver("householder_product", results, None, out, return_info)


def det(A: Tensor, *, out: Any = None, return_info: bool = False) -> Any:
    """Determinants, which have a gradient at singular matrices too."""
    return call("det", A, (), None, out, return_info)


def slogdet(A: Tensor, *, out: Any = None, return_info: bool = False) -> Any:
    """The determinant as sign * exp(logabsdet)."""
    return call("slogdet", A, (), SlogdetResult, out, return_info)


def logdet(input: Tensor) -> Tensor:
    """The logarithm of the determinant, which is NaN for a real one that is negative."""
    sign, logarithm = run("slogdet", (input,))
    return sign.log() + logarithm if input.is_complex() else torch.where(sign < 0, torch.nan, logarithm)
