"""Models and data for the tests of reams.optimize's fits."""

import os

import numpy as np
import pytest

from reams import optimize
from reams._tracing import trees
from support import is_emulated

SWEEPS = os.environ.get("REAMS_SWEEP") == "1"
TIMES = np.linspace(0, 4, 20)
PIXELS = np.float32([np.arange(25) % 5, np.arange(25) // 5])
SPOT = np.float32([500, 2, 2, 1, 10])


@pytest.fixture(name="place")
def place_fixture(device):
    """Each device. A fit takes the emulator seconds to compile, so it runs most only in a sweep."""
    if device.device == "cuda" and is_emulated() and not SWEEPS:
        pytest.skip("runs in the emulator with REAMS_SWEEP=1")
    return device


def decay(t, a, tau, c):
    return a * np.exp(-t / tau) + c


def spot(xy, a, x, y, width, c):
    return a * np.exp(-((xy[0] - x) ** 2 + (xy[1] - y) ** 2) / (2 * width**2)) + c


def noisy(model, x, typical, batch, noise, dtype="float64"):
    """Data of parameters within a fifth of the typical ones."""
    rng = np.random.default_rng(0)
    truth = typical * rng.uniform(0.8, 1.2, (*batch, len(typical)))
    y = model(x, *np.moveaxis(truth, -1, 0)[..., None])
    return (y + noise * rng.normal(size=y.shape)).astype(dtype)


def on_host(result):
    return trees.mapped(lambda x: x if isinstance(x, str) else np.asarray(x), result)


def curve_fit(target, model, x, y, *arguments, **keywords):
    return on_host(optimize.curve_fit(model, x, target.put(y), *arguments, **keywords))


def least_squares(target, fun, x0, **keywords):
    return on_host(optimize.least_squares(fun, target.put(np.asarray(x0)), **keywords))


def deviations_of(covariance):
    return np.sqrt(np.diagonal(covariance, axis1=-2, axis2=-1))


def assert_like_scipy(found, model, x, y, p0, sigma=None, within=None, **keywords):
    """Parameters within a small part of their deviations, and covariances within that part of theirs."""
    scipy_fit = pytest.importorskip("scipy.optimize").curve_fit
    p, covariance = found
    within = within or (1e-4 if p.dtype == np.float64 else 2e-2)
    tight = {"method": "trf", "jac": "3-point", "ftol": 1e-15, "xtol": 1e-15, "gtol": 1e-15, "max_nfev": 5000}
    for k in np.ndindex(y.shape[:-1]):
        right, spread = scipy_fit(model, x, y[k], np.float64(p0), sigma, **tight, **keywords)
        deviations = deviations_of(spread)
        assert np.all(abs(p[k] - right) <= within * deviations), (k, p[k], right)
        assert np.all(abs(covariance[k] - spread) <= within * np.outer(deviations, deviations)), k
