"""Sparse matrices, from those of SciPy, CuPy and PyTorch or from Matrix Market files."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from . import _core
from ._contexts import context
from ._dispatch import gather
from ._frameworks import NUMPY, REAMS, Framework, framework_of
from ._tensor import Tensor
from ._types import DTYPES, Array, DType, floating_type, plain_array, read_dtype


class Layout(NamedTuple):
    is_csr: bool  # if not, `rows` has the row of each entry in place of the offsets
    shape: Sequence[int]
    rows: Array
    columns: Array
    values: Array


def _torch_layout(name: str, a: Any) -> Layout:
    if a.dense_dim():
        raise ValueError(f"{name}: a sparse tensor cannot have dense dimensions")
    if str(a.layout) == "torch.sparse_csr":
        return Layout(True, a.shape, a.crow_indices(), a.col_indices(), a.values())
    a = a.to_sparse_coo()  # not coalesced, which would change the order of the values
    rows, columns = a._indices()
    return Layout(False, a.shape, rows, columns, a._values().detach().requires_grad_(a.requires_grad))


def layout_of(name: str, a: Any) -> Layout:
    if isinstance(a, Layout):
        return a
    if isinstance(a, Matrix):
        return Layout(True, a.shape, *a.csr_arrays())
    is_torch = "sparse" in str(getattr(a, "layout", ""))
    if not is_torch and not hasattr(a, "tocsr"):
        raise TypeError(
            f"{name}: A must be a sparse matrix of SciPy, CuPy, PyTorch or Reams, got {type(a).__name__}"
        )
    if len(a.shape) != 2:
        raise ValueError(f"{name}: A must have 2 axes, got shape {tuple(a.shape)}")
    if is_torch:
        return _torch_layout(name, a)
    if a.format in ("coo", "csc", "bsr"):
        a = a.tocoo()  # which keeps the order of `data`
        return Layout(False, a.shape, a.row, a.col, a.data)
    a = a if a.format == "csr" else a.tocsr().sorted_indices()
    return Layout(True, a.shape, a.indptr, a.indices, a.data)


def real_type(name: str, dtypes: Sequence[DType]) -> DType:
    dtype = floating_type(dtypes)
    if dtype.kind == "c":
        raise TypeError(f"{name}: sparse matrices and their vectors must be real, got {dtype}")
    return dtype


class Vectors:
    """The vectors of one call on a matrix, which are of the first one's kind, as is the result."""

    def __init__(self, name: str, matrix: Matrix, first: Any) -> None:
        self.name, self.dtype, self.device = name, matrix.dtype, matrix.device
        if framework_of(first) is None and self.device != "cpu":
            first = plain_array(first)
            first = Tensor(first.astype(real_type(name, [first.dtype])), self.device)
        self.framework, (first,) = gather(name, [first])
        self.first = self._converted(first)
        self.stream = self.framework.stream(self.first)
        self.context = self.framework.context(self.device)

    def _converted(self, array: Array) -> Array:
        real_type(self.name, [self.framework.dtype(array)])
        device = self.framework.device(array)
        if device != self.device:
            raise ValueError(
                f"{self.name}: mixed devices: the matrix is on {self.device}, a vector on {device}"
            )
        array = self.framework.convert(array, self.dtype)
        if self.framework.dtype(array) != self.dtype:
            raise ValueError(
                f"{self.name}: the matrix is float64, and JAX holds that only with jax_enable_x64; "
                'set it, or make the Matrix with dtype="float32"'
            )
        return array

    def share(self, vector: Any) -> Any:
        if vector is None:
            return None
        _, (_, array) = gather(self.name, [self.first, vector])
        return self.framework.share(self._converted(array), self.device, self.stream, False)

    def output(self, length: int) -> tuple[Array, _core.Handle | None]:
        """The result and its handle, if the framework allocates its own."""
        if not self.framework.allocates:
            return None, None
        array, address = self.framework.empty(self.first, (length,), DTYPES.index(self.dtype))
        return array, self.context.wrap(address, DTYPES.index(self.dtype), (length,))


class Matrix:
    """A copy of a sparse matrix, analysed once for many products and solves.

    It is on the device of A unless another is named, and float32 or float64 as A or `dtype` says.
    """

    def __init__(self, A: Any, device: str | None = None, dtype: Any = None) -> None:
        layout = layout_of("Matrix", A)
        framework, (rows, columns, values) = gather("Matrix", layout[2:])
        given = real_type("Matrix", [framework.dtype(values)])
        values = framework.convert(
            values, given if dtype is None else real_type("Matrix", [read_dtype(dtype)])
        )
        home, stream = framework.device(values), framework.stream(values)
        arrays = [framework.share(array, home, stream, False) for array in (rows, columns, values)]
        ctx = framework.context(home)
        if device is not None and context(device).device != home:
            ctx.synchronize()
            framework, ctx = REAMS, context(device)
        handle = _core.sparse_new(ctx, layout.is_csr, layout.shape, (arrays[0], arrays[1], arrays[2]))
        self._adopt(handle, ctx.device, framework)

    def _adopt(self, handle: object, device: str, framework: Framework) -> Matrix:
        """Its solvers take their memory from `framework`."""
        self._handle, self.device, self._framework = handle, device, framework
        self.shape, self.nnz, dtype = _core.sparse_describe(handle)
        self.dtype = DTYPES[dtype]
        return self

    def csr_arrays(self) -> tuple[Array, ...]:
        """Copies of (offsets, column indices, values): NumPy's arrays on the CPU, and Tensors on a GPU."""
        return tuple(
            map(_home_framework(self.device).result, _core.sparse_arrays(context(self.device), self._handle))
        )

    def set_values(self, values: Array) -> None:
        """Replaces the values, in the order in which the CSR, CSC, COO or BSR matrix A stored them.

        For a matrix made from any other, or read from a file, the order is that of `csr_arrays`.
        """
        vectors = Vectors("set_values", self, values)
        _core.sparse_set_values(vectors.context, self._handle, vectors.share(vectors.first))

    def _multiply(self, name: str, x: Array, transposed: bool) -> Array:
        vectors = Vectors(name, self, x)
        y, target = vectors.output(self.shape[transposed])
        made = _core.sparse_multiply(
            vectors.context, self._handle, transposed, vectors.share(vectors.first), target
        )
        return vectors.framework.result(made) if y is None else y

    def matvec(self, x: Array) -> Array:
        """A x, in the matrix's type."""
        return self._multiply("matvec", x, False)

    def rmatvec(self, x: Array) -> Array:
        """A' x, in the matrix's type."""
        return self._multiply("rmatvec", x, True)

    __matmul__ = matvec

    def __repr__(self) -> str:
        return f"Matrix(shape={self.shape}, nnz={self.nnz}, dtype={self.dtype}, device={self.device!r})"


def _home_framework(device: str) -> Framework:
    return NUMPY if device == "cpu" else REAMS


def mmread(path: str | os.PathLike[str], device: str = "cpu") -> Any:
    """Reads a Matrix Market file, plain or gzipped: real coordinates as a float64 Matrix, others dense."""
    ctx = context(device)
    loaded = _core.sparse_load(ctx, os.fsencode(path))
    if isinstance(loaded, _core.Handle):
        return _home_framework(ctx.device).result(loaded)
    return Matrix.__new__(Matrix)._adopt(loaded, ctx.device, REAMS)
