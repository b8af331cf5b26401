"""From a user's arrays to a call in the table of operations, and back."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ._core import with_common_call
from ._frameworks import ANY_DEVICE, NUMPY, Framework, framework_of
from ._types import Arguments, Array, DType, ResultType, floating_type, plain_array, product_type

Promotion = Callable[[Iterable[DType]], DType]


def gather(
    name: str, inputs: Sequence[Any], promote: Promotion | None = None, apart: int = 0
) -> tuple[Framework, list[Array]]:
    """The inputs as arrays of one framework on one device.

    With `promote`, a Python number takes its precision from the other inputs, as in NumPy's arithmetic. The
    first `apart` have no part in that.
    """
    for x in inputs:
        if type(x) is not np.ndarray:
            return _gather_any_kind(name, inputs, promote, apart)
    return NUMPY, list(inputs)


def as_array(name: str, x: Any) -> Array:
    return x if type(x) is np.ndarray else _gather_any_kind(name, (x,), None, 0)[1][0]


def _gather_any_kind(
    name: str, inputs: Sequence[Any], promote: Promotion | None, apart: int
) -> tuple[Framework, list[Array]]:
    if len(inputs) == 1 and type(inputs[0]) is list:  # the steps below would add a tenth to such a call
        return NUMPY, [plain_array(inputs[0])]
    framework, like, arrays = None, None, list(inputs)
    numbers, lists = [], []
    for k, x in enumerate(inputs):
        if promote and type(x) in (int, float, complex) and k >= apart:
            numbers.append(k)
        elif (kind := framework_of(x)) is None:
            arrays[k] = plain_array(x)
            lists.append(k)
        elif framework is None:
            framework = kind
            arrays[k] = like = kind.adopt(x)
        elif kind is not framework and (taken := _taken_by_one(inputs)):
            return _gather_any_kind(name, taken, promote, apart)
        else:
            arrays[k] = kind.adopt(x)
            check_company(name, framework, framework.device(like), kind, arrays[k])
    framework = framework or NUMPY
    if promote and numbers:
        others = [k for k in range(apart, len(inputs)) if k not in numbers]
        company = [arrays[k].dtype if k in lists else framework.dtype(arrays[k]) for k in others]
        for k in numbers:
            x = inputs[k]
            arrays[k] = np.asarray(
                x, _promoted(name, [np.result_type(*company, x)], promote) if others else None
            )
    for k in numbers + lists:
        arrays[k] = framework.from_numpy(arrays[k], like)
    return framework, arrays


def _taken_by_one(inputs: Sequence[Any]) -> list[Any] | None:
    """The inputs, with each array made the kind that takes any other, if one of them is of that kind."""
    for like in inputs:
        if (kind := framework_of(like)) and kind.takes_any_kind:
            return [kind.from_numpy(x, like) if framework_of(x) else x for x in inputs]
    return None


def check_company(name: str, framework: Framework, device: str, kind: Framework, array: Array) -> None:
    if kind.device(array) != device and ANY_DEVICE not in (device, kind.device(array)):
        raise ValueError(f"{name}: mixed devices: got arrays on {device} and on {kind.device(array)}")
    if kind is not framework:
        raise TypeError(f"{name}: the arrays must be of one kind, got {framework.name}'s and {kind.name}'s")


def _promoted(name: str, dtypes: Iterable[DType], promote: Promotion) -> DType:
    try:
        return promote(dtypes)
    except TypeError as error:
        raise TypeError(f"{name}: {error}") from None


def common_type(
    name: str, framework: Framework, arrays: Iterable[Array], promote: Promotion = floating_type
) -> DType:
    return _promoted(name, [framework.dtype(array) for array in arrays], promote)


def _check_output(name: str, framework: Framework, like: Array, out: Any) -> None:
    if framework.takes_any_kind:
        raise TypeError(f"{name}: it takes no `out` in {framework.name}; use what it returns")
    kind = framework_of(out)
    if kind is None or kind.writable is False:
        raise TypeError(f"{name}: `out` must hold arrays that can be written, got {type(out).__name__}")
    check_company(name, framework, framework.device(like), kind, kind.adopt(out))


def run(
    name: str, framework: Framework, arrays: Sequence[Array], arguments: Arguments, outputs: Sequence[Any]
) -> list[Any]:
    """`outputs` is as for Context.call: None to allocate, False to leave out, or the array to write."""
    for out in outputs:
        if out is not None and out is not False:
            _check_output(name, framework, arrays[0], out)
    return framework.run(name, arrays, arguments, outputs)


def _logical_product(
    name: str, framework: Framework, arrays: Sequence[Array], arguments: Arguments, out: Any
) -> Array:
    """Counts the true terms in floating point, where a positive sum never rounds or wraps to zero."""
    with framework.wide_types():
        dtype = np.dtype(np.float32 if len(arrays) <= 2 else np.float64)  # which the count cannot outgrow
        factors = [framework.convert(x, dtype) for x in arrays]
        result = framework.run(name, factors, arguments, [None])[0] != 0
    if out is None:
        return result
    _check_output(name, framework, arrays[0], out)
    if (framework.dtype(out), out.shape) != (np.dtype(bool), result.shape):
        raise ValueError(
            f"{name}: the output must be bool of shape {tuple(result.shape)}, "
            f"got {framework.dtype(out)} of shape {tuple(out.shape)}"
        )
    out[...] = result
    return out


def output_slots(name: str, out: Any, count: int) -> list[Any]:
    if out is None:
        return [None] * count
    given = list(out) if isinstance(out, tuple | list) else [out]
    if len(given) != count:
        raise ValueError(f"{name}: `out` must hold {count} array{'s' * (count > 1)}, got {len(given)}")
    return given


@with_common_call
def call(
    name: str,
    inputs: Sequence[Any],
    arguments: Arguments,
    result_type: ResultType,
    out: Any,
    return_info: bool = False,
    promote: Promotion = floating_type,
    /,
) -> Any:
    """Runs an operation whose inputs share a type. The common calls end in the extension, before this."""
    count = len(result_type._fields) if result_type else 1  # type: ignore[attr-defined]
    framework, arrays = gather(name, inputs, None if promote is product_type else promote)
    dtype = common_type(name, framework, arrays, promote)
    outputs = output_slots(name, out, count) + [None] * bool(return_info)
    if dtype.kind == "b":
        return _logical_product(name, framework, arrays, arguments, outputs[0])
    results = run(name, framework, [framework.convert(array, dtype) for array in arrays], arguments, outputs)
    result = result_type(*results[:count]) if result_type else results[0]
    return (result, results[count]) if return_info else result
