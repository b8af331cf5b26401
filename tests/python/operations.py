"""For each operation on stacks of matrices: the call, and well-conditioned inputs for it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import reams
from support import adjoint, exact, positive_definite, random, with_spectrum


def one_definite(rng, batch, n, dtype):
    return [positive_definite(rng, (*batch, n, n), dtype)]


def distinct_spectrum(rng, batch, n, dtype):
    return [with_spectrum(rng, np.broadcast_to(1.0 + np.arange(n), (*batch, n)), dtype)]


def system(rng, batch, n, dtype):
    return [*one_definite(rng, batch, n, dtype), random(rng, (*batch, n, 2), dtype)]


def factored_system(rng, batch, n, dtype):
    a, b = system(rng, batch, n, dtype)
    return [a, rng.integers(np.arange(n), n, (*batch, n), "i4"), b]


def pencil(rng, batch, n, dtype):
    """With eigenvalues 1, 2, ..., n."""
    (a,), (b,) = distinct_spectrum(rng, batch, n, dtype), one_definite(rng, batch, n, dtype)
    factor = np.linalg.cholesky(exact(b))
    return [(factor @ a @ adjoint(factor)).astype(dtype), b]


def generator(rng, batch, n, dtype):
    return [random(rng, (*batch, n, n), dtype) / max(n, 1) ** 0.5]


def graded_diagonal(rng, batch, n, dtype):
    """So that rounding decides no pivot."""
    (a,), sizes = one_definite(rng, batch, n, dtype), rng.permutation(n) + 1.0
    return [(a / 16 + np.diag(sizes)).astype(dtype)]


def indefinite(rng, batch, n, dtype):
    """Its largest entries are on the antidiagonal, so most of its pivots are pairs."""
    return [(one_definite(rng, batch, n, dtype)[0] / 8 + 2 * np.eye(n)[::-1]).astype(dtype)]


def factored_indefinite_system(rng, batch, n, dtype):
    return [*reams.ldl_factor(*indefinite(rng, batch, n, dtype)), random(rng, (*batch, n, 2), dtype)]


def bands(rng, batch, n, dtype):
    """Well conditioned, and yet the first step swaps."""
    below, diagonal, above = (random(rng, (*batch, n - k), dtype) / 8 for k in (1, 0, 1))
    below[..., :1], diagonal[..., 2:], above[..., :1] = 2, diagonal[..., 2:] + 2, 2
    return [below, diagonal, above, random(rng, (*batch, n, 2), dtype)]


def reflectors(rng, batch, n, dtype):
    packed, tau = np.linalg.qr(random(rng, (*batch, n + 2, n), dtype), "raw")
    return [packed.swapaxes(-1, -2).copy(), tau]


@dataclass(frozen=True)
class Operation:
    function: Callable
    inputs: Callable = one_definite  # (rng, batch shape, n, dtype) -> arrays
    sizes: tuple = (3, 16, 130)  # one for each kind of kernel
    steps_in: tuple = ()  # floating inputs in which it is not continuous
    takes_a_matrix: bool = True  # its first input may be any square matrix


OPERATIONS = {
    "eigh": Operation(reams.eigh, distinct_spectrum),
    "eigvalsh": Operation(reams.eigvalsh),
    "eig": Operation(reams.eig, distinct_spectrum, (3, 16, 33)),
    "eigvals": Operation(reams.eigvals, distinct_spectrum, (3, 16)),
    "svd": Operation(reams.svd, distinct_spectrum),
    "svdvals": Operation(reams.svdvals, sizes=(3, 16)),
    "lstsq": Operation(reams.lstsq, system, (3, 16)),
    "solve_lstsq": Operation(reams.solve_lstsq, system, (3,)),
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
    "lu": Operation(reams.lu, indefinite, (3, 16)),
    "cholesky_inverse": Operation(reams.cholesky_inverse, sizes=(3, 16)),
    "householder_product": Operation(reams.householder_product, reflectors, (3, 16), takes_a_matrix=False),
    "pivoted_cholesky": Operation(reams.pivoted_cholesky, graded_diagonal),
    "ldl_factor": Operation(reams.ldl_factor, indefinite),
    "ldl_solve": Operation(
        lambda ld, pivots, b, **keywords: reams.ldl_solve((ld, pivots), b, hermitian=False, **keywords),
        factored_indefinite_system,
        (3, 16),
        takes_a_matrix=False,
    ),
    "solve_tridiagonal": Operation(reams.solve_tridiagonal, bands, takes_a_matrix=False),
    "generalized_eigh": Operation(reams.generalized_eigh, pencil, (3, 16)),
    "generalized_eigvalsh": Operation(reams.generalized_eigvalsh, pencil, (3,)),
    "expm": Operation(reams.expm, generator),
}
ON_ANY_MATRIX = {name: operation for name, operation in OPERATIONS.items() if operation.takes_a_matrix}
