"""Derivatives of a user's function, with JAX's signatures. Each call traces the function afresh."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._graph import Value
from ._tracing import trees
from ._tracing.calls import with_trace
from ._tracing.trace import Trace
from ._tracing.traced import Traced, lift
from ._types import DTYPES


def _variables(name: str, trace: Trace, tree: Any, may_change: bool = False) -> list[Value]:
    """A new value for each array, so that it stays apart from whatever else the function reads."""
    given = [lift(trace, x, may_change) for x in trees.leaves(tree)]
    for x in given:
        if x.dtype.kind not in "fc":
            raise TypeError(f"{name}: it differentiates by floating or complex arrays, got {x.dtype}")
    return [x.apply("alias").value_in(trace) for x in given]


def _as_tree(trace: Trace, model: Any, values: Sequence[Value | None]) -> Any:
    return trees.refilled(model, [value and Traced(trace, value) for value in values])


def _split(name: str, trace: Trace, result: Any, has_aux: bool) -> tuple[Any, list[Value], tuple[Any, ...]]:
    """The result as traced values, those values in a list, and the auxiliary result if there is one."""
    if has_aux and not (isinstance(result, tuple | list) and len(result) == 2):
        raise TypeError(f"{name}: with has_aux=True the function must return a pair, got {result!r}")
    main = trees.mapped(functools.partial(lift, trace), result[0] if has_aux else result)
    return main, [x.value_in(trace) for x in trees.leaves(main)], (result[1],) if has_aux else ()


def _seeds(subject: str, trace: Trace, tree: Any, model: Any, values: list[Value]) -> list[Value | None]:
    """Tangents or cotangents, each in the type of its value. Integers have none."""

    def seed(given: Any, value: Value) -> Value | None:
        dtype, shape = DTYPES[value[1]], value[2]
        if given is None or dtype.kind == "i":
            return None
        x = lift(trace, given)
        if not np.can_cast(x.dtype, dtype, "same_kind"):
            raise TypeError(f"{subject}: expected {dtype}, got {x.dtype}")
        if x.shape != shape:
            raise ValueError(f"{subject}: expected shape {shape}, got {x.shape}")
        return x.astype(dtype).value_in(trace)

    return list(map(seed, trees.matching_leaves(subject, tree, model), values))


def _is_sequence(argnums: Any) -> bool:
    return type(argnums) is tuple or (
        type(argnums) is not int and isinstance(argnums, Sequence)
    )  # the slow test last


def _positions(name: str, argnums: Any, count: int) -> list[int]:
    positions = list(map(operator.index, argnums if _is_sequence(argnums) else [argnums]))
    if not all(-count <= k < count for k in positions):
        raise TypeError(f"{name}: argnums is {argnums}, but the call has {count} positional arguments")
    if len({k % count for k in positions}) < len(positions):
        raise ValueError(f"{name}: argnums names an argument twice in {argnums}")
    return positions


def _gradient_of(
    name: str, fun: Callable[..., Any], argnums: int | Sequence[int], has_aux: bool, gives: Callable[..., Any]
) -> Callable[..., Any]:
    """`gives` takes the gradient, the value and any auxiliary result, and keeps what is to be worked out."""

    def work(arguments: list[Any], keywords: dict[str, Any], trace: Trace) -> Any:
        positions = _positions(name, argnums, len(arguments))
        chosen = tuple(arguments[k] for k in positions)
        inputs = _variables(name, trace, chosen)
        for k, traced in zip(positions, _as_tree(trace, chosen, inputs), strict=True):
            arguments[k] = traced
        loss, outputs, aux = _split(name, trace, fun(*arguments, **keywords), has_aux)
        if not isinstance(loss, Traced) or loss.shape or loss.dtype.kind != "f":
            raise TypeError(
                f"{name}: the function must return one real number, got {loss!r}; sum it, or use vjp"
            )
        gradients = _as_tree(trace, chosen, trace.graph.vjp(inputs, outputs))
        return gives(gradients if _is_sequence(argnums) else gradients[0], loss, *aux)

    @functools.wraps(fun)
    def gradient(*arguments: Any, **keywords: Any) -> Any:
        return with_trace(name, functools.partial(work, list(arguments), keywords))

    return gradient


def grad(
    fun: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """A function that gives the gradient of `fun`, which returns one real number, by the arguments `argnums`.

    Each is an array, or tuples, lists and dicts of them, and its gradient has the same form. That by a
    complex x + iy is dL/dx + i dL/dy, as in PyTorch. With `has_aux`, `fun` returns (loss, aux), and this
    function (gradient, aux).
    """
    return _gradient_of("grad", fun, argnums, has_aux, lambda found, _, *aux: (found, *aux) if aux else found)


def value_and_grad(
    fun: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """As `grad`, but the function gives (loss, gradient); or with `has_aux`, ((loss, aux), gradient)."""
    return _gradient_of(
        "value_and_grad",
        fun,
        argnums,
        has_aux,
        lambda found, loss, *aux: ((loss, *aux) if aux else loss, found),
    )


def jvp(
    fun: Callable[..., Any], primals: Sequence[Any], tangents: Sequence[Any], has_aux: bool = False
) -> Any:
    """Gives fun(*primals), and how it changes along the tangents; with `has_aux`, the aux of `fun` too.

    The tangents have the primals' form, with None for zeros. An integer result has the change None.
    """
    if not (isinstance(primals, tuple | list) and isinstance(tangents, tuple | list)):
        raise TypeError("jvp: the primals and the tangents must be tuples, with an item for each argument")

    def work(trace: Trace) -> Any:
        inputs = _variables("jvp", trace, primals)
        seeds = _seeds("jvp: the tangents", trace, tangents, primals, inputs)
        result, outputs, aux = _split("jvp", trace, fun(*_as_tree(trace, primals, inputs)), has_aux)
        return result, _as_tree(trace, result, trace.graph.jvp(inputs, outputs, seeds)), *aux

    return with_trace("jvp", work)


class _Pullback:
    """From a cotangent of the result's form, with None for zeros, to a tuple of the primals' gradients."""

    def __init__(
        self, trace: Trace, primals: Any, inputs: list[Value], result: Any, outputs: list[Value]
    ) -> None:
        self._trace, self._inputs, self._outputs = trace, inputs, outputs
        self._primals, self._result = (
            trees.mapped(type, primals),
            trees.mapped(type, result),
        )  # their outlines

    def __call__(self, cotangent: Any) -> Any:
        return with_trace("vjp", functools.partial(self._work, cotangent))

    def _work(self, cotangent: Any, trace: Trace) -> Any:
        inputs, outputs = self._inputs, self._outputs
        if trace is not self._trace:
            both = trace.repeat(self._trace, inputs + outputs)
            inputs, outputs = both[: len(inputs)], both[len(inputs) :]
        seeds = _seeds("vjp: the cotangent", trace, cotangent, self._result, outputs)
        return _as_tree(trace, self._primals, trace.graph.vjp(inputs, outputs, seeds))


def vjp(fun: Callable[..., Any], *primals: Any, has_aux: bool = False) -> Any:
    """Gives fun(*primals), a function from its cotangent to the primals' gradients, and any aux.

    That function keeps a copy of the arrays, from which each call works out what it needs again.
    """

    def work(trace: Trace) -> Any:
        inputs = _variables("vjp", trace, primals, may_change=True)
        result, outputs, aux = _split("vjp", trace, fun(*_as_tree(trace, primals, inputs)), has_aux)
        return result, _Pullback(trace, primals, inputs, result, outputs), *aux

    return with_trace("vjp", work, outlives_call=True)
