"""A loop that is traced once, whatever its length."""

import functools
import operator
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from ._core import count_symbols
from ._tracing import trees
from ._tracing.calls import open_trace, with_trace
from ._tracing.trace import Trace
from ._tracing.traced import Traced, lift
from ._tracing.ufuncs import NUMBERS

Step = Callable[[Any, Any], tuple[Any, Any]]


def _count_steps(sequences: list[Traced], length: int | None) -> int:
    if not all(x.ndim for x in sequences):
        raise ValueError("scan: each array of xs needs a first axis to scan along, got one of shape ()")
    lengths = {len(x) for x in sequences} | ({operator.index(length)} if length is not None else set())
    if not lengths:
        raise ValueError("scan: with no arrays in xs, it needs a length")
    if len(lengths) > 1:
        given = f"shapes {', '.join(str(x.shape) for x in sequences)}" + f" and length={length}" * (
            length is not None
        )
        raise ValueError(f"scan: the first axes of xs must have one length, got {given}")
    if min(lengths) < 0:
        raise ValueError(f"scan: the length cannot be negative, got {length}")
    return lengths.pop()


def _placeholder(x: Traced, shape: tuple[int, ...]) -> Traced:
    return Traced(x.owner, x.owner.graph.input_like(x.value_in(x.owner), shape), x.dtype)


class _TracedStep:
    """One call of the step, on stand-ins for the carries and for an entry of each sequence."""

    def __init__(
        self, trace: Trace, f: Step, init: Any, xs: Any, carries: list[Any], sequences: list[Traced]
    ) -> None:
        outer, trace.step_began = trace.step_began, count_symbols()
        try:
            given = [_placeholder(x, x.shape) if isinstance(x, Traced) else x for x in carries]
            entries = [_placeholder(x, x.shape[1:]) for x in sequences]
            self.inputs = [x.value_in(trace) for x in given + entries if isinstance(x, Traced)]
            result = f(trees.refilled(init, given), trees.refilled(xs, entries))
        finally:
            trace.step_began = outer
        if not (isinstance(result, (tuple, list)) and len(result) == 2):
            raise TypeError(f"scan: the step must return a pair (carry, y), got {result!r}")
        self.carries = trees.matching_leaves("scan: the carry that the step returns", result[0], init)
        if any(x is None for x in self.carries):
            raise TypeError("scan: the carry that the step returns: expected an array, got None")
        self.y = result[1]


def _settled(trace: Trace, carries: list[Any], take_step: Callable[[list[Any]], _TracedStep]) -> list[Traced]:
    """A Python number takes the type and the shape that the steps give it, as it would in a loop."""
    while numbers := [k for k, x in enumerate(carries) if type(x) in NUMBERS]:
        returned = take_step(carries).carries
        grown = [k for k in numbers if type(returned[k]) not in NUMBERS]
        for k in grown or numbers:
            model = lift(trace, returned[k])
            carries[k] = np.full_like(model, carries[k], np.result_type(model.dtype, carries[k]))
    return carries


def _refuse_carry(name: str, first: Traced, after: Traced) -> NoReturn:
    if first.dtype != after.dtype:
        raise TypeError(
            f"scan: {name} starts as {first.dtype}, but the step returns {after.dtype}; give it that type "
            "from the start, or find the array that widens it"
        )
    raise ValueError(
        f"scan: {name} starts with shape {first.shape}, but the step returns {after.shape}; give it that "
        "shape from the start, as with np.broadcast_to"
    )


def _record(
    f: Step, init: Any, xs: Any, length: int | None, reverse: bool, is_inner: bool, trace: Trace
) -> tuple[Any, Any]:
    """Inside another trace, the arrays may change before the graph runs."""
    trace.is_fused = True
    sequences = [lift(trace, x, is_inner) for x in trees.leaves(xs)]
    length = _count_steps(sequences, length)
    take_step = functools.partial(_TracedStep, trace, f, init, xs, sequences=sequences)
    first = _settled(
        trace, [x if type(x) in NUMBERS else lift(trace, x, is_inner) for x in trees.leaves(init)], take_step
    )
    inputs = [x.value_in(trace) for x in first + sequences]
    step = take_step(first)
    outputs = [lift(trace, x) for x in step.carries + trees.leaves(step.y)]
    for k, x in enumerate(first):
        if (x.dtype, x.shape) != (outputs[k].dtype, outputs[k].shape):
            _refuse_carry(trees.paths("carry", init)[k], x, outputs[k])
    values = trace.graph.scan(
        step.inputs, [x.value_in(trace) for x in outputs], len(first), inputs, length, reverse
    )
    results = [Traced(trace, value, x.dtype) for value, x in zip(values, outputs, strict=True)]
    return trees.refilled(init, results), trees.refilled(step.y, results[len(first) :])


def scan(
    f: Step, init: Any, xs: Any = None, length: int | None = None, reverse: bool = False, unroll: int = 1
) -> tuple[Any, Any]:
    """Runs `carry, y = f(carry, x)` along the first axis of xs. Gives the last carry, and the ys stacked.

    This is JAX's signature, where `unroll` is only a hint, and is ignored. The carry, xs and y may be tuples,
    lists and dicts of arrays, or None. The whole loop is fused, and `f` is called only to trace it.
    """
    work = functools.partial(_record, f, init, xs, length, bool(reverse), open_trace() is not None)
    return with_trace("scan", work)  # type: ignore[no-any-return]
