"""PyTorch's tensors in and out. Gradients are in reams.torch."""

import functools
from typing import Any

import torch
from torch.autograd import forward_ad

from ._contexts import context
from ._core import borrow_torch, meet_torch
from ._frameworks import Package
from ._types import NAMES, Array, DType, read_dtype

TORCH_DTYPES: list[torch.dtype] = [getattr(torch, name) for name in NAMES]


_numpy_type = functools.cache(read_dtype)


@functools.lru_cache(maxsize=256)
def _stream(index: int, _address: int) -> torch.cuda.Stream:
    """The GPU's current stream, which is at that address. Building one is slow."""
    return torch.cuda.current_stream(index)


_DTYPE_KEYWORDS = tuple({"dtype": dtype} for dtype in TORCH_DTYPES)
if _api := getattr(torch.Tensor, "__dlpack_c_exchange_api__", None):
    meet_torch(
        _api, torch.Tensor, torch.nn.Parameter, torch.is_grad_enabled, forward_ad, _stream, _DTYPE_KEYWORDS
    )


def _has_gradient(x: torch.Tensor) -> bool:
    return (x.requires_grad and torch.is_grad_enabled()) or forward_ad.unpack_dual(x).tangent is not None


class Torch(Package):
    name, module_name = "PyTorch", "torch"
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
        try:
            capsule = torch.to_dlpack(array.resolve_conj().resolve_neg())
        except RuntimeError as error:
            raise TypeError(
                "a tensor must be dense and have memory of its own; under vmap, use reams.torch"
            ) from error
        return context(device, stream).from_dlpack(capsule)

    def lend(self, array: Array, device: str, stream: int, writing: bool) -> Any:
        handle = borrow_torch(array) or self.share(array, device, stream, writing)
        if writing:
            self.note_write(array)
        return handle

    def note_write(self, array: Array) -> None:
        torch.autograd.graph.increment_version(
            array
        )  # so that autograd notices if it had saved the old values

    def empty(self, like: Array, shape: tuple[int, ...], dtype: int) -> tuple[Array, int]:
        array = like.new_empty(shape, dtype=TORCH_DTYPES[dtype])
        return array, array.data_ptr()
