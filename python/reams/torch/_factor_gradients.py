"""Gradients of solves, determinants and triangular factors.

Each takes an operator's arguments, its results, and their gradients. As in PyTorch, the gradient G of X is
such that the loss changes by Re tr(G^H dX).
"""

import torch
from torch import Tensor

from .. import _solves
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
    """adj(A)^H, which is conj(det A) A^-H unless P A = L U has zero pivots, the first at f and the last at l.

    Then adj(U) = c x y^T. With ones for those pivots, column f and row l of the inverse are the null vectors
    x and y^T, and c is the cofactor of U's entry (l, f).
    """
    n = a.shape[-1]
    if n == 0:
        return a.new_empty(a.shape)
    (lu, swaps), _ = _solves.lu_factor(a, return_info=True)
    sign = torch.where(swaps == torch.arange(n, device=a.device), 1, -1).prod(-1)
    pivots = lu.diagonal(0, -2, -1)
    is_zero = pivots == 0
    seen = is_zero.cumsum(-1)
    first, last = (is_zero & (seen == 1)).to(a.dtype), is_zero & (seen == seen[..., -1:])
    c, _ = _solves.det(torch.where(last[..., None], first[..., None, :], lu.triu()), return_info=True)

    pivots.masked_fill_(is_zero, 1)
    identity = torch.eye(n, dtype=a.dtype, device=a.device)
    inverse, _ = _solves.lu_solve((lu, swaps), identity, "C", return_info=True)
    x, _ = _solves.solve_triangular(lu, first[..., None], return_info=True)
    y = torch.where(last[..., None, :], inverse, 0).sum(-1, keepdim=True)
    unscaled = torch.where(seen[..., -1:, None] > 0, y * x.mH, inverse)
    return unscaled * (sign * c).conj_physical()[..., None, None]  # with no zero pivot, c is det U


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
