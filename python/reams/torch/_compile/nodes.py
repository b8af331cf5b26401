"""What a node of PyTorch's graph says of itself. A size that may vary counts as it was when traced."""

import math
import operator
from typing import Any

import numpy as np
import torch
from torch.fx import Node

from ..._types import DType

aten, prims = torch.ops.aten, torch.ops.prims

TYPES: dict[torch.dtype, DType] = {
    torch.float32: np.dtype("f4"),
    torch.float64: np.dtype("f8"),
    torch.int32: np.dtype("i4"),
    torch.int64: np.dtype("i8"),
    torch.bool: np.dtype(bool),
}


def value_of(node: Node) -> Any:
    """A fake tensor, a tuple of them or a size; or None."""
    return node.meta.get("val")


def hint(size: Any) -> int | None:
    """None if the size depends on the data."""
    return size.node.hint if isinstance(size, torch.SymInt) else size  # type: ignore[no-any-return]


def shape_of(node: Node) -> tuple[int, ...]:
    return tuple(hint(n) or 0 for n in value_of(node).shape)


def size_of(node: Node) -> int:
    return math.prod(shape_of(node)) if isinstance(value_of(node), torch.Tensor) else 0


def memory_order(x: torch.Tensor) -> tuple[int, ...]:
    """Its axes, from the outermost."""
    return tuple(sorted(range(x.ndim), key=lambda axis: -(hint(x.stride(axis)) or 0)))


def is_row_major(node: Node) -> bool:
    shape, strides = shape_of(node), map(hint, value_of(node).stride())
    return all(shape[k] == 1 or stride == math.prod(shape[k + 1 :]) for k, stride in enumerate(strides))


def is_view(node: Node) -> bool:
    return getattr(node.target, "is_view", False) or node.target is aten._unsafe_view.default


def is_item(node: Node) -> bool:
    return node.target is operator.getitem


def checked_status(node: Node) -> Node | None:
    """The `info` of which the node makes an exception, if that is what it does."""
    if (
        node.target is torch.ops.higher_order.with_effects
        and node.args[1] is aten._linalg_check_errors.default
    ):
        return node.args[2]
    return node.args[0] if node.target is aten._linalg_check_errors.default else None
