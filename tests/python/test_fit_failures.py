"""A fit is right in any units, or says that it has failed."""

import numpy as np
import pytest

import reams
from fit_support import SWEEPS, TIMES, curve_fit, decay, least_squares, noisy, place_fixture  # noqa: F401
from reams import optimize
from support import assert_same_bits

TYPES = ["float32", "float64"]
LIMIT, OUTSIDE, STALLED, UNDETERMINED = 1, 2, 3, 4


def close(dtype):
    return 1e-4 if dtype == "float32" else 1e-12


def falling(t, a, tau):
    return a * np.exp(-t / tau)


# ---- Units ----


@pytest.mark.parametrize("dtype", TYPES)
def test_awkward_units(place, dtype):
    t = np.linspace(0, 4e-9, 20, dtype=dtype)
    p, _ = curve_fit(place, falling, t, falling(t, 3e6, 2e-9), [1e6, 1e-9])
    np.testing.assert_allclose(p, [3e6, 2e-9], rtol=close(dtype))


@pytest.mark.parametrize("loss", ["linear", "cauchy"])
@pytest.mark.parametrize(("dtype", "far"), [("float32", 80), ("float64", 700)])
def test_units_far_out_of_the_range_of_squares(place, dtype, far, loss):
    """Powers of two change no bit, unless a robust loss is weighed anew when the scales are."""
    t, y = TIMES.astype(dtype), noisy(decay, TIMES, np.array([3, 1, 0.5]), (20,), 0.05, dtype)
    plain, _ = curve_fit(place, decay, t, y, [9, 3, 0], bounds=(0, 20), loss=loss, f_scale=0.125)
    for height, time in 2.0 ** np.array([[far, 0], [-far, 0], [0, far], [0, -far], [-far, -far]]):
        units = np.array([height, time, height])
        x, data = (t * time).astype(dtype), (y * height).astype(dtype)
        p, _ = curve_fit(
            place, decay, x, data, [9, 3, 0] * units, bounds=(0, 20 * units), loss=loss, f_scale=height / 8
        )
        if loss == "linear":
            assert_same_bits((p / units).astype(dtype), plain)
        np.testing.assert_allclose(
            p / units, plain, rtol=2e-3 if dtype == "float32" else 1e-6, equal_nan=False
        )


@pytest.mark.parametrize("loss", ["linear", "soft_l1"])
def test_data_far_below_the_start_do_not_underflow(place, loss):
    t = TIMES.astype("float32")
    p, _ = curve_fit(place, falling, t, falling(t, 3e-26, 2), loss=loss)
    np.testing.assert_allclose(p, [3e-26, 2], rtol=1e-4)


def test_a_line_through_years_in_float32(place):
    years = np.arange(2000, 2021, dtype="float32")
    p, _ = curve_fit(place, lambda t, a, b: a + b * t, years, 2 * years - 3997)
    np.testing.assert_allclose(p, [-3997, 2], rtol=1e-4)


@pytest.mark.parametrize("dtype", TYPES)
def test_a_huge_outlier_does_not_end_a_robust_fit_early(place, dtype):
    t = TIMES.astype(dtype)
    y = np.tile(falling(t, 3, 2), (2, 1))
    y[:, 7] = 1e2, 1e9
    p, _ = curve_fit(place, falling, t, y, loss="huber", f_scale=0.1)
    np.testing.assert_allclose(p[1], p[0], rtol=1e-3, equal_nan=False)


@pytest.mark.parametrize("dtype", TYPES)
def test_a_model_that_rounds_more_than_its_parameters(place, dtype):
    t = TIMES.astype(dtype)
    y = noisy(falling, TIMES, np.array([3, 2]), (200,), 0.05, dtype)
    p, _ = curve_fit(place, lambda t, a, tau: 300 + falling(t, a, tau), t, y + 300)
    np.testing.assert_allclose(
        p, curve_fit(place, falling, t, y)[0], rtol=2e-3 if dtype == "float32" else 1e-6
    )


# ---- Slopes that the chain rule gives as NaN ----

AT_LIMITS = {
    "stretched": (lambda t, a, b: np.exp(-((t / a) ** b)), [1, 0.9], [1.5, 0.6]),
    "root": (lambda t, a, b: np.sqrt(t / a) + a * b, [1, 1], [2, 3]),
    "hill": (lambda t, a, b: 1 / (1 + (a / t) ** b), [1, 1], [2, 3]),
    "arrhenius": (lambda t, a, b: a * np.exp(-b / t), [1, 1], [2, 3]),
    "steep": (lambda t, a, b: 1 / (1 + np.exp(a * (b - t**6))), [1, 1], [2, 1.5]),
    "overflowing": (lambda t, a, b: 1 / (1 + np.exp(a * (t**6 - b))), [1, 1], [2, 1.5]),
    "cone": (lambda t, a, b: np.cos(a * np.sqrt((t - b) ** 2)), [1, 0], [1.1, 0.2]),
}


@pytest.mark.parametrize("name", AT_LIMITS)
def test_points_where_the_model_is_flat_at_a_limit(place, name):
    model, start, truth = AT_LIMITS[name]
    with np.errstate(all="ignore"):
        y = model(TIMES, *truth)
    np.testing.assert_allclose(curve_fit(place, model, TIMES, y, start)[0], truth, rtol=1e-10)


# ---- Failures ----


def status_of(place, *arguments, **keywords):
    (p, covariance), status = curve_fit(place, *arguments, return_info=True, **keywords)
    assert np.isnan(p[status != 0]).all() and np.isnan(covariance[status != 0]).all()
    return status.tolist()


@pytest.mark.parametrize("dtype", TYPES)
def test_each_way_to_fail_has_its_status(place, dtype):
    t = TIMES.astype(dtype)
    y, starts = falling(t, 3, 2), np.array([[1, 1], [1, 0], [np.nan, 1], [-1, 1]])
    assert status_of(place, falling, t, y, starts, bounds=(0, 9)) == [0, -1, -1, OUTSIDE]
    assert status_of(place, falling, t, y, [1, 1], bounds=(1, 1)) == OUTSIDE
    assert status_of(place, falling, t, y, maxfev=3) == LIMIT
    assert status_of(place, lambda t, a: np.where(a < 2, a, np.nan) * t, t, 3 * t) == STALLED
    assert status_of(place, lambda t, a, b: a * b * t, t, y) == UNDETERMINED
    assert status_of(place, lambda t, a, unused: a * t, t, y) == UNDETERMINED
    assert status_of(place, lambda t, a, mean: a * np.exp(-((t - mean) ** 2)), t, y, [1, 500]) == UNDETERMINED


@pytest.mark.parametrize("dtype", TYPES)
def test_distant_bounds_do_not_make_a_minimum_of_a_plateau(place, dtype):
    def peak(t, a, mean, c):
        return a * np.exp(-((t - mean) ** 2)) + c

    t, means = TIMES.astype(dtype), np.linspace(2, 14, 49)
    (p, _), status = curve_fit(
        place, peak, t, peak(t, 3, 2, 1), [1, means, 1], bounds=(0, 20), return_info=True
    )
    assert not status[:5].any() and status[-1]
    assert np.allclose(p[status == 0], [3, 2, 1], rtol=1e-3)


def test_a_failure_raises_what_scipy_would_and_names_the_fit():
    y = np.tile(falling(TIMES, 3, 2), (2, 3, 1))
    with pytest.raises(RuntimeError, match=r"curve_fit: the fit at batch index \(0, 0\) has not converged"):
        optimize.curve_fit(falling, TIMES, y, max_nfev=2)
    y[1, 2, 0] = np.inf
    with pytest.raises(ValueError, match=r"\(1, 2\) has NaN or infinity.*return_info"):
        optimize.curve_fit(falling, TIMES, y)


def test_least_squares_keeps_the_best_point_of_a_fit_that_has_failed(place):
    found = least_squares(place, lambda x: np.exp(x) - 2, [5.0], max_nfev=3)
    assert not found.success and found.status == 0 and found.nfev == 3 and np.log(2) < found.x[0] < 4
    np.testing.assert_allclose(found.cost, (np.exp(found.x[0]) - 2) ** 2 / 2)
    assert found.message == "The fit reached the limit of evaluations."


def test_residuals_may_be_a_list():
    found = optimize.least_squares(lambda x: [10 * (x[1] - x[0] ** 2), 1 - x[0]], [-1.2, 1])
    assert found.success and np.allclose(found.x, 1)


def test_too_few_residuals(place):
    found = least_squares(place, lambda x: (x**2).sum(-1, keepdims=True) - 1, [[1.0, 2], [3, 1]])
    assert found.success.all() and np.isinf(found.covariance).all()
    np.testing.assert_allclose((found.x**2).sum(-1), 1, rtol=1e-14)
    p, covariance = curve_fit(place, falling, TIMES[:2], falling(TIMES[:2], 3, 2))
    assert np.isinf(covariance).all() and np.allclose(p, [3, 2])


@pytest.mark.parametrize("dtype", TYPES)
def test_a_solution_at_zero(place, dtype):
    found = least_squares(place, lambda x: np.sin(x) + x[..., ::-1] / 3, np.array([1, 0.5], dtype))
    assert found.success and np.all(abs(found.x) < 1e-20)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(
    "options", [{}, {"loss": "huber", "f_scale": 0.1}, {"bounds": ([0, -4, 0.05, 0], 9)}], ids=str
)
def test_from_any_start_what_has_converged_is_a_minimum(place, dtype, options):
    """SciPy, started there, must find nothing to gain."""
    theirs = pytest.importorskip("scipy.optimize").least_squares
    count, rng = 300 if SWEEPS else 48, np.random.default_rng(1)

    def residuals(x, t, y):
        return x[..., :1] * np.exp(-(((t - x[..., 1:2]) / x[..., 2:3]) ** 2)) + x[..., 3:] - y

    y = residuals(
        np.array([2, 2, 0.7, 0]), TIMES, rng.normal(0, rng.uniform(0.01, 1, (count, 1)), (count, 20))
    )
    t, y, starts = (
        TIMES.astype(dtype),
        y.astype(dtype),
        rng.uniform([0, -2, 0.1, 0], [8, 6, 3, 3], (count, 4)),
    )
    found = least_squares(place, residuals, starts.astype(dtype), args=(t, y), **options)
    assert found.success.sum() >= count / 4  # the rest start so far off that they end on a plateau
    for k in np.flatnonzero(found.success):
        x, data = np.float64(found.x[k]), np.float64([t, y[k]])
        near = x - 0.01 * abs(x) - 1e-6, x + 0.01 * abs(x) + 1e-6
        lower, upper = options.get("bounds", (-np.inf, np.inf))
        box = np.maximum(near[0], np.array(lower, dtype)), np.minimum(near[1], upper)
        right = theirs(residuals, x, args=data, x_scale="jac", **options | {"bounds": box})
        assert found.cost[k] <= right.cost * (1 + (1e-4 if dtype == "float32" else 1e-10)), (k, x, right.x)


# ---- Mistakes ----


@pytest.mark.parametrize(
    "fun", [lambda x: x - x[0], lambda x: x - x.mean(), lambda x: x[::-1] - 1, lambda x: x * x.T]
)
def test_residuals_that_mix_the_members_are_refused(fun):
    with pytest.raises(ValueError, match="each fit must keep to its own parameters"):
        optimize.least_squares(fun, np.ones((2, 2)))


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"sigma": np.eye(20)}, ValueError, r"covariances need one axis more, as in \(1, 20, 20\)"),
        ({"loss": "l2"}, ValueError, "loss must be one of linear, huber"),
        ({"f_scale": 0}, ValueError, "f_scale must be positive"),
        ({"ftol": -1}, ValueError, "must be finite and not negative"),
        ({"max_nfev": 0}, ValueError, "max_nfev must be positive"),
        ({"bounds": ([0, 0, 0], 9), "p0": [1, 1]}, ValueError, r"lower bounds must .* to shape \(3, 2\)"),
        ({"bounds": [(0, 1)] * 3}, ValueError, "must be a pair"),
        ({"tolerance": 1}, TypeError, "no argument 'tolerance'"),
        ({"callback": print}, ValueError, "no `verbose` or `callback`"),
        ({"xdata": TIMES[1:]}, ValueError, r"the model gives shape \(3, 19\), but ydata has \(3, 20\)"),
        ({"ydata": np.ones(20, complex)}, TypeError, "it takes real numbers"),
        ({"xdata": TIMES[:, None], "ydata": TIMES}, ValueError, r"the model gives shape \(20, 1\)"),
        ({"xdata": TIMES[:, None], "ydata": TIMES[:, None]}, ValueError, "2 parameters need as many points"),
        ({"ydata": []}, ValueError, "need as many points"),
        ({"ydata": np.ma.ones(20)}, TypeError, "mask"),
        ({"f": lambda t, *p: t}, ValueError, "give p0"),
        ({"f": lambda t, a: t if a > 0 else -t}, TypeError, "np.where"),
    ],
)
def test_mistakes_are_named(keywords, error, message):
    with pytest.raises(error, match=message):
        optimize.curve_fit(**{"f": falling, "xdata": TIMES, "ydata": np.ones((3, 20))} | keywords)


def test_a_fit_has_no_derivative():
    with pytest.raises(ValueError, match="fit has no derivative"):
        reams.grad(lambda y: optimize.curve_fit(falling, TIMES, y)[0].sum())(falling(TIMES, 3, 2))
