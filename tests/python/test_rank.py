"""One rule for the rank in lstsq, pinv and matrix_rank."""

import numpy as np
import pytest

import reams
from general_matrices import is_on_emulator
from support import adjoint, assert_within, exact, norm, random

EPS = np.finfo("float32").eps
YEARS = np.arange(2000.0, 2021)


def assert_solved_at_rank(target, a, b, rank, expected, scale):
    """`scale` is the size of each coefficient, against which its error is measured."""
    fit = target.run(reams.lstsq, a, b)
    assert fit.rank == rank and target.run(reams.matrix_rank, a) == rank and fit.x.dtype == a.dtype
    assert_within(np.abs(fit.x - expected), 100 * EPS * scale)
    inverse = exact(target.run(reams.pinv, a))
    assert_within(np.abs(inverse @ b - expected), 100 * EPS * (scale + np.abs(inverse) @ np.abs(b)))
    assert round(np.trace(inverse @ a).real) == rank


def columns(*lines, dtype="float32"):
    return np.stack(np.broadcast_arrays(*lines), 1).astype(dtype)


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize("years", [YEARS, YEARS[:3], YEARS[:2]], ids=len)
def test_a_line_through_the_years(target, dtype, years):
    a, y = columns(1, years, dtype=dtype), (2 * years - 3997).astype(dtype)
    assert_solved_at_rank(target, a, y, 2, [-3997, 2], np.array([3997, 2]))


def test_a_parabola_through_the_years(device):
    a, y = columns(1, YEARS, YEARS**2), ((YEARS - 2010) ** 2).astype("float32")
    fit = device.run(reams.lstsq, a, y)
    assert fit.rank == 3
    assert_within(np.abs(fit.x / [2010**2, -4020, 1] - 1), 10 * EPS)


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize("shape", [(5, 5), (40, 5), (300, 12)], ids=str)
@pytest.mark.parametrize("reach", [4, 15])
def test_the_units_of_columns_do_not_matter(device, dtype, shape, reach, rng):
    units = rng.permutation(np.logspace(-reach, reach, shape[1]))
    a, b = (
        ((random(rng, shape, dtype) + 4 * np.eye(*shape)) * units).astype(dtype),
        random(rng, shape[0], dtype),
    )
    expected = np.linalg.lstsq(a / units, exact(b))[0] / units
    assert_solved_at_rank(device, a, b, shape[1], expected, 1 / units)


@pytest.mark.parametrize("shape", [(20, 45), (130, 140), (140, 130)], ids=str)
def test_mixed_units_in_a_batch(device, shape, rng):
    """In member 1, and a true dependence in member 2. Only they need the values with unit columns."""
    if is_on_emulator(device) and min(shape) > 100:
        pytest.skip("slow to emulate")
    a, b = random(rng, (9, *shape), "float32"), random(rng, (9, shape[0], 2), "float32")
    a[1, :, 7] *= 2.0**22
    a[2, :, 3] = a[2, :, 4]
    a[2, 3] = a[2, 4]
    a[3, 1, 1] = np.nan
    fit, info = device.run(reams.lstsq, a, b, return_info=True)
    k, good = min(shape), [0, 1, 2, 8]
    assert info.tolist() == [0, 0, 0, -1] + [0] * 5 and fit.rank.tolist() == [k, k, k - 1, -1] + [k] * 5
    expected = np.linalg.pinv(exact(a[good]), 1e-13) @ b[good]
    assert_within(norm(fit.x[good] - expected), 100 * EPS * norm(expected))


def test_a_wide_matrix_in_mixed_units(device, rng):
    a, b = (random(rng, (3, 5), "float32") * [1e9, 1, 1e-3, 1, 1e4]).astype("float32"), np.ones(3, "float32")
    expected = np.linalg.lstsq(exact(a), exact(b))[0]
    assert_solved_at_rank(device, a, b, 3, expected, np.abs(expected).max())


@pytest.mark.parametrize(
    "lines",
    [(1, YEARS, YEARS), (1, YEARS, 2 * YEARS + 3), (YEARS % 2, 1 - YEARS % 2, 1, YEARS), (YEARS, 0, 1)],
)
def test_a_true_dependence_gets_the_least_norm(target, lines):
    a, y = columns(*lines), (2 * YEARS - 3997).astype("float32")
    expected, _, rank, _ = np.linalg.lstsq(exact(a), exact(y))
    assert rank == len(lines) - 1
    assert_solved_at_rank(target, a, y, rank, expected, np.abs(expected).max())


def test_the_number_of_rows_does_not_matter(device, rng):
    if is_on_emulator(device):
        pytest.skip("slow to emulate")
    a = np.tile(np.diag([1, 0.05]).astype("float32"), (250_000, 1))
    assert_solved_at_rank(device, a, a @ np.float32([3, 20]), 2, [3, 20], 20)
    group, t = rng.integers(2, size=500_000), rng.uniform(1000, 1001, 500_000)
    a = columns(1, group, 1 - group, t)
    expected = np.linalg.lstsq(exact(a), 3.0 * group)[0]
    assert_solved_at_rank(device, a, 3 * group.astype("float32"), 3, expected, 3)


@pytest.mark.parametrize(("m", "n", "rank"), [(3, 3, 1), (3, 3, 2), (50, 4, 2), (4, 50, 2), (40, 30, 20)])
def test_rounding_adds_no_rank(device, m, n, rank, rng):
    count = 4 if is_on_emulator(device) else 300
    left, right = (np.linalg.qr(random(rng, (count, side, rank), "float32"))[0] for side in (m, n))
    for units in (1, np.logspace(-2, 2, n, dtype="float32")):
        assert np.all(device.run(reams.matrix_rank, (left @ adjoint(right)) * units) == rank)


def test_cancellation_adds_no_rank(device, rng):
    v = random(rng, (1000, 3, 1), "float32")
    v /= np.linalg.norm(v, axis=1, keepdims=True)
    projectors = np.eye(3, dtype="float32") - v @ adjoint(v)
    assert np.all(device.run(reams.matrix_rank, projectors) == 2)
    assert_within(norm(device.run(reams.pinv, projectors) - projectors), 100 * EPS)


def test_double_precision_keeps_numpys_rule(device):
    for small, rank in [(1e-14, 2), (1e-15, 1)]:
        a = np.eye(10, 2) * [1, small]
        assert np.linalg.matrix_rank(a) == rank
        assert device.run(reams.matrix_rank, a) == device.run(reams.lstsq, a, np.ones(10)).rank == rank
        assert np.count_nonzero(device.run(reams.pinv, a)) == rank


def test_a_given_tolerance_is_on_the_matrix_as_it_is(device):
    a = columns(1, YEARS)
    assert device.run(reams.matrix_rank, a, rtol=1e-4) == device.run(reams.lstsq, a, a, 1e-4).rank == 1


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_hermitian_reads_the_lower_triangle(device, dtype, rng):
    assert device.run(reams.matrix_rank, np.array([[1, 0], [1, 1]], dtype), hermitian=True) == 1
    a = random(rng, (3, 5, 5), dtype) + 9 * np.eye(5, dtype=dtype)
    whole = np.tril(a, -1) + adjoint(np.tril(a, -1)) + np.eye(5) * a.real
    lower, limit = np.where(np.tri(5, dtype=bool), a, np.nan), 100 * np.finfo(dtype).eps
    u, s, vh = device.run(reams.svd, lower, hermitian=True)
    assert_within(norm((u * s[:, None]) @ vh - whole), limit * norm(whole))
    assert_within(np.abs(device.run(reams.svd, lower, compute_uv=False, hermitian=True) / s - 1), limit)
    assert_within(norm(device.run(reams.pinv, lower, hermitian=True) @ whole - np.eye(5)), limit)
    with pytest.raises(np.linalg.LinAlgError, match="must be square"):
        device.run(reams.pinv, a[:, :4], hermitian=True)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64"])
@pytest.mark.parametrize("shape", [(100, 100), (150, 40)], ids=str)
def test_full_rank_beside_members_that_need_the_vectors(dtype, shape, rng):
    """LAPACK finds the vectors only for the latter: short of rank, zero, in mixed units, and NaN."""
    a, b = random(rng, (5, *shape), dtype), random(rng, (5, shape[0], 2), dtype)
    clean = reams.lstsq(a, b)
    a[1, :, 3], a[2], a[3, :, 0], a[4, 5, 5] = a[1, :, 4], 0, a[3, :, 0] * 2.0**-22, np.nan
    fit, info = reams.lstsq(a, b, return_info=True)
    assert info.tolist() == [0, 0, 0, 0, -1] and np.isnan(fit.x[4]).all()
    assert fit.rank[:4].tolist() == reams.matrix_rank(a[:4]).tolist() == [shape[1], shape[1] - 1, 0, shape[1]]
    assert all(np.array_equal(x[0], y[0]) for x, y in zip(fit, clean, strict=True))
    inverse = np.linalg.pinv(exact(a[:4]), 1e-13)
    error = 1e-4 if dtype != "float64" else 1e-6
    assert_within(norm(fit.x[:4] - inverse @ b[:4]), error * norm(inverse @ b[:4]))
    assert_within(norm(reams.pinv(a[:4]) - inverse), error * norm(inverse))
