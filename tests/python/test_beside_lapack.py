"""What the CPU adds round LAPACK: panels, halves, whole pencils, copies, and matrices of order 1."""

import numpy as np
import pytest
import scipy.linalg

import reams
from conftest import activate
from support import (
    FLOATING,
    Target,
    assert_same_bits,
    assert_within,
    bound,
    hermitian,
    norm,
    positive_definite,
    random,
)
from test_pencils import errors
from test_solves import check_qr

pytestmark = pytest.mark.parametrize("dtype", FLOATING)


@pytest.fixture
def lapack():
    yield from activate(Target("cpu", "lapack"))


@pytest.mark.parametrize("shape", [(5500, 12), (8300, 33), (170, 49), (130, 64), (70, 131), (900, 3)])
def test_qr_by_panels(lapack, dtype, shape, rng):
    a = random(rng, (4, *shape), dtype)
    a[1, :, 1], a[2] = 0, 1
    a[3] *= np.finfo(dtype).max / 2 / np.abs(a[3]).max() / shape[0] ** 0.5
    check_qr(lapack, a, ["reduced", "complete"] if shape[0] < 300 else ["reduced"])
    assert_same_bits(reams.qr(np.asfortranarray(a), "r"), reams.qr(a.mT.copy().mT).R)


@pytest.mark.parametrize("count", [70, 64, 49])
def test_householder_product_by_panels(lapack, dtype, count, rng):
    (packed, tau), _ = scipy.linalg.qr(random(rng, (190, 70), dtype), mode="raw")
    tau[5] = 0
    (multiply,) = scipy.linalg.get_lapack_funcs(["orgqr"], [packed])
    q = reams.householder_product(packed, tau[:count])
    assert_within(norm(q - multiply(packed, tau[:count])[0]), bound(packed))


@pytest.mark.parametrize("n", [2, 70, 131])
def test_pencils(lapack, dtype, n, rng):
    a, b = hermitian(rng, (6, n, n), dtype), positive_definite(rng, (6, n, n), dtype)
    w, v = reams.generalized_eigh(*(np.where(np.tri(n, dtype=bool), x, np.nan) for x in (a, b)))
    assert_within(errors(a, b, w, v), np.maximum(bound(a), 10 * errors(a, b, *scipy.linalg.eigh(a, b))))
    values = reams.generalized_eigvalsh(np.triu(a), np.triu(b), "U")
    assert_within(np.abs(values - w), bound(a) * np.abs(w).max())

    large, eye = np.finfo(dtype).max / 4, np.eye(n)
    a[1, -1, 0], b[2, -1, 0], b[3, -1, -1] = np.nan, np.inf, -1
    a[4:], b[4], b[5] = large * eye, eye / 8, eye
    (values, vectors), info = reams.generalized_eigh(a, b, return_info=True)
    assert info.tolist() == [0, -1, -1, n, -2, 0] and np.all(values[5] == large)
    assert np.isnan(values[1:5]).all() and np.isnan(vectors[1:5]).all()
    assert_same_bits(vectors[0], v[0])


@pytest.mark.parametrize("shape", [(70, 70), (100, 37), (67, 100)], ids=str)
def test_lu_in_one_pass(dtype, shape, rng):
    a = random(rng, (4, *shape), dtype)
    a[1, :, 3], a[2, -1, 0] = 0, np.nan
    a[3] = np.sign(a[3].real) * np.finfo(dtype).max
    parts, info = reams.lu(a, return_info=True)
    assert info.tolist() == [0, 0, -1, -2] and all(np.isnan(x[2:]).all() for x in parts)
    p, lower, upper = (x[:2] for x in parts)
    assert np.array_equal(p @ p.mT, [np.eye(shape[0])] * 2) and np.array_equal(upper, np.triu(upper))
    assert np.array_equal(np.triu(lower), [np.eye(*lower.shape[1:])] * 2)
    assert_within(norm(p @ lower @ upper - a[:2]), bound(a) * norm(upper))


@pytest.mark.parametrize("lower", [False, True])
def test_many_sides_by_halves(lapack, dtype, lower, rng):
    a, b = positive_definite(rng, (2, 101, 101), dtype), random(rng, (2, 101, 17), dtype)
    factor = np.linalg.cholesky(a, upper=not lower)
    x = reams.solve_triangular(factor, b, lower=lower)
    assert_within(norm(factor @ x - b), bound(a) * norm(factor) * norm(x))
    x = reams.cholesky_solve(factor, b, upper=not lower)
    assert_within(norm(a @ x - b), bound(a) * norm(a) * norm(x))


def test_expm_at_every_degree(lapack, dtype, rng):
    """A matrix of one sign is where the series' own rounding is worst."""
    a = np.stack([random(rng, (40, 40), dtype) / 6, -np.eye(40), np.full((40, 40), -1 / 40)]).astype(dtype)
    a = a * np.geomspace(1e-3, 6, 24, dtype=np.finfo(dtype).dtype)[:, None, None, None]
    expected = scipy.linalg.expm(a.astype(np.result_type(dtype, np.float64)))
    assert_within(norm(reams.expm(a) - expected), bound(a) * norm(expected))


def test_a_matrix_of_order_one_is_its_own_eigenvalue(dtype, rng):
    a = random(rng, (5, 4, 1, 1), dtype)[:, :3]
    a[1, 0], a[2, 1], a[3, 2] = np.nan, np.inf, np.finfo(dtype).smallest_subnormal
    is_fine = np.isfinite(a[..., 0])
    for function, expected in (reams.eig, a), (reams.eigh, a.real):
        (w, v), info = function(a, return_info=True)
        assert np.array_equal(w, np.where(is_fine, expected[..., 0], np.nan), equal_nan=True)
        assert np.array_equal(v[..., 0], np.where(is_fine, 1, np.nan), equal_nan=True)
        assert np.array_equal(info, is_fine[..., 0] - 1)
