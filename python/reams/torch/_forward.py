"""The operators that users call."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _core
from .._dispatch import call
from ._backward import Backward
from ._operator import Operator, as_result


class LinAlgError(_core.LinAlgError, torch.linalg.LinAlgError):
    """Caught as Reams's, NumPy's or PyTorch's."""

    __module__ = "reams.torch"


class Forward(Operator):
    """NAME, which gives the results; or NAME_ex, which adds the status and never raises."""

    def __init__(self, derivative: Backward, with_info: bool) -> None:
        d, self.derivative, self.with_info = derivative.definition, derivative, with_info
        self.waits = d.can_fail and not with_info
        tensors = [f"Tensor {name}" for name in d.inputs]
        super().__init__(d, d.name + "_ex" * with_info, tensors, d.output_count + with_info, self.waits)

    def run(self, *arguments: Any) -> Any:
        d, tensors = self.definition, arguments[: self.count]
        try:
            result = call(
                d.name, tensors, d.arguments(arguments[self.count :]), d.result_type, None, not self.waits
            )
        except _core.LinAlgError as error:
            raise LinAlgError(*error.args) from None
        result, info = (result, None) if self.waits else result
        if self.with_info:
            return (*result, info) if d.result_type else (result, info)
        return result

    def imagine(self, *arguments: Any) -> Any:
        a, last = arguments[0], arguments[self.count - 1]
        batch = torch.broadcast_shapes(a.shape[:-2], last.shape[:-2])
        members = self.definition.members(a.shape[-2], last.shape[-1], *arguments[self.count :])
        real = a.dtype.to_real()
        results = [
            a.new_empty((*batch, *shape), dtype=real if is_real else a.dtype) for shape, is_real in members
        ]
        if self.with_info:
            results.append(a.new_empty(batch, dtype=torch.int32))
        return as_result(results)

    def run_batched(self, info: Any, axes: Sequence[int | None], *arguments: Any) -> tuple[Any, Any]:
        tensors = list(zip(arguments[: self.count], axes, strict=False))
        rank = max(x.ndim - (axis is not None) for x, axis in tensors)
        stacks = [
            x if axis is None else x.movedim(axis, 0)[(slice(None), *[None] * (rank + 1 - x.ndim))]
            for x, axis in tensors
        ]
        result = self.op(*stacks, *arguments[self.count :])
        return result, (0,) * len(result) if isinstance(result, tuple) else 0

    def to_save(self, tensors: Sequence[Any], results: Sequence[Tensor]) -> Sequence[Tensor | None]:
        d = self.definition
        return [
            results[-1] if self.with_info else None,
            *results[: d.saved_results],
            *tensors[: d.saved_inputs],
        ]

    def pull_back(
        self, saved: Sequence[Any], gradients: Sequence[Any], parameters: Sequence[Any]
    ) -> Sequence[Any]:
        if self.count > 1:  # autograd sums each member's gradient over what they share
            status, x, a = saved
            saved = [status, x, a.expand(*x.shape[:-2], *a.shape[-2:])]
        found = self.derivative(*saved, *gradients[: self.definition.output_count], *parameters)
        return found if isinstance(found, tuple) else [found]
