"""What the benchmark runs for each operation: its input, the call, and the check of its result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]
Random = Callable[[], Array]


def adjoint(a: Array) -> Array:
    return a.conj().swapaxes(-1, -2)


def norm(a: Array) -> Array:
    return np.asarray(np.linalg.norm(a, axis=(-2, -1)))


def drift(q: Array) -> Array:
    return norm(adjoint(q) @ q - np.eye(q.shape[-1]))


@dataclass(frozen=True)
class Case:
    inputs: Callable[[Random], Sequence[Array]]  # from a source of random (batch, n, n) stacks
    errors: Callable[..., Sequence[Array]]  # of the inputs and then the results, each bounded by 10 n eps
    has_info: bool = True


def hermitian(random: Random) -> list[Array]:
    a = random()
    return [a + adjoint(a)]


def definite(random: Random) -> list[Array]:
    (a,) = hermitian(random)
    n = a.shape[-1]
    return [a + (8 * n**0.5 + 8) * np.eye(n, dtype=a.dtype)]


def inverse_error(a: Array, x: Array) -> list[Array]:
    eye = np.eye(a.shape[-1])
    return [np.minimum(norm(a @ x - eye), norm(x @ a - eye)) / (norm(a) * norm(x))]


CASES = {
    "svd": Case(
        lambda random: [random()],
        lambda a, u, s, vh: [norm(a - (u * s[:, None]) @ vh) / norm(a), drift(u), drift(adjoint(vh))],
    ),
    "eigh": Case(hermitian, lambda a, w, v: [norm(a @ v - v * w[:, None]) / norm(a), drift(v)]),
    "qr": Case(lambda random: [random()], lambda a, q, r: [norm(q @ r - a) / norm(a), drift(q)]),
    "inv": Case(lambda random: [random()], inverse_error),
    "solve": Case(
        lambda random: [random(), random()[..., :1]], lambda a, b, x: [norm(a @ x - b) / (norm(a) * norm(x))]
    ),
    "cholesky": Case(definite, lambda a, c: [norm(c @ adjoint(c) - a) / norm(a)]),
    "matmul": Case(
        lambda random: [random(), random()],
        lambda a, b, c: [norm(a @ b - c) / (norm(a) * norm(b))],
        has_info=False,
    ),
}
