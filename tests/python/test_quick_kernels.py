"""The CPU's quick kernels: every edge of their blocks, and the members that they leave to careful code."""

import ctypes
import functools
import itertools
import mmap
import os

import numpy as np
import pytest
import scipy.linalg

import reams
import reams.linalg
from support import (
    FLOATING,
    Guarded,
    assert_same_bits,
    assert_within,
    bound,
    exact,
    hermitian,
    norm,
    random,
)
from test_eig import check_eig, hard_eigenproblems
from test_pencils import errors as pencil_errors
from test_pivoting import from_bands, reordered
from test_solves import assert_solves, check_lu, check_qr

REAL = FLOATING[:2]
IS_SWEEP = os.environ.get("REAMS_SWEEP") == "1"
ORDERS = [*range(1, 71), 96, 127, 128] if IS_SWEEP else [1, 2, 3, 4, 5, 7, 8, 16, 18, 32]
COUNT = 37  # two whole groups of any width, and part of another
FACTORS = {
    "cholesky": reams.cholesky,
    "qr": reams.qr,
    "lu_factor": reams.lu_factor,
    "inv": reams.inv,
    "det": reams.det,
    "slogdet": reams.slogdet,
    "solve": lambda a, **keywords: reams.solve(a, a[..., :1] + a[..., -1:], **keywords),
    "solve_triangular": lambda a, **keywords: reams.solve_triangular(a, a, lower=True, **keywords),
    "ldl_factor": reams.ldl_factor,
    "lu": reams.lu,
    "ldl_solve": lambda a, **keywords: reams.ldl_solve(
        reams.ldl_factor(a, return_info=True)[0], a[..., :1] + a[..., -1:], **keywords
    ),
}


def definite(rng, count, n, dtype):
    return hermitian(rng, (count, n, n), dtype) + (3 * n + 9) * np.eye(n, dtype=dtype)


def flat_results(function, a):
    results, info = function(a, return_info=True)
    return [*(results if isinstance(results, tuple) else [results]), info]


@pytest.mark.parametrize("dtype", REAL)
def test_square_factors(lanes, dtype, rng):
    for n in ORDERS:
        a, eye = random(rng, (COUNT, n, n), dtype), np.eye(n, dtype=dtype)
        for sides in 1, 7:
            b = random(rng, (COUNT, n, sides), dtype)
            assert_solves(a, reams.solve(a, b), b)
        assert_solves(a, reams.inv(a), eye)
        check_lu(lanes, a), check_qr(lanes, a)
        (sign, size), expected = reams.slogdet(a), np.linalg.slogdet(exact(a))
        assert_within(np.abs(sign * np.exp(size - expected[1]) - expected[0]), bound(a) * np.linalg.cond(a))

        a = definite(rng, COUNT, n, dtype)
        factor = reams.cholesky(np.where(np.tri(n, dtype=bool), a, np.nan))
        assert_within(norm(factor - np.linalg.cholesky(exact(a))), bound(a) * norm(factor))
        assert reams.last_provider() == lanes.provider


@pytest.mark.parametrize("dtype", REAL)
def test_triangles(lanes, dtype, rng):
    """What is not read is NaN, and a column that fails changes no bit of another."""
    for n, lower, unit in itertools.product(ORDERS, [True, False], [True, False]):
        is_read = np.tri(n, k=-unit, dtype=bool) if lower else np.tri(n, k=-unit, dtype=bool).T
        a = definite(rng, COUNT, n, dtype) / (3 * n + 9)
        given, whole = np.where(is_read, a, np.nan), a * is_read + unit * np.eye(n, dtype=dtype)
        for sides in 1, n, 7:
            b = random(rng, (COUNT, n, sides), dtype)
            x = reams.solve_triangular(given, b, lower=lower, unit_diagonal=unit)
            assert_solves(whole, x, b)
        b[::2, n // 2, 0] = np.inf
        spoiled, info = reams.solve_triangular(given, b, lower=lower, unit_diagonal=unit, return_info=True)
        assert_same_bits(spoiled[..., 1:], x[..., 1:])
        assert np.isnan(spoiled[::2, :, 0]).all() and np.array_equal(info, np.arange(COUNT) % 2 - 1)
        if not unit:
            factor = np.where(is_read, reams.cholesky(a, upper=not lower), np.nan)
            assert_solves(a, reams.cholesky_solve(factor, b[..., 1:], upper=not lower), b[..., 1:])


@pytest.mark.parametrize("dtype", REAL)
def test_rectangular_qr(lanes, dtype, rng):
    for m, n in itertools.permutations([*range(1, 19), 32, 49] if IS_SWEEP else [1, 3, 4, 6, 16, 21], 2):
        a = random(rng, (COUNT, m, n), dtype)
        check_qr(lanes, a, ["reduced", "complete"])
        assert_same_bits(reams.qr(a, "r"), reams.qr(a).R)


def assert_columns_are_apart(solve, b):
    """A column that fails changes no bit of another."""
    x, spoiled_b = solve(b), b.copy()
    spoiled_b[::2, -1, 0] = np.inf
    spoiled, info = solve(spoiled_b, return_info=True)
    assert_same_bits(spoiled[..., 1:], x[..., 1:])
    assert np.isnan(spoiled[::2, :, 0]).all() and np.array_equal(info, np.arange(COUNT) % 2 - 1)


@pytest.mark.parametrize("dtype", REAL)
def test_ldl(lanes, dtype, rng):
    """A hollow matrix starts with a pair, and a definite one has no swaps."""
    (sytrf,) = scipy.linalg.get_lapack_funcs(["sytrf"], dtype=dtype)
    for n in *ORDERS, 71:
        a, b = hermitian(rng, (COUNT, n, n), dtype), random(rng, (COUNT, n, 3), dtype)
        a[::3, range(n), range(n)] *= n == 1
        a[15:33] = definite(rng, 18, n, dtype)
        ld, pivots = reams.ldl_factor(np.where(np.tri(n, dtype=bool), a, np.nan))
        assert_solves(a, reams.ldl_solve((ld, pivots), b), b)
        assert reams.last_provider() == lanes.provider and np.array_equal(ld, np.tril(ld))
        rows = np.array([sytrf(member, lower=True)[1] for member in a])
        assert np.all(pivots == rows - (rows > 0), 1).mean() > 0.9  # rounding may decide a pivot
        assert_columns_are_apart(functools.partial(reams.ldl_solve, (ld, pivots)), b)


def test_ldl_solve_refuses_the_same_pivots_as_the_careful_code(lanes, rng):
    pivots = np.array(list(itertools.product(range(-5, 5), repeat=3)), np.int32)
    ld, b = random(rng, (3, 3), "float64"), random(rng, (3, 1), "float64")
    x, info = reams.ldl_solve((ld, pivots), b, return_info=True)
    expected, status = reams.ldl_solve((ld, pivots.astype(np.int64)), b, return_info=True)
    assert np.array_equal(info, status) and 0 < np.count_nonzero(info) < len(info)
    np.testing.assert_allclose(x, expected, rtol=1e-9)


@pytest.mark.parametrize("dtype", REAL)
def test_pivoted_cholesky(lanes, dtype, rng):
    for n in *ORDERS, 48, 101:
        ranks = rng.integers(0, n // 2 + 1, COUNT)
        x = exact(random(rng, (COUNT, n, n), dtype)) * (np.arange(n) < ranks[:, None, None])
        a = (x @ x.mT).astype(dtype)
        a[::3], ranks[::3] = definite(rng, COUNT, n, dtype)[::3], n
        factor, order, rank = reams.pivoted_cholesky(np.where(np.tri(n, dtype=bool), a, np.nan))
        assert np.array_equal(rank, ranks)
        assert np.array_equal(factor, np.tril(factor) * (np.arange(n) < rank[:, None, None]))
        assert_within(norm(exact(factor) @ factor.mT - reordered(a, order)), bound(a) * norm(a))
        assert np.all(np.diff(factor.diagonal(0, 1, 2)) <= 0)
        a[1::3, 0, 0], a[2::3, -1, 0] = -1, np.nan
        (spoiled, _, _), info = reams.pivoted_cholesky(a, return_info=True)
        assert_same_bits(spoiled[::3], factor[::3])
        assert np.all(info[1::3] > 0) and np.all(info[2::3] == -1)


@pytest.mark.parametrize("dtype", REAL)
@pytest.mark.parametrize("function", [reams.ldl_factor, reams.pivoted_cholesky])
def test_a_few_symmetric_matrices_in_any_layout(lanes, function, dtype, rng):
    """They go one at a time. The last four are left to the careful code."""
    limits = np.finfo(dtype)
    for n in 9, 16, 33, 67, 130:
        a = (
            definite(rng, 6, n, dtype)
            if function is reams.pivoted_cholesky
            else hermitian(rng, (6, n, n), dtype)
        )
        a[2] *= limits.tiny / limits.eps
        a[3, -1, -1], a[4, -1, n // 2], a[5] = np.inf, np.nan, 0
        factor, indices, *_, info = flat_results(function, before_a_hole(a))
        if function is reams.ldl_factor:
            b = a[:3, :, :2]
            assert info.tolist() == [0, 0, 0, -1, -1, 1]
            assert_within(
                norm(reams.ldl_solve((factor[:3], indices[:3]), b) - np.eye(n, 2)),
                bound(a) * np.linalg.cond(exact(a[:3])),
            )
        else:
            assert info.tolist() == [0, 0, 0, -1, -1, 0]
            misfit = exact(factor[:2]) @ factor[:2].mT - reordered(a[:2], indices[:2])
            assert_within(norm(misfit), bound(a) * norm(a[:2]))
        results = function(a, return_info=True)[0]
        outputs = [Guarded(lanes, x.shape, x.dtype, 3, by_columns=x.ndim > 2) for x in results]
        function(np.asfortranarray(a), out=tuple(x.array for x in outputs), return_info=True)
        assert_same_bits(outputs[0].read(), factor)
        assert_same_bits(outputs[1].read(), indices)


@pytest.mark.parametrize("dtype", REAL)
def test_lu_and_cholesky_past_the_lanes(lanes, dtype, rng):
    for n in 129, 160:
        a, b = random(rng, (5, n, n), dtype), definite(rng, 5, n, dtype)
        check_lu(lanes, a)
        assert reams.last_provider() == lanes.provider
        a[1, 7], a[2, -1, 0], a[3, 0, -1] = a[1, n - 3], np.nan, np.inf
        b[1, 70, 70], b[2, -1, 0], b[3, -1, -1], b[0, 0, -1] = -1, np.nan, np.inf, np.nan
        for function, x in (reams.lu_factor, a), (reams.cholesky, b):
            results = flat_results(function, before_a_hole(x))
            assert results[-1][[0, 2, 3, 4]].tolist() == [0, -1, -1, 0]
            for got, expected in zip(flat_results(function, np.asfortranarray(x)), results, strict=True):
                assert_same_bits(got, expected)
        factor, info = results
        assert info[1] == 71 and np.array_equal(factor[4], np.tril(factor[4]))
        assert_within(norm(exact(factor[4:]) @ factor[4].T - b[4]), bound(b) * norm(b[4:]))


@pytest.mark.parametrize("dtype", FLOATING[2:])
def test_complex_lu_past_the_lanes(lanes, dtype, rng):
    for n in 129, 144:
        a = random(rng, (5, n, n), dtype)
        check_lu(lanes, a)
        assert reams.last_provider() == lanes.provider
        a[1, :, 7], a[2, -1, 0], a[3, 0, -1] = 0, complex(0, np.nan), np.inf
        results = flat_results(reams.lu_factor, before_a_hole(a))
        assert results[-1].tolist() == [0, 8, -1, -1, 0]
        assert np.array_equal(results[1][0], scipy.linalg.lu_factor(a[0])[1])
        for got, expected in zip(flat_results(reams.lu_factor, np.asfortranarray(a)), results, strict=True):
            assert_same_bits(got, expected)


@pytest.mark.parametrize("dtype", FLOATING)
def test_more_sides_than_the_lanes_take(lanes, dtype, rng):
    """Strips of every width, in each plan and layout."""
    for n, sides in (1, 130), (3, 137), (8, 144), (21, 161), (131, 2):
        a, b = random(rng, (2, n, n), dtype), before_a_hole(random(rng, (2, n, sides), dtype))
        factors = reams.lu_factor(a)
        for trans, matrix in enumerate([a, a.mT, a.conj().mT]):
            x = reams.lu_solve(factors, b, trans=trans, out=before_a_hole(0 * b))
            assert reams.last_provider() == lanes.provider
            assert_solves(matrix, x, b)
            spaced = Guarded(lanes, b.shape, dtype, by_columns=True)
            reams.lu_solve(factors, np.asfortranarray(b), trans=trans, out=spaced.array)
            assert_same_bits(spaced.read(), x)
        a = definite(rng, 2, n, dtype)
        for upper in False, True:
            is_read = np.tri(n, dtype=bool).T if upper else np.tri(n, dtype=bool)
            factor = np.where(is_read, reams.cholesky(a, upper=upper), np.nan)
            assert_solves(a, reams.cholesky_solve(factor, b, upper=upper), b)
            assert_solves(a * is_read, reams.solve_triangular(a, b, lower=not upper), b)


@pytest.mark.parametrize("dtype", FLOATING)
def test_failures_among_many_sides(lanes, dtype, rng):
    """A column that fails, or that overflows only on the way, changes no bit of another."""
    n, most = 11, np.finfo(dtype).max
    a, b = definite(rng, 5, n, dtype), random(rng, (5, n, 150), dtype)
    a[1, :2, 0] = 4, 16
    x = reams.solve_triangular(a, b, lower=True)
    b[0, 5, 100], b[1, 0, 100], a[2, 9, 2], a[3, 4, 4] = np.inf, most / 2, np.nan, 0
    found, info = reams.solve_triangular(a, b, lower=True, return_info=True)
    assert info.tolist() == [-1, 0, -1, 5, 0]
    assert np.isnan(found[0, :, 100]).all() and np.isnan(found[2:4]).all()
    assert_solves(np.tril(a[1]), found[1, :, 100:101] / 2**60, b[1, :, 100:101] / 2**60)
    assert_same_bits(np.delete(found, 100, -1)[[0, 1, 4]], np.delete(x, 100, -1)[[0, 1, 4]])


@pytest.mark.parametrize("dtype", REAL)
def test_tridiagonal_systems(lanes, dtype, rng):
    for n in ORDERS:
        bands = [random(rng, (COUNT, n - k), dtype) for k in (1, 0, 1)]
        b, solve = random(rng, (COUNT, n, 3), dtype), functools.partial(reams.solve_tridiagonal, *bands)
        assert_solves(from_bands(*bands), solve(b), b)
        assert reams.last_provider() == lanes.provider
        assert_columns_are_apart(solve, b)
        bands[1][0, -1], bands[1][1], bands[0][1] = np.inf, 0, 0
        assert solve(b, return_info=True)[1][:3].tolist() == [-1, 1, 0]


@pytest.mark.parametrize("dtype", REAL)
def test_explicit_factors(lanes, dtype, rng):
    limits = np.finfo(dtype)
    for n in ORDERS:
        a = random(rng, (COUNT, n, n), dtype)
        a[1], a[2, -1], a[3, 0, -1], a[5] = 0, a[2, 0], np.nan, np.sign(a[5]) * limits.max
        parts, info = reams.lu(a, return_info=True)
        assert reams.last_provider() == lanes.provider
        (rows, *triangles), status = reams.lu(a, p_indices=True, return_info=True)
        assert np.array_equal(info, status) and info[:4].tolist() == [0, 0, 0, -1]
        matrix = np.where(rows[..., None] < 0, np.nan, rows[..., None] == np.arange(n))
        for got, expected in zip(parts, [matrix, *triangles], strict=True):
            assert np.array_equal(got, expected, equal_nan=True)

        a = definite(rng, COUNT, n, dtype)
        factor = np.where(np.tri(n, dtype=bool), reams.cholesky(a), np.nan)
        assert_solves(a, reams.cholesky_inverse(factor), np.eye(n, dtype=dtype))

        packed, tau = np.linalg.qr(random(rng, (COUNT, n + 2, n), dtype), "raw")
        (orgqr,) = scipy.linalg.get_lapack_funcs(["orgqr"], dtype=dtype)
        for count in {n, (n + 1) // 2}:
            expected = [orgqr(v.T, t[:count])[0] for v, t in zip(packed, tau, strict=True)]
            assert_within(norm(reams.householder_product(packed.mT, tau[:, :count]) - expected), bound(a))


@pytest.mark.parametrize("dtype", REAL)
@pytest.mark.parametrize("n", [5, 16])
def test_large_results_of_lu_are_the_small_ones(lanes, dtype, n, rng):
    """They are stored past the caches."""
    a, repeats = random(rng, (COUNT, n, n), dtype), 2**20 // (COUNT * n * n) + 1
    a[3], a[9, 0, 0] = 0, np.nan
    few, many = (reams.lu(x, return_info=True)[0] for x in (a, np.tile(a, (repeats, 1, 1))))
    for expected, got in zip(few, many, strict=True):
        assert_same_bits(got, np.tile(expected, (repeats, 1, 1)))


@pytest.mark.parametrize("dtype", REAL)
def test_pencils(lanes, dtype, rng):
    for n in ORDERS:
        a, b = hermitian(rng, (COUNT, n, n), dtype), definite(rng, COUNT, n, dtype)
        w, v = reams.generalized_eigh(*(np.where(np.tri(n, dtype=bool), x, np.nan) for x in (a, b)))
        assert np.all(np.diff(w) >= 0)
        assert_within(pencil_errors(a, b, w, v), bound(a))
        assert_same_bits(reams.generalized_eigvalsh(np.triu(a)[::-1], np.triu(b)[::-1], "U")[::-1], w)
        a[1, -1, 0], b[2, -1, 0], b[3, -1, -1] = np.nan, np.inf, -1
        a[4], b[4] = np.finfo(dtype).max / 4 * np.eye(n), np.eye(n) / 8
        (values, vectors), info = reams.generalized_eigh(a, b, return_info=True)
        assert info[:5].tolist() == [0, -1, -1, n, -2] and np.isnan(values[1:5]).all()
        assert np.isnan(vectors[1:5]).all()
        assert_same_bits(vectors[5:], v[5:])


@pytest.mark.parametrize("dtype", REAL)
@pytest.mark.parametrize("name", FACTORS)
def test_a_members_bits_depend_on_it_alone(lanes, name, dtype, rng):
    """Ordinary members among failures and members of extreme size, and each in another place and layout."""
    limits = np.finfo(dtype)
    for n in 3, 4, 6, 16:
        a = definite(rng, COUNT, n, dtype) if name == "cholesky" else random(rng, (COUNT, n, n), dtype)
        clean = flat_results(FACTORS[name], a)
        a[1::5] *= np.array([limits.tiny * 64, limits.max / 256, 0, -1] * 2, dtype)[:, None, None]
        a[21, -1, 0], a[36, 0, 0] = np.nan, np.inf
        is_clean = np.arange(COUNT) % 5 != 1
        mixed = flat_results(FACTORS[name], a)
        apart = flat_results(FACTORS[name], a[1::5])
        moved = flat_results(FACTORS[name], np.asfortranarray(a)[::-1])
        for got, ordinary, odd, backwards in zip(mixed, clean, apart, moved, strict=True):
            assert_same_bits(got[is_clean], ordinary[is_clean])
            assert_same_bits(got[1::5], odd)
            assert_same_bits(got, backwards[::-1])
        assert mixed[-1][[6, 21, 36]].tolist() == [0, -1, -1]
        assert not np.isnan(mixed[0][mixed[-1] == 0]).any()


@pytest.mark.parametrize("dtype", REAL)
def test_a_lone_system_has_the_bits_of_a_batch(lanes, dtype, rng):
    for n, sides in itertools.product([1, 2, 5, 6, 8], [1, 3, 8]):
        a, b = random(rng, (8, n, n), dtype), random(rng, (8, n, sides), dtype)
        a[1, -1], a[2, -1, 0], a[3, 0, -1], b[4, -1, 0], a[5] = (
            a[1, 0],
            np.nan,
            np.inf,
            np.inf,
            np.eye(n)[::-1],
        )
        a[6] *= np.finfo(dtype).tiny
        for function, inputs in (reams.inv, [a]), (reams.solve, [a, b]):
            together = function(*inputs, return_info=True)
            for k in range(len(a)):
                x, info = function(*(np.asfortranarray(y[k]) for y in inputs), return_info=True)
                assert_same_bits(x, together[0][k])
                assert info == together[1][k]


@pytest.mark.parametrize("dtype", REAL)
def test_columns_of_any_size_keep_their_digits_in_qr(lanes, dtype, rng):
    a, exponents = random(rng, (COUNT, 6, 6), dtype), np.finfo(dtype).maxexp * np.linspace(-0.8, 0.9, COUNT)
    for column in range(6):
        units = np.ones((COUNT, 1, 6), dtype)
        units[:, 0, column] = 2 ** np.round(exponents)
        assert_within(norm(reams.qr(a * units, "r") / units - reams.qr(a, "r")), bound(a) * norm(a))


def before_a_hole(a):
    """A copy whose last byte is the last that may be touched."""
    size = -(-a.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, size + mmap.PAGESIZE), np.uint8)
    assert ctypes.CDLL(None).mprotect(memory[size:].ctypes, ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
    copy = memory[size - a.nbytes : size].view(a.dtype).reshape(a.shape)
    copy[...] = a
    return copy


@pytest.mark.parametrize("dtype", REAL)
def test_nothing_past_an_array_is_touched(lanes, dtype, rng):
    for n, count in itertools.product([1, 2, 3, 4, 5, 7, 9], [1, 16, 19]):
        a = before_a_hole(definite(rng, count, n, dtype))
        for function, *inputs in [
            (reams.inv, a),
            (reams.cholesky, a),
            (reams.eigvalsh, a),
            (reams.matmul, a, a),
            (reams.solve, a, before_a_hole(a[..., :1])),
        ]:
            expected = function(*(x.copy() for x in inputs))
            assert_same_bits(function(*inputs, out=before_a_hole(0 * expected)), expected)


@pytest.mark.parametrize("dtype", FLOATING)
def test_eig(lanes, dtype, rng):
    for n in range(2, 49) if IS_SWEEP else [2, 3, 4, 7, 16]:
        ordinary = random(rng, (COUNT, n, n), dtype)
        a = np.concatenate([ordinary, hard_eigenproblems(rng, n, dtype)])
        w, v = check_eig(lanes, a, values_too=n <= 7 or IS_SWEEP)
        assert reams.last_provider() == lanes.provider
        order = rng.permutation(len(a))
        for got, expected in zip(reams.eig(a[order]), (w, v), strict=True):
            assert_same_bits(got, expected[order])
        assert_same_bits(reams.eigvals(a[order]), reams.eigvals(a)[order])

        # LAPACK would hide a fault of the lanes, by taking over.
        reams.set_provider("lapack", "cpu")
        assert np.all(reams.eig(ordinary)[1] == v[:COUNT], (1, 2)).mean() < 0.2
        lanes.activate()
