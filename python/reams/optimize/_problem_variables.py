"""A problem's variables, and how arrays get to the library and back."""

from __future__ import annotations

import contextlib
import dataclasses
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import _core
from .._frameworks import NUMPY, Framework
from .._tracing.trace import adopted
from .._types import PLACES, Array, DType


def handle_on(kind: Framework, array: Array) -> _core.Handle:
    """Its memory, ready for any stream."""
    if kind is NUMPY:
        return kind.view(array if array.flags.writeable else array.copy())
    device = kind.device(array)
    handle = kind.share(array, device, kind.stream(array), False)
    kind.context(device).synchronize()
    return handle if isinstance(handle, _core.Handle) else handle_on(NUMPY, np.asarray(handle))


def handle_of(name: str, x: Any) -> _core.Handle | None:
    return None if x is None else handle_on(*adopted(name, x)[:2])


class Home:
    """The library's problem, and where it lives."""

    def __init__(self, kind: Framework, device: str, dtype: DType) -> None:
        self.kind, self.device, self.dtype = kind, device, dtype
        self.handle = _core.problem_new(kind.context(device), PLACES[dtype])
        self._lock = threading.RLock()

    @contextlib.contextmanager
    def context(self) -> Iterator[_core.Context]:
        if not self._lock.acquire(blocking=False):
            raise RuntimeError("another thread is using this Problem")
        try:
            yield self.kind.context(self.device)
        finally:
            self._lock.release()


@dataclasses.dataclass(frozen=True, eq=False)
class Blocks:
    """Some blocks of variables, one for each residual: what `variables[indices]` gives."""

    variables: Variables
    indices: Array  # None for each block in turn; with no axes, one block that all residuals share


class Variables:
    """Blocks of one size and manifold, which `Problem.variables` makes. Index it to choose some."""

    def __init__(self, home: Home, handle: object, kind: Framework, like: Array) -> None:
        self._home, self._handle, self._kind, self._like = home, handle, kind, like
        self.shape: tuple[int, ...] = tuple(kind.shape(like))

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"Variables(shape={self.shape}, dtype={self._home.dtype}, device={self._home.device!r})"

    def __getitem__(self, indices: Any) -> Blocks:
        if isinstance(indices, tuple):
            raise TypeError(
                "variables take one index, of their blocks; take columns inside the residual function"
            )
        if isinstance(indices, slice):
            return Blocks(self, np.arange(len(self))[indices])
        if isinstance(indices, int | np.integer) and not isinstance(indices, bool):
            if not -len(self) <= indices < len(self):
                raise IndexError(f"variables: index {indices} is out of range for {len(self)} blocks")
            return Blocks(self, np.array(int(indices) % len(self)))
        kind, array, dtype = adopted("variables", indices)
        if dtype == np.uint64 or (kind is NUMPY and not array.size):
            array = kind.convert(array, np.dtype(np.int64))
        elif dtype.kind not in "iu":
            raise TypeError(f"variables: indices must be integers, got {dtype}")
        return Blocks(self, array)

    def _fetch(self, *indices: _core.Handle | None) -> Array:
        """As an array of the kind and on the device that the variables came from."""
        with self._home.context() as ctx:
            found = _core.variables_get(ctx, self._handle, *indices)
        ctx, array, target = self._kind.context(self._kind.device(self._like)), None, None
        if self._kind.allocates:
            array, address = self._kind.empty(self._like, found.shape, found.dtype)
            target = ctx.wrap(address, found.dtype, found.shape)
        if target or found.device != ctx.device:
            (found,) = ctx.call("copy", (found,), None, (target,))
        return self._kind.result(found) if array is None else array

    @property
    def value(self) -> Array:
        """A copy of the present values, (count, size). Assign to it to start the next solve elsewhere."""
        return self._fetch()

    @value.setter
    def value(self, values: Array) -> None:
        with self._home.context() as ctx:
            _core.variables_set(ctx, self._handle, handle_of("value", values))


def as_blocks(x: Any) -> Any:
    return Blocks(x, None) if isinstance(x, Variables) else x
