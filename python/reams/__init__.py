"""Linear algebra on whole stacks of matrices, on CPUs and CUDA GPUs.

Functions follow numpy.linalg. They take NumPy, PyTorch, CuPy, JAX and Dask arrays and reams.Tensor, and give
back the same kind on the same device. `out=` takes the arrays to write into. `return_info=True` returns
`(result, status)`, with an int32 for each matrix; it neither raises on failure nor waits for the GPU.

`fuse` and `scan` make one kernel of a function that is written with these and NumPy's, and `grad`,
`value_and_grad`, `jvp` and `vjp` differentiate it.
reams.torch and reams.jax have the functions with those frameworks' signatures, and import them on first use.
"""

import importlib as _importlib

from . import _installation, linalg, sparse
from ._contexts import Event, Library, events, libraries, set_num_threads, set_provider, synchronize
from ._core import LinAlgError, last_provider
from ._core import version as __version__
from ._derivatives import grad, jvp, value_and_grad, vjp
from ._eigen import EighResult, EigResult, eig, eigh, eigvals, eigvalsh, matrix_function
from ._elements import add, conjugate, divide, multiply, subtract, sum, where
from ._fusion import fuse
from ._installation import get_include, get_library_dir
from ._map import map
from ._products import addmm, einsum, matmul
from ._program import Program
from ._scan import scan
from ._solves import (
    LUResult,
    QRResult,
    SlogdetResult,
    cholesky,
    cholesky_solve,
    det,
    inv,
    lu_factor,
    lu_solve,
    qr,
    slogdet,
    solve,
    solve_triangular,
)
from ._svd import (
    LstsqResult,
    PolarResult,
    SVDResult,
    cond,
    lstsq,
    matrix_rank,
    nearest_rotation,
    pinv,
    polar,
    svd,
    svdvals,
)
from ._tensor import Tensor
from .net import Net, Step, Workspace

__all__ = [
    "EigResult",
    "EighResult",
    "Event",
    "LUResult",
    "Library",
    "LinAlgError",
    "LstsqResult",
    "Net",
    "PolarResult",
    "Program",
    "QRResult",
    "SVDResult",
    "SlogdetResult",
    "Step",
    "Tensor",
    "Workspace",
    "__version__",
    "add",
    "addmm",
    "cholesky",
    "cholesky_solve",
    "cond",
    "conjugate",
    "det",
    "divide",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "einsum",
    "events",
    "fuse",
    "get_include",
    "get_library_dir",
    "grad",
    "inv",
    "jvp",
    "last_provider",
    "libraries",
    "linalg",
    "lstsq",
    "lu_factor",
    "lu_solve",
    "map",
    "matmul",
    "matrix_function",
    "matrix_rank",
    "multiply",
    "nearest_rotation",
    "pinv",
    "polar",
    "qr",
    "scan",
    "set_num_threads",
    "set_provider",
    "slogdet",
    "solve",
    "solve_triangular",
    "sparse",
    "subtract",
    "sum",
    "svd",
    "svdvals",
    "synchronize",
    "value_and_grad",
    "vjp",
    "where",
]

_installation.announce_nvidia_packages()


def __getattr__(name: str) -> object:
    if name in ("torch", "jax"):
        return _importlib.import_module(f"reams.{name}")
    raise AttributeError(f"module 'reams' has no attribute {name!r}")
