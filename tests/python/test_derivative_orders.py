"""Derivatives of the first three orders at ordinary points, against finite differences."""

import numpy as np
import pytest

import reams
from derivative_support import (
    assert_close,
    assert_derivatives,
    forward_along,
    gradient_of,
    inner,
    leaves,
    like,
)
from support import adjoint, random, to_numpy, unitary, with_spectrum

both_types = pytest.mark.parametrize("dtype", ["float64", "complex128"])


def any_of(*shape):
    return lambda rng, dtype: random(rng, shape, dtype)


def between(low, high, *shape):
    """Near the real axis, and so away from branch cuts."""
    return lambda rng, dtype: rng.uniform(low, high, shape) + (
        random(rng, shape, dtype) * 0.1 if "complex" in dtype else 0
    )


def with_values(m, n, values=None):
    """Two matrices with these singular values, which by default are well apart."""

    def make(rng, dtype):
        k = min(m, n)
        s = np.linspace(3, 1, k) if values is None else np.array(values)
        return (unitary(rng, (2, m, k), dtype) * s) @ adjoint(unitary(rng, (2, n, k), dtype))

    return make


def spectrum(*values):
    return lambda rng, dtype: with_spectrum(rng, [values, values], dtype)


def off_zero(rng, dtype):
    return between(1, 2, 2, 3, 4)(rng, dtype) * rng.choice([-1, 1], 4)


def dominant(rng, dtype):
    return random(rng, (2, 3, 3), dtype) + 5 * np.eye(3)


def lu_solve(trans):
    pivots = np.array([2, 2, 2], np.int32)
    return lambda lu, b: reams.lu_solve((lu, pivots), b, trans)


def function_of(*arguments, **keywords):
    return lambda a: reams.matrix_function(a, *arguments, **keywords)


SQUARE, TALL, WIDE = with_values(3, 3), with_values(5, 3), with_values(2, 4)
DEFINITE, INDEFINITE = spectrum(1, 2, 3.5), spectrum(-2, -0.8, 1, 3)
CUBE = any_of(2, 3, 4)

OF_ONE = [np.negative, np.conj, np.real, np.imag, np.abs, np.sqrt, np.exp, np.expm1, np.log, np.log1p]
OF_ONE += [np.sin, np.cos, np.tan, np.arcsin, np.arccos, np.arctan, np.sinh, np.cosh, np.tanh]
OF_ONE += [np.arcsinh, np.arctanh]
ELEMENTS = {
    **{f.__name__: (f, between(0.3, 0.6, 4)) for f in OF_ONE},
    "arccosh": (np.arccosh, between(1.5, 3, 4)),
    "sign": (lambda a: np.sign(a) * a, any_of(4)),
    "arithmetic": (lambda a, b, c: (a + b) * (a - c) / b, any_of(2, 3), between(1, 2, 3), any_of(2, 1)),
    "power": (np.power, between(1, 2, 2, 3), any_of(3)),
    "arctan2": (lambda a, b: np.arctan2(a.real, b.real), any_of(2, 3), between(1, 2, 3)),
    "extremes": (lambda a, b: np.maximum(a.real, b.real) * np.minimum(a.real, 0.1), any_of(2, 3), any_of(3)),
    "where": (lambda a, b: np.where(a.real > 0, a * b, b), any_of(2, 3), any_of(3)),
    "floor": (lambda a: np.floor(a.real) * a * a, any_of(4)),
    "real times complex": (lambda a: a.real * (2 + 1j) * a, any_of(4)),
    "slices": (lambda a: a[1, ::-2, None, 1:] * a[-1, 0, :3], CUBE),
    "axes": (lambda a: np.transpose(a, (2, 0, 1)).reshape(8, 3).mT ** 2, CUBE),
    "diagonal and triangles": (
        lambda a: np.diagonal(a, 1, -2, -1)[..., None] * (np.tril(a) - np.triu(a, 2)),
        CUBE,
    ),
    "joins": (lambda a, b: np.stack([np.concatenate([a, b * b], -1)] * 2, 1), any_of(2, 3), any_of(2, 1)),
    "reductions": (lambda a: a.sum((0, 2)) * a.mean(0).mT * a.real.max((0, 1))[:, None] * a.real.min(), CUBE),
    **{
        f"vector_norm {p}": (lambda a, p=p: reams.linalg.vector_norm(a, axis=(0, 2), ord=p), off_zero)
        for p in [0, 1, 1.5, 2, 3, -1, np.inf, -np.inf]
    },
}
PRODUCTS = {
    "matmul": (reams.matmul, CUBE, any_of(2, 4, 2)),
    "matmul, broadcast": (reams.matmul, any_of(2, 1, 3, 4), any_of(3, 4, 2)),
    "matmul of vectors": (lambda a, u, v: (u @ a, a @ v, v @ v), CUBE, any_of(3), any_of(4)),
    "addmm": (lambda a, b, c: reams.addmm(a, b, c, alpha=2, beta=-3), CUBE, any_of(4, 2), any_of(2)),
    "vecdot": (reams.linalg.vecdot, CUBE, any_of(3, 4)),
    "matrix_power": (lambda a: reams.linalg.matrix_power(a, 5), any_of(2, 3, 3)),
    "einsum": (lambda *xs: reams.einsum("...ij,jk,k->...ik", *xs), CUBE, any_of(4, 2), any_of(2)),
    "einsum of diagonals": (
        lambda *xs: reams.einsum("iji,kjkl,j->j", *xs),
        any_of(2, 3, 2),
        any_of(2, 3, 2, 4),
        any_of(1),
    ),
}
SOLVES = {
    "solve": (reams.solve, SQUARE, any_of(3, 2)),
    "solve for a vector": (reams.solve, SQUARE, any_of(3)),
    "solve with one matrix": (lambda a, b: reams.solve(a[0], b), SQUARE, any_of(4, 3, 1)),
    "inv": (reams.inv, SQUARE),
    **{f"det {n}": (reams.det, with_values(n, n, np.linspace(1.2, 0.8, n))) for n in [1, 2, 3, 4, 7, 18]},
    "slogdet": (reams.slogdet, SQUARE),
    **{
        f"lu_factor {name}": (reams.lu_factor, a)
        for name, a in [("square", SQUARE), ("tall", TALL), ("wide", WIDE)]
    },
    **{f"lu_solve {trans}": (lu_solve(trans), dominant, any_of(3, 2)) for trans in "NTC"},
    "lu_solve for a vector": (lu_solve("N"), dominant, any_of(3)),
    "cholesky": (reams.cholesky, DEFINITE),
    "upper cholesky": (lambda a: reams.cholesky(a, upper=True), DEFINITE),
    "cholesky_solve": (reams.cholesky_solve, dominant, any_of(3)),
    "upper cholesky_solve": (lambda a, b: reams.cholesky_solve(a, b, upper=True), dominant, any_of(3, 2)),
    **{
        f"solve_triangular {trans} {lower}": (
            lambda a, b, trans=trans, lower=lower: reams.solve_triangular(
                a, b, trans=trans, lower=lower, unit_diagonal=trans == "T"
            ),
            dominant,
            any_of(3, 2) if lower else any_of(3),
        )
        for trans in "NTC"
        for lower in [False, True]
    },
    **{f"qr {name}": (reams.qr, a) for name, a in [("square", SQUARE), ("tall", TALL), ("wide", WIDE)]},
    "r alone": (lambda a: reams.qr(a, "r"), TALL),
    "a part of a complete qr": (
        lambda a: (reams.qr(a, "complete").Q[..., :3], reams.qr(a, "complete").R),
        TALL,
    ),
}
SPECTRA = {
    "eigh": (reams.eigh, INDEFINITE),
    "upper eigh": (lambda a: reams.eigh(a, "U"), INDEFINITE),
    "eigvalsh": (reams.eigvalsh, INDEFINITE),
    "eig": (reams.eig, SQUARE),
    "eigvals": (reams.eigvals, SQUARE),
    "svd": (reams.svd, SQUARE),
    "tall svd": (lambda a: reams.svd(a, False), TALL),
    "wide svd": (lambda a: reams.svd(a, False), WIDE),
    "full svd, one row more": (reams.svd, with_values(3, 2)),
    "full svd, one column more": (reams.svd, with_values(2, 3)),
    "right vectors alone": (lambda a: reams.svd(a).Vh, TALL),
    "hermitian svd": (lambda a: reams.svd(a, hermitian=True), INDEFINITE),
    "svdvals": (reams.svdvals, WIDE),
    **{f"polar {name}": (reams.polar, a) for name, a in [("square", SQUARE), ("tall", TALL), ("wide", WIDE)]},
    "nearest_rotation": (reams.nearest_rotation, SQUARE),
    **{f: (function_of(f), DEFINITE) for f in ["sqrt", "log", "exp"]},
    **{f"power {p}": (function_of("power", p), DEFINITE) for p in [-0.25, 2.5]},
    **{f"whole power {p}": (function_of("power", p), INDEFINITE) for p in [0, 1, 2, 3, -1, -2]},
    "floored sqrt": (function_of("sqrt", atol=0.1, rtol=0.1), INDEFINITE),
    "floored log": (function_of("log", atol=0.5), INDEFINITE),
    "floored square": (function_of("power", 2, rtol=0.2), INDEFINITE),
    "a floor that raises nothing": (function_of("power", -0.5, rtol=1e-3), DEFINITE),
}
FITS = {
    **{f"pinv {name}": (reams.pinv, a) for name, a in [("square", SQUARE), ("tall", TALL), ("wide", WIDE)]},
    "hermitian pinv": (lambda a: reams.pinv(a, hermitian=True), INDEFINITE),
    "tall pinv, cut off": (lambda a: reams.pinv(a, rcond=0.5), with_values(5, 4, [3, 3, 1, 0])),
    "wide pinv, cut off": (lambda a: reams.pinv(a, rcond=0.5), with_values(3, 4, [3, 1, 1])),
    "lstsq": (reams.lstsq, TALL, any_of(5, 2)),
    "wide lstsq": (reams.lstsq, WIDE, any_of(2)),
    "lstsq, cut off": (lambda a, b: reams.lstsq(a, b, rcond=0.5), TALL, any_of(3, 1, 5, 1)),
    **{
        f"{name} {p}": (lambda a, f=f, p=p: f(a, p), SQUARE)
        for name, f in [
            ("matrix_norm", lambda a, p: reams.linalg.matrix_norm(a, ord=p)),
            ("cond", reams.cond),
        ]
        for p in [2, -2, "fro", "nuc", 1, -1, np.inf, -np.inf]
    },
}
CASES = ELEMENTS | PRODUCTS | SOLVES | SPECTRA | FITS


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
@both_types
def test_three_orders(case, dtype, rng):
    function, *makers = case
    assert_derivatives(function, tuple(make(rng, dtype) for make in makers), rng, order=3)


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_single_precision_agrees(case, rng):
    function, *makers = case
    xs = tuple(make(rng, "complex128") for make in makers)
    weights = like(rng, leaves(function(*xs)))
    gradient = gradient_of(lambda *xs: inner(weights, leaves(function(*xs))))
    for got, expected in zip(gradient(*(x.astype("complex64") for x in xs)), gradient(*xs), strict=True):
        assert got.dtype == "complex64"
        assert_close(got, expected, 1e-4)


@pytest.mark.parametrize("name", ["det 3", "eigh", "floored sqrt"])
def test_the_gpu_agrees(gpu, name, rng):
    function, *makers = CASES[name]
    xs = tuple(make(rng, "float64") for make in makers)
    weights, directions = like(rng, leaves(function(*xs))), like(rng, xs)

    def hessian_product(put):
        gradient = gradient_of(lambda *xs: inner(map(put, weights), leaves(function(*xs))))
        return to_numpy(forward_along(gradient, tuple(map(put, directions)))(*map(put, xs)))

    for got, expected in zip(hessian_product(gpu.put), hessian_product(np.asarray), strict=True):
        assert_close(got, expected, 1e-10)
