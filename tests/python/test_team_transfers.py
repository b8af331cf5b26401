"""A GPU's teams move 16 bytes at once where rows are aligned, and then load more than they use."""

import numpy as np
import pytest

import reams
from support import Guarded, assert_same_bits, hermitian, positive_definite, random


def misaligned(a):
    wider = np.full((*a.shape[:-1], a.shape[-1] + 1), np.nan, a.dtype)
    wider[..., :-1] = a
    return wider[..., :-1]


@pytest.mark.parametrize("name", ["cholesky", "eigh", "svd"])
@pytest.mark.parametrize("dtype, n", [("float32", 12), ("float64", 10), ("float32", 36)])
def test_alignment_changes_no_bit(gpu, name, dtype, n, rng):
    a = {"cholesky": positive_definite, "eigh": hermitian, "svd": random}[name](rng, (3, n, n), dtype)
    aligned, other = (gpu.run(getattr(reams, name), x) for x in (a, misaligned(a)))
    for got, wanted in zip(aligned, other, strict=True):
        assert np.isfinite(got).all()
        assert_same_bits(got, wanted)


@pytest.mark.parametrize("spacing", [1, 2])
def test_a_factor_stays_within_its_output(gpu, spacing, rng):
    a = positive_definite(rng, (3, 12, 12), "float32")
    out = Guarded(gpu, a.shape, a.dtype, spacing)
    reams.cholesky(gpu.put(a), out=out.array)
    assert_same_bits(out.read(), gpu.run(reams.cholesky, a))


@pytest.mark.parametrize("dtype, n", [("float32", 12), ("complex64", 10), ("float32", 36)])
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_cholesky_notices_each_entry_of_its_triangle_and_no_other(gpu, dtype, n, bad, rng):
    i, j = np.unravel_index(np.arange(0, n * n, 1 if n < 32 else 101), (n, n))
    clean = positive_definite(rng, (n, n), dtype)
    a = np.array([clean] * len(i))
    a[range(len(i)), i, j] = bad
    factors, info = gpu.run(reams.cholesky, a, return_info=True)
    assert info.tolist() == np.where(i >= j, -1, 0).tolist()
    assert np.isnan(factors[i >= j]).all() and np.all(factors[i < j] == gpu.run(reams.cholesky, clean))


def test_cholesky_tells_an_indefinite_matrix_from_one_that_is_not_finite(gpu, rng):
    a = positive_definite(rng, (4, 12, 12), "float32")
    a[1:, 2, 2], a[2, 11, 5], a[3, 5, 11] = -1, np.nan, np.nan
    assert gpu.run(reams.cholesky, a, return_info=True)[1].tolist() == [0, 3, -1, 3]
