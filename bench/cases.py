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


CASES = {
    "eigh": Case(hermitian, lambda a, w, v: [norm(a @ v - v * w[:, None]) / norm(a), drift(v)]),
    "matmul": Case(
        lambda random: [random(), random()],
        lambda a, b, c: [norm(a @ b - c) / (norm(a) * norm(b))],
        has_info=False,
    ),
}
