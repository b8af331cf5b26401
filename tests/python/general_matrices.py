"""Hard matrices that are not Hermitian, and the checks that svd and eig share."""

import numpy as np
import pytest

from support import adjoint, exact, is_emulated, random, unitary


def is_on_emulator(target):
    return target.device == "cuda" and is_emulated()


def is_slow_to_emulate(target, n):
    return n > 128 and is_on_emulator(target)


def affordable(target, a):
    """All the matrices, or fewer the slower they are to emulate."""
    n = min(a.shape[-2:])
    return a[2 :: 12 if n > 128 else 3] if n > 40 and is_on_emulator(target) else a


def emulate_two_types(target, dtype):
    """Each further type would compile every kernel again."""
    if dtype not in ("float32", "complex128") and is_on_emulator(target):
        pytest.skip("slow to emulate")


def need_real_gpu():
    if is_emulated():
        pytest.skip("slow to emulate")


def with_singular_values(rng, m, n, values, dtype):
    values = np.asarray(values, float)
    u, v = (unitary(rng, (*values.shape[:-1], side, min(m, n)), dtype) for side in (m, n))
    return ((u * values[..., None, :]) @ adjoint(v)).astype(dtype)


def hard_matrices(rng, m, n, dtype):
    k, eps = min(m, n), np.finfo(dtype).eps
    steps = np.arange(k)
    spectra = [
        np.ones(k),
        1 + eps * rng.integers(0, 30, k),
        1 + np.sqrt(eps) * rng.standard_normal(k),
        steps % 3,
        np.geomspace(1, eps**2, k),
        np.geomspace(1, eps, k),
        np.where(steps < max(1, k // 4), 1 + rng.random(k), 0),
    ]
    down, across = np.geomspace(1, eps**1.5, m)[:, None], np.geomspace(1, eps**1.5, n)
    noise = random(rng, (m, n), dtype)
    others = [
        noise,
        noise * down,
        noise * across[::-1],
        noise * down * across,
        (noise[:, :1] * down) @ (noise[:1] * across),
        noise * (np.arange(n) % 3 != 1),
        rng.random((m, n)) < 0.2,
        np.zeros((m, n)),
        np.eye(m, n),
        np.ones((m, n)),
        np.eye(m, n, 1),
        np.eye(m, n, 1) + eps * np.eye(m, n),
        np.eye(m, n) + 3 * eps * np.eye(m, n, 1),
        np.eye(m, n) + np.sqrt(eps) * noise,
    ]
    return np.concatenate([with_singular_values(rng, m, n, spectra, dtype), np.array(others).astype(dtype)])


def assert_leaders_positive(v):
    """In each column. An entry at the very edge of 1% may fall on either side."""
    size = np.abs(exact(v)) / np.abs(exact(v)).max(axis=-2, keepdims=True)
    found = np.zeros((*v.shape[:-2], 1, v.shape[-1]), bool)
    for edge in (0.98999, 0.99001):
        leader = np.take_along_axis(v, np.argmax(size >= edge, -2)[..., None, :], -2)
        found |= (leader.real > 0) & (leader.imag == 0)
    assert found.all()


def phase_of_leaders(v):
    rows = np.argmax(np.abs(v) >= 0.99 * np.abs(v).max(-2, keepdims=True), -2)
    leader = np.take_along_axis(v, rows[..., None, :], -2)
    return leader / np.abs(leader)
