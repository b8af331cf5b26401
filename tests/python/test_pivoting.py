"""LDL, pivoted Cholesky and tridiagonal systems."""

import sys

import numpy as np
import pytest
import scipy.linalg

import reams
from support import (
    DEVICES,
    FLOATING,
    PROVIDERS,
    Target,
    adjoint,
    assert_same_bits,
    assert_within,
    bound,
    exact,
    is_emulated,
    largest,
    norm,
    random,
    run_python,
)

each_type = pytest.mark.parametrize("dtype", FLOATING)
each_size = pytest.mark.parametrize("n", [1, 2, 4, 7, 16, 31, 40, 150])
INFO = {"return_info": True}


@pytest.fixture(autouse=True)
def spare_the_emulator(request):
    case = request.node.callspec.params if hasattr(request.node, "callspec") else {}
    if case.get("n") in (1, 2, 16, 150) and Target("cuda") in case.values() and is_emulated():
        pytest.skip("slow to emulate")


@pytest.fixture(params=DEVICES + PROVIDERS[1:4], ids=str)
def anywhere(request):
    """A GPU chooses for itself."""
    request.param.activate()
    yield request.param
    request.param.deactivate()


def assert_solves(a, x, b):
    size, other, limit = largest(a), largest(x), bound(a)
    a, x, b = exact(a) / size, exact(x) / other, exact(b) / size / other
    assert_within(norm(a @ x - b), limit * norm(a) * norm(x))


# ---- LDL ----


def indefinite_matrices(rng, n, dtype, hermitian):
    a = random(rng, (5, n, n), dtype)
    a[1, np.arange(n), np.arange(n)] *= n == 1
    a[2, n - n // 3 :, n - n // 3 :] = 0  # a KKT system
    a[3] *= np.outer(scales := 10.0 ** rng.uniform(-4, 4, n), scales)
    a[4] *= np.finfo(dtype).tiny ** 0.8
    return a + (adjoint(a) if hermitian else a.swapaxes(1, 2))


@each_type
@each_size
@pytest.mark.parametrize("hermitian", [True, False])
def test_ldl_is_lapacks_and_solves(anywhere, dtype, n, hermitian, rng):
    a, b = indefinite_matrices(rng, n, dtype, hermitian), random(rng, (5, n, 3), dtype)
    ld, pivots = anywhere.run(reams.ldl_factor, a, hermitian=hermitian)
    x = anywhere.run(lambda *f: reams.ldl_solve(f[:2], f[2], hermitian=hermitian), ld, pivots, b)
    assert_solves(a, x, b)
    if n > 40:  # rounding would decide some pivot
        return
    (factor,) = scipy.linalg.get_lapack_funcs(
        ["hetrf" if hermitian and a.dtype.kind == "c" else "sytrf"], [a]
    )
    for k in range(3):
        expected, rows, _ = factor(a[k], lower=True)
        assert np.array_equal(pivots[k], np.where(rows > 0, rows - 1, rows))
        assert_within(norm(ld[k] - np.tril(expected)), 30 * bound(a) * norm(expected))


def check_ldl_by_blocks(n, dtype, hermitian):
    gpu, rng = Target("cuda"), np.random.default_rng(n)
    a, b = indefinite_matrices(rng, n, dtype, hermitian), random(rng, (n, 2), dtype)
    a = np.array([*a, a[0], a[0], np.eye(n)], dtype)
    a[5, -1, 0], a[6, 7], a[6, :, 7] = np.inf, 0, 0
    a[7, :2, :2] = np.finfo(dtype).max * np.array([[0.75, 0.75], [0.75, -0.75]])
    given = np.where(np.tri(n, dtype=bool), a, np.nan)
    reams.set_provider("blocked", "cuda")
    pairs = [gpu.run(reams.ldl_factor, pair, hermitian=hermitian, **INFO) for pair in np.split(given, 4)]
    ld, pivots, info = map(np.concatenate, zip(*((*factors, info) for factors, info in pairs), strict=True))
    assert reams.last_provider() == "blocked"
    assert info[:6].tolist() == [0] * 5 + [-1] and info[6] > 0 and info[7] == -2
    assert np.isnan(ld[5]).all() and np.all(pivots[5] == -1) and not np.triu(ld[:5], 1).any()
    assert_solves(a[:5], reams.ldl_solve((ld[:5], pivots[:5]), b, hermitian=hermitian), b)
    reams.set_provider("team", "cuda")  # which puts off no update
    assert np.array_equal(gpu.run(reams.ldl_factor, given[:2], hermitian=hermitian)[1], pivots[:2])


@pytest.mark.parametrize(
    ("dtype", "hermitian"), [("float32", True), ("complex128", True), ("complex64", False)]
)
def test_blocks_share_a_large_ldl(gpu, dtype, hermitian):
    if not is_emulated():
        check_ldl_by_blocks(601, dtype, hermitian)
        return
    code = f"import test_pivoting; test_pivoting.check_ldl_by_blocks(67, {dtype!r}, {hermitian})"
    run_python(f"import sys; sys.path[:0] = {sys.path}; {code}", EMULATOR_MULTIPROCESSORS="4")


@pytest.mark.parametrize("d", [0, 1e-17])
def test_ldl_takes_a_pair_of_pivots(device, d):
    factors = reams.ldl_factor(device.put(np.array([[d, 1], [1, d]], float)))
    assert np.asarray(factors.pivots).tolist() == [-2, -2]
    assert_within(
        np.abs(np.asarray(reams.ldl_solve(factors, device.put(np.array([2.0, 3])))) - [3, 2]), 1e-15
    )


def test_ldl_passes_over_a_zero_beside_far_larger_entries(device):
    a = np.float32([[0, 1e-30, 0], [1e-30, 0, 1e5], [0, 1e5, 1]])
    (_, pivots), info = device.run(reams.ldl_factor, a, **INFO)
    assert pivots[0] < 0 and info == 0


def test_a_singular_matrix_keeps_its_ldl_factors(device):
    a = np.array([np.diag([1.0, 0, 2]), np.eye(3)])
    factors, info = device.run(reams.ldl_factor, a, **INFO)
    assert info.tolist() == [2, 0] and np.array_equal(factors.ld, a)
    x, info = device.run(lambda *f: reams.ldl_solve(f[:2], f[2], **INFO), *factors, np.ones(3))
    assert info.tolist() == [2, 0] and np.isnan(x[0]).all() and np.array_equal(x[1], np.ones(3))
    with pytest.raises(np.linalg.LinAlgError, match="zero pivot at step 2"):
        device.run(reams.ldl_factor, a)


@each_type
def test_few_and_many_sides_of_ldl_solve_agree(dtype, rng):
    """The CPU has a way for each. The members have a bad b, a bad L, a bad D, overflow, and nearly so."""
    ld, pivots = reams.ldl_factor(indefinite_matrices(rng, 6, dtype, True)[[0, 1, 2, 0, 1, 2, 0]])
    b, most = random(rng, (7, 6, 5), dtype), np.finfo(dtype).max
    b[0, 2, 1], ld[1, 5, 0], ld[2, 3, 3] = np.nan, np.inf, np.inf
    ld[3], ld[4], pivots[3:5], b[3:5] = np.eye(6) / 8, 16 * np.eye(6) - np.eye(6, k=-1), np.arange(6), 0
    b[3:5, :2, 0], ld[5, 0, 5] = most * 0.75, np.nan
    few, info = reams.ldl_solve((ld, pivots), b[..., :2], **INFO)
    many, other_info = reams.ldl_solve((ld, pivots), b, **INFO)
    assert info.tolist() == [-1, -1, -1, -2, 0, 0, 0] and np.array_equal(info[:4], other_info[:4])
    assert np.array_equal(np.isnan(few[:4]), np.isnan(many[:4, :, :2]))
    assert_within(norm(few[5:] - many[5:, :, :2]), 100 * bound(ld) * norm(few[5:]))
    assert_within(abs(few[4, 5, 0] / (most * 0.09375) - 1), bound(ld))


@pytest.mark.parametrize(("kind", "far"), [("int64", 2**32), ("int32", -(2**31))])
def test_pivots_that_cannot_be_ldls_give_nan(device, kind, far):
    pivots = np.array(
        [[0, 1, 2], [0, 1, 3], [0, 0, 2], [0, 1, -3], [-2, -3, 2], [-1, -1, 2], [far, 1, 2]], kind
    )
    x, info = device.run(lambda *f: reams.ldl_solve(f[:2], f[2], **INFO), np.eye(3), pivots, np.ones(3))
    assert info.tolist() == [0] + [-1] * 6 and np.isnan(x[1:]).all()


def test_symmetric_factors_are_not_taken_for_hermitian_ones():
    factors = reams.ldl_factor(np.array([[2 + 1j, 1], [1, 3j]]), hermitian=False)
    x, info = reams.ldl_solve(factors, np.ones(2), **INFO)
    assert info == -1 and np.isnan(x).all()


@pytest.mark.parametrize("hermitian", [True, False])
def test_a_gradient_through_ldl_is_that_of_solve(hermitian, rng):
    a = indefinite_matrices(rng, 7, "complex128", hermitian)[:3]
    b, weights = random(rng, (2, 3, 7, 2), "complex128")

    def gradient(solve):
        return reams.grad(lambda a: (solve(a + (a.conj() if hermitian else a).mT) * weights).real.sum())(a)

    expected = gradient(lambda a: reams.solve(a, b))
    found = gradient(
        lambda a: reams.ldl_solve(reams.ldl_factor(a, hermitian=hermitian), b, hermitian=hermitian)
    )
    assert_within(norm(found - expected), 1e-11 * norm(expected))


# ---- Pivoted Cholesky ----


def reordered(a, order):
    return np.take_along_axis(np.take_along_axis(a, order[..., None], -2), order[..., None, :], -1)


@each_type
@each_size
def test_pivoted_cholesky_finds_the_rank(anywhere, dtype, n, rng):
    ranks = np.array([n, n // 2, min(n, 3), 0, n // 2, n // 2])
    x = exact(random(rng, (6, n, n), dtype)) * (np.arange(n) < ranks[:, None, None])
    a = x @ adjoint(x)
    a[0] += np.eye(n)
    limits = np.finfo(dtype)
    a = (
        a / largest(a) * np.array([1, 1, 1, 1, float(limits.tiny) * 2**30, limits.max / 2])[:, None, None]
    ).astype(dtype)
    factor, order, rank = anywhere.run(reams.pivoted_cholesky, a)
    assert np.array_equal(np.sort(order), np.broadcast_to(np.arange(n), order.shape))
    assert np.array_equal(rank, ranks)
    assert np.array_equal(factor, np.tril(factor) * (np.arange(n) < rank[:, None, None]))
    scaled = exact(factor) / np.sqrt(largest(a))
    assert_within(
        norm(scaled @ adjoint(scaled) - reordered(a, order) / largest(a)), bound(a) * norm(a / largest(a))
    )


def test_pivoted_cholesky_at_small_scale(device):
    a = np.float32([0, 1e-20, 1, 1e-39])[:, None, None] * np.float32(np.outer([1, 3, 2], [1, 3, 2]))
    factor, order, rank = device.run(reams.pivoted_cholesky, a)
    assert rank.tolist() == [0, 1, 1, 1] and order[1].tolist() == [1, 0, 2]
    assert_within(np.abs(factor[1, :, 0] / 1e-10 - [3, 1, 2]), 1e-5)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_smooth_kernel_is_semidefinite_within_rounding(dtype, rng):
    t = rng.uniform(0, 3, (20, 100, 1))
    a = np.exp(-((t - t.swapaxes(1, 2)) ** 2)).astype(dtype)
    factor, order, rank = reams.pivoted_cholesky(a)
    assert rank.max() < 25
    assert_within(norm(exact(factor) @ adjoint(exact(factor)) - reordered(a, order)), bound(a) * norm(a))
    first = reams.pivoted_cholesky(a, max_rank=4)
    assert first.L.shape == (20, 100, 4) and np.all(first.rank == 4)
    assert_same_bits(reams.pivoted_cholesky(a, atol=1e-3).rank, reams.pivoted_cholesky(a, rtol=1e-3).rank)


def test_an_indefinite_matrix_is_not_taken_for_one_of_low_rank(device):
    a = np.array([[[0.0, 1], [1, 0]], [[1, 0], [0, -1]], [[1, 2], [2, 1]], [[1, 1], [1, 1]]])
    (factor, order, rank), info = device.run(reams.pivoted_cholesky, a, **INFO)
    assert info.tolist() == [1, 2, 2, 0] and rank.tolist() == [-1, -1, -1, 1]
    assert np.isnan(factor[:3]).all() and np.all(order[:3] == -1)
    with pytest.raises(np.linalg.LinAlgError, match="not positive semidefinite"):
        device.run(reams.pivoted_cholesky, a)


@pytest.mark.parametrize("keywords", [{"max_rank": 0}, {"max_rank": 1.5}, {"rtol": -1}, {"atol": np.inf}])
def test_pivoted_cholesky_names_a_bad_parameter(keywords):
    with pytest.raises(ValueError, match=next(iter(keywords))):
        reams.pivoted_cholesky(np.eye(2), **keywords)


@pytest.mark.parametrize("max_rank", [None, 2, 4])
def test_the_gradient_of_a_factor_of_low_rank(max_rank, rng):
    x, direction = random(rng, (2, 6, 3), "complex128")

    def factor(x):
        return reams.pivoted_cholesky(x @ x.conj().mT, max_rank=max_rank, rtol=1e-10).L

    expected = (factor(x + 1e-6 * direction) - factor(x - 1e-6 * direction)) / 2e-6
    assert_within(np.abs(reams.jvp(factor, [x], [direction])[1] - expected), 1e-7)


# ---- Tridiagonal systems ----


def from_bands(below, diagonal, above):
    n = diagonal.shape[-1]
    a, k = np.zeros((*diagonal.shape, n), diagonal.dtype), np.arange(n)
    a[..., k, k], a[..., k[1:], k[:-1]], a[..., k[:-1], k[1:]] = diagonal, below, above
    return a


@each_type
@each_size
@pytest.mark.parametrize("sides", [1, 40])
def test_tridiagonal_systems(device, dtype, n, sides, rng):
    limits = np.finfo(dtype)
    scales = np.array([1, 1, limits.tiny * 2**30, limits.max / 8], limits.dtype)[:, None]
    bands = [scales * random(rng, (4, n - k), dtype) for k in (1, 0, 1)]
    bands[1][1, : n - n % 2] *= 1e-9 if n % 2 else 0
    b = scales[..., None] * random(rng, (4, n, sides), dtype)
    assert_solves(from_bands(*bands), device.run(reams.solve_tridiagonal, *bands, b), b)


def test_a_tridiagonal_system_that_needs_pivoting(device):
    x = device.run(reams.solve_tridiagonal, np.ones(3), np.zeros(4), np.ones(3), np.array([2.0, 4, 6, 3]))
    assert x.tolist() == [1, 2, 3, 4]


def test_tridiagonal_failures(device):
    diagonal = np.float32([[1, 1], [2, 1], [3e38, -3e38], [1e-30, 1e-30]])
    beside = np.float32([[1], [1], [3e38], [0]])
    b = np.float32([[[1, 1]] * 2, [[1, np.inf], [1, 1]], [[3e38, 0], [-3e38, 0]], [[1, 1e20]] * 2])
    x, info = device.run(reams.solve_tridiagonal, beside, diagonal, beside, b, **INFO)
    assert info.tolist() == [2, -1, 0, -2]
    assert np.isnan(x).all(1).tolist() == [[True, True], [False, True], [False, False], [False, True]]
    assert_within(np.abs(x[1:3, :, 0] - [0, 1]), 1e-6)


def test_bands_must_be_one_shorter():
    with pytest.raises(ValueError, match=r"one entry fewer than diagonal, got shapes \(4,\) and \(4,\)"):
        reams.solve_tridiagonal(*np.ones((4, 4)))
