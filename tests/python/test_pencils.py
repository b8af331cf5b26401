"""Generalized Hermitian eigenproblems."""

import numpy as np
import pytest
import scipy.linalg

import reams
from support import FLOATING, adjoint, assert_within, bound, exact, hermitian, norm, random, with_spectrum


def errors(a, b, w, v):
    a, b, w, v = map(exact, (a, b, w, v))
    residual = np.linalg.norm(a @ v - b @ v * w[..., None, :], axis=-2) / np.linalg.norm(v, axis=-2)
    residual /= norm(a)[..., None] + np.abs(w) * norm(b)[..., None]
    return np.array([residual.max(-1), norm(adjoint(v) @ b @ v - np.eye(a.shape[-1]))]).max(-1)


@pytest.mark.parametrize("dtype", FLOATING)
@pytest.mark.parametrize(("n", "condition"), [(3, 2), (3, 1e4), (12, 1e4), (30, 10)])
def test_it_is_as_accurate_as_lapacks(device, dtype, n, condition, rng):
    a, b = hermitian(rng, (9, n, n), dtype), with_spectrum(rng, [np.geomspace(1, condition, n)] * 9, dtype)
    w, v = device.run(reams.generalized_eigh, a, b)
    assert np.all(np.diff(w) >= 0)
    assert_within(errors(a, b, w, v), np.maximum(bound(a), 10 * errors(a, b, *scipy.linalg.eigh(a, b))))
    values = device.run(reams.generalized_eigvalsh, np.triu(a), np.triu(b), "U")
    assert_within(np.abs(values - w), condition * bound(a) * np.abs(w).max())


def test_a_complex_pencil(device):
    a, b = np.array([[2, -2j], [2j, 7]]), np.array([[1, -1j], [1j, 2]])
    w, v = device.run(reams.generalized_eigh, a, b)
    assert_within(np.abs(w - [2, 5]), 1e-14)
    assert_within(np.abs(adjoint(v) @ b @ v - np.eye(2)), 1e-14)


def test_failures_name_their_cause(device):
    a = np.float32([np.eye(2), 1e30 * np.eye(2), np.eye(2)])
    b = np.float32([np.diag([1, -1]), 1e-12 * np.eye(2), np.eye(2)])
    (w, v), info = device.run(reams.generalized_eigh, a, b, return_info=True)
    assert info.tolist() == [2, -2, 0] and np.isnan(w[:2]).all() and np.isnan(v[:2]).all()
    with pytest.raises(np.linalg.LinAlgError, match="has a b that is not positive definite"):
        device.run(reams.generalized_eigvalsh, a, b)


@pytest.mark.parametrize("n", [11, 40])
def test_hard_members_among_others(device, n, rng):
    """Near overflow, graded, indefinite from its fourth row on, and NaN in each matrix."""
    a, b = hermitian(rng, (6, n, n), "float32"), with_spectrum(rng, [np.linspace(1, 2, n)] * 6, "float32")
    expected, grades = scipy.linalg.eigh(exact(a[:3]), exact(b[:3]))[0], np.logspace(-15, 15, n)
    a[1] *= 1e36
    a[2], b[2] = a[2] * grades * grades[:, None], b[2] * grades * grades[:, None]
    b[3, 3, 3], a[4, 2, 1], b[5, 2, 1] = -1, np.nan, np.nan
    (w, v), info = device.run(reams.generalized_eigh, a, b, return_info=True)
    assert info.tolist() == [0, 0, 0, 4, -1, -1] and np.isnan(w[3:]).all() and np.isnan(v[3:]).all()
    assert_within(np.abs(w[:3] / [[1], [1e36], [1]] - expected), bound(a) * np.abs(expected).max())


def test_a_vector_beside_a_cluster_has_its_gradient(rng):
    a, b, direction = np.diag([2.0, 2, 12]), np.diag([2.0, 2, 3]), hermitian(rng, (3, 3), "float64")
    weights = random(rng, 3, "float64")

    def loss(t):
        return (reams.generalized_eigh(a + t * direction, b - t * direction)[1][:, 2] * weights).sum()

    assert_within(abs(reams.grad(loss)(np.array(0.0)) - (loss(1e-6) - loss(-1e-6)) / 2e-6), 1e-8)
