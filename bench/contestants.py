"""The libraries that are timed, and their clocks."""

import functools
import importlib
import importlib.util
import os
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import reams

Call = Callable[[], Any]
Shapes = tuple[tuple[int, ...], ...]
ALL = slice(None)


class Contestant:
    """NumPy, and what the others share with it."""

    name = "numpy"

    def __init__(self, device: str) -> None:
        self.device = device
        self.module: Any = importlib.import_module(self.name)

    @property
    def version(self) -> str:
        return str(self.module.__version__)

    def offers(self, op: str, n: int) -> bool:
        return True

    def put(self, array: Any) -> Any:
        return self.module.asarray(array)

    def get(self, array: Any, members: slice = ALL) -> Any:
        return np.asarray(array)[members]

    def copier(self, size: int) -> Call:
        """A call that copies that many bytes."""
        copy: Call = self.module.ones(size // 4, "float32").copy
        return copy

    def prepare(self, op: str, shapes: Shapes, dtype: str) -> None:
        """Compiles what a call will need."""

    def free_memory(self) -> None:
        """Gives back what a call has left in a cache."""

    def function(self, op: str) -> Callable[..., Any]:
        found: Callable[..., Any] = getattr(self.module if op == "matmul" else self.module.linalg, op)
        return found

    def time(self, call: Call, repeats: int) -> list[float]:
        """Milliseconds for each of `repeats` calls."""
        times = []
        for _ in range(repeats):
            began = time.perf_counter()
            call()
            times.append(1e3 * (time.perf_counter() - began))
        return times


def time_with_events(
    call: Call, repeats: int, event: Call, stream: Any, elapsed: Callable[[Any, Any], float]
) -> list[float]:
    """The calls follow each other as in a user's loop, with an event between each two."""
    marks = [event() for _ in range(repeats + 1)]
    for mark in marks:  # PyTorch makes an event when it is first recorded
        mark.record(stream)
    if repeats > 3:  # a quick call would find the GPU idle
        call()
    marks[0].record(stream)
    for mark in marks[1:]:
        call()
        mark.record(stream)
    marks[-1].synchronize()
    return [elapsed(marks[i], marks[i + 1]) for i in range(repeats)]


class Torch(Contestant):
    name = "torch"

    def put(self, array: Any) -> Any:
        return self.module.from_numpy(array).to(self.device)

    def get(self, array: Any, members: slice = ALL) -> Any:
        return array[members].cpu().numpy()

    def copier(self, size: int) -> Call:
        copy: Call = self.module.ones(size // 4, device=self.device).clone
        return copy

    def free_memory(self) -> None:
        if self.device != "cpu" and self.module.cuda.memory_reserved() > 2**33:
            self.module.cuda.empty_cache()

    def time(self, call: Call, repeats: int) -> list[float]:
        if self.device == "cpu":
            return super().time(call, repeats)
        cuda = self.module.cuda
        stream = cuda.current_stream()  # looking it up for each event would cost as much as a small call
        event = functools.partial(cuda.Event, enable_timing=True)
        return time_with_events(call, repeats, event, stream, cuda.Event.elapsed_time)


class CuPy(Contestant):
    name = "cupy"

    def get(self, array: Any, members: slice = ALL) -> Any:
        return array[members].get()

    def free_memory(self) -> None:
        if (pool := self.module.get_default_memory_pool()).total_bytes() > 2**33:
            pool.free_all_blocks()

    def time(self, call: Call, repeats: int) -> list[float]:
        cuda = self.module.cuda
        return time_with_events(call, repeats, cuda.Event, None, cuda.get_elapsed_time)


class Jax(Contestant):
    """JAX hides its stream, so it is timed by the wall clock."""

    name = "jax"

    def __init__(self, device: str) -> None:
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        super().__init__(device)
        self.module.config.update("jax_enable_x64", True)
        self.module.config.update("jax_default_matmul_precision", "highest")
        self.compiled: dict[tuple[str, Shapes, str], Callable[..., Any]] = {}

    def put(self, array: Any) -> Any:
        return self.module.numpy.asarray(array)

    def prepare(self, op: str, shapes: Shapes, dtype: str) -> None:
        if (op, shapes, dtype) not in self.compiled:
            traced = self.module.jit(getattr(self.module.numpy.linalg, op))
            forms = [self.module.ShapeDtypeStruct(shape, dtype) for shape in shapes]
            self.compiled[op, shapes, dtype] = traced.lower(*forms).compile()

    def function(self, op: str) -> Callable[..., Any]:
        def run(*arrays: Any) -> Any:
            key = op, tuple(a.shape for a in arrays), arrays[0].dtype.name
            self.prepare(*key)
            return self.module.block_until_ready(self.compiled[key](*arrays))

        return run


class Tensors(Contestant):
    """Holds Reams's arrays on a GPU where no framework is installed."""

    name = "reams"

    def put(self, array: Any) -> Any:
        return reams.Tensor(array, self.device)

    def copier(self, size: int) -> Call:
        copy: Call = self.put(np.ones(size // 4, "float32")).copy
        return copy

    def time(self, call: Call, repeats: int) -> list[float]:
        def call_and_wait() -> None:
            call()
            reams.synchronize(self.device)

        return super().time(call_and_wait, repeats)


def installed(device: str) -> Iterator[Contestant]:
    kinds: list[type[Contestant]] = [Contestant, Torch] if device == "cpu" else [Torch, CuPy, Jax]
    return (kind(device) for kind in kinds if importlib.util.find_spec(kind.name))


def array_holder(device: str) -> Contestant:
    """Whose arrays Reams is called on."""
    return next((peer for peer in installed(device) if peer.name != "jax"), None) or Tensors(device)
