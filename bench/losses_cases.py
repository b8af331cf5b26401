"""The operations of losses.py, and its random trials."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import reams

TYPES = ["float32", "float64", "complex64", "complex128"]
Function = Callable[..., Any]


class Operation(NamedTuple):
    operands: str  # their axes, and perhaps a mark: "+" positive definite, "~" columns of length 1, "=" real
    call: Function  # of a module like numpy.linalg, and the operands
    own_call: Function | None = None  # of the operands, where reams.linalg has no match for PyTorch's call
    result: str = ""  # its axes, if it may be larger than the operands
    is_cubic: bool = True
    takes_stacks: bool = True  # in NumPy
    share: float = 1  # of the most work that it is given on a GPU


def pseudoinverse(linalg: Any, a: Any) -> Any:
    """The libraries' default cut-offs differ."""
    return linalg.pinv(a, rtol=1e-7)


def least_squares(linalg: Any, a: Any, b: Any) -> Any:
    """PyTorch 2.11 writes past the end of its statuses on a GPU if it has to broadcast `a`."""
    return linalg.lstsq(a.expand(len(b), -1, -1) if a.ndim == 3 and len(a) == 1 else a, b)[0]


def first_row(r: Any) -> Any:
    """Most of the others are zeros."""
    return r if isinstance(r, reams.Tensor) else r[..., :1, :]


IN_NUMPY = {
    "eigh": Operation("nn+", lambda linalg, a: linalg.eigh(a)[0]),
    "eigvalsh": Operation("nn+", lambda linalg, a: linalg.eigvalsh(a)),
    "eigvals": Operation("nn", lambda linalg, a: linalg.eigvals(a), share=2**-14),
    "cholesky": Operation("nn+", lambda linalg, a: linalg.cholesky(a)),
    "inv": Operation("nn+", lambda linalg, a: linalg.inv(a)),
    "slogdet": Operation("nn+", lambda linalg, a: linalg.slogdet(a)[1]),
    "solve": Operation("nn+ nr", lambda linalg, a, b: linalg.solve(a, b)),
    "qr": Operation("mn", lambda linalg, a: linalg.qr(a)[1]),
    "complete_qr": Operation("mn", lambda linalg, a: first_row(linalg.qr(a, "complete")[1]), result="mm"),
    "svd": Operation("mn", lambda linalg, a: linalg.svd(a, full_matrices=False)[1]),
    "full_svd": Operation("mn", lambda linalg, a: linalg.svd(a)[1], result="ll"),
    "svdvals": Operation("mn", lambda linalg, a: linalg.svdvals(a)),
    "cond": Operation("nn+", lambda linalg, a: linalg.cond(a)),
    "matrix_rank": Operation("mn", lambda linalg, a: linalg.matrix_rank(a, rtol=1e-7)),
    "matrix_power": Operation("nn~", lambda linalg, a: linalg.matrix_power(a, 5)),
    "pinv": Operation("mn", pseudoinverse),
    "lstsq": Operation(  # NumPy's finds the singular values too, and PyTorch's on a GPU does not
        "mn mr",
        least_squares,
        lambda a, b: reams.solve_lstsq(a, b)[0],
        result="nr",
        takes_stacks=False,
    ),
    "matmul": Operation("mn nr", lambda linalg, a, b: linalg.matmul(a, b), result="mr"),
    "vecdot": Operation("mn mn", lambda linalg, a, b: linalg.vecdot(a, b), is_cubic=False),
    "matrix_norm": Operation("mn", lambda linalg, a: linalg.matrix_norm(a), is_cubic=False),
    "one_norm": Operation("mn", lambda linalg, a: linalg.matrix_norm(a, ord=1), is_cubic=False),
    "row_norms": Operation("mn", lambda linalg, a: linalg.norm(a, None, -1), is_cubic=False),
}

# Where PyTorch does not wait for a status, ours is returned, and not waited for either.
OPERATIONS = IN_NUMPY | {
    "triangular": Operation(
        "nn+ nr",
        lambda linalg, a, b: linalg.solve_triangular(a, b, upper=False),
        lambda a, b: reams.solve_triangular(a, b, lower=True, return_info=True)[0],
    ),
    "cholesky_solve": Operation(
        "nn+ nr",
        lambda _, a, b: b.cholesky_solve(a),
        lambda a, b: reams.cholesky_solve(a, b, return_info=True)[0],
    ),
    "cholesky_inverse": Operation("nn+", lambda _, a: a.cholesky_inverse(), reams.cholesky_inverse),
    "lu": Operation(
        "mn=", lambda linalg, a: linalg.lu(a)[2], lambda a: reams.lu(a, return_info=True)[0][2], "mm"
    ),
    "qr_r": Operation(
        "mn", lambda linalg, a: linalg.qr(a, "r")[1], lambda a: reams.qr(a, "r", return_info=True)[0]
    ),
    "reflectors": Operation(
        "ln~ n",
        lambda linalg, a, tau: linalg.householder_product(a, tau),
        lambda a, tau: reams.householder_product(a, tau, return_info=True)[0],
    ),
    "ldl": Operation(
        "nn+", lambda linalg, a: linalg.ldl_factor(a)[0], lambda a: reams.ldl_factor(a, hermitian=False)[0]
    ),
    "expm": Operation(
        "nn~", lambda linalg, a: linalg.matrix_exp(a), lambda a: reams.expm(a, return_info=True)[0]
    ),
}


class Operand(NamedTuple):
    shape: tuple[int, ...]
    mark: str
    is_transposed: bool


class Trial(NamedTuple):
    op: str
    dtype: str
    batch: int
    m: int
    n: int
    r: int
    transposed: tuple[bool, ...] = (False, False)  # for each operand, in memory
    shared: int | None = None  # the operand that is the same for all members

    def extents(self, axes: str) -> list[int]:
        """l is the longer of m and n."""
        return [max(self.m, self.n) if axis == "l" else getattr(self, axis) for axis in axes]

    def operands(self, count: int) -> list[Operand]:
        """For so many members. One alone has no batch axis."""

        def operand(k: int, text: str) -> Operand:
            batch, axes = [1 if k == self.shared else count] * (count > 1), text[:2]
            return Operand((*batch, *self.extents(axes)), text[2:], self.transposed[k] and len(axes) == 2)

        return [operand(k, text) for k, text in enumerate(OPERATIONS[self.op].operands.split())]

    def by_reams(self, *inputs: Any) -> Any:
        operation = OPERATIONS[self.op]
        if operation.own_call and not isinstance(inputs[0], np.ndarray):
            return operation.own_call(*inputs)
        return operation.call(reams.linalg, *inputs)

    def __str__(self) -> str:
        shapes = (f"{x.shape}{'^T' * x.is_transposed}" for x in self.operands(self.batch))
        return f"{self.op:16} {self.dtype:10} {' '.join(shapes)}"


def draw(rng: np.random.Generator, ops: list[str], on_cpu: bool, elements: int) -> Trial:
    """Every extent is even in its logarithm. Work is limited to that of a square of so many elements."""

    def up_to(most: float) -> int:
        return int(math.exp(rng.uniform(0, math.log(most + 1))))

    op, dtype = str(rng.choice(ops)), str(rng.choice(TYPES, p=[0.4, 0.4, 0.1, 0.1]))
    operation = OPERATIONS[op]
    most_work = elements**1.5 / 4 * (1 if on_cpu else operation.share)
    transposed = tuple((rng.random(2) < 0.25).tolist())
    shared = int(rng.integers(2)) if operation.operands.endswith("r") and rng.random() < 0.2 else None
    while True:
        n, r = up_to(elements**0.5), up_to(elements**0.5) if rng.random() < 0.6 else 1
        m = up_to(elements) if operation.operands[0] != "n" and rng.random() < 0.7 else n
        m, n = (n, m) if rng.random() < 0.25 else (m, n)
        is_single = rng.random() < 0.25 or (on_cpu and not operation.takes_stacks)
        trial = Trial(op, dtype, 1 if is_single else up_to(elements), m, n, r, transposed, shared)
        members = [x.shape for x in trial.operands(1)] + [tuple(trial.extents(operation.result))]
        size = trial.batch * max(map(math.prod, members))
        if size <= elements and size * min(members[0]) ** operation.is_cubic <= most_work:
            return trial
