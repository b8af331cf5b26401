"""The calls that Reams runs faster than PyTorch, with the cost of passing through Python included."""

import functools
import math
from collections.abc import Sequence

import torch
from torch import Tensor

# Pairs of an order, and the least batch that gains up to it. A matrix's order is its longer side.
Steps = tuple[tuple[int, float], ...]

# From `bench/torch_calls.py enable --everywhere`, in the worst type, and within the reach of AVX2's lanes.
_CPU: dict[str, Steps] = {
    "eigh": ((4, 16), (32, 8), (56, 16)),
    "svd": ((4, 16), (32, 8), (56, 16)),
    "qr": ((4, 64), (32, 32)),
    "cholesky": ((8, 256), (31, 64)),
    "lu_factor": ((8, 1024), (31, 256)),
    "det": ((15, math.inf), (31, 1024)),
    "inv": ((31, 4),),
    "solve": ((4, 2048), (8, 256), (31, 64)),
    "substitute": ((8, 512),),
    "lstsq": ((8, 64),),
    "bmm": ((7, 256),),
}

# From the same on an H200, and the H100's grid. No substitution gains what our wait for its status costs.
_GPU: dict[str, Steps] = {
    "eigh": ((128, 1), (512, 16)),
    "svd": ((1024, 1),),
    "qr": ((128, 1),),
    "cholesky": ((4, 65536), (16, 16384), (32, 4096), (64, 1024), (128, 256)),
    "lu_factor": ((31, math.inf), (63, 4096), (128, 256)),
    "det": ((31, 65536), (63, 4096), (128, 256)),
    "inv": ((128, 1),),
    "solve": ((8, 65536), (16, 16384), (32, 4096), (63, 256), (128, 16)),
    "bmm": ((16, 16),),
}


def gains(name: str, a: Tensor, columns: int = 0) -> bool:
    """For the matrices `a`, and right-hand sides with that many columns."""
    return gains_for(name, a.is_cuda, a.dtype, a.shape, columns)


@functools.lru_cache(1024)
def gains_for(name: str, is_cuda: bool, dtype: torch.dtype, shape: Sequence[int], columns: int = 0) -> bool:
    if len(shape) < 2:
        return False
    batch, order = math.prod(shape[:-2]), max(*shape[-2:], columns)
    if is_cuda and ((dtype.is_complex and order > 32) or (shape[-2] != shape[-1] and order > 128)):
        return False  # these have not been timed against PyTorch
    steps = (_GPU if is_cuda else _CPU).get(name, ())
    return next((batch >= least for largest, least in steps if order <= largest), False)
