"""What makes a custom operator: its kernel, its shapes, its gradient and its rule for vmap."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from .._torch_arrays import require_torch
from .._types import Arguments, ResultType

require_torch("2.5", "reams.torch")

# The extents that follow the batch's in one result, and whether it is real even for complex input.
Member = tuple[Sequence[int], bool]


@dataclass(frozen=True)
class Definition:
    """An operation of the table. Every tensor that it takes is a stack of matrices."""

    name: str
    inputs: tuple[str, ...]
    parameters: tuple[str, ...]  # as in a schema, such as "str triangle"
    result_type: ResultType
    members: Callable[..., Sequence[Member]]  # (rows, the last input's columns, *parameters)

    # The backward pass has the first inputs and results, and works out any others that it needs. The user may
    # overwrite those. An input that is not saved has the shape of the result.
    saved_inputs: int
    saved_results: int

    is_hermitian: bool = False  # it reads one triangle, but PyTorch's gradient is spread over both
    can_fail: bool = True  # on finite input, so that a call without a status must wait to find out

    @property
    def output_count(self) -> int:
        return len(getattr(self.result_type, "_fields", [None]))

    def arguments(self, values: Sequence[Any]) -> Arguments:
        named = zip(self.parameters, values, strict=True)
        return {field.partition(" ")[2]: value for field, value in named if value is not None}


def as_result(tensors: Sequence[Any]) -> Any:
    """What a schema with that many results returns."""
    return tuple(tensors) if len(tensors) > 1 else tensors[0]


class Operator:
    """torch.ops.reams.NAME. It takes `count` tensors, and then the definition's parameters."""

    def __init__(
        self, definition: Definition, name: str, tensors: Sequence[str], results: int, waits: bool = False
    ) -> None:
        self.definition, self.name, self.count = definition, name, len(tensors)
        schema = f"({', '.join([*tensors, *definition.parameters])}) -> ({', '.join(['Tensor'] * results)})"
        tags = [torch.Tag.pt2_compliant_tag, torch.Tag.flexible_layout]
        if waits and hasattr(torch.Tag, "cudagraph_unsafe"):  # from PyTorch 2.8
            tags.append(torch.Tag.cudagraph_unsafe)
        torch.library.define(f"reams::{name}", schema, tags=tags)
        self.op = op = getattr(torch.ops.reams, name).default
        torch.library.impl(f"reams::{name}", ("cpu", "cuda"), self.run)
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
        raise NotImplementedError

    def imagine(self, *arguments: Any) -> Any:
        """Results with no values, for tracing. The kernel checks the shapes."""
        raise NotImplementedError

    def run_batched(self, info: Any, axes: Sequence[int | None], *arguments: Any) -> tuple[Any, Any]:
        """The mapped axis becomes the first of the batch."""
        raise NotImplementedError

    def save(self, ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        ctx.set_materialize_grads(False)
        ctx.parameters = inputs[self.count :]
        ctx.save_for_backward(
            *self.to_save(inputs[: self.count], output if isinstance(output, tuple) else [output])
        )

    def to_save(self, tensors: Sequence[Any], results: Sequence[Tensor]) -> Sequence[Tensor | None]:
        raise NotImplementedError

    def backward(self, ctx: Any, *gradients: Tensor | None) -> tuple[Tensor | None, ...]:
        if all(gradient is None for gradient in gradients):
            return (None,) * (self.count + len(ctx.parameters))
        found = self.pull_back(ctx.saved_tensors, gradients, ctx.parameters)
        return (*found, *[None] * len(ctx.parameters))

    def pull_back(
        self, saved: Sequence[Any], gradients: Sequence[Any], parameters: Sequence[Any]
    ) -> Sequence[Any]:
        """The gradient of each of its tensors."""
        raise NotImplementedError
