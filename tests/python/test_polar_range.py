"""polar's P at the top of the range, on both sides of the order where its own kernel ends."""

import numpy as np
import pytest

import reams
from support import assert_same_bits


@pytest.mark.parametrize("n", [2, 4, 5])
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_a_stretch_that_overflows_is_a_failure(device, dtype, n):
    fine = np.stack([np.eye(n, dtype=dtype) + np.tri(n, dtype=dtype)] * 3)
    a = fine.copy()
    a[1, :, 0] = 0.9 * np.finfo(dtype).max
    factors, info = device.run(reams.polar, a, return_info=True)
    assert info.tolist() == [0, -2, 0]
    for got, alone in zip(factors, device.run(reams.polar, fine), strict=True):
        assert np.isnan(got[1]).all()
        assert_same_bits(got[::2], alone[::2])
