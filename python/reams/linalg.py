"""Every function of numpy.linalg, for every kind of array that Reams takes: `from reams import linalg`."""

import functools
import itertools
import math
import operator
import string
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._core import LinAlgError
from ._dispatch import as_array, call, gather
from ._eigen import eig, eigh, eigvals, eigvalsh
from ._elements import multiply, subtract, sum, where
from ._norms import matrix_norm, norm, vector_norm
from ._products import contract, matmul, term
from ._solves import cholesky, det, inv, qr, slogdet, solve
from ._svd import cond, lstsq, matrix_rank, pinv, svd, svdvals
from ._types import Array, arithmetic_type, product_type, read_dtype
from ._views import axis_of, diagonal_of, moved_last, permuted, reshaped, rolled, transposed

__all__ = [
    "LinAlgError",
    "cholesky",
    "cond",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "inv",
    "lstsq",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "multi_dot",
    "norm",
    "outer",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "svd",
    "svdvals",
    "tensordot",
    "tensorinv",
    "tensorsolve",
    "trace",
    "vecdot",
    "vector_norm",
]

_MOST_OPERANDS = 32  # of einsum


def _arrays(name: str, *inputs: Any) -> list[Array]:
    return gather(name, inputs)[1]


def _shapes(*arrays: Array) -> str:
    return " and ".join(str(tuple(x.shape)) for x in arrays)


def _matrices(name: str, x: Any) -> Array:
    x = as_array(name, x)
    if x.ndim < 2:
        raise ValueError(f"{name}: x must have at least 2 axes, got shape {_shapes(x)}")
    return x


def matrix_transpose(x: Array, /) -> Array:
    """A view with the last two axes swapped."""
    return transposed(_matrices("matrix_transpose", x))


def diagonal(x: Array, /, *, offset: int = 0) -> Array:
    """A view of a diagonal of each matrix, above the main one for a positive offset."""
    return diagonal_of(_matrices("diagonal", x), operator.index(offset))


def trace(x: Array, /, *, offset: int = 0, dtype: Any = None) -> Array:
    """The sum of that diagonal, in `dtype` if one is given."""
    if dtype is None and type(x) is np.ndarray and x.ndim == 2:  # the steps below cost as much as its sum
        return call("sum", (x.diagonal(offset),), None, None, None, False, arithmetic_type)
    terms = diagonal_of(_matrices("trace", x), operator.index(offset))
    if dtype is None:
        return call("sum", (terms,), {"axes": "-1"}, None, None, False, arithmetic_type)
    framework, (terms,) = gather("trace", [terms])
    return framework.convert(sum(framework.convert(terms, read_dtype(dtype)), -1), read_dtype(dtype))


def outer(x1: Array, x2: Array, /) -> Array:
    """x1[i] x2[j] for vectors (..., m) and (..., n)."""
    x1, x2 = _arrays("outer", x1, x2)
    if min(x1.ndim, x2.ndim) < 1:
        raise ValueError(f"outer: x1 and x2 must be vectors, got shapes {_shapes(x1, x2)}")
    return contract("...i,...j->...ij", (x1, x2))


def vecdot(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """The sum of conj(x1) x2 along an axis."""
    if axis != -1:
        x1, x2 = map(moved_last, _arrays("vecdot", x1, x2), (axis, axis))
    return call("vecdot", (x1, x2), None, None, None, False, product_type)


def cross(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """Cross products of the 3-vectors along an axis."""
    arrays = _arrays("cross", x1, x2)
    x1, x2 = (moved_last(x, axis) for x in arrays)
    if x1.shape[-1] != 3 or x2.shape[-1] != 3:
        raise ValueError(f"cross: the vectors must have 3 elements, got shapes {_shapes(*arrays)}")
    products = subtract(multiply(rolled(x1, 1), rolled(x2, 2)), multiply(rolled(x1, 2), rolled(x2, 1)))
    order = list(range(products.ndim - 1))
    order.insert(axis_of(products.ndim, axis), products.ndim - 1)
    return permuted(products, order)


@functools.lru_cache(256)
def _pairing(
    shape1: tuple[int, ...], shape2: tuple[int, ...], axes1: tuple[int, ...], axes2: tuple[int, ...]
) -> str:
    """The subscripts for tensordot."""
    left, right = [axis_of(len(shape1), i) for i in axes1], [axis_of(len(shape2), i) for i in axes2]
    if [shape1[axis] for axis in left] != [shape2[axis] for axis in right]:
        raise ValueError(f"tensordot: axes {left} and {right} of shapes {shape1} and {shape2} do not match")
    if len({*left}) < len(left) or len({*right}) < len(right):
        raise ValueError(f"tensordot: an axis is named twice in {axes1} or {axes2}")
    first = range(len(shape1))
    second = [left[right.index(axis)] if axis in right else len(first) + axis for axis in range(len(shape2))]
    return (
        f"{term(first)},{term(second)}->{term([label for label in [*first, *second] if label not in left])}"
    )


def tensordot(x1: Array, x2: Array, /, *, axes: Any = 2) -> Array:
    """Sums products over the last `axes` axes of x1 and the first of x2, or over a pair of lists of axes."""
    x1, x2 = _arrays("tensordot", x1, x2)
    if isinstance(axes, Sequence):
        axes1, axes2 = (tuple(np.ravel(each).tolist()) for each in axes)
    else:
        axes1, axes2 = tuple(range(-axes, 0)), tuple(range(axes))
    return contract(_pairing(tuple(x1.shape), tuple(x2.shape), axes1, axes2), (x1, x2))


@functools.cache
def _chain(count: int, has_rows: bool, has_columns: bool) -> str:
    """Subscripts such as "...ab,...bc,c->...a"."""
    labels = string.ascii_letters[: count + 1]
    terms = [f"...{row}{column}" for row, column in itertools.pairwise(labels)]
    terms[0], terms[-1] = terms[0] if has_rows else labels[1], terms[-1] if has_columns else labels[-2]
    return f"{','.join(terms)}->...{labels[0] * has_rows}{labels[-1] * has_columns}"


def multi_dot(arrays: Sequence[Array], *, out: Array = None) -> Array:
    """The product of two or more matrices, in a cheap order. The first and the last may be vectors."""
    if len(arrays) == 3:  # one comparison finds their order, which matters where a call takes a microsecond
        a, b, c = arrays
        if type(a) is type(b) is type(c) is np.ndarray and a.ndim == c.ndim == 2:
            (m, k), (j, n) = a.shape, c.shape
            if b.shape == (k, j):
                pair = (matmul(a, b), c) if m * j * (k + n) <= k * n * (m + j) else (a, matmul(b, c))
                return call("matmul", pair, None, None, out, False, product_type)
    _, factors = gather("multi_dot", arrays)
    if len(factors) < 2:
        raise ValueError(f"multi_dot: it takes at least 2 arrays, got {len(factors)}")
    shapes = [x.shape for x in factors]
    if not all(shapes) or 1 in map(len, shapes[1:-1]):
        raise LinAlgError(f"multi_dot: the arrays must be matrices, got shapes {_shapes(*factors)}")
    for left, right in itertools.pairwise(shapes):
        if left[-1] != right[-2:][0]:
            raise ValueError(f"multi_dot: shapes {tuple(left)} and {tuple(right)} cannot be multiplied")
    if len(factors) > _MOST_OPERANDS:
        return multi_dot([*factors[:-_MOST_OPERANDS], multi_dot(factors[-_MOST_OPERANDS:])], out=out)
    return contract(_chain(len(factors), factors[0].ndim > 1, factors[-1].ndim > 1), factors, out)


def matrix_power(a: Array, n: int) -> Array:
    """Each matrix (..., m, m) to an integer power, by repeated squaring; for n < 0, its inverse."""
    framework, (a,) = gather("matrix_power", (a,))
    if len(shape := a.shape) < 2 or shape[-1] != shape[-2]:
        raise LinAlgError(f"matrix_power: a must be square in its last two axes, got shape {_shapes(a)}")
    n = operator.index(n)
    if n == 0:
        identity = np.eye(a.shape[-1], dtype=arithmetic_type([framework.dtype(a)]))
        power = where(1, framework.from_numpy(identity, a), a)
        return power != 0 if framework.dtype(a).kind == "b" else power
    if n < 0:
        a, n = inv(a), -n
    if n == 1:
        return a
    if n >= 2**53 or (n > 2 and framework.dtype(a).kind == "b"):  # counts of true terms would overflow
        half = matrix_power(a, n // 2)
        return multi_dot([half, half, a][: 2 + n % 2])
    return call("matrix_power", (a,), {"p": n}, None, None, False, product_type)


def _as_square(name: str, a: Array, rows: int) -> Array:
    """The first `rows` axes as rows, and the others as columns."""
    m, n = math.prod(a.shape[:rows]), math.prod(a.shape[rows:])
    if m != n:
        raise LinAlgError(
            f"{name}: the first {rows} axes of shape {_shapes(a)} must have as many elements as the rest"
        )
    return reshaped(a, (m, n))


def tensorinv(a: Array, ind: int = 2) -> Array:
    """The inverse under tensordot(inverse, a, axes=ind)."""
    a = as_array("tensorinv", a)
    if ind < 1:
        raise ValueError(f"tensorinv: ind must be at least 1, got {ind}")
    return reshaped(inv(_as_square("tensorinv", a, ind)), (*a.shape[ind:], *a.shape[:ind]))


def tensorsolve(a: Array, b: Array, axes: Sequence[int] | None = None) -> Array:
    """The x for which tensordot(a, x, axes=x.ndim) is b, once `axes` of a are moved to its end."""
    a, b = _arrays("tensorsolve", a, b)
    a = moved_last(a, *(() if axes is None else axes))
    x = solve(_as_square("tensorsolve", a, b.ndim), reshaped(b, [math.prod(b.shape)]))
    return reshaped(x, a.shape[b.ndim :])
