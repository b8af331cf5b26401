"""Sparse least squares: minimise |A x - b|^2 + |D x|^2, for a diagonal D, on the device that A is on."""

import operator
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from . import _core
from ._contexts import Event
from ._dispatch import gather
from ._sparse_matrix import Matrix, Vectors, layout_of, mmread, real_type
from ._types import Array, plain_array

__all__ = ["Matrix", "Result", "Solver", "cgnr", "lsmr", "mmread"]

_METHODS = ("cgnr", "lsmr")
_PRECONDITIONERS = ("auto", "none", "jacobi", "block_jacobi")

Blocks = int | Sequence[int] | npt.NDArray[np.integer[Any]] | None
Callback = Callable[[int, float, float], object] | None


class Result(NamedTuple):
    """A solution, and how it was reached."""

    x: Array
    converged: bool
    iterations: int
    reason: str  # tolerance, q_tolerance, stagnation, max_iterations, callback, not_finite or breakdown
    residual_norm: float  # |A x - b|
    damping_norm: float  # |D x|
    normal_residual: float  # what `tol` bounds
    history: npt.NDArray[np.float64]  # (residual, normal_residual) at the start and after each step
    events: list[Event]


def _choice(name: str, value: str, choices: Sequence[str]) -> int:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}")
    return choices.index(value)


def _limits(method: str, **given: Any) -> list[Any]:
    """To the library, 0 is the default and a negative number is 0."""
    for name, value in given.items():
        if value is not None and not value >= 0:
            raise ValueError(f"{method}: {name} must be 0 or more, got {value}")
    return [0 if value is None else value or -1 for value in given.values()]


def _block_sizes(method: str, blocks: Blocks, cols: int) -> npt.NDArray[np.int64] | None:
    if blocks is None:
        return None
    sizes = plain_array(blocks)
    if sizes.ndim > 1 or (sizes.size and sizes.dtype.kind not in "iu"):
        raise TypeError(
            f"{method}: blocks must be a size or a list of sizes, got {sizes.dtype} of shape {sizes.shape}"
        )
    if sizes.ndim == 0 and sizes > 0:
        sizes = np.diff(np.append(np.arange(0, cols, int(sizes)), cols))
    return np.ascontiguousarray(sizes, np.int64)


class Solver:
    """For many solves with one matrix, whose values may change between them. See `cgnr` for the arguments."""

    def __init__(
        self, A: Any, method: str = "cgnr", preconditioner: str | None = "auto", blocks: Blocks = None
    ) -> None:
        self._method, self._busy = method, threading.Lock()
        choices = (
            _choice("Solver: method", method, _METHODS),
            _choice(
                f"{method}: preconditioner",
                "none" if preconditioner is None else preconditioner,
                _PRECONDITIONERS,
            ),
        )
        self.matrix = A if isinstance(A, Matrix) else Matrix(A)
        sizes = _block_sizes(method, blocks, self.matrix.shape[1])
        ctx = self.matrix._framework.context(self.matrix.device)
        self._handle = _core.solver_new(ctx, self.matrix._handle, *choices, sizes)

    def _steps_between_signals(self) -> int:
        """So that Ctrl-C is heard within about a tenth of a second."""
        entries = 2**25 if self.matrix.device == "cpu" else 2**33
        return max(1, entries // (1000 + int(self.matrix.nnz)))

    def solve(
        self,
        b: Array,
        damp: Any = None,
        x0: Array = None,
        tol: float | None = None,
        maxiter: int | None = None,
        *,
        q_tol: float | None = None,
        callback: Callback = None,
    ) -> Result:
        """The vectors are converted to the matrix's type."""
        steps = None if maxiter is None else operator.index(maxiter)
        interval = self._steps_between_signals() if callback is None else 1
        limits = (*_limits(self._method, tol=tol, q_tol=q_tol, maxiter=steps), interval)
        vectors = Vectors(self._method, self.matrix, b)
        x, target = vectors.output(self.matrix.shape[1])
        shared = (vectors.share(vectors.first), vectors.share(damp), vectors.share(x0), target)
        if not self._busy.acquire(blocking=False):
            raise RuntimeError("this Solver is in the middle of a solve; each thread needs its own")
        try:
            made, *facts, history, events = _core.solver_run(
                vectors.context, self._handle, shared, limits, callback
            )
        finally:
            self._busy.release()
        x = vectors.framework.result(made) if x is None else x
        return Result._make([x, *facts, np.frombuffer(history).reshape(-1, 2), [Event(*e) for e in events]])


def _prepare(method: str, a: Any, b: Any, preconditioner: str | None, blocks: Blocks) -> tuple[Solver, Array]:
    """Analyses A in the type that it and b promote to. If b is a list, it goes where A's values are."""
    if not isinstance(a, Matrix):
        layout = layout_of(method, a)
        framework, (values, b) = gather(method, [layout.values, b])
        a = Matrix(layout, dtype=real_type(method, [framework.dtype(values), framework.dtype(b)]))
    return Solver(a, method, preconditioner, blocks), b


def cgnr(
    A: Any,
    b: Array,
    damp: Any = None,
    x0: Array = None,
    tol: float | None = None,
    maxiter: int | None = None,
    preconditioner: str | None = "auto",
    blocks: Blocks = None,
    *,
    q_tol: float | None = None,
    callback: Callback = None,
) -> Result:
    """Conjugate gradients on the normal equations, which are never formed.

    A: a sparse matrix of SciPy, CuPy or PyTorch, or a Matrix. `x` is of b's kind.
    damp: a number, or D's diagonal.
    tol: of the normal residual A'(b - A x) - D^2 x over A'b, in the norm of the preconditioner's inverse.
        By default, or with 0, it runs until rounding error stops it, and then verifies and refines x.
    maxiter: by default 40 for each column, and at least 1000. Each round of verifying may take as many.
    preconditioner: "none", "jacobi" or "block_jacobi". "auto" is the last if `blocks` is given, and otherwise
        gives the x of minimum norm: by Jacobi, or with none if A is wide or lacks rank.
    blocks: the sizes of consecutive blocks of columns, or one size for all.
    q_tol: also stop by Nash and Sofer's test of the quadratic model, as Ceres's q_tolerance does.
    callback: called with (iterations, residual, normal_residual) after each step. A true result stops it.
    """
    solver, b = _prepare("cgnr", A, b, preconditioner, blocks)
    return solver.solve(b, damp, x0, tol, maxiter, q_tol=q_tol, callback=callback)


def lsmr(
    A: Any,
    b: Array,
    damp: Any = None,
    x0: Array = None,
    tol: float | None = None,
    maxiter: int | None = None,
    preconditioner: str | None = "auto",
    blocks: Blocks = None,
    *,
    q_tol: float | None = None,
    callback: Callback = None,
) -> Result:
    """LSMR, whose normal residual falls at every step. The arguments are those of `cgnr`."""
    solver, b = _prepare("lsmr", A, b, preconditioner, blocks)
    return solver.solve(b, damp, x0, tol, maxiter, q_tol=q_tol, callback=callback)
