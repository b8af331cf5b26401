"""From a user's tensors to an operator's, and back: types, batches, DTensors and `out`."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ._definitions import DEFINITIONS
from ._operators import operate
from ._steps import LinAlgError

FULL_TYPES = (torch.float32, torch.float64, torch.complex64, torch.complex128)
_HALF_TYPES = (torch.float16, torch.bfloat16)
_TYPES = (*FULL_TYPES, *_HALF_TYPES)


def check(name: str, x: Tensor, least_axes: int = 2) -> None:
    if not isinstance(x, Tensor) or x.dtype not in _TYPES:
        got = x.dtype if isinstance(x, Tensor) else type(x).__name__
        raise TypeError(f"{name}: it takes floating or complex tensors, got {got}")
    if x.ndim < least_axes:
        raise LinAlgError(
            f"{name}: an input must have at least {least_axes} axes, got shape {tuple(x.shape)}"
        )


def check_square(name: str, a: Tensor) -> None:
    check(name, a)
    if a.shape[-2] != a.shape[-1]:
        raise LinAlgError(f"{name}: the matrices must be square, got shape {tuple(a.shape)}")


def _alike(name: str, tensors: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    """With one floating type and one batch. Autograd sums each member's gradient over what they share."""
    d = DEFINITIONS[name]
    dtype, batch, are_alike = tensors[0].dtype, tensors[0].shape[:-2], True
    for k in range(1, len(tensors)):
        x, rank = tensors[k], d.ranks[k]
        if d.inputs[k].is_floating:
            check(name, x, rank)
            if x.dtype != dtype:
                dtype, are_alike = torch.promote_types(dtype, x.dtype), False
        if x.shape[:-rank] != batch:
            batch, are_alike = _broadcast(name, batch, x.shape[:-rank]), False
    if are_alike:
        return tensors
    typed = [x.to(dtype) if d.inputs[k].is_floating else x for k, x in enumerate(tensors)]
    return tuple([x.expand(*batch, *x.shape[-d.ranks[k] :]) for k, x in enumerate(typed)])


def _broadcast(name: str, a: Sequence[int], b: Sequence[int]) -> list[int]:
    """torch.broadcast_shapes costs as much as a whole small call."""
    longer, shorter = (a, b) if len(a) > len(b) else (b, a)
    batch = list(longer)
    for k in range(-len(shorter), 0):
        if batch[k] == 1:
            batch[k] = shorter[k]
        elif shorter[k] != 1 and shorter[k] != batch[k]:
            raise LinAlgError(f"{name}: the batches {tuple(a)} and {tuple(b)} do not broadcast")
    return batch


def _on_shards(
    name: str, tensors: tuple[Any, ...], parameters: tuple[Any, ...], with_status: bool
) -> list[Tensor]:
    """Each process works on its part of the batch. What is split in any other way is first gathered."""
    from torch.distributed.tensor import DTensor, Replicate, Shard

    if not all(isinstance(x, DTensor) and x.device_mesh == tensors[0].device_mesh for x in tensors):
        raise TypeError(f"{name}: if one input is a DTensor, all must be, and on one mesh")
    mesh, batch = tensors[0].device_mesh, tensors[0].shape[:-2]
    placements = []
    for axis in range(mesh.ndim):
        shards = [p for p in [x.placements[axis] for x in tensors] if type(p) is Shard and p.dim < len(batch)]
        placements.append(shards[0] if shards else Replicate())
    parts = tuple([x.redistribute(mesh, placements).to_local() for x in tensors])
    results = []
    for x in operate(name, parts, parameters, with_status):
        whole = torch.empty((*batch, *x.shape[len(batch) :]), device="meta")
        results.append(DTensor.from_local(x, mesh, placements, shape=whole.shape, stride=whole.stride()))
    return results


def run(
    name: str, tensors: tuple[Tensor, ...], parameters: tuple[Any, ...] = (), with_status: bool = False
) -> list[Tensor]:
    """The results of an operation of the table, and then its status if that is wanted."""
    check(name, tensors[0])
    if len(tensors) > 1:
        tensors = _alike(name, tensors)
    dtype = tensors[0].dtype
    if dtype in _HALF_TYPES:
        results = run(
            name, tuple([x.float() if x.dtype == dtype else x for x in tensors]), parameters, with_status
        )
        if torch.is_autocast_enabled(tensors[0].device.type):  # under which torch.linalg gives float32
            return results
        return [x.to(dtype) if x.is_floating_point() else x for x in results]
    for x in tensors:
        if type(x) is not Tensor and hasattr(x, "device_mesh"):
            return _on_shards(name, tensors, parameters, with_status)
    return list(operate(name, tensors, parameters, with_status))


def status_after_checks(result: Tensor) -> Tensor:
    """For `check_errors`, from the matrices of a call that did not raise. So only -1 is left."""
    return -result.isnan().flatten(-2).any(-1).int()


def run_ex(name: str, a: Tensor, parameters: tuple[Any, ...], check_errors: bool) -> list[Tensor]:
    results = run(name, (a,), parameters, not check_errors)
    return [*results, status_after_checks(results[0])] if check_errors else results


def _write(name: str, results: list[Tensor], out: Any) -> list[Tensor]:
    targets = list(out) if isinstance(out, (tuple, list)) else [out]
    if len(targets) != len(results):
        raise ValueError(f"{name}: `out` must hold {len(results)} tensors, got {len(targets)}")
    for x, target in zip(results, targets, strict=True):
        if not isinstance(target, Tensor):
            raise TypeError(f"{name}: `out` must hold tensors, got {type(target).__name__}")
        if (target.dtype, target.device) != (x.dtype, x.device) or (
            target.numel() and target.shape != x.shape
        ):
            raise ValueError(
                f"{name}: `out` must be {x.dtype} on {x.device}, and empty or of shape {tuple(x.shape)}; "
                f"got {target.dtype} on {target.device} of shape {tuple(target.shape)}"
            )
    return [target.resize_(x.shape).copy_(x) for x, target in zip(results, targets, strict=True)]


def deliver(name: str, results: list[Tensor], result_type: Any, out: Any, return_info: bool = False) -> Any:
    info = results.pop() if return_info else None
    if out is not None:
        results = _write(name, results, out)
    result = results[0] if result_type is None else result_type(*results)
    return (result, info) if return_info else result


def call(
    name: str, a: Tensor, parameters: tuple[Any, ...], result_type: Any, out: Any, return_info: bool
) -> Any:
    return deliver(name, run(name, (a,), parameters, return_info), result_type, out, return_info)
