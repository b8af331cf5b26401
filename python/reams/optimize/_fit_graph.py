"""SciPy's options, and a batch of fits in a trace."""

import collections
import operator
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from .._core import graph_fit
from .._frameworks import FRAMEWORKS
from .._tensor import Tensor
from .._tracing.trace import Trace
from .._tracing.traced import Traced, lift
from .._types import Array, DType, plain_array, read_dtype

LOSSES = ("linear", "huber", "soft_l1", "cauchy", "arctan")  # in the order of reams_loss

MESSAGES = {
    1: "converged: `gtol` is met",
    2: "converged: `ftol` is met",
    3: "converged: `xtol` is met, or the rest is lost in rounding",
    0: "reached the limit of evaluations",
    -1: "met NaN or infinity at the start",
    -3: "started outside the bounds",
    -4: "stalled short of a minimum",
    -5: "ended where the data do not determine every parameter",
}

# They choose among SciPy's algorithms and tune its differences, and so have no bearing on the minimum.
_WITHOUT_EFFECT = {"jac", "x_scale", "diff_step", "tr_solver", "tr_options", "jac_sparsity", "workers"}
_WITHOUT_EFFECT |= {"Dfun", "col_deriv", "epsfcn", "factor", "diag"}


class Settings(NamedTuple):
    """The fields of reams_fit, in which zero is the default."""

    absolute_sigma: bool
    loss: int
    loss_scale: float
    ftol: float
    xtol: float
    gtol: float
    max_evaluations: int


def read_settings(
    name: str,
    absolute_sigma: bool = False,
    *,
    method: str | None = None,
    loss: str = "linear",
    f_scale: float = 1.0,
    ftol: float | None = None,
    xtol: float | None = None,
    gtol: float | None = None,
    max_nfev: int | None = None,
    verbose: int = 0,
    callback: None = None,
    **others: Any,
) -> Settings:
    if unknown := others.keys() - _WITHOUT_EFFECT:
        raise TypeError(f"{name}: it has no argument {min(unknown)!r}")
    if verbose or callback is not None:
        raise ValueError(f"{name}: the loop runs inside a kernel, and so has no `verbose` or `callback`")
    if method not in (None, "trf", "dogbox", "lm"):
        raise ValueError(f"{name}: method must be 'trf', 'dogbox' or 'lm', got {method!r}")
    if loss not in LOSSES:
        raise ValueError(f"{name}: loss must be one of {', '.join(LOSSES)}, got {loss!r}")
    if not f_scale > 0:
        raise ValueError(f"{name}: f_scale must be positive, got {f_scale}")
    if max_nfev is not None and operator.index(max_nfev) < 1:
        raise ValueError(f"{name}: max_nfev must be positive, got {max_nfev}")
    return Settings(
        absolute_sigma, LOSSES.index(loss), f_scale, ftol or 0, xtol or 0, gtol or 0, max_nfev or 0
    )


def type_for(name: str, dtypes: Iterable[DType]) -> DType:
    """By NumPy's promotion, and float64 for integers."""
    common = np.result_type(*dtypes)
    if common.kind == "c":
        raise TypeError(f"{name}: it takes real numbers; concatenate the real and the imaginary parts")
    return common if common == np.float32 else np.dtype(np.float64)


def is_array(x: Any) -> bool:
    return bool(FRAMEWORKS[type(x)])


def type_of(x: Array) -> DType:
    return read_dtype(x.dtype)


def message_for(reasons: Array) -> str:
    """It waits for the GPU."""
    if isinstance(reasons, Traced):
        return "The fits have only been traced."
    listed = np.array((reasons.numpy() if isinstance(reasons, Tensor) else reasons).tolist())
    if not listed.ndim:
        return f"The fit {MESSAGES[listed.item()]}."
    counts = collections.Counter(listed.ravel().tolist()).most_common()
    return f"Of {listed.size} fits, " + "; ".join(f"{count} {MESSAGES[k]}" for k, count in counts) + "."


class Fits(NamedTuple):
    """The fields of reams_fit_result."""

    x: Traced
    covariance: Traced
    cost: Traced
    residuals: Traced
    jacobian: Traced
    gradient: Traced
    active: Traced
    evaluations: Traced
    reason: Traced
    info: Traced | None


class Recorder:
    """Puts the operands of one call in a trace, in the type of the fit."""

    def __init__(self, name: str, trace: Trace, dtype: DType, is_inner: bool) -> None:
        self.name, self.trace, self.dtype = name, trace, dtype
        self._may_change = is_inner  # in another's trace, before the graph runs
        trace.is_fused = True

    def read(self, x: Any) -> Traced:
        if not is_array(x) or isinstance(x, np.ndarray):
            x = plain_array(x)
            type_for(self.name, [x.dtype])
            x = x.astype(self.dtype, copy=False)
        traced = lift(self.trace, x, self._may_change)
        type_for(self.name, [traced.dtype])
        return traced.astype(self.dtype)

    def for_model(self, x: Any) -> Any:
        """NumPy's arrays stay such, so that a model may use any function on them."""
        if isinstance(x, np.ndarray):
            return plain_array(x).astype(self.dtype, copy=False)
        return self.read(x) if is_array(x) else x

    def read_vector(self, x: Any) -> Traced:
        """An array (..., n); or a list with an item for each of the n, a number or an array of the batch."""
        if not (isinstance(x, list | tuple) and any(map(is_array, x))):
            return self.read(x)
        return np.stack(np.broadcast_arrays(*map(self.read, x)), -1)  # type: ignore[return-value]

    def read_bounds(self, bounds: Any) -> list[Traced | None]:
        """A pair, or SciPy's Bounds. A side that bounds nothing is None."""
        sides = (bounds.lb, bounds.ub) if hasattr(bounds, "lb") else tuple(bounds)
        if len(sides) != 2:
            raise ValueError(f"{self.name}: bounds must be a pair (lower, upper), got {len(sides)} items")
        return [
            None if isinstance(side, float) and side == far else self.read_vector(side)
            for side, far in zip(sides, (-np.inf, np.inf), strict=True)
        ]

    def fit(
        self,
        residuals_at: Callable[[Traced], Any],
        start: Traced,
        bounds: list[Traced | None],
        settings: Settings,
        with_info: bool,
        batch: tuple[int, ...] = (),
        observations: Traced | None = None,
    ) -> Fits:
        """The batch is that of all the operands, and of the residuals."""
        trace, n = self.trace, start.shape[-1] if start.ndim else 1
        batch = np.broadcast_shapes(batch, *(x.shape[:-1] for x in (start, *bounds) if x is not None))
        for _ in range(2):
            x = trace.graph.input(self.dtype, (*batch, n))
            residuals = self.read_vector(residuals_at(Traced(trace, x)))
            residuals = residuals if residuals.ndim else residuals[None]
            if residuals.ndim <= len(batch) or residuals.shape[:-1] == batch:
                break
            batch = np.broadcast_shapes(batch, residuals.shape[:-1])
        others = [None if v is None else v.value_in(trace) for v in (residuals, start, *bounds, observations)]
        found = graph_fit(trace.handle, [x, *others], settings, with_info)
        return Fits._make(value and Traced(trace, value) for value in found)
