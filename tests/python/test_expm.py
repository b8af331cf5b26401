"""The exponential of a general matrix, against the same in more digits, and beside SciPy's own error."""

import numpy as np
import pytest
import scipy.linalg

import reams
from support import (
    FLOATING,
    assert_same_bits,
    assert_within,
    bound,
    is_emulated,
    largest,
    norm,
    random,
    unitary,
)

each_type = pytest.mark.parametrize("dtype", FLOATING)


def in_more_digits(a):
    """Taylor's series of exp - I in extended precision, squared in that form while it stays near I."""
    a = a.astype(np.result_type(a, np.longdouble))
    halvings = max(int(np.frexp(float(np.abs(a).sum(0).max()))[1]) + 1, 0)
    identity, small = np.eye(len(a), dtype=a.dtype), a * np.ldexp(np.longdouble(1), -halvings)
    rest = np.zeros_like(a)
    for k in range(18, 0, -1):
        rest = small @ (identity + rest) / k
    while halvings and np.abs(identity + rest).max() > 0.5:
        rest, halvings = 2 * rest + rest @ rest, halvings - 1
    return np.linalg.matrix_power(identity + rest, 2**halvings)


def errors(found, truth):
    size = largest(truth)
    return norm((found - truth) / size) / norm(truth / size)


def families(rng, n, dtype):
    a = random(rng, (n, n), dtype) / np.sqrt(n)
    rates = np.abs(a) * 10 ** rng.uniform(-2, 2, (n, 1))
    q = unitary(rng, (n, n), dtype)
    return {
        "tiny": a * 1e-9,
        "mild": a,
        "large": 12 * a,
        "skew": 30 * (a - a.conj().T),
        "Markov": rates - np.diag(rates.sum(1)),
        "decaying": a - 40 * np.eye(n),
        "triangular": np.triu(a) * 20,
        "nilpotent": np.tril(a, -1) * 9,
        "far from normal": q @ (np.triu(a, 1) * 6 - np.diag(np.arange(n) / n)) @ q.conj().T,
        "badly scaled": a * np.outer(scales := 2.0 ** np.linspace(0, 20, n), 1 / scales),
    }


@each_type
@pytest.mark.parametrize("n", [1, 2, 3, 6, 9, 20, 33, 70])
def test_it_is_as_accurate_as_scipys(target, dtype, n, rng):
    if target.device == "cuda" and is_emulated() and (target.provider or n in (1, 2, 6, 33)):
        pytest.skip("slow to emulate")
    cases = families(rng, n, dtype)
    a = np.array(list(cases.values()), dtype)
    truth = np.array([in_more_digits(x) for x in a])
    ours, theirs = errors(target.run(reams.expm, a), truth), errors(scipy.linalg.expm(a), truth)
    limits = np.maximum(bound(a), 10 * theirs)
    assert [name for name, holds in zip(cases, ours <= limits, strict=True) if not holds] == []


@pytest.mark.parametrize("padding", [0, 8, 66])
def test_a_stiff_member_beside_a_mild_one(device, padding):
    a = np.zeros((2, 2 + padding, 2 + padding))
    a[:, :2, :2] = [[[-300, 0], [4000, -4300]], [[0, -0.5], [0.5, 0]]]
    x = device.run(reams.expm, a)
    assert_within(np.abs(x[0, :2, :2] / np.exp(-300) - [[1, 0], [1, 0]]), 20 * np.finfo(float).eps)
    assert_within(np.abs(x[1, :2, :2] - [[np.cos(0.5), -np.sin(0.5)], [np.sin(0.5), np.cos(0.5)]]), 1e-15)
    assert_same_bits(device.run(reams.expm, a[[1, 1]])[1], x[1])


@pytest.mark.parametrize(("dtype", "large"), [("float32", 1e30), ("complex128", 1e300)])
def test_a_large_norm_does_not_round_the_slow_modes_away(device, dtype, large):
    a = np.array([[1, large, 0], [0, -1, 1 / large], [0, 1 / large, -large]], dtype)
    x = device.run(reams.expm, a)
    expected = [np.e, large * np.sinh(1), np.exp(-1)]
    assert_within(np.abs(x[[0, 0, 1], [0, 1, 1]] / expected - 1), bound(a))


@pytest.mark.parametrize("n", [2, 12, 66])
def test_the_ends_of_the_range(device, n):
    spread = np.full((n, n), 1 / n, "float32")
    a = np.array([0 * spread, 88 * spread, 200 * spread, -1e4 * (np.eye(n) + spread)], "float32")
    x, info = device.run(reams.expm, a, return_info=True)
    assert info.tolist() == [0, 0, -2, 0] and np.isnan(x[2]).all()
    assert np.array_equal(x[0], np.eye(n)) and not x[3].any()
    assert_within(np.abs(x[1] / (np.exp(88.0) / n) - 1), 88 * bound(a))
    with pytest.raises(np.linalg.LinAlgError, match=r"batch index \(2,\) has a result that overflows"):
        device.run(reams.expm, a)


@pytest.mark.parametrize("size", [0, 1e-200, 1, 1e200])
def test_its_derivative_is_linear_at_any_scale(size, rng):
    a, direction = random(rng, (2, 4, 4), "complex128")
    change = reams.jvp(reams.expm, [a], [size * direction])[1]
    expected = size * scipy.linalg.expm_frechet(a, direction)[1]
    assert_within(np.abs(change - expected), 1e-13 * np.abs(expected).max())


def test_second_derivatives_at_zero():
    """exp(A) = I + A + A^2 / 2 + ..."""
    e = np.array([[1.0, 2], [3, 4]])
    second = reams.jvp(lambda a: reams.jvp(reams.expm, [a], [e])[1], [np.zeros((2, 2))], [e])[1]
    assert_within(np.abs(second - e @ e), 1e-13)
