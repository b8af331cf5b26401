"""Named tensors, and fixed lists of steps on them that can be prepared once and run many times."""

import itertools
import numbers
import threading
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, MutableMapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._contexts import context
from ._frameworks import Framework, framework_of
from ._tensor import Tensor
from ._types import read_dtype
from ._views import axes_of

__all__ = ["Net", "Step", "Workspace"]


class _Loan(NamedTuple):
    """An array whose framework can move its memory, and where that was when it was shared."""

    framework: Framework
    array: Any
    locate: Callable[[], int]
    address: int


class Workspace(MutableMapping[str, Any]):
    """Arrays by name, each sharing its memory with the array that was put there.

    It takes any kind of array, and gives back Tensors, which NumPy and the frameworks view without a copy.
    """

    __hash__ = object.__hash__
    __eq__ = object.__eq__

    def __init__(self, arrays: Mapping[str, Any] | None = None, /, **more: Any) -> None:
        self._capsule = _core.workspace_new()
        self._hosts: dict[str, Framework] = {}  # by device: whose stream and allocator a net uses
        self._loans: dict[str, _Loan] = {}  # by name
        self.update(arrays or {}, **more)

    def __setitem__(self, name: str, array: Any) -> None:
        framework = framework_of(array)
        if framework is None or not hasattr(array, "__dlpack__"):
            raise TypeError(
                f"a workspace shares the memory of arrays, got {type(array).__name__} for {name!r}"
            )
        if framework.allocates:
            device = framework.device(array)
            handle = framework.share(array, device, framework.current_stream(device), True)
        else:
            handle = array._handle if isinstance(array, Tensor) else framework.view(array)
        _core.workspace_put(self._capsule, name, handle)
        if framework.allocates:
            self._hosts[device] = framework
        if locate := framework.locator(array):
            self._loans[name] = _Loan(framework, array, locate, locate())
        else:
            self._loans.pop(name, None)

    def __getitem__(self, name: str) -> Tensor:
        if (loan := self._loans.get(name)) and loan.locate() != loan.address:
            self[name] = loan.array
        return Tensor._of(_core.workspace_get(self._capsule, name, False))

    def __delitem__(self, name: str) -> None:
        _core.workspace_get(self._capsule, name, True)
        self._loans.pop(name, None)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names())

    def __len__(self) -> int:
        return len(self._names())

    def __repr__(self) -> str:
        entries = (f"{name}: {t.dtype} {t.shape} on {t.device}" for name, t in self.items())
        return f"Workspace({', '.join(entries)})"

    def _names(self) -> list[str]:
        names = (_core.workspace_name_at(self._capsule, index) for index in itertools.count())
        return list(itertools.takewhile(bool, names))

    def _follow_loans(self, to_write: Container[str | None] = ()) -> None:
        """Shares afresh each array that its framework has moved, as a resize does, and tells of writes."""
        for name, (framework, array, locate, address) in self._loans.copy().items():
            if locate() != address:
                self[name] = array
            if name in to_write:
                framework.note_write(array)

    def _context(self, device: str) -> _core.Context:
        if (framework := self._hosts.get(device)) is None:
            return context(device)
        framework.refuse_tracing()
        return framework.context(device)


class Step(NamedTuple):
    """An operation of the table, or "transpose", on named arrays. A plain tuple will do for one.

    A name that starts with an underscore is a temporary, and an output of None is not computed. With no
    `info` to take an operation's status, a run waits, and raises for the first failed matrix.
    """

    operation: str
    inputs: str | Sequence[str]
    outputs: str | Sequence[str | None]
    parameters: Mapping[str, Any] | None = None
    info: str | None = None


class _LibraryStep(NamedTuple):
    operation: str
    inputs: tuple[str, ...]
    outputs: tuple[str | None, ...]
    info: str | None
    arguments: tuple[tuple[str, str | None, float], ...]  # name, text, number


def _names(names: str | Sequence[Any]) -> tuple[Any, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def _as_text(name: str, value: Any) -> str:
    """A choice or a text as the command spells it, from a truth value, a number, a type or axes."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float | np.floating):
        return f"{value:.17g}"
    return read_dtype(value).name if name == "dtype" else ",".join(map(str, axes_of(value)))


def _arguments(operation: str, name: str, value: Any) -> Sequence[tuple[str, str | None, float]]:
    if isinstance(value, str):
        return [(name, value, 0.0)]
    if _core.takes_text(operation, name):
        return [(name, _as_text(name, value), 0.0)]
    if not isinstance(value, numbers.Complex):
        raise TypeError
    number = complex(value)
    return [(name, None, number.real)] + [(f"{name}_imag", None, number.imag)] * (number.imag != 0)


def _for_the_library(given: Step | tuple[Any, ...]) -> _LibraryStep:
    operation, inputs, outputs, parameters, info = Step(*given)
    inputs, results = _names(inputs), _names(outputs)
    for name in (operation, *inputs, *(name for name in (*results, info) if name is not None)):
        if not isinstance(name, str):
            raise TypeError(f"a name must be str, got {name!r}")
    if not isinstance(parameters, Mapping | None):
        raise TypeError(f"{operation}: the parameters must be a dict, got {parameters!r}")
    arguments: list[tuple[str, str | None, float]] = []
    for name, value in (parameters or {}).items():
        try:
            arguments += [] if value is None else _arguments(operation, name, value)
        except TypeError:
            raise TypeError(f"{operation}: {name} cannot be {value!r}") from None
    return _LibraryStep(operation, inputs, results, info, tuple(arguments))


def _read_steps(steps: Iterable[Step | tuple[Any, ...]]) -> Iterator[_LibraryStep]:
    for index, step in enumerate(steps):
        try:
            yield _for_the_library(step)
        except TypeError as error:
            raise TypeError(f"step {index}: {error}") from None


class Net:
    """Steps that run in order on a workspace, to which their outputs are added.

    The device is by default that of the first array that the steps read, when the net is first prepared or
    run; until then it is None. On a GPU, it uses the current stream and the allocator of PyTorch or CuPy if
    the workspace was given one of their arrays. With `fuse`, the steps run as few kernels.
    """

    def __init__(
        self,
        workspace: Workspace,
        steps: Iterable[Step | tuple[Any, ...]],
        device: str | None = None,
        *,
        fuse: bool = False,
    ) -> None:
        if not isinstance(workspace, Workspace):
            raise TypeError(f"a net needs a Workspace, got {type(workspace).__name__}")
        self.workspace, self.device = workspace, device and context(device).device
        self._steps = tuple(_read_steps(steps))
        self._written = {name for step in self._steps for name in (*step.outputs, step.info)}
        self._fuses, self._lock = fuse, threading.Lock()
        self._make()  # now, so that bad steps are refused at once

    def _make(self) -> None:
        self._capsule = _core.net_new(context(self.device or "cpu"), self.workspace._capsule, self._steps)
        if self._fuses:
            _core.net_fuse(self._capsule)

    def _context(self) -> _core.Context:
        if self.device is None:
            given = (name for step in self._steps for name in step.inputs if name in self.workspace)
            self.device = next((self.workspace[name].device for name in given), None)
            self._make()
        return self.workspace._context(
            self.device or "cpu"
        )  # with no input, the library says which is missing

    def prepare(self) -> None:
        """Checks the net, sets its memory aside, and on a GPU captures it as one graph. Nothing runs."""
        with self._lock:
            ctx = self._context()
            self.workspace._follow_loans()
            _core.net_prepare(ctx, self._capsule)

    def run(self) -> None:
        """Runs the steps. A prepared net follows names that were given other arrays of the same shape."""
        with self._lock:
            ctx = self._context()
            self.workspace._follow_loans(self._written)
            _core.net_run(ctx, self._capsule)

    @property
    def is_stale(self) -> bool:
        """Whether an array was removed or changed its type or shape since the net was prepared."""
        with self._lock:
            self.workspace._follow_loans()
            return _core.net_is_stale(self._capsule)
