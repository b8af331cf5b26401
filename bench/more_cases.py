"""The operations that NumPy lacks, for bench/more.py: inputs, checks, and each peer's usual way."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg

import reams
from cases import Array, Random, adjoint, definite, drift, hermitian, inverse_error, norm

Way = Callable[..., Any]  # from a peer's module, and then the inputs


@dataclass(frozen=True)
class Case:
    inputs: Callable[[Random], Sequence[Array]]
    errors: Callable[..., Sequence[Array]]  # as in cases.py
    peers: dict[str, Sequence[Way]]  # of a peer's ways, the fastest counts
    call: Callable[..., Any] | None = None  # if it is not the function of that name


def by_lapack(name: str, **keywords: Any) -> Way:
    """A loop over SciPy's bare wrapper, which is often faster than its function."""

    def loop(_: Any, *stacks: Array) -> list[Any]:
        (routine,) = scipy.linalg.get_lapack_funcs([name], stacks)
        return [routine(*member, **keywords) for member in zip(*stacks, strict=True)]

    return loop


def eigh_by_cholesky(cholesky: Way, substitute: Way, eigh: Way, a: Any, b: Any) -> tuple[Any, Any]:
    """`substitute` takes the triangle, the right-hand sides, and whether the triangle is the lower."""
    factor = cholesky(b)
    w, v = eigh(substitute(factor, substitute(factor, a, True).swapaxes(-1, -2), True))
    return w, substitute(factor.swapaxes(-1, -2), v, False)


def torch_pencil(torch: Any, a: Any, b: Any) -> Any:
    linalg = torch.linalg
    return eigh_by_cholesky(
        lambda b: linalg.cholesky_ex(b).L,
        lambda t, x, lower: linalg.solve_triangular(t, x, upper=not lower),
        linalg.eigh,
        a,
        b,
    )


def cupy_pencil(cupy: Any, a: Any, b: Any) -> Any:
    basis = cupy.linalg.inv(cupy.linalg.cholesky(b)).swapaxes(-1, -2)
    w, v = cupy.linalg.eigh(basis.swapaxes(-1, -2) @ a @ basis)
    return w, basis @ v


def jax_pencil(jax: Any, a: Any, b: Any) -> Any:
    linalg, substitute = jax.numpy.linalg, jax.scipy.linalg.solve_triangular
    return eigh_by_cholesky(
        linalg.cholesky, lambda t, x, lower: substitute(t, x, lower=lower), linalg.eigh, a, b
    )


def pencil_errors(a: Array, b: Array, w: Array, v: Array) -> list[Array]:
    return [
        norm(a @ v - b @ v * w[:, None]) / (norm(a) * norm(v)),
        norm(adjoint(v) @ b @ v - np.eye(a.shape[-1])),
    ]


def residual(a: Array, b: Array, x: Array) -> list[Array]:
    return [norm(a @ x - b) / (norm(a) * norm(x))]


def ldl_errors(a: Array, ld: Array, pivots: Array) -> list[Array]:
    return inverse_error(a, reams.ldl_solve((ld, pivots.astype(int)), np.eye(a.shape[-1])))


def factor_and_solve(a: Any, b: Any, return_info: bool) -> Any:
    return reams.ldl_solve(reams.ldl_factor(a, return_info=True)[0], b, return_info=return_info)


def pivoted_errors(a: Array, factor: Array, order: Array, _: Array) -> list[Array]:
    rows, members = order.astype(int), np.arange(len(a))[:, None, None]
    return [norm(factor @ adjoint(factor) - a[members, rows[..., None], rows[:, None]]) / norm(a)]


def bands(random: Random) -> list[Array]:
    a = random()
    return [a.diagonal(-1, 1, 2), a.diagonal(0, 1, 2), a.diagonal(1, 1, 2), random()[..., :1]]


def band_errors(below: Array, diagonal: Array, above: Array, b: Array, x: Array) -> list[Array]:
    a, k = diagonal[..., None] * np.eye(diagonal.shape[-1]), np.arange(below.shape[-1])
    a[:, k + 1, k], a[:, k, k + 1] = below, above
    return residual(a, b, x)


def jax_bands(jax: Any, below: Any, diagonal: Any, above: Any, b: Any) -> Any:
    pad = jax.numpy.pad
    return jax.lax.linalg.tridiagonal_solve(
        pad(below, [(0, 0), (1, 0)]), diagonal, pad(above, [(0, 0), (0, 1)]), b
    )


def reflectors(random: Random) -> list[Array]:
    a = random()
    a = a / a.shape[-1] ** 0.5
    return [a, 2 / (1 + (np.abs(np.tril(a, -1)) ** 2).sum(-2))]


def exponential_errors(a: Array, x: Array) -> list[Array]:
    """Against the series itself, which for such matrices is more accurate than SciPy."""
    series = identity = np.eye(a.shape[-1])
    for k in range(40, 0, -1):
        series = identity + a @ series / k
    return [norm(x - series) / norm(x)]


def generator(random: Random) -> list[Array]:
    """Its eigenvalues fill the unit disc."""
    a = random()
    return [a / a.shape[-1] ** 0.5]


CASES = {
    "expm": Case(
        generator,
        exponential_errors,
        {
            "numpy": [lambda _, a: scipy.linalg.expm(a)],
            "torch": [lambda torch, a: torch.linalg.matrix_exp(a)],
            "jax": [lambda jax, a: jax.scipy.linalg.expm(a)],
        },
    ),
    "generalized_eigh": Case(
        lambda random: [*hermitian(random), *definite(random)],
        pencil_errors,
        {
            "numpy": [lambda _, a, b: scipy.linalg.eigh(a, b), by_lapack("sygvd")],
            "torch": [torch_pencil],
            "cupy": [cupy_pencil],
            "jax": [jax_pencil],
        },
    ),
    "ldl_factor": Case(
        hermitian,
        ldl_errors,
        {
            "numpy": [
                lambda _, a: scipy.linalg.ldl(a),
                by_lapack("sytrf", lower=True),
                by_lapack("sytrf", lower=True, lwork=2**16),
            ],
            "torch": [lambda torch, a: torch.linalg.ldl_factor_ex(a)],
        },
    ),
    "ldl_solve": Case(
        lambda random: [*hermitian(random), random()[..., :1]],
        residual,
        {
            "numpy": [
                lambda _, a, b: scipy.linalg.solve(a, b, assume_a="sym"),
                by_lapack("sysv", lower=True),
            ],
            "torch": [lambda torch, a, b: torch.linalg.ldl_solve(*torch.linalg.ldl_factor_ex(a)[:2], b)],
        },
        factor_and_solve,
    ),
    "pivoted_cholesky": Case(definite, pivoted_errors, {"numpy": [by_lapack("pstrf")]}),
    "solve_tridiagonal": Case(bands, band_errors, {"numpy": [by_lapack("gtsv")], "jax": [jax_bands]}),
    "lu": Case(
        lambda random: [random()],
        lambda a, p, lower, upper: [norm(p @ lower @ upper - a) / norm(upper)],
        {
            "numpy": [lambda _, a: scipy.linalg.lu(a)],
            "torch": [lambda torch, a: torch.linalg.lu(a)],
            "jax": [lambda jax, a: jax.vmap(jax.scipy.linalg.lu)(a)],
        },
    ),
    "cholesky_inverse": Case(
        lambda random: [np.linalg.cholesky(*definite(random))],
        lambda factor, x: inverse_error(factor @ adjoint(factor), x),
        {
            "numpy": [by_lapack("potri", lower=True)],
            "torch": [lambda torch, factor: torch.cholesky_inverse(factor)],
        },
    ),
    "householder_product": Case(
        reflectors,
        lambda a, tau, q: [drift(q)],
        {
            "numpy": [by_lapack("orgqr"), by_lapack("orgqr", lwork=2**16)],
            "torch": [lambda torch, a, tau: torch.linalg.householder_product(a, tau)],
            "jax": [lambda jax, a, tau: jax.lax.linalg.householder_product(a, tau)],
        },
    ),
}
