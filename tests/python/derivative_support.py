"""Derivatives of any order, each checked against a finite difference of the one before."""

import numpy as np

import reams
from support import assert_within, random


def leaves(result):
    """The floating ones."""
    return [x for x in (result if isinstance(result, tuple) else [result]) if x.dtype.kind in "fc"]


def inner(weights, arrays):
    return sum(np.sum(np.real(np.conj(w) * x)) for w, x in zip(weights, arrays, strict=True))


def like(rng, arrays):
    return tuple(random(rng, x.shape, x.dtype) for x in arrays)


def gradient_of(loss):
    return lambda *xs: reams.grad(loss, tuple(range(len(xs))))(*xs)


def forward_along(f, directions):
    return lambda *xs: reams.jvp(f, xs, directions)[1]


def backward_along(gradient, directions):
    """For a gradient, whose own derivative is symmetric, this is the same."""
    return gradient_of(lambda *xs: inner(directions, gradient(*xs)))


def difference(f, xs, directions, step):
    """Central, with an error of the fourth order in the step."""

    def at(t):
        return np.concatenate(
            [np.ravel(y) for y in f(*(x + t * d for x, d in zip(xs, directions, strict=True)))]
        )

    return (8 * (at(step) - at(-step)) - (at(2 * step) - at(-2 * step))) / (12 * step)


def assert_close(got, expected, tolerance=1e-12):
    """Relative to the largest entry, or to 1 if all are zero. NaN fails."""
    got, expected = np.asarray(got), np.asarray(expected)
    assert got.shape == expected.shape
    assert_within(np.abs(got - expected), tolerance * (np.abs(expected).max(initial=0) or 1))


def assert_derivatives(function, xs, rng, order=2, step=1e-4):
    """Both modes at the first order, and each over the reverse one at those above."""

    def f(*xs):
        return tuple(leaves(function(*xs)))

    def check(got, expected):
        got = np.concatenate([np.ravel(y) for y in got])
        assert got.shape == expected.shape
        assert_within(np.abs(got - expected), 1e-7 * (1 + np.abs(expected).max(initial=0)))

    weights, directions = like(rng, f(*xs)), like(rng, xs)

    def loss(*xs):
        return inner(weights, f(*xs))

    check(forward_along(f, directions)(*xs), difference(f, xs, directions, step))
    gradient = gradient_of(loss)
    check([inner(directions, gradient(*xs))], difference(lambda *xs: [loss(*xs)], xs, directions, step))
    for _ in range(order - 1):
        directions = like(rng, xs)
        expected = difference(gradient, xs, directions, step)
        check(forward_along(gradient, directions)(*xs), expected)
        gradient = backward_along(gradient, directions)
        check(gradient(*xs), expected)
