"""From a function of Reams's to one of JAX's, with JAX's types."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from .._graph import Program
from .._tracing.calls import record, worked_out
from .._tracing.trace import Trace
from .._tracing.traced import Traced
from .._types import Array, DType, plain_array
from ._primitive import run

_Function = TypeVar("_Function", bound=Callable[..., Any])


def as_array(x: Any) -> Array:
    return x if isinstance(x, jax.Array) else jnp.asarray(plain_array(x))


def _inexact(arrays: list[Array]) -> DType:
    """As in jax.numpy.linalg, an integer becomes a float of its own size."""
    dtype: DType = jnp.result_type(*arrays)
    return dtype if jnp.issubdtype(dtype, jnp.inexact) else np.dtype("f8" if dtype.itemsize == 8 else "f4")


def _apply(name: str, function: Callable[..., Any], named: dict[str, Array], indices: str | None) -> Any:
    dtype = _inexact([x for key, x in named.items() if key != indices])
    working = jnp.promote_types(dtype, np.float32)
    arrays = [x.astype(working) if key != indices else x for key, x in named.items()]
    trace = Trace(name)
    inputs = [trace.graph.input(x.dtype, x.shape) for x in arrays]
    traced = {key: Traced(trace, value) for key, value in zip(named, inputs, strict=True)}
    result, outputs = record(trace, lambda _: function(**traced))
    results = run(Program(trace.graph, inputs, outputs), arrays, keeps_results=True)
    return worked_out(result, [x.astype(dtype) if x.dtype == working else x for x in results])


def staged(*operands: str, indices: str | None = None) -> Callable[[_Function], _Function]:
    """Makes a function of traced values one primitive, jitted as JAX's own functions are.

    The arguments with these names are arrays, which get one floating type. The others are static.
    """

    def decorate(function: _Function) -> _Function:
        signature, names = inspect.signature(function), (*operands, *filter(None, [indices]))

        @functools.partial(jax.jit, static_argnums=0, inline=True)
        def compiled(others: tuple[tuple[str, Any], ...], named: dict[str, Array]) -> Any:
            def call(**traced: Traced) -> Any:
                bound = signature.bind_partial()
                bound.arguments.update(others, **traced)
                return function(*bound.args, **bound.kwargs)

            return _apply(function.__name__.lstrip("_"), call, named, indices)

        @functools.wraps(function)
        def wrapper(*arguments: Any, **keywords: Any) -> Any:
            bound = signature.bind(*arguments, **keywords)
            bound.apply_defaults()
            named = {name: as_array(bound.arguments.pop(name)) for name in names}
            return compiled(tuple((name, _static(name, x)) for name, x in bound.arguments.items()), named)

        return wrapper  # type: ignore[return-value]

    return decorate


def _static(name: str, x: Any) -> Any:
    if isinstance(x, jax.core.Tracer):
        raise TypeError(f"{name} cannot be traced by JAX; make it a static argument")
    if isinstance(x, jax.Array | np.ndarray):
        x = x.tolist()
    return tuple(x) if isinstance(x, list) else x
