"""Problems: their answers, by each linear solver."""

import os
import subprocess
import sys

import numpy as np
import pytest
import scipy.optimize
import scipy.spatial

import reams
from problem_support import (
    Problem,
    bundle_problem,
    error_in_space,
    generate_bundle,
    generate_graph,
    graph_problem,
    read_bundle,
    read_graph,
    reprojection,
    rotate,
)
from support import BUILD, PROVIDERS, ROOT, is_emulated, shared_data

SOLVERS = ["dense", "sparse", "cg"]
SWEEP = bool(os.environ.get("REAMS_SWEEP"))


def skip_slow_emulation(target):
    if target.device == "cuda" and is_emulated() and not SWEEP:
        pytest.skip("slow in the emulator; set REAMS_SWEEP=1")


def scipy_minimum(residuals, start, **options):
    return scipy.optimize.least_squares(residuals, start, xtol=1e-15, ftol=1e-15, gtol=1e-15, **options)


class Linear:
    """Random linear residuals, and the same as a dense system. Each group is (rows, count, its sets)."""

    def __init__(self, rng, device, dtype, shapes, groups):
        self.problem = Problem(device, dtype)
        self.sets = [self.problem.variables(np.zeros(shape)) for shape in shapes]
        self.starts = np.cumsum([0, *(count * size for count, size in shapes)])
        matrices, sides = [], []
        for rows, count, chosen in groups:
            arguments, dense = [], np.zeros((count, rows, self.starts[-1]))
            for k in chosen:
                blocks, size = shapes[k]
                indices, a = rng.permutation(count) % blocks, rng.normal(size=(count, rows, size))
                arguments.append((self.sets[k][indices], a))
                for block, first, into in zip(a, self.starts[k] + indices * size, dense, strict=True):
                    into[:, first : first + size] += block
            b = rng.normal(size=(count, rows))
            self.problem.add(
                lambda b, *terms: sum((a @ x[..., None])[..., 0] for x, a in terms) - b, b, *arguments
            )
            matrices.append(dense.reshape(count * rows, -1))
            sides.append(b.ravel())
        self.a, self.b = np.vstack(matrices), np.concatenate(sides)

    def check(self, solver, error):
        summary = self.problem.solve(linear_solver=solver)
        x = np.concatenate([v.value.ravel() for v in self.sets])
        assert summary.converged and abs(x - np.linalg.lstsq(self.a, self.b)[0]).max() < error
        inverse = np.linalg.inv(self.a.T @ self.a)
        for v, start in zip(self.sets, self.starts, strict=False):
            block = slice(start + (len(v) - 1) * v.shape[1], start + len(v) * v.shape[1])
            assert abs(self.problem.covariance(v[-1]) - inverse[block, block]).max() < error
        return summary


# The shapes of the variables, the groups of residuals, and how many unknowns are eliminated.
PATTERNS = {
    "bundle": ([(3, 9), (30, 3)], [(2, 150, [0, 1])], 90),
    "shared": ([(4, 6), (30, 3), (1, 3)], [(2, 600, [0, 1, 2]), (1, 9, [0, 0]), (3, 40, [1])], 90),
    "two kinds of points": ([(2, 5), (9, 2), (8, 2)], [(3, 30, [1, 0]), (2, 30, [0, 2]), (4, 2, [0])], 34),
    "graph": ([(20, 6)], [(6, 50, [0, 0])], 0),
    "few landmarks": ([(20, 3), (3, 2)], [(3, 40, [0, 0]), (2, 20, [0, 1])], 0),
    "apart": ([(7, 4)], [(5, 14, [0])], 28),
    "wide": ([(2, 29), (60, 1)], [(3, 90, [0, 1]), (1, 9, [0, 0])], 60),
    "long": ([(3, 1), (2, 2)], [(40, 6, [0, 0, 1, 1])], 0),
}


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize(("dtype", "error"), [("float32", 2e-3), ("float64", 1e-6)])
@pytest.mark.parametrize("solver", SOLVERS)
def test_every_solver_solves_every_pattern(device, rng, pattern, dtype, error, solver):
    if (pattern, dtype) != ("bundle", "float32"):
        skip_slow_emulation(device)
    shapes, groups, eliminated = PATTERNS[pattern]
    summary = Linear(rng, device.device, dtype, shapes, groups).check(solver, error)
    assert (summary.linear_solver, summary.eliminated) == (solver, eliminated)
    assert solver == "cg" or summary.iterations <= 5  # each step is exact but for the damping


@pytest.mark.parametrize("provider", PROVIDERS[:3], ids=str)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_every_width_of_vectors(rng, provider, dtype):
    provider.activate()
    try:
        for shapes, groups, _ in PATTERNS.values():
            assert Linear(rng, "cpu", dtype, shapes, groups).check("dense", 2e-3).iterations <= 5
    finally:
        provider.deactivate()


def test_a_sum_of_many_levels(device, rng):
    skip_slow_emulation(device)
    problem, y = Problem(device.device), rng.normal(size=(70_000, 2))
    mean = problem.variables(np.ones((1, 2)))
    problem.add(lambda mean, y: mean - y, mean[0], y)
    assert problem.solve().converged and abs(mean.value - y.mean(0)).max() < 1e-9


def test_long_derivatives_are_taken_a_few_rows_at_a_time(device, rng):
    skip_slow_emulation(device)

    def chain(x, a):
        for _ in range(12):
            x = (a @ np.tanh(x)[..., None])[..., 0] / 4 + x
        return x

    a, answer = rng.normal(size=(20, 7, 7)) / 7, rng.normal(size=(20, 7))
    problem = Problem(device.device)
    x = problem.variables(answer + 0.01)
    problem.add(lambda x, a, y: chain(x, a) - y, x, a, chain(answer, a), loss="soft_l1")
    summary = problem.solve()
    assert summary.converged and summary.iterations < 9 and abs(x.value - answer).max() < 1e-12


# ---- Bundles and graphs ----


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_bundle_with_a_free_gauge(device, rng, solver):
    skip_slow_emulation(device)
    bundle = generate_bundle(rng, 8, 100, 4)
    problem, cameras, points = bundle_problem(*bundle, device.device)
    summary = problem.solve(linear_solver=solver)
    errors = reprojection(cameras.value[bundle[2]], points.value[bundle[3]], bundle[4])
    assert summary.converged and np.isclose((errors**2).sum() / 2, summary.cost, rtol=1e-10)
    assert np.isclose(summary.cost, bundle_problem(*bundle)[0].solve(tolerance=0).cost, rtol=1e-5)
    assert 0.8 < 2 * summary.cost / (0.25 * (errors.size - summary.unknowns + 7)) < 1.2
    with pytest.raises(reams.LinAlgError, match="do not determine every variable"):
        problem.covariance(cameras[0])


@pytest.mark.parametrize("size", [3, 7])
def test_a_pose_graph(device, rng, size):
    skip_slow_emulation(device)
    graph = generate_graph(rng, 100, size)
    problem, poses = graph_problem(*graph, device.device)
    summary = problem.solve()
    assert summary.converged and summary.iterations < 15 and np.array_equal(poses.value[0], graph[0][0])
    assert abs(np.linalg.norm(poses.value[:, 3:], axis=1) - (size == 7)).max() < 1e-14
    for options in {"constant": None}, {"dtype": "float32"}:
        other = graph_problem(*graph, device.device, **options)[0].solve()
        assert other.converged and np.isclose(other.cost, summary.cost, rtol=1e-3)


def test_poses_reach_scipys_minimum_and_have_its_covariance(rng):
    start, first, second, *edges = graph = generate_graph(rng, 6, 7)
    problem, poses = graph_problem(*graph)
    summary, found = problem.solve(), poses.value

    def residuals(step, poses):
        step = np.vstack([np.zeros(6), step.reshape(-1, 6)])
        turn = scipy.spatial.transform.Rotation
        q = (turn.from_quat(poses[:, 3:]) * turn.from_rotvec(step[:, 3:])).as_quat()
        poses = np.hstack([poses[:, :3] + step[:, :3], q])
        return error_in_space(poses[first], poses[second], *edges).ravel()

    assert np.isclose(summary.cost, scipy_minimum(residuals, np.zeros(30), args=[start]).cost, rtol=1e-9)
    j = scipy.optimize.approx_fprime(np.zeros(30), residuals, 1e-7, found)
    covariances = problem.covariance(poses)
    assert not covariances[0].any() and abs(covariances[2] - np.linalg.inv(j.T @ j)[6:12, 6:12]).max() < 1e-4


def test_a_graph_may_be_given_piece_by_piece(rng):
    start, *edges = graph = generate_graph(rng, 20, 7)
    problem = Problem()
    poses = [problem.variables([pose], "se3", constant=k == 0) for k, pose in enumerate(start)]
    for a, b, measured, weights in zip(*edges, strict=True):
        problem.add(error_in_space, poses[a], poses[b], measured[None], weights[None])
    assert np.isclose(problem.solve().cost, graph_problem(*graph)[0].solve().cost, rtol=1e-9)


def test_covariances_along_a_chain_in_single_precision():
    problem = Problem(dtype="float32")
    x = problem.variables(np.zeros((3000, 1)), constant=[0])
    problem.add(lambda a, b: (b - a) / 0.3, x[:-1], x[1:])
    assert np.allclose(problem.covariance(x[[1, 1000, 2999]]).ravel(), [0.09, 90, 269.91], rtol=1e-3)


def test_a_large_bundle_turns_to_factors_when_gradients_are_slow(rng):
    summary = bundle_problem(*generate_bundle(rng, 150, 36_000, 5, 10))[0].solve()
    assert summary.steps[1].linear_iterations > 0 and summary.linear_solver == "sparse" and summary.converged


def test_the_solver_suits_the_problem(rng):
    def solvers(problem):
        summary = problem[0].solve(max_iterations=2)
        return summary.linear_solver, summary.eliminated

    assert solvers(bundle_problem(*generate_bundle(rng, 10, 500))) == ("dense", 1500)
    assert solvers(bundle_problem(*generate_bundle(rng, 200, 2000, 3, 6))) == ("sparse", 6000)
    assert solvers(bundle_problem(*generate_bundle(rng, 400, 4000))) == ("cg", 12000)
    assert solvers(graph_problem(*generate_graph(rng, 500, 7))) == ("sparse", 0)


@pytest.mark.parametrize("solver", SOLVERS)
def test_bits_repeat_on_any_number_of_threads(device, rng, solver):
    if device.device == "cuda" and is_emulated():
        skip_slow_emulation(device)
    bundle = generate_bundle(rng, 12, 14_000 if device.device == "cpu" or not is_emulated() else 100)
    results = []
    try:
        for threads in 1, 3:
            reams.set_num_threads(threads)
            problem, _, points = bundle_problem(*bundle, device.device)
            results.append(
                (problem.solve(max_iterations=2, linear_solver=solver).cost, points.value.tobytes())
            )
    finally:
        reams.set_num_threads(None)
    assert results[0] == results[1]


@pytest.mark.parametrize(
    ("name", "first", "least"),
    [
        ("bal/problem-49-7776-pre.txt", 8.509125e5, 13344.25),
        ("g2o/intel.g2o", 274.598, 22.208904),
        ("g2o/parking-garage.g2o", 8362.72, 0.634193),
    ],
)
@pytest.mark.parametrize(("dtype", "error"), [("float32", 1e-3), ("float64", 1e-5)])
def test_real_problems(device, name, first, least, dtype, error):
    if device.device == "cuda" and is_emulated():
        pytest.skip("too slow in the emulator")
    make, read = (bundle_problem, read_bundle) if "bal" in name else (graph_problem, read_graph)
    summary = make(*read(shared_data(name)), device.device, dtype)[0].solve()
    assert np.isclose(summary.initial_cost, first, rtol=1e-5)
    assert summary.converged and np.isclose(summary.cost, least, rtol=error)


@pytest.mark.parametrize("language", ["c", "py"])
def test_the_examples(rng, tmp_path, language):
    cameras, points, *seen = bundle = generate_bundle(rng, 5, 50)
    with (tmp_path / "a.txt").open("w") as file:
        print(5, 50, 250, file=file)
        np.savetxt(file, np.column_stack(seen), "%d %d %.17g %.17g")
        np.savetxt(file, np.append(cameras, points))
    source = ROOT / f"examples/bundle_adjustment.{language}"
    program = [BUILD / "examples/bundle_adjustment"] if language == "c" else [sys.executable, source]
    words = subprocess.check_output([*program, tmp_path / "a.txt", "cpu"], text=True).split()
    assert np.isclose(float(words[3]), bundle_problem(*bundle)[0].solve().cost, rtol=1e-5)


# ---- Losses, manifolds, constants and bounds ----


@pytest.fixture
def decay(rng):
    t = np.linspace(0, 4, 40)
    return t, 3 * np.exp(-t / 2) + rng.normal(0, 0.05, 40) + 2 * (np.arange(40) % 9 == 4)


def misfit(p, t, y):
    return p[..., 0] * np.exp(-t / p[..., 1]) - y


@pytest.mark.parametrize("loss", ["linear", "huber", "soft_l1", "cauchy", "arctan"])
def test_losses_are_scipys(device, decay, loss):
    skip_slow_emulation(device)
    problem = Problem(device.device)
    p = problem.variables([[2.5, 1.5]])
    problem.add(misfit, p[0], *decay, loss=loss, loss_scale=0.2)
    summary, expected = problem.solve(), scipy_minimum(misfit, [2.5, 1.5], args=decay, loss=loss, f_scale=0.2)
    assert summary.converged and np.isclose(summary.cost, expected.cost, rtol=1e-6)
    assert np.allclose(p.value, expected.x, rtol=1e-3)


@pytest.mark.parametrize(
    "bounds", [([0, 0], [2.5, 9]), ([0, 3.5], [9, 9]), ([3, 0], [3, np.inf]), (0.1, np.inf)]
)
def test_bounds(device, decay, bounds):
    skip_slow_emulation(device)
    problem = Problem(device.device)
    p = problem.variables([[1.0, 1.0]], bounds=bounds)
    problem.add(misfit, p[0], *decay)
    visited = []
    summary = problem.solve(callback=lambda _: visited.append(p.value[0]))
    start = np.clip([1.0, 1.0], *bounds)
    expected = scipy_minimum(misfit, start, args=decay, bounds=(bounds[0], np.add(bounds[1], 1e-12)))
    assert summary.converged and np.allclose(p.value, expected.x, rtol=1e-4)
    assert np.array_equal(visited, np.clip(visited, *bounds))


@pytest.mark.parametrize("solver", SOLVERS)
def test_many_bounds(rng, solver):
    a, b = rng.normal(size=(90, 30)) + 0.5, rng.normal(size=90)
    problem = Problem()
    x = problem.variables(np.ones((3, 10)), bounds=(0, None))
    problem.add(lambda a, b, *x: (a * np.hstack(x)).sum(1) - b, a, b, x[0], x[1], x[2])
    assert problem.solve(linear_solver=solver).converged
    assert abs(x.value.ravel() - scipy.optimize.nnls(a, b)[0]).max() < 1e-5


def test_a_quaternion_finds_the_best_rotation(device, rng):
    skip_slow_emulation(device)
    turn, x = scipy.spatial.transform.Rotation, rng.normal(size=(20, 3))
    y = turn.from_rotvec([2, -1, 1]).apply(x) + rng.normal(0, 0.1, x.shape)
    problem = Problem(device.device)
    q = problem.variables([[0, 0, 0, 2]], "quaternion")
    problem.add(lambda q, x, y: rotate(q, x) - y, q[0], x, y)
    assert problem.solve().converged and abs(np.linalg.norm(q.value) - 1) < 1e-15
    assert (turn.from_quat(q.value[0]).inv() * turn.align_vectors(y, x)[0]).magnitude() < 1e-6


@pytest.mark.parametrize("size", [2, 5])
def test_a_sphere_keeps_its_length(device, rng, size):
    skip_slow_emulation(device)
    start, aim = np.vstack([3 * np.eye(size), -np.eye(size)]), rng.normal(size=(2 * size, size))
    lengths, problem = np.linalg.norm(start, axis=1, keepdims=True), Problem(device.device)
    aim *= 1.01 * lengths / np.linalg.norm(aim, axis=1, keepdims=True)
    x = problem.variables(start, "sphere")
    problem.add(lambda x, aim: x - aim, x, aim)
    assert problem.solve().converged and abs(x.value - aim / 1.01).max() < 1e-6
    assert np.allclose(problem.covariance(x), np.eye(size - 1))


def test_an_angle_stays_within_a_half_turn():
    problem = Problem()
    pose = problem.variables([[0, 0, 3.0]], "se2")
    problem.add(lambda p: np.hstack([p[:, :2] - 1, np.sin(p[:, 2:] - 3.5)]), pose)
    assert problem.solve().converged and np.allclose(pose.value, [1, 1, 3.5 - 2 * np.pi])


@pytest.mark.parametrize(
    ("constant", "moves"),
    [
        (True, np.zeros((3, 3))),
        ([-1, 0], [[0], [1], [0]]),
        ([False, True, False], [[1], [0], [1]]),
        ([[True, False, False]], [[0, 1, 1]]),
        ([], 1),
    ],
)
def test_constants(device, constant, moves):
    skip_slow_emulation(device)
    problem = Problem(device.device)
    x = problem.variables(np.ones((3, 3)), "se2", constant)
    problem.add(lambda x: x - 2, x)
    assert problem.solve().converged and abs(x.value - 1 - moves).max() < 1e-8  # the root of eps
    assert np.allclose(problem.covariance(x), np.broadcast_to(moves, (3, 3))[..., None] * np.eye(3))


# ---- Stopping ----


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("function", "start", "answer", "error"),
    [
        (lambda x, y: [10 * (y - x * x), 1 - x], [-1.2, 1], [1, 1], 1e-5),
        (lambda x, y: [x - 1e6, y - 2e-6, x * y - 2], [1, 1], [1e6, 2e-6], 1e-5),
        (
            lambda x, y: [1e4 * x * y - 1, np.exp(-x) + np.exp(-y) - 1.0001],
            [0, 1],
            [1.098159e-5, 9.106147],
            1e-2,
        ),
        (lambda x, y: [np.exp(x) - 2, y - 1], [30, 0], [np.log(2), 1], 1e-5),
        (lambda x, y: [np.log(x), np.sqrt(y) - 0.1], [50, 50], [1, 0.01], 1e-5),  # steps that give NaN
        (lambda x, y: [(x - 1) ** 2 + 1, 0.1 * (y * y - 4)], [3, 30], [1, 2], 2e-2),  # J is singular there
        (lambda x, y: [(x - y) ** 2, x + y], [3, 1], [0, 0], 1e-3),
    ],
)
def test_hard_valleys(function, start, answer, error, dtype):
    problem = Problem(dtype=dtype)
    p = problem.variables([start])
    problem.add(lambda p: np.stack(function(p[:, 0], p[:, 1]), 1), p)
    assert problem.solve().converged
    assert np.allclose(p.value, answer, rtol=error, atol=error * (not any(answer)))


def test_units_do_not_matter():
    t = np.linspace(0, 4e-9, 20)
    problem = Problem()
    p = problem.variables([[1e6, 1e-9]])
    problem.add(misfit, p[0], t, 3e6 * np.exp(-t / 2e-9))
    assert problem.solve().converged and np.allclose(p.value, [3e6, 2e-9], rtol=1e-12, atol=0)


def test_a_wall_of_nan_is_no_minimum():
    problem = Problem()
    x = problem.variables([[3.0]])
    problem.add(lambda x: np.where(x > 1, x, np.nan), x)
    summary = problem.solve()
    assert not summary.converged and 1 < x.value.item() < 1.001


def fit_from(model, start, t, y, dtype="float64"):
    problem = Problem(dtype=dtype)
    p = problem.variables([start])
    problem.add(lambda p, t, y: model(t, *(p[:, k] for k in range(len(start)))) - y, p[0], t, y)
    return problem.solve(), p.value[0]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("start", [[1, 1], [0.5, 2], [3, 1]])
def test_a_leap_to_a_plateau_is_taken_back(start, dtype):
    t = np.array([1.0, 2, 3, 5, 7, 10])
    summary, p = fit_from(
        lambda t, a, b: a * (1 - np.exp(-b * t)), start, t, 200 * (1 - np.exp(-t / 2)), dtype
    )
    assert summary.converged and np.allclose(p, [200, 0.5], rtol=1e-4)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("centre", [9, 12, 20, 25, 300])
def test_a_start_on_a_plateau_is_no_minimum(centre, dtype):
    t = np.linspace(-4, 4, 30)
    summary, p = fit_from(lambda t, a, c: a * np.exp(-((t - c) ** 2)), [1, centre], t, np.exp(-t * t), dtype)
    assert not summary.converged or np.allclose(p, [1, 0], atol=1e-4)


def test_a_start_on_a_summit_is_no_minimum():
    assert not fit_from(lambda t, a: a * a * t, [0], np.ones(3), np.ones(3))[0].converged


@pytest.mark.parametrize("rate", [0.1, 0.3, 0.5])
def test_a_start_that_is_far_too_large_sets_no_scale(rate):
    t = np.linspace(180, 275, 20)
    summary, p = fit_from(
        lambda t, a, b, c: a - b * np.exp(c * t), [5, 1e-9, rate], t, 2.5 - 1e-7 * np.exp(0.06 * t)
    )
    assert not summary.converged or np.allclose(p, [2.5, 1e-7, 0.06], rtol=1e-4, atol=0)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("power", [1, 2, 3])
def test_a_minimum_at_zero(power, dtype):
    summary, p = fit_from(lambda t, a: a**power * t, [3], np.ones(3), np.zeros(3), dtype)
    assert summary.converged and abs(p) < 1e-4


def test_a_minimum_may_lie_on_a_plateau():
    problem = Problem()
    p = problem.variables([[2.0, 2.0]])
    problem.add(lambda p: np.stack([np.maximum(p.sum(1) - 1, 0), p[:, 1] + 5, 0 * p[:, 1] + 1], 1), p)
    summary = problem.solve()
    assert summary.converged and np.isclose(summary.cost, 0.5, rtol=1e-9)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("start", [0, 1e-9])
def test_a_start_at_a_minimum_near_zero(rng, start, dtype):
    y = rng.normal(size=100)
    summary, p = fit_from(lambda t, a: np.sin(a * t), [start], np.ones(100), y - y.mean(), dtype)
    assert summary.converged and abs(p) < 1e-6
