"""Linear algebra on whole stacks of matrices, on CPUs and CUDA GPUs.

Functions follow numpy.linalg. They take NumPy, PyTorch, CuPy and JAX arrays and reams.Tensor, and give back
the same kind on the same device. `out=` takes the arrays to write into. `return_info=True` returns
`(result, status)`, with an int32 for each matrix; it neither raises on failure nor waits for the GPU.
"""

from ._contexts import Event, Library, events, libraries, set_num_threads, set_provider, synchronize
from ._core import LinAlgError, last_provider
from ._core import version as __version__
from ._eigen import EighResult, eigh, eigvalsh
from ._elements import add, conjugate, divide, multiply, subtract, sum, where
from ._products import addmm, einsum, matmul
from ._tensor import Tensor

__all__ = [
    "EighResult",
    "Event",
    "Library",
    "LinAlgError",
    "Tensor",
    "__version__",
    "add",
    "addmm",
    "conjugate",
    "divide",
    "eigh",
    "eigvalsh",
    "einsum",
    "events",
    "last_provider",
    "libraries",
    "matmul",
    "multiply",
    "set_num_threads",
    "set_provider",
    "subtract",
    "sum",
    "synchronize",
    "where",
]
