"""A program on Dask's arrays: a task for each block, along axes that the program neither mixes nor sums."""

import itertools
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import dask.array as da
from dask.highlevelgraph import HighLevelGraph

from ._frameworks import NUMPY
from ._graph import Form, Program
from ._tracing.trace import adopted, placed
from ._types import DTYPES, Array


class _Split(NamedTuple):
    """An axis of an input that is in chunks, and where it is in each input and output that has it."""

    input: int
    axis: int
    of_inputs: list[int | None]
    of_outputs: list[int | None]


def _changed_axes(before: Sequence[Form], after: Sequence[Form]) -> list[int | None]:
    return [
        next((axis for axis, extent in enumerate(old) if extent != new[axis]), None)
        for (_, old), (_, new) in zip(before, after, strict=True)
    ]


def _split(program: Program, k: int, axis: int, shape: tuple[int, ...]) -> _Split:
    try:
        wider = program.resized(k, axis, shape[axis] + 1)
    except ValueError as error:
        raise ValueError(
            f"axis {axis} of shape {shape} is in chunks, but {str(error).removeprefix('program_resize: ')}; "
            f"do that outside the traced function, or use rechunk({{{axis}: -1}})"
        ) from None
    of_inputs = _changed_axes(program.input_forms, wider.input_forms)
    return _Split(k, axis, of_inputs, _changed_axes(program.forms, wider.forms))


def _find_splits(program: Program, arrays: Sequence[Array]) -> list[_Split]:
    splits: list[_Split] = []
    for k, x in enumerate(arrays):
        for axis in range(x.ndim):
            if x.numblocks[axis] > 1 and not any(split.of_inputs[k] == axis for split in splits):
                splits.append(_split(program, k, axis, x.shape))
    return splits


def _run_block(*blocks: Array, program: Program, places: Sequence[tuple[int, int]]) -> list[Array]:
    pairs = [adopted("a block", x)[:2] for x in blocks]
    for k, axis in places:
        program = program.resized(k, axis, blocks[k].shape[axis])
    framework, like = next((pair for pair in pairs if pair[0] is not NUMPY), pairs[0])
    return framework.run_program(program, placed(framework, like, pairs))


def _result(tasks: Array, k: int, form: Form, axes: Sequence[int | None], like: Array) -> Array:
    """Output k of the tasks. Along a split that it lacks, every task gives the same."""
    name, (dtype, shape) = f"{tasks.name}-{k}", form
    chunks = [tasks.chunks[axes.index(axis)] if axis in axes else (n,) for axis, n in enumerate(shape)]
    layer = {
        (name, *block): (operator.getitem, (tasks.name, *(0 if i is None else block[i] for i in axes)), k)
        for block in itertools.product(*(range(len(each)) for each in chunks))
    }
    meta = da.utils.meta_from_array(like, len(shape), DTYPES[dtype])
    return da.Array(HighLevelGraph.from_collections(name, layer, [tasks]), name, tuple(chunks), meta=meta)


def run_by_blocks(program: Program, arrays: Sequence[Array]) -> list[Any]:
    splits, like = _find_splits(program, arrays), arrays[0]._meta

    def labels(k: int) -> list[str]:
        axes = [split.of_inputs[k] for split in splits]
        return [
            f"split{axes.index(axis)}" if axis in axes else f"{k}.{axis}" for axis in range(arrays[k].ndim)
        ]

    tasks = da.blockwise(
        _run_block,
        [f"split{i}" for i in range(len(splits))],
        *(item for k, x in enumerate(arrays) for item in (x, labels(k))),
        concatenate=True,
        token="program",
        meta=like,
        program=program,
        places=[split[:2] for split in splits],
    )
    return [
        _result(tasks, k, form, [split.of_outputs[k] for split in splits], like)
        for k, form in enumerate(program.forms)
    ]
