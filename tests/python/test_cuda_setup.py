"""Finding NVIDIA's libraries and checking the card, on machines that are put together from the stand-ins."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest

from support import BUILD

EMULATOR = BUILD / "emulator"
PACKAGES = {"nvrtc": "cuda_nvrtc", "nvrtc-builtins": "cuda_nvrtc", "cublas": "cublas", "cusolver": "cusolver"}
V100, BLACKWELL, DRIVER_OF_12 = {"ARCHITECTURE": 70}, {"ARCHITECTURE": 120}, {"DRIVER": 12080}

pytestmark = pytest.mark.skipif(not EMULATOR.exists(), reason="needs the stand-ins")


class Machine:
    """At first it has only a driver, apart from what the system's own folders hold."""

    def __init__(self, root):
        self.root = root
        (root / "path").mkdir()
        (root / "path/libcuda.so.1").symlink_to(EMULATOR / "libcuda.so.1")
        np.save(root / "a.npy", np.diag([3.0, 1]))
        self.environment = os.environ | {
            "LD_LIBRARY_PATH": str(root / "path"),
            "REAMS_NVIDIA_PACKAGES": f"{root}/none::{root}/site/nvidia",
            "CUDA_HOME": str(root / "toolkit"),
            "REAMS_CACHE_DIR": str(root / "cache"),
        }

    def having(self, **settings):
        self.environment |= {f"EMULATOR_{name}": str(value) for name, value in settings.items()}
        return self

    def install(self, cuda, place="pip", names=PACKAGES):
        for name in names:
            package = "cu13" if cuda == 13 else PACKAGES[name]
            places = {"path": "path", "toolkit": "toolkit/lib64", "pip": f"site/nvidia/{package}/lib"}
            folder = self.root / places[place]
            folder.mkdir(parents=True, exist_ok=True)
            (file,) = (EMULATOR / ("cuda12" if cuda == 12 else "")).glob(f"lib{name}.so.*")
            (folder / file.name).symlink_to(file)
        return self

    def run(self, *words):
        return subprocess.run(words, env=self.environment, cwd=self.root, capture_output=True, text=True)

    def reams(self, *words):
        return self.run(BUILD / "reams", *words)

    def python(self, code):
        done = self.run(sys.executable, "-c", f"import numpy as np, reams\n{code}")
        assert done.returncode == 0, done.stderr
        return done.stdout

    def skip_if_the_system_has(self, file):
        if self.run(sys.executable, "-c", f"import ctypes; ctypes.CDLL({file!r})").returncode == 0:
            pytest.skip(f"the system's own {file} cannot be hidden")

    def info(self):
        return dict(
            re.findall(r"^  (\w+) +(.*)", self.reams("info", "--device", "cuda").stdout, re.MULTILINE)
        )

    def compiles(self):
        """Solves a problem on the GPU, and says whether that took a new kernel."""
        done = self.reams("eigvalsh", "a.npy", "-v")
        assert "eigvalsh on cuda:0" in done.stdout and "[1, 3]" in done.stdout, done.stderr
        assert "not using a GPU" not in done.stderr
        return "compile lanes" in done.stderr

    def refuses(self, *phrases):
        """`cuda` is an error, `auto` takes the CPU, and each way of asking why gives the same words."""
        refused = self.reams("eigvalsh", "a.npy", "--device", "cuda")
        assert refused.returncode == 1 and all(phrase in refused.stderr for phrase in phrases), refused.stderr
        reason = refused.stderr.partition("open: ")[2]
        quiet, verbose = self.reams("eigvalsh", "a.npy"), self.reams("eigvalsh", "a.npy", "-v")
        assert "eigvalsh on cpu" in quiet.stdout and "[1, 3]" in quiet.stdout and not quiet.stderr
        assert "eigvalsh on cpu" in verbose.stdout and reason and reason in verbose.stderr
        assert reason in self.reams("info").stdout and reason in self.reams("info", "--device", "auto").stdout


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


@pytest.fixture
def without_cuda12(machine):
    machine.skip_if_the_system_has("libnvrtc.so.12")


def versions(machine):
    info = machine.info()
    return [info[name] for name in ["nvrtc", "cublas", "cusolver"]]


OF_CUDA = {12: ["12.6", "12.0", "11.0"], 13: ["13.0", "13.0", "12.0"]}


# ---- Which libraries ----


@pytest.mark.parametrize("place", ["path", "pip"])
@pytest.mark.parametrize("cuda", [12, 13])
def test_either_cuda_is_found(machine, cuda, place):
    assert versions(machine.install(cuda, place)) == OF_CUDA[cuda]


def test_the_toolkit_is_the_last_resort(machine, without_cuda12):
    assert versions(machine.having(**DRIVER_OF_12).install(12, "toolkit")) == OF_CUDA[12]


@pytest.mark.parametrize(("settings", "cuda"), [({}, 13), (DRIVER_OF_12, 12), (V100, 12)])
def test_the_driver_and_the_card_choose_between_two(machine, settings, cuda):
    assert versions(machine.having(**settings).install(12).install(13)) == OF_CUDA[cuda]
    assert machine.compiles()


def test_the_library_path_comes_before_pip(machine):
    assert versions(machine.install(12, "path").install(13)) == OF_CUDA[12]


def test_what_the_process_has_loaded_comes_first(machine):
    code = """
import ctypes
ctypes.CDLL("site/nvidia/cuda_nvrtc/lib/libnvrtc.so.12")
details = {library.name: library.detail for library in reams.libraries("cuda")}
print(details["nvrtc"], details["cublas"], details["cusolver"])
"""
    assert machine.install(12).install(13, "path").python(code).split() == OF_CUDA[12]


def test_each_library_may_be_of_its_own_cuda(machine):
    machine.install(12, "path", ["nvrtc", "nvrtc-builtins"]).install(13)
    assert versions(machine) == [OF_CUDA[12][0], *OF_CUDA[13][1:]]


def test_a_broken_copy_is_passed_over(machine):
    (machine.root / "path/libnvrtc.so.13").write_text("cut short")
    assert versions(machine.install(12)) == OF_CUDA[12]


# ---- Refusals ----


def test_a_driver_that_lacks_functions(machine):
    (machine.root / "path/libcuda.so.1").unlink()
    (machine.root / "path/libcuda.so.1").symlink_to(EMULATOR / "libnvrtc-builtins.so")
    machine.refuses("libcuda.so.1 is too old", "driver 525 or later")


def test_no_driver(machine):
    (machine.root / "path/libcuda.so.1").unlink()
    machine.skip_if_the_system_has("libcuda.so.1")
    machine.refuses("the NVIDIA driver is missing", "driver 525 or later")


@pytest.mark.parametrize(
    ("settings", "phrases"),
    [
        ({"GPUS": 0}, ["no CUDA-capable device"]),
        ({"DRIVER": 11080}, ["driver is for CUDA 11.8", "driver 525 or later"]),
        ({"ARCHITECTURE": 61}, ["(sm_61) is too old", "V100"]),
    ],
)
def test_no_library_would_help(machine, settings, phrases):
    machine.having(**settings).install(12).install(13).refuses(*phrases)


@pytest.mark.parametrize(("settings", "cause"), [(V100, "cards before sm_75"), (DRIVER_OF_12, "driver 580")])
def test_cuda13_alone_will_not_do(machine, without_cuda12, settings, cause):
    machine.having(**settings).install(13).refuses("NVRTC is missing", cause, "reams[cuda12]")


def test_ptx_that_is_newer_than_the_driver(machine, without_cuda12):
    machine.having(**BLACKWELL, DRIVER=12040).install(12).refuses("sm_120", "a newer NVIDIA driver")


def test_half_of_nvrtc(machine, without_cuda12):
    machine.having(**DRIVER_OF_12).install(12, names=["nvrtc"])
    machine.refuses("libnvrtc-builtins.so.12.6 is missing", "reams[cuda12]")


def test_info_goes_on_past_a_card_that_cannot_work(machine):
    printed = machine.having(ARCHITECTURE=61).reams("info").stdout
    assert re.findall(r"^cuda.*", printed, re.MULTILINE) == ["cuda:0", "cuda:1"]


def test_python_raises_the_same_words(machine):
    code = """
try:
    reams.Tensor([1.0], "cuda")
except RuntimeError as error:
    print(error, reams.Tensor([1.0], "auto").device)
"""
    assert re.search(r"\(sm_61\) is too old.* cpu$", machine.having(ARCHITECTURE=61).python(code))


def test_small_matrices_need_no_cublas(machine, without_cuda12):
    machine.having(**DRIVER_OF_12).install(12, names=["nvrtc", "nvrtc-builtins"])
    assert machine.compiles()
    assert re.fullmatch(
        r"unavailable: cuBLAS is missing: .*reams\[cuda12].* toolkit", machine.info()["cublas"]
    )
    np.save(machine.root / "large.npy", np.eye(200))
    done = machine.reams("eigh", "large.npy")
    assert done.returncode == 1 and "cuBLAS is missing" in done.stderr


# ---- Other ways ----


def test_a_card_newer_than_nvrtc_gets_ptx(machine):
    machine.having(**BLACKWELL).install(12)
    assert machine.info()["nvrtc"] == "12.6, by way of PTX for compute_90"
    assert machine.compiles() and not machine.compiles()


def test_a_card_without_memory_pools(machine):
    machine.having(POOLS=0).install(13)
    assert machine.info()["card"].endswith("no memory pools") and machine.compiles()


def test_an_older_cusolver(machine):
    code = """
a = reams.Tensor(np.array([[[2.0, 1], [1, 2]], [[7, 0], [0, 5]]]), "cuda")
reams.set_provider("cusolver", "cuda")
print(reams.eigvalsh(a).numpy().round(12).tolist(), reams.last_provider())
try:
    reams.eig(a)
except RuntimeError as error:
    print(error)
"""
    values, refusal = machine.install(12).python(code).splitlines()
    assert values == "[[1.0, 3.0], [5.0, 7.0]] cusolver"
    assert "eig only from CUDA 12.6.2 on" in refusal


def test_kernels_are_kept_for_each_nvrtc_and_card(machine):
    assert machine.install(13).compiles()
    assert machine.install(12, "path").compiles()
    assert machine.having(ARCHITECTURE=80).compiles()
    assert not machine.having(ARCHITECTURE=90).compiles()
