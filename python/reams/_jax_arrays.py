"""JAX's arrays in and out. Work on those that it is tracing becomes the primitive of reams.jax."""

import contextlib
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp

from ._contexts import context
from ._core import Context, Handle
from ._frameworks import ANY_DEVICE, Caching
from ._graph import Graph, Program
from ._tensor import Tensor, dlpack_device_name, gpu_index, import_dlpack
from ._types import Arguments, Array, DType

_ROW = 1024  # bytes; an axis of JAX's may not reach 2^31


class _Loan:
    """An array that serves as memory. JAX's allocator knows only its own stream, so both ends wait."""

    def __init__(self, device: str, size: int) -> None:
        self.context = context(device)
        gpu = next(d for d in jax.local_devices(backend="gpu") if d.local_hardware_id == gpu_index(device))
        self.array = jnp.zeros((-(-size // _ROW), _ROW), jnp.uint8, device=gpu).block_until_ready()

    def __del__(self) -> None:
        self.context.synchronize()


def _allocate(device: str, size: int) -> tuple[int, object]:
    loan = _Loan(device, size)
    return loan.array.unsafe_buffer_pointer(), loan


def _is_traced(*arrays: Array) -> bool:
    return any(isinstance(x, jax.core.Tracer) for x in arrays)


def _stage(program: Program, arrays: Sequence[Array]) -> list[Any]:
    from .jax._primitive import run  # it needs a later JAX than plain arrays do

    return run(program, arrays)


class Jax(Caching):
    name, module_name = "JAX", "jax.numpy"
    writable = False

    def device(self, array: Array) -> str:
        return ANY_DEVICE if _is_traced(array) else dlpack_device_name(array)

    def make_room(self, device: str) -> Context:
        return context(device, 0, _allocate)

    def wide_types(self) -> contextlib.AbstractContextManager[Any]:
        return jax.enable_x64()  # type: ignore[no-any-return]

    def convert(self, array: Array, dtype: DType) -> Array:
        return super().convert(array, jax.dtypes.canonicalize_dtype(dtype))

    def from_numpy(self, array: Array, like: Array) -> Array:
        return jnp.asarray(array) if _is_traced(like) else jax.device_put(array, like.device)

    def constant(self, array: Array, like: Array) -> Array:
        """It outlasts any trace of JAX's."""
        if _is_traced(like):
            return array.copy()
        with jax.ensure_compile_time_eval():
            return super().constant(array, like)

    def view(self, array: Any) -> Handle:
        return self.share(array, self.device(array), 0, False)

    def share(self, array: Array, device: str, stream: int, writing: bool) -> Handle:
        if _is_traced(array):
            raise TypeError("an array that JAX is tracing has no memory, so only dense functions take it")
        return import_dlpack(array, device, 0, False)

    def result(self, handle: Handle) -> Array:
        return jnp.from_dlpack(Tensor._of(handle))

    def run(
        self,
        name: str | Program,
        arrays: Sequence[Array],
        arguments: Arguments,
        outputs: Sequence[Any],
        ctx: Context | None = None,
    ) -> list[Any]:
        if isinstance(name, Program) or not _is_traced(*arrays):
            return super().run(name, arrays, arguments, outputs, ctx)
        graph = Graph()
        inputs = [graph.input(x.dtype, x.shape) for x in arrays]
        return _stage(Program(graph, inputs, graph.apply(name, inputs, arguments, len(outputs))), arrays)

    def run_program(self, program: Program, arrays: tuple[Array, ...]) -> list[Any]:
        if _is_traced(*arrays):
            return _stage(program, arrays)
        with self.wide_types():
            results = super().run_program(program, arrays)
        return [self.convert(x, x.dtype) for x in results]
