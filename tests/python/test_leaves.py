"""QR and least squares on a GPU by leaves in registers: each shape of grid, and trees of several levels."""

import numpy as np
import pytest

import reams
from general_matrices import with_singular_values
from support import FLOATING, Guarded, assert_same_bits, assert_within, exact, is_emulated, norm, random

# A thread, parts of a warp, several warps, a group for each column, two levels, and three.
SHAPES = [(9, 4, 2), (5, 12, 7), (3, 33, 17), (2, 300, 9), (2, 64, 64), (2, 1100, 21), (1, 4500, 38)]
ON_A_CARD = [(20_000, 33, 17), (70_000, 9, 3), (3, 128, 100), (2, 9000, 79), (1, 2_000_000, 5)]


@pytest.fixture(params=SHAPES + ON_A_CARD, ids=str)
def shape(request):
    if request.param in ON_A_CARD and is_emulated():
        pytest.skip("slow to emulate")
    return request.param


def limit(a):
    return 20 * max(a.shape[-1], 8) * np.finfo(a.dtype).eps


def skip_if_too_wide(shape, dtype):
    if dtype == "complex128" and shape[2] > 64:
        pytest.skip("a leaf would have too few rows")


@pytest.mark.parametrize("dtype", FLOATING)
def test_qr_is_lapacks(gpu, shape, dtype, rng):
    skip_if_too_wide(shape, dtype)
    reams.set_provider("tree", "cuda")
    a = random(rng, shape, dtype)
    q, r = gpu.run(reams.qr, a)
    assert reams.last_provider() == "tree"
    assert_within(norm(exact(q).conj().mT @ q - np.eye(shape[2])), limit(a))
    assert_within(norm(exact(q) @ r - a), limit(a) * norm(exact(a)))
    assert_within(norm(r[:3] - np.linalg.qr(exact(a[:3]), "r")), limit(a) * norm(exact(a[:3])))
    assert not np.tril(r, -1).any()


@pytest.mark.parametrize(
    ("size", "dtype", "provider"),
    [
        ((300, 45), "float32", "relay"),
        ((2100, 60), "complex64", "cusolver"),
        ((3, 33_000), "float32", "lane"),
        ((33, 43_000), "complex128", "blocked"),
    ],
)
def test_the_shapes_that_other_routes_take_sooner(gpu, size, dtype, provider, rng):
    """With columns of very different sizes, each of which is scaled."""
    a = random(rng, size, dtype) * np.exp2(rng.integers(-90, 90, size[1])).astype("float32")
    q, r = gpu.run(reams.qr, a)
    assert reams.last_provider() == provider
    eps = 20 * max(min(size), 8) * np.finfo(dtype).eps
    assert_within(norm(exact(q).conj().mT @ q - np.eye(min(size))), eps)
    assert_within(np.linalg.norm(exact(q) @ r - a, axis=0), eps * np.linalg.norm(exact(a), axis=0))


@pytest.mark.parametrize("dtype", FLOATING)
def test_fits_at_full_rank_and_below(gpu, shape, dtype, rng):
    skip_if_too_wide(shape, dtype)
    if dtype == "complex64" and shape[2] > 64:
        pytest.skip("the work is in complex128")
    count, m, n = shape
    ranks = n - np.arange(min(count + 1, 4)) * n // 3
    values = np.where(np.arange(n) < ranks[:, None], rng.uniform(1, 2, (len(ranks), n)), 0)
    a, b = with_singular_values(rng, m, n, values, dtype), random(rng, (len(ranks), m, 2), dtype)
    order = np.arange(max(count, len(ranks))) % len(ranks)
    x, residuals, rank, s = gpu.run(reams.lstsq, a[order], b[order])
    expected = np.linalg.pinv(exact(a), 1e-3) @ b
    squares = (np.abs(a @ expected - b) ** 2).sum(-2)
    assert np.array_equal(rank, ranks[order])
    assert_within(norm(x - expected[order]), limit(a) * norm(b[order]))
    assert_within(np.abs(residuals - squares[order]).max(-1), limit(a) * norm(b[order]) ** 2)
    assert_within(np.abs(s - np.sort(values)[order, ::-1]), limit(a))
    for got, wanted in zip(gpu.run(reams.solve_lstsq, a[order], b[order]), (x, residuals, rank), strict=True):
        assert_same_bits(got, wanted)


@pytest.mark.parametrize(("dtype", "rcond"), [("float32", 1e-3), ("complex128", 1e-9)])
@pytest.mark.parametrize("n", [1, 11, 32, 45])
def test_bounds_on_the_values_leave_each_rank_as_it_is(gpu, n, dtype, rcond, rng):
    """On both sides of the cut; then at scales whose squares leave the range, zero and NaN."""
    values, far = np.ones((8, n)), np.finfo(dtype).max ** 0.6
    values[:4, -1] = rcond * np.array([0.01, 0.9, 1.1, 300])
    m = 300 if n <= 32 else 120
    a, b = with_singular_values(rng, m, n, values, dtype), random(rng, (8, m, 1), dtype)
    a[4], a[5], a[6], a[7, 0, 0] = a[4] * far, a[5] / far, 0, np.nan
    (x, _, rank), info = gpu.run(reams.solve_lstsq, a, b, rcond, return_info=True)
    assert reams.last_provider() == "tree"
    assert rank.tolist() == [max(n - 1, 1)] * 2 + [n] * 4 + [0, -1] and info.tolist() == [0] * 7 + [-1]
    assert_same_bits(x[:7], gpu.run(reams.lstsq, a[:7], b[:7], rcond).x)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("emulated", "on_a_card", "n"), [(1100, 200_001, 6), (301, 50_001, 11), (19, 3001, 40), (7, 701, 66)]
)
def test_a_team_takes_several_members_in_doubt(gpu, emulated, on_a_card, n, dtype, rng):
    values = np.ones((4, n))
    values[1, -1] = values[2, -3:] = 0
    a, b = with_singular_values(rng, n + 1, n, values, dtype), random(rng, (4, n + 1, 1), dtype)
    expected = np.linalg.pinv(exact(a), 1e-3) @ b
    a[3, 2, 1], expected[3] = np.nan, np.nan
    order = rng.permutation(emulated if is_emulated() else on_a_card) % 4
    (x, _, rank), info = gpu.run(reams.solve_lstsq, a[order], b[order], return_info=True)
    assert reams.last_provider() == "tree"
    assert np.array_equal(rank, np.array([n, n - 1, n - 3, -1])[order])
    assert np.array_equal(info, np.where(order == 3, -1, 0)) and np.isnan(x[order == 3]).all()
    assert_within(norm(x - expected[order])[order < 3], limit(a) * norm(b[order[order < 3]]))


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("m", [40, 1100])
def test_what_spoils_a_fit_spoils_no_more(gpu, m, dtype, rng):
    a, b, limits = random(rng, (6, 11, m), dtype).mT[:, ::-1], random(rng, (6, m, 3), dtype), np.finfo(dtype)
    clean = gpu.run(reams.lstsq, a, b)
    assert reams.last_provider() == "tree"
    a[1, -1, 10], b[2, 0, 1], a[3, :, 4] = np.nan, np.inf, a[3, :, 0]
    a[4] *= limits.tiny * 1024
    b[4, :, 2] *= 2.0**30
    outputs = [Guarded(gpu, e.shape, e.dtype, 3, by_columns=True) for e in clean]
    _, info = gpu.run(reams.lstsq, a, b, out=tuple(e.array for e in outputs), return_info=True)
    x, residuals, rank, s = found = [e.read() for e in outputs]
    assert info.tolist() == [0, -1, -1, 0, -2, 0] and rank.tolist() == [11, -1, -1, 10, 11, 11]
    lost = [[0, 0, 0], [1, 1, 1], [0, 1, 0], [0, 0, 0], [0, 0, 1], [0, 0, 0]]
    assert np.array_equal(np.isnan(x).all(1), lost) and np.array_equal(np.isnan(x).any(1), lost)
    assert np.array_equal(np.isnan(residuals), lost) and np.array_equal(np.isnan(s).any(1), rank < 0)
    assert_same_bits(x[2, :, ::2], clean.x[2, :, ::2])
    for got, wanted in zip(found, clean, strict=True):
        assert_same_bits(got[[0, 5]], wanted[[0, 5]])


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_leaves_of_very_different_sizes(gpu, dtype, rng):
    a, limits = random(rng, (2, 1100, 21), dtype), np.finfo(dtype)
    a[0, 500:] *= limits.max**0.75
    a[1, :, 3] *= limits.tiny
    a[1, :600, 5] = 0
    q, r = gpu.run(reams.qr, a)
    sizes = np.abs(exact(a)).max(-2, keepdims=True)
    assert_within(norm(exact(q).conj().mT @ q - np.eye(21)), limit(a))
    assert_within(norm(q @ (exact(r) / sizes) - a / sizes), limit(a) * norm(a / sizes))


def test_the_units_of_columns_do_not_lower_the_rank(gpu, rng):
    units = np.logspace(-12, 12, 12)
    a, x = (random(rng, (700, 12), "float64") * units).astype("float32"), 1 / units
    fit = gpu.run(reams.lstsq, a, (a @ x).astype("float32"))
    assert fit.rank == 12 and reams.last_provider() == "tree"
    assert_within(np.abs(fit.x / x - 1), limit(a))


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_many_right_hand_sides_at_full_rank_and_below(gpu, dtype, rng):
    values = np.where(np.arange(18) < np.array([[18], [17], [18], [0], [18]]), 1.0, 0)
    a, b = with_singular_values(rng, 40, 18, values, dtype), random(rng, (5, 40, 50), dtype)
    fit = gpu.run(reams.lstsq, a, b)
    assert fit.rank.tolist() == [18, 17, 18, 0, 18]
    assert_within(norm(fit.x - np.linalg.pinv(exact(a), 1e-3) @ b), limit(a) * norm(b))


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_thousands_of_right_hand_sides(gpu, dtype, rng):
    a, b = random(rng, (2, 70, 3), dtype), random(rng, (2, 70, 1030), dtype)
    b[1, -1, -1] = np.inf
    (x, residuals, _, _), info = gpu.run(reams.lstsq, a, b, return_info=True)
    squares = (np.abs(exact(a) @ x[..., :-1] - b[..., :-1]) ** 2).sum(-2)
    assert info.tolist() == [0, -1] and np.isnan(residuals[:, -1]).tolist() == [False, True]
    assert_within(np.abs(residuals[:, :-1] - squares), limit(a) * squares)


@pytest.mark.parametrize("shape", [(2200, 82), (4096, 256)], ids=str)
def test_fits_too_wide_for_leaves_in_registers(gpu, shape, rng):
    if is_emulated() and shape[1] > 128:
        pytest.skip("slow to emulate")
    a, x = random(rng, (2, *shape), "float32"), random(rng, (2, shape[1], 1), "float32")
    a[0, :, 0] *= 1e-12
    a[1, :, 1], x[1, 1] = a[1, :, 0], x[1, 0]
    fit = gpu.run(reams.lstsq, a, a @ x)
    assert fit.rank.tolist() == [shape[1], shape[1] - 1]
    assert_within(norm((fit.x - x)[:, 1:]), limit(a) * norm(x))
