"""Matrix products and einsum."""

import string
from collections.abc import Sequence
from typing import Any

from ._dispatch import call
from ._types import Array, arithmetic_type, constant, product_type


def matmul(x1: Array, x2: Array, /, out: Array = None) -> Array:
    """Products of matrices (..., m, k) and (..., k, n), with NumPy's rules for vectors and broadcasting."""
    return call("matmul", (x1, x2), None, None, out, False, product_type)


def addmm(
    a: Array, b: Array, c: Array, /, *, alpha: complex = 1, beta: complex = 1, out: Array = None
) -> Array:
    """alpha (a @ b) + beta c, for batches too. `out=c` updates c in place. With beta = 0, c is never read."""
    alpha, beta = constant("addmm", "alpha", alpha), constant("addmm", "beta", beta)
    arguments = {"alpha": alpha.real, "beta": beta.real, "alpha_imag": alpha.imag, "beta_imag": beta.imag}
    return call("addmm", (a, b, c), arguments, None, out, False, arithmetic_type)


def term(labels: Sequence[Any]) -> str:
    letters = string.ascii_uppercase + string.ascii_lowercase
    for label in labels:
        if label is not Ellipsis and label not in range(len(letters)):
            raise ValueError(f"einsum: a label must be from 0 to {len(letters) - 1} or ..., got {label!r}")
    return "".join("..." if label is Ellipsis else letters[label] for label in labels)


def contract(subscripts: str, arrays: Sequence[Array], out: Array = None) -> Array:
    return call("einsum", tuple(arrays), {"subscripts": subscripts}, None, out, False, product_type)


def einsum(*operands: Any, out: Array = None, optimize: Any = True) -> Array:
    """NumPy's einsum: `einsum("ij,jk->ik", a, b)` or `einsum(a, [0, 1], b, [1, 2], [0, 2])`.

    A good order of the products is always chosen, whatever `optimize` says. The result is never a view.
    """
    if len(operands) < 2:
        raise ValueError("einsum: it needs subscripts and at least one operand")
    subscripts, arrays = operands[0], operands[1:]
    if not isinstance(subscripts, str):
        arrays = operands[:-1:2]
        subscripts = ",".join(map(term, operands[1::2])) + (
            "->" + term(operands[-1]) if len(operands) % 2 else ""
        )
    return contract(subscripts, arrays, out)
