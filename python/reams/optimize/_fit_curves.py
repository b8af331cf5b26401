"""scipy.optimize.curve_fit, for a batch."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core import LinAlgError
from .._solves import cholesky, solve_triangular
from .._tracing import trees
from .._tracing.calls import open_trace, with_trace
from .._tracing.trace import Trace
from .._tracing.traced import Traced
from .._types import Array, DType, plain_array
from ._fit_graph import Recorder, Settings, is_array, message_for, read_settings, type_for, type_of


class FitError(LinAlgError, RuntimeError):
    """A fit has failed. SciPy raises a RuntimeError or a ValueError for that, and this is both."""


def _as_arrays(xdata: Any) -> Any:
    """Lists of numbers become arrays, as in SciPy. Tuples and dicts of arrays, and other objects, stay."""
    if isinstance(xdata, list | tuple) and not any(map(is_array, trees.leaves(xdata))):
        return plain_array(xdata)
    return trees.mapped(lambda x: plain_array(x) if hasattr(x, "__array__") and not is_array(x) else x, xdata)


def _count_parameters(f: Callable[..., Any]) -> int:
    given = inspect.signature(f).parameters.values()
    count = sum(p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD) for p in given) - 1
    if count < 1:
        raise ValueError("curve_fit: the model's signature does not say how many parameters it has; give p0")
    return count


def _default_start(recorder: Recorder, n: int, bounds: list[Traced | None]) -> Traced:
    """SciPy's: the middle between two bounds, one away from a single bound, and otherwise 1."""
    ones = recorder.read(np.ones(n))
    lower, upper = (ones * far if x is None else x for x, far in zip(bounds, (-np.inf, np.inf), strict=True))
    has_lower, has_upper = np.isfinite(lower), np.isfinite(upper)
    beside_one = np.where(has_lower, lower + 1, np.where(has_upper, upper - 1, ones))
    return np.where(has_lower & has_upper, lower / 2 + upper / 2, beside_one)  # type: ignore[return-value]


def _broadcasts(shape: tuple[int, ...], to: tuple[int, ...]) -> bool:
    return len(shape) <= len(to) and all(k in (1, j) for k, j in zip(shape[::-1], to[::-1], strict=False))


def _whitening(sigma: Traced, y: Traced, omits: bool) -> Callable[[Any], Any]:
    """From residuals to those of variance 1. With one more axis than y, `sigma` holds covariances."""
    m = y.shape[-1]
    if sigma.ndim > y.ndim and sigma.shape[-2:] == (m, m):
        if omits:
            raise ValueError("curve_fit: nan_policy='omit' needs deviations as sigma, and no covariances")
        factor, _ = cholesky(sigma, return_info=True)
        return lambda r: solve_triangular(factor, r[..., None], lower=True, return_info=True)[0][..., 0]
    if not _broadcasts(sigma.shape, y.shape):
        raise ValueError(
            f"curve_fit: sigma has shape {sigma.shape}. Deviations must broadcast to ydata's {y.shape}, and "
            f"covariances need one axis more, as in {(1,) * (y.ndim - 1) + (m, m)}"
        )
    weights = 1 / sigma
    return lambda r: r * weights


def _missing(recorder: Recorder, xdata: Any, y: Traced) -> Any:
    """Where y or x is NaN. The leading axes of an x that are not y's hold its variables."""
    missing = np.isnan(y)
    for x in filter(is_array, trees.leaves(xdata)):
        gaps: Any = np.isnan(recorder.read(x))
        while gaps.ndim and gaps.shape != y.shape[-gaps.ndim :]:
            gaps = gaps.any(0)
        missing = missing | gaps
    return missing


def _record(
    f: Callable[..., Any],
    xdata: Any,
    ydata: Array,
    p0: Any,
    sigma: Any,
    bounds: Any,
    omits: bool,
    settings: Settings,
    dtype: DType,
    full_output: bool,
    return_info: bool,
    is_inner: bool,
    trace: Trace,
) -> Any:
    recorder = Recorder("curve_fit", trace, dtype, is_inner)
    y, sides = recorder.read(ydata), recorder.read_bounds(bounds)
    start = _default_start(recorder, _count_parameters(f), sides) if p0 is None else recorder.read_vector(p0)
    n = start.shape[-1] if start.ndim else 1
    if not y.ndim or y.shape[-1] < n:
        raise ValueError(
            f"curve_fit: {n} parameters need as many points on ydata's last axis, got shape {y.shape}"
        )
    whiten = None if sigma is None else _whitening(recorder.read(sigma), y, omits)
    missing = _missing(recorder, xdata, y) if omits else None
    x = trees.mapped(recorder.for_model, xdata)

    def residuals_at(p: Traced) -> Any:
        model = recorder.read(f(x, *(p[..., k : k + 1] for k in range(n))))
        if not _broadcasts(model.shape, (*p.shape[:-1], y.shape[-1])):
            raise ValueError(f"curve_fit: the model gives shape {model.shape}, but ydata has {y.shape}")
        residuals = model - y if whiten is None else whiten(model - y)
        return residuals if missing is None else np.where(missing, 0, residuals)

    count = None if missing is None else (~missing).sum(-1).astype(dtype)
    fits = recorder.fit(residuals_at, start, sides, settings, full_output or return_info, y.shape[:-1], count)
    found: list[Any] = [
        fits.x if fits.info is None else np.where(fits.reason[..., None] > 0, fits.x, np.nan),
        fits.covariance,
    ]
    if full_output:
        found += [{"nfev": fits.evaluations, "fvec": fits.residuals}, fits.reason]
    return found, fits.info if return_info else None


def curve_fit(
    f: Callable[..., Any],
    xdata: Any,
    ydata: Any,
    p0: Any = None,
    sigma: Any = None,
    absolute_sigma: bool = False,
    check_finite: bool | None = None,
    bounds: Any = (-np.inf, np.inf),
    method: str | None = None,
    jac: Any = None,
    *,
    full_output: bool = False,
    nan_policy: str | None = None,
    return_info: bool = False,
    maxfev: int | None = None,
    **options: Any,
) -> Any:
    """Fits `f(xdata, *p)` to each row of ydata, (..., m). Gives p, (..., n), and its covariances.

    The arguments are SciPy's, and `options` those of `least_squares`. The model is traced, and gets each
    parameter with shape (..., 1). A fit that fails raises FitError. With `return_info=True` the call gives
    `(result, status)` instead, and with `full_output=True` SciPy's five items; a failed fit is then NaN.
    """
    if nan_policy not in (None, "raise", "omit"):
        raise ValueError(f"curve_fit: nan_policy must be None, 'raise' or 'omit', got {nan_policy!r}")
    settings = read_settings(
        "curve_fit", absolute_sigma, method=method, **{"max_nfev": maxfev or None, **options}
    )
    xdata, ydata = _as_arrays(xdata), ydata if is_array(ydata) else plain_array(ydata)
    dtype = type_for("curve_fit", map(type_of, filter(is_array, [ydata, *trees.leaves(xdata)])))
    given = (
        f,
        xdata,
        ydata,
        p0,
        sigma,
        bounds,
        nan_policy == "omit",
        settings,
        dtype,
        full_output,
        return_info,
    )
    try:
        found, info = with_trace("curve_fit", functools.partial(_record, *given, open_trace() is not None))
    except LinAlgError as error:
        if not str(error).startswith("fit: the fit"):
            raise
        raise FitError(f"curve_{error}. With return_info=True, each fit has a status instead.") from None
    if full_output:
        found.insert(3, message_for(found[3]))
    return (tuple(found), info) if return_info else tuple(found)
