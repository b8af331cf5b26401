"""A group of nodes as one operator, which runs a program for the shapes that it is given."""

import functools
import hashlib
import logging
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch.fx import GraphModule, Node

from ..._core import has_failures_in_torch, program_run_in_torch_kernel
from ..._frameworks import FRAMEWORKS, Framework
from ..._graph import FUSED, UNCHECKED, WITH_INFO, Program
from ..._tracing.calls import record
from ..._tracing.trace import Trace
from ..._tracing.traced import Traced
from ..._types import arithmetic_type
from .nodes import TYPES, aten, is_item, memory_order, value_of
from .values import RULES, Stack, Step, Value, base_of, forced

logger = logging.getLogger("reams.compile")
_torch: Framework = FRAMEWORKS[torch.Tensor]  # type: ignore[assignment]
Shapes = tuple[tuple[int, ...], ...]


class _Layout(NamedTuple):
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    pieces: int  # of the program's outputs, which lie end to end in it


class _Plan(NamedTuple):
    program: Program
    layouts: tuple[_Layout, ...]  # of the results, and then of any status


def _pieces(x: Value, order: tuple[int, ...]) -> list[Traced]:
    """Its elements in the order of memory. The entries of a stack are each written in their place."""
    long_axes = [axis for axis in order if x.shape[axis] > 1]
    if long_axes == sorted(long_axes):
        base = base_of(x)
        return base.parts if isinstance(base, Stack) and base.axis == 0 else [forced(base)]
    if isinstance(x, Stack) and x.axis == order[0]:
        return [part.transpose([axis - (axis > x.axis) for axis in order[1:]]) for part in x.parts]
    return [forced(x).transpose(order)]


def _strides(shape: tuple[int, ...], order: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(
        math.prod(max(shape[k], 1) for k in order[order.index(axis) + 1 :]) for axis in range(len(shape))
    )


class Group:
    """The module takes tensors and then sizes. Its nodes hold what a `Step` needs to know of them."""

    def __init__(
        self, module: GraphModule, inputs: Sequence[Node], outputs: Sequence[Node], may_fail: bool
    ) -> None:
        self._module, self._may_fail = module, may_fail
        self._types = [value_of(x).dtype for x in inputs]
        self._fakes = [(x.shape, memory_order(x), x.dtype) for x in map(value_of, outputs)]
        self._booleans = [k for k, x in enumerate(outputs) if value_of(x).dtype is torch.bool]
        self._device = value_of(outputs[0]).device
        self._device_name = str(self._device)
        self.plan = functools.lru_cache(64)(self._plan)

        # Inductor finds its own code by this, in later processes too.
        forms = [(value_of(x).shape, value_of(x).dtype) for x in inputs]
        self.key = hashlib.sha256(repr((module.code, forms, self._fakes, self._device)).encode()).hexdigest()[
            :32
        ]

    # ---- Tracing ----

    def _interpret(self, inputs: Sequence[Any], trace: Trace) -> list[Value]:
        values: dict[Node, Any] = dict(zip(self._module.graph.nodes, inputs, strict=False))
        for node in list(self._module.graph.nodes)[len(inputs) :]:
            arguments, keywords = torch.fx.map_arg((node.args, node.kwargs), values.get)
            if is_item(node):
                values[node] = arguments[0][arguments[1]]
            elif node.op == "call_function" and node.target is not aten._linalg_check_errors.default:
                function, is_lazy = RULES[node.target]
                values[node] = function(
                    Step(trace, *node.meta["step"]),
                    *(arguments if is_lazy else forced(arguments)),
                    **keywords,
                )
        return list(arguments[0])

    def _plan(self, shapes: Shapes, sizes: tuple[int, ...]) -> _Plan | None:
        """None if the library refuses the work."""
        trace, layouts = Trace("a compiled group"), []
        types = [TYPES[dtype] for dtype in self._types]
        inputs = [
            trace.graph.input(arithmetic_type([t]), shape) for t, shape in zip(types, shapes, strict=True)
        ]

        def work(_: Trace) -> list[Traced]:
            given = [Traced(trace, x, dtype) for x, dtype in zip(inputs, types, strict=True)]
            outputs = []
            for x, (_shape, order, dtype) in zip(
                self._interpret([*given, *sizes], trace), self._fakes, strict=True
            ):
                pieces = [piece.astype(TYPES[dtype]) for piece in _pieces(x, order)]
                layouts.append(_Layout(x.shape, _strides(x.shape, order), len(pieces)))
                outputs += pieces
            return outputs

        try:
            flags = FUSED | (WITH_INFO if self._may_fail else UNCHECKED)
            program = Program(trace.graph, inputs, record(trace, work)[1], flags)
        except (ValueError, TypeError, IndexError) as error:
            logger.info("left a group to PyTorch for shapes %s: %s", shapes, error)
            return None
        if self._may_fail:
            batch = program.forms[-1][1]
            layouts.append(_Layout(batch, _strides(batch, tuple(range(len(batch)))), 1))
        return _Plan(program, tuple(layouts))

    def explain(self, plan: _Plan) -> tuple[int, str]:
        return plan.program.explain(_torch.context(self._device_name))

    # ---- Running ----

    def __call__(self, tensors: Sequence[torch.Tensor], sizes: Sequence[int]) -> list[torch.Tensor]:
        plan = self.plan(tuple([x.shape for x in tensors]), tuple(sizes))
        cannot_wait = self._may_fail and _torch.is_capturing(self._device_name)
        results = self._run(plan, tensors) if plan and not cannot_wait else None
        return self._run_in_pytorch(tensors, sizes) if results is None else results

    def _run(self, plan: _Plan, tensors: Sequence[torch.Tensor]) -> list[torch.Tensor] | None:
        """None if a matrix has failed. Booleans are held as int32."""
        held = [x.int() if x.dtype is torch.bool else x for x in tensors]
        results = program_run_in_torch_kernel(plan.program.handle, tuple(held), plan.layouts)
        if results is None or (self._may_fail and has_failures_in_torch(results.pop())):
            return None
        for k in self._booleans:
            results[k] = results[k].bool()
        return results

    def _run_in_pytorch(self, tensors: Sequence[torch.Tensor], sizes: Sequence[int]) -> list[torch.Tensor]:
        """Only it knows its own `info`, exceptions and NaN. The results get the promised layouts."""
        logger.debug("group %s runs in PyTorch", self.key)
        with torch.autocast(self._device.type, enabled=False):
            found = self._module(*tensors, *sizes)
        return [self._empty(x.shape, *fake[1:]).copy_(x) for x, fake in zip(found, self._fakes, strict=True)]

    def _empty(self, shape: Sequence[Any], order: Sequence[int], dtype: torch.dtype) -> torch.Tensor:
        return torch.empty_permuted(shape, order, dtype=dtype, device=self._device)

    def fake_results(self) -> list[torch.Tensor]:
        return [self._empty(*fake) for fake in self._fakes]


GROUPS: dict[str, Group] = {}

# It may wait for the GPU, so Inductor keeps it out of its CUDA graphs.
_library = torch.library.Library("reams_compile", "DEF")
_library.define(
    "fused(str key, Tensor[] tensors, SymInt[] sizes) -> Tensor[]",
    tags=(torch.Tag.flexible_layout, torch.Tag.cudagraph_unsafe),
)
_library.impl("fused", lambda key, tensors, sizes: GROUPS[key](tensors, sizes), "CompositeExplicitAutograd")
torch.library.register_fake("reams_compile::fused", lambda key, *_: GROUPS[key].fake_results(), lib=_library)
FUSED_OPERATOR = torch.ops.reams_compile.fused.default
