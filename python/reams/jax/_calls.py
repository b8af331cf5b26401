"""Programs as JAX's primitive holds them, and the programs that its transformations make of those."""

import dataclasses
import functools
from collections.abc import Sequence
from itertools import compress

from .. import _core
from .._graph import FUSED, UNCHECKED, Graph, Program, Value
from .._types import DTYPES, NAMES, PLACES, DType

Mask = tuple[bool, ...]

_remembered = functools.lru_cache(1024)


@dataclasses.dataclass(frozen=True, repr=False)
class Call:
    """A program that raises nothing, so that what fails is NaN. Equal bytes make equal calls.

    A derivative may be given the results that were kept, and so need not factor a matrix again. Its own
    derivatives are those of `whole`, which ignores them, and so exist wherever the library's do.
    """

    saved: bytes
    program: Program = dataclasses.field(compare=False)
    whole: Program = dataclasses.field(compare=False)
    kept: range  # those inputs
    keeps_results: bool
    change_of: "tuple[Call, Mask] | None"  # the call, and its inputs that have tangents

    def __repr__(self) -> str:
        return f"<{len(self.saved)} bytes>"

    @property
    def floating_results(self) -> Mask:
        return tuple(DTYPES[dtype].kind != "i" for dtype, _ in self.program.forms)


def call_of(
    graph: Graph,
    inputs: list[Value],
    outputs: list[Value],
    kept: range = range(0),
    keeps_results: bool = False,
    change_of: tuple[Call, Mask] | None = None,
) -> Call:
    program = Program(graph, inputs, outputs, FUSED | UNCHECKED)
    ignoring = [graph.input_like(x, x[2]) if k in kept else x for k, x in enumerate(inputs)]
    whole = Program(graph, ignoring, outputs, FUSED | UNCHECKED) if kept else program
    return Call(_core.program_save(program.handle), program, whole, kept, keeps_results, change_of)


def in_type(graph: Graph, x: Value, dtype: DType) -> Value:
    return x if x[1] == PLACES[dtype] else graph.apply("cast", [x], {"dtype": NAMES[PLACES[dtype]]})[0]


def _conjugate(graph: Graph, x: Value) -> Value:
    return graph.apply("conjugate", [x])[0] if DTYPES[x[1]].kind == "c" else x


def _recorded(program: Program, are_ones: Sequence[bool] = ()) -> tuple[Graph, list[Value], list[Value]]:
    graph = Graph()
    inputs = [
        graph.apply("alias", [graph.full(DTYPES[dtype], shape, 1)])[0]
        if are_ones and are_ones[k]
        else graph.input(DTYPES[dtype], shape)
        for k, (dtype, shape) in enumerate(program.input_forms)
    ]
    return graph, inputs, graph.call(program, inputs)


def _with_results(call: Call, inputs: list[Value], outputs: list[Value]) -> tuple[list[Value], range]:
    """What its derivatives take before their seeds, and which of those were kept."""
    known = inputs + outputs * call.keeps_results
    return known, range(len(inputs), len(known))


@_remembered
def batched(call: Call, are_batched: Mask, extent: int) -> Call:
    program = call.program.batched(are_batched, extent)
    whole = call.whole.batched(are_batched, extent) if call.kept else program
    return Call(_core.program_save(program.handle), program, whole, call.kept, call.keeps_results, None)


@_remembered
def change(call: Call, has_tangent: Mask) -> Call:
    """From the inputs, any results that are kept, and those tangents, to the floating results' changes."""
    graph, inputs, outputs = _recorded(call.whole)
    tangents = list(filter(None, graph.inputs_for(inputs, has_tangent)))
    floating = list(compress(outputs, call.floating_results))
    changes = graph.jvp(list(compress(inputs, has_tangent)), floating, [*tangents])
    known, kept = _with_results(call, inputs, outputs)
    return call_of(graph, known + tangents, changes, kept, change_of=(call, has_tangent))


@_remembered
def transposed(call: Call, is_linear: Mask, has_cotangent: Mask) -> tuple[Call, Mask]:
    """From some of the call's inputs, which the mask picks, and the cotangents, to the linear inputs' own."""
    if call.change_of and not any(is_linear[: -sum(call.change_of[1])]):
        original, has_tangent = call.change_of
        graph, inputs, outputs = _recorded(original.whole)
        known, kept = _with_results(original, inputs, outputs)
        variables = list(compress(compress(inputs, has_tangent), is_linear[len(known) :]))
        outputs = list(compress(outputs, original.floating_results))
        is_known = tuple(k < len(known) for k in range(len(is_linear)))
    else:
        # A linear map is its own derivative at any point. At zero, it would count its NaN as left out.
        graph, inputs, outputs = _recorded(call.whole, are_ones=is_linear)
        kept = range(0)
        is_known = tuple(not each for each in is_linear)
        known, variables = list(compress(inputs, is_known)), list(compress(inputs, is_linear))

    # The graph gives the adjoint, and JAX wants the plain transpose.
    cotangents = graph.inputs_for(outputs, has_cotangent)
    gradients = graph.vjp(variables, outputs, [x and _conjugate(graph, x) for x in cotangents])
    results = [_conjugate(graph, x) for x in gradients]
    return call_of(graph, [*known, *filter(None, cotangents)], results, kept), is_known
