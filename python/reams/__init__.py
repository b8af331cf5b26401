"""Linear algebra on whole stacks of matrices, on CPUs and CUDA GPUs.

Functions follow numpy.linalg. They take NumPy, PyTorch, CuPy, JAX and Dask arrays and reams.Tensor, and give
back the same kind on the same device. `out=` takes the arrays to write into. `return_info=True` returns
`(result, status)`, with an int32 for each matrix; it neither raises on failure nor waits for the GPU.

`fuse` and `scan` make one kernel of a function that is written with these and NumPy's, and `grad`,
`value_and_grad`, `jvp` and `vjp` differentiate it.
reams.torch and reams.jax have the functions with those frameworks' signatures, and import them on first use.
"""

import importlib as _importlib

from . import _installation, linalg, optimize, sparse
from ._contexts import Event, Library, events, libraries, set_num_threads, set_provider, synchronize
from ._core import LinAlgError, last_provider
from ._core import version as __version__
from ._derivatives import grad, jvp, value_and_grad, vjp
from ._eigen import (
    EighResult,
    EigResult,
    eig,
    eigh,
    eigvals,
    eigvalsh,
    expm,
    generalized_eigh,
    generalized_eigvalsh,
    matrix_function,
)
from ._elements import add, conjugate, divide, multiply, subtract, sum, where
from ._fusion import fuse
from ._installation import get_include, get_library_dir
from ._map import map
from ._products import addmm, einsum, matmul
from ._program import Program
from ._scan import scan
from ._solves import (
    LDLResult,
    LUResult,
    PivotedCholeskyResult,
    PLUResult,
    QRResult,
    SlogdetResult,
    cholesky,
    cholesky_inverse,
    cholesky_solve,
    det,
    householder_product,
    inv,
    ldl_factor,
    ldl_solve,
    lu,
    lu_factor,
    lu_solve,
    pivoted_cholesky,
    qr,
    slogdet,
    solve,
    solve_triangular,
    solve_tridiagonal,
)
from ._svd import (
    LstsqResult,
    PolarResult,
    SolveLstsqResult,
    SVDResult,
    cond,
    lstsq,
    matrix_rank,
    nearest_rotation,
    pinv,
    polar,
    solve_lstsq,
    svd,
    svdvals,
)
from ._tensor import Tensor
from .net import Net, Step, Workspace

__all__ = [
    "EigResult",
    "EighResult",
    "Event",
    "LDLResult",
    "LUResult",
    "Library",
    "LinAlgError",
    "LstsqResult",
    "Net",
    "PLUResult",
    "PivotedCholeskyResult",
    "PolarResult",
    "Program",
    "QRResult",
    "SVDResult",
    "SlogdetResult",
    "SolveLstsqResult",
    "Step",
    "Tensor",
    "Workspace",
    "__version__",
    "add",
    "addmm",
    "cholesky",
    "cholesky_inverse",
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
    "expm",
    "fuse",
    "generalized_eigh",
    "generalized_eigvalsh",
    "get_include",
    "get_library_dir",
    "grad",
    "householder_product",
    "inv",
    "jvp",
    "last_provider",
    "ldl_factor",
    "ldl_solve",
    "libraries",
    "linalg",
    "lstsq",
    "lu",
    "lu_factor",
    "lu_solve",
    "map",
    "matmul",
    "matrix_function",
    "matrix_rank",
    "multiply",
    "nearest_rotation",
    "optimize",
    "pinv",
    "pivoted_cholesky",
    "polar",
    "qr",
    "scan",
    "set_num_threads",
    "set_provider",
    "slogdet",
    "solve",
    "solve_lstsq",
    "solve_triangular",
    "solve_tridiagonal",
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
