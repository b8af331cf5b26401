"""Named tensors, and fixed lists of steps on them that can be prepared once and run many times."""

import itertools
import numbers
import threading
from collections.abc import Iterable, Iterator, Mapping, MutableMapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._contexts import context
from ._frameworks import Framework, framework_of
from ._tensor import Tensor
from ._types import read_dtype
from ._views import axes_of

__all__ = ["Net", "Step", "Workspace"]


class Workspace(MutableMapping[str, Any]):
    """Arrays by name, each sharing its memory with the array that was put there.

    It takes any kind of array, and gives back Tensors, which NumPy and the frameworks view without a copy.
    """

    __hash__ = object.__hash__
    __eq__ = object.__eq__

    def __init__(self, arrays: Mapping[str, Any] | None = None, /, **more: Any) -> None:
        self._capsule = _core.workspace_new()
        self._stream_owners: dict[str, tuple[Framework, Any]] = {}  # by device: whom to ask, and about what
        self._lenders: dict[str, tuple[Framework, Any]] = {}  # by name: whom to tell of a write, and to what
        self.update(arrays or {}, **more)

    def __setitem__(self, name: str, array: Any) -> None:
        framework = framework_of(array)
        if framework is None or not hasattr(array, "__dlpack__"):
            raise TypeError(
                f"a workspace shares the memory of arrays, got {type(array).__name__} for {name!r}"
            )
        if framework.allocates:
            device = framework.device(array)
            tensor = Tensor._of(framework.share(array, device, framework.stream(array), True))
            self._stream_owners[device] = framework, framework.empty(array, (0,), 0)[0]
        else:
            tensor = array if isinstance(array, Tensor) else Tensor.from_dlpack(array)
        _core.workspace_put(self._capsule, name, tensor._handle)
        self._lenders[name] = framework, array

    def __getitem__(self, name: str) -> Tensor:
        return Tensor._of(_core.workspace_get(self._capsule, name, False))

    def __delitem__(self, name: str) -> None:
        _core.workspace_get(self._capsule, name, True)
        self._lenders.pop(name, None)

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

    def _note_writes(self, names: Iterable[str | None]) -> None:
        for name in names:
            if name and (lender := self._lenders.get(name)):
                lender[0].note_write(lender[1])

    def _current_stream(self, device: str) -> int:
        owner = self._stream_owners.get(device)
        return owner[0].stream(owner[1]) if owner else 0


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
        return f"{value:g}"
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
    run; until then it is None. On a GPU, work goes to the current stream of PyTorch or CuPy if the workspace
    was given one of their arrays.
    """

    def __init__(
        self, workspace: Workspace, steps: Iterable[Step | tuple[Any, ...]], device: str | None = None
    ) -> None:
        if not isinstance(workspace, Workspace):
            raise TypeError(f"a net needs a Workspace, got {type(workspace).__name__}")
        self.workspace, self.device = workspace, device and context(device).device
        self._steps = tuple(_read_steps(steps))
        self._written = {name for step in self._steps for name in (*step.outputs, step.info)}
        self._lock = threading.Lock()
        self._make()  # now, so that bad steps are refused at once

    def _make(self) -> None:
        self._capsule = _core.net_new(context(self.device or "cpu"), self.workspace._capsule, self._steps)

    def _context(self) -> _core.Context:
        if self.device is None:
            given = (name for step in self._steps for name in step.inputs if name in self.workspace)
            self.device = next((self.workspace[name].device for name in given), None)
            self._make()
        device = self.device or "cpu"  # with no input there, the library says which is missing
        return context(device, self.workspace._current_stream(device))

    def prepare(self) -> None:
        """Checks the net, sets its memory aside, and on a GPU captures it as one graph. Nothing runs."""
        with self._lock:
            _core.net_prepare(self._context(), self._capsule)

    def run(self) -> None:
        """Runs the steps. A prepared net follows names that were given other arrays of the same shape."""
        with self._lock:
            self.workspace._note_writes(self._written)
            _core.net_run(self._context(), self._capsule)

    @property
    def is_stale(self) -> bool:
        """Whether an array was removed or changed its type or shape since the net was prepared."""
        with self._lock:
            return _core.net_is_stale(self._capsule)
