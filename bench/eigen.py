"""Eigen's fixed-size solvers as a peer: eigen.cpp, compiled for each operation, type and order."""

import ctypes
import functools
import subprocess
from collections.abc import Callable
from pathlib import Path

import numpy as np

from cases import Array
from contestants import Contestant

SOURCE = Path(__file__).resolve().with_name("eigen.cpp")
COMPILED = SOURCE.parents[1] / "build/eigen"
SCALARS = {
    "float32": "float",
    "float64": "double",
    "complex64": "std::complex<float>",
    "complex128": "std::complex<double>",
}
OUTPUT_RANKS = {"eigh": (1, 2), "svd": (2, 1, 2), "qr": (2, 2)}
LARGEST_ORDER = 16


def package_says(question: str) -> list[str]:
    """Nothing, if Eigen is not installed."""
    return subprocess.run(["pkg-config", question, "eigen3"], capture_output=True, text=True).stdout.split()


@functools.cache
def compiled(op: str, dtype: str, n: int) -> ctypes.CDLL:
    library = COMPILED / f"{op}-{dtype}-{n}.so"
    if not library.exists() or library.stat().st_mtime < SOURCE.stat().st_mtime:
        COMPILED.mkdir(parents=True, exist_ok=True)
        flags = ["-O3", "-march=native", "-DNDEBUG", "-shared", "-fPIC", "-fvisibility-inlines-hidden"]
        choice = [f"-DOP={op}", f"-DSCALAR={SCALARS[dtype]}", f"-DORDER={n}"]
        subprocess.run(["c++", *flags, *package_says("--cflags"), *choice, SOURCE, "-o", library], check=True)
    return ctypes.CDLL(str(library))


class Eigen(Contestant):
    """On one thread. Like a C++ program, it writes into outputs that it already has."""

    name = "eigen"

    def __init__(self, device: str) -> None:
        self.device, self.module = device, np

    @staticmethod
    def is_installed() -> bool:
        return bool(package_says("--modversion"))

    @property
    def version(self) -> str:
        return package_says("--modversion")[0]

    def offers(self, op: str, n: int) -> bool:
        return op in OUTPUT_RANKS and n <= LARGEST_ORDER

    def function(self, op: str) -> Callable[[Array], tuple[Array, ...]]:
        @functools.cache
        def outputs_for(shape: tuple[int, ...], dtype: str) -> tuple[Array, ...]:
            real = np.finfo(dtype).dtype
            return tuple(
                np.empty(shape[: 1 + rank], dtype if rank == 2 else real) for rank in OUTPUT_RANKS[op]
            )

        def run(a: Array) -> tuple[Array, ...]:
            outputs = outputs_for(a.shape, a.dtype.name)
            addresses = (ctypes.c_void_p * len(outputs))(*(output.ctypes.data for output in outputs))
            compiled(op, a.dtype.name, a.shape[-1]).run(ctypes.c_long(len(a)), a.ctypes, addresses)
            return outputs

        return run
