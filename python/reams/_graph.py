"""The graphs and programs of reams.h."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

from . import _core
from ._types import NAMES, PLACES, Arguments, DType

Form = tuple[int, tuple[int, ...]]  # a place in DTYPES, and a shape
Value = tuple[object, int, tuple[int, ...]]  # what the extension knows it by, and its form

FUSED, WITH_INFO, UNCHECKED = 1, 2, 4  # the flags of reams_program_new


class Graph:
    """Its values last only as long as it does."""

    def __init__(self) -> None:
        self.handle = _core.graph_new()

    def input(self, dtype: DType, shape: Sequence[int]) -> Value:
        return _core.graph_input(self.handle, PLACES[dtype], shape)

    def input_like(self, model: Value, shape: Sequence[int]) -> Value:
        return _core.graph_input(self.handle, model[1], shape)

    def inputs_for(self, models: list[Value], chosen: Sequence[bool]) -> list[Value | None]:
        return [self.input_like(x, x[2]) if each else None for x, each in zip(models, chosen, strict=True)]

    def number(self, dtype: DType, x: complex) -> Value:
        """Kernels take it as an argument, whereas `full` is compiled in."""
        arguments: Arguments = {"dtype": NAMES[PLACES[dtype]], "value": x.real, "value_imag": x.imag}
        return self.apply("number", [], arguments)[0]

    def full(self, dtype: DType, shape: Sequence[int], number: complex) -> Value:
        form = {"dtype": NAMES[PLACES[dtype]], "shape": listed(shape)}
        return self.apply("full", [], {**form, "value": number.real, "value_imag": number.imag})[0]

    def apply(
        self, name: str, inputs: list[Value], arguments: Arguments = None, count: int = 0
    ) -> list[Value]:
        """The operation's outputs; and then its status, if `count` is greater than their number."""
        return _core.graph_apply(self.handle, name, inputs, arguments, count)

    def vjp(
        self, inputs: list[Value], outputs: list[Value], cotangents: list[Value | None] | None = None
    ) -> list[Any]:
        """With no cotangents, the loss is the sum of the outputs."""
        return _core.graph_differentiate(self.handle, False, inputs, outputs, cotangents)

    def jvp(self, inputs: list[Value], outputs: list[Value], tangents: list[Value | None]) -> list[Any]:
        return _core.graph_differentiate(self.handle, True, inputs, outputs, tangents)

    def scan(
        self,
        step_inputs: list[Value],
        step_outputs: list[Value],
        carry_count: int,
        inputs: list[Value],
        length: int,
        reverse: bool,
    ) -> list[Value]:
        """The inputs are the first carries and the sequences. Gives the last carries and the stacks."""
        return _core.graph_scan(self.handle, step_inputs, step_outputs, carry_count, inputs, length, reverse)

    def call(self, program: "Program", inputs: list[Value]) -> list[Value]:
        return _core.graph_call(self.handle, program.handle, inputs)


class Program:
    def __init__(self, graph: Graph, inputs: list[Value], outputs: list[Value], flags: int = 0) -> None:
        self.handle = _core.program_new(graph.handle, inputs, outputs, flags)
        self.is_fused, self._source = bool(flags & FUSED), (graph, inputs, outputs)
        self._derived: dict[Any, Program] = {}

    # ---- Copies, which have no source to differentiate ----

    def __getstate__(self) -> tuple[bytes, bool]:
        return _core.program_save(self.handle), self.is_fused

    def __setstate__(self, state: tuple[bytes, bool]) -> None:
        self.handle, self.is_fused = _core.program_load(state[0]), state[1]

    def resized(self, k: int, axis: int, extent: int) -> "Program":
        """For that extent on an axis of input k, and on all that go with it."""
        return self._copy(_core.program_resize(self.handle, k, axis, extent))

    def batched(self, are_batched: Sequence[bool], extent: int) -> "Program":
        """With one more axis in front of those inputs, and of every output."""
        return self._copy(_core.program_batch(self.handle, list(are_batched), extent))

    def _copy(self, handle: object) -> "Program":
        other = object.__new__(Program)
        other.handle, other.is_fused = handle, self.is_fused
        return other

    # ---- Running ----

    @functools.cached_property
    def input_forms(self) -> list[Form]:
        return _core.program_inputs(self.handle)

    @functools.cached_property
    def forms(self) -> list[Form]:
        return _core.program_outputs(self.handle)

    def run(self, ctx: _core.Context, inputs: tuple[Any, ...], outputs: tuple[Any, ...]) -> tuple[Any, ...]:
        return _core.program_run(ctx, self.handle, inputs, outputs)

    def run_plainly(self, arrays: tuple[Any, ...], /) -> list[Any] | None:
        """None unless the arrays are all NumPy's or all PyTorch's, and need nothing done to them."""
        return _core.program_run_plainly(self.handle, arrays)

    def prepare(self, ctx: _core.Context) -> None:
        _core.program_prepare(ctx, self.handle)

    def explain(self, ctx: _core.Context) -> tuple[int, str]:
        return _core.program_explain(ctx, self.handle)

    # ---- Its derivatives. They take its inputs and then the given seeds, and leave failures to it. ----

    def pull_back(self, wanted: tuple[bool, ...], given: tuple[bool, ...]) -> "Program":
        """The gradients of the inputs that are wanted."""
        if (wanted, given) not in self._derived:
            graph, inputs, outputs = self._source
            seeds = graph.inputs_for(outputs, given[: len(outputs)])
            gradients = graph.vjp(list(itertools.compress(inputs, wanted)), outputs, seeds)
            self._derived[wanted, given] = Program(
                graph, [*inputs, *filter(None, seeds)], gradients, FUSED | UNCHECKED
            )
        return self._derived[wanted, given]

    def push_forward(self, given: tuple[bool, ...]) -> "Program":
        """The changes of the floating outputs."""
        if given not in self._derived:
            graph, inputs, outputs = self._source
            seeds: list[Any] = list(filter(None, graph.inputs_for(inputs, given)))
            changes = graph.jvp(list(itertools.compress(inputs, given)), outputs, seeds)
            self._derived[given] = Program(
                graph, inputs + seeds, list(filter(None, changes)), FUSED | UNCHECKED
            )
        return self._derived[given]


def listed(numbers: Sequence[int]) -> str:
    """Axes or a shape, as an operation's argument."""
    return ",".join(map(str, numbers))
