"""Divide and conquer converges, within the bound, on glued and clustered spectra.

As a script, it sweeps many more of them on a GPU: python test_clusters.py MATRICES_OF_EACH_FAMILY ORDER...
"""

import sys

import numpy as np
import pytest

import reams
from general_matrices import is_on_emulator
from support import assert_orthonormal, assert_within, bound, exact, norm


def tridiagonal(diagonal, beside):
    n = diagonal.shape[-1]
    a, i = np.zeros((len(beside), n, n)), np.arange(n)
    a[:, i, i], a[:, i[1:], i[:-1]], a[:, i[:-1], i[1:]] = diagonal, beside, beside
    return a


def glued(block, n, glue):
    """Copies of a block with ones beside its diagonal, joined by each glue in turn."""
    is_joint = np.arange(1, n) % len(block) == 0
    return np.resize(block, n), np.where(is_joint, np.asarray(glue)[:, None], 1.0)


def powers(rng, low, high, shape):
    return 10.0 ** rng.uniform(low, high, shape)


WILKINSON = np.abs(np.arange(21) - 10.0)

# Each gives the diagonals, and what is beside them, of `count` matrices.
FAMILIES = {
    "glued": lambda rng, count, n: glued(WILKINSON, n, powers(rng, -15, 15, count)),
    "weakly glued": lambda rng, count, n: glued(WILKINSON, n, powers(rng, -8, 0, count)),
    "glued short blocks": lambda rng, count, n: glued([2.0, 1, 0, 1, 2], n, powers(rng, -15, 3, count)),
    "glued Laplacians": lambda rng, count, n: glued([2.0] * 7, n, powers(rng, -15, 3, count)),
    "one cluster": lambda rng, count, n: (
        1 + powers(rng, -16, -2, (count, 1)) * rng.standard_normal((count, n)),
        powers(rng, -16, -2, (count, 1)) * rng.standard_normal((count, n - 1)),
    ),
    "three clusters": lambda rng, count, n: (
        rng.integers(-1, 2, (count, n)) + powers(rng, -16, -2, (count, n)),
        powers(rng, -16, 0, (count, n - 1)),
    ),
    "graded": lambda rng, count, n: (powers(rng, -16, 0, (count, n)), powers(rng, -16, 0, (count, n - 1))),
}


def assert_both_converge(target, a):
    (w, v), info = target.run(reams.eigh, a, return_info=True)
    assert not info.any()
    assert_within(norm(exact(a) @ v - exact(v) * w[:, None]), bound(a) * norm(exact(a)))
    assert_orthonormal(v)
    (u, s, vh), info = target.run(reams.svd, a, return_info=True)
    assert not info.any()
    assert_within(norm((exact(u) * s[:, None]) @ vh - a), bound(a) * norm(exact(a)))
    assert_orthonormal(u)
    assert_orthonormal(vh)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("provider", [None, "blocked"])
def test_a_glue_on_which_the_steps_leap_between_the_ends(gpu, provider, dtype):
    reams.set_provider(provider, "cuda")
    assert_both_converge(gpu, tridiagonal(*glued(WILKINSON, 63, [0.00031314672491512455])).astype(dtype))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("n", [42, 63, 147])
def test_glued_and_clustered_families(device, dtype, n, rng):
    if is_on_emulator(device) and n != 42:
        pytest.skip("slow to emulate")
    count = 2 if is_on_emulator(device) else 200 if device.device == "cuda" else 8
    a = np.concatenate([tridiagonal(*family(rng, count, n)) for family in FAMILIES.values()])
    assert_both_converge(device, a.astype(dtype))


def sweep(count, n, dtype):
    """Gives the failures and the worst error over the bound, all worked out on the GPU."""
    import torch

    rng, failures, worst = np.random.default_rng(n), 0, torch.zeros((), device="cuda")
    identity, chunk = torch.eye(n, device="cuda"), max(1, 2**26 // n**2)
    for family in FAMILIES.values():
        for first in range(0, count, chunk):
            d, e = (
                torch.tensor(x, device="cuda").to(dtype) for x in family(rng, min(chunk, count - first), n)
            )
            a = d.diag_embed() + e.diag_embed(1) + e.diag_embed(-1)
            for original in (a, a.triu()):
                (u, s, vh), info = reams.svd(original, return_info=True)
                results = [(original, u, s, vh, info)]
                if original is a:
                    (w, v), info = reams.eigh(a, return_info=True)
                    results.append((a, v, w, v.mT, info))
                for *factors, info in results:
                    given, u, s, vh = (x.double() for x in factors)
                    residual = ((u * s[:, None]) @ vh - given) / torch.linalg.matrix_norm(given, keepdim=True)
                    for error in (residual, u.mT @ u - identity, vh @ vh.mT - identity):
                        worst = torch.maximum(worst, torch.linalg.matrix_norm(error).max())
                    failures += int(info.count_nonzero())
    return failures, float(worst) / (10 * max(n, 8) * torch.finfo(dtype).eps)


if __name__ == "__main__":
    import torch

    all_right = True
    for order in map(int, sys.argv[2:]):
        for precision in (torch.float32, torch.float64):
            failed, share = sweep(int(sys.argv[1]), order, precision)
            print(f"n = {order}, {precision}: {failed} failures, worst error {share:.2f} of the bound")
            all_right &= failed == 0 and share <= 1
    sys.exit(not all_right)
