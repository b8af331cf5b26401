"""The operators of the backward passes. Each runs one program, which the library's derivatives build."""

import functools
import threading
from collections.abc import Sequence
from typing import Any

from torch import Tensor

from .._frameworks import FRAMEWORKS
from .._graph import Graph, Program, Value, listed
from .._types import DTYPES, read_dtype
from ._operator import Definition, Operator, as_result

Forms = tuple[tuple[Any, tuple[int, ...]] | None, ...]  # PyTorch's type and the shape, or None for no tensor

_TORCH: Any = FRAMEWORKS[Tensor]
_defining = threading.Lock()


def _hermitian_part(graph: Graph, a: Value) -> Value:
    half = graph.apply("scale", [a], {"factor": 0.5})
    adjoint = graph.apply("transpose", graph.apply("conjugate", half) if DTYPES[a[1]].kind == "c" else half)
    return graph.apply("add", half + adjoint)[0]


def _zero_if_failed(graph: Graph, status: Value, cotangent: Value) -> Value:
    """NaN would reach whatever a failed matrix shares with the others."""
    shape = status[2] + (1,) * (len(cotangent[2]) - len(status[2]))
    failed = graph.apply("reshape", [status], {"shape": listed(shape)})
    return graph.apply("where", [*failed, graph.full(DTYPES[cotangent[1]], (), 0), cotangent])[0]


def _placeholders(graph: Graph, forms: Forms) -> list[Any]:
    return [form and graph.input(read_dtype(form[0]), form[1]) for form in forms]


class Backward(Operator):
    """NAME_backward, and for higher orders NAME_backward2 and so on. Its tensors all have one batch.

    The first takes the status, the saved results and inputs, and the results' cotangents, and gives the
    inputs' gradients. Each next one takes the same and the cotangents of what that gave, and gives the
    gradients of that one's variables. A status or a cotangent may be None, whose gradient is an empty tensor.
    """

    def __init__(self, definition: Definition, lower: "Backward | None" = None) -> None:
        d, self.lower = definition, lower
        self.order: int = lower.order + 1 if lower else 1
        self.higher: Backward | None = None
        self.first_input = 1 + d.saved_results

        # A derivative by the inputs themselves sees through repeated values, where one by the vectors cannot.
        self.first_variable = self.first_input if d.saved_inputs == len(d.inputs) else 1

        # For each result, the tensor whose form it has.
        self.models: list[int] = [
            self.first_input + k if k < d.saved_inputs else 1 for k in range(len(d.inputs))
        ]
        count = self.first_input + d.saved_inputs + d.output_count
        if lower:
            self.models, count = (
                list(range(self.first_variable, lower.count)),
                lower.count + len(lower.models),
            )
        name = f"{d.name}_backward{self.order if lower else ''}"
        super().__init__(d, name, [f"Tensor? x{k}" for k in range(count)], len(self.models))
        self.program = functools.lru_cache(64)(self._new_program)

    # ---- The program ----

    def _record_first(
        self, graph: Graph, forms: Forms, parameters: Sequence[Any]
    ) -> tuple[list[Any], list[Any]]:
        d = self.definition
        inputs = _placeholders(graph, tuple(forms[k] for k in self.models))
        *results, status = graph.apply(d.name, inputs, d.arguments(parameters), d.output_count + 1)
        cotangents = _placeholders(graph, forms[-d.output_count :])
        seeds = [x and _zero_if_failed(graph, status, x) for x in cotangents] if forms[0] else cotangents
        gradients = graph.vjp(inputs, results, seeds)
        if d.is_hermitian:
            gradients = [_hermitian_part(graph, *gradients)]
        return [
            status,
            *results[: d.saved_results],
            *inputs[: d.saved_inputs],
            *cotangents,
        ], gradients

    def _record(self, graph: Graph, forms: Forms, parameters: Sequence[Any]) -> tuple[list[Any], list[Any]]:
        """The values of its tensors and of its results, with None for those that are absent."""
        if not self.lower:
            return self._record_first(graph, forms, parameters)
        tensors, results = self.lower._record(graph, forms[: self.lower.count], parameters)
        cotangents, variables = (
            _placeholders(graph, forms[self.lower.count :]),
            tensors[self.first_variable :],
        )
        seeds = [seed for seed, result in zip(cotangents, results, strict=True) if result]
        found = graph.vjp([x for x in variables if x], [x for x in results if x], seeds)
        if self.definition.is_hermitian and self.definition.saved_inputs:
            found[0] = _hermitian_part(graph, found[0])
        return tensors + cotangents, [x and found.pop(0) for x in variables]

    def _new_program(self, forms: Forms, parameters: Sequence[Any]) -> Program:
        graph = Graph()
        tensors, results = self._record(graph, forms, parameters)
        status, *given = (x for x in tensors if x)
        program = Program(graph, [status, *given], [x for x in results if x])
        if forms[0]:
            return program
        fine = graph.full(DTYPES[status[1]], status[2], 0)  # or the forward pass would have raised
        return Program(graph, given, graph.call(program, [fine, *given]))

    # ---- The operator ----

    def run(self, *arguments: Any) -> Any:
        tensors = arguments[: self.count]
        forms = tuple([None if x is None else (x.dtype, x.shape) for x in tensors])
        program, given = self.program(forms, arguments[self.count :]), [x for x in tensors if x is not None]
        found = _TORCH.run(program, given, None, [None] * len(program.forms))
        return as_result([found.pop(0) if forms[k] else tensors[1].new_empty(0) for k in self.models])

    def imagine(self, *arguments: Any) -> Any:
        models = [arguments[k] for k in self.models]
        return as_result([arguments[1].new_empty(0) if x is None else x.new_empty(x.shape) for x in models])

    def run_batched(self, info: Any, axes: Sequence[int | None], *arguments: Any) -> tuple[Any, Any]:
        stacks = [
            x if x is None else x.expand(info.batch_size, *x.shape) if axis is None else x.movedim(axis, 0)
            for x, axis in zip(arguments[: self.count], axes, strict=False)
        ]
        result_axes = [None if arguments[k] is None else 0 for k in self.models]
        return self.op(*stacks, *arguments[self.count :]), as_result(result_axes)

    def to_save(self, tensors: Sequence[Any], results: Sequence[Tensor]) -> Sequence[Tensor | None]:
        return tensors

    def pull_back(
        self, saved: Sequence[Any], gradients: Sequence[Any], parameters: Sequence[Any]
    ) -> Sequence[Any]:
        with _defining:
            self.higher = self.higher or Backward(self.definition, self)
        given = [
            None if saved[k] is None else gradient for k, gradient in zip(self.models, gradients, strict=True)
        ]
        found = zip(saved[self.first_variable :], self.higher(*saved, *given, *parameters), strict=True)
        return [*[None] * self.first_variable, *(None if x is None else gradient for x, gradient in found)]
