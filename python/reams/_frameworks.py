"""How each kind of array gets into Reams and back. A framework is touched only once its array is seen."""

import importlib
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._contexts import context
from ._core import Handle, infer
from ._tensor import Tensor, dlpack_device_name, import_dlpack
from ._types import DTYPES, NAMES, Arguments, Array, DType


class Framework:
    """The defaults suit any array that speaks DLPack. Its results are Tensors."""

    name = "DLPack"
    allocates = False  # whether results come from its own allocator, through `empty`
    writable = True

    def adopt(self, array: Any) -> Array:
        return Tensor.from_dlpack(array)

    def device(self, array: Array) -> str:
        return str(array.device)

    def stream(self, array: Array) -> int:
        return 0

    def dtype(self, array: Array) -> DType:
        dtype: DType = array.dtype
        return dtype

    def convert(self, array: Array, dtype: DType) -> Array:
        return array if array.dtype == dtype else array.astype(dtype)

    def from_numpy(self, array: Array, like: Array) -> Array:
        return Tensor(array, like.device)

    def share(self, array: Array, device: str, stream: int, writing: bool) -> Any:
        """What Context.call takes for the array."""
        return array._handle

    def run_plainly(
        self, name: str, inputs: Sequence[Any], arguments: Arguments, count: int
    ) -> list[Array] | None:
        """A short cut to `count` new results, for floating inputs that need no conversion; otherwise None.

        The general path costs as much as the kernel for a million 3x3 matrices.
        """
        return None

    def empty(self, shape: tuple[int, ...], dtype: int, like: Array) -> tuple[Array, int]:
        """A new row-major array, and its address."""
        raise NotImplementedError

    def result(self, handle: Handle) -> Array:
        return Tensor._of(handle)


class Reams(Framework):
    name = "Reams"

    def adopt(self, array: Any) -> Array:
        return array


class NumPy(Framework):
    name = "NumPy"

    def adopt(self, array: Any) -> Array:
        return np.asarray(array)

    def device(self, array: Array) -> str:
        return "cpu"

    def convert(self, array: Array, dtype: DType) -> Array:
        whole = array.flags.aligned and not any(stride % array.itemsize for stride in array.strides)
        return array.astype(dtype, copy=not whole)

    def from_numpy(self, array: Array, like: Array) -> Array:
        return array

    def share(self, array: Array, device: str, stream: int, writing: bool) -> Any:
        return array

    def result(self, handle: Handle) -> Array:
        array = np.asarray(handle)
        return array if array.ndim else array[()]


class Torch(Reams):
    name = "PyTorch"
    allocates = True

    def __init__(self) -> None:
        self.torch = sys.modules["torch"]
        self.dtypes = [getattr(self.torch, name) for name in NAMES]
        self.floating = frozenset(self.dtypes[:4])
        self.numpy_dtypes = dict(zip(self.dtypes, DTYPES, strict=True))

    def device(self, array: Array) -> str:
        return f"cuda:{array.get_device()}" if array.is_cuda else str(array.device)

    def stream(self, array: Array) -> int:
        return self.raw_stream(array.get_device()) if array.is_cuda else 0

    def raw_stream(self, index: int) -> int:
        """torch.cuda.current_stream builds an object, which takes as long as a small call."""
        return int(self.torch._C._cuda_getCurrentRawStream(index))

    def dtype(self, array: Array) -> DType:
        known = self.numpy_dtypes.get(array.dtype)
        return np.dtype(str(array.dtype).removeprefix("torch.")) if known is None else known

    def convert(self, array: Array, dtype: DType) -> Array:
        wanted = self.dtypes[DTYPES.index(dtype)]
        return array if array.dtype is wanted else array.to(wanted)

    def from_numpy(self, array: Array, like: Array) -> Array:
        return self.torch.tensor(array, device=like.device)

    def share(self, array: Array, device: str, stream: int, writing: bool) -> Any:
        if array.requires_grad and self.torch.is_grad_enabled():
            raise ValueError("a tensor requires a gradient, which this function would drop; detach it first")
        if array.is_conj() or array.is_neg():
            if writing:
                raise ValueError("an output cannot be a conjugated or negated view")
            array = array.resolve_conj().resolve_neg()
        return context(device, stream).from_dlpack(self.torch.to_dlpack(array))

    def run_plainly(
        self, name: str, inputs: Sequence[Any], arguments: Arguments, count: int
    ) -> list[Array] | None:
        first = inputs[0]
        dtype, index = first.dtype, first.get_device()
        if dtype not in self.floating or not first.is_cuda:
            return None
        ctx = context(f"cuda:{index}", self.raw_stream(index))
        shared: tuple[Handle, ...] = ()
        for x in inputs:
            alike = x is first or (type(x) is type(first) and x.dtype is dtype and x.get_device() == index)
            if not alike or x.requires_grad or x.is_conj() or x.is_neg():
                return None
            shared += (ctx.from_dlpack(self.torch.to_dlpack(x)),)
        results, targets = [], []
        for code, shape in infer(name, shared, arguments)[:count]:
            result = (
                first.new_empty(shape)
                if self.dtypes[code] is dtype
                else first.new_empty(shape, dtype=self.dtypes[code])
            )
            results.append(result)
            targets.append(ctx.wrap(result.data_ptr(), code, shape))
        ctx.call(name, shared, arguments, tuple(targets))
        return results

    def empty(self, shape: tuple[int, ...], dtype: int, like: Array) -> tuple[Array, int]:
        array = like.new_empty(shape, dtype=self.dtypes[dtype])
        return array, array.data_ptr()


class CuPy(Reams):
    name = "CuPy"
    allocates = True

    def __init__(self) -> None:
        self.cupy = sys.modules["cupy"]

    def device(self, array: Array) -> str:
        return f"cuda:{array.device.id}"

    def stream(self, array: Array) -> int:
        return int(self.cupy.cuda.get_current_stream(array.device.id).ptr)

    def from_numpy(self, array: Array, like: Array) -> Array:
        with like.device:
            return self.cupy.asarray(array)

    def share(self, array: Array, device: str, stream: int, writing: bool) -> Any:
        return import_dlpack(array, device, stream)

    def empty(self, shape: tuple[int, ...], dtype: int, like: Array) -> tuple[Array, int]:
        with like.device:
            array = self.cupy.empty(shape, DTYPES[dtype])
        return array, array.data.ptr


class Jax(Reams):
    name = "JAX"
    writable = False

    def __init__(self) -> None:
        self.jax = importlib.import_module("jax")

    def device(self, array: Array) -> str:
        return dlpack_device_name(array)

    def convert(self, array: Array, dtype: DType) -> Array:
        return super().convert(array, self.jax.dtypes.canonicalize_dtype(dtype))

    def from_numpy(self, array: Array, like: Array) -> Array:
        return self.jax.device_put(array, like.device)

    def share(self, array: Array, device: str, stream: int, writing: bool) -> Any:
        return import_dlpack(array, device)

    def result(self, handle: Handle) -> Array:
        return self.jax.numpy.from_dlpack(Tensor._of(handle))


NUMPY, REAMS = NumPy(), Reams()
_BY_PACKAGE: dict[str, type[Framework]] = {"torch": Torch, "cupy": CuPy, "jax": Jax, "jaxlib": Jax}


_instances: dict[type[Framework], Framework] = {NumPy: NUMPY, Reams: REAMS}
_by_type: dict[type, Framework | None] = {}


def _kind_of(array_type: type) -> type[Framework] | None:
    for base in array_type.__mro__:
        if base in (np.ndarray, Tensor):
            return NumPy if base is np.ndarray else Reams
        if kind := _BY_PACKAGE.get(base.__module__.partition(".")[0]):
            return kind
    return Framework if hasattr(array_type, "__dlpack__") else None


def framework_of(array: Any) -> Framework | None:
    """None for lists and numbers, which go wherever the other inputs are."""
    if type(array) not in _by_type:
        kind = _kind_of(type(array))
        _by_type[type(array)] = _instances.setdefault(kind, kind()) if kind else None
    return _by_type[type(array)]
