"""lstsq, pinv, matrix_rank and cond."""

import functools
import re

import numpy as np
import pytest

import reams
from general_matrices import emulate_two_types, with_singular_values
from support import (
    FLOATING,
    Guarded,
    assert_same_bits,
    assert_within,
    bound,
    exact,
    is_emulated,
    norm,
    random,
    shared_data,
)

SHAPES = [(3, 3), (4, 3), (3, 4), (13, 9), (9, 13), (60, 3), (3, 60), (65, 7), (33, 33), (18, 31)]
each_shape = pytest.mark.parametrize("shape", SHAPES, ids=str)


def of_every_rank(rng, shape, dtype):
    """Well conditioned at ranks k, k - 1, 1 and 0."""
    k = min(shape)
    ranks = np.array([k, k - 1, 1, 0])
    values = np.where(np.arange(k) < ranks[:, None], rng.uniform(1, 2, (4, k)), 0)
    return with_singular_values(rng, *shape, values, dtype), ranks


def true_pinv(a):
    return np.linalg.pinv(exact(a), 1e-3)


@each_shape
@pytest.mark.parametrize("dtype", FLOATING)
def test_lstsq_pinv_and_rank_at_every_rank(device, shape, dtype, rng):
    emulate_two_types(device, dtype)
    a, ranks = of_every_rank(rng, shape, dtype)
    b = random(rng, (4, shape[0], 3), dtype)
    x, residuals, rank, s = device.run(reams.lstsq, a, b)
    inverse = true_pinv(a)
    assert np.array_equal(rank, ranks) and np.array_equal(device.run(reams.matrix_rank, a), ranks)
    assert (x.dtype, residuals.dtype, s.dtype) == (a.dtype, np.finfo(dtype).dtype, np.finfo(dtype).dtype)
    assert_within(norm(x - inverse @ b), bound(a) * norm(inverse) * norm(b))
    assert_within(
        np.abs(residuals - np.sum(np.abs(b - a @ inverse @ b) ** 2, 1)).max(1), bound(a) * norm(b) ** 2
    )
    assert_within(np.abs(s - np.linalg.svd(exact(a))[1]).max(1), bound(a) * norm(a))
    assert_within(norm(device.run(reams.pinv, a) - inverse), bound(a) * norm(inverse))


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("shape", [(13, 9), (9, 13), (150, 16), (140, 130), (20, 150)], ids=str)
def test_ill_conditioned_systems_are_solved_stably(device, dtype, shape, rng):
    values = np.geomspace(1, 1000 * np.finfo(dtype).eps, min(shape))
    a = with_singular_values(rng, *shape, [values], dtype)
    b = a @ random(rng, (1, shape[1], 3), dtype)
    x, _, rank, _ = device.run(reams.lstsq, a, b)
    assert rank == min(shape)
    assert_within(norm(exact(a) @ x - b), bound(a) * norm(a) * norm(x))


DIGITS = {"Norris": 11.5, "NoInt1": 11.5, "NoInt2": 11.5, "Pontius": 10, "Longley": 10, "Wampler2": 10}
DIGITS |= {"Wampler1": 8, "Wampler3": 8, "Filip": 6.5, "Wampler4": 6.5, "Wampler5": 5}


def read_nist(name):
    """The design, the observations and the certified coefficients."""
    text = shared_data(f"nist/{name}.dat").read_text()
    terms, certified = np.array(re.findall(r"^\s*B(\d+)\s+(\S+)", text, re.M), float).T
    data = np.loadtxt(text.rsplit("\nData:", 1)[1].splitlines()[1:])
    y, x = data[:, 0], data[:, 1:]
    return x**terms if x.shape[1] == 1 else np.column_stack([np.ones(len(y)), x]), y, certified


@pytest.mark.parametrize("name", DIGITS)
def test_nist_certified_coefficients(target, name):
    a, y, certified = read_nist(name)
    x, _, rank, _ = target.run(reams.lstsq, a, y, 0)
    assert rank == len(certified)
    assert_within(np.abs(x / certified - 1), 10.0 ** -DIGITS[name])


def test_diffusion_tensors_of_a_real_scan(device):
    design, signal, expected = (
        np.load(shared_data(f"cloud/dwi_{x}.npy")) for x in ("design", "signal", "tensors")
    )
    b = np.log(np.maximum(signal.astype(float), 1))
    by_columns = device.run(reams.lstsq, design.astype(float), b.T).x.T
    by_members = device.run(reams.lstsq, design.astype(float), b[..., None]).x[..., 0]
    for x in (by_columns, by_members):
        assert_within(
            np.abs(x[:, [[0, 3, 4], [3, 1, 5], [4, 5, 2]]] - expected), 1e-12 * np.abs(expected).max()
        )


def test_rank_deficient_least_squares(target):
    x, residuals, rank, s = target.run(reams.lstsq, np.outer([1.0, 2, 3], [1, 1]), np.array([2.0, 4, 6]))
    assert rank == 1 and (x.shape, residuals.shape, s.shape) == ((2,), (1,), (2,))
    assert_within(np.abs(x - 1), 1e-14)


@pytest.mark.parametrize("rcond", [None, 0, -1])
def test_no_state_is_carried_between_members(target, rcond):
    a = np.array([np.eye(4), np.diag([0, 2, 3, 4])])
    x, residuals, rank, _ = target.run(reams.lstsq, a, np.ones(4), rcond)
    assert rank.tolist() == [4, 3]
    assert_within(np.abs(x - [[1, 1, 1, 1], [0, 1 / 2, 1 / 3, 1 / 4]]), 1e-15)
    assert_within(np.abs(residuals - [[0], [1]]), 1e-15)


def test_tolerances(device):
    a, ones = np.diag([100, 1, 1e-3, 1e-20]), np.ones(4)
    assert [device.run(reams.lstsq, a, ones, r).rank for r in (None, 0, 1e-3, 0.1, 1)] == [3, 4, 2, 1, 0]
    assert [device.run(reams.matrix_rank, a, tol) for tol in (None, 0, 0.1, 2)] == [3, 4, 2, 1]
    assert device.run(reams.matrix_rank, a, rtol=0.1) == 1
    assert [device.run(reams.matrix_rank, v) for v in (ones, 0 * ones)] == [1, 0]
    for keyword in ("rcond", "rtol"):
        assert_within(np.abs(device.run(reams.pinv, a, **{keyword: 1e-3}) - np.diag([0.01, 1, 0, 0])), 1e-15)


def test_a_long_fit_in_single_precision_keeps_its_rank(device, rng):
    if device.device == "cuda" and is_emulated():
        pytest.skip("slow to emulate")
    t = (100 + 10 * rng.standard_normal(100_000)).astype("float32")
    a = np.stack([np.ones_like(t), t], 1)
    fit = device.run(reams.lstsq, a, 1 + 2 * t)
    assert fit.rank == 2
    assert_within(np.abs(fit.x - [1, 2]), 0.01)
    assert_within(np.abs(device.run(reams.pinv, a) @ a - np.eye(2)), 0.01)
    assert device.run(reams.lstsq, np.stack([t, 3 * t], 1), t).rank == 1


def test_a_shared_matrix_broadcasts_and_fails_for_all_its_members(device, rng):
    a, b = random(rng, (2, 1, 13, 9), "float32"), random(rng, (5, 13, 3), "float32")
    a[1, 0, 4, 4], b[3, 0, 2] = np.nan, np.inf
    for design in (a, np.broadcast_to(a, (2, 5, 13, 9))):
        (x, residuals, rank, s), info = device.run(reams.lstsq, design, b, return_info=True)
        assert info.tolist() == [[0, 0, 0, -1, 0], [-1] * 5] and np.array_equal(rank, np.where(info, -1, 9))
        assert np.isnan(s[info != 0]).all() and np.isnan(x[1]).all() and np.isnan(residuals[1]).all()
        assert np.isnan(x[0, 3]).all(0).tolist() == np.isnan(residuals[0, 3]).tolist() == [False, False, True]
        assert_within(norm(x[0, :3] - true_pinv(a[0]) @ b[:3]), 10 * bound(a) * norm(x[0, :3]))


@pytest.mark.parametrize(("members", "rows"), [(3, 25_000), (33_000, 5)])
def test_a_narrow_shared_matrix_of_low_rank(device, members, rows, rng):
    """A GPU factors it for each of a few members, and once for many."""
    a, b = (
        with_singular_values(rng, rows, 3, [[2, 1, 0]], "float64"),
        random(rng, (members, rows, 1), "float64"),
    )
    x, residuals, rank, s = device.run(reams.lstsq, a, b)
    assert (rank == 2).all()
    assert_within(abs(s - [2, 1, 0]), 1e-13)
    assert_within(abs(x - np.linalg.pinv(a, rcond=1e-10) @ b), 1e-12)
    assert_within(abs(residuals - ((a @ x - b) ** 2).sum(1)), 1e-12 * rows)


def test_a_shared_matrix_is_factored_once(gpu, rng):
    reams.set_provider("cusolver", "cuda")
    a = np.broadcast_to(random(rng, (3, 60), "float64"), (40_000, 3, 60))  # more than one chunk of cuSOLVER's
    for matrices, sides in [(a[:1], np.ones(3))] * 2 + [(a, np.ones((3, 0)))]:
        gpu.run(reams.lstsq, matrices, sides)
    names = [event.name for event in reams.events("cuda")]
    ends = [k for k, name in enumerate(names) if name == "enqueue lstsq"]
    alone, shared = names[ends[-3] : ends[-2]], names[ends[-2] : ends[-1]]
    assert shared.count("solve by cuSOLVER") == alone.count("solve by cuSOLVER")


def test_many_right_hand_sides(device, rng):
    a, x = random(rng, (4, 3), "float64"), random(rng, (3, 70_000), "float64")
    assert_within(np.abs(device.run(reams.lstsq, a, a @ x).x - x), 1e-12)


@pytest.mark.parametrize("shape", [(1, 1), (5, 5), (40, 7), (16, 16), (3, 50), (11, 13)], ids=str)
@pytest.mark.parametrize("dtype", FLOATING)
def test_each_of_many_columns_has_its_own_fate(device, shape, dtype, rng):
    a, ranks = of_every_rank(rng, shape, dtype)
    a, b = np.concatenate([a, a[:2]]), random(rng, (6, 37, shape[0]), dtype).mT
    a[4] *= 2.0**-30
    b[4, :, 3] *= np.finfo(dtype).max / 2**10
    b[5, -1, 20] = np.nan
    (x, residuals, rank), info = device.run(reams.solve_lstsq, a, b, return_info=True)
    assert info.tolist() == [0, 0, 0, 0, -2, -1] and rank.tolist() == [*ranks, ranks[0], -1]
    is_lost = np.zeros((6, 1, 37), bool)
    is_lost[4, 0, 3] = is_lost[5, 0, 20] = True
    assert (np.isnan(x) == is_lost).all() and (np.isnan(residuals) == is_lost[:, 0]).all()
    inverse, b, x = true_pinv(a), np.where(is_lost, 0, exact(b)), np.where(is_lost, 0, x)
    assert_within(norm(x - inverse @ b), bound(a) * norm(inverse) * norm(b))
    squares = (np.abs(b - a @ inverse @ b) ** 2).sum(1)
    assert_within(np.abs(np.where(is_lost[:, 0], 0, residuals) - squares).max(1), bound(a) * norm(b) ** 2)
    assert shape[0] > shape[1] or not residuals[0].any()


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_a_long_solution_is_lost_whole_or_not_at_all(device, dtype, rng):
    """Only one entry of it overflows."""
    a, b = random(rng, (2, 1, 2700), dtype) * 2.0**-60, np.ones((2, 1, 3), dtype)
    a[:, 0, 2600] = 2.0**-40
    b[1, 0, 1], b[0, 0, 2] = np.finfo(dtype).max * 2.0**-35, np.nan
    (x, residuals, _), info = device.run(reams.solve_lstsq, a, b, return_info=True)
    is_lost = np.array([[[False, False, True]], [[False, True, False]]])
    assert (
        info.tolist() == [-1, -2]
        and (np.isnan(x) == is_lost).all()
        and (np.isnan(residuals) == is_lost[:, 0]).all()
    )
    assert_within(np.abs(exact(a) @ x[..., :1] - 1), 10 * np.finfo(dtype).eps)


def test_a_solution_near_overflow_that_cancels_on_the_way(device):
    a, x = np.array([[8, -8], [0, 1.0]]), np.full((2, 40), 1e308)
    assert np.array_equal(device.run(reams.lstsq, a, np.array([[0], [1.0]]) * x).x, x)


@pytest.mark.parametrize(("dtype", "reach"), [("float32", 30), ("float64", 300)])
def test_scale_does_not_matter(device, dtype, reach, rng):
    scales = np.logspace(-reach, reach, 7)[:, None, None]
    for a in of_every_rank(rng, (4, 3), dtype)[0][:2]:
        b, inverse = random(rng, (4, 3), dtype), true_pinv(a)
        x = device.run(reams.lstsq, (scales * a).astype(dtype), (scales * b).astype(dtype)).x
        assert_within(norm(x - inverse @ b), bound(a) * norm(inverse) * norm(b))
        assert_within(norm(device.run(reams.pinv, (scales * a).astype(dtype)) * scales - inverse), bound(a))


def test_an_overflowing_singular_value_is_reported(device):
    a = np.array([np.full((3, 3), 1e308), np.eye(3)])
    for function in (reams.matrix_rank, reams.pinv, reams.cond):
        assert device.run(function, a, return_info=True)[1].tolist() == [-1, 0]
    assert device.run(reams.matrix_rank, np.full((3, 3), 3e38, "float32")) == 1


@pytest.mark.parametrize(("m", "n", "sides"), [(0, 3, 2), (3, 0, 2), (4, 3, 0)])
def test_empty_problems(device, m, n, sides):
    x, residuals, rank, s = device.run(reams.lstsq, np.eye(m, n), np.ones((m, sides)))
    assert_same_bits(x, np.zeros((n, sides)))
    assert residuals.tolist() == [m] * sides and rank == len(s) == min(m, n)


def test_the_rank_of_a_number():
    assert (reams.matrix_rank(3.0), reams.matrix_rank(0)) == (1, 0)


NORMS = [None, 2, -2, "fro", "f", "nuc", 1, -1, np.inf, -np.inf]


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("n", [3, 33])
def test_cond_in_every_norm(device, dtype, n, rng):
    a = with_singular_values(rng, n, n, rng.uniform(1, 5, (3, n)), dtype)
    scales = np.array([1e-30, 1, 1e30], np.finfo(dtype).dtype)[:, None, None]
    for p in NORMS:
        assert_within(
            np.abs(device.run(reams.cond, a * scales, p) / np.linalg.cond(exact(a), p) - 1), bound(a)
        )


def test_a_singular_matrix_is_no_failure_for_cond(device):
    a = np.array([np.zeros((3, 3)), np.diag([1, 0, 2]), np.diag([np.nan, 2, 3])])
    for p in NORMS:
        value, info = device.run(reams.cond, a, p, return_info=True)
        assert np.array_equal(value, [np.inf, 0 if p == -2 else np.inf, np.nan], equal_nan=True)
        assert info.tolist() == [0, 0, -1]


@pytest.mark.parametrize("p", ["fro", "nuc"])
def test_cond_past_the_reach_of_singular_values(device, p):
    assert device.run(reams.cond, np.ones((2, 2)), p) == np.inf
    graded = np.array([[1, 1e-30, 2], [3, 2e-30, 1], [1, 1e-30, 1]])
    assert_within(np.abs(device.run(reams.cond, graded, p) / np.linalg.cond(graded, p) - 1), 1e-13)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda a: reams.lstsq(a, np.ones(3)), np.linalg.LinAlgError, r"as many rows as a.*\(4, 3\).*\(3,\)"),
        (lambda a: reams.lstsq(a, 1.0), np.linalg.LinAlgError, "b must have at least 1 axis,"),
        (lambda a: reams.lstsq(a, a.T), np.linalg.LinAlgError, "give a stack of vectors a last axis"),
        (lambda a: reams.lstsq(a, a * np.nan), np.linalg.LinAlgError, "holds NaN or infinity"),
        (lambda a: reams.lstsq(a, a, np.nan), ValueError, "rcond cannot be NaN"),
        (lambda a: reams.pinv(a, 0.1, rtol=0.1), ValueError, "rcond and rtol cannot both be given"),
        (lambda a: reams.matrix_rank(a, [0.1, 0.2]), TypeError, "tol must be one number"),
        (lambda a: reams.cond(a, 1), np.linalg.LinAlgError, "must be square"),
        (lambda a: reams.cond(a, 3), ValueError, "p must be one of 2, -2, fro"),
    ],
)
def test_errors_name_the_cause(call, error, words):
    with pytest.raises(error, match=words):
        call(np.eye(4, 3))


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_tall_views_and_bad_members(device, dtype, rng):
    """These are the shapes that a GPU does in one kernel."""
    a, b = random(rng, (5, 3, 60), dtype).swapaxes(1, 2)[:, ::-1], random(rng, (5, 60, 6), dtype)[..., ::2]
    for function, inputs in [(reams.lstsq, [a, b]), (functools.partial(reams.svd, full_matrices=False), [a])]:
        clean = device.run(function, *(x.copy() for x in inputs))
        outputs = [Guarded(device, e.shape, e.dtype, 3, by_columns=True) for e in clean]
        device.run(function, *inputs, out=tuple(output.array for output in outputs))
        for output, wanted in zip(outputs, clean, strict=True):
            assert_within(np.abs(output.read() - wanted), bound(a) * np.abs(wanted).max())
        for k in range(len(inputs)):
            spoiled = [x.copy() for x in inputs]
            spoiled[k][1, -1, 2], spoiled[k][4, 0, 0] = np.nan, np.inf
            results, info = device.run(function, *spoiled, return_info=True)
            assert info.tolist() == [0, -1, 0, 0, -1]
            for place, (got, wanted) in enumerate(zip(results, clean, strict=True)):
                assert_same_bits(got[info == 0], wanted[info == 0])
                if k == 1 and place < 2:  # x and the residuals lose only those columns
                    assert np.isnan(got[1, ..., 2]).all() and np.isnan(got[4, ..., 0]).all()
                    continue
                assert np.all(got[info != 0] == -1 if got.dtype.kind == "i" else np.isnan(got[info != 0]))


# The CPU makes nearly square ones bidiagonal at once, and the others after a QR: the last two's in panels.
CPU_SHAPES = [(40, 40), (45, 40), (40, 45), (70, 30), (30, 70), (200, 60), (60, 200)]


@pytest.mark.parametrize("shape", CPU_SHAPES, ids=str)
@pytest.mark.parametrize("dtype", FLOATING)
@pytest.mark.parametrize(("sides", "rcond"), [(1, None), (9, 1e-3)])
def test_fits_through_a_bidiagonal_matrix(shape, dtype, sides, rcond, rng):
    a, ranks = of_every_rank(rng, shape, dtype)
    b, inverse = random(rng, (4, shape[0], sides), dtype), true_pinv(a)
    x, residuals, rank, s = reams.lstsq(a, b, rcond)
    assert np.array_equal(rank, ranks)
    assert_within(norm(x - inverse @ b), bound(a) * norm(inverse) * norm(b))
    misfit = np.sum(np.abs(b - a @ inverse @ b) ** 2, 1)
    assert_within(np.abs(residuals - misfit).max(1), bound(a) * norm(b) ** 2)
    assert_within(np.abs(s - np.linalg.svd(exact(a))[1]).max(1), bound(a) * norm(a))


@pytest.mark.parametrize("dtype", FLOATING)
def test_a_square_fit_keeps_its_small_columns(dtype, rng):
    a = with_singular_values(rng, 40, 40, rng.uniform(1, 2, (1, 40)), dtype)[0]
    b, sizes = random(rng, (40,), dtype), 2.0 ** rng.integers(-40, 40, 40)
    x, _, rank, _ = reams.lstsq(
        (a * sizes).astype(dtype), b, None if dtype in ("float32", "complex64") else 0
    )
    assert rank == 40
    assert_within(np.abs(x * sizes - np.linalg.solve(exact(a), b)), bound(a) * np.abs(b).max())


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("shape", [(44, 40), (40, 44)], ids=str)
def test_a_cut_below_the_rounding_of_the_largest_value(dtype, shape, rng):
    diagonal = np.r_[np.geomspace(1, 1e-30, 38), 0, 0].astype(dtype)
    a, b = np.zeros(shape, dtype), random(rng, shape[:1], dtype)
    np.fill_diagonal(a, diagonal)
    x, residuals, rank, _ = reams.lstsq(a, b, 0)
    assert rank == 38 and not x[38:].any()
    assert_within(np.abs(x[:38] * diagonal[:38] - b[:38]), bound(a))
    assert_within(np.abs(residuals - np.sum(np.abs(b[38:]) ** 2)), bound(a) * 40)


@pytest.mark.parametrize("shape", CPU_SHAPES[1:5], ids=str)
@pytest.mark.parametrize(("dtype", "far"), [("float32", 2.0**100), ("complex128", 2.0**900)])
def test_each_side_of_a_fit_has_its_own_scale_and_fate(shape, dtype, far, rng):
    a, b = of_every_rank(rng, shape, dtype)[0][:2], random(rng, (2, shape[0], 1), dtype)
    plain = reams.lstsq(a, b).x
    sides = b * np.array([1 / far, 1, far], np.finfo(dtype).dtype)
    sides[0, 0, 1] = np.nan
    (x, residuals, *_), info = reams.lstsq(a / far, sides, return_info=True)
    assert info.tolist() == [-1, -2]
    assert np.isnan(x).all(1).tolist() == np.isnan(residuals).tolist() == [[0, 1, 1], [0, 0, 1]]
    assert_within(norm(x[..., :1] - plain), bound(a) * norm(plain))
    assert_within(norm(x[1:, :, 1:2] / far - plain[1:]), bound(a) * norm(plain[1:]))
