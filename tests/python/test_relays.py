"""LU, QR, Cholesky and substitution on a GPU as relays, in which each block takes a part; and by panels."""

import numpy as np
import pytest
import scipy.linalg

import reams
from support import (
    FLOATING,
    adjoint,
    assert_orthonormal,
    assert_same_bits,
    assert_within,
    bound,
    exact,
    is_emulated,
    norm,
    positive_definite,
    random,
)

# Each width of block, both shapes of its share, ragged ends, and more blocks than a card holds.
SHAPES = [(2, 37, 37), (1, 19, 70), (2, 270, 21), (1, 1000, 9), (1, 1100, 18), (1, 2048, 20), (1, 4096, 10)]
SHAPES += [(1, 259, 262), (2, 18, 1100), (300, 200, 200), (2, 1030, 1030), (2, 600, 3000)]


@pytest.fixture(params=["relay", "blocked"])
def provider(request, gpu):
    reams.set_provider(request.param, "cuda")
    return request.param


@pytest.fixture(params=SHAPES, ids=str)
def a(request, provider, dtype, rng):
    if request.param[1] > (4096 if dtype == "float32" else 1024 if dtype == "complex128" else 2048):
        pytest.skip("too tall")
    if is_emulated() and np.prod(request.param) > (50_000 if provider == "relay" else 70_000):
        pytest.skip("slow to emulate")
    return random(rng, request.param, dtype)


@pytest.mark.parametrize("dtype", FLOATING)
def test_qr_is_lapacks(gpu, provider, a):
    q, r = gpu.run(reams.qr, a)
    assert reams.last_provider() == provider
    assert_within(norm(exact(q) @ r - a), bound(a) * norm(exact(a)) / 10)
    assert_orthonormal(q)
    assert not np.tril(r, -1).any()
    assert_same_bits(gpu.run(reams.qr, a, "r"), r)
    assert_within(norm(r[0, :9] - np.linalg.qr(exact(a[0]), "r")[:9]), bound(a) * norm(r[0, :9]))
    if a.shape[1] < 300:
        assert_orthonormal(gpu.run(reams.qr, a, "complete").Q)


@pytest.mark.parametrize("dtype", FLOATING)
def test_lu_is_lapacks(gpu, provider, a):
    factors, pivots = gpu.run(reams.lu_factor, a)
    assert reams.last_provider() == provider
    assert np.array_equal(pivots[0, :18], scipy.linalg.lu_factor(a[0, :, :18])[1])
    steps, swapped = pivots.shape[1], a[-1].copy()
    for k, pivot in enumerate(pivots[-1]):
        swapped[[k, pivot]] = swapped[[pivot, k]]
    lower = np.tril(exact(factors[-1, :, :steps]), -1) + np.eye(a.shape[1], steps)
    assert_within(np.abs(lower), 1.42)
    assert_within(norm(lower @ np.triu(factors[-1, :steps]) - swapped), bound(a) * norm(exact(a[-1])))


@pytest.mark.parametrize("dtype", FLOATING)
def test_ties_zero_pivots_and_nan(gpu, provider, dtype, rng):
    a = np.stack([scipy.linalg.hadamard(64)[rng.permutation(64)]] * 3).astype(dtype)
    a[1, :, [20, 50]], a[2, 7, 7] = 0, np.nan
    (factors, pivots), info = gpu.run(reams.lu_factor, a, return_info=True)
    assert info.tolist() == [0, 21, -1] and np.isnan(factors[2]).all() and np.all(pivots[2] == -1)
    right = scipy.linalg.lu_factor(a[0])
    assert np.array_equal(pivots[0], right[1]) and np.array_equal(factors[0], right[0])
    assert np.isfinite(factors[1]).all() and np.array_equal(pivots[1, :20], pivots[0, :20])


@pytest.mark.parametrize("dtype", FLOATING)
@pytest.mark.parametrize("rows", [1, 3, 32])
def test_qr_of_flat_matrices(gpu, rows, dtype, rng):
    """Their columns past the square are multiplied by Q^H, each at its own scale."""
    a, info = random(rng, (3, rows, 150), dtype), np.finfo(dtype)
    scales = np.ones(150, info.dtype)
    scales[-2:] = info.max / 16, info.tiny / 64
    a[0] *= scales
    a[1, -1, -1], a[2, 0, 0] = np.inf, np.nan
    (q, r), status = gpu.run(reams.qr, a, return_info=True)
    assert reams.last_provider() == "lane" and status.tolist() == [0, -1, -1]
    assert np.isnan(q[1:]).all() and np.isnan(r[1:]).all()
    assert_orthonormal(q[0])
    unit = a[0].real / scales + 1j * (a[0].imag / scales)
    found = r[0].real / scales + 1j * (r[0].imag / scales)
    assert_within(norm(found - np.linalg.qr(exact(unit), "r")), bound(a) * norm(unit))
    assert_same_bits(gpu.run(reams.qr, a[:1], "r"), r[:1])


@pytest.mark.parametrize("rows", [1, 3])
def test_failures_of_a_very_wide_lu(gpu, provider, rows, rng):
    """Panels take only the square, and the rest is solved for."""
    a = random(rng, (4, rows, 1100), "float32")
    a[1, :, 0], a[2, 0, -1] = 0, np.nan
    a[3, :, 0], a[3, :, -1] = 1, [3e38, -3e38, 1][:rows]
    (factors, pivots), info = gpu.run(reams.lu_factor, a, return_info=True)
    assert info.tolist() == [0, 1, -1, -2 * (rows > 1)]
    assert np.isnan(factors[2]).all() and np.all(pivots[2] == -1)
    for k in 0, 1:
        right = scipy.linalg.lapack.sgetrf(a[k])[0]
        assert_within(norm(factors[k] - right), 100 * np.finfo("f").eps * norm(right))


@pytest.mark.parametrize("dtype", FLOATING)
@pytest.mark.parametrize(("count", "n"), [(2, 129), (3, 300), (5, 2500)])
def test_one_right_hand_side(gpu, count, n, dtype, rng):
    if is_emulated() and n > 300:
        pytest.skip("slow to emulate")
    a, b = random(rng, (count, n, n), dtype) + n * np.eye(n, dtype=dtype), random(rng, (count, n, 1), dtype)
    for lower, trans in [(True, "N"), (False, "N"), (True, "C")]:
        triangle = exact(np.tril(a) if lower else np.triu(a))
        x = gpu.run(reams.solve_triangular, a, b, trans, lower)
        misfit = (adjoint(triangle) if trans == "C" else triangle) @ x - b
        assert_within(norm(misfit), 10 * np.finfo(dtype).eps * norm(exact(b)))
    a[0, n // 2, n // 2] = a[0, n - 1, n - 1] = 0
    b[-1, 3] = np.nan
    for lower in True, False:
        x, info = gpu.run(reams.solve_triangular, a, b, lower=lower, return_info=True)
        assert info.tolist() == [n // 2 + 1, *[0] * (count - 2), -1] and np.isnan(x[[0, -1]]).all()


@pytest.mark.parametrize("dtype", FLOATING)
@pytest.mark.parametrize(("count", "n"), [(3, 131), (70, 600)])
def test_one_right_hand_side_with_given_factors(gpu, count, n, dtype, rng):
    """One block does all of these."""
    if is_emulated() and n > 300:
        pytest.skip("slow to emulate")
    a, b = random(rng, (count, n, n), dtype), random(rng, (count, n, 1), dtype)
    lu, pivots = reams.lu_factor(a)
    for trans, form in enumerate([a, a.mT, adjoint(a)]):
        x = gpu.run(reams.lu_solve, (gpu.put(lu), gpu.put(pivots)), b, trans)
        assert_within(norm(form @ exact(x) - b), bound(a) * norm(a) * norm(x))
    lower = np.tril(a) / n + np.eye(n, dtype=dtype)
    x = gpu.run(reams.cholesky_solve, lower + np.triu(a * np.nan, 1), b)
    assert_within(norm(lower @ (adjoint(lower) @ exact(x)) - b), bound(a) * norm(x))
    lu[0, -1, 0], pivots[1, 5] = np.inf, n
    x, info = gpu.run(reams.lu_solve, (gpu.put(lu), gpu.put(pivots)), b, return_info=True)
    assert info.tolist() == [-1, -1] + [0] * (count - 2) and np.isnan(x[:2]).all()


@pytest.mark.parametrize("dtype", FLOATING)
@pytest.mark.parametrize(("count", "n"), [(3, 20), (2, 64), (2, 200), (700, 130), (3, 1030)])
def test_cholesky_is_lapacks(gpu, count, n, dtype, rng):
    if is_emulated() and count * n > 400:
        pytest.skip("slow to emulate")
    reams.set_provider("relay", "cuda")
    a = positive_definite(rng, (count, n, n), dtype)
    factor = gpu.run(reams.cholesky, np.where(np.tri(n, dtype=bool), a, np.nan))
    assert reams.last_provider() == "relay"
    assert_within(norm(factor - np.linalg.cholesky(exact(a))), 8 * np.finfo(dtype).eps * norm(factor))
    assert not np.triu(factor, 1).any() and not factor.diagonal(0, 1, 2).imag.any()
    assert_same_bits(gpu.run(reams.cholesky, np.asfortranarray(a)), factor)


@pytest.mark.parametrize("dtype", FLOATING)
def test_failures_and_extremes_of_cholesky(gpu, dtype, rng):
    """Rows of all scales; two failed steps; a zero pivot; NaN after a failure."""
    reams.set_provider("relay", "cuda")
    a, limits = positive_definite(rng, (4, 130, 130), dtype), np.finfo(dtype)
    right = np.linalg.cholesky(exact(a[0]))
    scales = 2.0 ** rng.choice([limits.minexp // 2 + 12, 0, limits.maxexp // 2 - 2], (130, 1))
    a[0] = a[0] * scales * scales.T
    a[1, 100, 100] = a[1, 129, 129] = a[3, 2, 2] = -1
    a[2, 64], a[3, 129, 70] = 0, np.nan
    factor, info = gpu.run(reams.cholesky, a, return_info=True)
    assert info.tolist() == [0, 101, 65, -1] and np.isnan(factor[1:]).all()
    assert_within(norm(factor[0] / scales - right), 8 * limits.eps * norm(right))
