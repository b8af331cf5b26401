"""The operators by name, and what the gradients share."""

import functools
from typing import Any

from torch import Tensor

from ._operator import Operator

CHECKED: dict[str, Operator] = {}
QUIET: dict[str, Operator] = {}  # those that add a status to their results


def quietly(name: str, *arguments: Any) -> Any:
    """The results, with NaN for a matrix that fails. A backward pass neither raises nor waits."""
    *results, _ = QUIET[name](*arguments)
    return results if len(results) > 1 else results[0]


def product(*factors: Tensor) -> Tensor:
    return functools.reduce(CHECKED["matmul"], factors)


def hermitian_part(x: Tensor) -> Tensor:
    return (x + x.mH) / 2


def skew_part(x: Tensor) -> Tensor:
    return (x - x.mH) / 2
