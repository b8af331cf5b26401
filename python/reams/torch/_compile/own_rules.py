"""The operators of reams.torch, whose programs are copied into a group's."""

import functools
from collections.abc import Sequence
from typing import Any

import torch

from ..._tracing.traced import Traced
from .. import _steps
from .._definitions import DEFINITIONS, Definition
from .values import Step, rule

DERIVATIVE = torch.ops.reams.derivative.default
OWN: dict[Any, bool] = {DERIVATIVE: False}  # with whether each may raise


def _copied(step: Step, own: _steps.Step, tensors: Sequence[Traced]) -> list[Traced]:
    operands = tensors[: len(DEFINITIONS[own.name].inputs)]
    program = _steps.program_of(own, tuple((getattr(torch, x.dtype.name), x.shape) for x in operands), False)
    trace = step.trace
    return [Traced(trace, x) for x in trace.graph.call(program, [x.value_in(trace) for x in tensors])]


@rule(DERIVATIVE)
def _derivative(step: Step, tensors: Sequence[Traced], text: str) -> Any:
    return _copied(step, _steps.parse_step(text), tensors)


def _operation(d: Definition, with_status: bool, step: Step, *arguments: Any) -> Any:
    count = len(d.inputs)
    results = _copied(step, _steps.Step(d.name, arguments[count:], with_status), arguments[:count])
    return results if len(results) > 1 else results[0]


for _d in DEFINITIONS.values():
    for _with_status in [False, True][: 1 + _d.has_status]:
        _operator = getattr(torch.ops.reams, _d.name + "_ex" * _with_status).default
        OWN[_operator] = _d.can_fail and not _with_status
        rule(_operator)(functools.partial(_operation, _d, _with_status))
