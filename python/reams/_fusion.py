"""A user's function as one program, traced afresh at every call."""

import functools
import sys
import types
from collections.abc import Callable
from typing import Any

from ._frameworks import FRAMEWORKS
from ._program import Program
from ._tracing import trees
from ._tracing.calls import open_trace, record, worked_out
from ._tracing.inner import with_first_failures
from ._tracing.trace import Trace
from ._tracing.traced import Traced, lift


class Fused:
    """What `fuse` makes of a function."""

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function, self._name = function, getattr(function, "__name__", "fuse")

    def __get__(self, instance: Any, _: type | None = None) -> "Fused":
        return self if instance is None else Fused(types.MethodType(self._function, instance))

    def __reduce__(self) -> Any:
        """By name if other processes can import it, since its function no longer has that name."""
        if (
            self.__module__ != "__main__"
            and getattr(sys.modules.get(self.__module__), self._name, None) is self
        ):
            return self._name
        return Fused, (self._function,)

    def __repr__(self) -> str:
        return f"reams.fuse({self._function!r})"

    def _run(self, arguments: tuple[Any, ...], keywords: dict[str, Any], is_inner: bool, trace: Trace) -> Any:
        """Inside another trace, the arrays may change before the graph runs."""
        trace.is_fused, given = True, (arguments, keywords) if keywords else arguments
        arrays = [] if is_inner else [x for x in trees.leaves(given) if FRAMEWORKS[type(x)]]
        values = iter(trace.read_plainly(arrays))

        def as_traced(x: Any) -> Any:
            if not FRAMEWORKS[type(x)]:
                return x
            return Traced(trace, value) if (value := next(values, None)) else lift(trace, x, is_inner)

        traced = trees.mapped(as_traced, given)
        return self._function(*traced[0], **traced[1]) if keywords else self._function(*traced)

    def __call__(self, /, *arguments: Any, return_info: bool = False, **keywords: Any) -> Any:
        outer = open_trace()
        work = functools.partial(self._run, arguments, keywords, outer is not None)
        if outer:
            return with_first_failures(outer, work) if return_info else work(outer)
        trace = Trace(self._name)
        result, values = record(trace, work)
        arrays = trace.evaluate(values, return_info)
        return (worked_out(result, arrays), arrays[-1]) if return_info else worked_out(result, arrays)

    def trace(self, /, *arguments: Any, **keywords: Any) -> Program:
        """Traces the function once, for arrays of these shapes and types. Nothing runs."""
        return Program(self._name, self._function, arguments, keywords)


def fuse(function: Callable[..., Any]) -> Fused:
    """Makes a function of arrays run as one kernel, or as few as it can. Use it as a decorator.

    The function is written for NumPy's arrays, and takes any kind. Arguments and results may be tuples, lists
    and dicts of them; anything else is passed on as it is. Each call traces the function afresh, and finds
    its kernel by what it did. `return_info=True` gives `(result, status)`, with each member's first failure.
    """
    if not callable(function):
        raise TypeError(f"fuse: it takes a function, got {type(function).__name__}")
    return Fused(function)
