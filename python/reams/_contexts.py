"""The contexts that calls run in, and the settings that go into them."""

import functools
import operator
from typing import NamedTuple

from ._core import Context, find_contexts_with, xla_set_threads

_MOST_THREADS = 4096  # as in reams_context_options
_threads = 0
_providers: dict[str, str | None] = {}


@functools.cache
def _kept_open(device: str) -> Context:
    """Holds a device, and so its compiled kernels, while the contexts on it come and go."""
    return Context(device, 0, 0, None)


def new_context(device: str, stream: int = 0, lender: object = None) -> Context:
    """The lender is where a GPU's memory comes from, as extension/loans.h describes."""
    name = _kept_open(device).device
    return Context(name, stream, _threads, _providers.get(name), lender)


context = functools.lru_cache(maxsize=256)(new_context)


def _numbered_context(index: int, stream: int, lender: object) -> Context:
    return context("cpu") if index < 0 else context(f"cuda:{index}", stream, lender)


def _forget_contexts() -> None:
    context.cache_clear()
    find_contexts_with(_numbered_context)


_forget_contexts()


def set_num_threads(threads: int | None) -> None:
    """Sets the CPU threads of later calls. None restores the default: OMP_NUM_THREADS, or the cores."""
    global _threads
    if threads is not None and not 1 <= operator.index(threads) <= _MOST_THREADS:
        raise ValueError(
            f"set_num_threads: the count must be at least 1 and at most {_MOST_THREADS}, got {threads}"
        )
    _threads = threads or 0
    xla_set_threads(_threads)
    _forget_contexts()


def set_provider(provider: str | None, device: str) -> None:
    """Prefers a provider, such as "lapack" on "cpu", wherever it can run. None lets Reams choose."""
    checked = Context(_kept_open(device).device, 0, 0, provider)
    _providers[checked.device] = provider
    _forget_contexts()


def synchronize(device: str = "auto") -> None:
    """Waits for the work that is queued on the device's default stream, where that of Tensors goes."""
    context(device).synchronize()


class Event(NamedTuple):
    name: str
    delta: float
    cumulative: float


def events(device: str = "auto") -> list[Event]:
    """The device's latest start-up steps, compilations and calls, with their times in seconds."""
    return [Event(*event) for event in context(device).events()]


class Library(NamedTuple):
    name: str
    available: bool
    detail: str


def libraries(device: str = "auto") -> list[Library]:
    """The hardware and libraries behind a device, each with its version or why it is missing."""
    return [Library(*library) for library in context(device).libraries()]
