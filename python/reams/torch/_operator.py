"""What makes an operation a custom operator: its kernel, its shapes, its gradient and its rule for vmap."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from .. import _core
from .._dispatch import call
from .._types import ResultType

# The extents that follow the batch's in one result, and whether it is real even for complex input.
Member = tuple[Sequence[int], bool]


class LinAlgError(_core.LinAlgError, torch.linalg.LinAlgError):
    """Caught as Reams's, NumPy's or PyTorch's."""

    __module__ = "reams.torch"


@dataclass(frozen=True)
class Definition:
    """Every tensor that an operation takes is a stack of matrices, and its parameters follow them.

    A tensor whose name in `gradient` starts with an underscore is not saved, so the user may overwrite it.
    """

    name: str
    signature: str
    result_type: ResultType
    members: Callable[..., Sequence[Member]]  # (rows, the last input's columns, *parameters)
    gradient: Callable[..., Any]  # (*inputs, *parameters, *results, *their gradients or None)
    can_fail: bool = True  # on finite input, so that a call without a status must wait to find out
    kernel: Callable[..., Tensor] | None = None  # for one that is not in the table of operations


class Operator:
    """torch.ops.reams.NAME, which gives the results; or NAME_ex, which adds the status and never raises."""

    def __init__(self, definition: Definition, with_info: bool = False) -> None:
        self.definition, self.with_info = definition, with_info
        fields = [field.split() for field in definition.signature.split(",")]
        self.parameters = [name for kind, name in fields if kind != "Tensor"]
        self.inputs = len(fields) - len(self.parameters)
        self.outputs = len(getattr(definition.result_type, "_fields", [None]))
        is_read = [name[0] != "_" for name in inspect.signature(definition.gradient).parameters]
        self.is_saved = [
            *is_read[: self.inputs],
            *is_read[len(fields) :][: self.outputs],
            *[True] * with_info,
        ]
        self.waits = definition.can_fail and not with_info
        self.asks_status = not self.waits and definition.name != "matmul"

        name = definition.name + "_ex" * with_info
        results = ", ".join(["Tensor"] * (self.outputs + with_info))
        tags = [torch.Tag.pt2_compliant_tag, torch.Tag.flexible_layout]
        tags += [torch.Tag.cudagraph_unsafe] * self.waits
        torch.library.define(f"reams::{name}", f"({definition.signature}) -> ({results})", tags=tags)
        self.op = op = getattr(torch.ops.reams, name).default
        torch.library.impl(f"reams::{name}", ("cpu", "cuda"), definition.kernel or self.run)
        torch.library.register_fake(op, self.imagine)
        torch.library.register_autograd(op, self.backward, setup_context=self.save)
        torch.library.register_vmap(op, self.run_batched)

        # A registered gradient is unknown to torch.func, and drops forward-mode tangents in silence.
        class Function(torch.autograd.Function):
            generate_vmap_rule = True
            forward = staticmethod(lambda *arguments: op(*arguments))
            setup_context = staticmethod(lambda ctx, inputs, output: self.save(ctx, inputs, output))
            backward = staticmethod(lambda ctx, *gradients: self.backward(ctx, *gradients))

        self.function = Function

    def __call__(self, *arguments: Any) -> Any:
        is_forward_mode = forward_ad._current_level >= 0
        if is_forward_mode and torch.compiler.is_compiling():
            raise NotImplementedError(f"{self.definition.name}: it has no forward-mode derivative (jvp)")
        if is_forward_mode or torch._C._are_functorch_transforms_active():
            return self.function.apply(*arguments)
        return self.op(*arguments)

    def run(self, *arguments: Any) -> Any:
        d, named = self.definition, zip(self.parameters, arguments[self.inputs :], strict=True)
        parameters = {name: value for name, value in named if value is not None}
        try:
            result = call(d.name, arguments[: self.inputs], parameters, d.result_type, None, self.asks_status)
        except _core.LinAlgError as error:
            raise LinAlgError(*error.args) from None
        result, info = result if self.asks_status else (result, None)
        if self.with_info:
            return (*result, info) if d.result_type else (result, info)
        return result

    def imagine(self, *arguments: Any) -> Any:
        """Results with no values, for tracing. The kernel checks the shapes."""
        a, last = arguments[0], arguments[self.inputs - 1]
        batch = torch.broadcast_shapes(a.shape[:-2], last.shape[:-2])
        members = self.definition.members(a.shape[-2], last.shape[-1], *arguments[self.inputs :])
        real = a.dtype.to_real()
        results = [
            a.new_empty((*batch, *shape), dtype=real if is_real else a.dtype) for shape, is_real in members
        ]
        if self.with_info:
            results.append(a.new_empty(batch, dtype=torch.int32))
        return tuple(results) if len(results) > 1 else results[0]

    def save(self, ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        ctx.set_materialize_grads(False)
        ctx.parameters = inputs[self.inputs :]
        tensors = [*inputs[: self.inputs], *(output if isinstance(output, tuple) else [output])]
        ctx.save_for_backward(
            *(x if saved else None for x, saved in zip(tensors, self.is_saved, strict=True))
        )

    def backward(self, ctx: Any, *gradients: Tensor | None) -> tuple[Tensor | None, ...]:
        saved, given = ctx.saved_tensors, gradients[: self.outputs]
        if all(gradient is None for gradient in given):
            return (None,) * (self.inputs + len(self.parameters))
        results = saved[self.inputs : self.inputs + self.outputs]
        found = self.definition.gradient(*saved[: self.inputs], *ctx.parameters, *results, *given)
        found = found if self.inputs > 1 else [found]
        if self.with_info:  # NaN would reach whatever the failed matrix shares with the others
            found = [torch.where(saved[-1][..., None, None] == 0, gradient, 0) for gradient in found]
        return (*found, *[None] * len(self.parameters))

    def run_batched(self, _: Any, axes: Sequence[int | None], *arguments: Any) -> tuple[Any, Any]:
        """The mapped axis becomes the first of the batch."""
        tensors = list(zip(arguments[: self.inputs], axes, strict=False))
        rank = max(x.ndim - (axis is not None) for x, axis in tensors)
        stacks = [
            x if axis is None else x.movedim(axis, 0)[(slice(None), *[None] * (rank + 1 - x.ndim))]
            for x, axis in tensors
        ]
        result = self.op(*stacks, *arguments[self.inputs :])
        return result, (0,) * len(result) if isinstance(result, tuple) else 0
