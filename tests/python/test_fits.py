"""curve_fit and least_squares give SciPy's answers, for a batch."""

import importlib
import pickle
from pathlib import Path

import numpy as np
import pytest

import reams
from fit_support import (
    PIXELS,
    SPOT,
    TIMES,
    assert_like_scipy,
    curve_fit,
    decay,
    deviations_of,
    least_squares,
    noisy,
    place_fixture,  # noqa: F401
    spot,
)
from reams import optimize
from support import Target, assert_same_bits, shared_data

DECAY = np.array([3.0, 1.0, 0.5])
TYPES = ["float32", "float64"]


def decays(batch, dtype="float64", t=TIMES):
    return t.astype(dtype), noisy(decay, t, DECAY, batch, 0.05, dtype)


def test_spots_are_one_kernel_in_which_a_bad_fit_leaves_its_neighbours_alone(device):
    y = noisy(spot, PIXELS, SPOT, (70,), 5, "float32")
    fit = reams.fuse(lambda y: optimize.curve_fit(spot, PIXELS, y, SPOT, return_info=True))
    assert fit.trace(device.put(y)).kernels == 1
    (p, covariance), status = device.run(fit, y)
    assert p.dtype == covariance.dtype == np.float32 and not status.any()
    assert_like_scipy((p[:5], covariance[:5]), spot, PIXELS, y[:5], SPOT)

    y[3, 7], y[33], y[69] = np.nan, np.inf, np.linspace(0, 1e30, 25)
    (q, spread), status = device.run(fit, y)
    assert np.flatnonzero(status).tolist() == [3, 33, 69] and status[3] == status[33] == -1
    assert np.isnan(q[status != 0]).all() and np.isnan(spread[status != 0]).all()
    assert_same_bits(q[status == 0], p[status == 0])
    assert_same_bits(spread[status == 0], covariance[status == 0])


@pytest.mark.parametrize("target", [Target("cuda", "team"), Target("cpu", "baseline")], ids=str)
def test_a_member_that_has_ended_waits_for_its_neighbours_unchanged(target):
    target.activate()
    try:
        t, y = decays((150 if target.device == "cpu" else 12,))
        near, is_far = np.tile(DECAY, (len(y), 1)), np.arange(len(y)) % 7 == 3
        far = np.where(is_far[:, None], [30, 0.2, -5], near)
        p, covariance, first, _, _ = curve_fit(target, decay, t, y, near, full_output=True)
        q, spread, second, _, _ = curve_fit(target, decay, t, y, far, full_output=True)
    finally:
        target.deactivate()
    assert np.all(second["nfev"][is_far] > first["nfev"][is_far])
    for after, before in (q, p), (spread, covariance), (second["nfev"], first["nfev"]):
        assert_same_bits(after[~is_far], before[~is_far])
    assert_like_scipy((q[is_far], spread[is_far]), decay, t, y[is_far], DECAY)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("batch", [(), (1,), (2, 3), (0,)])
def test_any_batch(place, batch, dtype):
    t, y = decays(batch, dtype)
    p, covariance = curve_fit(place, decay, t, y)
    assert (p.shape, covariance.shape, p.dtype) == ((*batch, 3), (*batch, 3, 3), dtype)
    assert_like_scipy((p, covariance), decay, t, y, DECAY)


@pytest.mark.parametrize("absolute_sigma", [False, True])
def test_weights_and_correlated_errors(place, absolute_sigma):
    t, y = decays((3,))
    deviations = np.linspace(0.02, 0.2, 20)
    errors = np.outer(deviations, deviations) * np.exp(-abs(t - t[:, None]))
    for ours, theirs in (
        (deviations, deviations),
        (np.tile(deviations, (3, 1)), deviations),
        (errors[None], errors),
    ):
        found = curve_fit(place, decay, t, y, DECAY, ours, absolute_sigma)
        assert_like_scipy(found, decay, t, y, DECAY, theirs, absolute_sigma=absolute_sigma)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("loss", ["huber", "soft_l1", "cauchy", "arctan"])
def test_robust_losses(place, loss, dtype):
    t, y = decays((4,), dtype)
    y[:, 5] += 3
    y[:, 14] -= 2
    found = curve_fit(place, decay, t, y, DECAY, loss=loss, f_scale=0.1)
    assert_like_scipy(found, decay, t, y, DECAY, loss=loss, f_scale=0.1)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(
    "bounds", [(0, np.inf), ([0, 0, 0.7], [9, 9, 9]), (-np.inf, [2, 1.1, np.inf])], ids=str
)
def test_bounds(place, bounds, dtype):
    t, y = decays((4,), dtype)
    p, covariance = curve_fit(place, decay, t, y, bounds=bounds)
    assert np.all((p >= np.array(bounds[0], dtype)) & (p <= np.array(bounds[1], dtype)))
    assert_like_scipy((p, covariance), decay, t, y, [1, 1, 1], bounds=bounds)


def test_each_fit_may_have_its_own_points_start_and_bounds(place):
    t = TIMES * np.array([[1], [2], [3]])
    y = decay(t, 3, 2, np.array([[0.0], [1], [2]]))
    upper = np.array([[9, 9, 9], [9, 9, 0.5], [9, 9, 9]])
    p, _ = curve_fit(place, decay, t, y, [y[:, 0], 1, 0], bounds=(-1, upper))
    np.testing.assert_allclose(p[::2], [[3, 2, 0], [3, 2, 2]], atol=1e-10)
    np.testing.assert_allclose(p[1, 2], 0.5)


def test_points_that_are_nan_can_be_left_out(place):
    t, y = decays((3,))
    y[0, 2:9], t[11] = np.nan, np.nan
    assert_like_scipy(curve_fit(place, decay, t, y, nan_policy="omit"), decay, t, y, DECAY, nan_policy="omit")


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(("batch", "points"), [((2,), 600), ((2,), 5000), ((), 5000)])
def test_long_fits(place, batch, points, dtype):
    t, y = decays(batch, dtype, np.linspace(0, 4, points))
    assert_like_scipy(curve_fit(place, decay, t, y), decay, t, y, DECAY)


def test_a_fit_too_long_for_one_kernel(device):
    t, y = decays((2,), t=np.linspace(0, 4, 2100))
    y[1, 0] = np.nan
    (p, covariance), status = curve_fit(device, lambda t, a: decay(t, a, 1, 0.5), t, y, return_info=True)
    assert status.tolist() == [0, -1]
    assert_like_scipy((p[0], covariance[0]), lambda t, a: decay(t, a, 1, 0.5), t, y[0], [1])


@pytest.mark.parametrize("peaks", [3, 6, 12])
def test_wide_fits(place, peaks):
    def spectrum(x, *p):
        return sum(p[k] / (1 + ((x - p[k + 1]) / p[k + 2]) ** 2) for k in range(0, len(p), 3))

    x, p0 = np.linspace(-1, peaks, 12 * peaks), np.ravel([[1, k, 0.2] for k in range(peaks)])
    y = spectrum(x, *p0 + 0.04) + np.random.default_rng(0).normal(0, 0.01, (2, len(x)))
    assert_like_scipy(curve_fit(place, spectrum, x, y, p0), spectrum, x, y, p0)


@pytest.mark.parametrize("loss", ["linear", "soft_l1"])
def test_the_result_of_least_squares(place, loss):
    theirs = pytest.importorskip("scipy.optimize").least_squares
    t, y = decays((3,))

    def residuals(x, t, y):
        return decay(t, x[..., :1], x[..., 1, None], x[..., 2:]) - y

    options = {"loss": loss, "f_scale": 0.05, "bounds": ([0, 0, 0.6], [9, 9, 9])}
    found = least_squares(place, residuals, np.ones(3), args=(t,), kwargs={"y": place.put(y)}, **options)
    assert (
        found.success.all() and found.message.startswith("Of 3 fits, 3 converged") and found.active_mask.any()
    )
    for k in range(3):
        right = theirs(
            residuals, np.ones(3), "3-point", args=(t, y[k]), ftol=1e-15, xtol=1e-15, gtol=1e-15, **options
        )
        for name in "x", "cost", "fun", "jac", "grad", "active_mask", "optimality":
            np.testing.assert_allclose(found[name][k], right[name], atol=2e-6, equal_nan=False, err_msg=name)


@pytest.mark.parametrize("n", [2, 10, 40])
def test_residuals_of_whole_vectors(place, n):
    def rosenbrock(x):
        return np.concatenate([10 * (x[..., 1:] - x[..., :-1] ** 2), 1 - x[..., :-1]], -1)

    found = least_squares(place, rosenbrock, np.linspace([0.1] * n, [2] * n, 3))
    assert found.success.all()
    np.testing.assert_allclose(found.x, 1, rtol=1e-12)


def test_a_model_may_solve_and_scan(place):
    def stiff(t, a, b):
        matrix = a[..., None] * np.eye(2) + b[..., None] * np.array([[0, 1], [1, 2]])
        return (np.linalg.solve(matrix, np.stack([t, t**2])) ** 2).sum(-2)

    def stepped(t, rate, level):
        _, path = reams.scan(
            lambda u, dt: (u + dt * rate * u * (1 - u / level), u), rate * 0 + 0.1, np.diff(t)
        )
        return np.moveaxis(path[..., 0], 0, -1)

    truth = np.array([[2, 0.5], [3, 0.7]])
    for model in stiff, stepped:
        y = model(TIMES, truth[:, :1], truth[:, 1:])
        np.testing.assert_allclose(curve_fit(place, model, TIMES, y, [2.5, 0.6])[0], truth, rtol=1e-10)


def test_looser_tolerances_end_sooner():
    t, y = decays(())
    whole = optimize.curve_fit(decay, t, y, full_output=True)
    for reason, name in enumerate(["gtol", "ftol", "xtol"], 1):
        p, _, about, _, found = optimize.curve_fit(decay, t, y, full_output=True, **{name: 1e-3})
        assert found == reason and about["nfev"] < whole[2]["nfev"]
        np.testing.assert_allclose(p, whole[0], rtol=2e-2)


def test_a_fit_is_a_part_of_a_fused_program_that_can_be_saved():
    t, y = decays((40,))

    @reams.fuse
    def half_life(y):
        return optimize.curve_fit(decay, t, y, [y.max(-1) - y.min(-1), 1, y.min(-1)])[0][..., 1] * float(
            np.log(2)
        )

    program = half_life.trace(y)
    assert program.kernels == 1
    np.testing.assert_allclose(program(y), optimize.curve_fit(decay, t, y)[0][:, 1] * np.log(2), rtol=1e-6)
    loaded = pickle.loads(pickle.dumps(program._raising))
    arrays = (y, *program._captured_in_place)
    assert_same_bits(loaded.run_plainly(arrays)[0], program(y))
    y[5] = np.nan
    assert np.flatnonzero(half_life(y, return_info=True)[1]).tolist() == [5]


def test_new_numbers_in_a_model_are_not_stale():
    for k in 2.0, 3.0:
        np.testing.assert_allclose(
            optimize.curve_fit(lambda t, a, k=k: k * a * t, TIMES, TIMES, [1])[0], 1 / k
        )


def test_types_follow_numpy():
    x, y = np.arange(5), np.uint16([1, 3, 5, 7, 10])
    for xdata, dtype in (x, "float64"), (np.float32(x), "float32"), (x.tolist(), "float64"):
        p, _ = optimize.curve_fit(lambda x, a, b: a * x + b, xdata, y)
        assert p.dtype == dtype
        np.testing.assert_allclose(p, [2.2, 0.8], rtol=1e-3)


@pytest.mark.parametrize("dtype", TYPES)
def test_nist_problems_are_solved_or_say_that_they_are_not(place, dtype, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "bench")
    nist = importlib.import_module("fits_nist")
    folder, solved = shared_data("nist-nonlinear"), 0
    for name, model in nist.MODELS.items():
        x, y, starts, certified, deviations = nist.read(folder, name)
        (p, covariance), status = curve_fit(
            place, model, x.astype(dtype), y.astype(dtype), starts, return_info=True
        )
        p, found = p[status == 0], deviations_of(covariance[status == 0])
        solved += len(p)
        if dtype == "float64":  # rounding its data moves the residuals of Lanczos1 by a thousandth
            assert np.all(nist.digits(p, certified) >= 5), name
            assert np.all(nist.digits(found, deviations) >= (2.5 if name == "Lanczos1" else 5)), name
        else:
            assert np.all(abs(p - certified) <= 0.02 * deviations), name
            assert np.all(abs(found / deviations - 1) <= 0.05), name
    assert solved >= (54 if dtype == "float64" else 42)
