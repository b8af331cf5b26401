"""What the functions of reams/device.cuh give, on the host and in kernels."""

import ctypes
from dataclasses import dataclass

import numpy as np
import pytest

import reams
from support import FLOATING, adjoint, assert_within, bound, exact, norm, unitary
from test_c_programs import output_of
from test_device_header import HEADER, INCLUDE, need, need_real_gpu

TYPES = dict(zip(FLOATING, ["float", "double", "std::complex<float>", "std::complex<double>"], strict=True))


@dataclass(frozen=True)
class Case:
    """A call, as a struct of its operands that is both a NumPy type and a C++ one."""

    name: str
    dtype: str
    m: int
    n: int
    unwanted: str = ""

    def __str__(self):
        return "_".join(map(str, vars(self).values())).strip("_")

    def operands(self):
        m, n, k = self.m, self.n, min(self.m, self.n)
        rest = {
            "eigh": {"w": (n,), "v": (n, n)},
            "svd": {"u": (m, k), "s": (k,), "vh": (k, n)},
            "polar": {"u": (n, n), "p": (n, n)},
            "qr": {"q": (m, k), "r": (k, n)},
            "solve": {"b": (n, 2), "x": (n, 2)},
            "det": {"value": (1,)},
        }.get(self.name, {"x": (n, n)})
        real = np.finfo(self.dtype).dtype.name
        return [(key, real if key in "ws" else self.dtype, s) for key, s in ({"a": (m, n)} | rest).items()]

    def text(self):
        fields = [f"{TYPES[kind]} {key}{''.join(f'[{e}]' for e in s)};" for key, kind, s in self.operands()]
        sizes = {"svd": f"{self.m}, {self.n}", "qr": f"{self.m}, {self.n}", "solve": f"{self.n}, 2"}
        arguments = ["nullptr" if key in self.unwanted.split("_") else key for key, *_ in self.operands()]
        call = f"reams::{self.name}<{sizes.get(self.name, self.n)}>({', '.join(arguments)})"
        return f"""
            struct {self}_call {{
                {" ".join(fields)} int status;
                ANYWHERE void run() {{ status = {call}; }}
            }};
            extern "C" int {self}({self}_call *calls, int count) {{ return run_all(calls, count); }}"""

    def run(self, library, **inputs):
        calls = np.zeros(len(inputs["a"]), np.dtype([*self.operands(), ("status", "i4")], align=True))
        for key, value in inputs.items():
            calls[key] = value
        assert getattr(library, str(self))(ctypes.c_void_p(calls.ctypes.data), len(calls)) == 0
        assert all(calls[key].tobytes() == value.tobytes() for key, value in inputs.items())
        return calls


SQUARE = ["eigh", "svd", "polar", "nearest_rotation", "qr", "cholesky", "solve", "inv", "det"]
CASES = [
    Case(name, dtype, n, n)
    for dtype, n in [*((dtype, 3) for dtype in FLOATING), ("float32", 1), ("float64", 6)]
    for name in SQUARE
    if not (name == "nearest_rotation" and "complex" in dtype)
]
CASES += [Case(name, "complex64", *shape) for name in ["svd", "qr"] for shape in [(5, 2), (2, 4)]]
CASES += [Case("svd", "float32", 2, 3, unwanted) for unwanted in ["u", "s_vh", "u_vh"]]
CASES += [Case(name, "float32", 3, 3, key) for name, key in [("eigh", "v"), ("polar", "p"), ("qr", "q")]]

DRIVER = """
#include <complex>
#ifdef __CUDACC__
#define ANYWHERE __device__
template <class Call> __global__ void run_each(Call *calls) { calls[threadIdx.x].run(); }
template <class Call> int run_all(Call *calls, int count) {
    Call *there;
    if (cudaMalloc(&there, count * sizeof *calls)) return 1;
    if (cudaMemcpy(there, calls, count * sizeof *calls, cudaMemcpyDefault)) return 1;
    run_each<<<1, count>>>(there);
    if (cudaGetLastError()) return 1;
    return cudaMemcpy(calls, there, count * sizeof *calls, cudaMemcpyDefault) || cudaFree(there);
}
#else
#define ANYWHERE
template <class Call> int run_all(Call *calls, int count) {
    for (int i = 0; i < count; i++) calls[i].run();
    return 0;
}
#endif
"""
NVCC = ["nvcc", "-arch=native", "-Xcompiler", "-fPIC"]
BUILDS = {
    "host": ["c++", "-O1", "-fPIC", "-xc++"],
    "clang_unsafe_math": [
        "clang++",
        "-O2",
        "-freciprocal-math",
        "-fassociative-math",
        "-fno-signed-zeros",
        "-fPIC",
        "-xc++",
    ],
    "gpu": NVCC,
    "gpu_fast_math": [*NVCC, "--use_fast_math"],
}


@pytest.fixture(params=BUILDS)
def library(request, tmp_path):
    compiler, *options = BUILDS[request.param]
    if compiler == "nvcc":
        need_real_gpu(request)
    (tmp_path / "calls.cu").write_text(HEADER + DRIVER + "".join(case.text() for case in CASES))
    output_of(
        need(compiler), "-std=c++17", INCLUDE, *options, "-shared", "calls.cu", "-o", "calls.so", cwd=tmp_path
    )
    return ctypes.CDLL(tmp_path / "calls.so")


def inputs_for(case, rng):
    """Well conditioned, at three scales, and then with NaN, with infinity, and all zeros."""
    m, n, k, count = case.m, case.n, min(case.m, case.n), 24
    left = unitary(rng, (count, m, k), case.dtype)
    right = left if case.name in ("eigh", "cholesky") else unitary(rng, (count, n, k), case.dtype)
    reach = np.finfo(case.dtype).maxexp * 3 // 4 // (n if case.name == "det" else 1)
    scales = np.ldexp(1.0, np.resize([0, reach, -reach], count))[:, None, None]
    a = ((left * np.arange(1, k + 1)) @ adjoint(right) * scales).astype(case.dtype)
    a[-3, -1, 0], a[-2, -1, 0], a[-1] = np.nan, np.inf, 0
    return {"a": a} | ({"b": np.ones((count, n, 2), case.dtype)} if case.name == "solve" else {})


def assert_agrees_with_the_library(case, library, rng):
    inputs = inputs_for(case, rng)
    calls = case.run(library, **inputs)
    options = {"full_matrices": False} if case.name == "svd" else {}
    results, status = getattr(reams, case.name)(*inputs.values(), **options, return_info=True)
    assert calls["status"].tolist() == status.tolist() and status[:-1].tolist() == [0] * 21 + [-1, -1]
    keys = [key for key, *_ in case.operands() if key not in inputs]
    for key, expected in zip(keys, results if isinstance(results, tuple) else [results], strict=True):
        if key in case.unwanted.split("_"):
            continue
        got, expected = (exact(x).reshape(len(x), 1, -1) for x in (calls[key], expected))
        assert np.isnan(got[status != 0]).all()
        got, expected = got[status == 0], expected[status == 0]
        unit = np.abs(expected).max(axis=-1, keepdims=True).clip(1e-300)
        assert_within(norm((got - expected) / unit), bound(inputs["a"]) * norm(expected / unit))


def test_results_and_statuses_are_the_librarys(library, rng):
    for case in CASES:
        print(case)
        assert_agrees_with_the_library(case, library, rng)
    huge = np.float32([[[3e38, 0, 0], [3e38, 1, 0], [0, 0, 1]]])
    stretch = Case("polar", "float32", 3, 3).run(library, a=huge)
    assert stretch["status"] == -2 and np.isnan(stretch["p"]).all() and np.isnan(stretch["u"]).all()
