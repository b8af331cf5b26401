"""Each way to install Reams, tried in a new environment outside the checkout. `make wheel` comes first."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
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


@pytest.fixture
def venv(tmp_path):
    """Some grow to gigabytes, and so none is kept."""
    output_of(sys.executable, "-m", "venv", ".", folder=tmp_path)
    yield tmp_path
    shutil.rmtree(tmp_path)


def install(venv, *requirements):
    output_of("bin/pip", "install", "--no-compile", *requirements, folder=venv)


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


def check_readme(venv):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    assert examples
    output_of("bin/python", "-c", "\n".join(examples), folder=venv)


@pytest.fixture(scope="module")
def wheel():
    (built,) = ROOT.glob("dist/reams-*-abi3-manylinux_2_28_x86_64.whl")
    return built


def test_the_wheel(wheel, venv):
    install(venv, wheel)
    check_eigh(venv)
    check_readme(venv)
    loaded = output_of("bin/python", "-c", f"import reams; {LOADED_FILES}", folder=venv)
    assert "libreams.so" in loaded and "omp." not in loaded


def test_the_wheel_on_glibc_2_28(wheel, venv):
    """By the toolchain's own loader and libraries. The wheel binds every symbol as it loads."""
    install(venv, wheel)
    toolchain = ROOT / "build/manylinux"
    (glibc,) = toolchain.glob("*/sysroot/lib64")
    loader = [glibc / "ld-2.28.so", "--library-path", f"{glibc}:{toolchain}/lib"]
    (packages,) = venv.glob("lib/python*/site-packages")
    code = """
import platform, reams
print(platform.libc_ver()[1], round(float(reams.inv([[4.0]])[0, 0]), 2), reams.eigvals([[3.0]])[0].real)
"""
    output_of(toolchain / "bin/python", "-m", "pip", "install", "--target", "old", wheel, folder=venv)
    printed = output_of(*loader, toolchain / "bin/python", "-c", code, folder=venv, PYTHONPATH="old")
    assert printed == "2.28 0.25 3.0\n"
    assert "OpenBLAS" in output_of(*loader, packages / "reams/reams", "info", folder=venv)


def test_a_c_program_links_the_wheels_library(wheel, venv):
    install(venv, wheel)
    code = "import reams; print(reams.get_include(), reams.get_library_dir())"
    include, libraries = output_of("bin/python", "-c", code, folder=venv).split()
    flags = [f"-I{include}", f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lreams"]
    output_of("cc", ROOT / "examples/eigenvalues.c", *flags, "-o", "program", folder=venv)
    assert f"{libraries}/libreams.so" in output_of("ldd", "program", folder=venv)
    np.save(venv / "a.npy", np.ones((200, 200)) + np.eye(200))
    output_of("./program", "a.npy", "w.npy", folder=venv)
    assert np.allclose(np.load(venv / "w.npy"), [1] * 199 + [201])


def test_the_wheel_has_the_device_header(wheel, venv):
    install(venv, wheel)
    include = output_of("bin/python", "-c", "import reams; print(reams.get_include())", folder=venv).strip()
    (venv / "program.cpp").write_text("""#include <reams/device.cuh>
        int main() { float a[] = {2, 0, 0, 4}, value; return reams::det<2>(a, &value) || value != 8; }""")
    output_of("c++", "-std=c++17", f"-I{include}", "program.cpp", "-o", "program", folder=venv)
    output_of("./program", folder=venv)


@pytest.mark.parametrize(("extra", "major"), [("cuda", 13), ("cuda12", 12)])
def test_the_extras_need_no_toolkit(wheel, venv, extra, major):
    """With the emulator's driver, which cannot load what the real NVRTC has compiled."""
    install(venv, f"{wheel}[{extra}]")
    (venv / "libcuda.so.1").symlink_to(ROOT / "build/release/emulator/libcuda.so.1")
    code = f"""
import reams
reams.libraries("cuda")
try:
    reams.eigh(reams.Tensor([[1.0]], "cuda"))
except RuntimeError as error:
    assert "cannot load a kernel" in str(error), error
{LOADED_FILES}"""
    loaded = output_of("bin/python", "-c", code, folder=venv, LD_LIBRARY_PATH=venv, REAMS_CACHE_DIR=venv)
    for name in [f"nvrtc.so.{major}", "nvrtc-builtins.so", "cublas.so", "cusolver.so", "cusparse.so"]:
        (file,) = (file for file in loaded.split() if f"/lib{name}" in file)
        assert file.startswith(str(venv))


@pytest.mark.parametrize(
    ("requirements", "tests"),
    [
        (["torch==2.1.*", "numpy==1.26.*"], ["arrays", "tracers", "torch_nets", "torch_versions"]),
        (
            ["torch==2.5.*"],
            ["arrays", "tracers", "torch_nets", "torch_versions", "torch", "torch_transforms"],
        ),
    ],
    ids=["for_tensors", "for_gradients"],
)
def test_the_oldest_pytorch(wheel, venv, requirements, tests):
    install(venv, wheel, *requirements, "pytest", "scipy", "setuptools")
    files = [ROOT / f"tests/python/frameworks/test_{name}.py" for name in tests]
    output_of("bin/python", "-m", "pytest", "-q", "-p", "no:cacheprovider", *files, folder=venv)


def test_installing_from_git(venv):
    """This is the last commit, not the working tree."""
    commit = output_of("git", "rev-parse", "HEAD", folder=ROOT).strip()
    install(venv, f"git+{ROOT.as_uri()}@{commit}")
    check_eigh(venv)
    check_readme(venv)
