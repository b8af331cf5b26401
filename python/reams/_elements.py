"""Arithmetic on each element, and sums."""

from collections.abc import Iterable, Sequence

import numpy as np

from ._dispatch import call, common_type, gather, output_slots, run
from ._types import Array, DType, arithmetic_type
from ._views import axes_of, reduction_arguments


def add(x1: Array, x2: Array, /, out: Array = None) -> Array:
    """x1 + x2."""
    return call("add", (x1, x2), None, None, out, False, arithmetic_type)


def subtract(x1: Array, x2: Array, /, out: Array = None) -> Array:
    """x1 - x2."""
    return call("subtract", (x1, x2), None, None, out, False, arithmetic_type)


def multiply(x1: Array, x2: Array, /, out: Array = None) -> Array:
    """x1 * x2."""
    return call("multiply", (x1, x2), None, None, out, False, arithmetic_type)


def _quotient_type(dtypes: Iterable[DType]) -> DType:
    common = arithmetic_type(dtypes)
    return np.dtype(np.float64) if common.kind == "i" else common


def divide(x1: Array, x2: Array, /, out: Array = None) -> Array:
    """x1 / x2. Integers give float64."""
    return call("divide", (x1, x2), None, None, out, False, _quotient_type)


def conjugate(x: Array, /, out: Array = None) -> Array:
    """The complex conjugate of each element."""
    return call("conjugate", (x,), None, None, out, False, arithmetic_type)


def where(condition: Array, x: Array, y: Array, /, *, out: Array = None) -> Array:
    """x where the condition is not zero, and y elsewhere."""
    framework, (condition, x, y) = gather("where", (condition, x, y), arithmetic_type, apart=1)
    common = common_type("where", framework, [x, y], arithmetic_type)
    condition = framework.convert(condition, common_type("where", framework, [condition], arithmetic_type))
    arrays = [condition, framework.convert(x, common), framework.convert(y, common)]
    return run("where", framework, arrays, None, output_slots("where", out, 1))[0]


def sum(
    a: Array, axis: int | Sequence[int] | None = None, *, out: Array = None, keepdims: bool = False
) -> Array:
    """The sum over the given axes, or over all: pairwise, and the same bits every time."""
    arguments = reduction_arguments(None if axis is None else axes_of(axis), keepdims)
    return call("sum", (a,), arguments, None, out, False, arithmetic_type)
