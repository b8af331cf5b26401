"""Each way to install Reams, tried outside the checkout. Each builds the whole library."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
CLEAN = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "LD_LIBRARY_PATH")}
LOADED_FILES = "print(*{line.split()[-1] for line in open('/proc/self/maps') if '.so' in line})"


def output_of(*words, folder, **environment):
    done = subprocess.run(
        list(map(str, words)), cwd=folder, env=CLEAN | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def environment_with(requirement, folder):
    output_of(sys.executable, "-m", "venv", ".", folder=folder)
    output_of("bin/pip", "install", requirement, folder=folder)
    return folder


def check_eigh(venv):
    """By the module and by the command, on our kernels and on the BLAS that came with them."""
    code = f"""
import numpy as np, reams
for n in 3, 200:
    np.save("a.npy", a := np.ones((2, n, n)) + np.eye(n))
    assert np.allclose(reams.eigh(a).eigenvalues, [1] * (n - 1) + [n + 1])
{LOADED_FILES}"""
    blas = [file for file in output_of("bin/python", "-c", code, folder=venv).split() if "blas" in file]
    assert any("/reams/" in file for file in blas) and all(file.startswith(str(venv)) for file in blas)
    output_of("bin/reams", "eigh", "a.npy", "-o", ".", "--device", "cpu", folder=venv)
    code = "import numpy as np; print(np.load('eigenvalues.npy')[1, -1])"
    assert float(output_of("bin/python", "-c", code, folder=venv)) == pytest.approx(201)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    output_of(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT, folder=folder)
    (built,) = folder.glob("reams-*-abi3-*.whl")
    return built


def test_the_wheel(wheel, tmp_path):
    check_eigh(environment_with(wheel, tmp_path))


def test_the_cuda_extra_needs_no_toolkit(wheel, tmp_path):
    """With the emulator's driver, which cannot load what the real NVRTC has compiled."""
    driver = ROOT / "build/release/emulator/libcuda.so.1"
    if not driver.exists():
        pytest.skip("the wheel has a GPU back end only where the CUDA toolkit's headers are")
    venv = environment_with(f"{wheel}[cuda]", tmp_path)
    (venv / driver.name).symlink_to(driver)
    code = f"""
import reams
reams.libraries("cuda")
try:
    reams.eigh(reams.Tensor([[1.0]], "cuda"))
except RuntimeError as error:
    assert "cannot load a kernel" in str(error), error
{LOADED_FILES}"""
    loaded = output_of(
        "bin/python", "-c", code, folder=venv, LD_LIBRARY_PATH=venv, REAMS_CACHE_DIR=venv
    ).split()
    for name in ["nvrtc", "nvrtc-builtins", "cublas", "cusolver", "cusparse"]:
        (file,) = (file for file in loaded if f"/lib{name}.so" in file)
        assert file.startswith(str(venv))


def test_installing_from_git(tmp_path):
    """This is the last commit, not the working tree."""
    commit = output_of("git", "rev-parse", "HEAD", folder=ROOT).strip()
    check_eigh(environment_with(f"git+{ROOT.as_uri()}@{commit}", tmp_path))


def test_a_build_without_cuda_passes_its_tests(tmp_path):
    options = [
        "-DREAMS_CUDA=OFF",
        "-DREAMS_TESTS=ON",
        "-DREAMS_PYTHON=ON",
        f"-DPython_EXECUTABLE={sys.executable}",
    ]
    output_of("cmake", ROOT, *options, folder=tmp_path)
    output_of("cmake", "--build", ".", "-j", os.cpu_count(), folder=tmp_path)
    assert "built without the CUDA toolkit" in output_of("./reams", "info", folder=tmp_path)
    output_of("ctest", "--output-on-failure", folder=tmp_path)
    pytest_words = [sys.executable, "-m", "pytest", "-q", "-n", "auto"]
    output_of("scripts/with-gpu.sh", tmp_path, *pytest_words, folder=ROOT)
