"""NumPy's reductions, products and other functions on traced values. Each here stands in for its namesake."""

import builtins
import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _products, linalg
from .._types import DType, arithmetic_type, read_dtype, supported
from .._views import reduction_arguments
from .layout import broadcast_to, diagonal, distinct_axes, ravel, stands_in
from .traced import BOOL, STAND_INS, Traced, lift, trace_of
from .ufuncs import NUMBERS, converted, operands

Axes = int | Sequence[int] | None

for _name in linalg.__all__:
    if _name != "LinAlgError" and hasattr(np.linalg, _name):
        STAND_INS[getattr(np.linalg, _name)] = getattr(linalg, _name)


# ---- Reductions ----


@functools.lru_cache(256, typed=True)
def _reduction(ndim: int, axis: Axes, keepdims: bool) -> dict[str, str | float]:
    return reduction_arguments(None if axis is None else distinct_axes(ndim, axis), keepdims)


def _reduce(name: str, a: Traced, axis: Axes, keepdims: bool, dtype: Any = None) -> Traced:
    if dtype is not None:
        return _reduce(name, a.astype(dtype), axis, keepdims).astype(dtype)
    is_hashable = type(axis) in (int, tuple) or axis is None
    return a.apply(name, **(_reduction if is_hashable else _reduction.__wrapped__)(a.ndim, axis, keepdims))


@stands_in
def sum(a: Traced, axis: Axes = None, dtype: Any = None, *, keepdims: bool = False) -> Traced:
    return _reduce("sum", a, axis, keepdims, dtype)


@stands_in
def mean(a: Traced, axis: Axes = None, dtype: Any = None, *, keepdims: bool = False) -> Traced:
    return _reduce("mean", a, axis, keepdims, dtype)


@stands_in
def max(a: Traced, axis: Axes = None, *, keepdims: bool = False) -> Traced:
    return _reduce("max", a, axis, keepdims).labelled(a.dtype)


@stands_in
def min(a: Traced, axis: Axes = None, *, keepdims: bool = False) -> Traced:
    return _reduce("min", a, axis, keepdims).labelled(a.dtype)


STAND_INS[np.amax], STAND_INS[np.amin] = max, min


@stands_in
def any(a: Traced, axis: Axes = None, *, keepdims: bool = False) -> Traced:
    return sum(a.astype(BOOL), axis, keepdims=keepdims).astype(BOOL)


@stands_in
def all(a: Traced, axis: Axes = None, *, keepdims: bool = False) -> Any:
    return ~any(~a.astype(BOOL), axis, keepdims=keepdims)


@stands_in
def var(a: Traced, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> Any:
    count = a.size if axis is None else math.prod(a.shape[each] for each in distinct_axes(a.ndim, axis))
    deviations = a - mean(a, axis, keepdims=True)
    return sum(real(deviations * deviations.conj()), axis, keepdims=keepdims) / builtins.max(count - ddof, 0)


@stands_in
def std(a: Traced, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> Any:
    return np.sqrt(var(a, axis, ddof=ddof, keepdims=keepdims))


@stands_in
def trace(a: Traced, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None) -> Traced:
    return sum(diagonal(a, offset, axis1, axis2), -1, dtype)


# ---- Elements ----


@functools.lru_cache(None, typed=True)  # since np.dtype(float) == float
def _chosen_type(*types: Any) -> DType:
    return np.result_type(*(each() if isinstance(each, type) else each for each in types))


@stands_in
def where(condition: Any, x: Any, y: Any, /) -> Traced:
    if type(condition) is Traced and (chosen := condition.choose_plainly(x, y)) is not None:
        return chosen
    owner, (condition, *choices) = operands((condition, x, y))
    types: list[Any] = [type(each) if type(each) in NUMBERS else each.dtype for each in choices]
    dtype = _chosen_type(*types)
    x, y = (converted(owner, each, dtype) for each in choices)
    return lift(owner, condition).apply("where", x, y).labelled(x.dtype)


@stands_in
def clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    raised = +a if low is None else np.maximum(a, low)
    return raised if high is None else np.minimum(raised, high)


@stands_in
def real(val: Traced) -> Traced:
    return (
        Traced(val.owner, val.apply("real").value_in(val.owner), base=val) if val.dtype.kind == "c" else val
    )


@stands_in
def imag(val: Traced) -> Traced:
    return Traced(val.owner, val.apply("imag").value_in(val.owner), base=val)


@stands_in
def copy(a: Traced) -> Traced:
    return a.labelled(a.dtype)


@stands_in
def astype(x: Traced, dtype: Any, /) -> Traced:
    return x.astype(dtype)


@stands_in
def result_type(*given: Any) -> Any:
    return np.result_type(*(x.dtype if isinstance(x, Traced) else x for x in given))


@stands_in
def full_like(a: Traced, fill_value: Any, dtype: Any = None, *, shape: Axes = None) -> Traced:
    dtype = a.dtype if dtype is None else read_dtype(dtype)
    filling = lift(a.owner, fill_value).astype(dtype if dtype == BOOL else supported(dtype))
    return copy(broadcast_to(filling, a.shape if shape is None else shape))


def _fixed_like(a: Traced, number: int, dtype: Any, shape: Axes) -> Traced:
    """Unlike the user's own numbers, this one is compiled in."""
    return full_like(
        a, Traced(a.owner, a.owner.graph.full(arithmetic_type([a.dtype]), (), number)), dtype, shape=shape
    )


@stands_in
def zeros_like(a: Traced, dtype: Any = None, *, shape: Axes = None) -> Traced:
    return _fixed_like(a, 0, dtype, shape)


@stands_in
def ones_like(a: Traced, dtype: Any = None, *, shape: Axes = None) -> Traced:
    return _fixed_like(a, 1, dtype, shape)


# ---- Matrices ----


@stands_in
def tril(m: Traced, k: int = 0) -> Traced:
    return m.apply("tril", offset=k).labelled(m.dtype)


@stands_in
def triu(m: Traced, k: int = 0) -> Traced:
    return m.apply("triu", offset=k).labelled(m.dtype)


@stands_in
def diag(v: Traced, k: int = 0) -> Traced:
    if v.ndim not in (1, 2):
        raise ValueError(f"diag: it takes a vector or a matrix, got shape {v.shape}")
    return diagonal(v, k) if v.ndim == 2 else v.apply("embed_diagonal", offset=k).labelled(v.dtype)


def _pair(a: Any, b: Any) -> tuple[Traced, Traced]:
    owner = trace_of((a, b))
    return lift(owner, a), lift(owner, b)


@stands_in
def dot(a: Any, b: Any) -> Any:
    a, b = _pair(a, b)
    return linalg.tensordot(a, b, axes=(-1, -builtins.min(b.ndim, 2))) if a.shape and b.shape else a * b


@stands_in
def outer(a: Any, b: Any) -> Any:
    return linalg.outer(*map(ravel, _pair(a, b)))


@stands_in
def tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    return linalg.tensordot(a, b, axes=axes)


@stands_in
def cross(a: Any, b: Any, *, axis: int = -1) -> Any:
    return linalg.cross(a, b, axis=axis)


STAND_INS[np.einsum] = _products.einsum
