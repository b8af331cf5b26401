"""What one operator does: an operation, or a derivative of one of any order, which the library works out."""

import functools
import json
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor

from .. import _core
from .._dispatch import call
from .._frameworks import FRAMEWORKS
from .._graph import FUSED, UNCHECKED, WITH_INFO, Graph, Program, Value, listed
from .._types import DTYPES, read_dtype
from ._definitions import DEFINITIONS, Form

Item = TypeVar("Item")

_TORCH: Any = FRAMEWORKS[Tensor]


class LinAlgError(_core.LinAlgError, torch.linalg.LinAlgError):
    """Caught as Reams's, NumPy's or PyTorch's."""

    __module__ = "reams.torch"


class Sweep(NamedTuple):
    """A derivative of some results of a step by some of its tensors. Each is named by its position."""

    is_forward: bool
    varied: tuple[int, ...]
    read: tuple[int, ...]


class Step(NamedTuple):
    """With no sweeps, it takes the operation's inputs, and gives its results and then any status.

    A derivative takes what the step before it keeps, and then its seeds. Forward, it has one for each tensor
    that is varied, and gives the change of each result that is read. In reverse it goes the other way.
    """

    name: str
    parameters: tuple[Any, ...]
    with_status: bool
    sweeps: tuple[Sweep, ...] = ()

    def derivative(self, sweep: Sweep) -> "Step":
        return Step(self.name, self.parameters, self.with_status, (*self.sweeps, sweep))

    def kept(self, tensors: Sequence[Item], results: Sequence[Item]) -> Sequence[Item]:
        """What its derivatives need. The first few have the forms of the operation's inputs."""
        if self.sweeps:
            return tensors
        d = DEFINITIONS[self.name]
        return [*tensors[: d.saved_inputs], *results[: d.saved_results], *results[len(d.results) :]]

    def variables(self, are_live: Sequence[bool]) -> tuple[int, ...]:
        """Kept results do not count if the inputs that they follow are kept too: a derivative by the inputs
        themselves sees through repeated values, where one by the vectors cannot."""
        d = DEFINITIONS[self.name]
        follows = bool(self.sweeps) and d.saved_inputs == len(d.inputs)
        following = range(d.saved_inputs, d.saved_inputs + d.saved_results * follows)
        return tuple([k for k, is_live in enumerate(are_live) if is_live and k not in following])

    def imagine(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        """Results with no values, for tracing."""
        d, given = DEFINITIONS[self.name], [(x.dtype, x.shape) for x in tensors]
        forms = d.result_forms(given[: len(d.inputs)], self.parameters)[: len(d.results) + self.with_status]
        for sweep in self.sweeps:
            forms = [forms[k] for k in sweep.read] if sweep.is_forward else [given[k] for k in sweep.varied]
        return [tensors[0].new_empty(shape, dtype=dtype) for dtype, shape in forms]

    def run(self, tensors: tuple[Tensor, ...]) -> Sequence[Tensor]:
        if not self.sweeps:
            try:
                return _operate(self, tensors)
            except _core.LinAlgError as error:
                raise LinAlgError(*error.args) from None
        return _run_program(self, tensors)


@functools.lru_cache(256)
def parse_step(text: str) -> Step:
    """From its JSON."""
    name, parameters, with_status, sweeps = json.loads(text)
    return Step(
        name, tuple(parameters), with_status, tuple(Sweep(f, tuple(v), tuple(r)) for f, v, r in sweeps)
    )


def _operate(step: Step, tensors: tuple[Tensor, ...]) -> Sequence[Tensor]:
    d = DEFINITIONS[step.name]
    if d.needs_program:
        return _run_program(step, tensors)
    arguments = d.arguments(step.parameters) if d.parameters else None
    is_quiet = step.with_status or (d.has_status and not d.can_fail)
    result = call(d.operation, tensors, arguments, d.result_type, None, is_quiet)
    result, status = result if is_quiet else (result, None)
    results = result if d.result_type else (result,)
    return (*results, status) if step.with_status else results


# ---- Programs ----


def _run_program(step: Step, tensors: tuple[Tensor, ...]) -> list[Tensor]:
    forms = tuple([(x.dtype, x.shape) for x in tensors[: len(DEFINITIONS[step.name].inputs)]])
    return _TORCH.run_program(program_of(step, forms, tensors[0].is_cuda), tensors)  # type: ignore[no-any-return]


def _gains_by_fusion(forms: tuple[Form, ...], is_cuda: bool) -> bool:
    """Large members would be fused only in part, and more slowly. The CPU takes 16 at a time, however few."""
    *batch, m, n = forms[0][1]
    if min(m, n) > 32 or any(math.prod(shape[len(batch) :]) > 2048 for _, shape in forms):
        return False
    return is_cuda or max(m, n) <= 8 or math.prod(batch) >= 16


def _hermitian_part(graph: Graph, a: Value) -> Value:
    half = graph.apply("scale", [a], {"factor": 0.5})
    adjoint = graph.apply("transpose", graph.apply("conjugate", half) if DTYPES[a[1]].kind == "c" else half)
    return graph.apply("add", half + adjoint)[0]


def _zero_if_failed(graph: Graph, status: Value, seed: Value) -> Value:
    """NaN would reach whatever a failed matrix shares with the others."""
    shape = status[2] + (1,) * (len(seed[2]) - len(status[2]))
    failed = graph.apply("reshape", [status], {"shape": listed(shape)})
    return graph.apply("where", [*failed, graph.full(DTYPES[seed[1]], (), 0), seed])[0]


def _differentiate(
    graph: Graph,
    is_forward: bool,
    varied: list[Value],
    read: list[Value],
    seeds: list[Any],
    hermitian: Value | None,
) -> list[Value]:
    """The one input that is Hermitian takes only such tangents, and has only such gradients."""

    def projected(values: list[Any]) -> list[Any]:
        return [
            _hermitian_part(graph, x) if y is hermitian else x for x, y in zip(values, varied, strict=True)
        ]

    return (
        graph.jvp(varied, read, projected(seeds)) if is_forward else projected(graph.vjp(varied, read, seeds))
    )


@functools.lru_cache(1024)
def program_of(step: Step, forms: tuple[Form, ...], is_cuda: bool) -> Program:
    """For inputs of the operation with those forms."""
    d, graph = DEFINITIONS[step.name], Graph()
    inputs = [graph.input(read_dtype(dtype), shape) for dtype, shape in forms]
    arguments, count = d.arguments(step.parameters), len(d.results)
    if not step.sweeps:
        flags = WITH_INFO if step.with_status else 0 if d.can_fail else UNCHECKED
        return Program(graph, inputs, graph.apply(d.operation, inputs, arguments), flags)
    results = graph.apply(d.operation, inputs, arguments, count + d.has_status)
    if step.with_status and len(results) == count:  # an operation that only graphs have shows no status
        results.append(graph.input(read_dtype(torch.int32), forms[0][1][:-2]))
    status = results[count:]
    tensors = [*step._replace(sweeps=()).kept(inputs, results[: count + step.with_status])]
    for order, sweep in enumerate(step.sweeps):
        varied, read = (
            [(tensors if order else inputs)[k] for k in sweep.varied],
            [results[k] for k in sweep.read],
        )
        seeds = [graph.input_like(x, x[2]) for x in (varied if sweep.is_forward else read)]
        tensors += seeds
        if step.with_status:
            seeds = [_zero_if_failed(graph, status[0], x) for x in seeds]
        results = _differentiate(
            graph, sweep.is_forward, varied, read, seeds, inputs[0] if d.is_hermitian else None
        )
    if status and not step.with_status:  # it was 0, or the results are NaN already
        fine = graph.full(DTYPES[status[0][1]], status[0][2], 0)
        results = graph.call(Program(graph, tensors + status, results, UNCHECKED), [*tensors, fine])
    return Program(graph, tensors, results, UNCHECKED | FUSED * _gains_by_fusion(forms, is_cuda))
