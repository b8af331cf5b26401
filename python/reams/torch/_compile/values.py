"""What stands for a tensor while a group is traced.

PyTorch folds a batch into the rows of a product, and fills a sequence entry by entry. Either would tie the
members of a batch together, so reshapes and stacks are put off until an operator needs them.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..._tracing.trace import Trace
from ..._tracing.traced import BOOL, Traced
from ..._types import DType, arithmetic_type

_COMPILED_IN = (0, 1, -1, 2, 0.5)  # any other may be a size, and so another next time


class Stack:
    def __init__(self, parts: Sequence[Traced], axis: int) -> None:
        self.parts, self.axis, self.dtype = list(parts), axis, parts[0].dtype
        self.shape = (*parts[0].shape[:axis], len(parts), *parts[0].shape[axis:])
        self._whole: Traced | None = None

    def whole(self) -> Traced:
        if self._whole is None:
            self._whole = np.stack(self.parts, self.axis)  # type: ignore[assignment]
        return self._whole  # type: ignore[return-value]


class Reshaped(NamedTuple):
    base: Traced | Stack
    shape: tuple[int, ...]

    @property
    def dtype(self) -> DType:
        return self.base.dtype


Value = Traced | Stack | Reshaped


def base_of(x: Value) -> Traced | Stack:
    return x.base if isinstance(x, Reshaped) else x


def reshaped(x: Value, shape: Sequence[int]) -> Value:
    base = base_of(x)
    extents = tuple(math.prod(base.shape) // -math.prod(shape) if n == -1 else n for n in shape)
    return base if extents == base.shape else Reshaped(base, extents)


def forced(x: Any) -> Any:
    """An argument with nothing put off."""
    if isinstance(x, Reshaped):
        return forced(x.base).reshape(x.shape)
    return x.whole() if isinstance(x, Stack) else [*map(forced, x)] if isinstance(x, list | tuple) else x


class Step(NamedTuple):
    """What a rule knows of its node."""

    trace: Trace
    dtype: DType  # of the result, or the first
    common: DType  # that PyTorch gives the operands of a comparison
    wanted: frozenset[int]  # of several results

    def typed(self, x: Any, dtype: DType | None = None) -> Traced:
        """A tensor or a number, by default in the result's type."""
        dtype = self.dtype if dtype is None else dtype
        if isinstance(x, Traced):
            return x if x.dtype == dtype else x.astype(dtype)
        if dtype.kind == "i" and not abs(x) <= 2**53:
            raise ValueError(f"{x} is too large a number for a program")
        x = bool(x) if dtype == BOOL else int(x) if dtype.kind == "i" else x
        graph, held = self.trace.graph, arithmetic_type([dtype])
        return Traced(
            self.trace, graph.full(held, (), x) if x in _COMPILED_IN else graph.number(held, x), dtype
        )

    def filled(self, shape: Sequence[int], x: Any, dtype: DType | None = None) -> Traced:
        return np.broadcast_to(self.typed(x, dtype), shape)  # type: ignore[return-value]

    def made(self, operation: str, dtype: DType, **arguments: Any) -> Traced:
        """By an operation that has no inputs."""
        return Traced(
            self.trace, self.trace.graph.apply(operation, [], {"dtype": dtype.name, **arguments})[0]
        )


class Rule(NamedTuple):
    function: Callable[..., Any]  # of a Step, and then the operator's own arguments
    is_lazy: bool  # it takes values that are put off


RULES: dict[Any, Rule] = {}
_Function = TypeVar("_Function", bound=Callable[..., Any])


def rule(*operators: Any, is_lazy: bool = False) -> Callable[[_Function], _Function]:
    def enrol(function: _Function) -> _Function:
        RULES.update(dict.fromkeys(operators, Rule(function, is_lazy)))
        return function

    return enrol
