"""The CPU's quick products, sums and norms, at every edge of their blocks."""

import itertools

import numpy as np
import pytest

import reams
import reams.linalg
from support import (
    ALL_TYPES,
    FLOATING,
    Guarded,
    assert_same_bits,
    assert_sums_agree,
    assert_within,
    exact,
    random,
)
from test_quick_kernels import IS_SWEEP, REAL, before_a_hole


@pytest.mark.parametrize("dtype", REAL)
def test_products(lanes, dtype, rng):
    sides = [*range(1, 21), 31, 33, 47, 48, 50, 64] if IS_SWEEP else [1, 3, 4, 9, 17, 40, 64]
    shapes = [*((n, n, n) for n in range(1, 18)), *itertools.product(sides, [1, 5, 16], sides)]
    shapes += [
        (301, 3, 2),
        (130, 64, 3),
        (3, 3, 1025),
        (1, 4, 70),
        (99, 16, 255),
        (70, 1, 70),
        (67, 5, 5),
        (22, 31, 301),
    ]  # thin ones
    for m, depth, n in shapes:
        a, b = random(rng, (3, 2, m, depth), dtype), random(rng, (3, 3, depth, n), dtype)[:, :2]
        for left in a, a.mT.copy().mT:
            output = Guarded(lanes, (3, 2, m, n), dtype, spacing=1)
            reams.matmul(left, b, out=output.array)
            assert_sums_agree(output.read(), exact(a) @ exact(b), np.abs(a) @ np.abs(b), depth)
            assert_same_bits(reams.matmul(left, b, out=before_a_hole(0 * output.read())), output.read())


@pytest.mark.parametrize("dtype", FLOATING)
def test_every_tile_of_a_product(lanes, dtype, rng):
    """Each height and width, and then bands of rows."""
    for m, n in itertools.product([*range(1, 10), 13, 77, 250], [3, 7, 9, 13, 19, 27, 35, 52, 70]):
        a, b = (before_a_hole(random(rng, (2, *shape), dtype)) for shape in [(m, 2), (2, n)])
        output = Guarded(lanes, (2, m, n), dtype, spacing=1)
        reams.matmul(a, b, out=output.array)
        assert_sums_agree(output.read(), exact(a) @ exact(b), np.abs(a) @ np.abs(b), 2)


@pytest.mark.parametrize("dtype", FLOATING)
def test_narrow_products(lanes, dtype, rng):
    """Whole vectors of b run on into its next rows, whose infinity must stay in its own column."""
    for m, depth, n in itertools.product([1, 2, 5, 17, 270], [1, 2, 3, 8, 9, 70], [2, 3, 4, 5, 9, 16]):
        a, b = (before_a_hole(random(rng, (2, *shape), dtype)) for shape in [(m, depth), (depth, n)])
        expected, sizes = exact(a) @ exact(b), np.abs(a) @ np.abs(b)
        b[1, -1, 0] = np.inf
        c = reams.matmul(a, b, out=before_a_hole(np.zeros((2, m, n), dtype)))
        assert not np.isfinite(c[1, :, 0]).any()
        c[1, :, 0] = expected[1, :, 0]
        assert_sums_agree(c, expected, sizes, depth)


@pytest.mark.parametrize("dtype", FLOATING)
def test_rows_times_a_column(lanes, dtype, rng):
    for m, depth in [*itertools.product([16, 37], range(1, 10)), (1100, 200), (40003, 4)]:
        a, b = (before_a_hole(random(rng, (2, *shape), dtype)) for shape in [(m, depth), (depth, 1)])
        expected, sizes = exact(a) @ exact(b), np.abs(a) @ np.abs(b)
        a[1, 7, 0] = np.inf
        c = reams.matmul(a, b, out=before_a_hole(np.zeros((2, m, 1), dtype)))
        assert np.isinf(c[1, 7, 0])
        c[1, 7] = expected[1, 7]
        assert_sums_agree(c, expected, sizes, depth)
    for depth in [*range(1, 18), 77, 128, 301]:
        a, b = random(rng, (3, 22, depth + 1), dtype)[:, ::-2, 1:], random(rng, (3, depth, 1), dtype)
        for column in b, np.repeat(b, 2, -1)[..., :1]:
            assert_sums_agree(reams.matmul(a, column), exact(a) @ exact(b), np.abs(a) @ np.abs(b), depth)


@pytest.mark.parametrize("dtype", FLOATING)
def test_dot_products(lanes, dtype, rng):
    for n, step in itertools.product([*range(20), 63, 64, 65, 2000, 4133], [1, 2]):
        a, b = (
            random(rng, (3, 1, n * step), dtype)[..., ::step],
            before_a_hole(random(rng, (2, n + 1), dtype))[:, 1:],
        )
        sizes = np.vecdot(np.abs(a), np.abs(b))
        assert_sums_agree(reams.linalg.vecdot(a, b), np.vecdot(exact(a), exact(b)), sizes, n)
        assert_sums_agree(reams.matmul(a[:, 0], b[0]), exact(a[:, 0]) @ exact(b[0]), sizes[:, 0], n)
        assert_sums_agree(reams.einsum("...i,...i", a, b), np.vecdot(exact(a).conj(), exact(b)), sizes, n)


@pytest.mark.parametrize("dtype", FLOATING)
def test_a_long_dot_product_has_the_same_bits_wherever_it_lies(lanes, dtype, rng):
    a, b = random(rng, (2, 4133), dtype)
    room = np.zeros(len(a) + 16, dtype)
    for start in range(16):
        moved = room[start : start + len(a)]
        moved[:] = a
        assert_same_bits(reams.linalg.vecdot(moved, b), reams.linalg.vecdot(a, b))


@pytest.mark.parametrize("dtype", REAL)
def test_long_rows_times_a_few_transposed_columns(lanes, dtype, rng):
    for m, depth, n in (17, 35, 2), (2100, 67, 4):
        a, b = random(rng, (m, depth), dtype), random(rng, (n, depth), dtype).T
        assert_sums_agree(reams.matmul(a, b), exact(a) @ exact(b), np.abs(a) @ np.abs(b), depth)


REDUCED = [((3, n), 1) for n in [17, 31, 32, 100, 255, 256, 257, 259, 530, 5000]]
REDUCED += (
    [((37, n), 1) for n in [2, 3, 16]]
    + [((2, rows, cols), 1) for rows in [2, 15, 16, 35] for cols in [8, 19]]
    + [((3, 8200), 0)]
)


@pytest.mark.parametrize("dtype", ALL_TYPES)
def test_sums(lanes, dtype, rng):
    """Of whole numbers, which are exact in any order."""
    for shape, axis in REDUCED:
        a = before_a_hole(np.round(1000 * random(rng, shape, dtype)))
        assert_same_bits(reams.sum(a, axis) + 0, a.sum(axis) + 0)


@pytest.mark.parametrize("dtype", [*REAL, "int32", "int64"])
@pytest.mark.parametrize("extreme", [np.max, np.min])
def test_extremes(lanes, extreme, dtype, rng):
    """Along axes that are too long to be fused."""
    for shape, axis in [*(((3, 2304 + rest), 1) for rest in [0, 1, 17, 100, 255]), ((2051, 19), 0)]:
        a = (rng.standard_normal(shape) * 1e6 + rng.choice([-1e7, 0, 1e7])).astype(dtype)
        function = reams.fuse(lambda x, axis=axis: extreme(x, axis))
        if dtype in REAL:
            a.flat[rng.integers(a.size)], a.flat[rng.integers(a.size)] = np.nan, -np.inf
        assert np.array_equal(function(a), extreme(a, axis), equal_nan=True)
        if dtype in REAL:
            zeros = np.where(rng.random(shape) < rng.choice([0.0005, 0.9995]), -0.0, 0.0).astype(dtype)
            assert np.array_equal(np.signbit(function(zeros)), ~extreme(~np.signbit(zeros), axis))


@pytest.mark.parametrize("dtype", FLOATING)
@pytest.mark.parametrize("p", [1, 2, np.inf, -np.inf])
def test_norms(lanes, p, dtype, rng):
    """The runs of one array are ordinary, zero, and too small or too large to square."""
    limits = np.finfo(dtype)
    sizes = np.array([1, 0, limits.tiny / limits.eps, limits.max * limits.eps, 3], limits.dtype)
    sizes = sizes[:, None, None]
    for shape, axis in [((2, 17), -1), ((2, 256), -1), ((3, 515), -1), ((35, 19), -2), ((1, 19), -2)]:
        plain = random(rng, (5, *shape), dtype)
        a = before_a_hole(plain * sizes)
        expected = np.linalg.vector_norm(exact(plain), ord=p, axis=axis) * sizes[..., 0]
        got = reams.linalg.vector_norm(a, ord=p, axis=axis)
        assert_within(np.abs(got - expected), 8 * limits.eps * expected)
        a[0, 0, 0] = np.nan
        spoiled = reams.linalg.vector_norm(a, ord=p, axis=axis)
        assert np.isnan(spoiled[0, 0])
        assert_same_bits(spoiled.ravel()[1:], got.ravel()[1:])


@pytest.mark.parametrize("dtype", FLOATING[2:])
def test_norms_of_single_complex_numbers(lanes, dtype, rng):
    limits = np.finfo(dtype)
    a = random(rng, (37, 4), dtype) * np.array([1, 0, limits.tiny / limits.eps, limits.max / 16], dtype)
    a = before_a_hole(a.reshape(-1, 1)[1:])
    expected = np.abs(exact(a[:, 0]))
    assert_within(np.abs(reams.linalg.vector_norm(a, axis=-1) - expected), 2 * limits.eps * expected)
