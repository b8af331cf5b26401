"""Sparse nonlinear least squares, such as bundle adjustment and pose graphs: see docs/problems.md."""

import contextlib
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .._contexts import context
from .._frameworks import FRAMEWORKS, NUMPY, REAMS, Framework
from .._tracing.trace import adopted
from .._types import Array, DType, floating_type, read_dtype
from ..sparse import _choice, _limits
from ._problem_residuals import trace_residuals
from ._problem_summary import Callback, Seconds, Step, Summary, progress_line
from ._problem_variables import Blocks, Home, Variables, as_blocks, handle_of, handle_on

# In the order of reams/problem.h.
_MANIFOLDS = ("euclidean", "quaternion", "se2", "se3", "sphere")
_LOSSES = ("linear", "huber", "soft_l1", "cauchy", "arctan")
_LINEAR_SOLVERS = ("auto", "dense", "sparse", "cg")


def _mask_of(constant: Any, count: int) -> Any:
    """Integers are indices."""
    if constant is None:
        return None
    kind, array, dtype = adopted("variables", constant)
    if dtype.kind == "b":
        return array
    indices = np.asarray(array if kind is NUMPY else array.tolist())
    if indices.ndim > 1 or (indices.size and dtype.kind not in "iu"):
        raise TypeError(
            f"variables: constant takes booleans or a list of indices, got {dtype} of shape {indices.shape}"
        )
    mask = np.zeros(count, bool)
    mask[indices.astype(np.int64)] = True
    return mask


class Problem:
    """Blocks of variables, and residuals that each depend on a few of them.

    It has the device and the floating type of its first variables, unless others are named.
    """

    def __init__(self, device: str | None = None, dtype: Any = None) -> None:
        self._device = None if device is None else context(device).device
        self._dtype = None if dtype is None else read_dtype(dtype)
        self._home: Home | None = None

    def _settle(self, kind: Framework, array: Array, dtype: DType, is_list: bool) -> Home:
        device = kind.device(array)
        if self._home is None:
            is_elsewhere = self._device not in (None, device)
            own_type = self._dtype or floating_type([dtype])
            return Home(REAMS if is_elsewhere else kind, self._device or device, own_type)
        home = self._home
        if not self._device and kind is not NUMPY and device != home.device:
            raise ValueError(
                f"variables: mixed devices: the problem is on {home.device}, and these on {device}"
            )
        if not (self._dtype or is_list) and dtype.kind == "f" and dtype.itemsize > home.dtype.itemsize:
            raise TypeError(
                f"variables: the problem is {home.dtype}, like its first variables, and these are {dtype}; "
                "choose with Problem(dtype=...)"
            )
        return home

    def variables(
        self,
        values: Array,
        manifold: str | None = None,
        constant: Any = None,
        bounds: tuple[Any, Any] | None = None,
    ) -> Variables:
        """Adds a block for each row of `values` (count, size), which it copies.

        manifold: "quaternion" (x, y, z, w), "se2" (x, y, angle), "se3" (x, y, z, quaternion) or "sphere".
        constant: True for all; the blocks' indices; or booleans for each block (count,) or direction.
        bounds: (lower, upper), which broadcast to the values. Either may be None.
        """
        kind, array, dtype = adopted("variables", values)
        home = self._settle(kind, array, dtype, FRAMEWORKS[type(values)] is None)
        choice = _choice("variables: manifold", manifold or "euclidean", _MANIFOLDS)
        lower, upper = (None, None) if bounds is None else bounds
        mask = _mask_of(constant, array.shape[0] if len(array.shape) else 0)
        options = [handle_of("variables", x) for x in (mask, lower, upper)]
        with home.context() as ctx:
            handle = _core.problem_add_variables(ctx, home.handle, handle_on(kind, array), choice, *options)
        self._home = home
        return Variables(home, handle, kind, array)

    def _require_home(self, name: str) -> Home:
        if self._home is None:
            raise ValueError(f"{name}: the problem has no variables")
        return self._home

    def add(
        self,
        function: Callable[..., Any],
        /,
        *arguments: Any,
        loss: str | None = None,
        loss_scale: float = 1.0,
    ) -> None:
        """Adds the residual blocks `function(*arguments)`, of shape (count, rows) or (count,).

        The function is traced once, as by `fuse`. For `variables[indices]` it gets those blocks, as
        (count, size), and row k of its result may depend only on row k of each. Arrays are copied.

        loss: "huber", "soft_l1", "cauchy" or "arctan", of each block's squared length.
        loss_scale: the length at which the loss leaves the square.
        """
        home = self._require_home("add")
        choice = _choice("add: loss", loss or "linear", _LOSSES)
        if not loss_scale > 0:
            raise ValueError(f"add: loss_scale must be positive, got {loss_scale}")
        trace, inputs, outputs, given = trace_residuals(home, function, arguments)
        with home.context() as ctx:
            _core.problem_add_residuals(
                ctx, home.handle, trace.handle, inputs, outputs, given, choice, loss_scale
            )

    def solve(
        self,
        *,
        max_iterations: int | None = None,
        tolerance: float | None = None,
        linear_solver: str = "auto",
        callback: Callback | None = None,
        progress: bool = False,
    ) -> Summary:
        """Levenberg-Marquardt from the variables' values, which it leaves at the least cost that it found.

        max_iterations: trial steps, by default 200.
        tolerance: stop when a step gains less than this part of the cost. By default that is 1e-6, but
            steps go on while they gain digits quickly.
        linear_solver: "dense" or "sparse" Cholesky, or "cg".
        callback: gets a Step at the start and after each trial step. A true result stops the solve.
        progress: shows the cost on a line of the terminal meanwhile.
        """
        home = self._require_home("solve")
        solver = _choice("solve: linear_solver", linear_solver, _LINEAR_SOLVERS)
        most = None if max_iterations is None else operator.index(max_iterations)
        most, least_gain = _limits("solve", max_iterations=most, tolerance=tolerance)
        shown = progress_line(callback) if progress else contextlib.nullcontext(callback)
        with home.context() as ctx, shown as call:
            hook = call and (lambda step: call(Step(*step)))
            steps, seconds, *facts = _core.problem_solve(ctx, home.handle, solver, most, least_gain, hook)
        return Summary([Step(*step) for step in steps], Seconds(*seconds), *facts)

    def covariance(self, blocks: Variables | Blocks) -> Array:
        """The blocks' marginal covariances at their present values, (count, freedom, freedom).

        They are blocks of (J'J)^-1, so scale the residuals to unit variance. One index gives one matrix.
        """
        chosen = as_blocks(blocks)
        if not isinstance(chosen, Blocks):
            raise TypeError(
                f"covariance: it takes variables or some of their blocks, got {type(blocks).__name__}"
            )
        variables, indices = chosen.variables, chosen.indices
        if variables._home is not self._home:
            raise ValueError("covariance: the variables belong to another problem")
        if indices is not None and not len(indices.shape):
            return variables._kind.unstack(variables._fetch(handle_of("covariance", [int(indices)])))[0]
        return variables._fetch(handle_of("covariance", indices))
