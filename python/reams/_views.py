"""Changes of layout for every kind of array: by its own methods, or for a Tensor by its strides."""

import functools
import math
import operator
from collections.abc import Iterable, Sequence

import numpy as np

from ._tensor import Tensor
from ._types import Array


def permuted(x: Array, axes: Sequence[int]) -> Array:
    if isinstance(x, Tensor):
        return x.as_strided([x.shape[axis] for axis in axes], [x.strides[axis] for axis in axes])
    return x.permute(tuple(axes)) if hasattr(x, "permute") else x.transpose(tuple(axes))


def transposed(x: Array) -> Array:
    return moved_last(x, -1, -2) if isinstance(x, Tensor) else x.swapaxes(-1, -2)


def axes_of(axis: int | Sequence[int]) -> list[int]:
    if isinstance(axis, int) or not isinstance(axis, Sequence):  # the first test is far cheaper
        return [operator.index(axis)]
    return [operator.index(each) for each in axis]


def reduction_arguments(axes: Iterable[int] | None, keepdims: bool) -> dict[str, str | float]:
    """As the table's sum and vector_norm take them."""
    arguments: dict[str, str | float] = {"keep_axes": "yes" if keepdims else "no"}
    if axes is not None:
        arguments["axes"] = ",".join(map(str, axes))
    return arguments


def axis_of(ndim: int, axis: int) -> int:
    if not -ndim <= axis < ndim:
        raise np.exceptions.AxisError(axis, ndim)
    return range(ndim)[axis]


def moved_last(x: Array, *axes: int) -> Array:
    if axes in ((-1,), (-2, -1)) and len(axes) <= x.ndim:  # there already
        return x
    last = [axis_of(x.ndim, axis) for axis in axes]
    if len(set(last)) < len(last):
        raise ValueError(f"an axis is named twice in {axes}")
    return permuted(x, [axis for axis in range(x.ndim) if axis not in last] + last)


def reshaped(x: Array, shape: Sequence[int]) -> Array:
    if not isinstance(x, Tensor):
        return x.reshape(tuple(shape))
    return x.copy().as_strided(shape, [math.prod(shape[axis + 1 :]) for axis in range(len(shape))])


def diagonal_of(x: Array, offset: int) -> Array:
    if not isinstance(x, Tensor):
        return x.diagonal(offset, -2, -1) if hasattr(x, "diagonal") else np.diagonal(x, offset, -2, -1)
    (*batch, rows, cols), (*batch_strides, down, across) = x.shape, x.strides
    row, col = max(-offset, 0), max(offset, 0)
    length = max(min(rows - row, cols - col), 0)
    first = row * down + col * across if length and 0 not in batch else 0
    return x.as_strided([*batch, length], [*batch_strides, down + across], first)


@functools.cache
def _round_from(first: int, n: int) -> Array:
    return (np.arange(n) + first) % n


def rolled(x: Array, steps: int) -> Array:
    """Element i of the last axis is element i + steps of x, going round."""
    n = x.shape[-1]
    if not isinstance(x, Tensor):
        return x[..., _round_from(steps, n)]
    twice = x.as_strided([*x.shape[:-1], 2, n], [*x.strides[:-1], 0, x.strides[-1]]).copy()
    return twice.as_strided(x.shape, [*twice.strides[:-2], 1], 0 if 0 in x.shape else steps)
