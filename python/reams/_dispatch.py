"""From a user's arrays to a call in the table of operations, and back."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ._core import with_common_call
from ._frameworks import NUMPY, Framework, framework_of
from ._types import Arguments, Array, DType, ResultType, floating_type

Promotion = Callable[[Iterable[DType]], DType]


def _plain_array(x: Any, company: DType | None) -> Array:
    """As in NumPy, a Python number takes its precision from the arrays beside it."""
    is_weak = company is not None and type(x) in (int, float, complex)
    return np.asarray(x, np.result_type(company, x) if is_weak else None)


def gather(name: str, inputs: Sequence[Any], apart: int = 0) -> tuple[Framework, list[Array]]:
    """The inputs as arrays of one framework on one device. The first `apart` have types of their own."""
    for x in inputs:
        if type(x) is not np.ndarray:
            return _gather_any_kind(name, inputs, apart)
    return NUMPY, list(inputs)


def as_array(name: str, x: Any) -> Array:
    return x if type(x) is np.ndarray else _gather_any_kind(name, (x,), 0)[1][0]


def _gather_any_kind(name: str, inputs: Sequence[Any], apart: int) -> tuple[Framework, list[Array]]:
    kinds = [framework_of(x) for x in inputs]
    if not any(kinds):
        return NUMPY, [np.asarray(x) for x in inputs]
    known = [(kind, kind.adopt(x)) for kind, x in zip(kinds, inputs, strict=True) if kind]
    framework, like = known[0]
    for kind, array in known[1:]:
        check_company(name, framework, framework.device(like), kind, array)
    adopted = (array for _, array in known)
    company = framework.dtype(known[-1][1]) if any(kinds[apart:]) and not all(kinds) else None
    return framework, [
        next(adopted) if kind else framework.from_numpy(_plain_array(x, None if k < apart else company), like)
        for k, (kind, x) in enumerate(zip(kinds, inputs, strict=True))
    ]


def check_company(name: str, framework: Framework, device: str, kind: Framework, array: Array) -> None:
    if kind.device(array) != device:
        raise ValueError(f"{name}: mixed devices: got arrays on {device} and on {kind.device(array)}")
    if kind is not framework:
        raise TypeError(f"{name}: the arrays must be of one kind, got {framework.name}'s and {kind.name}'s")


def common_type(
    name: str, framework: Framework, arrays: Iterable[Array], promote: Promotion = floating_type
) -> DType:
    try:
        return promote([framework.dtype(array) for array in arrays])
    except TypeError as error:
        raise TypeError(f"{name}: {error}") from None


def run(
    name: str, framework: Framework, arrays: Sequence[Array], arguments: Arguments, outputs: Sequence[Any]
) -> list[Any]:
    """`outputs` is as for Context.call: None to allocate, False to leave out, or the array to write."""
    for out in outputs:
        if out is None or out is False:
            continue
        kind = framework_of(out)
        if kind is None or not kind.writable:
            raise TypeError(f"{name}: `out` must hold arrays that can be written, got {type(out).__name__}")
        check_company(name, framework, framework.device(arrays[0]), kind, kind.adopt(out))
    return framework.run(name, arrays, arguments, outputs)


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
    framework, arrays = gather(name, inputs)
    dtype = common_type(name, framework, arrays, promote)
    outputs = output_slots(name, out, count) + [None] * bool(return_info)
    results = run(name, framework, [framework.convert(array, dtype) for array in arrays], arguments, outputs)
    result = result_type(*results[:count]) if result_type else results[0]
    return (result, results[count]) if return_info else result
