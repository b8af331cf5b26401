"""Programs as users write them. Undecorated, each also runs on NumPy's arrays."""

import numpy as np

import reams
from reams._tracing import trees
from support import positive_definite, random


def loop(f, init, xs=None, length=None, reverse=False):
    """What reams.scan means."""
    steps = range(len(trees.leaves(xs)[0]) if length is None else length)
    carry, ys = init, {}
    for t in reversed(steps) if reverse else steps:
        carry, ys[t] = f(carry, trees.mapped(lambda x, t=t: x[t], xs))
    columns = zip(*(trees.leaves(ys[t]) for t in steps), strict=True)
    return carry, trees.refilled(ys[0], map(np.stack, columns))


def stress(f):
    j = reams.det(f)[..., None, None]
    return 2 * (f - reams.nearest_rotation(f)) @ f.mT + j * (j - 1) * np.eye(3, dtype=np.float32)


def log_density(covariance, x):
    factor = np.linalg.cholesky(covariance)
    z = reams.solve_triangular(factor, x[..., None], lower=True)[..., 0]
    log_det = np.log(np.diagonal(factor, axis1=-2, axis2=-1)).sum(-1)
    return -0.5 * (z**2).sum(-1) - log_det - 0.5 * x.shape[-1] * float(np.log(2 * np.pi))


def kalman(model, x, p, measurements, scan=reams.scan):
    """The last state, each step's means, and each filter's log-likelihood."""
    f, h, q, r = model

    def step(carry, z):
        x, p, total = carry
        x, p = f @ x, f @ p @ f.T + q
        residual, s = z - h @ x, h @ p @ h.T + r
        gain = np.linalg.solve(s, h @ p).mT
        x, p = x + gain @ residual, (np.eye(len(f), dtype=f.dtype) - gain @ h) @ p
        surprise = (residual.mT @ np.linalg.solve(s, residual))[..., 0, 0] + np.linalg.slogdet(s).logabsdet
        return (x, p, total - 0.5 * surprise), x

    (x, p, total), means = scan(step, (x, p, 0.0), measurements)
    return (x, p), means, total


def kalman_inputs(rng, dtype, batch=5, steps=6, n=3, m=2):
    f, h = np.eye(n, dtype=dtype) + 0.1 * random(rng, (n, n), dtype), random(rng, (m, n), dtype)
    model = f, h, positive_definite(rng, (n, n), dtype), positive_definite(rng, (m, m), dtype)
    start = random(rng, (batch, n, 1), dtype), positive_definite(rng, (batch, n, n), dtype)
    return model, *start, random(rng, (steps, batch, m, 1), dtype)


def assert_trees_close(got, expected, tolerance=1e-12):
    """In structure, types and shapes, and relative to each array's largest entry. NaN fails."""
    assert trees.paths("", got) == trees.paths("", expected)
    for a, b in zip(*(map(np.asarray, trees.leaves(tree)) for tree in (got, expected)), strict=True):
        assert (a.dtype, a.shape) == (b.dtype, b.shape)
        assert np.all(np.abs(a * 1 - b * 1) <= tolerance * np.abs(b * 1).max(initial=0))
