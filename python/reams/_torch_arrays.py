"""PyTorch's tensors in and out. Gradients are in reams.torch, and in _torch_autograd for fused programs."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import torch
from torch.autograd import forward_ad

from ._contexts import context
from ._core import Context, Handle, borrow_torch, meet_torch, torch_stream
from ._frameworks import Caching
from ._graph import Program
from ._tensor import gpu_index
from ._torch_autograd import FusedOperator
from ._types import NAMES, Array, DType, read_dtype


def require_torch(oldest: str, user: str) -> None:
    def release(version: str) -> list[int]:
        return [int(number) for number in version.split(".")[:2]]

    if release(torch.__version__) < release(oldest):
        raise ImportError(f"{user} needs PyTorch {oldest} or later, but found {torch.__version__}")


require_torch("2.1", "Reams")

TORCH_DTYPES: tuple[torch.dtype, ...] = tuple(getattr(torch, name) for name in NAMES)
_numpy_type = functools.cache(read_dtype)

# How many modes are active, for which PyTorch has no public names.
_dispatch_modes, _function_modes = torch._C._len_torch_dispatch_stack, torch._C._len_torch_function_stack


def _is_tracing() -> bool:
    """Most modes, such as those that count operations or set a default device, record no graph."""
    proxies = sys.modules.get("torch.fx.experimental.proxy_tensor")  # slow to import, and loaded if in use
    if torch.jit.is_tracing() or (proxies and proxies.get_innermost_proxy_mode()):
        return True
    if proxies and _function_modes():  # older releases leave make_fx(pre_dispatch=True) out of that answer
        modes = torch.overrides._get_current_function_mode_stack()
        if any(isinstance(mode, proxies.PreDispatchTorchFunctionMode) for mode in modes):
            return True
    return bool(_dispatch_modes()) and type(torch.empty(0, device="cpu")) is not torch.Tensor  # but fake


def _records_streams() -> bool:
    """The other allocators warn or fail at record_stream, or ignore it."""
    return bool(torch.cuda.get_allocator_backend() == "native")


@functools.lru_cache(maxsize=256)
def _stream(index: int, _address: int) -> torch.cuda.Stream:
    """The GPU's current stream, which is at that address. Building one is slow."""
    return torch.cuda.current_stream(index)


# Those of compiled graphs. They pass the dispatcher by, and so take half the time.
_empty_on_cpu, _empty_on_current_gpu = (
    getattr(torch._C._dynamo.guards, f"_empty_strided_{kind}", None) for kind in ("cpu", "cuda")
)


_count_gpus = functools.cache(torch.cuda.device_count)


def _allocator(index: int) -> tuple[Callable[..., torch.Tensor], bool]:
    """From a shape, strides and a type to a new tensor on that GPU; or for a negative index, on the CPU.

    The flag says that later calls may use it too, since no other GPU can become the current one.
    """
    quick = _empty_on_cpu if index < 0 else index == torch._C._cuda_getDevice() and _empty_on_current_gpu
    allocate = quick or (
        lambda shape, strides, dtype: torch.empty_strided(
            shape, strides, dtype=dtype, device="cpu" if index < 0 else f"cuda:{index}"
        )
    )
    return allocate, index < 0 or _count_gpus() == 1


_api = getattr(torch.Tensor, "__dlpack_c_exchange_api__", None)
_HAS_API = _api is not None and meet_torch(
    _api,
    torch.Tensor,
    torch.nn.Parameter,
    torch.is_grad_enabled,
    forward_ad,
    _dispatch_modes,
    _function_modes,
    _is_tracing,
    _records_streams,
    _stream,
    _allocator,
    TORCH_DTYPES,
)


def _allocate(device: str, size: int) -> tuple[int, object]:
    memory = torch.empty(size, dtype=torch.uint8, device=device)
    return memory.data_ptr(), memory


def _has_gradient(x: torch.Tensor) -> bool:
    return (x.requires_grad and torch.is_grad_enabled()) or forward_ad.unpack_dual(x).tangent is not None


def _require_memory(x: torch.Tensor) -> None:
    """Sparse, fake and wrapping tensors have none, yet DLPack may export an address for them."""
    try:
        storage = x.untyped_storage()
        has_memory = storage.device.type != "meta" and (storage.data_ptr() or not x.numel())
    except RuntimeError:
        has_memory = False
    if not has_memory:
        raise TypeError(
            "a tensor must be dense and have memory of its own; under torch.func, use reams.torch"
        )


class Torch(Caching):
    name, module_name = "PyTorch", "torch"
    allocates = True

    def adopt(self, array: Any) -> Array:
        if not isinstance(array, torch.Tensor):
            raise TypeError(
                f"expected a tensor, got {type(array).__name__}; to trace a call, use reams.torch"
            )
        return array

    def device(self, array: Array) -> str:
        if array.is_cpu or array.is_cuda:
            return "cpu" if array.is_cpu else f"cuda:{array.get_device()}"
        raise TypeError(f"a tensor must have memory of its own on a CPU or a CUDA GPU, got {array.device}")

    def current_stream(self, device: str) -> int:
        if device == "cpu":
            return 0
        return torch_stream(gpu_index(device)) if _HAS_API else torch.cuda.current_stream(device).cuda_stream

    def context(self, device: str) -> Context:
        if device == "cpu":
            return context(device)
        return context(device, self.current_stream(device), _api if _HAS_API else _allocate)

    def make_room(self, device: str) -> Context:
        """For what no allocator serves: kernels, and the vendors' own state."""
        if not torch.cuda.is_current_stream_capturing():
            torch.cuda.empty_cache()
        return self.context(device)

    def dtype(self, array: Array) -> DType:
        return _numpy_type(array.dtype)

    def convert(self, array: Array, dtype: DType) -> Array:
        return array.to(getattr(torch, dtype.name))

    def from_numpy(self, array: Array, like: Array) -> Array:
        return torch.tensor(array, device=like.device)

    def constant(self, array: Array, like: Array) -> Array:
        self.refuse_tracing()
        with torch.inference_mode(False):  # or autograd could not save it
            return super().constant(array, like)

    def is_capturing(self, device: str) -> bool:
        return device != "cpu" and torch.cuda.is_current_stream_capturing()

    def version(self, array: Array) -> int | None:
        return None if array.is_inference() else array._version

    def view(self, array: Any) -> Handle:
        self.refuse_tracing()
        _require_memory(self.adopt(array))
        if array.is_neg():  # PyTorch would export the values without their sign
            raise BufferError("from_dlpack: a negated view cannot be shared; call resolve_neg() first")
        return super().view(array)

    def share(self, array: Array, device: str, stream: int, writing: bool) -> Any:
        self.refuse_tracing()
        if _has_gradient(array):
            raise ValueError(
                "a tensor requires a gradient, which would be lost: use reams.torch, or detach it"
            )
        if writing and (array.is_conj() or array.is_neg()):
            raise ValueError("an output cannot be a conjugated or negated view")
        _require_memory(array)
        # An alias keeps the memory even if the tensor is given other.
        capsule = torch.to_dlpack(array.detach() if writing else array.resolve_conj().resolve_neg())
        return context(device, stream).from_dlpack(capsule, True)

    def lend(self, array: Array, device: str, stream: int, writing: bool) -> Any:
        handle = borrow_torch(array) or self.share(array, device, stream, writing)
        if writing:
            self.note_write(array)
        return handle

    def note_write(self, array: Array) -> None:
        """So that autograd notices if it had saved the old values."""
        torch.autograd.graph.increment_version(array)

    def refuse_tracing(self) -> None:
        if (_dispatch_modes() or _function_modes() or torch.jit.is_tracing()) and _is_tracing():
            raise TypeError("PyTorch cannot trace this call, and would leave it out; use reams.torch")

    def locator(self, array: Array) -> Callable[[], int] | None:
        return array.data_ptr  # type: ignore[no-any-return]

    def empty(self, like: Array, shape: tuple[int, ...], dtype: int) -> tuple[Array, int]:
        array = like.new_empty(shape, dtype=TORCH_DTYPES[dtype])
        return array, array.data_ptr()

    run_plainly = staticmethod(Program.run_plainly)

    def run_program(self, program: Program, arrays: tuple[Array, ...]) -> list[Any]:
        if (results := program.run_plainly(arrays)) is not None:
            return results
        if program.is_fused and any(map(_has_gradient, arrays)):
            for x in arrays:
                _require_memory(x)
            return list(FusedOperator.apply(self.run_program, program, *arrays))
        return self.run(program, arrays, None, [None] * len(program.forms))
