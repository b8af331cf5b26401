"""How each kind of array gets into Reams and back. A framework is touched only once its array is seen."""

import functools
import importlib
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._contexts import context
from ._core import Handle, infer
from ._tensor import Tensor, dlpack_device_name, import_dlpack
from ._types import DTYPES, Arguments, Array, DType, refuse_masks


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
        """What Context.call takes for the array, and which keeps its memory alive."""
        return array._handle

    def lend(self, array: Array, device: str, stream: int, writing: bool) -> Any:
        """The same for one call, during which the caller holds the array."""
        return self.share(array, device, stream, writing)

    def note_write(self, array: Array) -> None:
        """Tells the framework that Reams changes the array's values."""

    def empty(self, like: Array, shape: tuple[int, ...], dtype: int) -> tuple[Array, int]:
        """A new row-major array, and its address."""
        raise NotImplementedError

    def result(self, handle: Handle) -> Array:
        return Tensor._of(handle)

    def stack(self, arrays: Sequence[Array]) -> Array:
        first = arrays[0]
        result = first.as_strided((len(arrays), *first.shape), (0, *first.strides)).copy()
        for array, member in zip(arrays, self.unstack(result), strict=True):
            context(first.device).call("copy", (array._handle,), None, (member._handle,))
        return result

    def unstack(self, array: Array) -> Sequence[Array]:
        shape, (step, *strides) = array.shape, array.strides
        return [array.as_strided(shape[1:], strides, i * step) for i in range(shape[0])]

    def run(
        self, name: str, arrays: Sequence[Array], arguments: Arguments, outputs: Sequence[Any]
    ) -> list[Any]:
        like = arrays[0]
        device, stream = self.device(like), self.stream(like)
        ctx = context(device, stream)
        shared = tuple([self.lend(array, device, stream, False) for array in arrays])
        results = list(outputs)
        targets = [
            out if out is None or out is False else self.lend(self.adopt(out), device, stream, True)
            for out in outputs
        ]
        if self.allocates:
            for k, (dtype, shape) in enumerate(infer(name, shared, arguments)[: len(outputs)]):
                if outputs[k] is None:
                    results[k], address = self.empty(like, shape, dtype)
                    targets[k] = ctx.wrap(address, dtype, shape)
        handles = ctx.call(name, shared, arguments, tuple(targets))
        return [
            self.result(h) if result is None else result for h, result in zip(handles, results, strict=True)
        ]


class Reams(Framework):
    name = "Reams"

    def adopt(self, array: Any) -> Array:
        return array


class Package(Reams):
    """An array library with the usual functions."""

    module_name: str

    def __init__(self) -> None:
        self.module = importlib.import_module(self.module_name)

    def stack(self, arrays: Sequence[Array]) -> Array:
        return self.module.stack(arrays)

    def unstack(self, array: Array) -> Sequence[Array]:
        return list(array)


class NumPy(Package):
    name, module_name = "NumPy", "numpy"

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


class CuPy(Package):
    name, module_name = "CuPy", "cupy"
    allocates = True

    def device(self, array: Array) -> str:
        return f"cuda:{array.device.id}"

    def stream(self, array: Array) -> int:
        return int(self.module.cuda.get_current_stream(array.device.id).ptr)

    def from_numpy(self, array: Array, like: Array) -> Array:
        with like.device:
            return self.module.asarray(array)

    def share(self, array: Array, device: str, stream: int, writing: bool) -> Any:
        return import_dlpack(array, device, stream)

    def empty(self, like: Array, shape: tuple[int, ...], dtype: int) -> tuple[Array, int]:
        with like.device:
            array = self.module.empty(shape, DTYPES[dtype])
        return array, array.data.ptr


class Jax(Package):
    name, module_name = "JAX", "jax.numpy"
    writable = False

    def __init__(self) -> None:
        super().__init__()
        self.jax = importlib.import_module("jax")

    def device(self, array: Array) -> str:
        if isinstance(array, self.jax.core.Tracer):
            raise TypeError(
                "JAX cannot trace or differentiate Reams's functions; call them through jax.pure_callback"
            )
        return dlpack_device_name(array)

    def convert(self, array: Array, dtype: DType) -> Array:
        return super().convert(array, self.jax.dtypes.canonicalize_dtype(dtype))

    def from_numpy(self, array: Array, like: Array) -> Array:
        return self.jax.device_put(array, like.device)

    def share(self, array: Array, device: str, stream: int, writing: bool) -> Any:
        return import_dlpack(array, device)

    def result(self, handle: Handle) -> Array:
        return self.module.from_dlpack(Tensor._of(handle))


NUMPY, REAMS = NumPy(), Reams()
_DLPACK = Framework()

# The module and class for each package's arrays. Those modules import their packages.
_BY_PACKAGE = {
    "torch": ("_torch_arrays", "Torch"),
    "dask": ("_dask_arrays", "Dask"),
    "cupy": ("_frameworks", "CuPy"),
    "jax": ("_frameworks", "Jax"),
    "jaxlib": ("_frameworks", "Jax"),
}


@functools.cache
def _load(module: str, name: str) -> Framework:
    framework: Framework = getattr(importlib.import_module(f"reams.{module}"), name)()
    return framework


class _FrameworksByType(dict[type, Framework | None]):
    def __missing__(self, array_type: type) -> Framework | None:
        refuse_masks(array_type)
        for base in array_type.__mro__:
            if base in (np.ndarray, Tensor):
                return self.setdefault(array_type, self[base])
            if place := _BY_PACKAGE.get(base.__module__.partition(".")[0]):
                with _loading:
                    return self.setdefault(array_type, _load(*place))
        return self.setdefault(array_type, _DLPACK if hasattr(array_type, "__dlpack__") else None)


_loading = threading.Lock()  # frameworks are compared by identity
FRAMEWORKS = _FrameworksByType({np.ndarray: NUMPY, Tensor: REAMS})


def framework_of(array: Any) -> Framework | None:
    """None for lists and numbers, which go wherever the other inputs are."""
    return FRAMEWORKS[type(array)]
