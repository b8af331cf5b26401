"""Very tall and very wide matrices, which a GPU takes as a tree of QRs."""

import numpy as np
import pytest

import reams
from support import FLOATING, assert_same_bits, assert_within, exact, is_emulated, norm, random

SHAPES = [(2305, 3), (2051, 3), (2048, 1), (4100, 16), (4700, 20), (70_001, 50), (300_000, 2)]


def limit(a):
    """Far below the manual's bound, which grows with the rows."""
    return 20 * max(min(a.shape[-2:]), 8) * np.finfo(a.dtype).eps


def assert_is_qr(a, q, r):
    sizes = np.abs(exact(a) / 2).max(-2, keepdims=True) + np.finfo(a.dtype).tiny
    assert_within(norm(exact(q).conj().mT @ q - np.eye(q.shape[-1])), limit(a))
    assert_within(norm(q @ (exact(r) / sizes) - exact(a) / sizes), limit(a) * norm(exact(a) / sizes))
    assert not np.tril(r, -1).any()


@pytest.mark.parametrize("dtype", FLOATING)
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_the_factors_are_lapacks(device, shape, dtype, rng):
    if device.device == "cuda" and is_emulated() and shape[0] > 5000:
        pytest.skip("slow to emulate")
    a = random(rng, shape, dtype)
    q, r = device.run(reams.qr, a)
    assert_is_qr(a, q, r)
    for found in r, device.run(reams.qr, a, "r"):
        assert_within(norm(found - np.linalg.qr(exact(a), "r")), limit(a) * norm(exact(a)))


@pytest.mark.parametrize("dtype", FLOATING)
def test_hard_members(device, dtype, rng):
    """Short of rank, triangular, zero, in units from the ends of the range, too long to measure, and NaN."""
    a, limits = random(rng, (7, 2310, 3), dtype), np.finfo(dtype)
    clean = device.run(reams.qr, a)
    a[1, :, 1], a[2], a[3] = a[1, :, 0], np.triu(a[2]), 0
    a[4] *= np.array([limits.tiny * 64, 1, limits.max / 512])
    a[5, :, 0], a[6, 1000, 2] = limits.max / 2, np.nan
    (q, r), info = device.run(reams.qr, a, return_info=True)
    assert info.tolist() == [0] * 6 + [-1] and np.isnan(q[6]).all() and np.isnan(r[6]).all()
    assert_is_qr(a[:5], q[:5], r[:5])
    assert_within(norm(r[2] - np.linalg.qr(exact(a[2]), "r")), limit(a) * norm(r[2]))
    assert r[5, 0, 0] == -np.inf and not np.isnan(r[5]).any()
    assert_within(np.abs(q[5, :, 0] * 2310**0.5 + 1), limit(a))
    assert_same_bits(q[0], clean.Q[0]), assert_same_bits(r[0], clean.R[0])


@pytest.mark.parametrize("dtype", FLOATING)
def test_what_rests_on_the_qr(device, dtype, rng):
    a, b = random(rng, (2, 2200, 4), dtype), random(rng, (2, 2200, 2), dtype)
    for matrix in a, a.mT:
        u, s, vh = device.run(reams.svd, matrix, False)
        assert_within(norm(exact(u) * s[:, None] @ vh - matrix), limit(a) * norm(exact(a)))
    expected = np.linalg.pinv(exact(a)) @ b
    assert_within(norm(device.run(reams.lstsq, a, b).x - expected), limit(a) * norm(b) / 2200**0.5)


def test_views_and_a_gradient(device, rng):
    a = random(rng, (3, 2, 2400), "float64").mT[:, ::-1]
    q, r = device.run(reams.qr, np.broadcast_to(a, (2, *a.shape)))
    assert_is_qr(a, q, r)
    gradient = device.run(reams.fuse(reams.grad(lambda a: (reams.qr(a, "r") ** 2).sum())), a)
    assert_within(norm(gradient - 2 * a), limit(a) * norm(a))


@pytest.mark.parametrize("dtype", FLOATING)
def test_the_first_entry_near_the_largest_leads_a_long_column(device, dtype, rng):
    a = random(rng, (3, 2700, 1), dtype) / 100
    a[:, [600, 1500, 2699], 0] = [[-0.98, -0.995, 1], [-0.995, 0, 1], [0, 0, -1]]
    u, s, vh = device.run(reams.svd, a, False)
    leaders = u[range(3), [1500, 600, 2699], 0]
    assert np.all(leaders.real > 0) and not leaders.imag.any()
    assert_within(norm(exact(u) * s[:, None] @ vh - a), limit(a) * norm(a))
    b = random(rng, (3, 2700, 2), dtype)
    fit = device.run(reams.lstsq, a, b)
    squares = (np.abs(exact(a) @ fit.x - b) ** 2).sum(-2)
    assert_within(np.abs(fit.residuals - squares), limit(a) * squares)
