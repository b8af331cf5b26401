"""Arithmetic, comparisons and reductions. Operands first take the type that PyTorch works in."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from torch._inductor import inductor_prims

from ..._tracing.traced import BOOL, Traced
from .nodes import aten
from .values import Step, rule

COMPARISONS: set[Any] = set()


def _overloads(name: str) -> list[Any]:
    packet = getattr(aten, name)
    return [getattr(packet, each) for each in ("default", "Tensor", "Scalar") if each in packet.overloads()]


def _in_result_type(function: Callable[..., Any], step: Step, *operands: Any) -> Any:
    return function(*map(step.typed, operands))


def _in_own_type(function: Callable[..., Any], _: Step, x: Traced) -> Any:
    return function(x)


def _in_common_type(function: Callable[..., Any], step: Step, a: Any, b: Any) -> Any:
    return function(step.typed(a, step.common), step.typed(b, step.common))


def _sign(x: Any) -> Any:
    """That of NaN is 0."""
    return x if x.dtype == BOOL else (x > 0).astype(x.dtype) - (x < 0).astype(x.dtype)


_SAME_NAME = (
    "abs sqrt exp expm1 log log1p log2 log10 exp2 sin cos tan sinh cosh tanh floor ceil reciprocal hypot"
)
_SAME_NAME += (
    " minimum maximum logical_and logical_or logical_xor logical_not bitwise_and bitwise_or bitwise_xor"
)
_ARITHMETIC: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in _SAME_NAME.split()},
    **{
        f"a{name}": getattr(np, f"arc{name}")
        for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")
    },
    "mul": np.multiply,
    "div": np.divide,
    "neg": np.negative,
    "sign": _sign,
    "bitwise_not": np.invert,
    "clamp_min": np.maximum,
    "clamp_max": np.minimum,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "relu": lambda x: np.maximum(x, np.zeros_like(x)),
}

for _name, _function in _ARITHMETIC.items():
    rule(*_overloads(_name))(functools.partial(_in_result_type, _function))
for _name in "isnan", "isinf":
    rule(*_overloads(_name))(functools.partial(_in_own_type, getattr(np, _name)))
for _name in "eq", "ne", "lt", "le", "gt", "ge":
    COMPARISONS.update(_overloads(_name))
    rule(*_overloads(_name))(functools.partial(_in_common_type, getattr(operator, _name)))


_FOR_NO_INTEGERS = "bitwise_and bitwise_or bitwise_xor bitwise_not floor ceil"
NOT_FOR_INTEGERS = {aten.pow.Tensor_Tensor, aten.pow.Scalar}.union(*map(_overloads, _FOR_NO_INTEGERS.split()))


def _scaled(step: Step, x: Any, alpha: Any) -> Any:
    return step.typed(x) if alpha == 1 else step.typed(alpha) * step.typed(x)


@rule(aten.add.Tensor, aten.add.Scalar)
def _add(step: Step, a: Any, b: Any, alpha: Any = 1) -> Any:
    return step.typed(a) + _scaled(step, b, alpha)


@rule(aten.sub.Tensor, aten.sub.Scalar)
def _subtract(step: Step, a: Any, b: Any, alpha: Any = 1) -> Any:
    return step.typed(a) - _scaled(step, b, alpha)


@rule(inductor_prims.fma)
def _multiply_add(step: Step, a: Any, b: Any, c: Any) -> Any:
    return step.typed(a) * step.typed(b) + step.typed(c)


@rule(aten.pow.Tensor_Scalar, aten.pow.Tensor_Tensor, aten.pow.Scalar)
def _power(step: Step, x: Any, exponent: Any) -> Any:
    return step.typed(x) ** (step.typed(exponent) if isinstance(exponent, Traced) else exponent)


@rule(aten.where.self)
def _where(step: Step, condition: Traced, a: Traced, b: Traced) -> Any:
    return np.where(condition, step.typed(a), step.typed(b))


# ---- Reductions ----


def _axes(x: Traced, dim: Any) -> tuple[int, ...] | None:
    """An empty list means all."""
    return (tuple(np.ravel(dim).tolist()) or None) if dim is not None and x.ndim else None


def _reduce(
    function: Any, step: Step, x: Traced, dim: Any = None, keepdim: bool = False, dtype: Any = None
) -> Any:
    return step.typed(function(step.typed(x), _axes(x, dim), keepdims=keepdim))


for _function, _operators in (
    (np.sum, [aten.sum.default, aten.sum.dim_IntList]),
    (np.mean, [aten.mean.default, aten.mean.dim]),
    (np.max, [aten.max.default, aten.amax.default]),
    (np.min, [aten.min.default, aten.amin.default]),
    (np.any, [aten.any.default, aten.any.dim]),
):
    rule(*_operators)(functools.partial(_reduce, _function))


@rule(aten.var.correction)
def _variance(_: Step, x: Traced, dim: Any = None, *, correction: Any = None, keepdim: bool = False) -> Any:
    return x.var(_axes(x, dim), ddof=1 if correction is None else correction, keepdims=keepdim)
