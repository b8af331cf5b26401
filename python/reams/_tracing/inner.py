"""A function whose failures are data, inside a trace whose own are not. It needs a graph of its own."""

from collections.abc import Callable
from typing import Any

from .._frameworks import Framework
from .._graph import WITH_INFO, Program, Value
from .._types import Array, DType
from . import trees
from .calls import record
from .trace import Trace
from .traced import Traced, lift


class _InnerTrace(Trace):
    """Its inputs are values of the outer trace, which reads the arrays."""

    def __init__(self, outer: Trace) -> None:
        super().__init__(outer.name)
        self.outer, self.depth = outer, outer.depth + 1
        self.given: list[Value] = []

    def _stand_for(self, value: Value) -> Value:
        self.given.append(value)
        self.inputs.append(self.graph.input_like(value, value[2]))
        return self.inputs[-1]

    def read(self, x: Any, may_change: bool = True) -> tuple[Value, DType]:
        x = lift(self.outer, x, may_change)
        return self._stand_for(x.value_in(self.outer)), x.dtype

    def add_input(self, framework: Framework, array: Array) -> Value:
        return self._stand_for(self.outer.add_input(framework, array))


def with_first_failures(outer: Trace, work: Callable[[Trace], Any]) -> tuple[Any, Traced]:
    """What the work gives, and each member's status."""
    outer.is_fused = True
    inner = _InnerTrace(outer)
    result, values = record(
        inner, lambda _: trees.mapped(lambda x: lift(inner, x) if isinstance(x, Traced) else x, work(inner))
    )
    *found, status = outer.graph.call(Program(inner.graph, inner.inputs, values, WITH_INFO), inner.given)
    remaining = iter(found)
    result = trees.mapped(
        lambda x: Traced(outer, next(remaining), x.dtype) if isinstance(x, Traced) else x, result
    )
    return result, Traced(outer, status)
