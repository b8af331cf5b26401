"""PyTorch's own operators, on Reams. Each has that operator's arguments, and gives None to leave it the call.

Results have PyTorch's layouts. If any matrix fails or is not finite, the whole call is PyTorch's after all,
so that `info`, the errors and the places of NaN and infinity are its own.
"""

import functools
import math
import threading
import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .._core import call_in_torch_kernel, has_failures_in_torch
from .._types import Arguments
from ._factors import triangle, yes_if
from ._gains import gains
from ._solves import holds_vectors

Results = tuple[Tensor, ...] | None

KERNELS: dict[str, Callable[..., Any]] = {}

_latest_status: Callable[[], Tensor | None] = weakref.ref(torch.empty(0, device="cpu"))


def _vouch_for(status: Tensor) -> Tensor:
    global _latest_status
    _latest_status = weakref.ref(status)
    return status


def is_vouched_for(status: Tensor) -> bool:
    """Whether a kernel has just found it all zeros. `inv` and its kin would wait to check it again."""
    return status is _latest_status()


def _kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    KERNELS[function.__name__] = function
    return function


@functools.lru_cache(256)
def _start_libraries(device: torch.device, _thread: int) -> None:
    """A capture leaves these calls to PyTorch, which cannot start cuBLAS or cuSOLVER in it."""
    with torch.cuda.device(device):
        torch.cuda.current_blas_handle()
        torch.geqrf(torch.ones(1, 1, device=device))


def _may_wait(a: Tensor) -> bool:
    if not a.is_cuda:
        return True
    if torch.cuda.is_current_stream_capturing():
        return False
    _start_libraries(a.device, threading.get_ident())
    return True


def _begin(name: str, inputs: tuple[Tensor, ...], arguments: Arguments, layouts: str) -> list[Tensor] | None:
    """The results and the status, which is yet to be read."""
    return call_in_torch_kernel(name, inputs, arguments, layouts + "r") if _may_wait(inputs[0]) else None


def _run(name: str, inputs: tuple[Tensor, ...], arguments: Arguments, layouts: str) -> list[Tensor] | None:
    """The results and a status of zeros."""
    results = _begin(name, inputs, arguments, layouts)
    if results is None or has_failures_in_torch(results[-1]):
        return None
    _vouch_for(results[-1])
    return results


def _find_spectrum(name: str, a: Tensor, arguments: Arguments, layouts: str) -> list[Tensor] | None:
    """A GPU divides and conquers at these orders, which takes long and fails only for what is not finite.
    So it is enough to wait for the input's norm, and the host goes on beside the work."""
    if not (a.is_cuda and a.is_floating_point() and a.ndim > 1 and all(32 < n <= 128 for n in a.shape[-2:])):
        return _run(name, (a,), arguments, layouts)
    is_finite = _may_wait(a) and math.isfinite(torch.linalg.vector_norm(a).item())
    return _begin(name, (a,), arguments, layouts) if is_finite else None


# ---- Factorisations ----


@_kernel
def _linalg_eigh(a: Tensor, uplo: str = "L", compute_v: bool = True) -> Results:
    if uplo not in ("L", "U", "l", "u") or not gains("eigh", a):
        return None
    found = _find_spectrum("eigh", a, {"triangle": triangle(uplo in "Uu")}, "rc" if compute_v else "r-")
    return (found[0], found[1] if compute_v else a.new_empty(0)) if found else None


@_kernel
def _linalg_svd(
    a: Tensor, full_matrices: bool = False, compute_uv: bool = True, *, driver: str | None = None
) -> Results:
    if driver is not None or not gains("svd", a):
        return None
    if not compute_uv:
        found = _find_spectrum("svdvals", a, None, "r")
        return (a.new_empty(0), found[0], a.new_empty(0)) if found else None
    found = _find_spectrum(
        "svd", a, {"mode": "full" if full_matrices else "thin"}, "crr" if a.is_cuda else "crc"
    )
    return tuple(found[:3]) if found else None


@_kernel
def linalg_qr(a: Tensor, mode: str = "reduced") -> Results:
    found = _run("qr", (a,), {"mode": mode}, "-c" if mode == "r" else "cc") if gains("qr", a) else None
    return (a.new_empty(0) if mode == "r" else found[0], found[-2]) if found else None


@_kernel
def linalg_cholesky_ex(a: Tensor, *, upper: bool = False, check_errors: bool = False) -> Results:
    found = _run("cholesky", (a,), {"triangle": triangle(upper)}, "c") if gains("cholesky", a) else None
    return tuple(found) if found else None


@_kernel
def linalg_lu_factor_ex(a: Tensor, *, pivot: bool = True, check_errors: bool = False) -> Results:
    """Not complex matrices on a GPU, where cuBLAS picks other pivots than LAPACK and Reams."""
    if not pivot or (a.is_cuda and a.is_complex()) or not gains("lu_factor", a):
        return None
    found = _run("lu_factor", (a,), None, "cr")
    return (found[0], found[1].add_(1), found[2]) if found else None


# ---- Those that also give an LU, for their derivatives ----


@functools.cache
def _factors_the_transpose(operator: str) -> bool:
    """Whether this version of PyTorch does so for a real, row-major matrix. `out` forms are never ours."""
    a = torch.tensor([[1, 2], [3, 5]], dtype=torch.float64, device="cpu")
    packet = getattr(torch.ops.aten, operator)
    op = next(getattr(packet, name) for name in packet.overloads() if name != "default")
    names = [x.name for x in op._schema.arguments if x.is_out]
    out = {name: a.new_empty(0, dtype=torch.int32 if name in ("pivots", "info") else None) for name in names}
    op(*[a] * (1 + (operator == "_linalg_solve_ex")), **out)
    return bool(out["LU"][0, 0] == 2)


def _is_transposed(operator: str, a: Tensor) -> bool:
    return _factors_the_transpose(operator) and a.is_contiguous() and not a.is_complex()


def _determinant(name: str, a: Tensor, layouts: str) -> Results:
    if not gains("det", a):
        return None
    lu = _begin("lu_factor", (a.mT if _is_transposed(f"_linalg_{name}", a) else a,), None, "cr")
    found = lu and _run(name, (a,), None, layouts)
    return (*found[:-1], lu[0], lu[1].add_(1)) if lu and found else None


@_kernel
def _linalg_det(a: Tensor) -> Results:
    return _determinant("det", a, "r")


@_kernel
def _linalg_slogdet(a: Tensor) -> Results:
    return _determinant("slogdet", a, "rr")


@_kernel
def _linalg_solve_ex(a: Tensor, b: Tensor, *, left: bool = True, check_errors: bool = False) -> Results:
    are_vectors = holds_vectors(a, b)
    if (
        b.ndim == 0
        or (are_vectors and not left)
        or not gains("solve", a, 1 if are_vectors else b.shape[-1 if left else -2])
    ):
        return None
    is_transposed = _is_transposed("_linalg_solve_ex", a)
    lu = _begin("lu_factor", (a.mT if is_transposed else a,), None, "cr")
    sides, form = (
        b.unsqueeze(-1) if are_vectors else b if left else b.mT,
        "plain" if left != is_transposed else "transposed",
    )
    found = lu and _run("lu_solve", (lu[0], lu[1], sides), {"form": form}, "c")  # which fails if the LU has
    if not (lu and found):
        return None
    x = found[0].squeeze(-1) if are_vectors else found[0] if left else found[0].mT
    if are_vectors and x.ndim > 1:  # PyTorch lays these out as if they were one matrix
        x = x.mT.contiguous().mT
    return x, lu[0], lu[1].add_(1), _vouch_for(lu[2])


# ---- Solves ----


@_kernel
def linalg_inv_ex(a: Tensor, *, check_errors: bool = False) -> Results:
    found = _run("inv", (a,), None, "c") if gains("inv", a) else None
    return tuple(found) if found else None


def _substitutes(a: Tensor, b: Tensor, left: bool = True) -> bool:
    return b.ndim >= 2 and gains("substitute", a, b.shape[-1 if left else -2])


@_kernel
def linalg_solve_triangular(
    a: Tensor, b: Tensor, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> Tensor | None:
    if not _substitutes(a, b, left):
        return None
    arguments: Arguments = {
        "triangle": triangle(upper),
        "form": "plain" if left else "transposed",
        "unit_diagonal": yes_if(unitriangular),
    }
    found = _run("solve_triangular", (a, b if left else b.mT), arguments, "c" if left else "r")
    return None if not found else found[0] if left else found[0].mT


@_kernel
def _cholesky_solve_helper(b: Tensor, factor: Tensor, upper: bool) -> Tensor | None:
    found = _substitutes(factor, b) and _run(
        "cholesky_solve", (factor, b), {"triangle": triangle(upper)}, "c"
    )
    return found[0] if found else None


@_kernel
def linalg_lu_solve(
    lu: Tensor, pivots: Tensor, b: Tensor, *, left: bool = True, adjoint: bool = False
) -> Tensor | None:
    """Not complex X A = B, whose solution PyTorch gives as a conjugated view."""
    if not _substitutes(lu, b, left) or pivots.dtype != torch.int32 or pivots.shape != lu.shape[:-1]:
        return None
    if lu.is_complex() and not left:
        return None
    found = _run(
        "lu_solve",
        (lu, pivots - 1, b if left else b.mT),
        {"form": "adjoint" if adjoint == left else "plain"},
        "c",
    )
    return None if not found else found[0] if left else found[0].mT


@_kernel
def linalg_lstsq(a: Tensor, b: Tensor, rcond: float | None = None, *, driver: str | None = None) -> Results:
    """At full column rank, where all the drivers agree."""
    driver = driver or ("gels" if a.is_cuda else "gelsy")
    are_vectors = b.ndim == a.ndim - 1 and b.shape == a.shape[:-1]
    if driver not in ("gels", "gelsy", "gelsd", "gelss") or a.ndim < 3 or a.shape[-2] < a.shape[-1]:
        return None
    if not (are_vectors or b.shape[:-1] == a.shape[:-1]) or not gains(
        "lstsq", a, 1 if are_vectors else b.shape[-1]
    ):
        return None
    if not (a.is_floating_point() or a.is_complex()):
        return None
    m, n = a.shape[-2:]
    sides, least = b.unsqueeze(-1) if are_vectors else b, m * torch.finfo(a.dtype).eps
    found = _run("lstsq", (a, sides), {"rcond": max(least, rcond or 0)}, "rrrr")
    if not found or (found[2] < n).any():
        return None
    x, residuals, rank, s, _ = found
    x = a.new_empty(sides.mT.shape).mT[..., :n, :].copy_(x)  # where LAPACK leaves it
    return (
        x.squeeze(-1) if are_vectors else x,
        residuals if m > n and driver != "gelsy" else s.new_empty(0),
        rank if driver != "gels" else rank.new_empty(0),
        s if driver in ("gelsd", "gelss") else s.new_empty(0),
    )


# ---- Products, which cannot fail and so never wait ----


@_kernel
def bmm(a: Tensor, b: Tensor) -> Tensor | None:
    shape = b.shape
    if len(shape) != 3 or not gains("bmm", a, shape[2]) or a.shape[:-2] != shape[:1]:
        return None
    found = call_in_torch_kernel("matmul", (a, b), None, "r")
    return found[0] if found else None
