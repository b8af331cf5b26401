"""Eigenproblems."""

from typing import Any, NamedTuple

from ._dispatch import call
from ._types import Array


class EighResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


def _triangle(name: str, uplo: str) -> dict[str, str]:
    if uplo not in ("L", "U", "l", "u"):
        raise ValueError(f"{name}: UPLO must be 'L' or 'U', got {uplo!r}")
    return {"triangle": "lower" if uplo in "Ll" else "upper"}


def eigh(a: Array, UPLO: str = "L", *, out: Any = None, return_info: bool = False) -> Any:
    """Eigenvalues (ascending) and eigenvectors (columns) of symmetric or Hermitian matrices (..., n, n).

    Only the triangle UPLO is read. In each eigenvector, the first entry within 1% of the largest is real and
    positive. A matrix that holds NaN or infinity gives NaN, and the status -1.
    """
    return call("eigh", (a,), _triangle("eigh", UPLO), EighResult, out, return_info)


def eigvalsh(a: Array, UPLO: str = "L", *, out: Any = None, return_info: bool = False) -> Any:
    """The eigenvalues that `eigh` gives, without the cost of the vectors."""
    return call("eigvalsh", (a,), _triangle("eigvalsh", UPLO), None, out, return_info)
