"""Products and norms. PyTorch's own serve, except for stacks of small matrices and for singular values."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._core import is_eager_torch
from ._calls import FULL_TYPES, check, check_square, deliver, run
from ._gains import gains
from ._solves import inv
from ._spectra import svdvals

Order = float | str | None

_SPECTRAL = (2, -2, "nuc")


def _are_small_stacks(a: Tensor, b: Tensor) -> bool:
    """A compiler does better with a product that it knows."""
    if (
        torch.compiler.is_compiling()
        or not is_eager_torch((a, b))
        or torch.is_autocast_enabled(a.device.type)
    ):
        return False
    are_alike = a.ndim == b.ndim > 2 and a.shape[:-2] == b.shape[:-2] and a.dtype == b.dtype
    return are_alike and a.dtype in FULL_TYPES and gains("bmm", a, b.shape[-1])


def matmul(input: Tensor, other: Tensor, *, out: Any = None) -> Any:
    """torch.matmul."""
    if out is None and _are_small_stacks(input, other):
        return run("matmul", (input, other))[0]
    return torch.linalg.matmul(input, other, out=out)


def matrix_power(input: Tensor, n: int, *, out: Any = None) -> Any:
    """A whole power, by repeated squaring."""
    if n in (0, 1) or not (isinstance(input, Tensor) and (input.is_floating_point() or input.is_complex())):
        return torch.linalg.matrix_power(input, n, out=out)
    check_square("matrix_power", input)
    base = inv(input) if n < 0 else input
    power = base
    for k in range(int(abs(n)).bit_length() - 2, -1, -1):
        power = matmul(power, power)
        if abs(n) >> k & 1:
            power = matmul(power, base)
    return deliver("matrix_power", [power], None, out)


def matrix_norm(
    input: Tensor,
    ord: Order = "fro",
    dim: Sequence[int] = (-2, -1),
    keepdim: bool = False,
    *,
    dtype: Any = None,
    out: Any = None,
) -> Any:
    """The norm "fro", "nuc", 2, -2, 1, -1, inf or -inf of the matrices along two axes."""
    if ord not in _SPECTRAL or len(dim) != 2 or input.numel() == 0:
        return torch.linalg.matrix_norm(input, ord, dim, keepdim, dtype=dtype, out=out)
    check("matrix_norm", input)
    if dtype is not None and (
        dtype.is_complex != input.is_complex() or torch.promote_types(input.dtype, dtype) != dtype
    ):
        raise TypeError(f"matrix_norm: dtype must be {input.dtype} or a wider type of its kind, got {dtype}")
    s = svdvals(input.to(dtype or input.dtype).movedim(tuple(dim), (-2, -1)))
    norms = s.sum(-1) if ord == "nuc" else s.amax(-1) if ord == 2 else s.amin(-1)
    if keepdim:
        norms = norms[..., None, None].movedim((-2, -1), tuple(dim))
    return deliver("matrix_norm", [norms], None, out)


def norm(
    input: Tensor,
    ord: Order = None,
    dim: int | Sequence[int] | None = None,
    keepdim: bool = False,
    *,
    out: Any = None,
    dtype: Any = None,
) -> Any:
    """A vector norm over one axis, or a matrix norm over two; by default the 2-norm of all elements."""
    axes = tuple(range(input.ndim)) if dim is None else dim
    if ord in _SPECTRAL and isinstance(axes, (tuple, list)) and len(axes) == 2:
        return matrix_norm(input, ord, axes, keepdim, dtype=dtype, out=out)
    return torch.linalg.norm(input, ord, dim, keepdim, out=out, dtype=dtype)
