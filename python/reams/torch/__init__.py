"""torch.linalg's functions on Reams; and `enable`, which puts Reams under PyTorch's own.

They have derivatives in both modes and of any order, and work under torch.func, torch.compile and
torch.export. float16 and bfloat16 are computed in float32, and the results rounded back except under
autocast. `return_info=True` returns `(result, status)`; it neither raises on failure nor waits for the GPU,
and a failed matrix gets a gradient of zero.
"""

from torch import cholesky_inverse
from torch.linalg import (
    cross,
    diagonal,
    householder_product,
    ldl_factor,
    ldl_factor_ex,
    ldl_solve,
    lu,
    matrix_exp,
    multi_dot,
    vander,
    vecdot,
    vector_norm,
)

from ._factors import cholesky, cholesky_ex, det, logdet, lu_factor, lu_factor_ex, qr, slogdet
from ._products import matmul, matrix_norm, matrix_power, norm
from ._solves import (
    cholesky_solve,
    inv,
    inv_ex,
    lu_solve,
    solve,
    solve_ex,
    solve_triangular,
    tensorinv,
    tensorsolve,
)
from ._spectra import (
    cond,
    eig,
    eigh,
    eigvals,
    eigvalsh,
    lstsq,
    matrix_function,
    matrix_rank,
    matrix_sqrth,
    nearest_rotation,
    pinv,
    polar,
    svd,
    svdvals,
)
from ._steps import LinAlgError
from ._switch import disable, enable, is_enabled

__all__ = [
    "LinAlgError",
    "cholesky",
    "cholesky_ex",
    "cholesky_inverse",
    "cholesky_solve",
    "cond",
    "cross",
    "det",
    "diagonal",
    "disable",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "enable",
    "householder_product",
    "inv",
    "inv_ex",
    "is_enabled",
    "ldl_factor",
    "ldl_factor_ex",
    "ldl_solve",
    "logdet",
    "lstsq",
    "lu",
    "lu_factor",
    "lu_factor_ex",
    "lu_solve",
    "matmul",
    "matrix_exp",
    "matrix_function",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_sqrth",
    "multi_dot",
    "nearest_rotation",
    "norm",
    "pinv",
    "polar",
    "qr",
    "slogdet",
    "solve",
    "solve_ex",
    "solve_triangular",
    "svd",
    "svdvals",
    "tensorinv",
    "tensorsolve",
    "vander",
    "vecdot",
    "vector_norm",
]
