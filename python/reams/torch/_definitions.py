"""The operations of the library that are operators of PyTorch's, and the forms of their results."""

import collections
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

from .._core import operations
from .._torch_arrays import require_torch
from .._types import Arguments

require_torch("2.5", "reams.torch")

Form = tuple[torch.dtype, Sequence[int]]


class Operand(NamedTuple):
    name: str
    kind: str  # "real", "complex", "int32" or "int64"; or empty for the type that the inputs share
    axes: str  # a letter for each that follows the batch's
    is_floating: bool

    def dtype(self, shared: torch.dtype) -> torch.dtype:
        if self.kind in ("real", "complex"):
            return shared.to_real() if self.kind == "real" else shared.to_complex()
        return getattr(torch, self.kind) if self.kind else shared


def _operands(text: str) -> list[Operand]:
    found = re.findall(r"(\w+):?(\w*)\(([\w,]*)\)", text)
    return [
        Operand(name, kind, axes.replace(",", ""), not kind.startswith("int")) for name, kind, axes in found
    ]


class Definition:
    """All its inputs have one batch. In the signature, k is the lesser of m and n.

    The derivatives are given the first few inputs and results (`saves`), and work out any others that they
    need. The user may overwrite those. The last input may be left out if it has the first result's form.
    """

    def __init__(
        self,
        name: str,
        signature: str,
        parameters: Sequence[str] = (),  # as in a schema, such as "str triangle"
        *,
        saves: tuple[int, int] = (1, 0),
        extents: Callable[..., dict[str, int]] | None = None,  # from those known, and the parameters
        is_hermitian: bool = False,  # it reads one triangle, but PyTorch's gradient is spread over both
        can_fail: bool = True,  # or else a call without a status neither raises nor waits
        operation: str | None = None,
    ) -> None:
        self.name, self.operation, self.parameters = name, operation or name, parameters
        self.inputs, self.results = map(_operands, signature.split("->"))
        self.has_status = signature.endswith("info")
        self.saved_inputs, self.saved_results = saves
        self.is_hermitian, self.can_fail, self._extents = is_hermitian, can_fail, extents
        self.ranks = [len(x.axes) for x in self.inputs]
        self.needs_program = self.operation not in operations() or not all(x.is_floating for x in self.inputs)
        self.result_type: Any = None
        if len(self.results) > 1:
            self.result_type = collections.namedtuple("Results", [x.name for x in self.results])  # type: ignore[misc]

    def arguments(self, values: Sequence[Any]) -> Arguments:
        named = zip(self.parameters, values, strict=True)
        return {field.partition(" ")[2]: value for field, value in named if value is not None}

    def result_forms(self, inputs: Sequence[Form], parameters: Sequence[Any]) -> list[Form]:
        """With the status last. The extents may be symbolic, so only the kernel checks them."""
        known: dict[str, int] = {}
        for operand, (_, shape) in zip(self.inputs, inputs, strict=True):
            known = dict(zip(operand.axes, shape[-len(operand.axes) :], strict=True)) | known
        if "m" in known:
            known["k"] = torch.sym_min(known["m"], known["n"])
        if self._extents:
            known |= self._extents(known, *parameters)
        dtype, batch = inputs[0][0], inputs[0][1][:-2]
        forms: list[Form] = [
            (x.dtype(dtype), (*batch, *map(known.__getitem__, x.axes))) for x in self.results
        ]
        return [*forms, (torch.int32, batch)]


def _svd_extents(known: dict[str, int], mode: str) -> dict[str, int]:
    return {"u": known["m" if mode == "full" else "k"], "v": known["n" if mode == "full" else "k"]}


def _qr_extents(known: dict[str, int], mode: str) -> dict[str, int]:
    rows = known["m" if mode == "complete" else "k"]
    return {"q": 0 if mode == "r" else rows, "k": rows}


_TRIANGLE, _MODE, _RCOND, _HERMITIAN = ["str triangle"], ["str mode"], ["float? rcond"], ["str hermitian"]

DEFINITIONS = {
    d.name: d
    for d in [
        Definition("eigh", "a(n,n) -> w:real(n), v(n,n), info", _TRIANGLE, saves=(1, 2), is_hermitian=True),
        Definition("eigvalsh", "a(n,n) -> w:real(n), info", _TRIANGLE, is_hermitian=True),
        Definition("eig", "a(n,n) -> w:complex(n), v:complex(n,n), info", saves=(1, 2)),
        Definition("eigvals", "a(n,n) -> w:complex(n), info"),
        Definition(
            "svd", "a(m,n) -> u(m,u), s:real(k), vh(v,n), info", _MODE, saves=(1, 3), extents=_svd_extents
        ),
        Definition("svdvals", "a(m,n) -> s:real(k), info"),
        Definition("cond", "a(m,n) -> cond:real(), info", ["str p"]),
        Definition("matrix_rank", "a(m,n) -> rank:int64(), info", _HERMITIAN),
        Definition("pinv", "a(m,n) -> x(n,m), info", _RCOND),
        Definition(
            "hermitian_pinv",
            "a(n,n) -> x(n,n), info",
            _RCOND + _HERMITIAN,
            is_hermitian=True,
            operation="pinv",
        ),
        Definition(
            "lstsq",
            "a(m,n), b(m,r) -> x(n,r), misfit:real(r), rank:int64(), s:real(k), info",
            _RCOND,
            saves=(2, 0),
        ),
        Definition(
            "solve_lstsq",
            "a(m,n), b(m,r) -> x(n,r), misfit:real(r), rank:int64(), info",
            _RCOND,
            saves=(2, 0),
        ),
        Definition("polar", "a(m,n) -> u(m,n), p(n,n), info", saves=(1, 1)),
        Definition("nearest_rotation", "a(n,n) -> r(n,n), info", saves=(1, 1)),
        Definition(
            "matrix_function",
            "a(n,n) -> x(n,n), info",
            ["str f", "float? p", "float atol", "float rtol"],
            is_hermitian=True,
        ),
        Definition(
            "qr", "a(m,n) -> q(m,q), r(k,n), info", _MODE, saves=(1, 2), extents=_qr_extents, can_fail=False
        ),
        Definition("cholesky", "a(n,n) -> factor(n,n), info", _TRIANGLE, saves=(0, 1), is_hermitian=True),
        Definition("lu_factor", "a(m,n) -> lu(m,n), pivots:int32(k), info", saves=(1, 2)),
        Definition("solve", "a(n,n), b(n,r) -> x(n,r), info", saves=(1, 1)),
        Definition("solve_by_lu", "a(n,n), b(n,r) -> x(n,r), lu(n,n), pivots:int32(n), info", saves=(1, 3)),
        Definition("inv", "a(n,n) -> x(n,n), info", saves=(0, 1)),
        Definition(
            "solve_triangular",
            "a(n,n), b(n,r) -> x(n,r), info",
            [*_TRIANGLE, "str unit_diagonal"],
            saves=(1, 1),
            can_fail=False,
        ),
        Definition(
            "cholesky_solve", "factor(n,n), b(n,r) -> x(n,r), info", _TRIANGLE, saves=(2, 0), can_fail=False
        ),
        Definition(
            "lu_solve",
            "lu(n,n), pivots:int32(n), b(n,r) -> x(n,r), info",
            ["str form"],
            saves=(3, 0),
            can_fail=False,
        ),
        Definition("cholesky_inverse", "factor(n,n) -> x(n,n), info", _TRIANGLE),
        Definition("lu", "a(m,n) -> p(m,m), l(m,k), u(k,n), info", can_fail=False),
        Definition("ldl_factor", "a(n,n) -> ld(n,n), pivots:int32(n), info", _HERMITIAN),
        Definition(
            "ldl_solve",
            "ld(n,n), pivots:int32(n), b(n,r) -> x(n,r), info",
            _HERMITIAN,
            saves=(3, 0),
            can_fail=False,
        ),
        Definition("householder_product", "a(m,n), tau(t) -> q(m,n), info", saves=(2, 0), can_fail=False),
        Definition("expm", "a(n,n) -> x(n,n), info", can_fail=False),
        Definition("det", "a(n,n) -> det(), info", can_fail=False),
        Definition("slogdet", "a(n,n) -> sign(), logarithm:real(), info", saves=(1, 1), can_fail=False),
        Definition("matmul", "a(i,j), b(j,r) -> product(i,r)", saves=(2, 0), can_fail=False),
    ]
}
