"""Polar factors and square roots on a GPU by products, or else the usual way."""

import functools

import numpy as np
import pytest

import reams
from support import (
    adjoint,
    assert_orthonormal,
    assert_same_bits,
    assert_within,
    bound,
    exact,
    is_emulated,
    norm,
    random,
    unitary,
    with_spectrum,
)

each_type = pytest.mark.parametrize("dtype", ["float32", "float64"])


def skip_if_slow(n):
    if is_emulated() and n > 100:
        pytest.skip("slow to emulate")


def both_ways(gpu, function, a):
    """The results and statuses with the iteration, and which members' results differ from those without."""
    ways = []
    for provider in (
        "iteration",
        "tile",
    ):  # the second runs nothing here, and so leaves the products as they are
        reams.set_provider(provider, "cuda")
        results, info = gpu.run(function, a, return_info=True)
        assert (reams.last_provider() == "iteration") == (provider == "iteration")
        ways.append((results if isinstance(results, tuple) else (results,), info))
    (results, info), (usual, usual_info) = ways
    assert np.array_equal(info, usual_info)
    return (
        results,
        info,
        [got.tobytes() != other.tobytes() for got, other in zip(results[0], usual[0], strict=True)],
    )


def assert_polar(a, u, p):
    a, p = exact(a), exact(p)
    assert_orthonormal(u if a.shape[-2] >= a.shape[-1] else adjoint(u))
    assert_within(norm(u @ p - a), bound(u) * norm(a))
    assert np.array_equal(p, adjoint(p))
    assert_within(-np.linalg.eigvalsh(p)[:, 0], 20 * np.finfo(u.dtype).eps * norm(a))


@pytest.mark.parametrize(
    "shape", [(2, 21, 21), (1, 70, 9), (1, 12, 68), (140, 256, 256), (3, 515, 301), (1, 700, 2050)], ids=str
)
@each_type
def test_polar_factors(gpu, shape, dtype, rng):
    skip_if_slow(max(shape[1:]))
    a = random(rng, shape, dtype)
    (u, p), info, iterated = both_ways(gpu, reams.polar, a)
    assert not info.any() and np.mean(iterated) > 0.95
    assert_polar(a, u, p)
    assert_within(norm(exact(u) @ p - a), 40 * np.finfo(dtype).eps * norm(a))


def test_repeated_members_pass_or_fail_together(gpu, rng):
    a = random(rng, (2, 1, 16, 16), "float32")
    a[1, 0, :, 3] = 0
    reams.set_provider("iteration", "cuda")
    found, info = gpu.run(reams.polar, np.broadcast_to(a, (2, 3, 16, 16)), return_info=True)
    assert reams.last_provider() == "iteration" and info.shape == (2, 3) and not info.any()
    for got, alone in zip(found, gpu.run(reams.polar, a), strict=True):
        assert_same_bits(got, np.repeat(alone, 3, 1))


@pytest.mark.parametrize("n", [16, 300])
@each_type
def test_hard_members_of_polar(gpu, n, dtype, rng):
    """Ill conditioned, tiny and huge, which it takes; then a zero column, zero, too large, and NaN."""
    skip_if_slow(n)
    a = random(rng, (8, n, n), dtype)
    clean = both_ways(gpu, reams.polar, a[:1])[0] if is_emulated() else both_ways(gpu, reams.polar, a)[0]
    a[1] = unitary(rng, (n, n), dtype) * np.logspace(0, -4, n) @ unitary(rng, (n, n), dtype)
    a[2], a[3] = a[2] * 1e-28, a[3] * 1e33
    a[4, :, 5], a[5], a[6, :, 0], a[7, 3, 4] = 0, 0, np.finfo(dtype).max / 1.1, np.nan
    (u, p), info, iterated = both_ways(gpu, reams.polar, a.swapaxes(1, 2).copy().swapaxes(1, 2))
    assert info.tolist() == [0] * 6 + [-2, -1] and iterated == [True] * 4 + [False] * 4
    assert_polar(a[:6], u[:6], p[:6])
    assert np.isnan(u[6:]).all() and np.isnan(p[6:]).all()
    assert_same_bits(u[0], clean[0][0]), assert_same_bits(p[0], clean[1][0])


@pytest.mark.parametrize("power", [0.5, -0.5])
@pytest.mark.parametrize("n", [19, 384, 1001])
@each_type
def test_roots(gpu, n, power, dtype, rng):
    """Conditions of 3 and 300, which it takes; then of 10^7.5, indefinite, and NaN."""
    skip_if_slow(n)
    ones = np.ones(n - 1)
    spectra = [np.linspace(1, 3, n) * 1e20, np.logspace(0, -2.5, n), [3e-8, *ones], [-0.5, *ones], [1, *ones]]
    a = with_spectrum(rng, spectra, dtype)
    a[2], a[4, 5, 2] = np.diag(spectra[2]), np.nan
    function = functools.partial(reams.matrix_function, f="power", p=power)
    (x,), info, iterated = both_ways(gpu, function, np.where(np.tri(n, dtype=bool), a, np.nan))
    assert info.tolist() == [0, 0, 0, 1, -1] and iterated == [True, True, False, False, False]
    w, v = np.linalg.eigh(exact(a[:3]))
    right = v * w[:, None, :] ** power @ adjoint(v)
    assert_within(norm(x[:3] - right), bound(a) * norm(right))
    assert np.array_equal(x[:3], adjoint(x[:3])) and np.isnan(x[3:]).all()


@pytest.mark.parametrize("size", [1e-170, 1e170])
def test_doubles_whose_squares_leave_the_range(gpu, size, rng):
    a = random(rng, (1, 16, 16), "float64")
    (u, p), info, iterated = both_ways(gpu, reams.polar, a * size)
    assert not info.any() and iterated == [False]
    assert_orthonormal(u), assert_within(norm(u @ (p / size) - a), bound(a) * norm(a))


@pytest.mark.parametrize("has_zero_column", [False, True])
def test_a_call_that_waits_has_the_same_bits(gpu, has_zero_column, rng):
    """It learns whether any member still needs the decomposition."""
    a = random(rng, (2, 16, 16), "float32")
    a[1, :, 5] *= not has_zero_column
    unwaited, _, iterated = both_ways(gpu, reams.polar, a)
    assert iterated == [True, not has_zero_column]
    reams.set_provider("iteration", "cuda")
    for got, right in zip(gpu.run(reams.polar, a), unwaited, strict=True):
        assert_same_bits(got, right)


def test_a_floor_needs_the_eigenvalues(gpu, rng):
    reams.set_provider("iteration", "cuda")
    a = with_spectrum(rng, np.linspace(1, 4, 16), "float32")
    assert_within(norm(gpu.run(reams.matrix_function, a, "sqrt", atol=9) - 3 * np.eye(16)), 12 * bound(a))
