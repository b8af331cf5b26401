import numpy as np
import pytest

import reams
from support import (
    ALL_TYPES,
    assert_same_bits,
    assert_sums_agree,
    assert_within,
    exact,
    guarded_result,
    oddly_strided,
    random,
)


def random_operands(rng, dtypes):
    shape = rng.choice([1, 2, 3, 7, 40 * (rng.random() < 0.9)], rng.integers(4))
    shapes = [[1 if rng.random() < 0.2 else e for e in shape[rng.integers(3) // 2 :]] for _ in dtypes]
    return [oddly_strided(rng, tuple(s), dtype) for s, dtype in zip(shapes, dtypes, strict=True)]


@pytest.mark.parametrize("dtype", ALL_TYPES)
@pytest.mark.parametrize("name", ["add", "subtract", "multiply", "divide", "conjugate", "where"])
def test_against_numpy(device, name, dtype, rng):
    for _ in range(15):
        operands = random_operands(
            rng, {"conjugate": [dtype], "where": ["int32", dtype, dtype]}.get(name, [dtype] * 2)
        )
        with np.errstate(all="ignore"):
            expected = np.asarray(getattr(np, name)(*operands))
        got = guarded_result(device, rng, expected, getattr(reams, name), *operands)
        if name in ("multiply", "divide") and "complex" in dtype:
            assert_within(np.abs(got - expected), 4 * np.finfo(dtype).eps * np.abs(expected))
        else:
            assert np.array_equal(got, expected, equal_nan=True)


def test_complex_division_at_the_ends_of_the_range(device):
    a = np.array([3e37 + 4e37j, 3e-37 - 4e-37j], "c8")
    assert_within(np.abs(device.run(reams.divide, a, a * 1j) + 1j), 1e-6)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_division_above_half_the_largest_number(device, dtype):
    most = np.finfo(dtype).max
    a, b = np.array(
        [[most, most + most * 1j, most + most * 1j], [most + most * 1j, most - most * 1j, 2 + 2j]], dtype
    )
    assert device.run(reams.divide, a, b).tolist() == [0.5 - 0.5j, 1j, most / 2]


def test_numbers_take_the_precision_of_arrays(device):
    assert_same_bits(device.run(reams.multiply, np.ones(2, "f4"), 2.5), np.full(2, 2.5, "f4"))
    assert device.run(reams.where, np.array([0.5, 0]), 1, np.full(2, 7)).tolist() == [1, 7]


def test_a_failed_matrix_keeps_its_old_value(device):
    a = np.array([np.diag([2.0, 1]), np.full((2, 2), np.nan)])
    w, info = reams.eigvalsh(reams.Tensor(a, device.device), return_info=True)
    old = reams.Tensor(np.full((2, 2), 9.0), device.device)
    reams.where(info.as_strided([2, 1], [1, 0]), old, w, out=old)
    assert old.numpy().tolist() == [[1, 2], [9, 9]]


@pytest.mark.parametrize("dtype", ALL_TYPES)
def test_sums_over_any_axes(device, dtype, rng):
    for _ in range(60):
        shape = tuple(rng.choice([1, 2, 3, 9, 17 * (rng.random() < 0.9)], rng.integers(4)))
        a = oddly_strided(
            rng, tuple(rng.permutation([*shape, 300][: max(len(shape), rng.integers(4))]).astype(int)), dtype
        )
        axis = (
            None
            if rng.random() < 0.2
            else tuple(i - a.ndim * rng.integers(2) for i in range(a.ndim) if rng.random() < 0.5)
        )
        options = {"axis": axis, "keepdims": bool(rng.integers(2))}
        got = guarded_result(device, rng, np.asarray(a.sum(**options)), reams.sum, a, **options)
        assert_sums_agree(got, exact(a).sum(**options), np.abs(exact(a)).sum(**options), 8)


def test_integer_sums_are_exact(device):
    assert device.run(reams.sum, np.full(9, 111)) == 999
    assert device.run(reams.sum, np.array([2**62, 1, -(2**61)])) == 2**61 + 1
    assert device.run(reams.sum, np.full(1000, 2**31 - 1, "i4")) == 1000 * (2**31 - 1)


@pytest.mark.parametrize("shape", [(1_000_003,), (70_001, 9)])
def test_float_sums_are_pairwise_and_repeatable(device, shape):
    a = np.full(shape, 0.1, "f4")
    total = device.run(reams.sum, a, 0)
    assert_within(np.abs(total / exact(a).sum(0) - 1), 4 * np.finfo("f4").eps)
    reams.set_num_threads(3)
    assert_same_bits(device.run(reams.sum, a, 0), total)
    reams.set_num_threads(None)


def test_errors():
    with pytest.raises(ValueError, match=r"shapes do not broadcast: a is \(2,\), b is \(3,\)"):
        reams.add(np.ones(2), np.ones(3))
    with pytest.raises(ValueError, match=r"shape \(2,\) has no axis 1"):
        reams.sum(np.ones(2), 1)
    with pytest.raises(ValueError, match="axis 0 is named twice"):
        reams.sum(np.ones(2), (0, -1))


@pytest.mark.parametrize("dtype", ["int32", "complex64"])
def test_sums_and_extremes_that_take_a_block_several_rounds(device, dtype, rng):
    a = random(rng, (2, 40_000), dtype)
    assert_sums_agree(device.run(reams.sum, a, 1), exact(a).sum(1), np.abs(a).sum(1), 20)
    assert np.array_equal(device.run(reams.fuse(lambda a: a.max(1)), a), a.max(1))
