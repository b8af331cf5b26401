"""The one primitive by which JAX runs a program, and its rules."""

import functools
from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from .. import _core
from .._graph import Graph, Program
from .._types import DTYPES, Array
from ._calls import Call, batched, call_of, change, in_type, transposed

if jax.__version_info__ < (0, 10):
    raise ImportError(f"reams.jax needs JAX 0.10 or later, but found {jax.__version__}")

_TARGET = "reams_program"
_primitive = Primitive("reams")
_primitive.multiple_results = True


def _varying_alike(arrays: Sequence[Array]) -> list[Array]:
    """Under shard_map, the operands of a primitive must differ along the same axes of the mesh."""
    each = [jax.typeof(x).manual_axis_type.varying for x in arrays]
    every = frozenset().union(*each)
    return [
        x if own == every else jax.lax.pcast(x, tuple(every - own), to="varying")
        for x, own in zip(arrays, each, strict=True)
    ]


def run(program: Program, arrays: Sequence[Array], keeps_results: bool = False) -> list[Array]:
    """Where JAX has no types of 64 bits, the program's are narrowed at both ends."""
    graph, narrow = Graph(), jax.dtypes.canonicalize_dtype
    inputs = [graph.input(narrow(DTYPES[dtype]), shape) for dtype, shape in program.input_forms]
    widened = [
        in_type(graph, x, DTYPES[form[0]]) for x, form in zip(inputs, program.input_forms, strict=True)
    ]
    outputs = [in_type(graph, x, narrow(DTYPES[x[1]])) for x in graph.call(program, widened)]
    return _bind(call_of(graph, inputs, outputs, keeps_results=keeps_results), *_varying_alike(arrays))


def _bind(call: Call, *arrays: Array) -> list[Array]:
    return list(_primitive.bind(*arrays, call=call))


# ---- Running ----


@functools.lru_cache(1024)
def _compiled(call: Call) -> Callable[..., list[Array]]:
    return jax.jit(functools.partial(_bind, call))  # type: ignore[no-any-return]


@_primitive.def_impl
def _evaluate(*arrays: Array, call: Call) -> list[Array]:
    with jax.disable_jit(False):
        return _compiled(call)(*arrays)


@_primitive.def_abstract_eval
def _result_types(first: Any, *_: Any, call: Call) -> list[Any]:
    whole = jax.NamedSharding(jax.sharding.get_abstract_mesh(), jax.P())
    return [
        first.update(shape=shape, dtype=DTYPES[dtype], weak_type=False, sharding=whole)
        for dtype, shape in call.program.forms
    ]


def _lower(context: Any, *operands: Any, call: Call) -> Any:
    return jax.ffi.ffi_lowering(_TARGET)(context, *operands, program=call.saved)


for _platform, _handler in _core.xla_handlers().items():
    jax.ffi.register_ffi_target(_TARGET, _handler, _platform)
    mlir.register_lowering(_primitive, _lower, _platform.lower())


# ---- Transformations ----


def _batch(
    arrays: Sequence[Array], axes: Sequence[int | None], *, call: Call
) -> tuple[list[Array], list[int]]:
    are_batched = tuple(axis is not None for axis in axes)
    moved = [x if axis is None else jnp.moveaxis(x, axis, 0) for x, axis in zip(arrays, axes, strict=True)]
    results = _bind(batched(call, are_batched, next(compress(moved, are_batched)).shape[0]), *moved)
    return results, [0] * len(results)


def _are_given(seeds: Sequence[Any]) -> tuple[bool, ...]:
    return tuple(type(x) is not ad.Zero and x.dtype != jax.dtypes.float0 for x in seeds)


def _differentiate(arrays: Sequence[Array], tangents: Sequence[Any], *, call: Call) -> tuple[Any, Any]:
    results = _bind(call, *arrays)
    given = tuple(each and k not in call.kept for k, each in enumerate(_are_given(tangents)))
    changes = [ad.Zero(jax.typeof(x).to_tangent_aval()) for x in results]
    if any(given) and any(call.floating_results):
        found = iter(
            _bind(change(call, given), *arrays, *results * call.keeps_results, *compress(tangents, given))
        )
        changes = [
            next(found) if moves else x for x, moves in zip(changes, call.floating_results, strict=True)
        ]
    return results, changes


def _transpose(cotangents: Sequence[Any], *arrays: Any, call: Call) -> list[Array | None]:
    is_linear, given = tuple(map(ad.is_undefined_primal, arrays)), _are_given(cotangents)
    if not any(given):
        return [None] * len(arrays)
    backward, is_known = transposed(call, is_linear, given)
    found = iter(_bind(backward, *compress(arrays, is_known), *compress(cotangents, given)))
    return [next(found) if each else None for each in is_linear]


batching.primitive_batchers[_primitive] = _batch
ad.primitive_jvps[_primitive] = _differentiate
ad.primitive_transposes[_primitive] = _transpose
