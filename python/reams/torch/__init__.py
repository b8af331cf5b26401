"""torch.linalg's functions, with its signatures, as custom operators with gradients.

They work under torch.compile and torch.vmap. float16 and bfloat16 are computed in float32, and the results
rounded back except under autocast. `return_info=True` returns `(result, status)`; it neither raises on
failure nor waits for the GPU, and a failed matrix gets a gradient of zero.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from .._eigen import EighResult, function_arguments, triangle_of
from .._solves import QRResult, SlogdetResult
from .._svd import SVDResult
from ._forward import LinAlgError
from ._operators import CHECKED, QUIET

__all__ = [
    "LinAlgError",
    "cholesky",
    "det",
    "eigh",
    "eigvalsh",
    "inv",
    "matrix_function",
    "nearest_rotation",
    "polar",
    "qr",
    "slogdet",
    "solve",
    "svd",
    "svdvals",
]

_HALF = (torch.float16, torch.bfloat16)
_TYPES = (torch.float32, torch.float64, torch.complex64, torch.complex128, *_HALF)


class PolarResult(NamedTuple):
    U: Tensor
    P: Tensor

    @property
    def H(self) -> Tensor:
        """torch.linalg's name for P."""
        return self.P


def _check_driver(name: str, driver: str | None) -> None:
    if driver not in (None, "gesvd", "gesvdj", "gesvda"):
        raise ValueError(f"{name}: driver must be None, 'gesvd', 'gesvdj' or 'gesvda', got {driver!r}")


def _check(name: str, x: Tensor, least_axes: int = 2) -> None:
    if not isinstance(x, Tensor) or x.dtype not in _TYPES:
        got = x.dtype if isinstance(x, Tensor) else type(x).__name__
        raise TypeError(f"{name}: it takes floating or complex tensors, got {got}")
    if x.ndim < least_axes:
        raise LinAlgError(
            f"{name}: an input must have at least {least_axes} axes, got shape {tuple(x.shape)}"
        )


def _run(
    name: str, tensors: tuple[Tensor, ...], parameters: tuple[Any, ...], return_info: bool
) -> list[Tensor]:
    """The results, and then the status if it is wanted. The tensors are of one type."""
    _check(name, tensors[0])
    dtype = tensors[0].dtype
    if dtype in _HALF:
        results = _run(name, tuple(x.float() for x in tensors), parameters, return_info)
        if torch.is_autocast_enabled(tensors[0].device.type):  # under which torch.linalg gives float32
            return results
        return [x.to(dtype) if x.is_floating_point() else x for x in results]
    results = (QUIET if return_info else CHECKED)[name](*tensors, *parameters)
    return list(results) if isinstance(results, tuple) else [results]


def _write(name: str, results: list[Tensor], out: Any) -> list[Tensor]:
    targets = list(out) if isinstance(out, (tuple, list)) else [out]
    if len(targets) != len(results):
        raise ValueError(f"{name}: `out` must hold {len(results)} tensors, got {len(targets)}")
    for x, target in zip(results, targets, strict=True):
        if not isinstance(target, Tensor):
            raise TypeError(f"{name}: `out` must hold tensors, got {type(target).__name__}")
        if (target.dtype, target.device) != (x.dtype, x.device) or (
            target.numel() and target.shape != x.shape
        ):
            raise ValueError(
                f"{name}: `out` must be {x.dtype} on {x.device}, and empty or of shape {tuple(x.shape)}; "
                f"got {target.dtype} on {target.device} of shape {tuple(target.shape)}"
            )
    return [target.resize_(x.shape).copy_(x) for x, target in zip(results, targets, strict=True)]


def _deliver(name: str, results: list[Tensor], result_type: Any, out: Any, return_info: bool) -> Any:
    info = results.pop() if return_info else None
    if out is not None:
        results = _write(name, results, out)
    result = results[0] if result_type is None else result_type(*results)
    return (result, info) if return_info else result


def _call(
    name: str, a: Tensor, parameters: tuple[Any, ...], result_type: Any, out: Any, return_info: bool
) -> Any:
    return _deliver(name, _run(name, (a,), parameters, return_info), result_type, out, return_info)


def eigh(input: Tensor, UPLO: str = "L", *, out: Any = None, return_info: bool = False) -> Any:
    """Eigenvalues (ascending) and eigenvectors (columns) of symmetric or Hermitian matrices."""
    return _call("eigh", input, (triangle_of("eigh", UPLO),), EighResult, out, return_info)


def eigvalsh(input: Tensor, UPLO: str = "L", *, out: Any = None, return_info: bool = False) -> Any:
    """The eigenvalues that `eigh` gives."""
    return _call("eigvalsh", input, (triangle_of("eigvalsh", UPLO),), None, out, return_info)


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
    return _call("svd", A, ("full" if full_matrices else "thin",), SVDResult, out, return_info)


def svdvals(A: Tensor, *, driver: str | None = None, out: Any = None, return_info: bool = False) -> Any:
    """The singular values that `svd` gives."""
    _check_driver("svdvals", driver)
    return _call("svdvals", A, (), None, out, return_info)


def qr(A: Tensor, mode: str = "reduced", *, out: Any = None, return_info: bool = False) -> Any:
    """A = Q R. The mode is "reduced", "complete", or "r" for an empty Q."""
    q, *rest = _run("qr", (A,), (mode,), return_info)
    return _deliver("qr", [q.new_empty(0) if mode == "r" else q, *rest], QRResult, out, return_info)


def cholesky(input: Tensor, *, upper: bool = False, out: Any = None, return_info: bool = False) -> Any:
    """L with A = L L^H, from A's lower triangle; or U with A = U^H U, from its upper one."""
    return _call("cholesky", input, ("upper" if upper else "lower",), None, out, return_info)


def solve(A: Tensor, B: Tensor, *, left: bool = True, out: Any = None, return_info: bool = False) -> Any:
    """Solves A X = B, or X A = B. B holds vectors if it has one axis, or the shape of A without its last."""
    _check("solve", A)
    _check("solve", B, 1)
    dtype = torch.promote_types(A.dtype, B.dtype)
    a, b = A.to(dtype), B.to(dtype)
    has_vectors = b.ndim == 1 or (b.ndim == a.ndim - 1 and b.shape == a.shape[:-1])
    if not (left or has_vectors or b.shape[-1] == a.shape[-1]):
        shapes = f"{tuple(a.shape)} for A and {tuple(b.shape)} for B"
        raise LinAlgError(f"solve: B must have as many columns as A, got shapes {shapes}")
    b = b[..., None] if has_vectors else b if left else b.mT
    x, *rest = _run("solve", (a if left else a.mT, b), (), return_info)
    return _deliver(
        "solve", [x[..., 0] if has_vectors else x if left else x.mT, *rest], None, out, return_info
    )


def inv(A: Tensor, *, out: Any = None, return_info: bool = False) -> Any:
    """Inverses."""
    return _call("inv", A, (), None, out, return_info)


def det(A: Tensor, *, out: Any = None, return_info: bool = False) -> Any:
    """Determinants, which have a gradient at singular matrices too."""
    return _call("det", A, (), None, out, return_info)


def slogdet(A: Tensor, *, out: Any = None, return_info: bool = False) -> Any:
    """The determinant as sign * exp(logabsdet)."""
    return _call("slogdet", A, (), SlogdetResult, out, return_info)


def polar(A: Tensor, *, out: Any = None, return_info: bool = False) -> Any:
    """A = U P, as in `reams.polar`. The gradient is finite at full rank, even if singular values repeat."""
    return _call("polar", A, (), PolarResult, out, return_info)


def nearest_rotation(A: Tensor, *, out: Any = None, return_info: bool = False) -> Any:
    """As `reams.nearest_rotation`. The gradient is finite wherever the nearest one is unique."""
    return _call("nearest_rotation", A, (), None, out, return_info)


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
    return _call("matrix_function", A, (f, p, atol, rtol), None, out, return_info)
