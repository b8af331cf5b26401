"""Fits of the frameworks' arrays."""

import numpy as np
import pytest

from fit_support import TIMES, decay, noisy
from reams import optimize

T = np.float32(TIMES)
Y = noisy(decay, T, np.array([3, 1, 0.5]), (6,), 0.05, "float32")


def fit(y, t=T):
    return optimize.curve_fit(decay, t, y, return_info=True)[0][0]


def assert_as_numpy(found):
    np.testing.assert_allclose(np.array(found.tolist()), fit(Y), rtol=1e-3, equal_nan=False)


@pytest.mark.parametrize("where", ["cpu", "cuda"])
def test_torch(where):
    torch = pytest.importorskip("torch")
    if where == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    t, y = torch.tensor(T, device=where), torch.tensor(Y, device=where)
    assert fit(y, t).device == y.device
    assert_as_numpy(fit(y, t))
    found = optimize.least_squares(
        lambda x: decay(t, x[..., :1], x[..., 1:2], x[..., 2:]) - y, y.new_ones(6, 3)
    )
    assert found.success.dtype == torch.bool and found.message.startswith("Of 6 fits")
    assert_as_numpy(found.x)


def test_jax_and_its_transformations():
    jax = pytest.importorskip("jax")
    for function in fit, jax.jit(fit), jax.vmap(fit):
        assert_as_numpy(function(jax.numpy.asarray(Y)))


def test_dask():
    y = pytest.importorskip("dask.array").from_array(Y, chunks=(4, -1))
    assert fit(y).chunks == ((4, 2), (3,))
    assert_as_numpy(fit(y).compute())
