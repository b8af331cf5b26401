"""With no tolerance and no preconditioner chosen, x is right and of minimum norm, or `converged` is false."""

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse

import reams
from sparse_support import assert_near, dense_solution, on, scattered, skip_if_emulated, solve
from support import Target, assert_within

CPU = Target("cpu")
norm = np.linalg.norm
BEARABLE = {"float32": 2e-3, "float64": 2e-6}  # twice what the solver's estimate of its error may be


@pytest.fixture(params=["cgnr", "lsmr"])
def method(request):
    return request.param


@pytest.fixture(params=["float32", "float64"])
def dtype(request):
    return request.param


def graded_inverse(a):
    """Of a tall matrix of full rank. With sorted rows and pivoted columns, their scales do no harm."""
    rows = np.argsort(-abs(a).max(axis=1))
    q, r, cols = scipy.linalg.qr(a[rows].astype(float), mode="economic", pivoting=True)
    return scipy.linalg.solve_triangular(r, q.T)[np.argsort(cols)][:, np.argsort(rows)]


def odometry(rng, poses, weight, loops=0):
    """A prior of that weight on the first pose, the steps between poses, and some noisy loop closures."""
    a, b = np.eye(poses) - np.eye(poses, k=-1), 1 + 0.1 * rng.standard_normal(poses)
    a[0, 0], b[0] = weight, 10.1 * weight
    ends = rng.integers(0, poses, (2, loops))
    closures = np.eye(poses)[ends[0]] - np.eye(poses)[ends[1]]
    return np.vstack([a, closures]), np.append(b, ends[0] - ends[1] + 0.1 * rng.standard_normal(loops))


@pytest.mark.parametrize(
    ("a", "b", "x"),
    [
        ([[1e6, 0, 0], [-1, 1, 0], [0, -1, 1]], [1e7, 1, 1], [10, 11, 12]),
        ([[1, 1], [1, 1.002], [1, 0.998]], [2, 2, 2], [2, 0]),
        ([[1, 100]] * 3, [1, 1, 1], [1 / 10001, 100 / 10001]),
        ([[1, t] for t in range(2000, 2021)], range(3, 44, 2), [-3997, 2]),
    ],
    ids=["a heavy row", "nearly dependent columns", "low rank", "years"],
)
def test_small_traps(device, method, dtype, a, b, x):
    result = solve(device, method, np.array(a, dtype), np.array(b, dtype))
    assert result.converged
    assert_near(result.x, x, 1e-6 if dtype == "float32" else 1e-12)


@pytest.mark.parametrize("loops", [0, 40])
def test_a_long_chain_under_strong_priors(device, method, dtype, rng, loops):
    skip_if_emulated(device)
    for weight in [1e2, 1e6, 1e8] if dtype == "float32" else [1e6, 1e12, 1e18]:
        a, b = odometry(rng, 300, weight, loops)
        a, b = a.astype(dtype), b.astype(dtype)
        x = graded_inverse(a) @ b
        if loops:  # two priors that disagree, and whose mean is that one
            a, b = np.vstack([a[0], a]), np.append(b[0] + b[0] / 64, b)
            b[1] -= b[0] - b[1]
        result = solve(device, method, a, b)
        assert result.converged
        assert_near(result.x, x, 1e-5 if dtype == "float32" else 1e-11)


@pytest.mark.parametrize("heavy", ["row", "column"])
@pytest.mark.parametrize("shape", [(24, 8, 8), (8, 8, 24), (24, 5, 12)], ids=["tall", "wide", "low rank"])
@pytest.mark.parametrize("guessed", [False, True])
def test_right_or_not_converged(device, method, dtype, rng, shape, heavy, guessed):
    """The product of the two factors is exact, and so is its rank."""
    skip_if_emulated(device)
    rows, rank, cols = shape
    for power in range(-60, 61, 5):
        left = rng.integers(-3, 4, (rows, rank)) + 8.0 * np.eye(rows, rank)
        right = rng.integers(-3, 4, (rank, cols)) + 8.0 * np.eye(rank, cols)
        b = rng.standard_normal(rows).astype(dtype)
        if heavy == "row":
            left[2] *= 2.0**power
            b[2] *= 2.0**power
        else:
            right[:, 2] *= 2.0**power
        x0 = rng.standard_normal(cols) if guessed else None
        result = solve(device, method, (left @ right).astype(dtype), b, x0=x0)
        assert result.converged or abs(power) > (10 if dtype == "float32" else 20)
        if result.converged:
            assert_near(result.x, graded_inverse(right.T).T @ (graded_inverse(left) @ b), BEARABLE[dtype])


@pytest.mark.parametrize(
    "options", [{"preconditioner": "none"}, {"preconditioner": "jacobi"}, {"tol": 0}], ids=str
)
def test_a_row_that_hides_the_others_is_noticed(device, method, options):
    a, b = np.float32([[1e12, 1e12], [1, -1], [1, -1]]), np.float32([3e12, 1, 1])
    result = solve(device, method, a, b, **options)
    assert (result.reason, result.converged) == ("stagnation", False)


def test_nearly_dependent_columns_and_a_large_residual(method, rng):
    for gap in [1e-2, 1e-3, 1e-4]:
        a = rng.standard_normal((40, 6))
        a[:, 5] = a[:, 4] + gap * a[:, 5]
        a = a.astype("float32")
        q = np.linalg.qr(a.astype(float), "complete")[0]
        b = (a @ np.ones(6) + q[:, -1]).astype("float32")
        result = solve(CPU, method, a, b)
        assert result.converged
        assert_near(result.x, graded_inverse(a) @ b, 1e-6 / gap)


@pytest.mark.parametrize("options", [{}, {"tol": 1e-12}, {"q_tol": 1e-14}, {"damp": 0}], ids=str)
def test_minimum_norm_from_any_guess(method, rng, options):
    for rows, cols in [(30, 12), (12, 30)]:
        a = rng.standard_normal((rows, 5)) @ rng.standard_normal((5, cols)) * np.logspace(0, 2, cols)
        a[:, 3] = 0
        b = rng.standard_normal(rows)
        for x0 in [None, 100 * rng.standard_normal(cols)]:
            result = solve(CPU, method, a, b, x0=x0, **options)
            assert result.converged and len(result.history) == result.iterations + 1
            assert_near(result.x, dense_solution(a, b), 1e-7)


@pytest.mark.parametrize("preconditioner", ["auto", "jacobi"])
def test_weak_damping_at_low_rank(device, method, dtype, rng, preconditioner):
    """As in Levenberg-Marquardt with a free gauge. The error goes with the square of the condition number."""
    a = rng.integers(-3, 4, (20, 3)) @ rng.integers(-3, 4, (3, 6)) * 2.0 ** np.arange(6)
    b = rng.standard_normal(20).astype(dtype)
    u, s, vh = np.linalg.svd(a)
    for damp in [1, 2.0**-12, 2.0**-30] if dtype == "float32" else [2.0**-14, 2.0**-60]:
        result = solve(device, method, a.astype(dtype), b, damp=damp, preconditioner=preconditioner)
        assert result.converged or damp not in (1, 2.0**-14)
        if result.converged:
            assert_near(result.x, (b @ u[:, :3] * s[:3] / (s[:3] ** 2 + damp**2)) @ vh[:3], BEARABLE[dtype])


def test_a_chosen_preconditioner_keeps_its_own_answer(method):
    a, b = np.array([[1.0, 100]] * 3), np.ones(3)
    assert_near(solve(CPU, method, a, b, preconditioner="jacobi").x, [0.5, 0.005], 1e-14)
    nearest = solve(CPU, method, a, b, preconditioner="none", x0=[100.0, -1])
    assert nearest.converged
    assert_near(nearest.x, [100 + 1 / 10001, -1 + 100 / 10001], 1e-14)


@pytest.mark.parametrize("options", [{}, {"tol": 1e-4}, {"q_tol": 0.1}], ids=str)
def test_full_rank_keeps_jacobis_steps(method, rng, options):
    a, b = scattered(rng, 200, 50) * np.logspace(-6, 6, 50), rng.standard_normal(200)
    a[:, 7] = 0
    ours, jacobi = (solve(CPU, method, a, b, preconditioner=p, **options) for p in ["auto", "jacobi"])
    assert ours.converged and (ours.iterations, ours.reason) == (jacobi.iterations, jacobi.reason)
    assert np.array_equal(ours.x, jacobi.x) and ours.iterations < 60


@pytest.mark.parametrize("options", [{"tol": 1e-6}, {"q_tol": 1e-6}], ids=str)
def test_a_callers_test_still_sees_light_columns_at_low_rank(method, rng, options):
    a, b = scattered(rng, 40, 8) * 2.0 ** np.arange(12, -12, -3), rng.standard_normal(40)
    a[:, 1] = a[:, 0] / 8
    result = solve(CPU, method, a, b, **options)
    assert result.converged
    assert_near(result.x, dense_solution(a, b), 1e-5)


def test_new_values_may_change_the_rank(device, method):
    solver = reams.sparse.Solver(on(device, np.array([[1.0, 100], [1, 50]])), method)
    assert_near(np.asarray(solver.solve([1, 1]).x), [1, 0], 1e-13)
    solver.matrix.set_values([1, 100, 1, 100])
    assert_near(np.asarray(solver.solve([1, 1]).x), [1 / 10001, 100 / 10001], 1e-13)


def test_too_few_steps_for_the_minimum_norm_leave_a_fit(method, rng):
    a, b = scattered(rng, 200, 50) * np.logspace(-3, 3, 50), rng.standard_normal(200)
    a[:, 1] = 2 * a[:, 0]
    result = solve(CPU, method, a, b, maxiter=100)
    assert (result.reason, result.converged, result.iterations) == ("max_iterations", False, 100)
    assert_within(abs(result.residual_norm - norm(a @ dense_solution(a, b) - b)), 1e-10)


def test_a_right_x_is_not_called_converged_unless_it_was_verified(method):
    a = scipy.sparse.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(50, 50))
    result = solve(CPU, method, a, a @ np.ones(50), x0=np.ones(50), maxiter=5)
    assert (result.reason, result.converged, result.iterations) == ("max_iterations", False, 0)
    assert np.array_equal(result.x, np.ones(50))


def test_the_checks_work_at_any_scale(method, dtype, rng):
    far = 2.0 ** (90 if dtype == "float32" else 900)
    for a, b in [odometry(rng, 20, 1e6, 5), (np.array([[1.0, 100]] * 3), np.arange(3))]:
        a, b = a.astype(dtype), b.astype(dtype)
        for of_a, of_b in [(far, far), (1 / far, 1 / far), (far, 1), (1, 1 / far)]:
            result = solve(CPU, method, a * of_a, b * of_b)
            assert result.converged
            assert_near(result.x * (of_a / of_b), dense_solution(a, b), 1e-6 if dtype == "float32" else 1e-9)


def test_nan_in_one_right_hand_side_spoils_that_solve_alone(device, method):
    """Even in an empty row, which no product reads."""
    solver = reams.sparse.Solver(on(device, np.array([[1.0, 100], [1, 100], [0, 0]])), method)
    for b in [[1, np.nan, 0], [1, 1, np.nan]]:
        result = solver.solve(b)
        assert (result.reason, result.converged) == ("not_finite", False) and np.isnan(result.x).all()
    assert_near(np.asarray(solver.solve([1, 1, 0]).x), [1 / 10001, 100 / 10001], 1e-13)
