"""Norms of vectors and matrices. None overflows or underflows unless its result does."""

from collections.abc import Sequence

from ._dispatch import as_array, call
from ._types import Arguments, Array, constant
from ._views import axes_of, axis_of, moved_last, reduction_arguments, reshaped

Axes = int | Sequence[int] | None
Order = float | str | None

_ALONG: dict[int, Arguments] = {axis: {"axes": str(axis)} for axis in range(-16, 16)}


def vector_norm(x: Array, /, *, axis: Axes = None, keepdims: bool = False, ord: Order = 2) -> Array:
    """(sum of |x|^ord)^(1/ord) over the axes, or all. inf gives the largest |x|; 0 counts non-zeros."""
    if isinstance(ord, str):
        raise ValueError(f"vector_norm: ord must be a number, got {ord!r}")
    p, axes = 2.0 if ord is None else float(constant("vector_norm", "ord", ord)), None
    if axis is not None:
        x = as_array("vector_norm", x)
        axes = [axis_of(x.ndim, each) for each in axes_of(axis)]
    return call("vector_norm", (x,), reduction_arguments(axes, keepdims) | {"p": p}, None, None)


def matrix_norm(x: Array, /, *, keepdims: bool = False, ord: Order = "fro") -> Array:
    """The norm "fro", "nuc", 2, -2, 1, -1, inf or -inf of each matrix (..., m, n)."""
    if ord == "fro" and not keepdims:  # naming the default would add a third to a small call
        return call("matrix_norm", (x,), None, None, None)
    name = "fro" if ord in (None, "f") else ord if isinstance(ord, str) else f"{ord:.17g}"
    norms = call("matrix_norm", (x,), {"p": name}, None, None)
    return reshaped(norms, [*norms.shape, 1, 1]) if keepdims else norms


def norm(x: Array, ord: Order = None, axis: Axes = None, keepdims: bool = False) -> Array:
    """A vector norm over one axis, or a matrix norm over two; by default the 2-norm of all elements."""
    if axis is None and ord is None:
        return call("vector_norm", (x,), {"keep_axes": "yes"} if keepdims else None, None, None)
    if ord is None and type(axis) is int and not keepdims:  # in half the time
        try:
            return call("vector_norm", (x,), _ALONG[axis], None, None)
        except (KeyError, ValueError):
            pass  # the general way says what is wrong
    x = as_array("norm", x)
    axes = list(range(x.ndim)) if axis is None else axes_of(axis)
    if len(axes) == 1:
        return vector_norm(x, axis=axes, keepdims=keepdims, ord=ord)
    if len(axes) != 2:
        raise ValueError(f"norm: it takes one axis for vectors or two for matrices, got {len(axes)}")
    norms = matrix_norm(moved_last(x, *axes), ord=ord)
    gone = [axis_of(x.ndim, each) for each in axes]
    return reshaped(norms, [1 if i in gone else n for i, n in enumerate(x.shape)]) if keepdims else norms
