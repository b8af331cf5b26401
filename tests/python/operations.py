"""For each operation on stacks of matrices: the call, and well-conditioned inputs for it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import reams
from support import positive_definite, random, with_spectrum


def one_definite(rng, batch, n, dtype):
    return [positive_definite(rng, (*batch, n, n), dtype)]


def distinct_spectrum(rng, batch, n, dtype):
    return [with_spectrum(rng, np.broadcast_to(1.0 + np.arange(n), (*batch, n)), dtype)]


def system(rng, batch, n, dtype):
    return [*one_definite(rng, batch, n, dtype), random(rng, (*batch, n, 2), dtype)]


def factored_system(rng, batch, n, dtype):
    a, b = system(rng, batch, n, dtype)
    return [a, rng.integers(np.arange(n), n, (*batch, n), "i4"), b]


@dataclass(frozen=True)
class Operation:
    function: Callable
    inputs: Callable = one_definite  # (rng, batch shape, n, dtype) -> arrays
    sizes: tuple = (3, 16, 130)  # one for each kind of kernel
    steps_in: tuple = ()  # floating inputs in which it is not continuous


OPERATIONS = {
    "eigh": Operation(reams.eigh, distinct_spectrum),
    "eigvalsh": Operation(reams.eigvalsh),
    "eig": Operation(reams.eig, distinct_spectrum, (3, 16, 33)),
    "eigvals": Operation(reams.eigvals, distinct_spectrum, (3, 16)),
    "svd": Operation(reams.svd, distinct_spectrum),
    "svdvals": Operation(reams.svdvals, sizes=(3, 16)),
    "lstsq": Operation(reams.lstsq, system, (3, 16)),
    "pinv": Operation(reams.pinv, sizes=(3, 16)),
    "matrix_rank": Operation(reams.matrix_rank, sizes=(3,)),
    "cond": Operation(reams.cond, sizes=(3,)),
    "polar": Operation(reams.polar, sizes=(3, 16)),
    "nearest_rotation": Operation(reams.nearest_rotation, sizes=(3, 16)),
    "matrix_function": Operation(
        lambda a, **keywords: reams.matrix_function(a, "log", **keywords), sizes=(3, 16)
    ),
    "solve": Operation(reams.solve, system),
    "inv": Operation(reams.inv),
    "det": Operation(reams.det, lambda *shape: [one_definite(*shape)[0] / 2.3]),
    "slogdet": Operation(reams.slogdet),
    "lu_factor": Operation(reams.lu_factor),
    "lu_solve": Operation(
        lambda lu, piv, b, **keywords: reams.lu_solve((lu, piv), b, **keywords), factored_system
    ),
    "cholesky": Operation(reams.cholesky),
    "cholesky_solve": Operation(reams.cholesky_solve, system),
    "solve_triangular": Operation(reams.solve_triangular, system),
    "qr": Operation(reams.qr),
}
