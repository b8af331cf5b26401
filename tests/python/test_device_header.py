"""reams/device.cuh, as a user's compiler sees it."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import BUILD, ROOT, is_emulated
from test_c_programs import output_of

INCLUDE = f"-I{BUILD}/include"
HEADER = "#include <reams/device.cuh>\n"
STRICT = ["-std=c++17", "-pedantic", "-Wall", "-Wextra", "-Werror"]
EVERY_FUNCTION = """
template <class Real> ANYWHERE int use_all(Real *p) {
    Real a[3][3] = {}, b[9], c[3];
    for (int i = 0; i < 9; i++) a[i / 3][i % 3] = p[i];
    return reams::eigh<3>(a, c, b) + reams::svd<3>(b, p, c, a) + reams::polar<3>(a, b, nullptr) +
           reams::nearest_rotation<3>(b, b) + reams::qr<3>(b, a, p) + reams::cholesky<3>(a, b) +
           reams::solve<3>(b, c, c) + reams::inv<3>(p, p) + reams::det<3>(a, p);
}
"""
ON_THE_HOST = f"#define ANYWHERE\n{EVERY_FUNCTION}int use(float *p) {{ return use_all(p); }}\n"
IN_A_KERNEL = (
    f"#define ANYWHERE __device__\n{EVERY_FUNCTION}__global__ void use(float *p) {{ *p = use_all(p); }}\n"
)


def need(compiler):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    return compiler


def need_real_gpu(request):
    request.getfixturevalue("gpu")
    if is_emulated():
        pytest.skip("needs a real GPU")


def compiled(source, *options, compiler="c++"):
    words = [need(compiler), "-std=c++17", INCLUDE, *options, "-xc++", "-"]
    return subprocess.run(words, input=source, capture_output=True, text=True)


def assert_compiles(source, *options, **how):
    done = compiled(source, "-fsyntax-only", *options, **how)
    assert (done.returncode, done.stderr) == (0, "")


def test_outputs_may_be_inputs_and_files_link_together(tmp_path):
    (tmp_path / "other.cpp").write_text(HEADER + ON_THE_HOST)
    (tmp_path / "main.cpp").write_text(f"""{HEADER}{HEADER}
        int main() {{
            float a[] = {{0, 2, 4, 0}}, *in_place = a;
            if (reams::inv<2>(in_place, in_place)) return 1;
            return !(a[0] == 0 && a[1] == 0.25 && a[2] == 0.5 && a[3] == 0);
        }}""")
    output_of("c++", *STRICT, INCLUDE, "main.cpp", "other.cpp", cwd=tmp_path)
    output_of(tmp_path / "a.out")


# ---- Among a user's own code ----


def test_it_leaves_macros_as_they_were():
    own = ["EPS 7", "HALF", "N 3", "FN(x) x", "DTYPE 9", "LANE_BYTES 32", "COMPONENTS 5", "T 1", "A 2"]
    before = "#include <math.h>\n#include <string.h>\n" + "".join(f"#define {macro}\n" for macro in own)
    without, after = (
        set(compiled(text, "-E", "-dM").stdout.splitlines()) for text in (before, before + HEADER)
    )
    assert "#define EPS 7" in without and after == without
    assert_compiles(before + HEADER + ON_THE_HOST)


@pytest.mark.parametrize("compiler", ["c++", "clang++"])
def test_it_survives_using_namespace_std(compiler):
    headers = "".join(
        f"#include <{name}>\n" for name in ["algorithm", "any", "complex", "functional", "stack"]
    )
    own = "using namespace std;\nstruct scalar;\ntypedef int mask;\nint root(float), rotation;\n"
    after = "using namespace reams;\nmask add = root(1);\n"
    assert_compiles(headers + own + HEADER + ON_THE_HOST + after, *STRICT, compiler=compiler)


@pytest.mark.parametrize("option", ["-ffast-math", "-Ofast", "-ffinite-math-only"])
@pytest.mark.parametrize("compiler", ["c++", "clang++"])
def test_the_hosts_fast_math_is_refused(compiler, option):
    done = compiled(HEADER, "-fsyntax-only", option, compiler=compiler)
    assert done.returncode and "-fno-fast-math" in done.stderr
    assert compiled(HEADER, "-fsyntax-only", option, "-fno-fast-math", compiler=compiler).returncode == 0


@pytest.mark.parametrize("option", ["-fno-honor-nans", "-fno-honor-infinities"])
def test_clang_is_refused_when_it_assumes_finite_numbers(option):
    done = compiled(HEADER, "-c", "-O1", "-o", os.devnull, option, compiler="clang++")
    assert done.returncode and "-fno-fast-math" in done.stderr


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("float a[8], x[9]; reams::inv<3>(a, x)", "an input has the wrong size"),
        ("float a[3][3], x[2][2]; reams::inv<3>(a, x)", "an output has the wrong size"),
        ("float a[9]; double *x; reams::inv<3>(a, x)", "convert"),
        ("float a[9]; const float *x; reams::inv<3>(a, x)", "conver"),
        ("float *a; reams::inv<33>(a, a)", "from 1 to 32"),
        ("std::complex<float> a[9]; reams::nearest_rotation<3>(a, a)", "needs a real matrix"),
        ("int a[9]; reams::inv<3>(a, a)", "float, double or complex"),
    ],
)
def test_a_wrong_call_does_not_compile(call, cause):
    done = compiled(f"#include <complex>\n{HEADER}void f() {{ {call}; }}", "-fsyntax-only")
    assert done.returncode and cause in done.stderr


# ---- NVIDIA's compilers ----

# The status of a QR comes from the screen alone. Without that, this kernel would read nothing.
SCREEN = (
    "__global__ void screen(const float *a, int *status) { *status = reams::qr<2>(a, nullptr, nullptr); }\n"
)


def assert_screens(ptx):
    assert len(re.findall(r"ld\.global\S*\.[fb]32", ptx)) == 4 and "setp" in ptx


def test_nvcc(tmp_path):
    source = f"#include <cuda/std/complex>\nusing namespace std;\n{HEADER}{IN_A_KERNEL}"
    source += "__global__ void pairs(cuda::std::complex<double> *a, double *w) { reams::eigh<2>(a, w, a); }\n"
    (tmp_path / "use.cu").write_text(source)
    strict = ["-Werror", "all-warnings", "-Xcompiler", "-Wall,-Wextra,-Werror", "-Xptxas", "-warn-lmem-usage"]
    output_of(need("nvcc"), "-std=c++17", "-arch=sm_80", INCLUDE, *strict, "-c", "use.cu", cwd=tmp_path)


def test_nvcc_keeps_the_screen_under_fast_math(tmp_path):
    (tmp_path / "screen.cu").write_text(HEADER + SCREEN)
    output_of(
        need("nvcc"),
        "-std=c++17",
        "-arch=sm_80",
        INCLUDE,
        "--use_fast_math",
        "-ptx",
        "screen.cu",
        cwd=tmp_path,
    )
    assert_screens((tmp_path / "screen.ptx").read_text())


@pytest.fixture(params=[12, 13])
def nvrtc(request):
    """The real one, since the emulator's comes first by name."""
    name = f"libnvrtc.so.{request.param}"
    files = [file for folder in sys.path for file in Path(folder).glob(f"nvidia/*/lib/{name}")]
    files += Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")).glob(f"lib64/{name}")
    if not files:
        pytest.skip(f"needs {name}")
    return files[0]


def ptx_from(nvrtc, source, *options):
    """In a process that has not loaded the emulator."""
    code = f"""
import ctypes
nvrtc, program, text = ctypes.CDLL({str(nvrtc)!r}), ctypes.c_void_p(), ctypes.create_string_buffer(1 << 24)
options = {[word.encode() for word in ["-arch=compute_80", "--std=c++17", INCLUDE, *options]]}
nvrtc.nvrtcCreateProgram(ctypes.byref(program), {source.encode()}, None, 0, None, None)
failed = nvrtc.nvrtcCompileProgram(program, len(options), (ctypes.c_char_p * len(options))(*options))
nvrtc.nvrtcGetProgramLog(program, text)
assert not failed and not text.value, text.value.decode()
nvrtc.nvrtcGetPTX(program, text)
print(text.value.decode())"""
    return output_of(sys.executable, "-c", code, env=os.environ | {"LD_LIBRARY_PATH": str(nvrtc.parent)})


def test_nvrtc(nvrtc):
    macros = "#if EPS != 7 || defined FN || defined REAMS_OWN_FN\n#error leaked\n#endif\n"
    ptx = ptx_from(nvrtc, f"#define EPS 7\n{HEADER}{macros}{IN_A_KERNEL}")
    assert ".entry" in ptx and ".local" not in ptx
    assert_screens(ptx_from(nvrtc, HEADER + SCREEN, "--use_fast_math"))


@pytest.mark.parametrize("options", [[], ["--use_fast_math"]], ids=["plain", "fast_math"])
def test_the_example(options, request, tmp_path):
    need_real_gpu(request)
    output_of(need("nvcc"), "-arch=native", INCLUDE, *options, ROOT / "examples/own_kernel.cu", cwd=tmp_path)
    assert ", 0 wrong;" in output_of(tmp_path / "a.out")


def test_the_example_builds(tmp_path):
    output_of(need("nvcc"), "-Werror", "all-warnings", INCLUDE, ROOT / "examples/own_kernel.cu", cwd=tmp_path)


# ---- Installed ----


def test_the_manuals_program_builds_from_an_installed_header(tmp_path):
    page = (ROOT / "docs/device.md").read_text()
    ((code, printed),) = re.findall(r"```cpp\n(.*?)```\n\n```text\n(.*?)```", page, re.S)
    (tmp_path / "program.cpp").write_text(code)
    (tmp_path / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.22)
        project(user C CXX)
        set(CMAKE_CXX_STANDARD 17)
        find_package(reams REQUIRED)
        add_executable(program program.cpp)
        target_link_libraries(program reams::device)
    """)
    output_of("cmake", "--install", BUILD, "--prefix", tmp_path / "prefix")
    output_of("cmake", "-S", ".", "-B", "build", f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix", cwd=tmp_path)
    output_of("cmake", "--build", "build", cwd=tmp_path)
    assert output_of(tmp_path / "build/program") == printed
    assert "reams" not in output_of("ldd", tmp_path / "build/program")
