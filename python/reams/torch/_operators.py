"""Steps as operators (torch.ops.reams), with their shapes, derivatives and rules for vmap.

An operation is NAME, or NAME_ex with its status. Every derivative is the one operator `derivative`.
"""

import functools
import json
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._C import _functorch
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad

from .._core import is_eager_torch
from ._definitions import DEFINITIONS, Definition
from ._steps import Step, Sweep, parse_step

Tensors = tuple[Tensor, ...]
Rule = Callable[..., Sequence[Tensor]]  # of a step, its tensors, after whatever PyTorch puts first

_library = torch.library.Library("reams", "DEF")
_OPERATORS: dict[tuple[str, bool], Any] = {}

_is_transforming = torch._C._are_functorch_transforms_active


def operate(name: str, tensors: Tensors, parameters: tuple[Any, ...], with_status: bool) -> Sequence[Tensor]:
    """The results, and then the status if it is wanted."""
    if torch.compiler.is_compiling():
        return _dispatch_operation(name, tensors, parameters, with_status)
    return _take(Step(name, parameters, with_status), tensors)


def _dispatch_operation(
    name: str, tensors: Tensors, parameters: tuple[Any, ...], with_status: bool
) -> Tensors:
    results = _OPERATORS[name, with_status](*tensors, *parameters)
    return results if isinstance(results, tuple) else (results,)


def _dispatch(step: Step, tensors: Tensors) -> Sequence[Tensor]:
    if step.sweeps:
        return torch.ops.reams.derivative.default(tensors, json.dumps(step))  # type: ignore[no-any-return]
    return _dispatch_operation(step.name, tensors, step.parameters, step.with_status)


def _take(step: Step, tensors: Tensors) -> Sequence[Tensor]:
    """The dispatcher is much of a small call's cost, so it is left out where only autograd is watching."""
    if _is_transforming() or not is_eager_torch(tensors):
        return _dispatch(step, tensors)
    if torch.is_grad_enabled() and torch._C._any_requires_grad(*tensors):
        return Reams.apply(step, Step.run, *tensors)  # type: ignore[no-any-return]
    return step.run(tensors)


# ---- Autograd ----


class Reams(torch.autograd.function._SingleLevelFunction):
    """A step in autograd's graph. Each level of torch.func gets one, as from PyTorch's own operators."""

    @staticmethod
    def forward(ctx: Any, step: Step, run: Rule, *tensors: Tensor) -> Tensors:
        results = tuple(run(step, tensors))
        kept = step.kept(tensors, results)
        ctx.step = step
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*kept)
        if run is not Step.run:  # which forward mode never takes
            ctx.save_for_forward(*kept)
            ctx.are_floating = [x.is_floating_point() or x.is_complex() for x in results]
            ctx.dtypes = [x.dtype for x in tensors]
        return results

    @staticmethod
    def backward(ctx: Any, *cotangents: Tensor | None) -> tuple[Tensor | None, ...]:
        step, are_live = ctx.step, ctx.needs_input_grad[2:]
        varied, read = step.variables(are_live), tuple([k for k, x in enumerate(cotangents) if x is not None])
        gradients: list[Tensor | None] = [None] * len(are_live)
        if varied and read:
            tensors = (*ctx.saved_tensors, *[cotangents[k] for k in read])
            for k, x in zip(varied, _take(step.derivative(Sweep(False, varied, read)), tensors), strict=True):
                gradients[k] = x
        return None, None, *gradients

    @staticmethod
    def jvp(ctx: Any, _step: None, _run: None, *tangents: Any) -> tuple[Tensor | None, ...]:
        varied = ctx.step.variables([x is not None for x in tangents])
        read = tuple([k for k, is_floating in enumerate(ctx.are_floating) if is_floating])
        changes: list[Tensor | None] = [None] * len(ctx.are_floating)
        if varied and read:
            with forward_ad._set_fwd_grad_enabled(True):  # for the outer levels of torch.func
                primals = [forward_ad.unpack_dual(x, level=0).primal for x in ctx.saved_tensors]
                tensors = (*primals, *[tangents[k].to(ctx.dtypes[k]) for k in varied])
                found = _dispatch(ctx.step.derivative(Sweep(True, varied, read)), tensors)
            for k, x in zip(read, found, strict=True):
                changes[k] = x
        return tuple(changes)


def _under_autograd(op: Any, keys: Any, step: Step, tensors: Tensors) -> Sequence[Tensor]:
    """Even with no gradient in sight, since nothing cheap tells of a tangent while a compiler traces."""
    reverse_is_on, forward_is_on = torch.is_grad_enabled(), torch._C._is_fwd_grad_enabled()

    def go_on(step: Step, tensors: Tensors) -> Sequence[Tensor]:
        arguments = (tensors, json.dumps(step)) if step.sweeps else (*tensors, *step.parameters)
        with torch._C._AutoDispatchBelowAutograd():
            results = op.redispatch(keys & torch._C._after_autograd_keyset, *arguments)
        return [results] if isinstance(results, Tensor) else results

    def go_on_to_outer_levels(step: Step, tensors: Tensors) -> Sequence[Tensor]:
        with torch.set_grad_enabled(reverse_is_on), forward_ad._set_fwd_grad_enabled(forward_is_on):
            return go_on(step, tensors)

    with enable_single_level_autograd_function():
        return Reams.apply(step, go_on_to_outer_levels if _is_transforming() else go_on, *tensors)  # type: ignore[no-any-return]


# ---- Mapped axes, which become the first of the batch ----


def _under_vmap(step: Step, tensors: Tensors) -> Sequence[Tensor]:
    """As PyTorch's own rules go. In older versions, one given to `register_vmap` would hide from autograd."""
    level = _functorch.current_level()
    pairs = [_functorch._unwrap_batched(x, level) for x in tensors]
    sizes = [x.shape[axis] for x, axis in pairs if axis is not None]
    with torch._C._ExcludeDispatchKeyGuard(torch._C.DispatchKeySet(torch.DispatchKey.FuncTorchBatched)):
        if not sizes:
            return _dispatch(step, tensors)
        stacks = [x.expand(sizes[0], *x.shape) if axis is None else x.movedim(axis, 0) for x, axis in pairs]
        results = _dispatch(step, tuple(stacks))
    return [_functorch._add_batch_dim(x, 0, level) for x in results]


def _under_batched_gradients(step: Step, tensors: Tensors) -> Sequence[Tensor]:
    """For the older vmap behind `is_grads_batched` and `vectorize`. Its levels count from 1, and a tensor is
    repeated to the size that is asked for only if it lacks the level."""
    mapped = next(filter(_functorch.is_legacy_batchedtensor, tensors))
    sizes = ((level, len(torch._remove_batch_dim(mapped, level, 0, 0))) for level in range(1, 64))
    level, size = next((level, size) for level, size in sizes if size)
    results = _dispatch(step, tuple([torch._remove_batch_dim(x, level, size, 0) for x in tensors]))
    return [torch._add_batch_dim(x, 0, level) for x in results]


# ---- Registration ----


def _register(name: str, schema: str, waits: bool, adapted: Callable[..., Callable[..., Any]]) -> Any:
    """`adapted` turns a rule into a function of the operator's own arguments, after a number of others."""
    tags = [torch.Tag.pt2_compliant_tag, torch.Tag.flexible_layout]
    if waits and hasattr(torch.Tag, "cudagraph_unsafe"):  # from PyTorch 2.8
        tags.append(torch.Tag.cudagraph_unsafe)
    _library.define(name + schema, tags=tags)
    op = getattr(torch.ops.reams, name).default
    for key in "CPU", "CUDA":
        _library.impl(name, adapted(Step.run), key)
    _library.impl(name, adapted(functools.partial(_under_autograd, op), 1), "Autograd", with_keyset=True)
    _library.impl(name, adapted(_under_vmap), "FuncTorchBatched")
    _library.impl(name, adapted(_under_batched_gradients), "Batched")
    torch.library.register_fake(op, adapted(Step.imagine), lib=_library)
    return op


def _register_operation(d: Definition, with_status: bool) -> None:
    count, results = len(d.inputs), len(d.results) + with_status

    def adapted(rule: Rule, before: int = 0) -> Callable[..., Any]:
        def function(*arguments: Any) -> Any:
            step = Step(d.name, arguments[before + count :], with_status)
            found = rule(*arguments[:before], step, arguments[before : before + count])
            return tuple(found) if results > 1 else found[0]

        return function

    given = [*(f"Tensor {x.name}" for x in d.inputs), *d.parameters]
    schema = f"({', '.join(given)}) -> ({', '.join(['Tensor'] * results)})"
    waits = d.can_fail and not with_status
    _OPERATORS[d.name, with_status] = _register(d.name + "_ex" * with_status, schema, waits, adapted)


def _for_derivatives(rule: Rule, _before: int = 0) -> Callable[..., list[Tensor]]:
    return lambda *arguments: list(rule(*arguments[:-2], parse_step(arguments[-1]), tuple(arguments[-2])))


_register("derivative", "(Tensor[] tensors, str step) -> Tensor[]", False, _for_derivatives)
for _d in DEFINITIONS.values():
    for _with_status in [False, True][: 1 + _d.has_status]:
        _register_operation(_d, _with_status)
