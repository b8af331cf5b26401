"""reams optimize: its answers, options and results."""

import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import scipy.optimize

from problem_file_support import (
    bundle,
    bundle_residuals,
    costs,
    graph,
    graph_cost,
    line,
    moved,
    optimize,
    poses_in,
    seen_from,
)
from support import BUILD, is_emulated, shared_data


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.g2o").write_text(graph(2))


def solved(text, *words, **options):
    Path("in.txt").write_text(text)
    done = optimize("in.txt", "-o", "out", *words, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return costs(done), Path("out/in.txt").read_text()


def test_a_bundle_reaches_the_least_cost(device):
    text = bundle()
    printed, result = solved(text, "--tol", "1e-12", device=device.device)
    assert printed == pytest.approx([(bundle_residuals(x) ** 2).sum() / 2 for x in (text, result)], rel=1e-9)
    assert result.splitlines()[:121] == text.splitlines()[:121]
    start = np.array(result.splitlines()[121:], float)
    further = scipy.optimize.least_squares(
        lambda x: bundle_residuals(text, x).ravel(), start, x_scale="jac", max_nfev=5
    )
    assert printed[1] < 30 and further.cost == pytest.approx(printed[1], rel=1e-6)


@pytest.mark.parametrize("dimensions", [2, 3])
def test_a_graph_reaches_the_least_cost(device, dimensions):
    if (device.device, dimensions) == ("cuda", 3) and is_emulated() and "REAMS_SWEEP" not in os.environ:
        pytest.skip("the emulator takes 20 s to compile it; set REAMS_SWEEP=1")
    text = graph(dimensions)
    printed, result = solved(text, "--tol", "1e-13", device=device.device)
    assert printed == pytest.approx([graph_cost(text), graph_cost(result)], rel=1e-9)
    before, after = text.splitlines(), result.splitlines()
    assert after[0] == before[0] and after[8:] == before[8:]
    poses, rng = poses_in(result), np.random.default_rng(0)
    for k in range(1, 8):
        step = rng.normal(0, 1e-5, 3 * dimensions - 3)
        near = [graph_cost(result, poses | {k: moved(poses[k], sign * step)}) for sign in (-1, 0, 1)]
        assert near[0] > near[1] < near[2]


def test_fixed_poses_and_lone_ones_keep_their_text():
    text = graph(2) + "VERTEX_SE2 -4 1.0 2.0 7.0\nFIX 3 5\n"
    lines = zip(text.splitlines(), solved(text)[1].splitlines(), strict=True)
    assert [k for k, (before, after) in enumerate(lines) if before != after] == [0, 1, 2, 4, 6, 7]


def test_each_part_of_a_graph_is_solved():
    text = "".join(f"VERTEX_SE2 {k} {k} 0 0\n" for k in range(4))
    text += (
        "EDGE_SE2 1 0 -3 0 0 1 0 0 1 0 1\nEDGE_SE2 2 3 0 2 0 1 0 0 1 0 1\nEDGE_SE2 3 3 1 0 0 1 0 0 1 0 1\n"
    )
    printed, result = solved(text, "--tol", "1e-14")
    assert printed == pytest.approx([5, 0.5])
    assert np.allclose([*poses_in(result).values()], [[0, 0, 0], [3, 0, 0], [2, 0, 0], [2, 2, 0]], atol=1e-6)


def test_a_robust_loss_discounts_a_false_loop():
    right = poses_in(solved(graph(2))[1])
    text = graph(2) + line("EDGE_SE2 1 6", seen_from(right[1], right[6]) + np.array([5, 0, 0]), "9 0 0 9 0 9")
    plain, robust = (
        poses_in(solved(text, *words)[1]) for words in ([], ["--loss", "cauchy", "--loss-scale=0.3"])
    )
    assert abs(robust[6] - right[6]).max() < 0.01 and abs(plain[6] - right[6]).max() > 0.5


@pytest.mark.parametrize("solver", ["dense", "sparse", "cg"])
def test_each_linear_solver(solver):
    done = optimize("a.g2o", "--linear-solver", solver, "-v")
    assert f"{solver} solver" in done.stdout and "step   1: cost" in done.stdout
    assert costs(done) == pytest.approx(costs(optimize("a.g2o")), rel=1e-5)
    assert "Nothing was saved" in done.stdout and os.listdir() == ["a.g2o"]


def test_running_out_of_steps_keeps_the_best():
    done = optimize("a.g2o", "--maxiter", "1", "-o", "out")
    assert done.returncode == 3 and "raise --maxiter" in done.stderr
    assert costs(done)[0] > costs(done)[1] == pytest.approx(graph_cost(Path("out/a.g2o").read_text()))


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        (["--loss", "l2"], 2, '--loss must be linear, huber, soft_l1, cauchy or arctan, got "l2"'),
        (["--loss-scale", "0"], 2, "--loss-scale must be positive"),
        (["--tol", "nan"], 2, "--tol must be 0 or more"),
        (["--maxiter", "1.5"], 2, "--maxiter must be a whole number"),
        (["--chunk-size", "1M"], 2, "unknown option"),
        (["b.g2o"], 2, "takes 1 input file"),
        (["-o", "."], 1, "would replace the input"),
        (["-o", "a.g2o"], 1, "cannot write it"),
    ],
)
def test_refusals(words, code, message):
    done = optimize("a.g2o", *words)
    assert (done.returncode, done.stdout) == (code, "") and message in done.stderr
    assert os.listdir() == ["a.g2o"] and Path("a.g2o").read_text() == graph(2)


def test_a_point_in_a_cameras_plane_is_named():
    Path("b.txt").write_text("1 2 2\n0 0 1 1\n0 1 1 1\n0 0 0 0 0 0 1 0 0\n1 1 1\n1 1 0\n")
    done = optimize("b.txt", "-o", "out")
    assert done.returncode == 1 and "block 1 " in done.stderr and not Path("out").exists()


def test_an_interrupt_leaves_no_folder():
    os.mkfifo("pipe.g2o")
    process = subprocess.Popen([BUILD / "reams", "optimize", "pipe.g2o", "-o", "out/new", "--device", "cpu"])
    while process.poll() is None and not Path("out/new").exists():
        time.sleep(0.01)
    process.terminate()
    assert process.wait(60) == -signal.SIGTERM and not Path("out").exists()


@pytest.mark.parametrize(
    ("name", "initial", "least"),
    [
        ("bal/problem-49-7776-pre.txt", 850912.46, 13344.24),
        ("g2o/parking-garage.g2o", 8362.720, 0.634193),
        ("g2o/intel.g2o", 274.5983, 22.208904),
    ],
)
def test_published_problems(name, initial, least):
    done = optimize(shared_data(name))
    assert done.returncode == 0
    assert costs(done) == [pytest.approx(initial, rel=1e-6), pytest.approx(least, rel=1e-4)]
