"""For each operation on stacks of matrices: the call, and well-conditioned inputs for it."""

from collections.abc import Callable
from dataclasses import dataclass

import reams
from support import positive_definite


def one_definite(rng, batch, n, dtype):
    return [positive_definite(rng, (*batch, n, n), dtype)]


@dataclass(frozen=True)
class Operation:
    function: Callable
    inputs: Callable = one_definite  # (rng, batch shape, n, dtype) -> arrays
    sizes: tuple = (3, 16, 130)  # one for each kind of kernel


OPERATIONS = {
    "eigh": Operation(reams.eigh),
    "eigvalsh": Operation(reams.eigvalsh),
}
