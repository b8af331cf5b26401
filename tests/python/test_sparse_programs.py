"""`reams lstsq` on sparse matrices, and the examples that solve them."""

import os
import pty
import re
import shutil
import subprocess

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from sparse_support import assert_near, dense_solution, scattered
from support import BUILD, ROOT


def run(*words, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run(list(map(str, words)), text=True, timeout=200, **options)


def lstsq(*words, **options):
    return run(BUILD / "reams", "lstsq", *words, **options)


@pytest.fixture
def problem(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    a, b = scattered(rng, 30, 8), rng.integers(-9, 9, 30)
    scipy.io.mmwrite("a.mtx", scipy.sparse.coo_array(a))
    scipy.io.mmwrite("b.mtx", b[:, None])
    np.save("b.npy", b.astype("float32"))
    return a, b


@pytest.mark.parametrize("side", ["b.mtx", "b.npy"])
def test_from_files_to_the_answer(device, problem, side):
    done = lstsq("--device", device.device, "a.mtx", side, "-o", "out", "--damp", 0.5)
    assert (done.returncode, done.stderr) == (0, "") and "stopped by stagnation" in done.stdout
    assert_near(np.load("out/x.npy"), dense_solution(*problem, 0.5), 1e-10)


def test_a_file_is_known_by_its_contents(problem):
    os.rename("a.mtx", "a.txt")
    assert (
        lstsq("a.txt", "b.mtx", "--preconditioner=none", "--tol=0", "-o", ".", "--device=cpu").returncode == 0
    )
    assert_near(np.load("x.npy"), dense_solution(*problem), 1e-13)


def test_not_converging_is_a_failure_that_keeps_x(problem):
    done = lstsq("a.mtx", "b.mtx", "-o", "out", "--maxiter", 2, "--device", "cpu")
    assert done.returncode == 3 and "did not converge: it ran out of steps" in done.stderr
    assert np.load("out/x.npy").shape == (8,)


@pytest.mark.parametrize(
    ("words", "code", "cause"),
    [
        (["a.mtx"], 2, "takes 2 input files"),
        (["a.mtx", "b.mtx", "--tol", "-1"], 2, "--tol must be 0 or more"),
        (["a.mtx", "b.mtx", "--maxiter", "2.5"], 2, "--maxiter must be a whole number"),
        (["a.mtx", "b.mtx", "--preconditioner", "ilu"], 2, "must be auto, none or jacobi"),
        (["none.mtx", "b.mtx"], 1, "reams: none.mtx: cannot open it"),
        (["a.mtx", "none.npy"], 1, "reams: none.npy: cannot open it"),
        (["a.mtx", "a.mtx"], 1, "must hold one right-hand side"),
        (["a.mtx", "short.npy"], 1, "short.npy has 3 entries, but A has 30 rows"),
        (["complex.mtx", "b.mtx"], 1, "a sparse matrix must be real"),
        (["a.mtx", "complex.mtx"], 1, "b must be real"),
    ],
)
def test_bad_input(problem, words, code, cause):
    np.save("short.npy", np.ones(3))
    scipy.io.mmwrite("complex.mtx", np.full((30, 1), 1j))
    done = lstsq(*words, "-o", "out", "--device", "cpu")
    assert done.returncode == code and cause in done.stderr and not os.path.exists("out")


def test_progress_shows_on_a_terminal(tmp_path):
    scipy.io.mmwrite(tmp_path / "a.mtx", scipy.sparse.eye_array(99) - scipy.sparse.eye_array(99, k=1))
    np.save(tmp_path / "b.npy", np.ones(99))
    screen, terminal = pty.openpty()
    assert lstsq("a.mtx", "b.npy", "--device", "cpu", cwd=tmp_path, stderr=terminal).returncode == 0
    os.close(terminal)
    assert b"step 32: residual" in os.read(screen, 4096)
    os.close(screen)


@pytest.mark.parametrize("method", ["cgnr", "lsmr"])
def test_two_ranks_agree_with_one(device, method, tmp_path):
    program = BUILD / "examples/mpi/split_rows"
    if not program.exists() or not shutil.which("mpirun"):
        pytest.skip("needs MPI")
    allowed = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    allowed |= {"OMPI_MCA_rmaps_base_oversubscribe": "1", "OMPI_MCA_btl": "self,vader"}
    printed = []
    for ranks in [1, 2]:
        words = ["mpirun", "-n", ranks, program, device.device, method, tmp_path / f"{ranks}.npy"]
        done = run(*words, env=os.environ | allowed)
        assert done.returncode == 0 and f"{ranks} ranks on {device.device}" in done.stdout, done.stderr
        printed.append([float(n) for n in re.search(r"after (\d+) steps.* = (\S+)", done.stdout).groups()])
    assert abs(printed[0][0] - printed[1][0]) <= 1 and abs(printed[0][1] - printed[1][1]) <= 1e-9
    one, two = np.load(tmp_path / "1.npy"), np.load(tmp_path / "2.npy")
    assert_near(two, one, 1e-9)
    heights = np.outer(np.cos(0.2 * np.arange(16)), np.sin(0.3 * np.arange(16))).ravel()
    assert_near(two - two.mean(), heights - heights.mean(), 0.05)


def test_the_manuals_example():
    (snippet,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/sparse.md").read_text(), re.S)
    assert "assert" in snippet
    exec(snippet, {})
