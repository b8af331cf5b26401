"""NumPy's ufuncs on traced values. NumPy itself chooses the types."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import linalg
from .._core import apply_plainly
from .._types import DType, arithmetic_type
from .trace import Trace
from .traced import BOOL, STAND_INS, Traced, lift, trace_of

NUMBERS = (int, float, complex)  # they take their precision from the arrays beside them


def operands(inputs: Sequence[Any]) -> tuple[Trace, list[Any]]:
    """Traced values, and Python numbers."""
    trace = trace_of(inputs)
    return trace, [x if type(x) in NUMBERS else lift(trace, x) for x in inputs]


def converted(trace: Trace, x: Any, dtype: DType) -> Traced:
    """An operand in that type, or for a narrow integer in one that Reams has."""
    if isinstance(x, Traced):
        return x if x.dtype == dtype else x.astype(dtype if dtype == BOOL else arithmetic_type([dtype]))
    return lift(trace, np.asarray(x, dtype))


@functools.cache
def _resolved(ufunc: np.ufunc, *types: Any) -> tuple[DType, ...]:
    return ufunc.resolve_dtypes((*types, None))


def _loop(ufunc: np.ufunc, given: Sequence[Any]) -> tuple[DType, ...]:
    """The types that NumPy gives the operands and the result."""
    types: list[Any] = [getattr(x, "dtype", type(x)) for x in given]
    return _resolved(ufunc, *types)


def _plain_first(
    operation: str, general: Callable[..., Any], label: DType | None = None
) -> Callable[..., Any]:
    """Operands of one floating type need none of NumPy's rules."""

    def stand_in(*inputs: Any, **keywords: Any) -> Any:
        if keywords or (result := apply_plainly(operation, inputs)) is None:
            return general(*inputs, **keywords)
        return result if label is None else result.labelled(label)

    return stand_in


def _define(ufunc: np.ufunc, operation: str, for_booleans: str | None = None) -> None:
    def stand_in(*inputs: Any) -> Traced:
        trace, given = operands(inputs)
        *types, result_type = _loop(ufunc, given)
        first, *others = map(converted, [trace] * len(given), given, types)
        if result_type != BOOL:
            return first.apply(operation, *others)
        return first.apply(for_booleans or operation, *others).labelled(BOOL)

    gives_booleans = _resolved(ufunc, *[np.dtype(float)] * ufunc.nin)[-1] == BOOL
    STAND_INS[ufunc] = _plain_first(operation, stand_in, BOOL if gives_booleans else None)


for _name in """subtract multiply divide power negative conjugate sign minimum maximum floor ceil
        sqrt exp expm1 log log1p sin cos tan sinh cosh tanh arcsin arccos arctan arctan2
        arcsinh arccosh arctanh equal not_equal less less_equal greater greater_equal
        isnan isinf isfinite logical_and logical_or logical_xor logical_not""".split():  # noqa: SIM905
    _define(getattr(np, _name), _name.replace("arc", "a"))
_define(np.add, "add", for_booleans="logical_or")
_define(np.absolute, "abs")
_define(np.fabs, "abs")

_multiply, _general_power = STAND_INS[np.multiply], STAND_INS[np.power]
_PLAIN_EXPONENTS = {0.5, *range(9)}  # their products and roots are within the 4 ulp of a general power


def _plain_power(x: Traced, p: float) -> Any:
    if p < 0:
        return 1 / _plain_power(x, -p)
    if p <= 1:
        return +x if p == 1 else np.sqrt(x) if p else np.ones_like(x)
    half = x if p < 4 else _plain_power(x, p // 2)
    square = _multiply(half, half)
    return _multiply(square, x) if p % 2 else square


def _power(x: Any, p: Any) -> Any:
    if type(p) is int and p == 2 and (square := apply_plainly("multiply", (x, x))) is not None:
        return square
    if type(p) in (int, float) and abs(p) in _PLAIN_EXPONENTS and x.dtype.kind in "fc":
        return _plain_power(x, p)
    power = _general_power(x, p)
    if power.dtype.kind == "i" and (isinstance(p, Traced) or np.any(np.less(p, 0))):
        raise ValueError(
            "power: integers cannot have an exponent that may be negative; make one of them a float"
        )
    return power


def _on_booleans(name: str, logical: np.ufunc) -> Callable[..., Any]:
    def stand_in(*inputs: Any) -> Any:
        trace, given = operands(inputs)
        if any(getattr(x, "dtype", None) != BOOL for x in given):
            raise TypeError(f"{trace.name}: {name} can be traced only for booleans")
        return STAND_INS[logical](*given)

    return stand_in


def _reciprocal(x: Traced) -> Any:
    if x.dtype.kind not in "fc":
        raise TypeError(f"{x.owner.name}: numpy.reciprocal cannot be traced for {x.dtype}; write 1 / x")
    return 1 / x


def _hypot(x: Any, y: Any) -> Any:
    trace, given = operands((x, y))
    dtype = _loop(np.hypot, given)[-1]
    x, y = (converted(trace, x, dtype) for x in given)
    return x.apply("complex", y).apply("abs")


def _floating(x: Traced) -> Traced:
    return x if x.dtype.kind in "fc" else x.astype(np.dtype(float))


def _expit(x: Traced) -> Any:
    """Neither it nor its derivative meets an overflow."""
    x = _floating(x)
    small = np.exp(np.where(x > 0, -x, x))
    return np.where(x > 0, 1, small) / (1 + small)


STAND_INS.update(
    {
        "scipy.special.erf": lambda x: _floating(x).apply("erf"),
        "scipy.special.expit": _expit,
        np.deg2rad: lambda x: x * (math.pi / 180),
        np.radians: lambda x: x * (math.pi / 180),
        np.rad2deg: lambda x: x * (180 / math.pi),
        np.degrees: lambda x: x * (180 / math.pi),
        np.power: _power,
        np.hypot: _hypot,
        np.positive: lambda x: x.labelled(x.dtype),
        np.square: lambda x: _multiply(x, x),
        np.reciprocal: _reciprocal,
        np.exp2: lambda x: _general_power(2.0, x),
        np.log2: lambda x: np.log(x) / math.log(2),
        np.log10: lambda x: np.log(x) / math.log(10),
        np.bitwise_and: _on_booleans("&", np.logical_and),
        np.bitwise_or: _on_booleans("|", np.logical_or),
        np.bitwise_xor: _on_booleans("^", np.logical_xor),
        np.invert: _on_booleans("~", np.logical_not),
        np.matmul: _plain_first("matmul", linalg.matmul),
    }
)
if hasattr(np, "vecdot"):  # from NumPy 2
    STAND_INS[np.vecdot] = linalg.vecdot
