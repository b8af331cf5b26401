"""NumPy's indexing, views and joins on traced values. Each function here stands in for its namesake."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from .._core import join_plainly
from .._graph import listed
from .._views import axes_of, axis_of, moved_last
from .traced import BOOL, STAND_INS, Traced, lift, trace_of
from .ufuncs import converted

_Function = TypeVar("_Function", bound=Callable[..., Any])
_MOST_PARTS = 32  # of one node


def stands_in(function: _Function) -> _Function:
    if original := getattr(np, function.__name__, None):  # NumPy 1 lacks a few
        STAND_INS[original] = function
    return function


# NumPy's own code for these needs only what traced values have.
for _name in "shape ndim size iscomplexobj isrealobj moveaxis flip split array_split unstack".split():  # noqa: SIM905
    if hasattr(np, _name):
        STAND_INS[getattr(np, _name)] = getattr(np, _name).__wrapped__


def distinct_axes(ndim: int, axis: int | Sequence[int]) -> list[int]:
    axes = [axis_of(ndim, each) for each in axes_of(axis)]
    if len(set(axes)) < len(axes):
        raise ValueError(f"an axis is named twice in {axis}")
    return axes


# ---- Views ----


@stands_in
def reshape(a: Traced, shape: int | Sequence[int]) -> Traced:
    return a.view_by("reshape", shape=listed(axes_of(shape)))


@stands_in
def ravel(a: Traced) -> Traced:
    return reshape(a, a.size)


@stands_in
def transpose(a: Traced, axes: Sequence[int] | None = None) -> Traced:
    return a.view_by("permute", axes=listed(range(a.ndim)[::-1] if axes is None else axes))


@stands_in
def swapaxes(a: Traced, axis1: int, axis2: int) -> Traced:
    return a.view_by("transpose", axis1=axis1, axis2=axis2)


@stands_in
def matrix_transpose(x: Traced) -> Traced:
    return swapaxes(x, -1, -2)


@stands_in
def expand_dims(a: Traced, axis: int | Sequence[int]) -> Traced:
    for each in sorted(distinct_axes(a.ndim + len(axes_of(axis)), axis)):
        a = a.view_by("insert_axis", axis=each)
    return a


@stands_in
def squeeze(a: Traced, axis: int | Sequence[int] | None = None) -> Traced:
    axes = [i for i, n in enumerate(a.shape) if n == 1] if axis is None else distinct_axes(a.ndim, axis)
    for each in sorted(axes, reverse=True):
        a = a.view_by("remove_axis", axis=each)
    return a


@stands_in
def broadcast_to(array: Traced, shape: int | Sequence[int]) -> Traced:
    return array.view_by("broadcast", shape=listed(axes_of(shape)))


@stands_in
def broadcast_arrays(*arrays: Any) -> tuple[Traced, ...]:
    trace = trace_of(arrays)
    given = [lift(trace, x) for x in arrays]
    shape = np.broadcast_shapes(*(x.shape for x in given))
    return tuple(x if x.shape == shape else broadcast_to(x, shape) for x in given)


@stands_in
def diagonal(a: Traced, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Traced:
    return moved_last(a, axis1, axis2).view_by("diagonal", offset=offset)  # type: ignore[no-any-return]


# ---- Joins ----


def _of_one_type(arrays: Sequence[Any]) -> list[Traced]:
    arrays = list(arrays)
    trace = trace_of(arrays)
    parts = [lift(trace, x) for x in arrays]
    if len(dtypes := {x.dtype for x in parts}) == 1:
        return parts
    dtype = np.result_type(*dtypes)
    return [converted(trace, x, dtype) for x in parts]


@stands_in
def concatenate(arrays: Sequence[Any], axis: int | None = 0) -> Traced:
    if (joined := join_plainly("concatenate", arrays, {"axis": axis})) is not None:
        return joined  # type: ignore[no-any-return]
    parts = _of_one_type(arrays)
    if axis is None:
        return concatenate([ravel(x) for x in parts])
    if len(parts) > _MOST_PARTS:
        groups = [parts[i : i + _MOST_PARTS] for i in range(0, len(parts), _MOST_PARTS)]
        return concatenate([concatenate(group, axis) for group in groups], axis)
    first, *others = parts
    return first.apply("concatenate", *others, axis=axis).labelled(first.dtype)


@stands_in
def stack(arrays: Sequence[Any], axis: int = 0) -> Traced:
    if (joined := join_plainly("stack", arrays, {"axis": axis})) is not None:
        return joined  # type: ignore[no-any-return]
    parts = _of_one_type(arrays)
    if len(shapes := {x.shape for x in parts}) > 1:
        raise ValueError(
            f"stack: the arrays must have one shape, got {' and '.join(map(str, sorted(shapes)))}"
        )
    if len(parts) > _MOST_PARTS:
        return concatenate([expand_dims(x, axis) for x in parts], axis)
    first, *others = parts
    return first.apply("stack", *others, axis=axis_of(first.ndim + 1, axis)).labelled(first.dtype)


def _at_least(ndim: int, x: Traced) -> Traced:
    return expand_dims(x, range(ndim - x.ndim))


@stands_in
def vstack(tup: Sequence[Any]) -> Traced:
    return concatenate([_at_least(2, x) for x in _of_one_type(tup)])


@stands_in
def hstack(tup: Sequence[Any]) -> Traced:
    parts = [_at_least(1, x) for x in _of_one_type(tup)]
    return concatenate(parts, min(parts[0].ndim - 1, 1))


# ---- Indexing ----


def _position(index: Any, extent: int, axis: int) -> int:
    if not -extent <= operator.index(index) < extent:
        raise IndexError(f"index {index} is out of bounds for axis {axis} with size {extent}")
    return operator.index(index) % extent


def _check_index(x: Traced, items: Sequence[Any]) -> None:
    """Besides basic indices, it takes one list of integers among slices."""
    picks = [item for item in items if not (item is None or item is ... or type(item) is slice)]
    for pick in picks:
        given = None if isinstance(pick, Traced) else np.asarray(pick)
        if given is None or given.dtype == BOOL or given.ndim > (len(picks) == 1):
            raise TypeError(
                f"{x.owner.name}: a traced value takes integers and slices as indices, or one list of "
                "integers among slices; for a mask, use np.where"
            )


def _take(x: Traced, indices: Sequence[int], axis: int) -> Traced:
    runs: list[range] = []
    for i in [_position(i, x.shape[axis], axis) for i in indices]:
        runs.append(range(runs.pop().start if runs and runs[-1].stop == i else i, i + 1))
    parts = [x.view_by("slice", axis=axis, start=run.start, count=len(run)) for run in runs]
    return concatenate(parts or [x.view_by("slice", axis=axis, start=0, count=0)], axis)


def _index(x: Traced, index: Any) -> Traced:
    items = index if isinstance(index, tuple) else (index,)
    _check_index(x, items)
    passed_over, ellipses = x.ndim, 0
    for item in items:
        if item is ...:
            ellipses += 1
        elif item is not None:
            passed_over -= 1
    if passed_over < 0 or ellipses > 1:
        raise IndexError(f"too many indices for shape {x.shape}")
    axis = 0
    for item in items:
        if item is ...:
            axis += passed_over
        elif item is None:
            x, axis = x.view_by("insert_axis", axis=axis), axis + 1
        elif type(item) is slice:
            if (kept := range(x.shape[axis])[item]) != range(x.shape[axis]):
                x = x.view_by("slice", axis=axis, start=max(kept.start, 0), count=len(kept), step=kept.step)
            axis += 1
        elif np.ndim(item):
            x, axis = _take(x, item, axis), axis + 1
        else:
            x = x.view_by("select", axis=axis, index=_position(item, x.shape[axis], axis))
    return x if x.ndim else x.labelled(x.dtype)  # NumPy gives a scalar, and no view


STAND_INS[np.ndarray.__getitem__] = _index
