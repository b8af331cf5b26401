"""Eigenvalues and singular values, and what is built on them."""

from typing import Any, NamedTuple, TypeAlias

import torch
from torch import Tensor

from .._eigen import EighResult, EigResult, function_arguments, triangle_of
from .._svd import SVDResult
from .._types import constant
from ._calls import call, check, deliver, run
from ._factors import yes_if
from ._solves import has_vectors

Tolerance: TypeAlias = float | Tensor | None


class PolarResult(NamedTuple):
    U: Tensor
    P: Tensor

    @property
    def H(self) -> Tensor:
        """torch.linalg's name for P."""
        return self.P


class LstsqResult(NamedTuple):
    solution: Tensor
    residuals: Tensor
    rank: Tensor
    singular_values: Tensor


def _check_driver(
    name: str, driver: str | None, drivers: tuple[str, ...] = ("gesvd", "gesvdj", "gesvda")
) -> None:
    if driver is not None and driver not in drivers:
        raise ValueError(f"{name}: driver must be None or one of {drivers}, got {driver!r}")


def eigh(input: Tensor, UPLO: str = "L", *, out: Any = None, return_info: bool = False) -> Any:
    """Eigenvalues (ascending) and eigenvectors (columns) of symmetric or Hermitian matrices."""
    return call("eigh", input, (triangle_of("eigh", UPLO),), EighResult, out, return_info)


def eigvalsh(input: Tensor, UPLO: str = "L", *, out: Any = None, return_info: bool = False) -> Any:
    """The eigenvalues that `eigh` gives."""
    return call("eigvalsh", input, (triangle_of("eigvalsh", UPLO),), None, out, return_info)


def eig(input: Tensor, *, out: Any = None, return_info: bool = False) -> Any:
    """Complex eigenvalues (by real, then imaginary part) and unit eigenvectors (columns)."""
    return call("eig", input, (), EigResult, out, return_info)


def eigvals(input: Tensor, *, out: Any = None, return_info: bool = False) -> Any:
    """The eigenvalues that `eig` gives."""
    return call("eigvals", input, (), None, out, return_info)


def svd(
    A: Tensor,
    full_matrices: bool = True,
    *,
    driver: str | None = None,
    out: Any = None,
    return_info: bool = False,
) -> Any:
    """A = U diag(S) Vh, with S descending. Every `driver` gives the same, fully accurate result."""
    _check_driver("svd", driver)
    return call("svd", A, ("full" if full_matrices else "thin",), SVDResult, out, return_info)


def svdvals(A: Tensor, *, driver: str | None = None, out: Any = None, return_info: bool = False) -> Any:
    """The singular values that `svd` gives."""
    _check_driver("svdvals", driver)
    return call("svdvals", A, (), None, out, return_info)


def cond(input: Tensor, p: float | str | None = None, *, out: Any = None, return_info: bool = False) -> Any:
    """The condition number in the norm p: 2 (the default), -2, "fro", "nuc", 1, -1, inf or -inf."""
    norm = "2" if p is None else p if isinstance(p, str) else f"{float(p):.17g}"
    return call("cond", input, (norm,), None, out, return_info)


def polar(A: Tensor, *, out: Any = None, return_info: bool = False) -> Any:
    """A = U P, as in `reams.polar`. The gradient is finite at full rank, even if singular values repeat."""
    return call("polar", A, (), PolarResult, out, return_info)


def nearest_rotation(A: Tensor, *, out: Any = None, return_info: bool = False) -> Any:
    """As `reams.nearest_rotation`. The gradient is finite wherever the nearest one is unique."""
    return call("nearest_rotation", A, (), None, out, return_info)


def matrix_function(
    A: Tensor,
    f: str,
    p: float | None = None,
    *,
    atol: float = 0.0,
    rtol: float = 0.0,
    out: Any = None,
    return_info: bool = False,
) -> Any:
    """As `reams.matrix_function`. The gradient is finite where f is smooth, even if eigenvalues repeat."""
    function_arguments(f, p, atol, rtol)  # for its checks
    return call(
        "matrix_function",
        A,
        (f, p if p is None else float(p), float(atol), float(rtol)),
        None,
        out,
        return_info,
    )


def matrix_sqrth(input: Tensor, *, return_info: bool = False) -> Any:
    """Square roots of symmetric or Hermitian positive semidefinite matrices, from their lower triangles."""
    check("matrix_sqrth", input)
    return matrix_function(input, "sqrt", return_info=return_info)


def matrix_exp(input: Tensor, *, return_info: bool = False) -> Any:
    """Exponentials of general matrices."""
    return call("expm", input, (), None, None, return_info)


# ---- With small singular values dropped. By default the rank is that of `reams.matrix_rank`. ----


def lstsq(
    input: Tensor,
    b: Tensor,
    rcond: float | None = None,
    *,
    driver: str | None = None,
    out: Any = None,
    return_info: bool = False,
) -> Any:
    """The solution of least norm among those that minimise |b - A x|, at any rank and on any device.

    As in PyTorch, the `driver` says which other results are empty, and "gels" assumes full rank.
    """
    _check_driver("lstsq", driver and driver.lower(), ("gels", "gelsy", "gelsd", "gelss"))
    are_vectors = has_vectors("lstsq", input, b)
    if driver and driver.lower() == "gels":
        rcond = 0.0
    elif rcond is not None:  # a negative one is LAPACK's word for eps
        rcond = torch.finfo(input.dtype).eps if rcond < 0 else float(constant("lstsq", "rcond", rcond))
    driver = driver.lower() if driver else "gelsy" if input.is_cpu else "gels"
    name = "lstsq" if driver in ("gelsd", "gelss") else "solve_lstsq"
    x, residuals, rank, *more = run(name, (input, b[..., None] if are_vectors else b), (rcond,), return_info)
    results = [
        x[..., 0] if are_vectors else x,
        residuals if driver != "gelsy" and input.shape[-2] > input.shape[-1] else residuals.new_empty(0),
        rank if driver != "gels" else rank.new_empty(0),
        *([] if name == "lstsq" else [residuals.new_empty(0)]),  # for the singular values
        *more,
    ]
    return deliver("lstsq", results, LstsqResult, out, return_info)


def pinv(
    input: Tensor,
    rcond: Tolerance = None,
    hermitian: bool = False,
    *,
    atol: Tolerance = None,
    rtol: Tolerance = None,
    out: Any = None,
) -> Any:
    """The Moore-Penrose inverse. With a positive `atol`, or a tensor for a tolerance, it is PyTorch's own."""
    if rcond is not None and (atol is not None or rtol is not None):
        raise ValueError("pinv: rcond cannot be given with atol or rtol")
    rtol = rtol if rcond is None else rcond
    if isinstance(atol, Tensor) or isinstance(rtol, Tensor) or (atol is not None and atol > 0):
        return torch.linalg.pinv(input, atol=atol, rtol=rtol, hermitian=hermitian, out=out)
    check("pinv", input)
    rtol = rtol if rtol is None else max(float(rtol), 0.0)
    results = run("hermitian_pinv", (input,), (rtol, "yes")) if hermitian else run("pinv", (input,), (rtol,))
    return deliver("pinv", results, None, out)


def matrix_rank(
    input: Tensor,
    tol: Tolerance = None,
    hermitian: bool = False,
    *,
    atol: Tolerance = None,
    rtol: Tolerance = None,
    out: Any = None,
) -> Any:
    """How many singular values pass both `atol` and `rtol` times the largest."""
    check("matrix_rank", input)
    if tol is not None:
        if atol is not None or rtol is not None:
            raise ValueError("matrix_rank: tol cannot be given with atol or rtol")
        atol, rtol = tol, 0.0
    a = input.detach()
    if (atol is None and rtol is None) or a.numel() == 0:
        return call("matrix_rank", a, (yes_if(hermitian),), None, out, False)
    s = eigvalsh(a).abs() if hermitian else svdvals(a)
    floor = torch.as_tensor(0.0 if atol is None else atol, dtype=torch.float64).to(s.device)[..., None]
    if rtol is None:
        share = (floor <= 0).to(floor.dtype) * (torch.finfo(s.dtype).eps * max(a.shape[-2], a.shape[-1]))
    else:
        share = rtol[..., None] if isinstance(rtol, Tensor) else rtol
    counted = (s > floor) & (s > share * s.amax(-1, keepdim=True))
    return deliver("matrix_rank", [counted.sum(-1)], None, out)
