"""Gradients of solves, determinants and triangular factors.

Each takes an operator's arguments, its results, and their gradients. As in PyTorch, the gradient G of X is
such that the loss changes by Re tr(G^H dX).
"""

import torch
from torch import Tensor

from .._solves import lu_factor, lu_solve
from ._registry import CHECKED, hermitian_part, product, quietly


def _substitute(a: Tensor, b: Tensor, triangle: str) -> Tensor:
    return CHECKED["solve_triangular"](a, b, triangle)


def matmul(a: Tensor, b: Tensor, _: Tensor, g: Tensor) -> tuple[Tensor, Tensor]:
    return product(g, b.mH), product(a.mH, g)


def solve(a: Tensor, _: Tensor, x: Tensor, g: Tensor) -> tuple[Tensor, Tensor]:
    gb = quietly("solve", a.mH, g)
    return -product(gb, x.mH), gb


def solve_triangular(a: Tensor, _: Tensor, triangle: str, x: Tensor, g: Tensor) -> tuple[Tensor, Tensor]:
    gb = _substitute(a.mH, g, "lower" if triangle == "upper" else "upper")
    ga = -product(gb, x.mH)
    return ga.triu() if triangle == "upper" else ga.tril(), gb


def inv(_: Tensor, x: Tensor, g: Tensor) -> Tensor:
    return -product(x.mH, g, x.mH)


def find_cofactors(a: Tensor) -> Tensor:
    """conj(det A) A^-H. That is a polynomial in A, so a zero pivot may be moved by a rounding error."""
    n, limits = a.shape[-1], torch.finfo(a.dtype)
    if n == 0:
        return a.new_empty(a.shape)
    (lu, swaps), _ = lu_factor(a, return_info=True)
    size, pivots = lu.abs().amax((-2, -1))[..., None], lu.diagonal(0, -2, -1)
    pivots.copy_(torch.where(pivots == 0, torch.where(size > 0, limits.eps * size, limits.tiny**0.5), pivots))
    determinant = torch.where(swaps == torch.arange(n, device=a.device), pivots, -pivots).prod(-1)
    identity = torch.eye(n, dtype=a.dtype, device=a.device)
    inverse, _ = lu_solve((lu, swaps), identity, "C", return_info=True)
    return inverse * determinant.conj_physical()[..., None, None]


def cofactors(a: Tensor, c: Tensor, g: Tensor) -> Tensor:
    inverse = quietly("inv", a).mH
    return (g.conj() * c).sum((-2, -1), keepdim=True) * inverse - product(c, g.mH, inverse)


def det(a: Tensor, _: Tensor, g: Tensor) -> Tensor:
    return g[..., None, None] * CHECKED["cofactors"](a)


def slogdet(a: Tensor, sign: Tensor, _: Tensor, g_sign: Tensor | None, g_log: Tensor | None) -> Tensor:
    """log det A changes by tr(A^-1 dA), whose imaginary part turns the sign."""
    weight = torch.zeros_like(sign) if g_log is None else g_log
    if g_sign is not None and a.is_complex():
        weight = weight + 1j * (sign.conj() * g_sign).imag
    return weight[..., None, None] * quietly("inv", a).mH


def _mirror_lower(x: Tensor) -> Tensor:
    """The Hermitian matrix with the lower triangle of x."""
    return hermitian_part(x.tril() + x.tril(-1))


def cholesky(_: Tensor, triangle: str, factor: Tensor, g: Tensor) -> Tensor:
    """L^-1 dL is the lower triangle of L^-1 dA L^-H, with half its diagonal."""
    upper, g = (factor, g.mH) if triangle == "upper" else (factor.mH, g)
    half = _substitute(upper, _mirror_lower(product(upper, g)) / 2, "upper")
    return _substitute(upper, half.mH, "upper")


def qr(a: Tensor, mode: str, q: Tensor, r: Tensor, gq: Tensor | None, gr: Tensor | None) -> Tensor:
    """Q^H dA R^-1 = Q^H dQ + dR R^-1, of which the first term is skew and the second upper triangular."""
    m, n = a.shape[-2:]
    if mode == "complete" and m > n:
        raise RuntimeError(f"qr: mode 'complete' has no gradient for tall matrices, got {m} x {n}")
    if mode == "r":
        q, gq = quietly("qr", a, "reduced")[0], None
    gq = torch.zeros_like(q) if gq is None else gq
    gr = torch.zeros_like(r) if gr is None else gr
    beyond = []
    if n > m:  # the last columns of R are Q^H times those of A
        beyond = [product(q, gr[..., m:])]
        gq, r, gr = gq + product(a[..., m:], gr[..., m:].mH), r[..., :m], gr[..., :m]
    inner = _mirror_lower(product(r, gr.mH) - product(gq.mH, q))
    return torch.cat([_substitute(r, (gq + product(q, inner)).mH, "upper").mH, *beyond], -1)
