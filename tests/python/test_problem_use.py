"""Problems: what users give them, and how a solve is followed and stopped."""

import os
import pty
import signal
import sys
import threading

import numpy as np
import pytest

import reams
from problem_support import Problem, bundle_problem, generate_bundle, generate_graph, graph_problem


def difference(x, y):
    return x - y


@pytest.fixture
def problem():
    return Problem()


@pytest.fixture
def x(problem):
    return problem.variables(np.ones((3, 2)))


# ---- Bad input ----


@pytest.mark.parametrize(
    ("values", "options", "words"),
    [
        ([1.0, 2.0], {}, r"must have shape \(count, size\)"),
        (np.ones((2, 129)), {}, "size from 1 to 128"),
        ([[1, 2], [3, np.nan]], {}, "number 1 of block 1 is nan"),
        ([[1j]], {}, "float32 or float64"),
        (np.ones((2, 3)), {"manifold": "se3"}, r"SE\(3\) has 7 numbers, got 3"),
        (np.ones((2, 3)), {"manifold": "so3"}, "manifold must be one of"),
        (np.eye(5, 4), {"manifold": "quaternion"}, "block 4 has a quaternion of length zero"),
        (np.eye(3), {"manifold": "sphere", "bounds": (0, 1)}, "only Euclidean"),
        (np.eye(3), {"bounds": ([0, 2, 0], 1)}, "between the bounds 2 and 1, of number 1"),
        (np.eye(3), {"bounds": (np.nan, 1)}, "between the bounds nan"),
        (np.eye(3), {"bounds": ([0, 1], None)}, r"lower bound: shape \(2,\) does not broadcast"),
        (np.eye(3), {"constant": [True, False]}, "constant: shape"),
    ],
)
def test_bad_variables(problem, values, options, words):
    with pytest.raises(ValueError, match=words):
        problem.variables(values, **options)


@pytest.mark.parametrize("index", [3, -1, 2**32])
def test_an_index_out_of_range(problem, x, index):
    with pytest.raises(ValueError, match=f"argument 1: index 1 is {index}, which is out of range"):
        problem.add(difference, x[[0, 1]], x[[2, index]])
    problem.add(difference, x, 5)
    assert problem.solve().converged and np.allclose(x.value, 5)


def test_bad_residuals(problem, x):
    with pytest.raises(TypeError, match="indices must be integers"):
        x[np.array([True, False, True])]
    with pytest.raises(ValueError, match="no argument holds variables"):
        problem.add(np.sin, np.ones(3))
    with pytest.raises(ValueError, match="it has 2 blocks of variables, but an earlier argument has 3"):
        problem.add(difference, x, x[:2])
    with pytest.raises(ValueError, match="another problem"):
        problem.add(np.sin, Problem().variables([[1.0]]))
    with pytest.raises(ValueError, match=r"of shape \(3,\) or \(3, rows\)"):
        problem.add(np.transpose, x)
    with pytest.raises(TypeError, match="one real array"):
        problem.add(lambda x: (x, x), x)
    with pytest.raises(ValueError, match="loss_scale must be positive"):
        problem.add(np.sin, x, loss="huber", loss_scale=0)
    with pytest.raises(TypeError, match=r"choose with Problem\(dtype"):
        narrow = Problem()
        narrow.variables(np.ones((1, 1), np.float32))
        narrow.variables(np.ones((1, 1)))


@pytest.mark.parametrize(
    "mixing",
    [lambda x: x - x.mean(0), lambda x: x[::-1], lambda x: x.T, lambda x: x + x[:1], lambda x: x @ x],
)
def test_blocks_that_read_each_other_are_refused(problem, mixing):
    with pytest.raises(ValueError, match="its own row of the variables alone"):
        problem.add(mixing, problem.variables(np.eye(3)))


def test_nan_at_the_start_is_named(device):
    problem = Problem(device.device)
    x = problem.variables([[1.0], [0.0], [-1.0]])
    problem.add(np.sqrt, x[[0, 0, 1]])
    with pytest.raises(
        reams.LinAlgError, match="block 2 of residuals 0 has a derivative by argument 0 that is NaN"
    ):
        problem.solve()
    problem.add(np.sqrt, x[[0, 2, 0]])
    with pytest.raises(reams.LinAlgError, match="block 1 of residuals 1 is NaN"):
        problem.solve()
    assert x.value.ravel().tolist() == [1, 0, -1]


def test_a_constant_block_needs_no_derivative(problem):
    x = problem.variables([[0.0], [1.0]], constant=[0])
    problem.add(lambda x: np.sqrt(x) - 2, x)
    assert problem.solve().converged and np.allclose(x.value.ravel(), [0, 4])


@pytest.mark.parametrize("solver", ["dense", "sparse", "cg"])
def test_unused_variables_stay(problem, x, solver):
    idle, none = problem.variables(np.full((2, 5), 7.0)), problem.variables(np.ones((0, 2)))
    problem.add(lambda a, b: a[:, 0] + 2 * b[:, 0] - 6, x[[0, 1]], x[[1, 0]])
    problem.add(np.sin, none)
    assert problem.solve(linear_solver=solver).converged
    assert np.allclose(x.value, [[2, 1], [2, 1], [1, 1]]) and (idle.value == 7).all()
    with pytest.raises(reams.LinAlgError, match="block 1 has no covariance"):
        problem.covariance(idle[1])


def test_nothing_to_do(problem, x):
    summary = problem.solve()
    assert (summary.converged, summary.cost, summary.iterations) == (True, 0, 0)
    with pytest.raises(ValueError, match="no variables"):
        Problem().solve()


def test_a_free_gauge_has_no_covariance(rng):
    for size in 3, 7:
        problem, poses = graph_problem(*generate_graph(rng, 30, size), constant=None)
        problem.solve()
        with pytest.raises(reams.LinAlgError, match="hold enough of it constant"):
            problem.covariance(poses[3])


# ---- Arguments and values ----


def test_arguments_are_copied_and_may_be_of_any_form(problem, x):
    y, captured = np.arange(12)[::-2].reshape(3, 2), np.array([1.0, 2.0])
    problem.add(lambda v, y, scale, name: scale * (v[name] - y - captured), {"x": x[::-1]}, y, 2, "x")
    expected = (y + captured)[::-1]
    y[:], captured[:] = 0, 0
    assert problem.solve().converged and np.allclose(x.value, expected)


def test_residuals_may_factor_matrices(problem, rng):
    a = problem.variables(np.tile(np.eye(2).ravel(), (5, 1)))
    wanted = np.eye(2) + rng.uniform(-0.3, 0.3, (5, 2, 2))
    problem.add(lambda a, wanted: (np.linalg.inv(a.reshape(-1, 2, 2)) - wanted).reshape(-1, 4), a, wanted)
    assert problem.solve().converged and np.allclose(a.value.reshape(5, 2, 2), np.linalg.inv(wanted))


def test_a_problem_may_grow_and_start_again(problem, x):
    problem.add(difference, x, 2)
    first = problem.solve()
    x.value = np.ones((3, 2))
    assert problem.solve().history.tolist() == first.history.tolist()
    y = problem.variables([[0, 0]])
    problem.add(difference, x[0], y)
    assert problem.solve().converged and np.allclose(y.value, 2)
    with pytest.raises(ValueError, match=r"must have shape \(3, 2\)"):
        x.value = np.ones((2, 2))


def test_values_come_back_as_they_were_given(device):
    problem = Problem()
    x = problem.variables(reams.Tensor(np.ones((3, 2), np.float32), device.device))
    y = problem.variables(np.ones((1, 2), np.float32))
    assert isinstance(x.value, reams.Tensor) and x.value.device.startswith(device.device)
    del problem
    assert isinstance(y.value, np.ndarray) and y.value.dtype == np.float32


# ---- Following and stopping ----


@pytest.fixture
def bundle(rng):
    return bundle_problem(*generate_bundle(rng, 5, 50))


def test_the_summary(bundle):
    seen = []
    summary = bundle[0].solve(callback=seen.append)
    assert seen == summary.steps and [step.iteration for step in seen] == [*range(summary.iterations + 1)]
    assert summary.history[[0, -1]].tolist() == [summary.initial_cost, summary.cost]
    assert (np.diff(summary.history) <= 0).all() and 0 < sum(summary.seconds[:-1]) <= summary.seconds.total
    assert "converged, by" in str(summary) and "500 residuals, 195 unknowns, 150 eliminated" in str(summary)


def test_limits(bundle):
    for options, reason, steps in [
        ({"max_iterations": 0}, "max_iterations", 0),
        ({"callback": lambda step: step.iteration == 1}, "callback", 1),
    ]:
        summary = bundle[0].solve(**options)
        assert (summary.converged, summary.reason, summary.iterations) == (False, reason, steps)
    assert bundle[0].solve(tolerance=0.5).reason == "tolerance"
    assert bundle[0].solve(tolerance=0).reason == "stagnation"


def test_a_callback_cannot_change_the_problem(bundle):
    problem, cameras, _ = bundle
    with pytest.raises(ValueError, match="is being solved"):
        problem.solve(callback=lambda _: problem.add(np.sin, cameras))
    assert problem.solve().converged


def test_ctrl_c_keeps_the_best_values(problem, request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    x = problem.variables(np.full((300_000, 1), 300.0))
    problem.add(np.exp, x)  # each step takes 1 off
    timer = threading.Timer(0.05, signal.raise_signal, [signal.SIGINT])
    with pytest.raises(KeyboardInterrupt):
        problem.solve(max_iterations=10**6, callback=lambda step: step.iteration == 1 and timer.start())
    assert np.ptp(x.value) == 0 and x.value[0] < 300
    assert problem.solve(max_iterations=1).initial_cost < 150_000 * np.exp(600)


def test_progress_is_shown_only_on_a_terminal(bundle, capsys, monkeypatch):
    bundle[0].solve(progress=True, max_iterations=1)
    assert capsys.readouterr() == ("", "")
    screen, terminal = pty.openpty()
    with open(terminal, "w") as file:
        monkeypatch.setattr(sys, "stderr", file)
        bundle[0].solve(progress=True)
        assert b"step 0: cost" in os.read(screen, 4096)
    os.close(screen)
