"""Dask's arrays: each chunk of the batch becomes a task, and nothing runs until the user computes."""

import functools
import operator
from collections.abc import Sequence
from typing import Any

import dask.array as da
import numpy as np

from ._core import Context, infer, infer_batch
from ._dask_programs import run_by_blocks
from ._dispatch import call, gather, run
from ._frameworks import Package
from ._graph import Program
from ._types import DTYPES, Arguments, Array, DType, arithmetic_type
from ._views import reduction_arguments

# A label for each axis. Those of the batch count back from its last, as broadcasting does.
Labels = tuple[str, ...]


def _batch(count: int) -> Labels:
    return tuple(f"batch{axis}" for axis in range(-count, 0))


def _einsum_labels(subscripts: str, arrays: Sequence[Array], ndim: int) -> tuple[list[Labels], Labels]:
    def labels(term: str, axes: int) -> Labels:
        head, _, tail = term.partition("...")
        return (*head, *_batch(axes - len(head + tail)), *tail)

    terms, arrow, result = subscripts.replace(" ", "").partition("->")
    if not arrow:
        result = "..." + "".join(sorted(c for c in terms if c.isalpha() and terms.count(c) == 1))
    return [labels(term, x.ndim) for term, x in zip(terms.split(","), arrays, strict=True)], labels(
        result, ndim
    )


def _labels(
    name: str, arrays: tuple[Array, ...], arguments: Arguments, ndim: int
) -> tuple[list[Labels], Labels]:
    """Those of each input, and those that the results begin with. Chunks may split only the latter."""
    if name == "einsum" and arguments:
        return _einsum_labels(str(arguments["subscripts"]), arrays, ndim)
    *depths, depth = infer_batch(name, arrays, arguments)
    inputs = [
        (*_batch(own), *(f"{k}.{axis}" for axis in range(own, x.ndim)))
        for k, (x, own) in enumerate(zip(arrays, depths, strict=True))
    ]
    return inputs, _batch(depth)


def _reduce_chunk(name: str, arguments: Any, x: Array, axis: Sequence[int], keepdims: bool) -> Array:
    own = reduction_arguments(axis, keepdims)
    return call(name, (x,), arguments | own, None, None, False, arithmetic_type)


def _reduce(name: str, a: Array, arguments: Any, dtype: DType) -> Array:
    """A sum is the sum of the chunks' sums, and so for norms; but counts of non-zeros add up."""
    axes = tuple(int(axis) for axis in arguments["axes"].split(",") if axis) if "axes" in arguments else None
    each = functools.partial(_reduce_chunk, name, arguments)
    together = functools.partial(_reduce_chunk, "sum", {}) if arguments.get("p") == 0 else each
    return da.reduction(a, each, together, axes, arguments.get("keep_axes") == "yes", dtype, name=name)


def _run_chunk(*chunks: Array, operation: str, arguments: Arguments, outputs: Sequence[Any]) -> list[Array]:
    return run(operation, *gather(operation, chunks), arguments, outputs)


def _stand_in(name: str, x: Array) -> Array:
    """An array of the same form that takes no memory."""
    if np.isnan(x.shape).any():
        raise ValueError(f"{name}: the shape must be known, got {x.shape}; call compute_chunk_sizes()")
    return np.broadcast_to(np.zeros((), x.dtype), x.shape)


class Dask(Package):
    name, module_name = "Dask", "dask.array"
    writable = False

    def device(self, array: Array) -> str:
        return "cpu"  # where the graph is; each task runs where its chunk is

    def shape(self, array: Array) -> Sequence[int]:
        return _stand_in("a traced function", array).shape  # type: ignore[no-any-return]

    def convert(self, array: Array, dtype: DType) -> Array:
        return array.astype(dtype)

    def from_numpy(self, array: Array, like: Array) -> Array:
        return da.from_array(array, chunks=-1)

    def share(self, array: Array, device: str, stream: int, writing: bool) -> Any:
        raise TypeError("a Dask array cannot be used here; compute it first")

    def run(
        self,
        name: str | Program,
        arrays: Sequence[Array],
        arguments: Arguments,
        outputs: Sequence[Any],
        ctx: Context | None = None,
    ) -> list[Any]:
        if isinstance(name, Program):
            return run_by_blocks(name, arrays)
        stand_ins = tuple(_stand_in(name, x) for x in arrays)
        forms = infer(name, stand_ins, arguments)
        if name in ("sum", "vector_norm"):
            return [_reduce(name, arrays[0], arguments or {}, DTYPES[forms[0][0]])]
        inputs, kept = _labels(name, stand_ins, arguments, len(forms[0][1]))
        for x, labels in zip(arrays, inputs, strict=True):
            if split := [
                axis for axis in range(x.ndim) if x.numblocks[axis] > 1 and labels[axis] not in kept
            ]:
                raise ValueError(
                    f"{name}: only the batch may be in chunks, but so is axis {split[0]} of shape {x.shape}; "
                    f"use rechunk({dict.fromkeys(split, -1)})"
                )
        pairs = [item for pair in zip(arrays, inputs, strict=True) for item in pair]
        like = arrays[0]._meta
        settings = {"operation": name, "arguments": arguments, "outputs": tuple(outputs)}
        both = da.blockwise(_run_chunk, kept, *pairs, concatenate=True, token=name, meta=like, **settings)

        def result(position: int, dtype: int, shape: tuple[int, ...]) -> Array:
            added = {f"result.{axis}": shape[axis] for axis in range(len(kept), len(shape))}
            meta = da.utils.meta_from_array(like, len(shape), DTYPES[dtype])
            return da.blockwise(
                operator.getitem, (*kept, *added), both, kept, position, None, new_axes=added, meta=meta
            )

        return [out if out is False else result(k, *forms[k]) for k, out in enumerate(outputs)]
