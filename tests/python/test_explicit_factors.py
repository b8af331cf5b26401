"""lu, cholesky_inverse and householder_product."""

import numpy as np
import pytest
import scipy.linalg

import reams
from support import (
    FLOATING,
    adjoint,
    assert_orthonormal,
    assert_within,
    bound,
    exact,
    guarded_result,
    norm,
    positive_definite,
    random,
)

each_type = pytest.mark.parametrize("dtype", FLOATING)


@each_type
@pytest.mark.parametrize("shape", [(3, 3), (7, 2), (2, 7), (40, 33), (515, 2)])
def test_lu_is_scipys(device, dtype, shape, rng):
    a = random(rng, (3, *shape), dtype)
    for keywords in {}, {"permute_l": True}, {"p_indices": True}:
        for got, wanted in zip(
            device.run(reams.lu, a, **keywords), scipy.linalg.lu(a, **keywords), strict=True
        ):
            assert got.shape == wanted.shape
            assert_within(np.abs(got - wanted), 10 * bound(a) * np.abs(wanted).max())


def test_a_singular_matrix_is_no_failure_of_lu(device):
    a = np.float32([np.ones((2, 2)), [[1, np.nan], [1, 1]], [[1, 3e38], [1, -3e38]]])
    (rows, lower, upper), info = device.run(reams.lu, a, p_indices=True, return_info=True)
    assert info.tolist() == [0, -1, -2] and rows[:2].tolist() == [[0, 1], [-1, -1]]
    assert (
        np.array_equal(lower[0] @ upper[0], a[0]) and np.isnan(lower[1:]).all() and np.isnan(upper[1:]).all()
    )


@each_type
@pytest.mark.parametrize(
    ("n", "upper"), [(3, False), (7, False), (20, True), (50, False), (100, True), (130, True)]
)
def test_cholesky_inverse(device, dtype, n, upper, rng):
    a = positive_definite(rng, (20 if n < 49 else 1, n, n), dtype)
    x = device.run(reams.cholesky_inverse, reams.cholesky(a, upper=upper), upper=upper)
    assert np.array_equal(x, adjoint(x))
    assert_within(norm(exact(a) @ x - np.eye(n)), bound(a) * norm(a) * norm(x))


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("n", [6, 40])
def test_hard_members_of_cholesky_inverse(device, dtype, n):
    """Two zeros on the diagonal, NaN, and an inverse that overflows."""
    factor = np.array([np.where(np.tri(n, dtype=bool), np.eye(n), np.nan)] * 4, dtype)
    factor[1, [2, n - 1], [2, n - 1]], factor[2, n - 1, 1] = 0, np.nan
    factor[3, 4, 4] = 2.0 ** (-np.finfo(dtype).maxexp // 2 - 2)
    x, info = device.run(reams.cholesky_inverse, factor, return_info=True)
    assert info.tolist() == [0, 3, -1, -2] and np.isnan(x[1:3]).all() and np.isnan(x[3, 4, 4])
    assert np.array_equal(x[0], np.eye(n))


@pytest.mark.parametrize("n", [6, 40])
def test_a_cholesky_inverse_that_overflows_only_on_the_way(device, n):
    factor = np.eye(n, dtype="float32")
    factor[0, 0], factor[1, :2] = 2.0**-32, 2.0**97
    x = device.run(reams.cholesky_inverse, factor)
    assert np.array_equal(x, x.T) and x[0, 0] == 2.0**65


@each_type
@pytest.mark.parametrize(("m", "n", "k"), [(3, 3, 3), (9, 4, 2), (5, 5, 0), (40, 33, 33)])
def test_householder_product_is_lapacks(device, dtype, m, n, k, rng):
    a = random(rng, (m, n), dtype)
    a[1:, 0] = 0  # its tau is then 0, if it is real
    (packed, tau), _ = scipy.linalg.qr(a, mode="raw")
    q = device.run(reams.householder_product, np.array([packed] * 20), tau[:k])
    assert_orthonormal(q)
    (multiply,) = scipy.linalg.get_lapack_funcs(["orgqr"], [a])
    assert_within(norm(q - multiply(packed, tau * (np.arange(n) < k))[0]), bound(a))


@pytest.mark.parametrize(("shape", "k", "words"), [((2, 3), 2, "columns than rows"), ((3, 2), 3, "tau must")])
def test_householder_product_names_a_bad_shape(shape, k, words):
    with pytest.raises(ValueError, match=words):
        reams.householder_product(np.ones(shape), np.ones(k))


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize(
    ("count", "m", "n"), [(1, 1, 1), (2, 3000, 1), (1, 2000, 2), (1, 270, 260), (4100, 3, 2)]
)
def test_reflectors_of_any_shape_into_any_layout(device, dtype, count, m, n, rng):
    a = random(rng, (count, m, n), dtype)
    packed, tau = np.linalg.qr(a, "raw")
    q = guarded_result(device, rng, a, reams.householder_product, packed.mT, tau)
    assert_within(norm(q - np.linalg.qr(exact(a))[0]), bound(a) * n**0.5)


@pytest.mark.parametrize("n", [3, 20])
def test_reflectors_fail_alone(device, n):
    a, tau = np.full((5, n, n), 0.25, "float32"), np.ones((5, n - 1), "float32")
    a[0, 0, :] = a[0, :, -1] = a[1, -1, 0] = np.nan
    tau[2, -1], a[3] = np.inf, 1e30
    q, info = device.run(reams.householder_product, a, tau, return_info=True)
    assert info.tolist() == [0, -1, -1, -2, 0] and np.isnan(q[1:4]).all()
    assert np.array_equal(q[0], q[4])


@pytest.mark.parametrize("shape", [(130, 130), (3, 6000), (600, 30)], ids=str)
def test_large_factors_are_unpacked_or_fail_alone(device, shape, rng):
    a = random(rng, (3, *shape), "float32")
    a[1, -1, -1], a[2, :2, :2] = np.nan, [[3e38, 3e38], [-3e38, 3e38]]
    (p, lower, upper), info = device.run(reams.lu, a, return_info=True)
    assert info.tolist() == [0, -1, -2] and np.isnan(lower[1:]).all() and np.isnan(upper[1:]).all()
    assert np.array_equal(np.triu(lower[0]), np.eye(*lower[0].shape)) and not np.tril(upper[0], -1).any()
    assert_within(norm(exact(p[0]) @ lower[0] @ upper[0] - a[0]), bound(a) * norm(a[0]))
