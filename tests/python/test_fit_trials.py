"""Least squares, where a GPU skips the singular vectors where it can show what the rank is."""

import numpy as np
import pytest

import reams
from general_matrices import is_on_emulator, with_singular_values
from support import FLOATING, assert_same_bits, assert_within, bound, exact, norm, random

# With few sides and with many, which need Q.
SYSTEMS = [
    (129, 129, 1),
    (150, 131, 3),
    (140, 130, 40),
    (129, 160, 2),
    (20, 90, 1),
    (60, 18, 40),
    (3, 300, 2),
]


def skip_if_emulated(device):
    if is_on_emulator(device):
        pytest.skip("slow to emulate")


def assert_fit(a, b, fit, rank, condition):
    a, b = exact(a), exact(b)
    for k, right_rank in enumerate(rank):
        u, s, vh = np.linalg.svd(a[k], full_matrices=False)
        x = vh[:right_rank].conj().T / s[:right_rank] @ (u[:, :right_rank].conj().T @ b[k])
        error = bound(fit.x) * condition
        assert fit.rank[k] == right_rank
        assert_within(norm(fit.x[k] - x), error * norm(x))
        assert_within(abs(fit.residuals[k] - (abs(b[k] - a[k] @ x) ** 2).sum(0)), error * norm(b[k]) ** 2)
        if len(fit) == 4:
            assert_within(abs(fit.s[k] - s), 50 * np.finfo(fit.s.dtype).eps * s[0])


@pytest.mark.parametrize(("m", "n", "sides"), SYSTEMS)
@pytest.mark.parametrize("rcond", [None, 1e-4])
@pytest.mark.parametrize("dtype", FLOATING)
def test_each_member_gets_its_own_rank(device, m, n, sides, rcond, dtype, rng):
    """A member's bits do not depend on the way that its neighbours take."""
    k, low = min(m, n), min(m, n) * 2 // 3
    if k > 128:
        skip_if_emulated(device)
    values = np.tile(np.linspace(3, 1, k), (3, 1))
    a, b = with_singular_values(rng, m, n, values, dtype), random(rng, (3, m, sides), dtype)
    clean = device.run(reams.lstsq, a, b, rcond)
    assert_fit(a, b, clean, [k] * 3, 3)
    a[1] = with_singular_values(rng, m, n, np.where(np.arange(k) < low, values[1], 0), dtype)
    mixed = device.run(reams.lstsq, a, b, rcond)
    assert_fit(a, b, mixed, [k, low, k], 3)
    without_values = device.run(reams.solve_lstsq, a, b, rcond)
    assert device.device == "cpu" or reams.last_provider() == "trial"
    assert_fit(a, b, without_values, [k, low, k], 3)
    for got, right in zip(mixed, clean, strict=True):
        assert_same_bits(got[::2], right[::2])


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_many_complex_systems_whose_values_are_slow(gpu, dtype, rng):
    skip_if_emulated(gpu)
    values = np.tile(np.linspace(3, 1, 82), (9, 1))
    values[4, 50:] = 0
    a, b = with_singular_values(rng, 82, 82, values, dtype), random(rng, (9, 82, 2), dtype)
    fit = gpu.run(reams.solve_lstsq, a, b)
    assert reams.last_provider() == "trial"
    assert_fit(a, b, fit, np.count_nonzero(values, 1).tolist(), 3)


@pytest.mark.parametrize(("function", "shape"), [(reams.solve_lstsq, (135, 129)), (reams.lstsq, (257, 300))])
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_a_call_that_does_not_wait(device, function, shape, dtype, rng):
    """It enqueues both ways."""
    if function is reams.lstsq:
        skip_if_emulated(device)
    k = min(shape)
    values = np.where(np.arange(k) < np.array([[k], [100], [k]]), np.linspace(3, 1, k), 0)
    a, b = with_singular_values(rng, *shape, values, dtype), random(rng, shape[:1], dtype)
    clean, info = device.run(function, a, b, return_info=True)
    assert not info.any() and clean.residuals.shape == (3, 1)
    assert_fit(a, np.tile(b[:, None], (3, 1, 1)), clean._replace(x=clean.x[..., None]), [k, 100, k], 3)
    a[2, 7, 5] = np.nan
    spoiled, info = device.run(function, a, b, return_info=True)
    assert info.tolist() == [0, 0, -1] and spoiled.rank[2] == -1 and np.isnan(spoiled.x[2]).all()
    for got, right in zip(spoiled, clean, strict=True):
        assert_same_bits(got[:2], right[:2])


@pytest.mark.parametrize(("dtype", "rcond"), [("float32", None), ("float32", 1e-3), ("complex128", 1e-9)])
@pytest.mark.parametrize("shape", [(130, 130), (130, 200)], ids=str)
def test_the_rank_on_both_sides_of_the_cut(device, dtype, rcond, shape, rng):
    """A substitution would keep the least value at any size."""
    skip_if_emulated(device)
    cut = rcond or 4 * 130**0.5 * np.finfo(dtype).eps
    sizes = np.array([0.01, 0.9, 1.1, 2, 30])
    values = np.ones((len(sizes), 130))
    values[:, -1] = cut * sizes
    a = with_singular_values(rng, *shape, values, dtype)
    b = a @ random(rng, (shape[1], 1), dtype)
    x, _, rank = device.run(reams.solve_lstsq, a, b, rcond)
    assert rank.tolist() == [129, 129, 130, 130, 130]
    assert_within(norm(exact(a) @ x - b)[2:], 50 * np.finfo(dtype).eps * norm(b)[2:])


# A GPU deflates past order 256.
@pytest.mark.parametrize(
    "shape", [(257, 257), (290, 258), (258, 280), (129, 129), (170, 130), (130, 150)], ids=str
)
@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_a_rank_that_is_a_little_short(device, dtype, shape, rng):
    """The least values, as shares of the cut. Nine are too many to deflate, and 0.995 too close to call."""
    k, ends = min(shape), [[0], [1.5], [9, 2, 0.7, 0.1, 0], [0] * 8, [0] * 9, [0.995]]
    if is_on_emulator(device):
        ends = ends[2:3]
    values = np.tile(np.linspace(1, 0.1, k), (len(ends), 1))
    for row, end in zip(values, ends, strict=True):
        row[-len(end) :] = np.multiply(end, 4 * k**0.5 * np.finfo(dtype).eps)
    a, b = with_singular_values(rng, *shape, values, dtype), random(rng, (len(ends), shape[0], 2), dtype)
    fit = device.run(reams.lstsq, a, b)
    assert fit.rank[:5].tolist() == [k - sum(value < 1 for value in end) for end in ends[:5]]
    assert fit.rank.tolist() == reams.matrix_rank(a).tolist()
    assert_fit(a, b, fit, fit.rank, 10)


def test_a_short_column_is_not_deflated(device, rng):
    """Beside one that repeats another, and one of zeros."""
    a, b = np.tile(random(rng, (370, 260), "float32"), (2, 1, 1)), random(rng, (2, 370, 1), "float32")
    a[:, :, 0], a[:, :, 5] = 0, a[:, :, 4]
    a[1, :, 9] *= 1e-6
    assert_fit(a, b, device.run(reams.solve_lstsq, a, b), [258, 258], 10)


@pytest.mark.parametrize(("dtype", "rcond"), [("float64", None), ("complex128", None), ("float32", 0)])
def test_a_large_wide_system_has_a_small_residual(device, dtype, rcond, rng):
    """It forms no Q. The last two are out of the range in which R^H R can be solved with."""
    if device.device == "cpu" and dtype != "float64":
        pytest.skip("slow, and the CPU has no trial")
    skip_if_emulated(device)
    info = np.finfo(dtype)
    conditions, sizes = (
        info.eps ** -np.array([0.1, 0.4, 0.6, 0.1, 0.1]),
        info.max ** np.array([0, 0, 0, 0.6, -0.6]),
    )
    values = np.geomspace(1, 1 / conditions, 520, axis=1)
    a, b = with_singular_values(rng, 520, 700, values, dtype), random(rng, (5, 520, 2), dtype)
    sizes = np.exp2(np.round(np.log2(sizes))).astype(info.dtype)[:, None, None]
    x = exact(device.run(reams.solve_lstsq, a * sizes, b, rcond).x * sizes)
    assert_within(norm(a @ x - b), 8 * info.eps * norm(a) * norm(x))
    assert_within(norm(x - np.linalg.pinv(exact(a)) @ b), 50 * info.eps * conditions * norm(x))


@pytest.mark.parametrize(("dtype", "reach"), [("float32", 35), ("float64", 300)])
def test_the_ends_of_the_range(device, dtype, reach, rng):
    """Tiny and huge matrices; then a solution, and a norm, that overflow; then a side that is not finite."""
    skip_if_emulated(device)
    a, b = random(rng, (160, 130), dtype), random(rng, (160, 2), dtype)
    right, far = np.linalg.lstsq(exact(a), exact(b))[0], 10.0**reach
    matrices = np.stack([a / far, a * far, a / far, a / abs(a).max() * np.finfo(dtype).max, a])
    sides = np.stack([b / far, b * far, b * far, b, b])
    sides[4, 3, 0] = np.inf
    fit, info = device.run(reams.solve_lstsq, matrices, sides, return_info=True)
    assert info.tolist() == [0, 0, -2, 0 if dtype == "float32" else -1, -1]  # which is worked in double
    assert_within(norm(fit.x[:2] - right), bound(a) * norm(right))
    assert_within(norm(device.run(reams.lstsq, matrices[:2], sides[:2]).x - right), bound(a) * norm(right))
    assert np.isnan(fit.x[info != 0, :, 0]).all()
    assert_within(norm(fit.x[4, :, 1:] - right[:, 1:]), bound(a) * norm(right))


@pytest.mark.parametrize("condition", [1e3, 8e4, 5e5])
def test_normal_equations_add_no_noise_to_single_precision(device, condition, rng):
    a = with_singular_values(rng, 4, 200, np.geomspace(1, 1 / condition, 4), "float32")
    b = random(rng, (4, 1), "float32")
    (x, _, rank, s), (right, _, _, right_s) = (
        device.run(reams.lstsq, a, b),
        np.linalg.lstsq(exact(a), exact(b)),
    )
    assert rank == 4
    assert_within(norm(x - right), 2e-6 * norm(right))
    assert_within(abs(s / right_s - 1), 2e-6)


def test_columns_of_very_different_sizes_keep_the_rank(device, rng):
    skip_if_emulated(device)
    sizes = np.logspace(-8, 8, 140)
    a, x = (random(rng, (400, 140), "float64") * sizes).astype("float32"), rng.uniform(1, 2, 140) / sizes
    fit = device.run(reams.solve_lstsq, a, (a @ x).astype("float32"))
    assert fit.rank == 140
    assert_within(abs(fit.x / x - 1), 1e-5)


@pytest.mark.parametrize(("m", "n", "sides"), [(150, 131, 3), (129, 160, 2), (270, 260, 1)])
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_a_few_members_that_share_a_matrix(gpu, m, n, sides, dtype, rng):
    if n > 131 or dtype != "float32":
        skip_if_emulated(gpu)
    k = min(m, n)
    values = np.tile(np.linspace(3, 1, k), (2, 1))
    values[1, -2:] = 0
    a, b = with_singular_values(rng, m, n, values, dtype), random(rng, (3, m, sides), dtype)
    for design, ranks in (a[0], [k]), (a[:, None], [k, k - 2]):
        fit = gpu.run(reams.lstsq, design, b)
        assert reams.last_provider() == "trial"
        for own, rank in enumerate(ranks):
            found = fit if design.ndim == 2 else type(fit)(*(x[own] for x in fit))
            assert_fit(a[[own] * 3], b, found, [rank] * 3, 3)
    b[1, 0, 0] = np.nan
    (x, _, rank), info = gpu.run(reams.solve_lstsq, np.broadcast_to(a[0], (3, m, n)), b, return_info=True)
    assert info.tolist() == [0, -1, 0] and rank.tolist() == [k, -1, k] and np.isnan(x[1, :, 0]).all()
    assert_within(norm(x[::2] - fit.x[0, ::2]), 3 * bound(x) * norm(x[::2]))
