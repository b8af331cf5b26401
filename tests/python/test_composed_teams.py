"""The team functions share one kernel, ../composed_teams.h, which goes straight to NVRTC and the driver."""

import ctypes
from ctypes import byref, c_int, c_size_t, c_void_p

import numpy as np
import pytest

import reams
from support import (
    ROOT,
    adjoint,
    assert_orthonormal,
    assert_within,
    bound,
    exact,
    norm,
    positive_definite,
    random,
)

BLOCK = 64
CAPABILITY_MAJOR, CAPABILITY_MINOR, MOST_SHARED_BYTES = 75, 76, 8  # the driver's numbers for attributes
DTYPES = {"float32": 0, "float64": 1, "complex64": 2, "complex128": 3}


def call(function, *arguments):
    assert function(*arguments) == 0, function.__name__


def strings(items):
    return (ctypes.c_char_p * len(items))(*(item.encode() for item in items))


def compile_chain(driver, dtype, n):
    version = next(library.detail for library in reams.libraries("cuda") if library.name == "nvrtc")
    nvrtc = ctypes.CDLL(f"libnvrtc.so.{version[:2]}")
    major, minor, program, size = c_int(), c_int(), c_void_p(), c_size_t()
    call(driver.cuDeviceGetAttribute, byref(major), CAPABILITY_MAJOR, 0)
    call(driver.cuDeviceGetAttribute, byref(minor), CAPABILITY_MINOR, 0)
    source = f"#define DTYPE {DTYPES[dtype]}\n#define N {n}\n" + (ROOT / "tests/composed_teams.h").read_text()
    headers = [*ROOT.glob("src/math/*/*.h"), ROOT / "src/kernels/entry.h"]
    texts, names = [h.read_text() for h in headers], [str(h.relative_to(ROOT / "src")) for h in headers]
    call(
        nvrtc.nvrtcCreateProgram,
        byref(program),
        source.encode(),
        None,
        len(names),
        strings(texts),
        strings(names),
    )
    failed = nvrtc.nvrtcCompileProgram(
        program, 2, strings([f"-arch=sm_{major.value}{minor.value}", "--std=c++17"])
    )
    call(nvrtc.nvrtcGetProgramLogSize, program, byref(size))
    log = ctypes.create_string_buffer(size.value)
    call(nvrtc.nvrtcGetProgramLog, program, log)
    assert not failed, log.value.decode()
    call(nvrtc.nvrtcGetCUBINSize, program, byref(size))
    image = ctypes.create_string_buffer(size.value)
    call(nvrtc.nvrtcGetCUBIN, program, image)
    call(nvrtc.nvrtcDestroyProgram, byref(program))
    return image


def run_chains(chains, dtype, n):
    driver = ctypes.CDLL("libcuda.so.1")
    context, module, kernel, address, memory = (c_void_p() for _ in range(5))
    host, size, shared = c_void_p(chains.ctypes.data), c_size_t(chains.nbytes), c_int()
    call(driver.cuDevicePrimaryCtxRetain, byref(context), 0)
    call(driver.cuCtxPushCurrent_v2, context)
    call(driver.cuModuleLoadData, byref(module), compile_chain(driver, dtype, n))
    call(driver.cuModuleGetFunction, byref(kernel), module, b"run_chains")
    call(driver.cuModuleGetGlobal_v2, byref(address), None, module, b"shared_bytes")
    call(driver.cuMemcpyDtoHAsync_v2, byref(shared), address, c_size_t(4), None)
    call(driver.cuStreamSynchronize, None)
    call(driver.cuFuncSetAttribute, kernel, MOST_SHARED_BYTES, shared)
    call(driver.cuMemAlloc_v2, byref(memory), size)
    call(driver.cuMemcpyHtoDAsync_v2, memory, host, size, None)
    argument = (c_void_p * 512)(memory)  # the stand-in copies as much as a record has
    blocks = len(chains) * 2 ** (n - 1).bit_length() // BLOCK
    parameters = (c_void_p * 1)(ctypes.addressof(argument))
    call(driver.cuLaunchKernel, kernel, blocks, 1, 1, BLOCK, 1, 1, shared, None, parameters, None)
    call(driver.cuMemcpyDtoHAsync_v2, host, memory, size, None)
    call(driver.cuStreamSynchronize, None)
    call(driver.cuMemFree_v2, memory)
    call(driver.cuModuleUnload, module)
    call(driver.cuCtxPopCurrent_v2, byref(context))
    call(driver.cuDevicePrimaryCtxRelease_v2, 0)


def chain_type(dtype, n):
    k = n - 3
    fields = [(name, dtype, (n, n)) for name in ["definite", "sides", "l", "x", "inverse"]]
    fields += [
        (name, dtype, (rows, k)) for name, rows in [("u", n), ("vh", k), ("v", k), ("q", n - 1), ("r", k)]
    ]
    fields += [(name, np.finfo(dtype).dtype, (k,)) for name in "sw"] + [("info", "int32", (6,))]
    return np.dtype([*fields, ("padding", "uint8", (-np.dtype(fields).itemsize % 16,))])


def assert_product(left, right, whole):
    assert_within(norm(exact(left) @ exact(right) - whole), bound(whole) * norm(left) * norm(right))


def assert_factors(c, k):
    assert np.all(np.triu(c["l"], 1) == 0) and np.all(np.tril(c["r"], -1) == 0)
    assert_product(c["l"], adjoint(c["l"]), c["definite"])
    assert_product(c["l"], c["x"], c["sides"])
    assert_product(c["x"], c["inverse"], np.eye(k + 3, dtype=c["x"].dtype))
    s, w = c["s"][:, None], c["w"][:, None]
    assert np.all(np.diff(s) <= 0) and np.all(s >= 0) and np.all(np.diff(w) >= 0)
    assert_product(c["u"] * s, c["vh"], c["inverse"][..., :k])
    lower = np.tril(c["vh"], -1)
    assert_product(c["v"] * w, adjoint(c["v"]), lower + adjoint(lower) + c["vh"].real * np.eye(k, dtype=bool))
    assert_product(c["q"], c["r"], c["u"][:, :-1])
    for name in ["u", "vh", "v", "q"]:
        assert_orthonormal(c[name])


@pytest.mark.parametrize(
    "dtype, n", [("float32", 16), ("float32", 32), ("complex64", 7), ("complex128", 11), ("float64", 27)]
)
def test_six_operations_follow_each_other_in_one_kernel(gpu, rng, dtype, n):
    chains = np.zeros(8, chain_type(dtype, n))
    chains["definite"] = positive_definite(rng, (8, n, n), dtype)
    chains["sides"] = random(rng, (8, n, n), dtype)
    chains["definite"][1, 4, 4] = -1
    chains["sides"][2, :, 6] = 0
    chains["sides"][4, 3, 0] = np.inf
    chains["definite"][7] /= 2.0**40
    chains["sides"][7] *= np.finfo(dtype).max / 8
    run_chains(chains, dtype, n)

    assert chains["info"].tolist() == [
        [0, 0, 0, 0, 0, 0],
        [5, -1, -1, -1, -1, -1],
        [0, 0, 7, -1, -1, -1],
        [0, 0, 0, 0, 0, 0],
        [0, -1, -1, -1, -1, -1],
        [0, 0, 0, 0, 0, 0],
        [0, 0, 0, 0, 0, 0],
        [0, -2, -1, -1, -1, -1],
    ]
    assert_factors(chains[[0, 3, 5, 6]], n - 3)
    for step, names in enumerate([["l"], ["x"], ["inverse"], ["u", "vh", "s"], ["v", "w"], ["q", "r"]]):
        failed = chains[chains["info"][:, step] != 0]
        assert all(np.isnan(failed[name]).all() for name in names), names
