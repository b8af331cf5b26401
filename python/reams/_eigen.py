"""Eigenproblems, and functions of matrices."""

from typing import Any, NamedTuple

from ._dispatch import call
from ._types import Array, constant


class EighResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class EigResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


def triangle_of(name: str, uplo: str) -> str:
    if uplo not in ("L", "U", "l", "u"):
        raise ValueError(f"{name}: UPLO must be 'L' or 'U', got {uplo!r}")
    return "lower" if uplo in "Ll" else "upper"


def function_arguments(f: str, p: float | None, atol: float, rtol: float) -> dict[str, str | float]:
    if (f == "power") != (p is not None):
        raise ValueError(f"matrix_function: p is given for 'power' and only then, got f={f!r} and p={p!r}")
    arguments: dict[str, str | float] = {"f": f}
    for name, number in ("p", p), ("atol", atol), ("rtol", rtol):
        if number is not None:
            arguments[name] = constant("matrix_function", name, number)
    return arguments


def eigh(a: Array, UPLO: str = "L", *, out: Any = None, return_info: bool = False) -> Any:
    """Eigenvalues (ascending) and eigenvectors (columns) of symmetric or Hermitian matrices (..., n, n).

    Only the triangle UPLO is read. In each eigenvector, the first entry within 1% of the largest is real and
    positive. A matrix that holds NaN or infinity gives NaN, and the status -1.
    """
    return call("eigh", (a,), {"triangle": triangle_of("eigh", UPLO)}, EighResult, out, return_info)


def eigvalsh(a: Array, UPLO: str = "L", *, out: Any = None, return_info: bool = False) -> Any:
    """The eigenvalues that `eigh` gives, without the cost of the vectors."""
    return call("eigvalsh", (a,), {"triangle": triangle_of("eigvalsh", UPLO)}, None, out, return_info)


def generalized_eigh(
    a: Array, b: Array, UPLO: str = "L", *, out: Any = None, return_info: bool = False
) -> Any:
    """Ascending w and columns v with a v = w b v and V^H b V = I, for Hermitian a and positive definite b."""
    arguments = {"triangle": triangle_of("generalized_eigh", UPLO)}
    return call("generalized_eigh", (a, b), arguments, EighResult, out, return_info)


def generalized_eigvalsh(
    a: Array, b: Array, UPLO: str = "L", *, out: Any = None, return_info: bool = False
) -> Any:
    """The eigenvalues that `generalized_eigh` gives, without the cost of the vectors."""
    arguments = {"triangle": triangle_of("generalized_eigvalsh", UPLO)}
    return call("generalized_eigvalsh", (a, b), arguments, None, out, return_info)


def eig(a: Array, *, out: Any = None, return_info: bool = False) -> Any:
    """Eigenvalues (by real, then imaginary part) and unit eigenvectors (columns) of matrices (..., n, n).

    Both are always complex. In each eigenvector, the first entry within 1% of the largest is real and
    positive.
    """
    return call("eig", (a,), None, EigResult, out, return_info)


def eigvals(a: Array, *, out: Any = None, return_info: bool = False) -> Any:
    """The eigenvalues that `eig` gives, without the cost of the vectors."""
    return call("eigvals", (a,), None, None, out, return_info)


def expm(a: Array, *, out: Any = None, return_info: bool = False) -> Any:
    """Exponentials of general matrices (..., n, n), each scaled and squared as it needs."""
    return call("expm", (a,), None, None, out, return_info)


def matrix_function(
    a: Array,
    f: str,
    p: float | None = None,
    *,
    atol: float = 0.0,
    rtol: float = 0.0,
    out: Any = None,
    return_info: bool = False,
) -> Any:
    """f(A) for symmetric or Hermitian matrices (..., n, n), of which the lower triangle is read.

    f is "power" (with the exponent p), "sqrt", "log" or "exp". Except for "exp", each eigenvalue is first
    raised to atol + rtol times the matrix's largest, if that is positive. Otherwise a negative eigenvalue
    fails all but whole powers, unless it is within sqrt(eps) of the largest and so counts as zero. Zeros fail
    "log" and negative powers.
    """
    return call("matrix_function", (a,), function_arguments(f, p, atol, rtol), None, out, return_info)
