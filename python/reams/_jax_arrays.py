"""JAX's arrays in and out."""

import contextlib
from typing import Any

import jax
import jax.numpy as jnp

from ._contexts import context
from ._core import Context, Handle
from ._frameworks import Caching
from ._graph import Program
from ._tensor import Tensor, dlpack_device_name, gpu_index, import_dlpack
from ._types import Array, DType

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


class Jax(Caching):
    name, module_name = "JAX", "jax.numpy"
    writable = False

    def device(self, array: Array) -> str:
        if isinstance(array, jax.core.Tracer):
            raise TypeError(
                "JAX cannot trace or differentiate Reams's functions; call them through jax.pure_callback"
            )
        return dlpack_device_name(array)

    def make_room(self, device: str) -> Context:
        return context(device, 0, _allocate)

    def wide_types(self) -> contextlib.AbstractContextManager[Any]:
        return jax.enable_x64()  # type: ignore[no-any-return]

    def convert(self, array: Array, dtype: DType) -> Array:
        return super().convert(array, jax.dtypes.canonicalize_dtype(dtype))

    def from_numpy(self, array: Array, like: Array) -> Array:
        return jax.device_put(array, like.device)

    def view(self, array: Any) -> Handle:
        return import_dlpack(array, self.device(array), 0, False)

    def share(self, array: Array, device: str, stream: int, writing: bool) -> Any:
        return import_dlpack(array, device, 0, False)

    def result(self, handle: Handle) -> Array:
        return jnp.from_dlpack(Tensor._of(handle))

    def run_program(self, program: Program, arrays: tuple[Array, ...]) -> list[Any]:
        with self.wide_types():
            results = super().run_program(program, arrays)
        return [self.convert(x, x.dtype) for x in results]
