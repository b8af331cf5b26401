"""CuPy's arrays in and out."""

import weakref
from collections.abc import Sequence
from typing import Any

import cupy

from ._contexts import context, new_context
from ._core import Context
from ._frameworks import Caching
from ._graph import Program
from ._tensor import gpu_index, import_dlpack
from ._types import DTYPES, Arguments, Array


def _stream(device: str) -> Any:
    return cupy.cuda.get_current_stream(gpu_index(device))


def _is_capturing(stream: Any) -> bool:
    return bool(stream.ptr and stream.is_capturing())


def _allocate(device: str, size: int) -> tuple[int, object]:
    """The stream is held too, since it must outlive the memory."""
    with cupy.cuda.Device(gpu_index(device)):
        memory = cupy.cuda.alloc(size)
    return memory.ptr, (memory, _stream(device))


class CuPy(Caching):
    name, module_name = "CuPy", "cupy"
    allocates = True

    def device(self, array: Array) -> str:
        return f"cuda:{array.device.id}"

    def current_stream(self, device: str) -> int:
        return int(_stream(device).ptr)

    def context(self, device: str) -> Context:
        """The pool knows nothing of graphs, and would give a graph's scratch to others between replays."""
        stream = _stream(device)
        return context(device, stream.ptr, None if _is_capturing(stream) else _allocate)

    def is_capturing(self, device: str) -> bool:
        return _is_capturing(_stream(device))

    def make_room(self, device: str) -> Context:
        """For what no allocator serves: kernels, and the vendors' own state."""
        with cupy.cuda.Device(gpu_index(device)):
            cupy.get_default_memory_pool().free_all_blocks()
        return self.context(device)

    def from_numpy(self, array: Array, like: Array) -> Array:
        with like.device:
            return cupy.asarray(array)

    def share(self, array: Array, device: str, stream: int, writing: bool) -> Any:
        return import_dlpack(array, device, stream, True)

    def empty(self, like: Array, shape: tuple[int, ...], dtype: int) -> tuple[Array, int]:
        with like.device:
            array = cupy.empty(shape, DTYPES[dtype])
        return array, array.data.ptr

    def run(
        self,
        name: str | Program,
        arrays: Sequence[Array],
        arguments: Arguments,
        outputs: Sequence[Any],
        ctx: Context | None = None,
    ) -> list[Any]:
        """Captured scratch lasts as long as the call's outputs, which a replay needs too."""
        device = self.device(arrays[0])
        stream, loans = _stream(device), []
        if not _is_capturing(stream):
            return super().run(name, arrays, arguments, outputs, context(device, stream.ptr, _allocate))

        def allocate(device: str, size: int) -> tuple[int, object]:
            loans.append(_allocate(device, size))
            return loans[-1]

        results = super().run(name, arrays, arguments, outputs, new_context(device, stream.ptr, allocate))
        for array in results:
            if loans and array is not False:
                weakref.finalize(array if array.base is None else array.base, list(loans).clear)
        return results
