"""PyTorch's tensors in and out. Gradients are in reams.torch."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch.autograd.forward_ad import unpack_dual

from ._contexts import context
from ._core import Context
from ._frameworks import Reams
from ._types import NAMES, Arguments, Array, DType, ResultType, no_such_type

TORCH_DTYPES: list[torch.dtype] = [getattr(torch, name) for name in NAMES]
_CODES = {dtype: code for code, dtype in enumerate(TORCH_DTYPES)}


@functools.cache
def _numpy_type(dtype: torch.dtype) -> DType:
    name = str(dtype).removeprefix("torch.")
    if not hasattr(np, name):
        raise no_such_type(name)
    return np.dtype(name)


@functools.lru_cache(maxsize=256)
def _stream_object(index: int, address: int) -> torch.cuda.Stream:
    """The current stream, which is at that address. Building one takes as long as a small call."""
    return torch.cuda.current_stream(index)


def _has_gradient(x: torch.Tensor) -> bool:
    return (x.requires_grad and torch.is_grad_enabled()) or unpack_dual(x).tangent is not None


def _borrow(ctx: Context, x: torch.Tensor, stream: int) -> Any:
    """A view that owns nothing. PyTorch's allocator keeps the memory until the stream is done with it."""
    if x.is_cuda:
        x.record_stream(_stream_object(x.get_device(), stream))
    return ctx.wrap(x.data_ptr(), _CODES[x.dtype], x.shape, x.stride())


def _is_plain(x: Any) -> bool:
    return (
        type(x) is torch.Tensor and x.dtype in _CODES and not (x.is_conj() or x.is_neg() or _has_gradient(x))
    )


class Torch(Reams):
    name = "PyTorch"
    allocates = True

    def device(self, array: Array) -> str:
        return f"cuda:{array.get_device()}" if array.is_cuda else str(array.device)

    def stream(self, array: Array) -> int:
        return torch._C._cuda_getCurrentRawStream(array.get_device()) if array.is_cuda else 0

    def dtype(self, array: Array) -> DType:
        return _numpy_type(array.dtype)

    def convert(self, array: Array, dtype: DType) -> Array:
        return array.to(getattr(torch, dtype.name))

    def from_numpy(self, array: Array, like: Array) -> Array:
        return torch.tensor(array, device=like.device)

    def share(self, array: Array, device: str, stream: int, writing: bool) -> Any:
        if _has_gradient(array):
            raise ValueError(
                "a tensor requires a gradient, which would be lost: use reams.torch, or detach it"
            )
        if writing and (array.is_conj() or array.is_neg()):
            raise ValueError("an output cannot be a conjugated or negated view")
        return context(device, stream).from_dlpack(torch.to_dlpack(array.resolve_conj().resolve_neg()))

    def lend(self, array: Array, device: str, stream: int, writing: bool) -> Any:
        if _is_plain(array):
            handle = _borrow(context(device, stream), array, stream)
        else:
            handle = self.share(array, device, stream, writing)
        if writing:  # so that autograd notices if it had saved the old values
            torch.autograd.graph.increment_version(array)
        return handle

    def empty(self, like: Array, shape: tuple[int, ...], dtype: int) -> tuple[Array, int]:
        wanted = TORCH_DTYPES[dtype]
        array = like.new_empty(shape) if like.dtype is wanted else like.new_empty(shape, dtype=wanted)
        return array, array.data_ptr()

    def call_plainly(
        self, name: str, inputs: Sequence[Any], arguments: Arguments, result_type: ResultType, info: bool
    ) -> Any:
        first = inputs[0]
        for x in inputs:
            if not _is_plain(x) or (x is not first and x.device != first.device):
                return None
        stream = self.stream(first)
        ctx = context(self.device(first), stream)
        handles = tuple([_borrow(ctx, x, stream) for x in inputs])
        return ctx.call_plainly(
            name, handles, arguments, result_type, info, functools.partial(self.empty, first)
        )
