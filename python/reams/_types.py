"""Element types, and NumPy's rules for choosing one."""

import functools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

DType = np.dtype[Any]
Array = Any
Arguments = Mapping[str, str | float] | None
ResultType = type[tuple[Any, ...]] | None  # a named tuple, or None for one output

# In the order of reams_dtype.
NAMES = ("float32", "float64", "complex64", "complex128", "int32", "int64")
DTYPES: tuple[DType, ...] = tuple(np.dtype(name) for name in NAMES)


def no_such_type(dtype: object) -> TypeError:
    return TypeError(f"Reams has no type {dtype}; it has {', '.join(NAMES)}")


def supported(dtype: DType) -> DType:
    native = dtype.newbyteorder("=")
    if native not in DTYPES:
        raise no_such_type(dtype)
    return native


def arithmetic_type(dtypes: Iterable[DType]) -> DType:
    """As in NumPy's arithmetic, but with integers narrower than 32 bits widened."""
    return _arithmetic_type(tuple(dtypes))


@functools.cache
def _arithmetic_type(dtypes: tuple[DType, ...]) -> DType:
    common = np.result_type(*dtypes)
    return supported(
        np.promote_types(common, np.int32) if common.kind in "biu" and common != "uint64" else common
    )


def floating_type(dtypes: Iterable[DType]) -> DType:
    """As in numpy.linalg: integers count as float64."""
    return _floating_type(tuple(dtypes))


@functools.cache
def _floating_type(dtypes: tuple[DType, ...]) -> DType:
    return np.result_type(*(np.float64 if t.kind in "biu" else supported(t) for t in dtypes))
