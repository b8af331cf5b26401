"""scipy.optimize.least_squares, for a batch."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .._tracing import trees
from .._tracing.calls import open_trace, with_trace
from .._tracing.trace import Trace
from .._tracing.traced import lift
from ._fit_graph import Recorder, is_array, message_for, read_settings, type_for, type_of


class OptimizeResult(dict[str, Any]):
    """A dict whose keys are also attributes, as SciPy's is. Only its `message` waits for the GPU."""

    def __missing__(self, key: str) -> str:
        if key != "message":
            raise KeyError(key)
        return message_for(self["status"])

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None

    def __dir__(self) -> list[str]:
        return [*self, "message"]


def least_squares(
    fun: Callable[..., Any],
    x0: Any,
    jac: Any = None,
    bounds: Any = (-np.inf, np.inf),
    method: str | None = None,
    ftol: float | None = None,
    xtol: float | None = None,
    gtol: float | None = None,
    x_scale: Any = None,
    loss: str = "linear",
    f_scale: float = 1.0,
    *,
    max_nfev: int | None = None,
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
    **options: Any,
) -> OptimizeResult:
    """Minimises the squares of `fun(x, *args, **kwargs)`, (..., m), for each member of x, (..., n).

    The arguments and the result are SciPy's, with the batch in front. `fun` is traced, and indexes x from
    the end, as in `x[..., 0]`. A fit that fails raises nothing: see the result's `success` and `status`.
    """
    settings = read_settings(
        "least_squares",
        method=method,
        loss=loss,
        f_scale=f_scale,
        ftol=ftol,
        xtol=xtol,
        gtol=gtol,
        max_nfev=max_nfev,
        **options,
    )
    dtype = type_for(
        "least_squares", [*map(type_of, filter(is_array, trees.leaves(x0)))] or [np.dtype(float)]
    )
    is_inner = open_trace() is not None

    def work(trace: Trace) -> dict[str, Any]:
        recorder = Recorder("least_squares", trace, dtype, is_inner)
        start, sides = recorder.read_vector(x0), recorder.read_bounds(bounds)
        given, named = trees.mapped(
            lambda x: lift(trace, x, is_inner) if is_array(x) and not isinstance(x, np.ndarray) else x,
            (tuple(args), dict(kwargs or {})),
        )
        fits = recorder.fit(lambda x: fun(x, *given, **named), start, sides, settings, with_info=True)
        return {
            "x": fits.x,
            "cost": fits.cost,
            "fun": fits.residuals,
            "jac": fits.jacobian,
            "grad": fits.gradient,
            "optimality": np.where(fits.active, 0, abs(fits.gradient)).max(-1),
            "active_mask": fits.active,
            "nfev": fits.evaluations,
            "status": fits.reason,
            "success": fits.reason > 0,
            "covariance": fits.covariance,
        }

    result = OptimizeResult(with_trace("least_squares", work))
    result["njev"] = result["nfev"]
    return result
