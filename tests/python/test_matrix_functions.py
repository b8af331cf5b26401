"""polar, nearest_rotation and matrix_function."""

import numpy as np
import pytest
import scipy.linalg

import reams
from general_matrices import emulate_two_types, hard_matrices
from support import (
    FLOATING,
    adjoint,
    assert_orthonormal,
    assert_same_bits,
    assert_within,
    bound,
    exact,
    norm,
    random,
    unitary,
    with_spectrum,
)


@pytest.mark.parametrize("dtype", FLOATING)
@pytest.mark.parametrize(
    "shape", [(1, 1), (2, 2), (3, 3), (4, 4), (4, 3), (3, 4), (16, 16), (60, 3)], ids=str
)
def test_polar(device, dtype, shape, rng):
    emulate_two_types(device, dtype)
    a = hard_matrices(rng, *shape, dtype)
    u, p = device.run(reams.polar, a)
    assert_within(norm(a - exact(u) @ p), bound(a) * norm(exact(a)))
    assert_orthonormal(u if shape[0] >= shape[1] else adjoint(u))
    assert np.array_equal(p, adjoint(p))
    assert_within(-np.linalg.eigvalsh(exact(p))[:, 0], bound(a) * norm(exact(a)))


def best_overlap(a):
    """The greatest Re tr(R^H A) over real rotations R."""
    u, s, vh = np.linalg.svd(exact(a))
    return s[..., :-1].sum(-1) + s[..., -1] * np.linalg.det(u @ vh)


def overlap(r, a):
    return np.sum(exact(r).conj() * a, axis=(-2, -1)).real


@pytest.mark.parametrize("dtype", FLOATING)
@pytest.mark.parametrize("n", [1, 2, 3, 4, 7, 17])
def test_nearest_rotation(device, dtype, n, rng):
    emulate_two_types(device, dtype)
    a = hard_matrices(rng, n, n, dtype)
    a = np.concatenate([a, a[:, ::-1], -a])
    r = device.run(reams.nearest_rotation, a)
    limit = np.sqrt(n) * bound(a) * norm(exact(a))
    assert_orthonormal(r)
    assert_within(np.abs(np.linalg.det(exact(r)) - 1), bound(a))
    if a.dtype.kind == "f":
        assert_within(np.abs(overlap(r, a) - best_overlap(a)), limit)
        return
    # No other way of sharing out the determinant's phase does better, and nor does any nearby rotation.
    u, s, vh = np.linalg.svd(exact(a))
    shares = np.vstack([np.eye(n), rng.dirichlet(np.ones(n), 200)])
    angles = np.angle(np.linalg.det(u @ vh))[:, None, None] * shares
    assert_within(np.sum(s[:, None] * np.cos(angles), -1).max(-1) - overlap(r, a), limit)
    for _ in range(5):
        skew = random(rng, (n, n), "complex128")
        skew -= adjoint(skew)
        nudge = scipy.linalg.expm(1e-3 * (skew - np.trace(skew) / n * np.eye(n)))
        assert_within(overlap(exact(r) @ nudge, a) - overlap(r, a), limit)


@pytest.mark.parametrize(("dtype", "reach"), [("float32", 30), ("float64", 300)])
@pytest.mark.parametrize("n", [3, 7])
def test_scale_does_not_matter_to_polar(target, dtype, reach, n, rng):
    scales = np.logspace(-reach, reach, 7)[:, None, None]
    q, stretch = unitary(rng, (n, n), dtype), with_spectrum(rng, rng.uniform(1, 2, n), "float64")
    q[:, 0] *= np.linalg.det(q)
    a = (scales * (q @ stretch)).astype(dtype)
    u, p = target.run(reams.polar, a)
    assert_within(norm(u - q), bound(a))
    assert_within(norm(p / scales - stretch), bound(a) * norm(stretch))
    assert_within(norm(target.run(reams.nearest_rotation, a) - q), bound(a))


FUNCTIONS = [
    ("power", -0.25, lambda w: w**-0.25),
    ("power", 2, np.square),
    ("sqrt", None, np.sqrt),
    ("log", None, np.log),
    ("exp", None, np.exp),
]


def by_definition(a, function):
    w, v = np.linalg.eigh(exact(a))
    return (v * function(w)[..., None, :]) @ adjoint(v)


@pytest.mark.parametrize("dtype", FLOATING)
@pytest.mark.parametrize("n", [1, 3, 16, 33, 130])
def test_matrix_functions(device, dtype, n, rng):
    emulate_two_types(device, dtype)
    a = with_spectrum(rng, [rng.uniform(0.25, 4, n), np.full(n, 2), 2 + np.arange(n) % 2], dtype)
    lower = np.where(np.tri(n, dtype=bool), a, np.nan).astype(dtype)
    for name, p, function in FUNCTIONS:
        got, expected = device.run(reams.matrix_function, lower, name, p), by_definition(a, function)
        assert got.dtype == a.dtype and np.array_equal(got, adjoint(got))
        assert_within(norm(got - expected), bound(a) * np.maximum(norm(expected), 1))


@pytest.mark.parametrize("n", [3, 33])
def test_each_matrix_has_its_own_floor(device, n, rng):
    a = with_spectrum(rng, np.outer([1, 100, 1e4, 0], np.linspace(-1, 1, n)), "float64")
    for name, p, function in FUNCTIONS[:-1]:
        expected = by_definition(a, lambda w, f=function: f(np.maximum(w, 0.5 + 0.1 * w[:, -1:])))
        got = device.run(reams.matrix_function, a, name, p, atol=0.5, rtol=0.1)
        assert_within(norm(got - expected), bound(a) * norm(expected))
    got = device.run(reams.matrix_function, a[0], "exp", atol=0.5)
    assert_within(norm(got - by_definition(a[0], np.exp)), bound(a) * norm(got))


@pytest.mark.parametrize(("name", "p"), [("log", None), ("power", -0.5)])
def test_a_pole_at_zero_is_a_failure(device, name, p):
    a = np.array([np.diag([1.0, 2, 3]), np.diag([0, 2, 3]), np.diag([-1, 2, -3]), np.diag([np.nan, 2, 3])])
    result, info = device.run(reams.matrix_function, a, name, p, return_info=True)
    assert info.tolist() == [0, 1, 2, -1] and np.isnan(result[1:]).all()
    assert_same_bits(result[0], device.run(reams.matrix_function, a[[0, 0, 0, 3]], name, p)[0])
    with pytest.raises(np.linalg.LinAlgError, match=r"batch index \(1,\) is not positive definite"):
        device.run(reams.matrix_function, a, name, p)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_whole_powers_of_an_indefinite_matrix(device, dtype, rng):
    assert_within(
        np.abs(device.run(reams.matrix_function, np.diag([4, -9]), "power", 2) - np.diag([16, 81])), 0
    )
    a = with_spectrum(rng, [np.linspace(-2, 3, 4), -np.linspace(1, 2, 4)], dtype)
    for p in (0, 1, 2, 3, -1, -2):
        expected = np.linalg.matrix_power(exact(a), p)
        assert_within(
            norm(device.run(reams.matrix_function, a, "power", p) - expected), 10 * bound(a) * norm(expected)
        )


@pytest.mark.parametrize(("name", "p"), [("sqrt", None), ("power", 0.5), ("power", 1.5)])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_only_noise_is_clamped(device, name, p, dtype):
    noise = np.sqrt(np.finfo(dtype).eps)
    a = np.array([np.diag(w) for w in [(4, -9), (-4, -9), (1, -2 * noise), (1, -noise / 2)]], dtype)
    result, info = device.run(reams.matrix_function, a, name, p, return_info=True)
    assert info.tolist() == [1, 2, 1, 0] and np.isnan(result[:3]).all()
    assert_within(np.abs(result[3] - np.diag([1, 0])), 0)
    with pytest.raises(np.linalg.LinAlgError, match="is not positive"):
        device.run(reams.matrix_function, a, name, p)
    assert_within(np.abs(device.run(reams.matrix_function, a[1], name, p, atol=1) - np.eye(2)), 0)


def test_the_root_of_a_semidefinite_matrix(device):
    assert_within(
        np.abs(device.run(reams.matrix_function, np.diag([4, -1e-17, 0]), "sqrt") - np.diag([2, 0, 0])), 0
    )


@pytest.mark.parametrize(
    ("arguments", "keywords", "words"),
    [
        (["sin"], {}, "f must be one of power, sqrt, log, exp"),
        (["power"], {}, "p is given for 'power' and only then"),
        (["sqrt", 2], {}, "p is given for 'power' and only then"),
        (["power", np.nan], {}, "p must be finite"),
        (["log"], {"rtol": -1}, "rtol must be finite and not negative"),
    ],
)
def test_errors_name_the_cause(arguments, keywords, words):
    with pytest.raises(ValueError, match=words):
        reams.matrix_function(np.eye(3), *arguments, **keywords)
