"""CGNR and LSMR."""

import functools
import signal

import numpy as np
import pytest
import scipy.io
import scipy.sparse
import scipy.sparse.linalg

import reams
from sparse_support import (  # noqa: F401
    assert_near,
    dense_solution,
    on,
    place,
    scattered,
    skip_if_emulated,
    solve,
)
from support import Target, assert_same_bits, assert_within, shared_data

CPU = Target("cpu")
norm = np.linalg.norm


@pytest.fixture(params=["cgnr", "lsmr"])
def method(request):
    return request.param


@pytest.fixture
def problem(rng):
    return scattered(rng, 40, 12) * np.logspace(0, 1, 12), rng.standard_normal(40)


# ---- Answers ----


def test_known_answers(place, method):  # noqa: F811
    a, b = np.array([[1.0, 2], [3, 4], [6, -10]]), [8, 18, -18]
    assert_near(solve(place, method, a, b).x, [2, 3], 1e-14)
    assert_near(solve(place, method, a, b, damp=[1, 2]).x, [207 / 116, 655 / 232], 1e-14)
    a = [[1, 0, 2, 0, 0], [3, 0, 0, 4, 0], [0, 5, 0, 0, 6], [0, 7, 8, 0, 0], [0, 9, 1, 0, 0], [0, 0, 1, 1, 1]]
    result = solve(place, method, np.array(a), np.arange(6))
    assert_within(abs(result.x - [-2.306138436, 0.317221009, 0.210247849, 2.136740722, 0.138821112]), 1e-9)
    assert result.converged and result.iterations <= 6


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("options", [{"preconditioner": None}, {}, {"blocks": [3, 1, 5, 3]}], ids=str)
def test_damping_guess_and_summary(place, method, problem, rng, dtype, options):  # noqa: F811
    a, b, damp, x0 = (v.astype(dtype) for v in (*problem, rng.standard_normal(12), rng.standard_normal(12)))
    result = solve(place, method, a, b, damp=damp, x0=x0, **options)
    tolerance = 1e-4 if dtype == "float32" else 1e-10
    assert result.converged and result.x.dtype == dtype and result.normal_residual <= tolerance
    assert_near(result.x, dense_solution(a, b, damp), tolerance)
    norms = [norm(a @ result.x - b), norm(damp * result.x)]
    assert_near(np.array([result.residual_norm, result.damping_norm]), norms, tolerance)
    assert result.history.shape == (result.iterations + 1, 2)
    assert_near(
        result.history[[0, -1], 0], [np.hypot(norm(a @ x0 - b), norm(damp * x0)), norm(norms)], tolerance
    )
    assert [event.name for event in result.events][-1] == f"check {method.upper()}"


def test_each_step_is_scipys(device, problem):
    a, b = problem
    ours = solve(device, "lsmr", a, b, damp=0.5, maxiter=5, preconditioner="none")
    x, _, _, residual, normal, *_ = scipy.sparse.linalg.lsmr(a, b, 0.5, atol=0, btol=0, maxiter=5)
    assert_near(ours.x, x, 1e-11)
    assert_near(ours.history[-1], [residual, normal / norm(a.T @ b)], 1e-11)
    ours = solve(device, "cgnr", a, b, damp=0.5, maxiter=5, preconditioner="none")
    assert_near(ours.x, scipy.sparse.linalg.lsqr(a, b, 0.5, atol=0, btol=0, iter_lim=5)[0], 1e-11)


@functools.cache
def published(name):
    folder = shared_data("lsq")
    a = scipy.sparse.csr_array(scipy.io.mmread(folder / f"{name}.mtx"), dtype=float)
    side = folder / f"{name}_rhs1.mtx"
    b = scipy.io.mmread(side).ravel() if side.exists() else np.sin(np.arange(a.shape[0]))
    if a.shape[1] > 1000:  # Franz6, whose A'A is well conditioned, and far cheaper to factor
        return a, b, scipy.linalg.solve((a.T @ a).toarray(), a.T @ b, assume_a="pos")
    return a, b, dense_solution(a.toarray(), b)


@pytest.mark.parametrize("tol", [None, 1e-12])
@pytest.mark.parametrize("name", ["illc1033", "well1850", "ash219", "abb313", "lp_e226", "Franz6_id1959_aug"])
def test_published_problems(device, method, name, tol):
    if name != "ash219":
        skip_if_emulated(device)
    a, b, x = published(name)
    result = solve(device, method, a, b, tol=tol)
    assert result.converged and result.reason == ("tolerance" if tol else "stagnation")
    assert_within(abs(norm(a @ result.x - b) - norm(a @ x - b)), 1e-8 * norm(b))
    assert_near(result.x, x, 1e-6 if tol else 1e-11)


@pytest.mark.parametrize("shape", [(6, 15), (15, 6)])
def test_minimum_norm(device, method, rng, shape):
    a = rng.standard_normal((shape[0], 4)) @ rng.standard_normal((4, shape[1])) * np.logspace(0, 1, shape[1])
    b = rng.standard_normal(shape[0])
    result = solve(device, method, a, b, preconditioner="none")
    assert_near(result.x, np.linalg.pinv(a) @ b, 1e-10)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_any_scale(device, method, problem, dtype):
    a, b = (v.astype(dtype) for v in problem)
    usual, far = solve(device, method, a, b, damp=0.5).x, 2.0 ** (90 if dtype == "float32" else 900)
    for of_a, of_b in [(far, far), (1 / far, 1 / far), (far, 1), (1, 1 / far)]:
        result = solve(device, method, a * of_a, b * of_b, damp=0.5 * of_a)
        assert result.converged
        assert_near(result.x * (of_a / of_b), usual, 1000 * np.finfo(dtype).eps)


def test_jacobi_undoes_the_scales_of_columns(device, method, problem):
    a, b = problem
    scales = np.logspace(-40, 40, 12)
    assert_near(solve(device, method, a * scales, b).x * scales, dense_solution(a, b), 1e-10)


def test_a_dense_column_and_the_thread_count(device, method, rng):
    rows = 17000 if device.device == "cuda" else 60000
    a, b = np.column_stack([np.ones(rows), scattered(rng, rows, 2)]), rng.standard_normal(rows)
    result = solve(device, method, a, b, blocks=[2, 1])
    assert_near(result.x, dense_solution(a, b), 1e-10)
    for threads in [1, 3] if device.device == "cpu" else []:
        reams.set_num_threads(threads)
        assert_same_bits(solve(device, method, a, b, blocks=[2, 1]).x, result.x)
    reams.set_num_threads(None)


def test_long_dependent_columns(device, method, rng):
    """A regression on an intercept and two sorted factors, whose sums round the same way again and again."""
    skip_if_emulated(device)
    rows = np.arange(400_000)
    factors = [0 * rows, np.sort(rng.integers(0, 5, len(rows))), rng.integers(0, 3, len(rows))]
    a = scipy.sparse.hstack([scipy.sparse.csr_array((0.3 + 0 * rows, (rows, f))) for f in factors])
    b = 0.7 * np.sign(np.sin(rows * (10 * np.pi / len(rows)))) + 1e-6 * factors[2]
    x = np.linalg.lstsq((a.T @ a).toarray(), a.T @ b, rcond=1e-10)[0]
    result = solve(device, method, a, b, tol=0, preconditioner="none")
    assert result.converged
    assert_near(result.x, x, 1e-7)


# ---- Blocks ----


def test_exact_blocks_take_one_step(place, method, rng):  # noqa: F811
    sizes = [3, 9, 1, 3, 20]
    a = scipy.linalg.block_diag(*(scattered(rng, 3 * size + 5, size, 0.6) for size in sizes))
    b, damp = rng.standard_normal(len(a)), rng.random(sum(sizes))
    result = solve(place, method, a, b, damp=damp, blocks=sizes)
    assert result.iterations == 1
    assert_near(result.x, dense_solution(a, b, damp), 1e-12)


@pytest.mark.parametrize("multiple", [1, 0, 1 / 3, -7.1])
def test_a_singular_block_falls_back_to_its_diagonal(device, method, problem, multiple):
    a, b = problem
    a[:, 2] = multiple * a[:, 0]
    result = solve(device, method, a, b, blocks=[3, 9])
    assert result.converged
    assert_near(result.x, solve(device, method, a, b, blocks=[1, 1, 1, 9]).x, 1e-10)


def test_blocks_that_magnify_rounding_do_not_lead_x_astray(method, rng):
    for _ in range(100):
        a = (
            rng.standard_normal((20, 4))
            * np.logspace(0, -rng.uniform(2, 6), 4)
            @ rng.standard_normal((4, 30))
        )
        b = rng.standard_normal(20)
        result = solve(CPU, method, a, b, tol=0, blocks=3)
        assert result.converged
        assert_within(abs(norm(a @ result.x - b) - norm(a @ dense_solution(a, b) - b)), 1e-8 * norm(b))


# ---- Stopping ----


def test_the_step_limit(device, method, problem):
    whole = solve(device, method, *problem)
    for limit in [0, 1, 8, 9]:
        result = solve(device, method, *problem, maxiter=limit)
        assert (result.reason, result.converged, result.iterations) == ("max_iterations", False, limit)
        assert_same_bits(result.history, whole.history[: limit + 1])
        assert_near(result.residual_norm, whole.history[limit, 0], 1e-12)


def test_the_tolerance_and_a_guess_that_meets_it(device, method, problem):
    a, b = problem
    result = solve(device, method, a, b, tol=1e-3, preconditioner="none")
    assert result.reason == "tolerance" and result.history[-1, 1] <= 1e-3 < result.history[-2, 1]
    assert_near(result.normal_residual, norm(a.T @ (b - a @ result.x)) / norm(a.T @ b), 1e-9)
    again = solve(device, method, a, b, tol=1e-3, preconditioner="none", x0=result.x)
    assert again.converged and again.iterations == 0
    assert_same_bits(again.x, result.x)


def test_the_quadratic_model(device, method, problem):
    model = solve(device, method, *problem).history[:, 0] ** 2 - norm(problem[1]) ** 2
    steps = next(k for k in range(1, 12) if k * (model[k] - model[k - 1]) / model[k] < 0.01)
    result = solve(device, method, *problem, q_tol=0.01)
    assert (result.reason, result.converged, result.iterations) == ("q_tolerance", True, steps)


def test_the_callback(device, method, problem):
    seen = []
    result = solve(device, method, *problem, callback=lambda *step: seen.append(step) or step[0] == 3)
    assert (result.reason, result.converged, result.iterations) == ("callback", False, 3)
    assert seen == [(k, *result.history[k]) for k in (1, 2, 3)]
    assert_same_bits(result.x, solve(device, method, *problem, maxiter=3).x)


def test_a_solver_survives_its_callback(problem):
    solver = reams.sparse.Solver(on(CPU, problem[0]))
    with pytest.raises(RuntimeError, match="in the middle of a solve"):
        solver.solve(problem[1], callback=lambda *step: solver.solve(problem[1]))
    assert solver.solve(problem[1]).converged


def test_a_signal_stops_a_long_solve():
    a = scipy.sparse.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(20000, 20000))
    solver = reams.sparse.Solver(a)
    kept = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
        solver.solve(np.ones(20000), maxiter=10**12)
    signal.signal(signal.SIGVTALRM, kept)
    assert "set up CGNR" in [event.name for event in reams.events("cpu")[-4:]]  # so it was iterating


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_input_that_is_not_finite(device, method, problem, bad):
    good = {"a": problem[0], "b": problem[1], "damp": np.ones(12), "x0": np.ones(12)}
    for name, array in good.items():
        spoiled = array.copy()
        spoiled.flat[-1] = bad
        result = solve(device, method, **good | {name: spoiled}, blocks=3)
        assert (result.reason, result.converged, result.iterations) == ("not_finite", False, 0)
        assert np.isnan([*result.x, result.residual_norm]).all()


def test_breakdown(device, method, problem):
    a, b = problem
    for result in [
        solve(device, method, a * 1e-200, b * 1e200),
        solve(device, method, a, b, x0=[1e300] * 12),
        solve(device, method, a * np.logspace(0, -200, 12), b),
    ]:
        assert (result.reason, result.converged) == ("breakdown", False)


def test_a_wild_guess_is_overcome_or_not_taken_for_convergence(method, problem):
    a, b = problem
    result = solve(CPU, method, a, b, x0=[1e20] * 12)
    assert result.converged
    assert_near(result.x, dense_solution(a, b), 1e-13)
    a[:, 1] = a[:, 0]
    result = solve(CPU, method, a, b, x0=[1e20, -1e20] * 6, preconditioner="jacobi")
    assert (result.reason, result.converged) == ("stagnation", False)


def test_b_at_right_angles_to_the_columns(device, method, problem):
    a, b = problem
    result = solve(device, method, a, b - a @ dense_solution(a, b))
    assert result.converged and norm(result.x) <= 1e-14


def test_empty_rows_and_columns(device, method, problem):
    a, b = problem
    a[[0, 7, 39]], a[:, [0, 11]] = 0, 0
    for options in [{}, {"blocks": 5}]:
        result = solve(device, method, a, b, **options)
        assert result.converged and result.x[0] == result.x[11] == 0
        assert_near(result.x, dense_solution(a, b), 1e-10)
    assert_within(norm(solve(device, method, a, 0 * b, x0=np.ones(12)).x[1:11]), 1e-10)


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0), (3, 2)])
def test_nothing_to_solve(device, method, shape):
    for options in [{}, {"blocks": 2, "damp": 1}]:
        result = solve(device, method, scipy.sparse.csr_array(shape), np.ones(shape[0]), **options)
        assert result.converged and result.iterations == 0 and result.x.tolist() == [0] * shape[1]
        assert result.residual_norm == np.sqrt(shape[0])


# ---- Reuse, and misuse ----


def test_a_solver_remembers_nothing(place, method, problem):  # noqa: F811
    a, b = problem
    values = scipy.sparse.csr_array(a).data
    solver = reams.sparse.Solver(on(place, a), method, blocks=4)
    first = solver.solve(place.put(b))
    assert reams.last_provider() == (place.provider or {"cpu": "baseline", "cuda": "tile"}[place.device])
    solver.matrix.set_values(place.put(values * np.nan))
    assert solver.solve(place.put(b), damp=3, x0=[1] * 12).reason == "not_finite"
    solver.matrix.set_values(place.put(2 * values))
    again = solver.solve(place.put(b[::-1].copy()[::-1]))
    assert_same_bits(2 * np.asarray(again.x), np.asarray(first.x))
    assert_same_bits(again.history, first.history)
    assert "capture a graph" not in [event.name for event in again.events]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"b": np.ones(39)}, r"b must have shape \(40,\), one for each row, got \(39,\)"),
        ({"b": np.ones(40, complex)}, "must be real"),
        ({"damp": np.ones(3)}, r"damp must have shape \(12,\)"),
        ({"x0": np.ones(40)}, r"x0 must have shape \(12,\)"),
        ({"tol": -1}, "tol must be 0 or more"),
        ({"q_tol": np.nan}, "q_tol must be 0 or more"),
        ({"maxiter": -1}, "maxiter must be 0 or more"),
        ({"preconditioner": "ilu"}, "preconditioner must be one of"),
        ({"preconditioner": "block_jacobi"}, "needs the sizes of the blocks"),
        ({"preconditioner": "jacobi", "blocks": 3}, "not block Jacobi"),
        ({"blocks": [6, 5]}, "must add up to the 12 columns, got 11"),
        ({"blocks": [0, 6, 12]}, "block 0 has 0"),
        ({"blocks": [1.5]}, "blocks must be a size or a list of sizes"),
    ],
)
def test_bad_arguments(problem, options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        reams.sparse.cgnr(scipy.sparse.csr_array(problem[0]), **{"b": problem[1]} | options)
