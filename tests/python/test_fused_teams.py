"""Fused programs whose members go to teams of GPU threads, against the same calls unfused on the CPU."""

import re

import numpy as np
import pytest

import reams
from fused_programs import kalman, kalman_inputs, loop
from reams._tracing import trees
from support import (
    FLOATING,
    Target,
    assert_same_bits,
    is_emulated,
    oddly_strided,
    positive_definite,
    random,
    unitary,
)

BATCH = 7
INFO = {"return_info": True}


def cases(emulated, sizes):
    """The emulator is slow, so it gets only a few of the types and sizes."""
    every = [(dtype, size) for dtype in FLOATING for size in sizes]
    return pytest.mark.parametrize(
        ("dtype", "size"), emulated if is_emulated() else every, ids=lambda x: "-".join(map(str, np.ravel(x)))
    )


@pytest.fixture
def gpu():
    """With this provider, even the members that one thread could hold go to teams."""
    target = Target("cuda", "team")
    target.activate()
    yield target
    target.deactivate()


def run_in_teams(gpu, function, *arrays):
    """Gives the leaves of the result."""
    arrays = trees.mapped(gpu.put, arrays)
    program = reams.fuse(function).trace(*arrays)
    explanation = program.explain()
    assert "team of" in explanation and not re.search("each thread|not fused", explanation), explanation
    return [np.asarray(result.to("cpu")) for result in trees.leaves(program(*arrays))]


def assert_alike(got, expected, dtype):
    """Each member by its own largest entry. What is not finite must be the same."""
    for k, (a, b) in enumerate(zip(got, map(np.asarray, trees.leaves(expected)), strict=True)):
        assert (a.dtype, a.shape) == (b.dtype, b.shape), k
        is_inexact = np.isfinite(b) & (b.dtype.kind in "fc")
        np.testing.assert_array_equal(np.where(is_inexact, 0, a), np.where(is_inexact, 0, b), f"result {k}")
        a, b = (np.where(is_inexact, x, 0).astype(complex) for x in (a, b))
        size = np.abs(b).max(tuple(range(b.shape[:1] == (BATCH,), b.ndim)), keepdims=True)
        assert np.all(np.abs(a - b) <= 1000 * np.finfo(dtype).eps * size), k


def check(gpu, dtype, function, *arrays):
    with np.errstate(all="ignore"):
        assert_alike(run_in_teams(gpu, function, *arrays), function(*arrays), dtype)


def graded(rng, rows, cols, dtype):
    """Well conditioned, with singular values well apart."""
    k = min(rows, cols)
    u, v = (unitary(rng, (BATCH, side, k), dtype) for side in (rows, cols))
    return ((u * np.linspace(1, 4, k)) @ v.conj().mT).astype(dtype)


def spoiled(a):
    """Each bad member has a good neighbour."""
    a[1, -1, 0], a[3, 0, 0] = np.nan, np.inf
    return a


# ---- Factorisations ----


def triangles(a, b):
    factor, info = reams.cholesky(a, **INFO)
    return [
        (factor, info, reams.cholesky(a, upper=True, **INFO)),
        reams.cholesky_solve(a, b, **INFO),
        reams.solve_triangular(a, b[..., 0:1], lower=True, **INFO),
        reams.solve_triangular(a, b, trans="C", lower=True, **INFO),
        reams.solve_triangular(a.mT, b, trans="T", unit_diagonal=True, **INFO),
    ]


@cases([("float32", (16, 5)), ("complex128", (5, 11))], [(3, 2), (7, 40), (16, 16), (23, 1), (32, 64)])
def test_cholesky_and_substitution(gpu, rng, dtype, size):
    a, b = (
        spoiled(positive_definite(rng, (BATCH, size[0], size[0]), dtype)),
        random(rng, (BATCH, *size), dtype),
    )
    a[4, 1, 1], b[5, 0, -1] = 0, np.nan
    check(gpu, dtype, triangles, a, b)


def pivoting(a, b):
    factors, info = reams.ldl_factor(a[:, ::-1, ::-1] + 9 * np.eye(a.shape[-1], dtype="f4")[::-1], **INFO)
    return [
        (factors, info, reams.ldl_solve(factors, b, **INFO)),
        reams.pivoted_cholesky(a, **INFO),
        reams.solve_tridiagonal(a[:, 0, 1:], a[:, 0] + 9, a[:, 1, 1:], b, **INFO),
        reams.lu(b, **INFO),
        reams.expm(a * np.arange(BATCH, dtype="f4")[:, None, None], **INFO),
    ]


@cases([("float32", (12, 2)), ("complex128", (5, 1))], [(3, 2), (7, 9), (16, 1), (23, 4)])
def test_pivoting_and_exponentials(gpu, rng, dtype, size):
    a = spoiled(positive_definite(rng, (BATCH, size[0], size[0]), dtype))
    check(gpu, dtype, pivoting, a, random(rng, (BATCH, *size), dtype))


def eliminations(a, b):
    factors, info = reams.lu_factor(a, **INFO)
    return [
        (factors, info, reams.lu_factor(a[..., 1:], **INFO), reams.lu_factor(a[..., 1:, :], **INFO)),
        [reams.lu_solve(factors, b, trans=trans, **INFO) for trans in (0, 2)],
        (reams.solve(a, b, **INFO), reams.inv(a, **INFO)),
        (reams.det(a / 2, **INFO), reams.slogdet(a, **INFO)),
    ]


@cases([("float64", (11, 3)), ("complex64", (3, 2))], [(4, 3), (8, 20), (13, 1), (32, 33)])
def test_elimination(gpu, rng, dtype, size):
    a, b = spoiled(graded(rng, size[0], size[0], dtype)), random(rng, (BATCH, *size), dtype)
    a[4, :, 1], b[5, 0, -1] = 0, np.nan
    check(gpu, dtype, eliminations, a, b)


@cases([("float32", 6)], [6, 20])
def test_overflow_on_the_way_is_mended(gpu, dtype, size):
    """A's last column doubles at each step. Of the results, only the second substitution's overflows."""
    a = np.eye(size) - np.tri(size, k=-1)
    a[:, -1] = 1
    scales = np.where(np.arange(BATCH) % 2, np.finfo(dtype).max / 4, 1)[:, None, None]
    a, b = (a * scales).astype(dtype), (np.ones((size, 2)) * scales).astype(dtype)
    lower = np.tril(np.ones_like(a)) + 7 * np.eye(size, dtype=dtype)
    swinging = 3.9 * b * np.resize([1, -1], size).astype(dtype)[:, None]

    def function(a, b, lower, swinging):
        return [
            (reams.solve(a, b, **INFO), reams.slogdet(a, **INFO)),
            [
                reams.solve_triangular(factor * lower, swinging, lower=True, **INFO)
                for factor in (1.0, 2.0**-10)
            ],
        ]

    check(gpu, dtype, function, a, b, lower, swinging)


def qr_factors(a):
    return [reams.qr(2 * a, mode, **INFO) for mode in ["reduced", "complete"][: 1 + (a.shape[1] <= 32)]]


def eigenpairs(a):
    side = min(a.shape[1:])
    square, shifts = a[..., :side, :side], np.diag(8 * np.arange(side)).astype(a.dtype)
    return reams.eigh(square + shifts, "U", **INFO), reams.eigvalsh(square - shifts, **INFO)


def singular_triplets(a):
    return reams.svd(2 * a, full_matrices=False, **INFO), reams.svdvals(4 * a.mT, **INFO)


@pytest.mark.parametrize("function", [qr_factors, eigenpairs, singular_triplets])
@cases([("float32", (7, 6)), ("complex128", (40, 3))], [(3, 3), (9, 12), (16, 16), (32, 27), (128, 8)])
def test_orthogonal_factors(gpu, rng, dtype, size, function):
    check(gpu, dtype, function, spoiled(graded(rng, *size, dtype)))


def spectral_steps(a, b):
    """In any other type, lstsq is not fused."""
    return [
        (reams.polar(a, **INFO), reams.nearest_rotation(a, **INFO)),
        reams.matrix_function(a @ a.conj().mT, "log", **INFO),
        reams.lstsq(a, b, **INFO) if a.dtype == np.float64 else [],
    ]


@cases([("float64", 5)], [3, 12, 32])
def test_spectral_steps(gpu, rng, dtype, size):
    a, b = spoiled(graded(rng, size, size, dtype)), random(rng, (BATCH, size, 2), dtype)
    check(gpu, dtype, spectral_steps, a, b)


@cases([("float32", (3, 9))], [(3, 9), (9, 3), (40, 2), (2, 20)])
def test_several_matrices_in_a_member(gpu, rng, dtype, size):
    def function(a):
        a = a - a.mean(1, keepdims=True) / 8
        return reams.cholesky(a, **INFO), reams.solve(a, a[:, :1] @ a, **INFO)

    a = positive_definite(rng, (BATCH, size[0], size[1], size[1]), dtype)
    a[2, 1, 1, 1] = -5
    check(gpu, dtype, function, a)


# ---- Products, maps and sums ----


def arithmetic(a, b, shared):
    product = a @ b.mT
    counts = (a.real > 0).astype(np.int32)
    return [
        (product - 0.5 * product.mT, np.tril(a.mT @ b) + np.eye(a.shape[-1], dtype=a.dtype), -a @ shared),
        (np.where(a.real > b.real, np.exp(-a), a / (3 + abs(b))), a.astype(np.complex128) * b.real),
        (
            a.sum((1, 2)),
            b.mean(1),
            a.real.max(2),
            np.linalg.norm(a, axis=(1, 2)),
            np.linalg.norm(b, 3, axis=1),
        ),
        (counts.sum((1, 2)), counts.astype(np.int64) * 3, np.concatenate([a[:, ::-2], b[:, :1]], 1)),
        ((a * b).sum(0), shared * 2),
    ]


@cases([("float32", (16, 32)), ("complex64", (13, 6))], [(1, 30), (13, 13), (16, 32), (31, 10), (32, 3)])
def test_arithmetic_with_any_strides(gpu, rng, dtype, size):
    for make in [random, oddly_strided, oddly_strided]:
        arrays = [make(rng, shape, dtype) for shape in [(BATCH, *size), (BATCH, *size), (size[1], 4)]]
        check(gpu, dtype, arithmetic, *arrays)


@cases([("float32", 64)], [64, 200])
def test_normals_of_points(gpu, rng, dtype, size):
    def normals(points):
        centred = points - points.mean(-2, keepdims=True)
        return reams.eigh(centred.conj().mT @ centred, **INFO)

    check(gpu, dtype, normals, spoiled(random(rng, (BATCH, size, 3), dtype) * np.float32([1, 2, 4])))


def test_ports_that_lack_a_batch_axis(gpu, rng):
    def function(a, b):
        square = a @ a
        return square, square[:, None] @ b, (square[:, None] * b).sum(1)

    check(
        gpu,
        "float32",
        function,
        random(rng, (BATCH, 20, 20), "float32"),
        random(rng, (90, 20, 20), "float32")[:3],
    )


# ---- Loops ----


def filter_inputs(rng, dtype, n, m):
    """The model keeps the covariance well conditioned."""
    (f, h, q, r), *rest = kalman_inputs(rng, dtype, BATCH, 3, n, m)
    return (f / 2, h / n**0.5, q, r), *rest


@cases([("float32", (16, 8))], [(9, 4), (16, 8), (32, 16)])
def test_a_filter(gpu, rng, dtype, size):
    arrays = filter_inputs(rng, dtype, *size)
    assert_alike(run_in_teams(gpu, kalman, *arrays), kalman(*arrays, scan=loop), dtype)


@cases([("float64", (8, 4))], [(8, 4), (12, 5)])
def test_a_filters_gradient_repeats_its_bits(gpu, rng, dtype, size):
    arrays = filter_inputs(rng, dtype, *size)
    gradient = reams.grad(lambda *a: kalman(*a)[-1].sum().real)
    got, again = (run_in_teams(gpu, gradient, *arrays) for _ in range(2))
    assert_alike(got, gradient(*arrays), dtype)
    for a, b in zip(got, again, strict=True):
        assert_same_bits(a, b)


def test_a_member_that_does_not_fit_runs_unfused(gpu, rng):
    def shift(a, steps):
        return reams.scan(lambda held, step: ((*held[1:], step @ held[0] @ step), None), (a,) * 9, steps)[0]

    a, steps = random(rng, (BATCH, 44, 44), "complex128"), random(rng, (2, 44, 44), "complex128")
    program = reams.fuse(shift).trace(gpu.put(a), gpu.put(steps))
    assert re.search("not fused.*KiB of shared memory", program.explain()), program.explain()
    assert_alike(gpu.run(program, a, steps), [*[a] * 7, *(step @ a @ step for step in steps)], "complex128")
