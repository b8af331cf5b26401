"""At the ends of the range a result is right, or a failure; and a right-hand side fails alone."""

import functools

import numpy as np
import pytest

import reams
from general_matrices import is_on_emulator
from operations import ON_ANY_MATRIX
from support import (
    DEVICES,
    FLOATING,
    Target,
    assert_orthonormal,
    assert_same_bits,
    assert_within,
    bound,
    exact,
    norm,
    positive_definite,
    random,
)

SOLVERS = [*DEVICES, Target("cpu", "lapack"), *(Target("cuda", p) for p in ["blocked", "cublas", "cusolver"])]
OVERFLOW = -2


@pytest.fixture(params=SOLVERS, ids=str)
def solver(request):
    request.param.activate()
    yield request.param
    request.param.deactivate()


def spare_the_emulator(target, n, dtype):
    is_usual = dtype == "float32" and (n <= 12 or not target.provider)
    if is_on_emulator(target) and not is_usual and (n, dtype, target.provider) != (70, "complex128", None):
        pytest.skip("for the CPU and a real GPU")


each_order = pytest.mark.parametrize("n", [2, 12, 70, 130])
each_type = pytest.mark.parametrize("dtype", FLOATING)


def top_of(dtype):
    """The greatest power of two."""
    return 2.0 ** (np.finfo(dtype).maxexp - 1)


def growing(n, dtype):
    """Orthogonal over its size, with a second pivot that is twice its entries."""
    return np.kron(np.eye(n // 2), [[1, 1], [-1, 1]]).astype(dtype) * (1j if "complex" in dtype else 1)


@each_order
@each_type
def test_elimination_near_overflow(solver, n, dtype, rng):
    spare_the_emulator(solver, n, dtype)
    top, unit, limit = top_of(dtype), growing(n, dtype), 100 * np.finfo(dtype).eps
    a = np.array([1.25 * unit * top, unit])
    sign, logarithm = solver.run(reams.slogdet, a)
    assert_within(np.abs(sign - np.linalg.slogdet(unit)[0]), limit)
    assert_within(np.abs(logarithm / (n * (np.log(2) / 2 + np.log([1.25 * top, 1]))) - 1), limit)
    inverse = solver.run(reams.inv, a)
    assert_within(np.abs(inverse[0] * top * 2.5 - unit.conj().T), limit)
    assert_same_bits(inverse[1], solver.run(reams.inv, a[[1, 1]])[1])
    for sides in (1, 3):
        x = rng.uniform(-0.5, 0.5, (2, n, sides)).astype(dtype)
        assert_within(np.abs(solver.run(reams.solve, a, a @ x) - x), limit)
        assert_within(np.abs(solver.run(reams.solve, a[0], a[0] @ x) - x), limit)
    assert solver.run(reams.lu_factor, a, return_info=True)[1].tolist() == [OVERFLOW, 0]
    q, r = solver.run(reams.qr, a)
    assert_orthonormal(q)
    assert_within(norm(exact(q[0]) @ (r[0] / top) - a[0] / top), bound(a) * n)


@each_order
@each_type
def test_right_hand_sides_near_overflow(solver, n, dtype):
    spare_the_emulator(solver, n, dtype)
    top, unit = top_of(dtype), growing(n, dtype)
    b = np.full((n, 1), 1.5 * top, dtype)
    assert_within(np.abs(solver.run(reams.solve, unit, b) / top - np.linalg.solve(unit, b / top)), 0)
    lower = np.kron(np.eye(n // 2), [[1, 0], [-2, 4]]).astype(dtype)
    x = solver.run(reams.solve_triangular, lower, b, lower=True)
    assert_within(np.abs(x / top - np.linalg.solve(lower, b / top)), 0)


def test_large_entries_do_not_flush_small_ones(solver):
    a = np.diag(np.float32([3e38, 1.2345e-37]))
    assert_within(np.abs(solver.run(reams.det, a) / np.linalg.det(exact(a)) - 1), 1e-6)
    assert_within(np.abs(solver.run(reams.solve, a, a.sum(1)) - 1), 1e-6)


def test_growth_that_nothing_can_hold_is_a_failure(device):
    n = 170
    a = (np.eye(n) - np.tri(n, k=-1)).astype("float32")
    a[:, -1] = 1
    for function in (reams.slogdet, reams.inv, functools.partial(reams.solve, b=device.put(a[:, :1].copy()))):
        assert device.run(function, a, return_info=True)[1] == OVERFLOW


def with_factors(factor, solve):
    return lambda a, b, **keywords: solve(factor(a), b, **keywords)


SOLVES = {
    "solve": reams.solve,
    "lu_solve": with_factors(reams.lu_factor, reams.lu_solve),
    "lu_solve adjoint": with_factors(reams.lu_factor, functools.partial(reams.lu_solve, trans=2)),
    "cholesky_solve": with_factors(reams.cholesky, reams.cholesky_solve),
    "solve_triangular": reams.solve_triangular,
    "solve_triangular unit": functools.partial(reams.solve_triangular, lower=True, unit_diagonal=True),
}


@each_order
@each_type
def test_one_right_hand_side_fails_alone(solver, n, dtype, rng):
    spare_the_emulator(solver, n, dtype)
    a, b = positive_definite(rng, (4, n, n), dtype) / 64, random(rng, (4, n, 3), dtype)
    spoiled = b.copy()
    spoiled[0, 0, 1], spoiled[1, -1, 2], spoiled[2, :, 0] = np.nan, np.inf, top_of(dtype)
    for name, solve in SOLVES.items():
        clean, (x, info) = solver.run(solve, a, b), solver.run(solve, a, spoiled, return_info=True)
        overflows = "unit" not in name
        assert info.tolist() == [-1, -1, OVERFLOW if overflows else 0, 0], name
        is_lost = np.broadcast_to(np.any(spoiled != b, axis=1, keepdims=True), b.shape)
        assert_same_bits(x[~is_lost], clean[~is_lost])
        assert np.isnan(x[: 3 if overflows else 2][is_lost[: 3 if overflows else 2]]).all()
    assert solver.run(reams.solve, a, spoiled[..., 1:2].copy(), return_info=True)[1].tolist() == [-1, 0, 0, 0]
    with pytest.raises(np.linalg.LinAlgError, match=r"index \(2,\) has a result that overflows"):
        solver.run(reams.solve, a, spoiled)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("shape", [(2, 2), (40, 3), (3, 12)], ids=str)
def test_one_right_hand_side_of_a_fit_fails_alone(device, shape, dtype, rng):
    a, b = random(rng, (4, *shape), dtype) / 1024, random(rng, (4, shape[0], 3), dtype)
    a[1, :, 1] = a[1, :, 0]
    spoiled = b.copy()
    spoiled[0, 0, 1], spoiled[1, -1, 2], spoiled[2, :, 0] = np.nan, np.inf, top_of(dtype) / 16
    clean, (fit, info) = device.run(reams.lstsq, a, b), device.run(reams.lstsq, a, spoiled, return_info=True)
    assert info.tolist() == [-1, -1, OVERFLOW, 0]
    is_lost = np.any(spoiled != b, axis=1)
    for got, wanted in [(fit.x.swapaxes(1, 2), clean.x.swapaxes(1, 2)), (fit.residuals, clean.residuals)]:
        assert_same_bits(got[~is_lost], wanted[~is_lost])
        assert np.isnan(got[is_lost]).all()


@pytest.mark.parametrize("name", ON_ANY_MATRIX)
@each_type
def test_status_zero_never_comes_with_nan(device, name, dtype, rng):
    operation, limits = ON_ANY_MATRIX[name], np.finfo(dtype)
    scales = [
        0.99 * limits.max,
        limits.max / 7,
        2 * limits.max**0.5,
        4 * limits.tiny,
        9 * limits.smallest_subnormal,
    ]
    for n in operation.sizes:
        if is_on_emulator(device) and (n > 16 or dtype != "float32"):
            continue
        a, *others = operation.inputs(rng, (3, len(scales)), n, dtype)
        a[1], a[2] = random(rng, a[1].shape, dtype), np.sign(a[2].real)
        a = (a / np.abs(a).max((-2, -1), keepdims=True) * np.array(scales)[:, None, None]).astype(dtype)
        results, info = device.run(operation.function, a, *others, return_info=True)
        assert not any(
            np.isnan(x[info == 0]).any() for x in (results if isinstance(results, tuple) else [results])
        )


@pytest.mark.parametrize("n", [2, 40])
def test_an_exponential_near_overflow(device, n):
    spread = np.full((n, n), 1 / n, "float32")
    a = np.array([np.diag(np.linspace(1, 90, n)), 89 * spread, 200 * spread], "float32")
    result, info = device.run(reams.matrix_function, a, "exp", return_info=True)
    assert info.tolist() == [OVERFLOW, 0, OVERFLOW] and np.isnan(result[[0, 2]]).all()
    assert_within(np.abs(result[1] / (np.exp(89.0) / n) - 1), 89 * bound(a))
    with pytest.raises(np.linalg.LinAlgError, match="overflows"):
        device.run(reams.matrix_function, a, "exp")


def test_an_inverse_that_overflows_is_a_failure(device):
    a = np.diag(np.float32([1e-40, 2e-40]))
    assert [device.run(f, a, return_info=True)[1] for f in (reams.inv, reams.pinv)] == [OVERFLOW] * 2
    assert_within(np.abs(device.run(reams.cond, a, 1) - 2), 1e-4)
