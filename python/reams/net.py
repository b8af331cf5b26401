"""Named tensors, and fixed lists of steps on them that can be prepared once and run many times."""

import itertools
import threading
from collections.abc import Iterable, Iterator, Mapping, MutableMapping, Sequence
from typing import Any, NamedTuple

from . import _core
from ._contexts import context
from ._frameworks import Framework, framework_of
from ._tensor import Tensor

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

    def __getitem__(self, name: str) -> Tensor:
        return Tensor._of(_core.workspace_get(self._capsule, name, False))

    def __delitem__(self, name: str) -> None:
        _core.workspace_get(self._capsule, name, True)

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
    parameters: Mapping[str, str | float] | None = None
    info: str | None = None


def _names(names: str | Sequence[str | None]) -> tuple[str | None, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def _argument(name: str, value: str | float) -> tuple[str, str | None, float]:
    if isinstance(value, bool):
        value = "yes" if value else "no"
    return (name, value, 0.0) if isinstance(value, str) else (name, None, value)


def _for_the_library(step: Step) -> tuple[Any, ...]:
    arguments = tuple(itertools.starmap(_argument, (step.parameters or {}).items()))
    return step.operation, _names(step.inputs), _names(step.outputs), step.info, arguments


class Net:
    """Steps that run in order on a workspace, to which their outputs are added.

    The device is by default that of the first array in the workspace. On a GPU, work goes to the current
    stream of PyTorch or CuPy if the workspace was given one of their arrays.
    """

    def __init__(
        self, workspace: Workspace, steps: Iterable[Step | tuple[Any, ...]], device: str | None = None
    ) -> None:
        ctx = context(device or next((tensor.device for tensor in workspace.values()), "auto"))
        self.workspace, self.device = workspace, ctx.device
        self._capsule = _core.net_new(
            ctx, workspace._capsule, tuple(_for_the_library(Step(*step)) for step in steps)
        )
        self._lock = threading.Lock()

    def _context(self) -> _core.Context:
        return context(self.device, self.workspace._current_stream(self.device))

    def prepare(self) -> None:
        """Checks the net, sets its memory aside, and on a GPU captures it as one graph. Nothing runs."""
        with self._lock:
            _core.net_prepare(self._context(), self._capsule)

    def run(self) -> None:
        """Runs the steps. A prepared net follows names that were given other arrays of the same shape."""
        with self._lock:
            _core.net_run(self._context(), self._capsule)

    @property
    def is_stale(self) -> bool:
        """Whether an array was removed or changed its type or shape since the net was prepared."""
        with self._lock:
            return _core.net_is_stale(self._capsule)
