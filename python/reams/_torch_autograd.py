"""A fused program as one operator of PyTorch's autograd. So are its derivatives, to any order."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ._graph import Program

Run = Callable[[Program, tuple[torch.Tensor, ...]], list[torch.Tensor]]


def _present(tensors: Sequence[torch.Tensor | None]) -> tuple[tuple[bool, ...], list[torch.Tensor]]:
    return tuple(x is not None for x in tensors), [x for x in tensors if x is not None]


def _in_places(places: Sequence[bool], tensors: list[torch.Tensor]) -> list[torch.Tensor | None]:
    remaining = iter(tensors)
    return [next(remaining) if is_filled else None for is_filled in places]


class FusedOperator(torch.autograd.Function):
    """It saves only its inputs, from which a derivative works out what it needs again."""

    @staticmethod
    def forward(ctx: Any, run: Run, program: Program, *tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
        results = run(program, tensors)
        ctx.run, ctx.program = run, program
        ctx.are_floating = [x.is_floating_point() or x.is_complex() for x in results]
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*tensors)
        ctx.save_for_forward(*tensors)
        ctx.mark_non_differentiable(*itertools.compress(results, [not each for each in ctx.are_floating]))
        return tuple(results)

    @staticmethod
    def backward(ctx: Any, *cotangents: torch.Tensor | None) -> tuple[torch.Tensor | None, ...]:
        wanted, (given, seeds) = ctx.needs_input_grad[2:], _present(cotangents)
        if not seeds:
            return (None,) * len(ctx.needs_input_grad)
        gradients = ctx.run(ctx.program.pull_back(wanted, given), (*ctx.saved_tensors, *seeds))
        return None, None, *_in_places(wanted, gradients)

    @staticmethod
    def jvp(ctx: Any, _run: None, _program: None, *tangents: torch.Tensor | None) -> Any:
        given, seeds = _present(tangents)
        primals = [torch.autograd.forward_ad.unpack_dual(x).primal for x in ctx.saved_tensors]
        changes = ctx.run(ctx.program.push_forward(given), (*primals, *seeds))
        return tuple(_in_places(ctx.are_floating, changes))
