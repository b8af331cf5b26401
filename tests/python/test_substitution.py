"""The GPU's kernels for many columns of right-hand sides, and its relay for a large triangle."""

import functools

import numpy as np
import pytest

import reams
from conftest import activate
from support import FLOATING, Target, adjoint, assert_within, bound, exact, guarded_result, norm, random

each_type = pytest.mark.parametrize("dtype", FLOATING)
FORMS = [lambda a: a, lambda a: a.mT, adjoint]


@pytest.fixture
def blocked(gpu):
    yield from activate(Target("cuda", "blocked"))


def dominant(rng, shape, dtype):
    return random(rng, shape, dtype) / shape[-1] + 2 * np.eye(shape[-1], dtype=dtype)


def assert_solves(a, x, b):
    assert_within(norm(exact(a) @ exact(x) - b), bound(a) * norm(b))


@each_type
@pytest.mark.parametrize(
    ("n", "sides"),
    [(1, 9), (3, 300), (17, 129), (33, 5), (64, 70), (67, 33), (128, 17), (30, 1), (161, 3), (260, 1)],
)
def test_every_plan(blocked, n, sides, dtype, rng):
    a, b = dominant(rng, (2, n, n), dtype), random(rng, (2, sides, n), dtype).mT
    shuffled, read = a[:, rng.permutation(n)], np.tri(n, dtype=bool)
    factors = [blocked.put(x) for x in reams.lu_factor(shuffled)]
    for trans, form in enumerate(FORMS):
        assert_solves(form(shuffled), guarded_result(blocked, rng, b, reams.lu_solve, factors, b, trans), b)
        unit = trans == 1
        given = np.where(np.tri(n, k=-unit, dtype=bool), a, np.nan)
        x = blocked.run(reams.solve_triangular, given, b, trans, True, unit)
        assert_solves(form(np.nan_to_num(given) + unit * np.eye(n, dtype=dtype)), x, b)
    lower, given = exact(np.tril(a)), np.where(read, a, np.nan)
    for upper, factor in enumerate([given, adjoint(given).astype(dtype)]):
        x = blocked.run(reams.cholesky_solve, factor, b, upper=upper)
        assert_within(norm(lower @ adjoint(lower) @ x - b), bound(a) * norm(b))


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize(("n", "sides"), [(5, 20), (5, 300), (40, 3), (40, 300), (130, 3), (130, 35)])
def test_the_worst_of_many_columns_gives_the_status(blocked, n, sides, dtype, rng):
    a, b = dominant(rng, (9, n, n), dtype) / 8, random(rng, (9, n, sides), dtype)
    a[1, -1, 0], a[2, 3, 3], b[1] = np.inf, np.nan, 0
    a[3, [1, 4], [1, 4]] = a[4, 0, 0] = 0
    a[4, -1, -2] = b[5, 0, 0] = b[6, 0, -1] = b[3, 0, -1] = np.nan
    b[5, :, -1] = b[6, :, 0] = b[7, :, -1] = np.finfo(dtype).max / 2
    for solve in functools.partial(reams.solve_triangular, lower=True), reams.cholesky_solve:
        x, info = blocked.run(solve, a, b, return_info=True)
        assert info.tolist() == [0, -1, -1, 2, -1, -1, -1, -2, 0]
        is_lost = np.zeros(x.shape, bool)
        is_lost[1:5] = is_lost[5:7, :, 0] = is_lost[5:8, :, -1] = True
        assert np.isnan(x[is_lost]).all() and np.isfinite(x[~is_lost]).all()
    pivots = np.tile(np.arange(n), (2, 1))
    pivots[1, -1] = n
    x, info = blocked.run(reams.lu_solve, [blocked.put(a[0]), blocked.put(pivots)], b[0], return_info=True)
    assert info.tolist() == [0, -1] and np.isfinite(x[0]).all() and np.isnan(x[1]).all()


@pytest.mark.parametrize(("dtype", "n"), [("float32", 131), ("complex128", 67)])
@pytest.mark.parametrize(("lower", "trans", "unit"), [(True, 0, False), (False, 0, True), (True, 2, False)])
def test_columns_enough_to_fill_the_card(blocked, lower, trans, unit, dtype, n, rng):
    a, b = dominant(rng, (3, n, n), dtype), random(rng, (3, n, 8201), dtype)
    a[1, [5, -2], [5, -2]], a[2, 9, 7], a[2, 7, 9] = 0, np.nan, np.nan
    x, info = blocked.run(reams.solve_triangular, a, b, trans, lower, unit, return_info=True)
    assert info.tolist() == [0, 0 if unit else 6, -1] and np.isnan(x[info != 0]).all()
    read = np.tril(a[0], -unit) if lower else np.triu(a[0], unit)
    assert_solves(FORMS[trans](read + unit * np.eye(n, dtype=dtype)), x[0], b[0])


@pytest.mark.parametrize(
    ("dtype", "count", "n", "sides"),
    [
        ("float32", 140, 128, 1),
        ("float64", 140, 97, 20),
        ("complex64", 140, 65, 9),
        ("complex128", 140, 81, 2),
        ("complex128", 140, 113, 17),
        ("float32", 270, 200, 1),
        ("complex128", 530, 129, 1),
    ],
)
def test_members_enough_to_fill_the_card(blocked, dtype, count, n, sides, rng):
    """Their blocks hold a page of a triangle at a time, or have fewer warps."""
    a, b = np.tril(dominant(rng, (count, n, n), dtype)), random(rng, (count, n, sides), dtype)
    a[1, [5, -2], [5, -2]], a[2, -1, -2], a[3, 1, 0] = 0, np.nan, np.inf
    x, info = blocked.run(reams.cholesky_solve, a, b, return_info=True)
    assert info.tolist() == [0, 6, -1, -1] + [0] * (count - 4) and np.isnan(x[1:4]).all()
    lower, x, b = exact(a[info == 0]), x[info == 0], b[info == 0]
    assert_within(norm(lower @ (adjoint(lower) @ x) - b), bound(a) * norm(b))


@pytest.mark.parametrize("lower", [False, True])
def test_a_relay_screens_what_it_reads(gpu, lower, rng):
    n = 270
    a = dominant(rng, (6, n, n), "float32")
    a[0, 3, 200] = a[1, -1, 0] = a[2, 40, 39] = np.nan
    a[3, -1, -1] = a[4, 100, 3] = np.inf
    a[4, 7, 7] = a[5, 7, 7] = 0
    x, info = gpu.run(
        reams.solve_triangular, a if lower else a.mT, np.zeros(n, "f4"), 0, lower, return_info=True
    )
    assert info.tolist() == [0, -1, -1, -1, -1, 8] and not x[0].any() and np.isnan(x[1:]).all()


@each_type
def test_a_relay_keeps_entries_far_from_their_diagonal(gpu, dtype, rng):
    """Over the diagonal entries of their rows, these would underflow or overflow."""
    n, far = 270, 2.0 ** (np.finfo(dtype).maxexp * 3 // 4)
    a, b = np.tril(dominant(rng, (n, n), dtype)), random(rng, (n, 1), dtype)
    for place in 100, 101:
        scales = np.full(n, 1 / far)
        scales[place:] = far
        for columns in scales, 1 / scales:
            x = gpu.run(reams.solve_triangular, (a * columns).astype(dtype), b, lower=True)
            assert_solves(a, x * columns[:, None], b)
