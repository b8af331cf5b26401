"""Gradients of eigenvalues, singular values and what is built on them, in the form of _factor_gradients."""

import math

import torch
from torch import Tensor

from ._registry import hermitian_part, product, quietly, skew_part


def _rows(values: Tensor) -> Tensor:
    """values[i] at (i, j)."""
    return values[..., :, None]


def _columns(values: Tensor) -> Tensor:
    return values[..., None, :]


def _diagonal(x: Tensor) -> Tensor:
    return x.diagonal(0, -2, -1)


def _off_diagonal(x: Tensor) -> Tensor:
    return x.tril(-1) + x.triu(1)


def _quotient(x: Tensor, y: Tensor) -> Tensor:
    """0 / 0 is 0: the loss does not depend on that direction."""
    return x / torch.where((x == 0) & (y == 0), 1, y)


def _with_fixed_phase(vectors: Tensor, g: Tensor, turning: Tensor) -> Tensor:
    """Each vector is turned to keep its leading entry real, which moves the gradient of its phase there."""
    if vectors.shape[-2] == 0:
        return g
    sizes = vectors.detach().abs()
    near = sizes >= 0.99 * sizes.amax(-2, keepdim=True)
    leads = near & (near.cumsum(-2) == 1)
    return g - 1j * torch.where(leads, _columns(turning) / torch.where(leads, vectors.real, 1), 0)


def _turning(vectors: Tensor, g: Tensor) -> Tensor:
    """How fast the loss grows with the phase of each column."""
    return (vectors.conj() * g).sum(-2).imag


def eigh(_: Tensor, __: str, w: Tensor, v: Tensor, gw: Tensor | None, gv: Tensor | None) -> Tensor:
    """V^H dA V has dw on its diagonal, and (w_j - w_i) (V^H dV)_ij off it."""
    if gv is None:
        return product(v * _columns(gw), v.mH)
    if v.is_complex():
        gv = _with_fixed_phase(v, gv, _turning(v, gv))
    inner = _quotient(_off_diagonal(skew_part(product(v.mH, gv))), _columns(w) - _rows(w))
    return product(v, inner if gw is None else inner + gw.diag_embed(), v.mH)


def eigvalsh(a: Tensor, triangle: str, _: Tensor, g: Tensor) -> Tensor:
    _, v = quietly("eigh", a, triangle)
    return product(v * _columns(g), v.mH)


def _outside_span(u: Tensor, s: Tensor, g: Tensor) -> Tensor:
    """(I - U U^H) G S^-1, for the motion of U out of its own span."""
    return _quotient(g - product(u, product(u.mH, g)), _columns(s))


def _from_singular_basis(u: Tensor, s: Tensor, v: Tensor, inner: Tensor, gu: Tensor, gv: Tensor) -> Tensor:
    if v.shape[-2] > v.shape[-1]:
        return product(u, product(inner, v.mH) + _outside_span(v, s, gv).mH)
    left = product(u, inner)
    return product(left + _outside_span(u, s, gu) if u.shape[-2] > u.shape[-1] else left, v.mH)


def svd(
    _: Tensor,
    __: str,
    u: Tensor,
    s: Tensor,
    vh: Tensor,
    gu: Tensor | None,
    gs: Tensor | None,
    gvh: Tensor | None,
) -> Tensor:
    """U and V turn together by the Hermitian part of U^H dA V, and against each other by its skew part.

    As in PyTorch, the vectors beyond the first min(m, n) are taken as constants.
    """
    k = s.shape[-1]
    u, v = u[..., :k], vh[..., :k, :].mH
    if gu is None and gvh is None:
        return product(u * _columns(gs), v.mH)
    gu = torch.zeros_like(u) if gu is None else gu[..., :k]
    gv = torch.zeros_like(v) if gvh is None else gvh[..., :k, :].mH
    if u.is_complex():
        gu = _with_fixed_phase(u, gu, _turning(u, gu) + _turning(v, gv))
    left, right = skew_part(product(u.mH, gu)), skew_part(product(v.mH, gv))
    inner = _quotient(_off_diagonal(left + right), _columns(s) - _rows(s))
    inner = inner + _quotient(left - right, _columns(s) + _rows(s))
    return _from_singular_basis(u, s, v, inner if gs is None else inner + gs.diag_embed(), gu, gv)


def svdvals(a: Tensor, _: Tensor, g: Tensor) -> Tensor:
    u, _, vh = quietly("svd", a, "thin")
    return product(u * _columns(g), vh)


def polar(a: Tensor, unitary: Tensor, _: Tensor, g: Tensor | None, gp: Tensor | None) -> Tensor:
    """The factor is U V^H, in which turning together cancels: only sums of singular values divide."""
    direct, g = 0, torch.zeros_like(unitary) if g is None else g
    if gp is not None:  # P is the factor's adjoint times A
        gp = hermitian_part(gp)
        direct, g = product(unitary, gp), g + product(a, gp)
    u, s, vh = quietly("svd", a, "thin")
    gu, gv = product(g, vh.mH), product(g.mH, u)
    inner = _quotient(2 * skew_part(product(u.mH, gu)), _columns(s) + _rows(s))
    return _from_singular_basis(u, s, vh.mH, inner, gu, gv) + direct


def _balanced_turns(h: Tensor, y: Tensor) -> Tensor:
    """Solves h_i t_i = y_i - c, with c such that the t_i add up to zero. Only h_0 may be zero."""
    h0, y0, h, y = h[..., :1], y[..., :1], h[..., 1:], y[..., 1:]
    first = ((y0 - y) / h).sum(-1, keepdim=True) / (1 + (h0 / h).sum(-1, keepdim=True))
    return torch.cat([first, (y - y0 + h0 * first) / h], -1)


def nearest_rotation(a: Tensor, r: Tensor, g: Tensor) -> Tensor:
    """R^H A = H + i c I with H Hermitian, and dR = R T with T skew and of trace zero.

    So T H + H T = R^H dA - dA^H R - 2i dc I, which is diagonal in the eigenvectors of H.
    """
    h, q = quietly("eigh", hermitian_part(product(r.mH, a)), "lower")
    left = product(r, q)
    y = skew_part(product(left.mH, g, q))
    inner = _quotient(2 * _off_diagonal(y), _columns(h) + _rows(h))
    if a.is_complex():
        inner = inner + 1j * _balanced_turns(h, _diagonal(y).imag).diag_embed()
    return product(left, inner, q.mH)


def _divided_differences(f: str, p: float | None, x: Tensor) -> Tensor:
    """(f(x_i) - f(x_j)) / (x_i - x_j), in forms that do not cancel, and f' where the two are equal."""
    high, low = torch.maximum(_rows(x), _columns(x)), torch.minimum(_rows(x), _columns(x))
    apart = low != high
    if f == "exp":
        t = torch.where(apart, low - high, -1)
        return high.exp() * torch.where(apart, t.expm1() / t, 1)
    # Zeros are kept out of the formulas, where they would put NaN into second derivatives.
    base = torch.where(high == 0, 1, high)
    t = torch.where(apart & (low != 0), low / base, 0.5).log()
    if f == "log":
        return torch.where(apart, t / t.expm1(), 1) / high
    p = 0.5 if p is None else p  # sqrt has none
    if p == 0:
        return torch.zeros_like(high)
    factor = torch.where(low == 0, 1, torch.where(apart, (p * t).expm1() / t.expm1(), p))
    slope_at_zero = 0.0 if p > 1 else 1.0 if p == 1 else math.inf
    return torch.where(high == 0, slope_at_zero, base ** (p - 1) * factor)


def matrix_function(
    a: Tensor, f: str, p: float | None, atol: float, rtol: float, _: Tensor, g: Tensor
) -> Tensor:
    """Daleckii and Krein: V^H df V is V^H dA V times the divided differences of f at the eigenvalues."""
    w, v = quietly("eigh", a, "lower")
    inner = hermitian_part(product(v.mH, g, v))
    if f == "exp":
        return product(v, inner * _divided_differences(f, p, w), v.mH)

    floor = atol + rtol * w[..., -1:].clamp(min=0)
    raised = w < floor
    x = torch.where(raised, floor, w)
    slopes = _divided_differences(f, p, x)
    both, one = _rows(raised) & _columns(raised), _rows(raised) ^ _columns(raised)
    share = torch.where(one, (_rows(x) - _columns(x)) / torch.where(one, _rows(w) - _columns(w), 1), 1)
    result = inner * torch.where(both, 0, slopes * share)
    if rtol > 0:  # the floor moves with the largest eigenvalue
        moved = torch.where(raised & (w[..., -1:] > 0), _diagonal(slopes), 0) * _diagonal(inner)
        is_last = torch.arange(w.shape[-1], device=w.device) == w.shape[-1] - 1
        result = result + (rtol * moved.sum(-1, keepdim=True) * is_last).diag_embed()
    return product(v, result, v.mH)
