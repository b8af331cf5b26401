"""Running a function under a trace, and handing back what it returns."""

import contextvars
import linecache
import traceback
from collections.abc import Callable, Iterable
from typing import Any

from .._core import LinAlgError
from .._graph import Value
from .._tensor import Tensor
from .._types import Array, DType
from . import trees
from .trace import Trace
from .traced import Traced

_active: contextvars.ContextVar[Trace | None] = contextvars.ContextVar("trace", default=None)


def open_trace() -> Trace | None:
    trace = _active.get()
    return trace if trace and trace.is_open else None


def _name_the_line(error: ValueError) -> None:
    """If it arose in the library, its message gets the user's line that led there."""
    frames = list(traceback.walk_tb(error.__traceback__))
    own = [frame.f_globals.get("__name__", "").partition(".")[0] in ("reams", "numpy") for frame, _ in frames]
    is_plain = type(error) in (ValueError, LinAlgError) and len(error.args) == 1 and "\n" not in str(error)
    if is_plain and own[-1] and not all(own):
        frame, line = frames[len(own) - 1 - own[::-1].index(False)]
        file = frame.f_code.co_filename
        error.args = (f"{error}\n  at {file}:{line}: {linecache.getline(file, line).strip()}".rstrip(": "),)


def record(trace: Trace, work: Callable[[Trace], Any]) -> tuple[Any, list[Value]]:
    """What the work gives, and the traced values in that. The trace is then closed."""
    token = _active.set(trace)
    try:
        result = work(trace)
        trace.check_unchanged()
        return result, [x.value_in(trace) for x in trees.leaves(result) if isinstance(x, Traced)]
    except ValueError as error:
        _name_the_line(error)
        raise
    finally:
        trace.is_open = False
        _active.reset(token)


def as_labelled(array: Array, dtype: DType) -> Array:
    return array != 0 if dtype.kind == "b" and not isinstance(array, Tensor) else array


def worked_out(result: Any, arrays: Iterable[Array]) -> Any:
    """The result, with the arrays in place of its traced values."""
    remaining = iter(arrays)
    if isinstance(result, Traced):
        return as_labelled(next(remaining), result.dtype)
    return trees.mapped(
        lambda x: as_labelled(next(remaining), x.dtype) if isinstance(x, Traced) else x, result
    )


def with_trace(name: str, work: Callable[[Trace], Any], outlives_call: bool = False) -> Any:
    """What the work gives, with its traced values worked out. Inside another's trace they stay traced."""
    if outer := open_trace():
        return work(outer)
    trace = Trace(name, outlives_call)
    result, values = record(trace, work)
    return worked_out(result, trace.evaluate(values))
