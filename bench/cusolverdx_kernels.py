"""Links cusolverdx.cu with cuSolverDx's functions. That needs NVRTC, nvJitLink and libmathdx, and no GPU."""

import ctypes
import functools
import sys
from collections.abc import Iterator, Sequence
from ctypes import byref, c_longlong, c_size_t, c_void_p
from pathlib import Path
from typing import Any, NamedTuple

SOURCE = Path(__file__).resolve().with_name("cusolverdx.cu")
COMPILED = SOURCE.parents[1] / "build/cusolverdx"

# From libcusolverdx.h and libcommondx.h.
SIZE, TYPE, PRECISION, SM, EXECUTION, BLOCK_DIM, API, FUNCTION, ARRANGEMENT, FILL_MODE = range(10)
LEADING_DIMENSION, BATCHES_PER_BLOCK, JOB = 13, 14, 15
SUGGESTED_BLOCK_DIM, SUGGESTED_BATCHES_PER_BLOCK, WORKSPACE_SIZE = 5, 6, 12
SYMBOL_NAME, LOWER, ALL_VECTORS, OVERWRITE_VECTORS = 0, 1, 1, 3
PRECISIONS = {"float32": 5, "float64": 6}
FUNCTIONS = {"potrf": 2, "geqrf": 7, "gesv": 13, "ungqr": 15, "heev": 19, "gesvd": 22}
# From nvJitLink.h.
LTOIR, FATBIN = 3, 4

CALLS = {
    "svd": ["gesvd"],
    "eigh": ["heev"],
    "qr": ["geqrf", "ungqr"],
    "inv": ["gesv"],
    "solve": ["gesv"],
    "cholesky": ["potrf"],
}
WARP, LARGEST_ALONE = 32, 8


class Kernel(NamedTuple):
    op: str
    dtype: str
    n: int
    architecture: int
    manner: str  # "alone", with a matrix a thread; or a block's layout: "rows", "padded" rows, or "columns"
    members: int = 0  # of a block; with 0, as many as the library suggests

    @property
    def path(self) -> Path:
        return COMPILED / ("-".join(map(str, self)) + ".cubin")

    @property
    def pitch(self) -> int:
        return self.n if self.manner in ("alone", "rows") else self.n | 1


def candidates(op: str, dtype: str, n: int, architecture: int) -> Iterator[Kernel]:
    """Beside the library's suggestion, small matrices are tried with as many as fill a warp."""
    if n <= LARGEST_ALONE:
        yield Kernel(op, dtype, n, architecture, "alone")
    if 2 * n > LARGEST_ALONE:
        yield from (Kernel(op, dtype, n, architecture, manner) for manner in ("rows", "padded", "columns"))
    if LARGEST_ALONE <= n < WARP:
        yield Kernel(op, dtype, n, architecture, "padded", WARP // n)


@functools.cache
def library(name: str) -> ctypes.CDLL:
    """From pip's packages, or else from the system."""
    files = (file for folder in sys.path for file in Path(folder).glob(f"nvidia/cu13/lib/lib{name}.so.*"))
    return ctypes.CDLL(str(next(files, f"lib{name}.so")), ctypes.RTLD_GLOBAL)


def call(name: str, *arguments: Any) -> None:
    owner = next((prefix for prefix in ("nvrtc", "nvJitLink") if name.startswith(prefix)), "mathdx")
    library("nvrtc")  # which libmathdx needs loaded
    if status := getattr(library(owner), name)(*arguments):
        raise RuntimeError(f"{name} failed with {status}")


def fetch(name: str, handle: Any) -> bytes:
    """By a pair of functions, of which the first gives the size."""
    size = c_size_t()
    call(f"{name}Size", handle, byref(size))
    data = ctypes.create_string_buffer(size.value)
    call(name, handle, *([size] if name.startswith("cusolverdx") else []), data)
    return data.raw


def strings(words: Sequence[str]) -> tuple[int, Any]:
    return len(words), (ctypes.c_char_p * len(words))(*(word.encode() for word in words))


def describe(kernel: Kernel, function: str, members: int = 0, threads: int = 0) -> c_longlong:
    n, pitch, is_alone = kernel.n, kernel.pitch, kernel.manner == "alone"
    by_rows = int(kernel.manner != "columns")
    settings = {
        SIZE: [n, n],
        TYPE: [0],
        PRECISION: [PRECISIONS[kernel.dtype]],
        SM: [10 * kernel.architecture],
    }
    settings |= {EXECUTION: [int(not is_alone)], API: [0], FUNCTION: [FUNCTIONS[function]]}
    settings |= {ARRANGEMENT: [by_rows], LEADING_DIMENSION: [pitch]}
    settings |= {
        "cholesky": {FILL_MODE: [LOWER]},
        "eigh": {FILL_MODE: [LOWER], JOB: [OVERWRITE_VECTORS]},
        "svd": {
            JOB: [OVERWRITE_VECTORS, ALL_VECTORS],
            ARRANGEMENT: 3 * [by_rows],
            LEADING_DIMENSION: 3 * [pitch],
        },
        "solve": {SIZE: [n, n, 1], ARRANGEMENT: [by_rows, 0], LEADING_DIMENSION: [pitch, n]},
        "inv": {SIZE: [n, n, n], ARRANGEMENT: 2 * [by_rows], LEADING_DIMENSION: 2 * [pitch]},
        "qr": {SIZE: [n, n, n]} if function == "ungqr" else {},
    }[kernel.op]
    if members and not is_alone:
        settings[BATCHES_PER_BLOCK] = [members]
    if threads and not is_alone:
        settings[BLOCK_DIM] = [threads, 1, 1]
    handle = c_longlong()
    call("cusolverdxCreateDescriptor", byref(handle))
    for key, values in settings.items():
        if key in (SIZE, BLOCK_DIM, ARRANGEMENT, LEADING_DIMENSION, JOB):
            call("cusolverdxSetOperatorInt64s", handle, key, c_size_t(len(values)), (c_longlong * 3)(*values))
        else:
            call("cusolverdxSetOperatorInt64", handle, key, c_longlong(*values))
    call("cusolverdxSetOptionStr", handle, SYMBOL_NAME, function.encode())
    return handle


def trait(handle: c_longlong, which: int) -> int:
    values = (c_longlong * 3)()
    if which == SUGGESTED_BLOCK_DIM:
        call("cusolverdxGetTraitInt64s", handle, which, c_size_t(3), values)
    else:
        call("cusolverdxGetTraitInt64", handle, which, values)
    return int(values[0])


def block_shape(kernel: Kernel) -> tuple[int, int]:
    """Its members and threads."""
    if kernel.manner == "alone":
        return 2 * WARP, 2 * WARP
    function = CALLS[kernel.op][0]
    members = kernel.members or trait(describe(kernel, function), SUGGESTED_BATCHES_PER_BLOCK)
    return members, trait(describe(kernel, function, members), SUGGESTED_BLOCK_DIM)


def compile_caller(kernel: Kernel, members: int, threads: int, work: int) -> bytes:
    macros = {"OP": kernel.op, "NUMBER": "float" if kernel.dtype == "float32" else "double", "N": kernel.n}
    macros |= {"THREADS": threads, "MEMBERS": members, "PITCH": kernel.pitch, "WORK": work}
    macros |= {"BY_COLUMNS": int(kernel.manner == "columns"), "ALONE": int(kernel.manner == "alone")}
    options = [f"-arch=sm_{kernel.architecture}", "--std=c++17", "-dlto", "-rdc=true", "-default-device"]
    program = c_void_p()
    call("nvrtcCreateProgram", byref(program), SOURCE.read_bytes(), None, 0, None, None)
    call("nvrtcCompileProgram", program, *strings(options + [f"-D{k}={v}" for k, v in macros.items()]))
    return fetch("nvrtcGetLTOIR", program)


def build(kernel: Kernel) -> None:
    """Unless it is there."""
    if kernel.path.exists():
        return
    members, threads = block_shape(kernel)
    handles = [describe(kernel, function, members, threads) for function in CALLS[kernel.op]]
    parts = [(LTOIR, compile_caller(kernel, members, threads, trait(handles[0], WORKSPACE_SIZE)))]
    parts += [(LTOIR, fetch("cusolverdxGetLTOIR", handle)) for handle in handles]
    parts += [(FATBIN, fetch("cusolverdxGetUniversalFATBIN", handles[0]))]
    linker = c_void_p()
    call("nvJitLinkCreate", byref(linker), *strings(["-lto", f"-arch=sm_{kernel.architecture}"]))
    for kind, data in parts:
        call("nvJitLinkAddData", linker, kind, data, c_size_t(len(data)), None)
    call("nvJitLinkComplete", linker)
    COMPILED.mkdir(parents=True, exist_ok=True)
    kernel.path.write_bytes(fetch("nvJitLinkGetLinkedCubin", linker))
    call("nvJitLinkDestroy", byref(linker))
