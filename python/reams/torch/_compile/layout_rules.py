"""Operators that make, view, copy and join tensors. Arguments that may come by name have PyTorch's."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from ..._graph import listed
from ..._tracing.traced import Traced
from ..._types import DType
from .nodes import aten, prims
from .values import Stack, Step, Value, forced, reshaped, rule

_LONGEST_STACK = 256


def _part(x: Traced, dim: int, index: Any) -> Traced:
    return x[(slice(None),) * (dim % x.ndim) + (index,)]


# ---- From nothing ----


@rule(aten.full.default)
def _full(step: Step, size: Sequence[int], fill_value: Any, **_: Any) -> Value:
    return step.filled(size, fill_value)


@rule(aten.scalar_tensor.default)
def _scalar(step: Step, s: Any, **_: Any) -> Value:
    return step.typed(s)


@rule(aten.empty.memory_format, aten.empty_strided.default, aten.empty_permuted.default)
def _empty(step: Step, size: Sequence[int], *_: Any, **__: Any) -> Value:
    return step.filled(size, 0)


@rule(aten.new_empty.default, aten.new_empty_strided.default, is_lazy=True)
def _new_empty(step: Step, _: Value, size: Sequence[int], *__: Any, **___: Any) -> Value:
    return step.filled(size, 0)


@rule(prims.iota.default)
def _iota(own: Step, /, length: int, *, start: int, step: int, **_: Any) -> Value:
    return own.made("arange", own.dtype, count=length, start=start, step=step)


# ---- Views ----


@rule(aten.alias.default, aten.detach.default, aten.clone.default, is_lazy=True)
def _same(_: Step, x: Value, **__: Any) -> Value:
    return x


@rule(aten.view.default, aten._unsafe_view.default, aten.reshape.default, is_lazy=True)
def _view(_: Step, x: Value, size: Sequence[int]) -> Value:
    return reshaped(x, size)


@rule(aten.expand.default, is_lazy=True)
def _expand(_: Step, x: Value, size: Sequence[int], *, implicit: bool = False) -> Any:
    shape = tuple(x.shape[k - len(size)] if n == -1 else n for k, n in enumerate(size))
    return x if shape == x.shape else np.broadcast_to(forced(x), shape)


@rule(aten.permute.default)
def _permute(_: Step, x: Traced, dims: Sequence[int]) -> Value:
    return x.transpose(dims) if x.ndim > 1 else x


@rule(aten.unsqueeze.default, is_lazy=True)
def _unsqueeze(_: Step, x: Value, dim: int) -> Value:
    axis = dim % (len(x.shape) + 1)
    return reshaped(x, (*x.shape[:axis], 1, *x.shape[axis:]))


@rule(aten.squeeze.default, aten.squeeze.dim, aten.squeeze.dims, is_lazy=True)
def _squeeze(_: Step, x: Value, dim: Any = None) -> Value:
    axes = range(len(x.shape)) if dim is None else [k % max(len(x.shape), 1) for k in np.ravel(dim)]
    return reshaped(x, [n for axis, n in enumerate(x.shape) if n != 1 or axis not in axes])


@rule(aten.select.int, is_lazy=True)
def _select(_: Step, x: Value, dim: int, index: int) -> Value:
    if isinstance(x, Stack) and dim % len(x.shape) == x.axis:
        return x.parts[index]
    return _part(forced(x), dim, index)


@rule(aten.slice.Tensor)
def _slice(_: Step, x: Traced, dim: int = 0, start: Any = None, end: Any = None, step: int = 1) -> Value:
    return _part(x, dim, slice(start, end, step))


@rule(aten.unbind.int, is_lazy=True)
def _unbind(step: Step, x: Value, dim: int = 0) -> dict[int, Value]:
    return {k: _select(step, x, dim, k) for k in sorted(step.wanted)}


@rule(aten.split.Tensor, aten.split_with_sizes.default)
def _split(step: Step, x: Traced, sizes: Any, dim: int = 0) -> dict[int, Value]:
    each = [sizes] * (max(step.wanted) + 1) if isinstance(sizes, int) else sizes
    ends = [0, *itertools.accumulate(each)]
    return {k: _part(x, dim, slice(ends[k], ends[k + 1])) for k in sorted(step.wanted)}


@rule(aten.diagonal.default)
def _diagonal(_: Step, x: Traced, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Any:
    return x.diagonal(offset, dim1, dim2)


# ---- Copies ----


@rule(prims.convert_element_type.default)
def _convert(step: Step, x: Traced, _: Any) -> Value:
    return step.typed(x)


@rule(aten.copy.default)
def _copy(step: Step, x: Traced, source: Traced, non_blocking: bool = False) -> Value:
    return _expand(step, step.typed(source), x.shape)  # type: ignore[no-any-return]


@rule(prims.rev.default)
def _reverse(_: Step, x: Any, dims: Sequence[int]) -> Any:
    return np.flip(x, tuple(dims)) if x.ndim else x


@rule(aten.repeat.default)
def _repeat(_: Step, x: Traced, repeats: Sequence[int]) -> Value:
    shape = (1,) * (len(repeats) - x.ndim) + x.shape
    pairs = [(count, n) for count, n in zip(repeats, shape, strict=True)]
    spaced = x.reshape([n for count, extent in pairs for n in ((extent,) if count == 1 else (1, extent))])
    wide = [n for count, extent in pairs for n in ((extent,) if count == 1 else (count, extent))]
    return reshaped(np.broadcast_to(spaced, wide), [count * n for count, n in pairs])  # type: ignore[arg-type]


def take(x: torch.Tensor, dim: int, indices: list[int]) -> torch.Tensor:
    """An index that is known when the graph is compiled."""
    return x[(slice(None),) * dim + (indices,)]


@rule(take)
def _take(_: Step, x: Traced, dim: int, indices: list[int]) -> Value:
    return _part(x, dim, indices)


# ---- Joins ----


def _joined(parts: Sequence[Traced], dim: int) -> Any:
    return np.concatenate([x for x in parts if x.shape[dim]], dim)


@rule(aten.cat.default)
def _cat(step: Step, tensors: Sequence[Traced], dim: int = 0) -> Value:
    """That is also how PyTorch stacks."""
    parts = [step.typed(x) for x in tensors]
    shape = parts[0].shape
    if dim % len(shape) or any(x.shape != shape for x in parts):
        return _joined(parts, dim)  # type: ignore[no-any-return]
    return reshaped(Stack(parts, 0), (len(parts) * shape[0], *shape[1:]))


@rule(aten.slice_scatter.default)
def _slice_scatter(
    own: Step, /, x: Traced, source: Traced, dim: int = 0, start: Any = None, end: Any = None, step: int = 1
) -> Any:
    places, source = range(x.shape[dim])[start:end:step], own.typed(source)
    if step == 1:
        return _joined(
            [_part(x, dim, slice(places.start)), source, _part(x, dim, slice(places.stop, None))], dim
        )
    spacing = {"axis": dim, "start": places.start, "step": step, "extent": x.shape[dim]}
    is_new = own.filled([n if k == dim % x.ndim else 1 for k, n in enumerate(source.shape)], 1)
    return np.where(is_new.apply("pad", **spacing), source.apply("pad", **spacing).labelled(x.dtype), x)


@rule(aten.select_scatter.default, is_lazy=True)
def _select_scatter(step: Step, x: Value, source: Value, dim: int, index: int) -> Value:
    axis, count, entry = dim % len(x.shape), x.shape[dim], step.typed(forced(source))
    if count > _LONGEST_STACK:
        place = index % count
        return _slice_scatter(step, forced(x), np.expand_dims(entry, axis), axis, place, place + 1)  # type: ignore[no-any-return,arg-type]
    return Stack(
        [entry if k == index % count else forced(_select(step, x, axis, k)) for k in range(count)], axis
    )


@rule(aten.diagonal_scatter.default)
def _diagonal_scatter(
    step: Step, x: Any, source: Traced, offset: int = 0, dim1: int = 0, dim2: int = 1
) -> Any:
    matrices: Any = np.moveaxis(x, (dim1, dim2), (-2, -1))
    place = {"offset": offset, "rows": matrices.shape[-2], "cols": matrices.shape[-1]}
    is_new = step.filled(source.shape[-1:], 1).apply("embed_diagonal", **place)
    entries = step.typed(source).apply("embed_diagonal", **place).labelled(x.dtype)
    return np.moveaxis(np.where(is_new, entries, matrices), (-2, -1), (dim1, dim2))


@rule(aten.constant_pad_nd.default)
def _pad(step: Step, x: Traced, pad: Sequence[int], value: Any = 0) -> Value:
    """A negative width cuts."""
    for k, (before, after) in enumerate(zip(pad[::2], pad[1::2], strict=True)):
        axis = x.ndim - 1 - k
        kept = _part(x, axis, slice(max(-before, 0), x.shape[axis] + min(after, 0)))
        first, last = (
            step.filled((*x.shape[:axis], max(n, 0), *x.shape[axis + 1 :]), value) for n in (before, after)
        )
        x = _joined([first, kept, last], axis)
    return x


def identity(step: Step, n: int, dtype: DType) -> Traced:
    return step.made("eye", dtype, shape=listed((n, n)))
