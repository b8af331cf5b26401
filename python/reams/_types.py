"""Element types, and NumPy's rules for choosing one."""

import functools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ._core import foreign_items

DType = np.dtype[Any]
Array = Any
Arguments = Mapping[str, str | float] | None
ResultType = type[tuple[Any, ...]] | None  # a named tuple, or None for one output

# In the order of reams_dtype.
NAMES = ("float32", "float64", "complex64", "complex128", "int32", "int64")
DTYPES: tuple[DType, ...] = tuple(np.dtype(name) for name in NAMES)
PLACES = {dtype: place for place, dtype in enumerate(DTYPES)}


def no_such_type(dtype: object) -> TypeError:
    return TypeError(f"Reams has no type {dtype}; it has {', '.join(NAMES)}")


def refuse_masks(array_type: type) -> None:
    """Those of NumPy, PyTorch and Astropy. It goes by name, since importing them is slow."""
    if any(base.__name__ in ("MaskedArray", "MaskedTensor", "Masked") for base in array_type.__mro__):
        raise TypeError("a masked array would lose its mask; pass x.filled(value) or x.data")


def plain_array(x: Any) -> Array:
    """np.asarray, unless that would drop a mask: of x, of an item at any depth, or of what either becomes."""
    for item in foreign_items(x):
        refuse_masks(type(item))
        plain_array(item)
    array = np.asanyarray(x)
    if type(array) is np.ndarray:
        return array
    refuse_masks(type(array))
    return np.asarray(array)


def constant(function: str, name: str, value: Any) -> Any:
    """A parameter, which is read as a plain number."""
    if isinstance(value, (int, float)):  # torch.compile cannot ask a traced number for an attribute
        return value
    refuse_masks(type(value))
    if getattr(value, "requires_grad", False):
        raise ValueError(f"{function}: {name} requires a gradient, which would be lost; detach it")
    return value


def read_dtype(given: Any) -> DType:
    """Anything that NumPy takes for a type, or one of PyTorch's."""
    if type(given).__module__ != "torch":
        return np.dtype(given)  # type: ignore[no-any-return]
    name = str(given).removeprefix("torch.")
    if name != "bool" and not hasattr(np, name):  # NumPy 1 has no np.bool
        raise no_such_type(name)
    return np.dtype(name)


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


def product_type(dtypes: Iterable[DType]) -> DType:
    """The same, but a product of booleans is boolean: as a count, it would soon wrap."""
    return _product_type(tuple(dtypes))


@functools.cache
def _product_type(dtypes: tuple[DType, ...]) -> DType:
    return dtypes[0] if all(t.kind == "b" for t in dtypes) else _arithmetic_type(dtypes)


def floating_type(dtypes: Iterable[DType]) -> DType:
    """As in numpy.linalg: integers count as float64."""
    return _floating_type(tuple(dtypes))


@functools.cache
def _floating_type(dtypes: tuple[DType, ...]) -> DType:
    return np.result_type(*(np.float64 if t.kind in "biu" else supported(t) for t in dtypes))
