"""From a user's residual function and its arguments to a graph."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._core import Handle
from .._frameworks import FRAMEWORKS
from .._graph import Value
from .._tracing import trees
from .._tracing.calls import record
from .._tracing.trace import Trace, adopted
from .._tracing.traced import Traced
from ._problem_variables import Blocks, Home, as_blocks, handle_of, handle_on

Argument = tuple[object, Handle | None]  # variables and their indices, or None and data


def _count_residuals(arguments: list[Any]) -> int:
    """If every index is a single one, the first array says how many there are."""
    chosen = [x for x in map(as_blocks, arguments) if isinstance(x, Blocks)]
    if not chosen:
        raise ValueError("add: no argument holds variables")
    lists = [x.variables if x.indices is None else x.indices for x in chosen]
    arrays = [x for x in arguments if FRAMEWORKS[type(x)]]
    return next((int(x.shape[0]) for x in lists + arrays if len(x.shape)), 1)


def _indices_of(blocks: Blocks, count: int) -> Handle | None:
    is_shared = blocks.indices is not None and not len(blocks.indices.shape)
    return handle_of("add", np.full(count, int(blocks.indices)) if is_shared else blocks.indices)


def trace_residuals(
    home: Home, function: Callable[..., Any], arguments: tuple[Any, ...]
) -> tuple[Trace, list[Value], list[Value], list[Argument]]:
    """The inputs are the arguments in their order, and then whatever else the function reads."""
    count, trace = _count_residuals(trees.leaves(arguments)), Trace("add", outlives_call=True)
    inputs: list[Value] = []
    given: list[Argument] = []

    def as_input(x: Any) -> Any:
        if isinstance(x := as_blocks(x), Blocks):
            inputs.append(trace.graph.input(home.dtype, (count, x.variables.shape[1])))
            given.append((x.variables._handle, _indices_of(x, count)))
            return Traced(trace, inputs[-1])
        if not FRAMEWORKS[type(x)]:
            return x
        kind, array, dtype = adopted("add", x)
        if dtype.kind == "f":
            array, dtype = kind.convert(array, home.dtype), home.dtype
        inputs.append(trace.graph.input(kind.dtype(array), kind.shape(array)))
        given.append((None, handle_on(kind, array)))
        return Traced(trace, inputs[-1], dtype)

    def residuals(_: Trace) -> Any:
        result = function(*trees.mapped(as_input, arguments))
        if not isinstance(result, Traced) or result.dtype.kind != "f":
            got = result.dtype if isinstance(result, Traced) else type(result).__name__
            raise TypeError(
                f"add: the function must give one real array that it works out from its arguments, got {got}"
            )
        return result.astype(home.dtype)

    _, outputs = record(trace, residuals)
    given += [(None, handle_on(*pair)) for pair in trace.arrays]
    return trace, inputs + trace.inputs, outputs, given
