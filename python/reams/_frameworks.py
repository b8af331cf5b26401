"""How each kind of array gets into Reams and back. A framework is touched only once its array is seen."""

import contextlib
import importlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._contexts import context
from ._core import Context, Handle, infer
from ._graph import Program
from ._tensor import Tensor, dlpack_device_name, import_dlpack
from ._types import Arguments, Array, DType, refuse_masks

ANY_DEVICE = "any device"  # of an array that a framework is tracing, and will place itself


class Framework:
    """The defaults suit any array that speaks DLPack. Its results are Tensors."""

    name = "DLPack"
    allocates = False  # whether results come from its own allocator, through `empty`
    writable: bool | None = None  # None: each array says so itself, and one that cannot is read-only
    takes_any_kind = False  # whether `from_numpy` takes every other kind of array too

    def adopt(self, array: Any) -> Array:
        return Tensor.from_dlpack(array)

    def device(self, array: Array) -> str:
        return str(array.device)

    def current_stream(self, device: str) -> int:
        return 0

    def stream(self, array: Array) -> int:
        return self.current_stream(self.device(array))

    def context(self, device: str) -> Context:
        """For work on its arrays now: on its current stream, and with its allocator."""
        return context(device)

    def wide_types(self) -> contextlib.AbstractContextManager[Any]:
        """Inside this, it has types of 64 bits."""
        return contextlib.nullcontext()

    def dtype(self, array: Array) -> DType:
        dtype: DType = array.dtype
        return dtype

    def shape(self, array: Array) -> Sequence[int]:
        return array.shape  # type: ignore[no-any-return]

    def convert(self, array: Array, dtype: DType) -> Array:
        return array if array.dtype == dtype else array.astype(dtype)

    def from_numpy(self, array: Array, like: Array) -> Array:
        return Tensor(array, like.device)

    def constant(self, array: Array, like: Array) -> Array:
        """The same in its own type, and ready for any later call on any stream."""
        with self.wide_types():
            copy = self.from_numpy(array.copy(), like)
        self.context(self.device(like)).synchronize()
        return copy

    def is_capturing(self, device: str) -> bool:
        return False

    def version(self, array: Array) -> int | None:
        """A count of the changes made to the array, if the framework keeps one."""
        return None

    def view(self, array: Any) -> Handle:
        """The array's memory, for a Tensor."""
        return import_dlpack(array, dlpack_device_name(array), 0, self.writable)

    def share(self, array: Array, device: str, stream: int, writing: bool) -> Any:
        """What Context.call takes for the array, and which keeps its memory alive."""
        return array._handle

    def lend(self, array: Array, device: str, stream: int, writing: bool) -> Any:
        """The same for one call, during which the caller holds the array."""
        return self.share(array, device, stream, writing)

    def note_write(self, array: Array) -> None:
        """Tells the framework that Reams changes the array's values."""

    def refuse_tracing(self) -> None:
        """Raises if the framework is recording a graph, which would leave out Reams's work."""

    def locator(self, array: Array) -> Callable[[], int] | None:
        """What gives the array's present address, if the framework can move its memory."""
        return None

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
        self,
        name: str | Program,
        arrays: Sequence[Array],
        arguments: Arguments,
        outputs: Sequence[Any],
        ctx: Context | None = None,
    ) -> list[Any]:
        like = arrays[0]
        device = self.device(like)
        if device == "cpu":
            ctx, stream = context(device), 0
        else:
            ctx, stream = ctx or self.context(device), self.current_stream(device)
        shared = tuple([self.lend(array, device, stream, False) for array in arrays])
        results = list(outputs)
        targets = [
            out if out is None or out is False else self.lend(self.adopt(out), device, stream, True)
            for out in outputs
        ]
        if self.allocates:
            forms = infer(name, shared, arguments) if isinstance(name, str) else name.forms
            for k, (dtype, shape) in enumerate(forms[: len(outputs)]):
                if outputs[k] is None:
                    results[k], address = self.empty(like, shape, dtype)
                    targets[k] = ctx.wrap(address, dtype, shape)
        if isinstance(name, str):
            handles = ctx.call(name, shared, arguments, tuple(targets))
        else:
            handles = name.run(ctx, shared, tuple(targets))
        return [
            self.result(h) if result is None else result for h, result in zip(handles, results, strict=True)
        ]

    def run_program(self, program: Program, arrays: tuple[Array, ...]) -> list[Any]:
        """With new results."""
        results = self.run_plainly(program, arrays)
        return self.run(program, arrays, None, [None] * len(program.forms)) if results is None else results

    def run_plainly(self, program: Program, arrays: tuple[Array, ...], /) -> list[Any] | None:
        """The same by a short path, or None if the arrays are not such as that takes."""
        handles = tuple([x._handle for x in arrays if type(x) is Tensor])
        devices = {handle.device for handle in handles}
        if len(handles) < len(arrays) or len(devices) > 1:
            return None
        return list(map(Tensor._of, program.run(context(*devices), handles, (None,) * len(program.forms))))


class Reams(Framework):
    name = "Reams"
    writable: bool | None = True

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

    run_plainly = staticmethod(Program.run_plainly)


class Caching(Package):
    """A package whose allocator may be holding most of a GPU's memory, unused."""

    def make_room(self, device: str) -> Context:
        """A context for trying again after memory ran out."""
        raise NotImplementedError

    def run(
        self,
        name: str | Program,
        arrays: Sequence[Array],
        arguments: Arguments,
        outputs: Sequence[Any],
        ctx: Context | None = None,
    ) -> list[Any]:
        try:
            return super().run(name, arrays, arguments, outputs, ctx)
        except MemoryError:
            device = self.device(arrays[0])
            may_have_changed_inputs = any(out is not None and out is not False for out in outputs)
            if device == "cpu" or may_have_changed_inputs:
                raise
        return super().run(name, arrays, arguments, outputs, self.make_room(device))


NUMPY, REAMS = NumPy(), Reams()
_DLPACK = Framework()

# The module and class for each package's arrays. Those modules import their packages.
_BY_PACKAGE = {
    "torch": ("_torch_arrays", "Torch"),
    "dask": ("_dask_arrays", "Dask"),
    "cupy": ("_cupy_arrays", "CuPy"),
    "jax": ("_jax_arrays", "Jax"),
    "jaxlib": ("_jax_arrays", "Jax"),
}


_loaded: dict[str, Framework] = {}


def _load(module: str, name: str) -> Framework:
    """Frameworks are compared by identity, so threads that race here must get the same one."""
    return _loaded.setdefault(name, getattr(importlib.import_module(f"reams.{module}"), name)())


class _FrameworksByType(dict[type, Framework | None]):
    def __missing__(self, array_type: type) -> Framework | None:
        refuse_masks(array_type)
        for base in array_type.__mro__:
            if base in (np.ndarray, Tensor):
                return self.setdefault(array_type, self[base])
            if place := _BY_PACKAGE.get(base.__module__.partition(".")[0]):
                return self.setdefault(array_type, _load(*place))
        return self.setdefault(array_type, _DLPACK if hasattr(array_type, "__dlpack__") else None)


FRAMEWORKS = _FrameworksByType({np.ndarray: NUMPY, Tensor: REAMS})


def framework_of(array: Any) -> Framework | None:
    """None for lists and numbers, which go wherever the other inputs are."""
    return FRAMEWORKS[type(array)]
