"""Batches of more than 2^31 elements, on a GPU that has room for them."""

import re

import numpy as np
import pytest

import reams
from every_operation import EVERY_OPERATION, results_of
from support import assert_within, is_emulated

FEW = 7
NAMES = ["eigh", "svd", "qr", "inv", "solve", "cholesky", "matmul"]


def repeated(few, copies):
    """In memory of its own, and not only in its strides."""
    return few.as_strided((copies, *few.shape), (0, *few.strides)).copy()


def last_of(many):
    return many.as_strided(many.shape[1:], many.strides[1:], (many.shape[0] - 1) * many.strides[0]).numpy()


def test_the_last_members_are_right(gpu, rng):
    """One test, so that the cases do not ask for their memory all at once."""
    if is_emulated() or float(re.search(r"([\d.]+) GiB", reams.libraries("cuda")[0].detail)[1]) < 75:
        pytest.skip("needs a GPU with 75 GiB")
    for n, names in {3: NAMES, 16: NAMES, 132: ["eigh", "inv", "cholesky", "matmul"]}.items():
        for operation in map(EVERY_OPERATION.get, names):
            few = list(map(gpu.put, operation.inputs(rng, (FEW,), n, "float32")))
            copies = 2**31 // (FEW * n * n) + 2
            got = list(map(last_of, results_of(operation, [repeated(a, copies) for a in few])))
            for ours, wanted in zip(got, map(np.asarray, results_of(operation, few)), strict=True):
                assert_within(np.abs(ours - wanted), 100 * n * np.finfo("float32").eps * np.abs(wanted).max())
